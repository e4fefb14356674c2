"""The search with one periodogram: its highest peaks, the first refined by least squares."""

from collections.abc import Sequence

import numpy as np

from aits_jax.compute.devices import Machine
from aits_jax.compute.regression import differentiated
from aits_jax.data.points import Curve
from aits_jax.search.peaks import highest_peaks
from aits_jax.search.ranker import N_ANSWERS, Ranking
from aits_jax.search.scope import Search
from aits_jax.search.tuning import CANDIDATES, OFFSETS, potential_contrast
from aits_jax.spectra.ckp import default_sigma_y
from aits_jax.spectra.fourier import inverse_errors, plain_fit, series_design
from aits_jax.spectra.grid import Grid
from aits_jax.spectra.methods import Method
from aits_jax.spectra.tiles import Spectrum
from aits_jax.spectra.whole import Power, map_spectra


def single_search(
    searches: Sequence[Search],
    curves: Sequence[Curve],
    method: Method,
    tune: bool,
    machine: Machine,
) -> list[Ranking]:
    def task(key: int) -> tuple[Spectrum, Grid]:
        return method.prepare(curves[key], searches[key].highest), searches[key].grid()

    def read(key: int, power: Power) -> Ranking:
        search, curve = searches[key], curves[key]
        span = search.curve.span
        peaks = highest_peaks(power, CANDIDATES if tune else N_ANSWERS, 1 / span)
        frequency, height = (_tuned(search, curve, peaks[:, 0]) if tune else peaks)[:N_ANSWERS].T
        top, errors = frequency[0], np.full(len(frequency), np.nan)
        limits = max(top - 0.25 / span, search.lowest), min(top + 0.25 / span, search.highest)
        frequency[0], errors[0] = refine(curve, top, limits, method.harmonics)
        return Ranking(frequency, errors, height, np.nan * height)

    return map_spectra(len(searches), task, read, machine)


def _tuned(search: Search, curve: Curve, peaks: np.ndarray) -> np.ndarray:
    """Rows of frequency and Q: the best near each peak, the highest first."""
    time, mag, _ = curve
    near = np.clip(peaks[:, None] + OFFSETS / search.curve.span, search.lowest, search.highest)
    contrast = potential_contrast(time - time[0], mag, near.ravel(), default_sigma_y(mag))
    best = contrast.reshape(near.shape).argmax(1) + len(OFFSETS) * np.arange(len(near))
    return np.column_stack([near.ravel(), contrast])[best[np.argsort(-contrast[best])]]


def refine(
    curve: Curve, frequency: float, limits: tuple[float, float], harmonics: int
) -> tuple[float, float]:
    """The least-squares frequency of a Fourier series within `limits`, and its standard error.

    The error takes the residuals as white noise, whatever their size against the stated errors.
    """
    time, mag, magerr = curve
    elapsed, value, root_weight = time - time.mean(), mag - mag.mean(), inverse_errors(magerr)
    harmonics = min(harmonics, max((len(time) - 4) // 4, 1))
    for _ in range(4):
        design = series_design(frequency * elapsed, harmonics)
        fit = plain_fit(design, value, root_weight)
        # The model's derivative in frequency, less what the linear terms can absorb.
        slope = elapsed * (differentiated(fit.coefficients[1:]) @ design[1:])
        slope = plain_fit(design, slope, root_weight).residuals * root_weight
        residuals = fit.residuals * root_weight
        information = slope @ slope
        if not information > 0:
            return frequency, np.nan
        step = slope @ residuals / information
        error = np.sqrt(residuals @ residuals / (len(time) - 2 * harmonics - 2) / information)
        frequency = min(max(frequency + step, limits[0]), limits[1])
        if abs(step) < 0.2 * error:
            break
    return frequency, error
