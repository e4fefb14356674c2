"""The default fit beside `jitter=False`: how often each finds tau, and how long each takes.

python -m validation.jitter DATA
"""

import argparse
import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import aits_jax as aits
from validation.interfaces import survey_of
from validation.peers import best_of
from validation.workloads import draw

CURVES = 2000
TAU = 100.0
CHOICES = {"jitter=False": False, "default": None, "jitter=True": True}
TIMED_CATALOGUES = ("agn_burke21", "ztf_agn", "mc_qso_be", "crts_south", "sdss_s82_rrl")


def with_errors_scaled(survey: aits.Survey, factor: float) -> aits.Survey:
    return aits.Survey(survey.time, survey.mag, survey.magerr * factor, offsets=survey.offsets)


def nightly_walks() -> aits.Survey:
    """Four exposures within 2.4 hours, on 75 nights of four years."""
    rng = np.random.default_rng(14)
    nights = np.array([rng.choice(1460, 75, replace=False) for _ in range(CURVES)])
    time = np.sort(nights.repeat(4, axis=1) + rng.uniform(0, 0.1, (CURVES, 300))).ravel()
    magerr, offsets = rng.uniform(0.02, 0.06, len(time)), 300 * np.arange(CURVES + 1)
    template = aits.Survey(time, 0 * time, magerr, offsets=offsets)
    return aits.IAR(TAU, sigma=0.2).simulate(template, seed=14)


def catalogue(folder: Path) -> aits.Survey:
    return aits.read_survey(folder / "curves.parquet")


def valid_agn(data: Path) -> tuple[aits.Survey, np.ndarray]:
    published = pd.read_parquet(data / "agn_burke21/objects.parquet").query("valid").set_index("id")
    survey = catalogue(data / "agn_burke21")
    survey = survey[np.isin(survey.ids, published.index)]
    return survey, published.tau_obs[survey.ids].to_numpy()


def print_accuracy(name: str, survey: aits.Survey, tau: np.ndarray | float) -> None:
    for label, jitter in CHOICES.items():
        fits = aits.fit(survey, jitter=jitter)
        ratio = fits.tau / tau
        scatter = np.sqrt(np.mean(np.log10(ratio) ** 2))
        print(
            f"{name:14}{label:14}{len(fits):7}{(ratio < 1 / 3).sum():9}{(ratio < 0.1).sum():9}"
            f"{scatter:9.3f}{np.mean(fits.get('jitter', 0) > 0):9.1%}"
        )


def print_times(name: str, survey: aits.Survey) -> None:
    cells = ""
    for model, part in (("iar", survey[:CURVES]), ("ciar", survey[: CURVES // 8])):
        plain, default = (
            best_of(5, partial(aits.fit, part, model, jitter=jitter))[0] / len(part)
            for jitter in (False, None)
        )
        cells += f"{1e3 * default:10.3f}{default / plain:7.2f}"
    print(f"{name:28}{cells}", flush=True)


def print_slow_verbs(survey: aits.Survey) -> None:
    for verb, part in ((aits.sample_posterior, survey[:64]), (aits.analyze, survey[:16])):
        plain, default = (
            best_of(2, partial(verb, part, jitter=jitter))[0] / len(part)
            for jitter in (False, None)
        )
        print(f"{verb.__name__:28}{1e3 * default:10.0f}{default / plain:7.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of catalogues")
    data = parser.parse_args().data
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])

    nightly, gaps = nightly_walks(), draw("IAR", errors=True)(CURVES)
    print(f"{'':28}{'curves':>7}{'< tau/3':>9}{'< tau/10':>9}{'rms dex':>9}{'jitter':>9}")
    print_accuracy("honest errors", nightly, TAU)
    print_accuracy("errors halved", with_errors_scaled(nightly, 0.5), TAU)
    print_accuracy("AGN", *valid_agn(data))

    print(
        f"\n{'default over jitter=False':28}{'IAR ms':>10}{'ratio':>7}{'CIAR ms':>10}{'ratio':>7}"
    )
    for name, survey in (("nightly", nightly), ("the thesis' gaps", gaps)):
        print_times(name, survey)
        print_times("  errors halved", with_errors_scaled(survey, 0.5))
    for name in TIMED_CATALOGUES:
        print_times(name, catalogue(data / name))
    print_slow_verbs(survey_of(300, 64))


if __name__ == "__main__":
    main()
