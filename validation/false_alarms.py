"""How often pure noise is called periodic, by cadence and colour.

python -m validation.false_alarms ../shared/data --curves 2000
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import aits_jax as aits
from validation import signals
from validation.catalogues import catalogue

LEVELS = (0.5, 0.1, 0.01, 0.001)
CADENCES = {"crts_south": None, "ogle4_lmc_cep": None, "sdss_s82_rrl": "g", "agn_burke21": None}


def real_cadences(data, rng, name, count):
    survey = catalogue(data, name, None, band=CADENCES[name])[0]
    usable = np.flatnonzero((survey.points.counts >= 20) & (survey.points.spans < 5000))
    return [survey.points.curve(index)[0] for index in rng.choice(usable, count)]


def false_alarms(data, count, seed=0, **options):
    """`find_period`'s table for about `count` curves of noise, with their cadence and colour."""
    rng, tables = np.random.default_rng(seed), []
    for name in CADENCES:
        for colour in ("white", "red"):
            cadences = real_cadences(data, rng, name, count // (2 * len(CADENCES)))
            table = aits.find_period(
                signals.noise_survey(rng, cadences, colour == "red"), **options
            )
            tables.append(table.assign(cadence=name, colour=colour))
    return pd.concat(tables)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of catalogues")
    parser.add_argument("--curves", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--min-period", type=float)
    parser.add_argument("--null", default="red")
    given = parser.parse_args()
    table = false_alarms(
        given.data, given.curves, given.seed, min_period=given.min_period, null=given.null
    )
    below = pd.DataFrame({level: table.fap < level for level in LEVELS})
    print(f"Share of {len(table)} curves with fap below each level")
    print(
        below.groupby([table.cadence, table.colour]).mean().round(4),
        below.mean().round(4),
        sep="\n",
    )


if __name__ == "__main__":
    main()
