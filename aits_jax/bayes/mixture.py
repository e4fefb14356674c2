"""A mixture of Student t laws that approximates each lane's posterior.

It shapes the Hamiltonian step's coordinates and proposes jumps between peaks.
Neither use has to be exact.
"""

from math import lgamma, pi
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compute.linear import eliminated

FREEDOM = 6


class Mixture(NamedTuple):
    """Weights [component, lane], centres [i, component, lane], and triangular [i, j, ...] roots."""

    weight: Array
    centre: Array
    root: Array
    inverse_root: Array

    @classmethod
    def of(cls, weight: Array, centre: Array, covariance: Array) -> "Mixture":
        return cls(weight / weight.sum(0), centre, *roots(covariance))

    @property
    def covariance(self) -> Array:
        return (self.root[:, None] * self.root).sum(2)

    def joined(self, other: "Mixture", share: float) -> "Mixture":
        parts = (
            self._replace(weight=self.weight * (1 - share)),
            other._replace(weight=other.weight * share),
        )
        return jax.tree.map(lambda *leaves: jnp.concatenate(leaves, -2), *parts)

    def select(self, component: Array) -> "Mixture":
        """Component numbers [candidate, lane] become the axis of components."""
        return jax.tree.map(lambda x: x[..., component, np.arange(component.shape[1])], self)

    def place(self, white: Array) -> Array:
        """Each component's point with these standard coordinates [i, ..., component, lane]."""
        return jnp.stack([c + _row(self.root, white, i) for i, c in enumerate(self.centre)])

    def whiten(self, z: Array) -> Array:
        offsets = [x - centre for x, centre in zip(z, self.centre, strict=True)]
        return jnp.stack([_row(self.inverse_root, offsets, i) for i in range(len(z))])

    def terms(self, z: Array) -> Array:
        """Weight times density, [candidate, component, lane], at points [i, candidate, lane]."""
        size = len(z)
        height = self.weight * np.exp(lgamma((FREEDOM + size) / 2) - lgamma(FREEDOM / 2))
        height *= jnp.diagonal(self.inverse_root).prod(-1) / (FREEDOM * pi) ** (size / 2)
        return height * standard_shape(self.whiten(z[..., None, :]))

    def draw(self, key: Array, count: int) -> Array:
        """Points [i, count, lane]. Each lane has its own key."""
        size = len(self.centre)
        uniform = per_lane(jax.random.uniform, key, (1 + FREEDOM // 2 + size, count))
        half_chi_square = -jnp.log((1 - uniform[1:-size]).prod(0))
        normal = jax.lax.erf_inv(jnp.maximum(2 * uniform[-size:] - 1, -1 + 1e-16)) * 2**0.5
        chosen = self.select(pick(self.weight[None], uniform[0]))
        return chosen.place(normal * jax.lax.rsqrt(half_chi_square * (2 / FREEDOM)))

    def refitted(self, z: Array, importance: Array) -> "Mixture":
        """One step of expectation-maximisation on weighted points [i, candidate, lane].

        A component that few points speak for stays near what it was.
        """
        terms = self.terms(z)
        share = importance[:, None] * terms / (terms.sum(1, keepdims=True) + 1e-300)
        mass = share.sum(0) + 1e-100
        share = share / mass
        support = jnp.minimum(1 / ((share**2).sum(0) + 1e-100), mass / (importance**2).sum(0))
        trust = support / (support + 2 * len(z) + 2)
        offsets = z[:, :, None] - self.centre[:, None]
        shift = trust * (share * offsets).sum(1)
        scatter = jnp.einsum("icKl,jcKl->ijKl", share * offsets, offsets)
        covariance = trust * scatter + (1 - trust) * self.covariance - shift[:, None] * shift
        return self.of(mass, self.centre + shift, covariance)


def roots(matrix: Array) -> tuple[Array, Array]:
    """The Cholesky factors of matrices [i, j, component, lane], and their inverses."""
    size = len(matrix)
    identity = jnp.broadcast_to(np.eye(size)[..., None, None], matrix.shape)
    rows = eliminated(jnp.concatenate([matrix, identity], axis=1))
    return rows[:, :size].swapaxes(0, 1) * np.tri(size)[..., None, None], rows[:, size:]


def standard_shape(white: Array) -> Array:
    """The standard t density, but for its constant."""
    return jax.lax.rsqrt(1 + sum(x * x for x in white) * (1 / FREEDOM)) ** (FREEDOM + len(white))


def pick(weights: Array, uniform: Array) -> Array:
    """An index of the axis before the last, with probability in proportion to its weight."""
    count = weights.shape[-2]
    running = (weights[..., None, :, :] * np.tri(count)[:, :, None]).sum(-2)
    return (running[..., :-1, :] < (uniform * running[..., -1, :])[..., None, :]).sum(-2)


def per_lane(law: object, keys: Array, shape: tuple[int, ...]) -> Array:
    return jax.vmap(lambda key: law(key, shape), out_axes=-1)(keys)  # type: ignore[operator]


def _row(matrix: Array, vector: Array | list[Array], index: int) -> Array:
    return sum(
        (matrix[index, j] * vector[j] for j in range(index)), matrix[index, index] * vector[index]
    )
