"""Every verb that runs on a device: its curves, and how closely two devices must agree."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import aits_jax as aits
from validation.interfaces import survey_of
from validation.workloads import FREQUENCIES, draw

DISTINCT = 4096  # curves; a larger survey repeats them
COMPARED = 16  # the first curves, which the CPU also does
SEARCH = {"min_period": 0.05}


class Measure(NamedTuple):
    """`of(result)` has a row per curve, and two devices may differ in it by `tolerance`."""

    name: str
    of: Callable[[Any], Any]
    tolerance: float


class Verb(NamedTuple):
    curves: Callable[[int], aits.Survey]
    size: int  # the curves that a GPU is timed on
    run: Callable[[aits.Survey], Any]
    measures: tuple[Measure, ...]


def column(name, tolerance):
    return Measure(name, lambda table: table[name], tolerance)


def logarithm(name, tolerance):
    return Measure(f"ln {name}", lambda table: np.log(table[name]), tolerance)


def over_highest(found):
    return found.power[:COMPARED] / found.power[:COMPARED].max(1, keepdims=True)


def repeating(distinct):
    distinct = cache(distinct)
    return lambda size: distinct(min(size, DISTINCT))[np.arange(size) % DISTINCT]


def pairs(size):
    """Two bands of each object, which see one process through noise of their own."""
    first = walks(size)
    noise = np.random.default_rng(3).normal(0, 0.5, len(first.mag))
    ids = np.arange(size).repeat(np.diff(first.offsets))
    columns = [first.time] * 2, [first.mag, first.mag + noise], [first.magerr] * 2
    bands = np.repeat(["g", "r"], len(ids))
    return aits.Survey(*map(np.concatenate, columns), id=np.tile(ids, 2), band=bands)


def predictions(survey):
    model, found = aits.CIAR(20, frequency=0.05), []
    for curve in survey:
        ahead, within = curve.time.max() + np.arange(20), curve.time[:20] + 0.5
        each = model.predict(curve), model.forecast(curve, ahead), model.interpolate(curve, within)
        found.append([[prediction.mean[:20], prediction.std[:20]] for prediction in each])
    return np.array(found)


def strongest_frequencies(survey):
    """A row per object, with zeros for one that has no frequency."""
    return aits.frequencies(survey, max_frequency=20).query("rank <= 1").fillna(0)


def trained(survey):
    """The cross-validated scores of a classifier that tells odd ids from even."""
    labels = {label: "odd" if label % 2 else "even" for label in survey.ids}
    model = aits.train(
        survey[:COMPARED], labels, family="logistic", positive="odd", folds=2
    ).classifier
    return aits.classify(survey, model)


walks = repeating(draw("IAR", errors=True))
spirals = repeating(draw("CIAR", errors=True))
stars = repeating(partial(survey_of, 300))
LOGLIK = (column("loglik", 0.01),)
POWER = (Measure("power over its peak", over_highest, 1e-3),)
PERIOD = (
    logarithm("period", 1e-4),
    Measure("asinh log10_fap", lambda t: np.arcsinh(t.log10_fap), 0.02),
)
TEST = column("statistic", 0.01), column("pvalue", 0.02)
SERIES = logarithm("amplitude", 1e-3), logarithm("amplitude_1_err", 0.01)
SCORE = column("rrab_score", 0.02)
ITSELF = (Measure("value", lambda values: values, 1e-8),)


def fits(curves, size, model, **options):
    return Verb(curves, size, partial(aits.fit, model=model, **options), LOGLIK)


def periodograms(size, method, frequency=FREQUENCIES):
    return Verb(stars, size, partial(aits.periodogram, method=method, frequency=frequency), POWER)


VERBS = {
    "fit iar": fits(walks, 2**18, "iar"),
    "fit iar, no jitter": fits(walks, 2**18, "iar", jitter=False),
    "fit ciar": fits(spirals, 2**14, "ciar"),
    "fit ciar, no jitter": fits(spirals, 2**15, "ciar", jitter=False),
    "fit gamma": fits(repeating(draw("IARGamma")), 2**16, "gamma"),
    "fit t": fits(repeating(draw("IART")), 2**16, "t"),
    "fit biar": fits(pairs, 2**11, "biar", jitter=False),
    "sample_posterior": Verb(
        walks,
        2**11,
        lambda survey: aits.sample_posterior(survey),
        (logarithm("tau", 0.05), logarithm("sigma", 0.05)),
    ),
    "periodogram ckp": periodograms(1024, "ckp"),
    "periodogram gls": periodograms(2048, "gls"),
    "periodogram mhaov": periodograms(256, "mhaov"),
    "periodogram correntropy": periodograms(128, "correntropy"),
    "periodogram, uneven grid": periodograms(64, "gls", np.geomspace(0.01, 20, 1000)),
    "window_function": Verb(
        stars, 2048, partial(aits.window_function, frequency=FREQUENCIES), POWER
    ),
    "harmonic_fit": Verb(stars, 2**14, partial(aits.harmonic_fit, frequency=0.7), SERIES),
    "harmonic_fit, iar noise": Verb(
        stars, 2**11, partial(aits.harmonic_fit, frequency=0.7, noise="iar"), SERIES
    ),
    "find_period": Verb(stars, 256, partial(aits.find_period, **SEARCH), PERIOD),
    "second_period": Verb(
        stars,
        128,
        partial(aits.second_period, frequency=0.7, **SEARCH),
        (logarithm("second_period", 1e-4),),
    ),
    "frequencies": Verb(
        stars,
        256,
        strongest_frequencies,
        (column("frequency", 1e-6), column("amplitude", 1e-3)),
    ),
    "misspecification_test": Verb(
        stars, 256, partial(aits.misspecification_test, frequency=0.7), TEST
    ),
    "permutation_test": Verb(walks, 256, aits.permutation_test, TEST),
    "ciar_test": Verb(walks, 64, aits.ciar_test, TEST),
    "features": Verb(stars, 128, aits.features, (logarithm("f1", 1e-4), column("iar_phi", 1e-3))),
    "classify": Verb(stars, 128, aits.classify, (SCORE,)),
    "train": Verb(stars, 32, trained, (SCORE,)),
    "analyze": Verb(
        stars,
        64,
        partial(aits.analyze, **SEARCH),
        (*PERIOD, SCORE, column("iar_loglik", 0.01), column("ciar_loglik", 0.01)),
    ),
    "log_likelihood": Verb(walks, 2**12, aits.IAR(20).log_likelihood, ITSELF),
    "predictions": Verb(walks, 16, predictions, ITSELF),
}
