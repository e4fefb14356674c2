"""Each diagnostic's rate of p-values below 0.05, under its null and on the sources' examples.

python -m validation.diagnostics
"""

import argparse
from functools import partial
from time import perf_counter

import numpy as np

import aits_jax as aits
from validation.signals import red_noise

POINTS = 300
FIRST, SECOND = 1 / 3, 1 / 12  # the thesis' two frequencies, each with four unit harmonics


def harmonics(time, frequency):
    turns = 2 * np.pi * frequency * np.outer(time, np.arange(1, 5))
    return (np.cos(turns) + np.sin(turns)).sum(1)


def survey_of(rng, count, values, gaps=(130, 6.5), points=POINTS, errors=None):
    times = [aits.mixture_times(points, gaps, seed=rng) for _ in range(count)]
    return aits.Survey.from_curves([aits.LightCurve(time, values(time), errors) for time in times])


def cases(rng):
    """Rows of test, what the curves are, whether the null holds, the verb and a maker of curves."""

    def white(time):
        return rng.normal(size=len(time))

    def one(time):
        return harmonics(time, FIRST) + white(time)

    def two(time):
        return one(time) + harmonics(time, SECOND)

    def walk(time):
        return red_noise(rng, time, -1 / np.log(0.9))

    def turning(phi):
        return lambda time: (
            aits.CIAR.from_phi(phi).simulate(time, seed=int(rng.integers(2**31))).mag
        )

    def second_fap(survey):
        table = aits.second_period(survey, FIRST, min_period=0.5)
        return table.rename(columns={"second_fap": "pvalue"})

    made, dense = partial(survey_of, rng), {"gaps": (15, 2)}
    for model in ("iar", "ciar"):
        test, name = partial(aits.misspecification_test, model=model), f"misspecification, {model}"
        yield (
            name,
            "the right model",
            True,
            partial(test, frequency=FIRST),
            partial(made, values=one),
        )
        yield (
            name,
            "a frequency 2.5% off",
            False,
            partial(test, frequency=1.025 * FIRST),
            partial(made, values=one),
        )
        yield (
            name,
            "a second frequency",
            False,
            partial(test, frequency=FIRST),
            partial(made, values=two),
        )
    yield "permutation", "white noise", True, aits.permutation_test, partial(made, values=white)
    yield (
        "permutation",
        "IAR, phi 0.9, 100 points",
        False,
        aits.permutation_test,
        partial(made, values=walk, points=100),
    )
    yield (
        "CIAR against IAR",
        "IAR, phi 0.9",
        True,
        partial(aits.ciar_test, jitter=False),
        partial(made, values=walk, **dense),
    )
    for phi in (-0.9, -0.5):
        yield (
            "CIAR against IAR",
            f"CIAR, phi {phi}",
            False,
            partial(aits.ciar_test, jitter=False),
            partial(made, values=turning(phi), **dense),
        )
    yield "second period", "one frequency", True, second_fap, partial(made, values=one)
    yield "second period", "two frequencies", False, second_fap, partial(made, values=two)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--curves", type=int, default=1000, help="under a null; a tenth otherwise")
    count = parser.parse_args().curves
    for name, curves, is_null, test, make in cases(np.random.default_rng(0)):
        survey, start = make(count if is_null else count // 10), perf_counter()
        rejected = (test(survey).pvalue < 0.05).mean()
        each = 1e3 * (perf_counter() - start) / len(survey)
        print(
            f"{name:24}{curves:26}{'size' if is_null else 'power':6}{rejected:7.1%}{each:7.0f} ms",
            flush=True,
        )


if __name__ == "__main__":
    main()
