"""The harmonic model's coefficients and their covariance, in a kernel or on NumPy arrays."""

from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.batching import Batch
from aits_jax.compute.linear import namespace_of
from aits_jax.compute.regression import EXCLUDED, least_squares, products_of
from aits_jax.harmonics.design import LINE, Form, Standardised, Terms, design_of, standardise
from aits_jax.harmonics.shrinkage import Problem, shrink

# Coefficients are shrunk if the variance of the least-squares model, averaged over the cycle and
# the span, is more than this share of one point's. With four harmonics that is under 40 points.
SPARSE = 0.5
# They are also shrunk if a gap makes that variance this many times what even sampling would give.
GAPPY = 10
NOISE_SHAPE = 2  # fitted parameters of a correlated noise beyond its size, which widen the errors


class Series(NamedTuple):
    """A fit, with lanes first. Coefficients are the mean, the slope, then cos and sin of each wave.

    Each row of `deviations` is a change of the coefficients by one standard error, along a
    direction that is independent of the other rows'.
    """

    coefficients: Any
    deviations: Any
    is_shrunk: Any
    cycle: Any  # the first frequency's series, [lane, point]
    residuals: Any  # likewise, and 0 in the padding
    r2: Any


def fit_series(batch: Batch, terms: Terms, form: Form, whitened: Any = None) -> Series:
    """Under white noise, unless given a `whitened` design's products, [lane, column, column]."""
    xp, curves = namespace_of(batch.time), standardise(batch, terms)
    columns, counts = design_of(curves, terms.frequency, form), batch.counts
    size = columns.shape[1] - 1

    def residuals_of(coefficients: Any) -> Any:
        return curves.value - (coefficients.T[:, None] @ columns[:, :size])[:, 0] * curves.mask

    products = products_of(columns * xp.sqrt(curves.weight)[:, None])
    plain = least_squares(products, size)
    root, is_used = plain.covariance_root(), plain.precision < EXCLUDED**0.5
    n_used = is_used.sum(0)
    variance = np.array([1, 1 / 12, *[1 / 2] * (size - LINE)]) @ (root**2).sum(0)
    has_gap = variance * counts > GAPPY * n_used
    is_shrunk = has_gap | (variance > SPARSE)

    if whitened is not None:
        plain = least_squares(whitened.T, size)
        root = plain.covariance_root()
    coefficients = (root * plain.scores).sum(0) * is_used
    residuals = residuals_of(coefficients)
    noise = xp.maximum(plain.left, 0) / (counts - n_used)
    if whitened is None:
        problem = Problem(products, plain.precision, counts, curves.stated_noise, noise, has_gap)
        noise = _noise_seen_by_weights(residuals, curves.weight, n_used / counts, counts)
    else:
        problem = Problem(whitened.T, plain.precision, counts, 0 * noise + 1, noise, has_gap)
    # Student's t is wider than a Gaussian, by about this much at 68%.
    deviations = root * is_used * xp.sqrt(noise * (1 + 1 / (counts - n_used)))

    if xp is not np or is_shrunk.any():
        # A kernel cannot skip the lanes that have no need of it.
        some = slice(None) if xp is not np else is_shrunk
        shrunk = shrink(Problem._make(part[..., some] for part in problem), form.harmonics)
        coefficients, deviations = (
            _replaced(old, new, is_shrunk) * is_used
            for old, new in zip((coefficients, deviations), shrunk, strict=True)
        )
        residuals = residuals_of(coefficients)

    if whitened is not None:
        deviations = deviations * xp.sqrt(1 + NOISE_SHAPE / (counts - n_used))
    rows = xp.concatenate([coefficients[None], deviations]).transpose(2, 0, 1)
    rows, first = _in_given_units(rows, curves), slice(LINE, LINE + 2 * form.harmonics)
    return Series(
        coefficients=rows[:, 0] + curves.centre[:, None] * (np.arange(size) == 0),
        deviations=rows[:, 1:],
        is_shrunk=is_shrunk,
        cycle=(rows[:, :1, first] @ columns[:, first])[:, 0],
        residuals=residuals * curves.spread[:, None],
        r2=1 - (curves.weight * residuals**2).sum(1) / counts,
    )


def _noise_seen_by_weights(residuals: Any, weight: Any, leverage: Any, counts: Any) -> Any:
    """The variance of a point of weight 1, from the sandwich estimate.

    The reduced chi-square is its equal only if the scatter is in proportion to the errors.
    """
    own = weight * leverage[:, None]
    kept = (1 - leverage[:, None]) / (1 - leverage[:, None] + own)  # of each point's variance
    return ((weight * residuals) ** 2 / kept).sum(1) / counts


def _replaced(old: Any, new: Any, lanes: Any) -> Any:
    if namespace_of(old) is not np:
        return namespace_of(old).where(lanes, new, old)
    old[..., lanes] = new
    return old


def _in_given_units(rows: Any, curves: Standardised) -> Any:
    """Coefficients [lane, row, column] in the values' unit, with the mean at the epoch."""
    level, tilt, waves = rows[..., :1], rows[..., 1:LINE], rows[..., LINE:]
    slope = tilt / curves.span[:, None, None]
    parts = [level - tilt / 2 - slope * curves.start[:, None, None], slope, waves]
    return namespace_of(rows).concatenate(parts, -1) * curves.spread[:, None, None]
