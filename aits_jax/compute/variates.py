"""Gamma variates from random numbers drawn in advance (Marsaglia and Tsang, 2000).

A recursion learns each shape only from the previous value, and `jax.random.gamma` inside it would
run a generator and two loops at every step.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from aits_jax.compute.elementary import logarithm

ATTEMPTS = 6  # each succeeds at least 95% of the time, so all fail for under 2 draws in 1e8


def gamma_randomness(key: Array, count: int) -> Array:
    """A row for each variate: normals, then logarithms of uniforms."""
    first, second = jax.random.split(key)
    uniforms = 1 - jax.random.uniform(second, (count, ATTEMPTS + 1))
    return jnp.concatenate([jax.random.normal(first, (count, ATTEMPTS)), logarithm(uniforms)], 1)


@jax.custom_jvp
def gamma_variate(shape: Array, randomness: Array) -> Array:
    """One draw of unit scale, made at shape + 1 and then shrunk, so that any shape will do."""
    centre = shape + 2 / 3
    cube = jnp.ones_like(centre)
    for attempt in range(ATTEMPTS):
        normal, log_uniform = randomness[attempt], randomness[ATTEMPTS + attempt]
        proposed = (1 + normal * lax.rsqrt(9 * centre)) ** 3
        accepted = log_uniform < normal**2 / 2 + centre * (1 - proposed + logarithm(proposed))
        cube = jnp.where(accepted, proposed, cube)
    return centre * cube * jnp.exp(randomness[-1] / shape)


@gamma_variate.defjvp
def _at_fixed_quantile(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    value = gamma_variate(*primals)
    return value, lax.random_gamma_grad(primals[0], value) * tangents[0]
