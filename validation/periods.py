"""How often the highest peak is the catalogue's period, on stars that chose no default.

python -m validation.periods ../shared/data
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import aits_jax as aits

SETS = [("sdss_s82_rrl", "g", ["RRab", "RRc"])] + [
    ("crts_south", None, labels) for labels in (["RRab", "RRc"], ["EW_EB"], ["EA"])
]
MOST_STARS = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of catalogues")
    data = parser.parse_args().data
    print(f"{'':26}{'stars':>6}{'CKP hit':>9}{'multiple':>9}{'GLS hit':>9}{'multiple':>9}")
    for name, band, labels in SETS:
        survey = aits.read_survey(data / name / "curves.parquet", band=band)
        objects = pd.read_parquet(data / name / "objects.parquet").set_index("id").loc[survey.ids]
        # The kernel sizes' rules were chosen on the even rows.
        rows = np.flatnonzero(objects.label.isin(labels) & (np.arange(len(survey)) % 2 == 1))
        rows = np.random.default_rng(0).permutation(rows)[:MOST_STARS]
        stars, truth = survey[rows], 1 / objects.period.to_numpy()[rows]
        line = f"{name + ' ' + '/'.join(labels):26}{len(stars):6}"
        for method in ("ckp", "gls"):
            found = aits.find_period(stars, method).frequency.to_numpy()
            factors = np.r_[1, 2:7, 1 / np.arange(2, 7)][:, None]
            close = np.abs(found * factors - truth) < 1 / stars.points.spans
            line += f"{close[0].mean():9.0%}{(close.any(0) & ~close[0]).mean():9.0%}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
