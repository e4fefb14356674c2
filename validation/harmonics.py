"""Harmonic fits: sparse curves against full ones, eclipse depths, and the coverage of errors.

python -m validation.harmonics DATA
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import aits_jax as aits
from validation.catalogues import catalogue

PHASES = np.arange(100) / 100
FREQUENCY, AMPLITUDES = 1.7, np.array([0.3, 0.15, 0.1, 0.06])
CURVES = 1000
BANDS = {"sdss_s82_rrl": "g", "ztf_vsx": "r", "ogle4_lmc_cep": None, "sculptor_rrl": "V"}
NOISES = {
    "white": (aits.IAR(1, 1e-9), None),
    "white, errors halved": (aits.IAR(1, 1e-9), None),
    "IAR": (aits.IAR(30, 0.05), "iar"),
    "CIAR": (aits.CIAR(60, 0.05, frequency=0.05), "ciar"),
    "IAR, fitted as white": (aits.IAR(30, 0.05), None),
}


def thinned(curve: aits.LightCurve, kept: np.ndarray) -> aits.LightCurve:
    return aits.LightCurve(curve.time[kept], curve.mag[kept], curve.magerr[kept])


def cycle_errors(data: Path, name: str, band: str | None, points: int | None) -> np.ndarray:
    """Each star's rms difference between the cycle of all its points and that of a few.

    Without a number of `points`, a third of the cycle is left out.
    """
    survey, stars = catalogue(data, name, None, band=band, most=250)
    rng, errors = np.random.default_rng(15), []
    for curve in survey:
        frequency = 1 / stars.period[curve.id]
        if len(curve) < 40 or not frequency > 0:
            continue
        outside_gap = (curve.time * frequency + rng.random()) % 1 > 1 / 3
        kept = rng.choice(len(curve), points, replace=False) if points else outside_gap
        if len(few := thinned(curve, kept)) >= 11:
            full, few = (aits.harmonic_fit(each, frequency) for each in (curve, few))
            shift = (full.epoch - few.epoch) * frequency
            errors.append(np.sqrt(np.mean((few.cycle(PHASES + shift) - full.cycle(PHASES)) ** 2)))
    return np.array(errors)


def print_sparse(data: Path) -> None:
    print("| Stars | Points | Median | 90% | Worst |\n|---|---|---|---|---|")
    for name, band in BANDS.items():
        for points in (12, 20, None):
            figures = np.quantile(errors := cycle_errors(data, name, band, points), [0.5, 0.9, 1])
            cells = " | ".join(f"{figure:.3f}" for figure in figures)
            print(f"| {name} ({len(errors)}) | {points or 'with a gap'} | {cells} |")


def print_eclipses(data: Path) -> None:
    """The depth is that of the faintest point whose neighbour in phase is a third as deep."""
    survey, stars = catalogue(data, "ztf_eclipsing", None)
    frequency = 1 / survey.ids.map(stars.period).to_numpy()
    depths = []
    for curve, own in zip(survey, frequency, strict=True):
        depth = (curve.mag - np.median(curve.mag))[np.argsort(curve.time * own % 1)]
        depths.append(depth[np.maximum(np.roll(depth, 1), np.roll(depth, -1)) > depth / 3].max())
    ratios = aits.harmonic_fit(survey, frequency).amplitude / depths
    print(f"amplitude / depth of {len(ratios)} curves, from the least to the greatest:")
    print(np.quantile(ratios, [0, 0.1, 0.5, 0.9, 1]).round(2))


def simulated(
    noise: aits.IAR, points: int, stated_share: float, curves: int = CURVES
) -> tuple[aits.Survey, pd.DataFrame]:
    """RR Lyrae-like amplitudes with random phases, over four seasons, and their true columns."""
    rng, shape = np.random.default_rng(points), (curves, points)
    time = np.sort(365 * rng.integers(0, 4, shape) + rng.uniform(0, 200, shape))
    phases, orders = rng.uniform(-np.pi, np.pi, (curves, 4)), np.arange(1, 5)

    def series(turns: np.ndarray) -> np.ndarray:
        return np.sin(2 * np.pi * turns[..., None] * orders + phases[:, None]) @ AMPLITUDES

    magerr, offsets = rng.uniform(0.01, 0.03, time.size), points * np.arange(curves + 1)
    blank = aits.Survey(time.ravel(), 0 * magerr, magerr, offsets=offsets)
    mag = 17 + series(FREQUENCY * (time - time[:, :1])).ravel() + noise.simulate(blank, seed=1).mag
    grid = np.arange(2000) / 2000
    truth = {
        "mean": 17,
        "time_of_maximum": time[:, 0] + grid[series(grid[None]).argmin(1)] / FREQUENCY,
    }
    for k in orders:
        truth |= {f"amplitude_{k}": AMPLITUDES[k - 1], f"phase_{k}": phases[:, k - 1]}
    for k in (2, 3):
        truth[f"r{k}1"] = AMPLITUDES[k - 1] / AMPLITUDES[0]
        truth[f"phi{k}1"] = phases[:, k - 1] - k * phases[:, 0]
    survey = aits.Survey(time.ravel(), mag, stated_share * magerr, offsets=offsets)
    return survey, pd.DataFrame(truth)


def coverage(table: pd.DataFrame, truth: pd.DataFrame) -> pd.Series:
    """For each number, the share of the curves in which it lies within its error of the truth."""
    shares = {}
    for name in truth:
        miss = table[name] - truth[name]
        cycle = {"p": 2 * np.pi, "t": 1 / FREQUENCY}.get(name[0])
        miss = (miss + cycle / 2) % cycle - cycle / 2 if cycle else miss
        shares[name] = np.mean(abs(miss) < table[f"{name}_err"])
    return pd.Series(shares)


def print_coverage(only: str) -> None:
    groups = {"Mean": "mean", "Amplitudes": "amplitude_", "Phases": "phase_", "r21, r31": "^r"}
    groups |= {"phi21, phi31": "phi", "Maximum": "time"}
    print(f"| Noise | Points | {' | '.join(groups)} |\n{'|---' * (len(groups) + 2)}|")
    for name, (model, noise) in NOISES.items():
        for points in (12, 20, 40, 300)[bool(noise) :] if name.startswith(only) else ():
            survey, truth = simulated(model, points, 0.5 if "halved" in name else 1)
            options = {"noise": noise} if noise else {}
            shares = coverage(aits.harmonic_fit(survey, FREQUENCY, **options), truth)
            cells = (f"{100 * shares.filter(regex=each).mean():.0f}" for each in groups.values())
            print(f"| {name} | {points} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--noise", default="", help="only the simulations whose name starts so")
    arguments = parser.parse_args()
    if arguments.data:
        print_sparse(arguments.data)
        print_eclipses(arguments.data)
    print_coverage(arguments.noise)
