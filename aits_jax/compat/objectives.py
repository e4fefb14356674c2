"""The functions that the original minimises.

Outside a parameter's range they return what the original does (1e10 for the Kalman ones, NaN for
the others), because scripts hand them to optimisers that step there.
"""

from math import hypot, inf, nan, sqrt
from typing import Any

from jax import Array

from aits_jax.compat import arguments
from aits_jax.compat.published import (
    LN_2PI,
    DirectIAR,
    Problem,
    Steps,
    alternation,
    bivariate_problem,
    kalman_problem,
    level_and_scale,
    spiral_of,
    steps_of,
    tau_of,
    unpacked,
)
from aits_jax.compute.kernels import Kernel
from aits_jax.models.base import Model
from aits_jax.models.gamma import IARGamma
from aits_jax.models.series import Rows
from aits_jax.models.student import IART

OUT_OF_RANGE = 1e10


def IAR_phi_loglik(
    x: Any, y: Any, sT: Any, delta: Any = 0, include_mean: Any = "FALSE", standarized: Any = "TRUE"
) -> float:
    """Minus IAR's log-likelihood at phi = `x`, given the first point."""
    (phi,) = _trial(x, 1)
    steps, sigma = direct_steps(y, sT, delta, include_mean, standarized)
    steps, phi = _mirrored(steps, phi)
    widened = steps.later.variance
    if not (0 <= phi < 1 or (phi == 1 and widened is not None and widened.all())):
        return nan
    model = DirectIAR.unchecked(tau=tau_of(phi), sigma=sigma)
    return len(steps.value) * LN_2PI / 2 - model.plain_score(steps.value, steps.later)


def IAR_phi_kalman(
    x: Any, y: Any, yerr: Any, t: Any, zero_mean: Any = "TRUE", standarized: Any = "TRUE"
) -> float:
    """IAR's mean Kalman deviance at phi = `x`, over all points but the last."""
    (phi,) = _trial(x, 1)
    problem = kalman_problem(y, ("t", t), ("yerr", yerr), zero_mean, standarized)
    if phi < 0 and (signs := alternation(problem.data.time[: problem.data.counts])) is not None:
        problem.data.value[: len(signs)] *= signs
        phi = -phi
    return _evaluate(problem, tau=tau_of(phi)) if 0 <= phi < 1 else OUT_OF_RANGE


def CIAR_phi_kalman(
    x: Any,
    y: Any,
    t: Any,
    yerr: Any,
    zero_mean: Any = "TRUE",
    standarized: Any = "TRUE",
    c: Any = 1,
) -> float:
    """CIAR's mean Kalman deviance at `x` = (phi.R, phi.I), over all points but the last."""
    c = arguments.required("c", c)
    problem = kalman_problem(y, ("t", t), ("yerr", yerr), zero_mean, standarized, c)
    return spiral_objective(problem, *_trial(x, 2))


def BIAR_phi_kalman(
    x: Any, y1: Any, y2: Any, t: Any, yerr1: Any, yerr2: Any, zero_mean: Any = "TRUE"
) -> float:
    """Half BIAR's Kalman deviance at `x` = (phi.R, phi.I), over all epochs but the last."""
    problem = bivariate_problem(y1, y2, t, ("yerr1", yerr1), ("yerr2", yerr2), zero_mean)
    return spiral_objective(problem, *_trial(x, 2))


def IAR_phi_gamma(x: Any, y: Any, sT: Any) -> float:
    """Minus IAR-Gamma's log-likelihood at `x` = (phi, mu, sigma), where sigma is a variance."""
    return gamma_objective(positive_steps(y, sT), *_trial(x, 3))


def IAR_phi_t(x: Any, y: Any, sT: Any, nu: Any = 3) -> float:
    """Minus IAR-t's log-likelihood at `x` = (phi, sigma), where sigma is a variance."""
    nu = arguments.number("nu", nu, 2, ends="()")
    phi, variance = _trial(x, 2)
    steps, phi = _mirrored(steps_of(y, sT), phi)
    return student_objective(steps, nu, phi, variance)


def _trial(x: Any, size: int) -> list[float]:
    return arguments.parameters("x", x, size, finite=False)


def _mirrored(steps: Steps, phi: float) -> tuple[Steps, float]:
    if phi < 0 and (signs := alternation(steps.time)) is not None:
        return steps._replace(value=steps.value * signs), -phi
    return steps, phi


def direct_steps(
    y: Any, time: Any, delta: Any, include_mean: Any, standarized: Any
) -> tuple[Steps, float]:
    """The series as `IAR.loglik` sees it, and its standard deviation."""
    time, y, later = steps_of(y, time, delta)
    centre = arguments.flag("include_mean", include_mean)
    y, sigma = level_and_scale("y", y, centre, not arguments.flag("standarized", standarized))
    return Steps(time, y, later), sigma


def positive_steps(y: Any, time: Any, fewest: int = 2) -> Steps:
    steps = steps_of(y, time, 0, fewest)
    if steps.value[steps.value.argmin()] <= 0:
        arguments.refuse_rows("y", steps.value <= 0, "is not above zero, as IAR-Gamma needs")
    return steps


def gamma_objective(steps: Steps, phi: float, mu: float, variance: float) -> float:
    if not (0 <= phi < 1 and 0 < variance < inf and (0 < mu < inf or (mu == 0 and phi > 0))):
        return nan
    model = IARGamma.unchecked(tau=tau_of(phi), sigma=sqrt(variance), mu=mu)
    return steps.value.item(0) - model.plain_score(steps.value, steps.later)


def student_objective(steps: Steps, nu: float, phi: float, variance: float) -> float:
    if not (0 <= phi < 1 and 0 < variance < inf):
        return nan
    model = IART.unchecked(tau=tau_of(phi), sigma=sqrt(variance), mean=0.0, nu=nu)
    return (LN_2PI + steps.value.item(0) ** 2) / 2 - model.plain_score(steps.value, steps.later)


def spiral_objective(problem: Problem, real: float, imaginary: float) -> float:
    if not hypot(real, imaginary) < 1:
        return OUT_OF_RANGE
    return _evaluate(problem, **spiral_of(real, imaginary, problem.model.n_bands > 1))


def _evaluate(problem: Problem, **parameters: float) -> float:
    found = problem.run(filtered_likelihood, **parameters)
    return problem.offset + problem.slope * float(found)


@Kernel
def filtered_likelihood(
    rows: Rows, numbers: Array, *, model: type[Model], names: tuple[str, ...]
) -> Array:
    series, parameters = unpacked(rows, numbers, names)
    return model.unchecked(**parameters).score(series).value
