"""The standard error of a robust fit's frequency."""

import numpy as np

from aits_jax.compute.regression import differentiated, harmonic_columns
from aits_jax.search.design import HARMONICS
from aits_jax.search.folds import FREEDOM, Folds
from aits_jax.search.pooling import Pooled
from aits_jax.spectra.fourier import detrended

MOST_CORRELATION = 0.95


def frequency_error(curve: Pooled, folds: Folds, index: int) -> float:
    """The sandwich estimate, widened where neighbouring points' errors are correlated."""
    waves = harmonic_columns(folds.frequency[index] * curve.time, HARMONICS)
    scale = curve.relative_error * np.sqrt(folds.variance[index])
    slope = differentiated(folds.coefficients[index]) @ waves / scale
    residual = curve.value - folds.coefficients[index] @ waves
    for band in np.unique(curve.band):
        residual[curve.band == band] -= np.median(residual[curve.band == band])
    residual = detrended(curve.time, residual) / scale
    weight = 1 / (FREEDOM + residual**2)
    # A shift of phase is fitted too, so only the time from the informative points' middle counts.
    drift = slope * (curve.time - np.average(curve.time, weights=weight * slope**2 + 1e-300))
    score = weight * residual * drift
    bend = np.maximum(weight * (FREEDOM - residual**2) * weight, 0) @ drift**2
    if not (bend > 0 and score.any()):
        return np.nan
    lagged = np.clip(score[1:] @ score[:-1] / (score @ score), 0, MOST_CORRELATION)
    inflation = (1 + lagged) / (1 - lagged) * len(score) / max(folds.freedom[index], 1)
    return float(np.sqrt(score @ score * inflation) / bend)
