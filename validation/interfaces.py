"""Each feature through Python and the command, cold and warm, from one short curve to many.

python -m validation.interfaces                  (AITS names and R: validation.cross_check)
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import jax
import numpy as np

import aits_jax as aits
from validation import commands
from validation.benchmark import in_new_process

# Points and curves.
SIZES = [(50, 1), (500, 1), (50_000, 1), (50, 100), (500, 100), (50, 10_000), (500, 10_000)]
FEATURES = {
    "fit iar": ("fit", {}),
    "fit ciar": ("fit", {"model": "ciar"}),
    "fit gamma": ("fit", {"model": "gamma"}),
    "fit t": ("fit", {"model": "t"}),
    "posterior iar": ("sample_posterior", {}),
    "periodogram gls": ("periodogram", {"method": "gls"}),
    "periodogram ckp": ("periodogram", {"method": "ckp"}),
    "harmonic_fit": ("harmonic_fit", {"frequency": 1.7}),
    "variability": ("variability", {}),
    "find_period": ("find_period", {}),
    "frequencies": ("frequencies", {}),
    "permutation_test": ("permutation_test", {}),
    "ciar_test": ("ciar_test", {}),
    "features thesis": ("features", {"set": "thesis"}),
    "classify": ("classify", {}),
    "analyze, draws=0": ("analyze", {"draws": 0}),
    "analyze": ("analyze", {}),
}
COMMANDS = [
    "--help",
    "demo",
    "fit",
    "fit --model ciar",
    "fit --bayes",
    "period",
    "frequencies",
    "classify",
    "analyze",
    "report",
]
# These are timed without it, and validation.jitter has what it adds.
WITH_JITTER = ("fit", "sample_posterior", "ciar_test", "analyze", "report")
LONGEST_SECONDS = 12  # a size that the one before says would take longer is left out


def survey_of(points, curves, seed=77):
    """Pulsators of any period and strength on red noise, seen by night over four seasons."""
    rng, shape = np.random.default_rng(seed), (curves, points)
    nights = 365 * rng.integers(4, size=shape) + rng.integers(220, size=shape)
    time = np.sort(59000 + nights + rng.uniform(0, 0.35, shape))
    template = aits.Survey(
        time.ravel(), 0 * time.ravel(), 0.03, offsets=np.arange(curves + 1) * points
    )
    noise = aits.IAR(rng.uniform(2, 60, curves), 0.03, 16).simulate(template, seed=seed).mag
    phase = time / np.exp(rng.uniform(-1.5, 3, (curves, 1))) % 1
    wave = rng.uniform(0, 0.6, (curves, 1)) * np.interp(phase, [0, 0.3, 1], [1, 0, 1])
    return aits.Survey(template.time, noise + wave.ravel(), 0.03, offsets=template.offsets)


def seconds(work):
    start = perf_counter()
    work()
    return perf_counter() - start


def python_row(name):
    verb, options = FEATURES[name]
    options = options | ({"jitter": False} if verb in WITH_JITTER else {})
    cells, each = [], {}
    for points, curves in SIZES:
        if curves * each.get(points, 0) > LONGEST_SECONDS or (
            "periodogram" in name and curves > 100
        ):
            cells.append("-")
            continue
        survey = survey_of(points, curves)
        work = partial(getattr(aits, verb), survey if curves > 1 else survey[0], **options)
        first = seconds(work)
        warm = min(seconds(work) for _ in range(1 if curves * points > 500 else 3))
        each[points] = warm / curves * (curves > 1)
        cells += [f"{first:.1f} s"] * (not cells) + [
            f"{1e3 * warm / curves:,.{int(warm / curves < 0.01) + 2 * int(warm / curves < 1e-3)}f}"
        ]
    return cells


def command_rows(folder):
    curve, star = survey_of(300, 1)[0], folder / "star.dat"
    np.savetxt(star, np.column_stack([curve.time, curve.mag, curve.magerr]))
    outputs = {"demo": "demo.png", "report": "star.html"}
    for index, command in enumerate(COMMANDS):
        arguments = command.split() + [star] * (command not in ("--help", "demo"))
        arguments += ["--no-jitter"] * (arguments[0] in WITH_JITTER)
        if command in outputs:
            arguments += ["-o", folder / outputs[command], "--overwrite"]
        runs = [commands.aits(*arguments, cache=folder / str(index)).seconds for _ in range(4)]
        print(f"| `aits {command}` | {runs[0]:.2f} | {np.median(runs[1:]):.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*FEATURES, "command"])
    only = parser.parse_args().only or [*FEATURES, "command"]
    print(f"JAX {jax.__version__}; ms a curve on two cores, by points x curves")
    print(
        "| | first call |", " | ".join(f"{points:,} x {curves:,}" for points, curves in SIZES), "|"
    )
    for name in filter(only.__contains__, FEATURES):
        print(f"| {name} |", " | ".join(in_new_process(2, python_row, name)), "|", flush=True)
    if "command" in only:
        print("| Command, on 300 points | First run, s | Later runs, s |")
        with TemporaryDirectory() as folder:
            command_rows(Path(folder))


if __name__ == "__main__":
    main()
