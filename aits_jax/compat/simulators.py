"""The original's simulators, which take their random numbers in its order."""

from math import sqrt
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compat import arguments, generators
from aits_jax.compat.published import alternation, spiral_of, tau_of
from aits_jax.compat.results import RList
from aits_jax.compat.stream import EXPONENTIAL, GAMMA, STREAM, STUDENT, Law
from aits_jax.compute.batching import Batch, capacity_for, to_bucket
from aits_jax.compute.devices import call_on_cpu
from aits_jax.compute.kernels import Kernel
from aits_jax.errors import InputError, choose
from aits_jax.models import kalman
from aits_jax.models.gaussian import CIAR, IAR
from aits_jax.models.series import rows_of

# Nodes in ln s of the integral in `symmetric_root`. Its error is then about 1e-11.
NODE_STEP = 0.375
NODES = (NODE_STEP * np.arange(-72, 88)).reshape(-1, 32)


def set_seed(seed: Any) -> None:
    """R's `set.seed`. The simulators and `IAR_Test2` then give the original's numbers."""
    STREAM.seed(int(arguments.number("seed", seed, -(2**31), 2**31, "()")))


def gentime(
    n: Any,
    lambda1: Any = 130,
    lambda2: Any = 6.5,
    p1: Any = 0.15,
    p2: Any = 0.85,
    *,
    distribution: Any = "expmixture",
    a: Any = 0,
    b: Any = 1,
) -> np.ndarray:
    """`n` times whose gaps are exponential, with mean `lambda1` (probability `p1`) or `lambda2`.

    Other distributions of gaps: "uniform" from `a` to `b`, "exponential" with mean `lambda1`, and
    "gamma" with shape `a` and scale `b`.
    """
    n, distribution = arguments.count("n", n, 0), arguments.plain(distribution)
    if distribution != "expmixture":
        draw = choose("distribution", distribution, OTHER_GAPS)
        if draw is not None:
            return draw(n, _positive("lambda1", lambda1), arguments.number("a", a, 0), b).cumsum()
    means = np.array([_positive("lambda1", lambda1), _positive("lambda2", lambda2)])
    p1, p2 = arguments.number("p1", p1, 0), arguments.number("p2", p2, 0)
    likelier = max(p1, p2) / _positive("p1 + p2", p1 + p2)
    words, limit = STREAM.words(n), int(likelier * 2**32)
    is_second = words <= limit if p2 >= p1 else words > limit
    gaps = np.empty(n)
    gaps[is_second.argsort(kind="stable")] = STREAM.draw(EXPONENTIAL, n)
    gaps *= means.take(is_second)
    return np.add.accumulate(gaps)


OTHER_GAPS: dict[str, Any] = {
    "expmixture": None,
    "uniform": lambda n, _, a, b: (
        a + (arguments.number("b", b, a, ends="()") - a) * STREAM.uniform(n)
    ),
    "exponential": lambda n, mean, a, b: mean * STREAM.draw(EXPONENTIAL, n),
    "gamma": lambda n, _, a, b: _positive("b", b) * STREAM.draw(GAMMA, n, _positive("a", a)),
}


def IAR_sample(phi: Any, n: Any = 100, sT: Any = None) -> RList:
    """A Gaussian IAR `series` of unit variance at the first `n` of the `times`."""
    every, time = _first_times(n, "sT", sT)
    phi, signs = _signed_phi(phi, time, "[]")
    tau, order = tau_of(abs(phi)), time.argsort(kind="stable")
    columns = time[order], (signs * STREAM.normal(len(time)))[order], np.zeros(len(time))
    data = Batch(*columns, len(time)).map_columns(to_bucket)
    series = np.empty(len(time))
    series[order] = call_on_cpu(symmetric_root, tau, data)[: len(time)]
    return RList("IAR.sample", {"series": signs * series, "times": every})


@Kernel
def symmetric_root(tau: Array, data: Batch) -> Array:
    """The covariance's symmetric square root times the values, in linear time.

    C^(1/2) is 2 / pi times the integral over s of C (C + s^2)^-1, which is the smoother's mean
    under white noise s.
    """
    rows = rows_of(data)

    def weighted(noise: Array) -> Array:
        model = IAR.unchecked(tau=tau, sigma=1.0, mean=0.0, jitter=noise)
        return noise * model.smoothed(rows)[0]

    def add(total: Array, noises: Array) -> tuple[Array, None]:
        return total + jax.vmap(weighted, out_axes=1)(noises).sum(1), None

    return lax.scan(add, jnp.zeros_like(rows.value), np.exp(NODES))[0] * (2 / np.pi * NODE_STEP)


def IARg_sample(n: Any, phi: Any, st: Any, sigma2: Any = 1, mu: Any = 1) -> RList:
    """An IAR-Gamma series `y` at the first `n` of the times `st`."""
    every, kept = _retention(n, arguments.number("phi", phi, 0), st, may_tie=False)
    variance = _positive("sigma2", sigma2) * (1 - kept * kept)
    added = np.full(len(kept), _positive("mu", mu))
    variance[0] = added[0] = 1
    y = STREAM.draw(GAMMA_STEP, len(kept), added, kept, variance)
    return RList("IARg.sample", {"y": y, "st": every})


