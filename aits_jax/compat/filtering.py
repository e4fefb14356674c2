"""One-step predictions and forecasts at given parameters."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compat import arguments
from aits_jax.compat.published import (
    Problem,
    bivariate_problem,
    kalman_problem,
    spiral_of,
    unpacked,
)
from aits_jax.compat.results import RList
from aits_jax.compute.kernels import Kernel
from aits_jax.models import kalman
from aits_jax.models.gaussian import GaussianModel
from aits_jax.models.kalman import Belief
from aits_jax.models.series import Rows


def CIAR_fit(x: Any, y: Any, t: Any, standarized: Any = "TRUE", c: Any = 1) -> RList:
    """One-step predictions `yhat` and `xhat` at `x` = (phi.R, phi.I), and the last step's terms."""
    c = arguments.required("c", c)
    problem = kalman_problem(y, ("t", t), ("delta", 0), True, standarized, c)
    model, _, predicted = _run(problem, *arguments.parameters("x", x, 2))
    size, states = len(predicted.means[0][0]), np.array(predicted.means[0])
    covariance: np.ndarray = np.array(kalman.in_full(predicted.covariance))
    last = model.transition(problem.data.time[size - 1] - problem.data.time[size - 2])
    fields = {
        "yhat": states[0].copy(),
        "xhat": states,
        "Sighat": covariance[..., -1],
        "Theta": np.array(last.matrix) @ covariance[:, 0, -2],
        "Lambda": covariance[0, 0, -2].item(),
        "Qt": np.array(kalman.in_full(last.noise)),
    }
    return RList("CIAR.fit", fields)


def CIAR_forecast(phi_R: Any, phi_I: Any, y1: Any, st: Any, n_ahead: Any = 1) -> RList:
    """The conditional mean `forecast` and variance `Lambda`, `n_ahead` after the last time."""
    problem = kalman_problem(y1, ("st", st), ("delta", 0), True, True, 1, name="y1")
    offsets = arguments.values("n_ahead", n_ahead, 1, arguments.in_days)
    arguments.refuse_rows("n_ahead", offsets < 0, "is negative")
    phi = arguments.number("phi_R", phi_R), arguments.number("phi_I", phi_I)
    model, last, predicted = _run(problem, *phi)
    ahead = kalman.predict(last, model.transition(offsets))
    forecast, variance = ahead.means[0][0], ahead.covariance[0][0]
    fields = {
        "fitted": np.array(predicted.means[0][0]),
        "forecast": forecast if len(offsets) > 1 else forecast.item(),
        "Lambda": variance if len(offsets) > 1 else variance.item(),
        "Sighat": np.array(kalman.in_full(ahead.covariance))[..., -1],
    }
    return RList("CIAR.forecast", fields)


def BIAR_fit(
    x: Any, y1: Any, y2: Any, t: Any, yerr1: Any, yerr2: Any, zero_mean: Any = "TRUE"
) -> RList:
    """One-step predictions `fitted`, and the innovations' covariance and correlation `rho`."""
    problem = bivariate_problem(y1, y2, t, ("yerr1", yerr1), ("yerr2", yerr2), zero_mean)
    predicted = _run(problem, *arguments.parameters("x", x, 2))[2]
    # Before an epoch's first band is seen, the state predicts both from earlier epochs alone.
    fitted = np.array(predicted.means[0])[:, ::2]
    covariance = np.cov(problem.data.value[: fitted.size].reshape(-1, 2).T - fitted)
    rho = float(covariance[0, 1] / np.sqrt(covariance.diagonal()).prod())
    fields = {"rho": rho, "innov.var": covariance, "fitted": fitted, "fitted.state": fitted.copy()}
    return RList("BIAR.fit", fields)


def _run(problem: Problem, real: float, imaginary: float) -> tuple[Any, Belief, Belief]:
    """The model, its belief after every point, and its prediction for each."""
    bands = problem.model.n_bands
    spiral = spiral_of(real, imaginary, is_signed=bands > 1)
    data = problem.data._replace(counts=problem.data.counts + bands)
    entries = problem._replace(data=data).run(beliefs, **spiral)
    return problem.at(**spiral), _belief(entries[:, -1]), _belief(entries[:, : data.counts])


def _belief(entries: np.ndarray) -> Belief:
    return Belief((tuple(entries[:2]),), (tuple(entries[2:3]), tuple(entries[3:])))


@Kernel
def beliefs(
    rows: Rows, numbers: Array, *, model: type[GaussianModel], names: tuple[str, ...]
) -> Array:
    """A column of a `Belief`'s entries for each prediction, then one for the end."""
    series, parameters = unpacked(rows, numbers, names)
    last, (predicted, *_) = model.unchecked(**parameters).filter(series.rows)
    return jnp.stack(jax.tree.leaves(jax.tree.map(jnp.append, predicted, last)))
