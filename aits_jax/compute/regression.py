"""Linear regression under a Gaussian prior, for many problems at once.

    values = design @ coefficients + noise

The caller divides the design and the values by the errors, or whitens them with a filter, so that
the noise is white. Problems lie on the trailing axes. The same code runs in a kernel and, for a few
small problems, on NumPy arrays.
"""

from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.elementary import cos_sin, logarithm
from aits_jax.compute.linear import back_substituted, diagonal, eliminated, namespace_of

# As shares of the strongest column's sum of squares.
ROUNDING = 1e-14
ALIASED = 2e-12
EXCLUDED = 1e30  # a prior precision that holds a coefficient at zero


def harmonic_columns(turns: Any, harmonics: int) -> Any:
    """cos, sin, cos, sin... of each multiple of `turns` [..., point], as [..., column, point]."""
    if isinstance(turns, np.ndarray):  # where powers are much cheaper than sines
        first = np.exp(2j * np.pi * (turns - np.rint(turns)))
        columns, wave = np.empty((*turns.shape[:-1], 2 * harmonics, turns.shape[-1])), first
        for k in range(harmonics):
            columns[..., 2 * k, :], columns[..., 2 * k + 1, :] = wave.real, wave.imag
            wave = wave * first
        return columns
    order, lag = np.arange(2 * harmonics)[:, None] // 2 + 1, np.arange(2 * harmonics)[:, None] % 2
    return cos_sin(order * turns[..., None, :] - lag / 4)[0]


def differentiated(coefficients: Any) -> Any:
    """From a series' cos, sin, cos, sin... on the last axis, those of its slope per turn."""
    index = np.arange(coefficients.shape[-1])
    return coefficients[..., index ^ 1] * (2 * np.pi * (index // 2 + 1) * (-1) ** index)


def products_of(columns: Any) -> Any:
    """Sums over points of each two columns' product: [..., column, point] to [column, column, ...].

    With several leading axes, their order is reversed.
    """
    return (columns @ columns.mT).T


def student_weight(squared_residual: Any, variance: Any, freedom: float) -> Any:
    """A point's weight in the next pass of a fit under Student's t, in place of 1 / `variance`."""
    return (freedom + 1) / (freedom * variance + squared_residual)


class Regression(NamedTuple):
    """A solved problem. Whatever has an entry per column can be summed over the first k columns,
    which gives the model of those alone."""

    rows: Any  # eliminated normal equations
    precision: Any  # of each coefficient's prior, relative to that of the noise
    total: Any  # the values' sum of squares

    @property
    def scores(self) -> Any:
        """[column, target, ...]: each column's projection, apart from the columns before it."""
        return self.rows[:, len(self.rows) :]

    @property
    def explained(self) -> Any:
        """The part of the values' sum of squares that each column takes away."""
        return self.rows[:, -1] ** 2

    @property
    def left(self) -> Any:
        """The residuals' sum of squares, plus the prior's share."""
        return self.total - self.explained.sum(0)

    @property
    def occam(self) -> Any:
        """What each column costs the log evidence."""
        return logarithm(diagonal(self.rows) ** 2 / self.precision) / 2

    @property
    def leverage(self) -> Any:
        """About how much of a parameter each column counts for, from 0 to 1."""
        return 1 - self.precision / diagonal(self.rows) ** 2

    def coefficients(self, scores: Any = None) -> Any:
        """The posterior mean for the values, or for any mixture of the `scores`."""
        return back_substituted(self.rows, self.rows[:, -1] if scores is None else scores)

    def covariance_root(self) -> Any:
        """W [row, column, ...], such that the coefficients' covariance is W'W for unit noise."""
        xp, size = namespace_of(self.rows), len(self.rows)
        identity = xp.broadcast_to(_identity(size, size, self.rows), self.rows[:, :size].shape)
        return back_substituted(self.rows, identity).swapaxes(0, 1)


def regress(products: Any, precision: Any) -> Regression:
    """From `products_of` [design, other targets, values], and a prior precision for each column.

    `precision` is [column, ...], and its length says how many of the columns are the design.
    """
    size = len(precision)
    prior = _identity(size, len(products), products) * precision[:, None]
    return Regression(eliminated(products[:size] + prior), precision, products[-1, -1])


def least_squares(products: Any, size: int) -> Regression:
    """No prior, for a design of `size` columns of like magnitude.

    A column that is an alias of earlier ones is left out, or it would take half of their amplitude.
    """
    xp, strength = namespace_of(products), diagonal(products)[:size]
    strongest = strength.max(0) * size  # rounding grows with the number of columns
    plain = regress(products, ROUNDING * strongest + 0 * strength)
    is_alias = diagonal(plain.rows) ** 2 < ALIASED * strongest
    if xp is np and not is_alias.any():
        return plain
    return regress(products, xp.where(is_alias, EXCLUDED, ROUNDING) * strongest)


def _identity(height: int, width: int, like: Any) -> np.ndarray:
    return np.eye(height, width).reshape(height, width, *[1] * (like.ndim - 2))