def _gamma_step(words: Array, cursor: Array, previous: Array, inputs: Array) -> generators.Drawn:
    mean, variance = inputs[0] + inputs[1] * previous, inputs[2]
    value, cursor = generators.gamma(words, cursor, mean * mean / variance)
    return value * variance / mean, cursor


GAMMA_STEP = Law(_gamma_step, 4)


def IARt_sample(n: Any, phi: Any, st: Any, sigma2: Any = 1, nu: Any = 3) -> RList:
    """An IAR-t series `y` at the first `n` of the times `st`."""
    every, kept = _retention(n, phi, st, may_tie=True)
    nu = arguments.number("nu", nu, 2, ends="()")
    shocks = np.sqrt(_positive("sigma2", sigma2) * (1 - 2 / nu) * (1 - kept * kept))
    shocks[0] = STREAM.normal(1)[0]
    shocks[1:] *= STREAM.draw(STUDENT, len(kept) - 1, nu)
    return RList("IARt.sample", {"y": _propagate([[kept]], shocks[None])[0], "st": every})


def CIAR_sample(n: Any, sT: Any, phi_R: Any, phi_I: Any, rho: Any = 0, c: Any = 1) -> RList:
    """A CIAR series `y` at the first `n` of the times `t`; `Sigma` is its shocks' covariance."""
    every, time = _first_times(n, "sT", sT)
    states, sigma = _spiral_states(time, phi_R, phi_I, rho, arguments.number("c", c, 0), False)
    return RList("CIAR.sample", {"t": every, "y": states[0], "Sigma": sigma})


def BIAR_sample(
    n: Any, sT: Any, phi_R: Any, phi_I: Any, delta1: Any = 0, delta2: Any = 0, rho: Any = 0
) -> RList:
    """Two BIAR series, the rows of `y`, with measurement errors `delta1` and `delta2`."""
    every, time = _first_times(n, "sT", sT)
    errors = [arguments.errors(f"delta{k}", e, len(time)) for k, e in ((1, delta1), (2, delta2))]
    states, sigma = _spiral_states(time, phi_R, phi_I, rho, 1.0, True)
    for state, error in zip(states, errors, strict=True):
        state += STREAM.normal(len(time)) * (0 if error is None else error)
    return RList("BIAR.sample", {"t": every, "y": states, "Sigma": sigma})


def _positive(name: str, given: Any) -> float:
    return arguments.number(name, given, 0, ends="()")


def _first_times(n: Any, name: str, given: Any) -> tuple[np.ndarray, np.ndarray]:
    """A copy of all the times, which the original hands back, and the first `n`."""
    n, every = arguments.count("n", n, 1), arguments.times(name, given)
    if n > len(every):
        raise InputError(f"n is {n}, but {name} has only {len(every)} times")
    return every.copy(), every[:n]


def _retention(n: Any, phi: Any, st: Any, may_tie: bool) -> tuple[np.ndarray, np.ndarray]:
    """All the times, and phi^gap for the first `n`: zero for the first."""
    every, time = _first_times(n, "st", st)
    kept = _signed_phi(phi, time, "()")[0] ** arguments.gaps("st", time, may_tie)
    return every, np.concatenate([[0.0], kept])


def _signed_phi(given: Any, time: np.ndarray, ends: str) -> tuple[float, Any]:
    """Phi, and the signs that make its series one of |phi|."""
    phi = arguments.number("phi", given, -1, 1, ends)
    signs = alternation(time) if phi < 0 else 1.0
    if signs is None:
        raise InputError(
            f"phi must be at least 0 unless every gap is whole; got {phi:g}. CIAR allows it"
        )
    return phi, signs


def _spiral_states(
    time: np.ndarray, real: Any, imaginary: Any, rho: Any, c: float, is_signed: bool
) -> tuple[np.ndarray, np.ndarray]:
    phi = arguments.number("phi_R", real), arguments.number("phi_I", imaginary)
    model = CIAR.unchecked(**spiral_of(*phi, is_signed), sigma=1.0, c=1.0)
    rho, gap = arguments.number("rho", rho, -1, 1), arguments.gaps("sT", time, True)
    matrix, ((renewed,), _) = model.transition(np.concatenate([[0.0], gap]))
    sigma = np.array([[1, rho * sqrt(c)], [rho * sqrt(c), c]])
    root_determinant = sqrt(c * (1 - rho * rho))
    root = (sigma + root_determinant * np.eye(2)) / sqrt(1 + c + 2 * root_determinant)
    shocks = root @ STREAM.normal(2 * len(time)).reshape(2, -1)
    # As in the original, the first shock drives both of the first two states.
    shocks[:, 1:] = shocks[:, :-1] * np.sqrt(renewed[1:])
    return _propagate(matrix, shocks), sigma


def _propagate(matrix: Any, shocks: np.ndarray) -> np.ndarray:
    parts, size = shocks.shape
    packed = np.zeros((parts + 1, parts, capacity_for(size)))
    packed[:-1, :, :size], packed[-1, :, :size] = matrix, shocks
    return call_on_cpu(propagate, packed)[:, :size].copy()


@Kernel
def propagate(packed: Array) -> Array:
    return jnp.stack(kalman.propagate(tuple(map(tuple, packed[:-1])), tuple(packed[-1])))
