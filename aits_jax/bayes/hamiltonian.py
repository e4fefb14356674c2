"""A short step of Hamiltonian Monte Carlo, for every chain of every curve at once.

It works in the standard coordinates of one component of the mixture, where short paths are enough
and no mass matrix is needed.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.bayes.mixture import Mixture, per_lane, pick, standard_shape
from aits_jax.bayes.target import Target

LEAPFROGS = 2
TARGET_ACCEPTANCE = 0.8
DIVERGENT_ENERGY = 1000  # gained along a path, as in Stan
# Gradients are differences, which are more lanes of one small filter. Any smooth force keeps
# Hamiltonian Monte Carlo exact, so their error costs only a little acceptance.
DIFFERENCE = 1e-5
# In standard coordinates. A path that touches a steep wall then bounces, and is not flung away.
STRONGEST_FORCE = 8.0


class Moved(NamedTuple):
    """Points [coordinate, chain, lane], and how each chain's path went."""

    z: Array
    acceptance: Array
    diverging: Array


def hamiltonian_step(
    target: Target, mixture: Mixture, z: Array, step_size: Array, keys: Array
) -> Moved:
    """From points [coordinate, chain, lane], with a step size and a key for each lane.

    The component is drawn given the point, so the point then moves on the posterior times the
    component's share of the mixture.
    """
    normal = per_lane(jax.random.normal, keys, (3 + len(z), z.shape[1]))
    uniform, momentum = jax.scipy.special.ndtr(normal[:3]), normal[3:]
    local = mixture.select(pick(mixture.terms(z), uniform[0]))
    stencil = DIFFERENCE * np.eye(len(z) + 1)[1:, :, None, None]
    step_size = step_size * (0.5 + uniform[1])  # or a path could keep returning to its start

    def potential_and_force(white: Array) -> tuple[Array, Array]:
        around = white[:, None] + stencil
        points = local.place(around)
        share = standard_shape(around) / mixture.terms(points).sum(-2)
        potential = -(target.density(points).value + jnp.log(share))
        force = (potential[0] - potential[1:]) / DIFFERENCE
        return potential[0], force * jnp.minimum(STRONGEST_FORCE * lax.rsqrt(_squared(force)), 1)

    def leapfrog(state: tuple[Array, Array, Array], moves: Array) -> tuple[Any, Array]:
        (white, momentum, force), size = state, moves * step_size
        momentum += size / 2 * force
        white += size * momentum
        potential, force = potential_and_force(white)
        momentum += size / 2 * force
        return (white, momentum, force), potential + _squared(momentum) / 2

    # The first pass stays in place to find the force, so that the filter is compiled only once.
    start = local.whiten(z), momentum, jnp.zeros_like(z)
    (white, *_), energy = lax.scan(leapfrog, start, jnp.arange(LEAPFROGS + 1) > 0)
    gain = jnp.nan_to_num(energy[-1] - energy[0], nan=jnp.inf)
    acceptance = jnp.exp(-jnp.maximum(gain, 0))
    z = jnp.where(uniform[2] < acceptance, local.place(white), z)
    return Moved(z, acceptance, gain > DIVERGENT_ENERGY)


def adapted(step_size: Array, acceptance: Array, cycle: Array) -> Array:
    """Each lane's step size after one more cycle of warm-up, by Robbins and Monro's rule."""
    return step_size * jnp.exp(2 * (acceptance.mean(0) - TARGET_ACCEPTANCE) / jnp.sqrt(cycle + 1))


def _squared(vector: Array) -> Array:
    return sum((x * x for x in vector[1:]), vector[0] ** 2)
