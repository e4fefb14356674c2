"""`frequencies` on known stars, on noise and on simulated modes, and its speed against peers.

python -m validation.modes ten ../shared/cases/ten_modes.csv
python -m validation.modes double ../shared/data
python -m validation.modes noise --curves 5400 --seed 2
python -m validation.modes errors --curves 100 --seed 2
python -m validation.modes speed ../shared/data --peers VENV/bin/python
"""

import argparse
import json
import os
import subprocess
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

import aits_jax as aits
from validation import signals
from validation.catalogues import catalogue

TEN_MODES = [12.716, 24.228, 23.403, 21.052, 19.868, 12.154, 9.199, 9.656, 19.228, 20.288]
RRD_RATIOS = 0.735, 0.750  # of the first overtone's period to the fundamental's


def nightly(rng, count, span):
    nights = np.flatnonzero(np.arange(span) % 365.25 < 220)
    return np.sort(rng.choice(nights, count) + rng.uniform(0, 0.3, count))


CADENCES = {
    "space, 1,300 points": lambda rng: np.arange(1300) * 0.0204,
    "even, 40 to 200": lambda rng: np.arange(rng.integers(40, 200), dtype=float),
    "nightly, 15 to 50": lambda rng: nightly(rng, rng.integers(15, 50), 400),
    "nightly, 100 to 500": lambda rng: nightly(rng, rng.integers(100, 500), 700),
    "five whole nights": lambda rng: (
        np.add.outer(np.sort(rng.choice(12, 5, replace=False)), np.arange(80) * 0.004).ravel()
        + rng.uniform(0, 0.001, 400)
    ),
    "random, 30 to 300": lambda rng: np.sort(rng.uniform(0, 100, rng.integers(30, 300))),
}


def noise_of(rng, time, colour):
    """Values and errors. Red noise has any time scale from a few gaps to the span."""
    walk = np.zeros(len(time))
    if colour == "red":
        tau = signals.log_uniform(rng, np.median(np.diff(time)), np.ptp(time))
        walk = signals.log_uniform(rng, 0.5, 20) * signals.red_noise(rng, time, tau)
    values, errors = signals.measured(rng, walk, 1.0)
    if colour == "outliers":
        values += (rng.random(len(time)) < 0.03) * rng.normal(0, 15, len(time))
    return values, errors * rng.choice([1, 1, 0.5, 2])


def ten(given):
    found = aits.frequencies(aits.read(given.path))
    offsets = abs(found.frequency - np.c_[TEN_MODES]).min(1)
    print(
        found, f"{len(found)} found; the worst of the ten is off by {offsets.max():.1g}", sep="\n"
    )


def double(given):
    for held_out in (False, True)[: 2 - given.tuning]:
        survey, objects = catalogue(given.path, "ogle4_lmc_cep", held_out)
        wanted = survey.ids.isin(objects.index[objects.period2.notna()])
        survey = survey[wanted.to_numpy() & (survey.points.counts >= 100)]
        table = aits.frequencies(survey)
        span = table.id.map(dict(zip(survey.ids, survey.points.spans, strict=True)))
        near = {
            k: abs(table.frequency - 1 / table.id.map(objects[k])) * span < 3
            for k in ("period", "period2")
        }
        both = pd.DataFrame(near).groupby(table.id).any().all(axis=1)
        name = "held out" if held_out else "used in tuning"
        print(f"OGLE, {name}: both modes of {both.sum()} of {len(both)}; not", *both.index[~both])
    for name, label in (("crts_south", "RRd"), ("debosscher", "RR Lyrae, Double Mode")):
        survey = catalogue(given.path, name, None, [label], most=given.curves)[0]
        table = aits.frequencies(survey, max_frequency=12).query("combination == ''")
        ratios = table.groupby("id").frequency.apply(lambda f: np.divide.outer(*[f.to_numpy()] * 2))
        paired = [(np.digitize(each, RRD_RATIOS) == 1).any() for each in ratios]
        print(f"{name}: two modes in the ratio of RRd stars in {sum(paired)} of {len(paired)}")


def noise(given):
    rng, rows = np.random.default_rng(given.seed), {}
    colours = "white", "outliers", "red"
    count = given.curves // (len(CADENCES) * len(colours))
    for name, cadence in CADENCES.items():
        for colour in colours:
            times = [cadence(rng) for _ in range(count)]
            curves = [aits.LightCurve(time, *noise_of(rng, time, colour)) for time in times]
            table = aits.frequencies(aits.Survey.from_curves(curves))
            rows[name, colour] = (table["rank"] > 0).sum()
    print(f"False frequencies in {count} curves each", pd.Series(rows).unstack(), sep="\n")


