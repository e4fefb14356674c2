"""Many small positive definite systems at once, with the systems on the trailing axes.

`jnp.linalg` waits for XLA's threads, which deadlocks when each of them is running a chunk. NumPy
arrays go to LAPACK, so that code built on this also runs without a compilation.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax


def namespace_of(array: Any) -> Any:
    """`numpy` for an array on the host, and `jax.numpy` for one in a kernel."""
    return np if isinstance(array, np.ndarray | np.generic) else jnp


def eliminated(rows: Any) -> Any:
    """[A | B] as [R | R^-T B], where R'R = A. Below R's diagonal lies only rounding.

    The first k rows solve the problem of A's first k columns, so one pass serves nested models.
    """
    size = len(rows)
    if isinstance(rows, np.ndarray):
        lower = np.linalg.cholesky(rows[:, :size].T)
        return np.concatenate([lower.mT, np.linalg.solve(lower, rows[:, size:].T.mT)], -1).mT.T
    number = jnp.arange(size).reshape(-1, *[1] * (rows.ndim - 1))

    def eliminate(i: Array, rows: Array) -> Array:
        scaled = rows[i] * lax.rsqrt(rows[i, i])
        return jnp.where(number == i, scaled, rows - (number > i) * scaled[:size, None] * scaled)

    return lax.fori_loop(0, size, eliminate, rows)


def diagonal(rows: Any) -> Any:
    index = np.arange(len(rows))
    return rows[index, index]


def back_substituted(rows: Any, right: Any) -> Any:
    """x such that R x = `right`, from `eliminated` rows."""
    size = len(rows)
    if isinstance(rows, np.ndarray):
        return np.linalg.solve(rows[:, :size].T.mT, right.T[..., None])[..., 0].T

    def substitute(step: Array, x: Array) -> Array:
        i = size - 1 - step
        return x.at[i].set((right[i] - (rows[i, :size] * x).sum(0)) / rows[i, i])

    return lax.fori_loop(0, size, substitute, jnp.zeros_like(right))
