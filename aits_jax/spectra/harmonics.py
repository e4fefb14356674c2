"""The harmonic model: a straight line plus a Fourier series, by weighted least squares."""

from typing import Any

import numpy as np
import pandas as pd

from aits_jax.data.arrays import as_positive, in_unit
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import flag
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError

# A column that the sampling makes this nearly dependent on earlier ones is left out.
RANK_TOLERANCE = 1e-9
LARGEST_CONDITION = 1e7  # of normal equations that are solved as they stand
POINTS_AT_ONCE = 2**16
# The thesis compares the residuals at a frequency with those at these multiples of it.
WRONG_FREQUENCIES = 1 + 0.025 * np.r_[-19:0, 1:20]


def design_matrix(elapsed: np.ndarray, frequency: Any, harmonics: int) -> np.ndarray:
    """Columns 1, t, then cos and sin of each harmonic; a matrix for each frequency, if several."""
    turns = np.multiply.outer(frequency, elapsed)
    wave = np.exp(2j * np.pi * (turns - np.rint(turns)))
    pairs = np.empty((*wave.shape, harmonics + 1), complex)
    pairs[..., 0], pairs[..., 1] = 1 + 1j * elapsed, wave
    for k in range(2, harmonics + 1):
        pairs[..., k] = pairs[..., k - 1] * wave
    return pairs.view(np.float64)


def inverse_errors(magerr: np.ndarray) -> np.ndarray:
    """Square roots of weights; all one for a curve without errors."""
    return 1 / magerr if magerr[0] else np.ones_like(magerr)


def least_squares(design: np.ndarray, values: np.ndarray, root_weight: np.ndarray) -> np.ndarray:
    """Coefficients of a `design_matrix`."""
    scale = np.ones(design.shape[1])
    scale[1] = 1 / (np.abs(design[:, 1]).max() or 1)
    weighted = design * scale * root_weight[:, None]
    solution, _, rank, singular = np.linalg.lstsq(weighted, values * root_weight, RANK_TOLERANCE)
    if rank < np.count_nonzero(design.any(0)):
        # Left alone, an aliased harmonic would take half of a lower one's amplitude.
        tolerance, columns = RANK_TOLERANCE * singular[0], range(len(scale) + 1)
        ranks = [np.linalg.matrix_rank(weighted[:, :k], tolerance) if k else 0 for k in columns]
        kept = weighted * (np.diff(ranks) > 0)
        solution = np.linalg.lstsq(kept, values * root_weight, RANK_TOLERANCE)[0]
        scale *= kept.any(0)
    return solution * scale * design.any(0)


def detrended(elapsed: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Less the unweighted straight line."""
    elapsed, values = elapsed - elapsed.mean(), values - values.mean()
    return values - elapsed * (elapsed @ values / (elapsed @ elapsed or 1))


def residuals_at(
    elapsed: np.ndarray, values: np.ndarray, frequencies: np.ndarray, harmonics: int
) -> np.ndarray:
    """For each frequency, a row of what a constant and its harmonics leave, unweighted."""
    size = len(values)
    residuals, at_once = np.empty((len(frequencies), size)), max(POINTS_AT_ONCE // size, 1)
    for start in range(0, len(frequencies), at_once):
        design = design_matrix(elapsed, frequencies[start : start + at_once], harmonics)
        design[..., 1] = 0
        normal = design.mT @ design / size
        normal[:, 1, 1] = 1
        inverse = np.linalg.inv(normal + 1e-15 * np.eye(design.shape[-1]))
        coefficients = inverse @ (values @ design / size)[..., None]
        for index in np.flatnonzero(np.abs(inverse).max((1, 2)) > LARGEST_CONDITION):
            coefficients[index, :, 0] = least_squares(design[index], values, np.ones(size))
        residuals[start : start + at_once] = values - (design @ coefficients)[..., 0]
    return residuals


def frequency_of_each(
    data: LightCurve | Survey, survey: Survey, frequency: Any, status: np.ndarray
) -> np.ndarray:
    """From one number, one per curve or `find_period`'s table. A curve with none is flagged."""
    if isinstance(data, LightCurve):
        frequency = as_positive("frequency", frequency, "1/d")
    if isinstance(frequency, pd.DataFrame):
        frequency = survey.ids.map(frequency.set_index("id")["frequency"])
    frequencies = in_unit("frequency", frequency, "1/d")
    if len(frequencies) not in (1, len(survey)):
        raise InputError(
            f"frequency must be one number, one per curve ({len(survey)}) or find_period's table"
        )
    frequencies = np.resize(frequencies, len(survey))
    flag(status, ~((frequencies > 0) & (frequencies < np.inf)), "no positive frequency given")
    return frequencies
