"""Many small positive definite systems at once, with the systems on the trailing axes.

`jnp.linalg` waits for XLA's threads, which deadlocks when each of them is running a chunk.
"""

import jax.numpy as jnp
from jax import Array, lax


def eliminated(rows: Array) -> Array:
    """[A | B] as [R | R^-T B], where R'R = A. Below R's diagonal lies only rounding.

    The first k rows solve the problem of A's first k columns, so one pass serves nested models.
    """
    size = len(rows)
    number = jnp.arange(size).reshape(-1, *[1] * (rows.ndim - 1))

    def eliminate(i: Array, rows: Array) -> Array:
        scaled = rows[i] * lax.rsqrt(rows[i, i])
        return jnp.where(number == i, scaled, rows - (number > i) * scaled[:size, None] * scaled)

    return lax.fori_loop(0, size, eliminate, rows)


def diagonal(rows: Array) -> Array:
    index = jnp.arange(len(rows))
    return rows[index, index]


def back_substituted(rows: Array, right: Array) -> Array:
    """x such that R x = `right`, from `eliminated` rows."""
    size = len(rows)

    def substitute(step: Array, x: Array) -> Array:
        i = size - 1 - step
        return x.at[i].set((right[i] - (rows[i, :size] * x).sum(0)) / rows[i, i])

    return lax.fori_loop(0, size, substitute, jnp.zeros_like(right))
