"""Leave-one-out cross-validation, and models ranked by it."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import pandas as pd
from jax import Array, lax

from aits_jax.compute.batching import Batch, as_one_curve
from aits_jax.data.curve import LightCurve
from aits_jax.errors import InputError
from aits_jax.models.base import Model
from aits_jax.models.series import rows_of
from aits_jax.models.tracing import in_float64

MOST_TERMS = 10**8  # draws times points
LARGEST_PARETO_K = 0.7


@dataclass(frozen=True, eq=False)
class Loo:
    """`elpd` is the sum of `pointwise`, and higher is better; `p` is the effective parameters.

    A point whose `pareto_k` is above 0.7 sways the posterior too much for its term to be trusted.
    """

    elpd: float
    se: float
    p: float
    pointwise: np.ndarray
    pareto_k: np.ndarray

    @property
    def n_unreliable(self) -> int:
        return int((self.pareto_k > LARGEST_PARETO_K).sum())

    def __repr__(self) -> str:
        return (
            f"LOO over {len(self.pointwise)} points: elpd {self.elpd:.2f} +- {self.se:.2f}, "
            f"p {self.p:.2f}, {self.n_unreliable} with Pareto k above {LARGEST_PARETO_K}"
        )


def predicted_points(model: Model, curve: LightCurve) -> np.ndarray:
    """The positions in `curve.time` of the points that the model gives a density."""
    return np.flatnonzero(curve.in_caller_order(np.arange(len(curve))) >= model.conditioned_points)


def left_out(models: Model, curve: LightCurve) -> np.ndarray:
    """[draw, point], for a model that holds arrays of draws."""
    if len(jax.tree.leaves(models)[0]) * len(curve) > MOST_TERMS:
        raise InputError(
            f"pointwise densities are limited to {MOST_TERMS:,} draws times points: sample fewer "
            "draws, or pass log_likelihood=False to to_arviz"
        )
    by_time = in_float64(_left_out, models, as_one_curve(curve.points))
    return by_time[:, curve.in_caller_order(np.arange(len(curve)))[predicted_points(models, curve)]]


@jax.jit
def _left_out(models: Model, batch: Batch) -> Array:
    rows = rows_of(batch)
    at_once = None if models.conditioned_points else min(max(2**18 // len(rows.gap), 1), 100)
    return lax.map(lambda model: model.left_out(rows), models, batch_size=at_once)


def cross_validate(inference_data: Any) -> Loo:
    import arviz  # a slow import that sampling does not need

    with warnings.catch_warnings():  # about Pareto k, which the result reports
        warnings.simplefilter("ignore")
        found = arviz.loo(inference_data, pointwise=True)
    names = ("elpd", "p", "elpd_i") if hasattr(found, "elpd") else ("elpd_loo", "p_loo", "loo_i")
    elpd, p, pointwise = (getattr(found, name) for name in names)
    return Loo(
        float(elpd), float(found.se), float(p), np.array(pointwise), np.array(found.pareto_k)
    )


def compare(posteriors: Mapping[str, Any] | Iterable[Any]) -> pd.DataFrame:
    """Posteriors of one curve ranked by LOO, best first. Give a dict to name them.

    `difference` is the shortfall in `elpd` from the best. One within two `difference_se` decides
    nothing. If a model conditions on the first point, every model leaves that point out.
    """
    listed: list[Any] = list(posteriors.values() if isinstance(posteriors, Mapping) else posteriors)
    names = list(posteriors) if isinstance(posteriors, Mapping) else [p.model.name for p in listed]
    if len(set(names)) < len(names):
        raise InputError("two posteriors are of one model: name them in a dict")
    if len(listed) < 2:
        raise InputError("compare needs at least two posteriors")
    curves = [posterior.model.prepared(posterior.curve) for posterior in listed]
    if not all(np.array_equal([c.time, c.mag], [curves[0].time, curves[0].mag]) for c in curves):
        raise InputError(
            "the posteriors are of different points, or of rows in another order. (IAR-Gamma and "
            "IAR-t average repeated times.)"
        )
    own = [predicted_points(posterior.model, curves[0]) for posterior in listed]
    shared, results = min(own, key=len), [posterior.loo() for posterior in listed]
    terms = np.array([r.pointwise[np.isin(at, shared)] for r, at in zip(results, own, strict=True)])
    shortfall = terms[terms.sum(1).argmax()] - terms
    table = {
        "elpd": terms.sum(1),
        "se": np.sqrt(len(shared) * terms.var(1)),
        "difference": shortfall.sum(1),
        "difference_se": np.sqrt(len(shared) * shortfall.var(1)),
        "p": [result.p for result in results],
        "n_unreliable": [result.n_unreliable for result in results],
        "status": [posterior.status for posterior in listed],
    }
    return pd.DataFrame(table, index=names).sort_values("difference")