def errors(given):
    """Eight independent modes, with one harmonic and one sum."""
    rng = np.random.default_rng(given.seed)
    for name in ("space, 1,300 points", "nightly, 100 to 500"):
        for colour in ("white", "outliers", "red"):
            stars = [_recovery(rng, CADENCES[name](rng), colour) for _ in range(given.curves)]
            shares = pd.concat(stars).astype(float).mean()
            print(f"{name}, {colour}:", ", ".join(f"{k} {v:.1%}" for k, v in shares.items()))


def _recovery(rng, time, colour):
    values, error = noise_of(rng, time, colour)
    frequency = rng.uniform(1, 11, 8)
    frequency = np.r_[frequency, 2 * frequency[0], frequency[0] + frequency[1]]
    level = 2 * min(values.std(), 1.5 if colour == "outliers" else np.inf) / np.sqrt(len(time))
    amplitude = level * np.r_[200, 100, np.exp(rng.uniform(np.log(8), np.log(60), 8))]
    phase = rng.uniform(-np.pi, np.pi, 10)
    values += amplitude @ np.sin(2 * np.pi * np.outer(frequency, time - time[0]) + phase[:, None])
    found = aits.frequencies(aits.LightCurve(time, values, error)).table
    mode = abs(found.frequency.to_numpy()[:, None] - frequency).argmin(1)
    is_true = abs(found.frequency - frequency[mode]) * np.ptp(time) < 0.5
    turned = np.angle(np.exp(1j * (found.phase - phase[mode])))
    is_named = found.combination != ""
    within = {
        "frequency covered": abs(found.frequency - frequency[mode]) < found.frequency_err,
        "amplitude covered": abs(found.amplitude - amplitude[mode]) < found.amplitude_err,
        "phase covered": abs(turned) < found.phase_err,
        "combinations named": is_named[mode >= 8],
        "modes misnamed": is_named[mode < 8],
    }
    recovered = pd.Series(np.isin(np.arange(10), mode[is_true]))
    return pd.DataFrame(
        {k: v[is_true] for k, v in within.items()} | {"false": ~is_true, "found": recovered}
    )


def speed(given):
    """Each peer is asked for as many frequencies as we list, so it has no stopping rule to run."""
    survey = catalogue(given.path, "kepler_classes", None, ["DSCT_BCEP"])[0]
    start = perf_counter()
    table = aits.frequencies(survey).query("rank > 0")
    print(
        f"{len(survey)} stars, {len(table)} frequencies; first call {perf_counter() - start:.1f} s"
    )
    start = perf_counter()
    aits.frequencies(survey)
    print(f"Ours: {(perf_counter() - start) / len(survey):.3f} s a star")

    counts = table.groupby("id").size().sort_values(kind="stable")
    counts = counts[counts <= given.most]
    chosen = counts.iloc[((np.arange(given.stars) + 0.5) * len(counts) / given.stars).astype(int)]
    curves = [survey.select(id=label)[0] for label in chosen.index]
    print("Compared on stars with", *chosen, "frequencies")
    start = perf_counter()
    ours = [aits.frequencies(curve).frequency for curve in curves]
    seconds = perf_counter() - start
    print(f"Ours: {seconds / len(curves):.3f} s a star")
    stars = [
        [curve.time.tolist(), curve.mag.tolist(), curve.magerr.tolist(), len(own)]
        for curve, own in zip(curves, ours, strict=True)
    ]
    for peer in given.only:
        command = [given.peers, Path(__file__).with_name("mode_peers.py"), peer]
        done = subprocess.run(
            command, input=json.dumps(stars), stdout=subprocess.PIPE, text=True, check=True
        )
        times, theirs = zip(*json.loads(done.stdout.splitlines()[-1]), strict=True)
        shared = [
            abs(own[:, None] - other).min(1) * curve.span < 0.25
            for curve, own, other in zip(curves, ours, theirs, strict=True)
        ]
        print(
            f"{peer}: {np.mean(times):.2f} s a star, {sum(times) / seconds:.0f} times ours; "
            f"it finds {np.concatenate(shared).mean():.0%} of our frequencies"
        )


def main():
    checks = {check.__name__: check for check in (ten, double, noise, errors, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("check", choices=checks)
    parser.add_argument("path", type=Path, nargs="?", help="a curve, or the folder of catalogues")
    parser.add_argument("--curves", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tuning", action="store_true", help="leave out the held-out stars")
    parser.add_argument("--peers", help="a Python that has Pyriod and pywhiten")
    parser.add_argument("--only", nargs="+", choices=["Pyriod", "pywhiten"], default=["Pyriod"])
    parser.add_argument("--stars", type=int, default=5, help="on which the peers are timed")
    parser.add_argument("--most", type=int, default=27, help="frequencies in such a star")
    given = parser.parse_args()
    if given.check == "speed":
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # the peers inherit it
        os.environ["OMP_NUM_THREADS"] = "1"
    checks[given.check](given)


if __name__ == "__main__":
    main()
