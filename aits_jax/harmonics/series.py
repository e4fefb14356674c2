"""The harmonic model's coefficients and their covariance, in a kernel or on NumPy arrays."""

from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.batching import Batch
from aits_jax.compute.linear import namespace_of
from aits_jax.compute.regression import EXCLUDED, least_squares, products_of
from aits_jax.harmonics.design import LINE, Standardised, Terms, columns_and_values, standardise
from aits_jax.harmonics.shrinkage import shrink
from aits_jax.models.series import rows_of

# Coefficients are shrunk if the variance of the least-squares model, averaged over the cycle and
# the span, is more than this share of one point's. With four harmonics that is under 30 points.
SPARSE = 0.5
# They are also shrunk if a gap makes that variance this many times what even sampling would give.
GAPPY = 10


class Series(NamedTuple):
    """A fit, with lanes first. Coefficients are the mean, the slope, then cos and sin of each wave.

    Each row of `deviations` is a change of the coefficients by one standard error, along a
    direction that is independent of the other rows'.
    """

    coefficients: Any
    deviations: Any
    is_shrunk: Any
    r2: Any
    rms: Any


def fit_series(
    batch: Batch, terms: Terms, harmonics: int, trend: bool, noise: Any = None
) -> Series:
    """Under the stated errors times a fitted factor, or under a `noise` model for each lane."""
    xp, curves = namespace_of(batch.time), standardise(batch, terms.epoch)
    columns = columns_and_values(curves, terms.frequency, harmonics, trend)
    size = columns.shape[1] - 1
    products = products_of(columns * xp.sqrt(curves.weight)[:, None])
    plain = least_squares(products, size)
    root, is_used = plain.covariance_root(), plain.precision < EXCLUDED**0.5
    is_shrunk = _is_poorly_sampled(root, is_used, curves.counts)
    noise_range = xp.minimum(curves.stated_noise, 1), 1.0
    if noise is not None:
        products = products_of(noise.whiten(columns, rows_of(batch)).columns) * curves.spread**2
        plain = least_squares(products, size)
        root, noise_range = plain.covariance_root(), (curves.spread**0, 1.0)

    coefficients = plain.coefficients()
    # One degree of freedom less widens the errors as Student's t does.
    freedom = xp.maximum(curves.counts - is_used.sum(0) - 1, 1)
    deviations = root * xp.sqrt(xp.maximum(plain.left, 0) / freedom)
    if xp is not np:
        shrunk = shrink(products, plain.precision, curves.counts, noise_range, harmonics)
        coefficients = xp.where(is_shrunk, shrunk[0], coefficients)
        deviations = xp.where(is_shrunk, shrunk[1], deviations)
    elif is_shrunk.any():
        given = products, plain.precision, curves.counts, noise_range[0]
        *own, least = (array[..., is_shrunk] for array in given)
        shrunk = shrink(own[0], own[1], own[2], (least, 1.0), harmonics)
        coefficients[..., is_shrunk], deviations[..., is_shrunk] = shrunk

    coefficients, deviations = (coefficients * is_used).T, (deviations * is_used).transpose(2, 0, 1)
    residual = curves.value - (coefficients[:, None] @ columns[:, :size])[:, 0]
    squares = batch.mask.T * residual**2
    rows = _in_given_units(xp.concatenate([coefficients[:, None], deviations], 1), curves)
    return Series(
        coefficients=rows[:, 0] + curves.centre[:, None] * (np.arange(size) == 0),
        deviations=rows[:, 1:],
        is_shrunk=is_shrunk,
        r2=1 - (curves.weight * squares).sum(1) / curves.counts,
        rms=curves.spread * xp.sqrt(squares.sum(1) / curves.counts),
    )


def _is_poorly_sampled(root: Any, is_used: Any, counts: Any) -> Any:
    mean_squares = np.array([1, 1 / 12, *[1 / 2] * (len(root) - LINE)])
    variance = mean_squares @ (root**2).sum(0)
    return (variance > SPARSE) | (variance * counts > GAPPY * is_used.sum(0))


def _in_given_units(rows: Any, curves: Standardised) -> Any:
    """Coefficients [lane, row, column] in the values' unit, with the mean at the epoch."""
    level, tilt, waves = rows[..., :1], rows[..., 1:LINE], rows[..., LINE:]
    parts = [level - tilt / 2, tilt / curves.span[:, None, None], waves]
    return namespace_of(rows).concatenate(parts, -1) * curves.spread[:, None, None]
