"""From a kernel's standardised solutions to named estimates with standard errors."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from aits_jax.data.points import Points
from aits_jax.inference.kernel import Solution
from aits_jax.inference.space import Plan, coordinate_of, origin_and_unit

# The thesis' quantities first.
COLUMN_ORDER = (
    *("tau", "phi", "sigma", "mean", "sigma_2", "mean_2", "mu", "nu", "rho"),
    *("phi_r", "phi_i", "frequency", "jitter", "jitter_2"),
)


def in_column_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda k: COLUMN_ORDER.index(k) if k in COLUMN_ORDER else 99)


def estimates(
    solution: Solution, points: Points, plan: Plan, fixed: dict[str, float]
) -> dict[str, Any]:
    """Table columns for every curve. Rows that were not fitted hold NaN."""
    size = len(points)
    values = {name: np.full(size, value) for name, value in fixed.items()}
    # Each quantity's derivatives with respect to the search coordinates, [coordinate, curve].
    slopes = {name: np.zeros_like(solution.x) for name in plan.model.parameter_names()}
    # An optional parameter at zero is out of the model, and not against a bound of it.
    is_out = plan.is_optional[:, None] & (solution.x == 0)
    at_bound = solution.at_bound & ~is_out
    for index, (name, value) in enumerate(solution.parameters(plan).items()):
        if name in fixed:
            at_bound[index] = False
            continue
        origin, unit = origin_and_unit(name, solution.centre, solution.spread)
        values[name] = value
        slopes[name][index] = unit * coordinate_of(name).slope((value - origin) / unit)
    spread = solution.spread[0]
    if plan.fit_mean:
        values["mean"] = solution.centre[0] + spread * solution.shift
        slopes["mean"] = spread * solution.shift_gradient
    for name, (value, partials) in plan.model.unchecked(**values).derived().items():
        values[name] = value
        slopes[name] = sum(partial * slopes[parent] for parent, partial in partials.items())

    searched = np.array([name not in fixed for name in plan.free])[:, None] & ~is_out
    covariance = _covariance(solution.curvature, searched & ~at_bound)
    fitted = np.isfinite(solution.loglik)
    columns: dict[str, Any] = {}
    for name in in_column_order(values):
        # Scaled, because the square of a tiny phi's slope would underflow.
        scale = np.abs(slopes[name]).max(0).clip(np.finfo(float).tiny)
        slope = slopes[name] / scale
        error = scale * np.sqrt(np.einsum("ic,cij,jc->c", slope, covariance, slope))
        if name == "mean" and plan.fit_mean:
            error = np.hypot(error, spread * np.sqrt(solution.shift_variance))
        # Curvature says nothing about a quantity that only a bound holds in place.
        pinned = (error == 0) & ((slope != 0) & at_bound).any(0)
        error = np.zeros(size) if name in fixed else np.where(pinned, np.nan, error)
        columns[name] = np.where(fitted, values[name], np.nan)
        columns[f"{name}_err"] = np.where(fitted, error, np.nan)

    terms = points.counts - plan.model.conditioned_points
    loglik = solution.loglik - terms * np.log(spread)
    if points.band is not None:
        n_second = points.per_curve(np.add, points.band.astype(np.int64))
        loglik -= n_second * np.log(solution.spread[1] / spread)
    n_parameters = searched.sum(0) + plan.fit_mean
    return columns | {
        "loglik": loglik,
        "bic": n_parameters * np.log(np.maximum(terms, 1)) - 2 * loglik,
        "at_bound": at_bound.any(0),
        "bound": _names_at_bound(plan.free, at_bound),
        "poorly_constrained": columns["tau"] > points.spans / 10,
        "used_errors": fitted & points.has_errors,
    }


def _covariance(curvature: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The inverse curvature [curve, i, j] of the moving coordinates; NaN unless it is a maximum."""
    both = (moving[:, None] & moving).transpose(2, 0, 1)
    identity = np.eye(len(moving))
    matrix = np.where(both, curvature.transpose(2, 0, 1), identity)
    matrix[~np.isfinite(matrix)] = 0
    minors = [np.linalg.det(matrix[:, :k, :k]) for k in range(1, len(moving) + 1)]
    concave = np.min(minors, axis=0)[:, None, None] > 0
    return np.where(concave, np.linalg.inv(np.where(concave, matrix, identity)) * both, np.nan)


def _names_at_bound(free: tuple[str, ...], at_bound: np.ndarray) -> np.ndarray:
    subsets = [
        " ".join(name for bit, name in enumerate(free) if code >> bit & 1)
        for code in range(2 ** len(free))
    ]
    return np.array(subsets, dtype=object)[2 ** np.arange(len(free)) @ at_bound]
