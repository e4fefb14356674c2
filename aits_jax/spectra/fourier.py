"""A Fourier series by plain least squares, on the host, as the thesis' features and tests have it.

A design is [column, point], or [problem, column, point] for several fits to the same values.
Its entries are at most about one in size.
"""

from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.linear import diagonal
from aits_jax.compute.regression import ROUNDING, Regression, harmonic_columns, products_of, regress

# The sum of squares that earlier columns leave of a column, as a share of a constant's.
WELL_CONDITIONED = 1e-3
INDEPENDENT = 1e-18
POINTS_AT_ONCE = 2**16
# The thesis compares the residuals at a frequency with those at these multiples of it.
WRONG_FREQUENCIES = 1 + 0.025 * np.r_[-19:0, 1:20]


class PlainFit(NamedTuple):
    """`is_used` is False for a column that is an alias of earlier ones, whose coefficient is 0."""

    coefficients: np.ndarray
    residuals: np.ndarray
    is_used: np.ndarray
    regression: Regression


def series_design(turns: np.ndarray, harmonics: int, *leading: np.ndarray) -> np.ndarray:
    """A constant, any `leading` columns, then cos and sin of each harmonic."""
    design = np.empty((*turns.shape[:-1], 1 + len(leading) + 2 * harmonics, turns.shape[-1]))
    design[..., : 1 + len(leading), :] = np.ones(turns.shape[-1]), *leading
    design[..., 1 + len(leading) :, :] = harmonic_columns(turns, harmonics)
    return design


def inverse_errors(magerr: np.ndarray) -> np.ndarray:
    """Square roots of weights; all one for a curve without errors."""
    return 1 / magerr if magerr[0] else np.ones_like(magerr)


def plain_fit(
    design: np.ndarray, values: np.ndarray, root_weight: np.ndarray | None = None
) -> PlainFit:
    weighted, target, total_weight = design, values, float(len(values))
    if root_weight is not None:
        weighted, target = design * root_weight, values * root_weight
        total_weight = root_weight @ root_weight
    size = design.shape[-2]
    products = np.empty((size + 1, size + 1, *design.shape[:-2]))
    products[:size, :size], products[size, size] = products_of(weighted), target @ target
    products[:size, size] = products[size, :size] = (weighted @ target).T
    regression = regress(products, np.full((size, *design.shape[:-2]), ROUNDING * total_weight))
    is_used = np.ones(design.shape[:-1], bool)
    # Normal equations lose twice the digits that they need to, which a sparse fold cannot spare.
    is_delicate = diagonal(regression.rows).min(0) ** 2 < WELL_CONDITIONED * total_weight
    for problem in map(tuple, np.argwhere(is_delicate) if is_delicate.any() else ()):
        columns = np.vstack([weighted[problem], target])
        regression.rows[:, :, *problem], is_used[problem] = _eliminated_by_qr(columns, total_weight)
    coefficients = np.where(is_used, regression.coefficients().T, 0)
    residuals = values - (coefficients[..., None, :] @ design)[..., 0, :]
    return PlainFit(coefficients, residuals, is_used, regression)


def _eliminated_by_qr(columns: np.ndarray, total_weight: float) -> tuple[np.ndarray, np.ndarray]:
    """A `Regression`'s rows from [design, values] itself, and which columns are no aliases."""
    size = len(columns) - 1
    rows: Any = np.linalg.qr(np.vstack([columns.T, np.zeros((size, size + 1))]), "r")[:size]
    is_used = diagonal(rows) ** 2 > INDEPENDENT * total_weight
    if not is_used.all():
        held_at_zero = np.eye(size, size + 1)[~is_used] * total_weight**0.5
        rows = np.linalg.qr(np.vstack([rows * np.r_[is_used, True], held_at_zero]), "r")[:size]
    return rows, is_used


def detrended(time: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Less the unweighted straight line."""
    time, values = time - time.mean(), values - values.mean()
    return values - time * (time @ values / (time @ time or 1))


def residuals_at(
    elapsed: np.ndarray, values: np.ndarray, frequencies: np.ndarray, harmonics: int
) -> np.ndarray:
    """For each frequency, a row of what a constant and its harmonics leave, unweighted."""
    at_once, rows = max(POINTS_AT_ONCE // len(values), 1), []
    for start in range(0, len(frequencies), at_once):
        waves = harmonic_columns(np.outer(frequencies[start : start + at_once], elapsed), harmonics)
        waves -= waves.mean(-1, keepdims=True)  # which fits the constant without a copy
        rows.append(plain_fit(waves, values - values.mean()).residuals)
    return np.concatenate(rows)
