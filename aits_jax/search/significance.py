"""From a few trial frequencies to a false-alarm probability for the whole search.

The statistic is the Bayes factor of noise plus a periodic signal against noise alone, averaged over
the whole range of frequencies. Under the null its tail must fall as 1 / factor, whatever the
cadence. Simulations (`python -m validation.false_alarms`) supply the constant, and check it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aits_jax.compute.devices import Machine
from aits_jax.compute.regression import harmonic_columns
from aits_jax.search.design import HARMONICS, map_pooled
from aits_jax.search.evidence import Evidence, weigh
from aits_jax.search.noise import WHITE, Noise, fit_noise, red_parts
from aits_jax.search.peaks import flattened, harmonic_sums, slow_end
from aits_jax.search.pooling import Pooled
from aits_jax.search.scope import KNEE, Search
from aits_jax.spectra.grid import Grid
from aits_jax.spectra.sums import Sums
from aits_jax.spectra.tiles import Spectrum
from aits_jax.spectra.whole import Power, map_spectra

TRIALS = 4  # frequencies weighed together
SUMMED_HARMONICS = 6
LOG_FACTOR_AT_ONE_ALARM = -5.0
FEWEST_CYCLES = 1.9  # in the span; what has not repeated cannot be shown to be periodic
NO_EVIDENCE = -15.0


class Trials(NamedTuple):
    """For each trial frequency: the log Bayes factor, and the fit that gave it."""

    frequency: np.ndarray
    log_factor: np.ndarray
    error: np.ndarray
    residuals: list[Pooled]
    noises: list[Noise]


def log_fap(log_factor: float) -> float:
    """The natural logarithm of 1 - exp(-alarms), where `alarms` peaks as high are expected."""
    log_alarms = min(LOG_FACTOR_AT_ONE_ALARM - log_factor, 10)
    return log_alarms if log_alarms < -30 else float(np.log(-np.expm1(-np.exp(log_alarms))))


def null_noise(searches: Sequence[Search], machine: Machine) -> list[Noise]:
    return fit_noise([search.curve.winsorised for search in searches], machine)


def whitened_peaks(
    searches: Sequence[Search], noises: Sequence[Noise], machine: Machine
) -> list[np.ndarray]:
    """Where a sinusoid, a sharper shape and a slow signal stand out most from the noise."""
    curves = [search.curve.winsorised for search in searches]
    reds = red_parts(curves, noises, machine)

    def whitened(key: int) -> tuple[Spectrum, Grid]:
        curve, search = curves[key], searches[key]
        scores = (curve.value - reds[key]) / (curve.error**2 + noises[key].jitter ** 2)
        return Sums(curve.time, scores / (abs(scores).sum() or 1)), search.grid_with_harmonics()

    def read(key: int, power: Power) -> np.ndarray:
        search, flat = searches[key], flattened(power)
        peaks = [
            search.peaks(flat, 1, knee=KNEE),
            search.peaks(harmonic_sums(flat, SUMMED_HARMONICS), 1, knee=KNEE),
            search.peaks(slow_end(power), 1),
            np.array([search.lowest]),
        ]
        return np.hstack(peaks)[: TRIALS - 1]

    return map_spectra(len(searches), whitened, read, machine)


def against_red_noise(
    searches: Sequence[Search],
    frequencies: Sequence[np.ndarray],
    nulls: Sequence[Noise],
    machine: Machine,
) -> list[Trials]:
    """Up to `TRIALS` frequencies for each curve. Each signal also gets noise fitted beside it."""
    lanes = [np.resize(each, TRIALS) for each in frequencies]
    # The null has absorbed much of any strong signal, so the first trial starts afresh from white.
    starts = [
        [white_noise(s.curve)] + [null] * (TRIALS - 1)
        for s, null in zip(searches, nulls, strict=True)
    ]
    first = _weigh(searches, lanes, starts, machine)
    residuals = [
        [
            less_signal(search.curve.winsorised, *each)
            for each in zip(f, found.coefficients, strict=False)
        ]
        for search, f, found in zip(searches, frequencies, first, strict=True)
    ]
    fitted = iter(fit_noise([curve for curves in residuals for curve in curves], machine))
    noises = [[next(fitted) for _ in curves] for curves in residuals]
    second = _weigh(searches, lanes, [(each * TRIALS)[:TRIALS] for each in noises], machine)
    return [
        Trials(
            f,
            np.where(
                f * searches[key].curve.span < FEWEST_CYCLES,
                NO_EVIDENCE,
                _log_factor(searches[key], lanes[key], first[key], second[key])[: len(f)],
            ),
            second[key].width,
            residuals[key],
            noises[key],
        )
        for key, f in enumerate(frequencies)
    ]


def against_white_noise(
    searches: Sequence[Search], frequencies: Sequence[np.ndarray], machine: Machine
) -> list[float]:
    """The largest log Bayes factor among up to `TRIALS` frequencies for each curve."""
    lanes = [np.resize(each, TRIALS) for each in frequencies]
    noises = [[white_noise(search.curve)] * TRIALS for search in searches]
    found = _weigh(searches, lanes, noises, machine)
    return [_log_factor(*each).max() for each in zip(searches, lanes, found, strict=True)]


def white_noise(curve: Pooled) -> Noise:
    """With as much jitter as the errors leave of the variance."""
    excess = curve.winsorised.value.var() - np.mean(curve.error**2)
    return WHITE._replace(jitter=max(excess, 0.01) ** 0.5)


def _weigh(
    searches: Sequence[Search],
    frequencies: Sequence[np.ndarray],
    noises: Sequence[Sequence[Noise]],
    machine: Machine,
) -> list[Evidence]:
    curves, models = (
        [search.curve.winsorised for search in searches],
        np.moveaxis(np.array(noises), 2, 0),
    )
    return map_pooled(weigh, curves, machine, np.array(frequencies), Noise(*models))


def _log_factor(search: Search, frequency: np.ndarray, *found: Evidence) -> np.ndarray:
    """Each hypothesis gets the noise model that suits it best."""
    signal = np.fmax.reduce([each.signal for each in found])
    noise = np.fmax.reduce([each.noise for each in found], None)
    return signal - noise + search.log_prior(frequency)


def less_signal(curve: Pooled, frequency: float, coefficients: np.ndarray) -> Pooled:
    signal = coefficients @ harmonic_columns(frequency * curve.time, HARMONICS)
    return curve.with_values(curve.value - signal)
