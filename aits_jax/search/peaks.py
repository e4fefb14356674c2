"""A periodogram's highest distinct peaks, and a peak's frequency made precise."""

import numpy as np

from aits_jax.spectra.grid import Grid
from aits_jax.spectra.harmonics import design_matrix, inverse_errors, least_squares

BLOCK = 64
KEPT = 24  # per tile: enough that the distinct ones among them fill the table


def tile_peaks(power: np.ndarray, grid: Grid) -> np.ndarray:
    """Rows of frequency and power at the highest maxima, read between grid points by a parabola."""
    tops = np.maximum.reduceat(power, np.arange(0, len(power), BLOCK))
    threshold = np.partition(tops, -KEPT)[-KEPT] if len(tops) > KEPT else -np.inf
    index = np.flatnonzero(power >= threshold)
    # An end counts as a maximum. If it is none, the next tile has a higher point beside it.
    around = np.clip(index + np.array([[-1], [0], [1]]), 0, len(power) - 1)
    below, middle, above = power[around].astype(np.float64)
    is_peak = (middle >= below) & (middle >= above)
    bend = 2 * middle - below - above
    inside = (index > 0) & (index < len(power) - 1) & (bend > 0)
    shift = np.where(inside, (above - below) / (2 * np.where(inside, bend, 1)), 0)
    peaks = np.column_stack([grid.at(index + shift), middle + (above - below) * shift / 4])[is_peak]
    return peaks[np.argsort(-peaks[:, 1])[:KEPT]]


def distinct_peaks(peaks: np.ndarray, separation: float, count: int) -> np.ndarray:
    """The `count` highest rows at least `separation` apart in frequency; NaN if there are fewer."""
    chosen = np.full((count, 2), np.nan)
    for row in range(count):
        if len(peaks):
            chosen[row] = peaks[peaks[:, 1].argmax()]
            peaks = peaks[np.abs(peaks[:, 0] - chosen[row, 0]) > separation]
    return chosen


def refine(
    curve: tuple[np.ndarray, np.ndarray, np.ndarray],
    frequency: float,
    limits: tuple[float, float],
    harmonics: int,
) -> tuple[float, float]:
    """The least-squares frequency of a Fourier series within `limits`, and its standard error.

    The error takes the residuals as white noise, whatever their size against the stated errors.
    """
    time, mag, magerr = curve
    elapsed, value, root_weight = time - time.mean(), mag - mag.mean(), inverse_errors(magerr)
    harmonics = min(harmonics, max((len(time) - 4) // 4, 1))
    rate = 2 * np.pi * np.arange(1, harmonics + 1)
    for _ in range(4):
        design = design_matrix(elapsed, frequency, harmonics)
        design[:, 1] = 0
        fitted = least_squares(design, value, root_weight)
        # The model's derivative in frequency, less what the linear terms can absorb.
        slope = elapsed * (
            design[:, 2::2] @ (rate * fitted[3::2]) - design[:, 3::2] @ (rate * fitted[2::2])
        )
        slope = (slope - design @ least_squares(design, slope, root_weight)) * root_weight
        residuals = (value - design @ fitted) * root_weight
        information = slope @ slope
        if not information > 0:
            return frequency, np.nan
        step = slope @ residuals / information
        error = np.sqrt(residuals @ residuals / (len(time) - 2 * harmonics - 2) / information)
        frequency = min(max(frequency + step, limits[0]), limits[1])
        if abs(step) < 0.2 * error:
            break
    return frequency, error
