"""Many small positive definite systems at once, with the systems on the trailing axes.

`jnp.linalg` waits for XLA's threads, which deadlocks when each of them is running a chunk. NumPy
arrays stay on the host, so that code built on this also runs without a compilation.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

FEW_SYSTEMS = 16  # on the host; for more, LAPACK's calls cost more than a loop over rows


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
        # Reversing its rows and columns makes a lower triangle an upper one.
        solved = back_substituted(lower.mT.T[::-1, ::-1], rows[::-1, size:])[::-1]
        return np.concatenate([lower.T, solved], 1)
    number = jnp.arange(size).reshape(-1, *[1] * (rows.ndim - 1))

    def eliminate(i: Array, rows: Array) -> Array:
        scaled = rows[i] * lax.rsqrt(rows[i, i])
        return jnp.where(number == i, scaled, rows - (number > i) * scaled[:size, None] * scaled)

    return lax.fori_loop(0, size, eliminate, rows)


def diagonal(rows: Any) -> Any:
    index = np.arange(len(rows))
    return rows[index, index]


def back_substituted(rows: Any, right: Any) -> Any:
    """x such that R x = `right`, from `eliminated` rows. `right` may have several columns."""
    size = len(rows)
    if isinstance(rows, np.ndarray) and rows[0, 0].size <= FEW_SYSTEMS:
        columns = right if right.ndim == rows.ndim else right[:, None]
        return np.linalg.solve(rows[:, :size].T.mT, columns.T.mT).mT.T.reshape(right.shape)
    rows = rows[:, :, None] if right.ndim == rows.ndim else rows
    if isinstance(rows, np.ndarray):
        x = np.empty(right.shape)
        for i in reversed(range(size)):
            x[i] = (right[i] - (rows[i, i + 1 : size] * x[i + 1 :]).sum(0)) / rows[i, i]
        return x

    def substitute(step: Array, x: Array) -> Array:
        i = size - 1 - step
        return x.at[i].set((right[i] - (rows[i, :size] * x).sum(0)) / rows[i, i])

    return lax.fori_loop(0, size, substitute, jnp.zeros_like(right))
