"""The original's maximum-likelihood fits."""

from math import cos, pi, sin, sqrt
from typing import Any

import numpy as np

from aits_jax.compat import arguments, objectives
from aits_jax.compat.published import (
    LN_2PI,
    DirectIAR,
    Problem,
    bivariate_problem,
    kalman_problem,
    pad,
    steps_of,
)
from aits_jax.compat.results import RList
from aits_jax.compat.searches import brent_search, global_search
from aits_jax.errors import InputError
from aits_jax.models.gamma import IARGamma
from aits_jax.models.student import IART

# The original's bounds for IAR-Gamma and IAR-t.
LARGEST_PHI = 0.9999
FLOOR = 1e-4
FEWEST = 3


def IAR_loglik(
    y: Any, sT: Any, delta: Any = 0, include_mean: Any = "FALSE", standarized: Any = "TRUE"
) -> RList:
    """`phi`, and `loglik`: the minimum of `IAR_phi_loglik`. Phi never falls below about 5e-5."""
    steps, sigma = objectives.direct_steps(y, sT, delta, include_mean, standarized)
    data = pad(steps.time, steps.value, arguments.errors("delta", delta, len(steps.time)))
    problem = Problem(DirectIAR, {"sigma": sigma}, data, data.counts * LN_2PI / 2, -1)
    phi, lowest = brent_search(problem)
    return RList("IAR.loglik", {"phi": phi.item(), "loglik": lowest.item()})


def IAR_kalman(
    y: Any, sT: Any, delta: Any = 0, zero_mean: Any = "TRUE", standarized: Any = "TRUE"
) -> RList:
    """`phi`, and `kalman`: the minimum of `IAR_phi_kalman`. Phi never falls below about 5e-5."""
    problem = kalman_problem(y, ("sT", sT), ("delta", delta), zero_mean, standarized)
    phi, lowest = brent_search(problem)
    return RList("IAR.kalman", {"phi": phi.item(), "kalman": lowest.item()})


def CIAR_kalman(
    y: Any,
    t: Any,
    delta: Any = 0,
    zero_mean: Any = "TRUE",
    standarized: Any = "TRUE",
    c: Any = 1,
    niter: Any = 10,
    seed: Any = 1234,
) -> RList:
    """`phiR`, `phiI` (never negative) and `ll`: the minimum of `CIAR_phi_kalman`.

    The search is deterministic, so `niter` and `seed` have no effect.
    """
    y, c = arguments.values("y", y, FEWEST), arguments.required("c", c)
    arguments.variance("y", y[:-1])
    problem = kalman_problem(y, ("t", t), ("delta", delta), zero_mean, standarized, c)
    return _fit_spiral("CIAR.kalman", problem)


def BIAR_kalman(
    y1: Any,
    y2: Any,
    t: Any,
    delta1: Any = 0,
    delta2: Any = 0,
    zero_mean: Any = "TRUE",
    niter: Any = 10,
    seed: Any = 1234,
) -> RList:
    """`phiR`, `phiI` and `ll`: the minimum of `BIAR_phi_kalman`.

    The search is deterministic, so `niter` and `seed` have no effect.
    """
    problem = bivariate_problem(y1, y2, t, ("delta1", delta1), ("delta2", delta2), zero_mean)
    return _fit_spiral("BIAR.kalman", problem)


def IAR_gamma(y: Any, sT: Any) -> RList:
    """`phi`, `mu`, `sigma` (a variance) and `ll`: the minimum of `IAR_phi_gamma`.

    As in the original, phi is at most 0.9999, mu at most mean(y) and sigma at most var(y).
    """
    steps = objectives.positive_steps(y, sT, FEWEST)
    top_variance = _ceiling("var(y)", arguments.variance("y", steps.value))
    top_mu = _ceiling("mean(y)", float(steps.value.mean()))
    limits = {"mu": (FLOOR, top_mu), "sigma": (sqrt(FLOOR), sqrt(top_variance))}
    found = global_search(IARGamma, {}, pad(steps.time, steps.value), limits, LARGEST_PHI)
    best = {
        "phi": found["phi"].item(),
        "mu": _within(found["mu"], top_mu),
        "sigma": _within(found["sigma"] ** 2, top_variance),
    }
    return RList("IAR.gamma", best | {"ll": objectives.gamma_objective(steps, *best.values())})


def IAR_t(y: Any, sT: Any, nu: Any = 3) -> RList:
    """`phi`, `sigma` (a variance) and `ll`: the minimum of `IAR_phi_t`.

    As in the original, phi is at most 0.9999 and sigma at most 2 var(y).
    """
    steps, nu = steps_of(y, sT, 0, FEWEST), arguments.number("nu", nu, 2, ends="()")
    top = _ceiling("2 var(y)", 2 * arguments.variance("y", steps.value))
    data, limits = pad(steps.time, steps.value), {"sigma": (sqrt(FLOOR), sqrt(top))}
    found = global_search(IART, {"mean": 0.0, "nu": nu}, data, limits, LARGEST_PHI)
    best = {"phi": found["phi"].item(), "sigma": _within(found["sigma"] ** 2, top)}
    return RList("IAR.t", best | {"ll": objectives.student_objective(steps, nu, *best.values())})


def _fit_spiral(call: str, problem: Problem) -> RList:
    found = global_search(problem.model, problem.held, problem.data)
    size, angle = found["phi"].item(), 2 * pi * found["frequency"].item()
    real, imaginary = size * cos(angle), size * sin(angle)
    lowest = objectives.spiral_objective(problem, real, imaginary)
    return RList(call, {"phiR": real, "phiI": imaginary, "ll": lowest})


def _ceiling(name: str, value: float) -> float:
    if value <= FLOOR:
        raise InputError(
            f"{name} is {value:g}, but the original searches from {FLOOR:g} up to it: rescale y"
        )
    return value


def _within(value: np.ndarray, ceiling: float) -> float:
    """A bound comes back from the search's own units a rounding error away."""
    return min(max(value.item(), FLOOR), ceiling)
