"""From a kernel's standardised solutions to named estimates with standard errors."""

from collections.abc import Collection
from typing import Any

import numpy as np

from aits_jax.data.points import Points
from aits_jax.inference.kernel import Solution
from aits_jax.inference.space import Plan
from aits_jax.models.base import Model

# Roles and derived quantities, the thesis' first. A model's other fitted parameters have no role.
COLUMN_ORDER = {
    **{"tau": 0, "phi": 1, "sigma": 2, "mean": 2, "": 3},
    **{"phi_r": 4, "phi_i": 4, "frequency": 5, "jitter": 6},
}


def in_column_order(names: Collection[str], model: type[Model]) -> list[str]:
    """Parameters of equal rank keep the order of their declarations."""
    roles = {name: own.role if own.fitted else name for name, own in model.declared.items()}
    roles |= {name: name for name in names if name not in roles}
    ranked = sorted(roles, key=lambda name: COLUMN_ORDER.get(roles[name], np.inf))
    return [name for name in ranked if name in names]


def is_poorly_constrained(columns: dict[str, Any], spans: np.ndarray) -> np.ndarray:
    return columns.get("tau", 0) > spans / 10


def estimates(
    solution: Solution, points: Points, plan: Plan, fixed: dict[str, float]
) -> dict[str, Any]:
    """Table columns for every curve. Rows that were not fitted hold NaN."""
    size = len(points)
    values = {name: np.full(size, value) for name, value in fixed.items()}
    # Each quantity's derivatives with respect to the search coordinates, [coordinate, curve].
    slopes = {name: np.zeros_like(solution.x) for name in plan.model.declared}
    # An optional parameter at zero is out of the model, and not against a bound of it.
    is_out = plan.is_optional[:, None] & (solution.x == 0)
    at_bound = solution.at_bound & ~is_out
    for index, (name, value) in enumerate(solution.parameters(plan).items()):
        if name in fixed:
            at_bound[index] = False
            continue
        own = plan.searched[name]
        origin, unit = own.origin_and_unit(solution.centre, solution.spread)
        values[name] = value
        slopes[name][index] = unit * own.coordinate.slope((value - origin) / unit)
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
    for name in in_column_order(values, plan.model):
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
        if name not in plan.model.declared or plan.model.declared[name].fitted:
            columns[f"{name}_err"] = np.where(fitted, error, np.nan)

    terms = points.counts - plan.model.conditioned_points
    loglik = solution.loglik - terms * np.log(spread)
    for band, own_spread in enumerate(solution.spread[1:], 1):
        count = points.per_curve(np.add, np.asarray(points.band == band, np.int64))
        loglik -= count * np.log(own_spread / spread)
    n_parameters = searched.sum(0) + plan.fit_mean
    return columns | {
        "loglik": loglik,
        "bic": n_parameters * np.log(np.maximum(terms, 1)) - 2 * loglik,
        "at_bound": at_bound.any(0),
        "bound": _names_at_bound(plan.free, at_bound),
        "poorly_constrained": is_poorly_constrained(columns, points.spans),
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
