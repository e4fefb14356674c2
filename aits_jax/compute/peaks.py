"""A spectrum's highest distinct peaks, for use inside kernels."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

BLOCK = 64  # points; XLA sorts slowly on a CPU, so only the best blocks are searched


class Peaks(NamedTuple):
    """The highest first. Where there are too few, the rest have a height of minus infinity."""

    position: Any  # in grid steps from the spectrum's first point
    height: Any


def top_peaks(
    power: Array, count: int, separation: Any = None, first: Any = 1, last: Any = np.inf
) -> Peaks:
    """The `count` highest local maxima of one spectrum, each read off a parabola.

    Only points `first` to `last` can be peaks, and never the spectrum's two ends. Pad it with minus
    infinity for an end to count. A peak within `separation` steps of a higher one is passed over.
    """
    size = len(power) - 2
    below, middle, above = power[:-2], power[1:-1], power[2:]
    index = jnp.arange(1, size + 1, dtype=np.int32)
    first, last = (jnp.clip(end, 0, size + 1).astype(np.int32) for end in (first, last))
    is_peak = (middle > below) & (middle >= above) & (index >= first) & (index <= last)
    height = jnp.where(is_peak, _vertex(below, middle, above).height, -np.inf)

    padding = -(-max(size, count) // BLOCK) * BLOCK - size
    blocks = jnp.pad(height, (0, padding), constant_values=-np.inf).reshape(-1, BLOCK)
    # A peak can pass over the best of one neighbouring block.
    chosen = lax.top_k(blocks.max(1), min(count if separation is None else 2 * count, len(blocks)))[
        1
    ]
    height = blocks[chosen].ravel()
    index = (1 + BLOCK * chosen[:, None] + np.arange(BLOCK, dtype=np.int32)).ravel()
    if separation is None:
        height, kept = lax.top_k(height, count)
    else:
        # Nearness is judged between the parabolas' tops.
        shift = _vertex(*(power.at[index + k].get(mode="clip") for k in (-1, 0, 1))).position
        height, kept = _highest_apart(height, index + shift.astype(float), separation, count)
    index = jnp.minimum(index[kept], size)
    shift = _vertex(power[index - 1], power[index], power[index + 1]).position
    return Peaks(index + jnp.where(height > -np.inf, shift, 0).astype(float), height)


def _vertex(below: Array, middle: Array, above: Array) -> Peaks:
    """The top of the parabola through three points, from the middle one; that point if none."""
    bend = 2 * middle - below - above
    slope = jnp.where((bend > 0) & (bend < np.inf), above - below, 0)
    shift = slope / (2 * jnp.where(bend > 0, bend, 1))
    return Peaks(shift, middle + slope * shift / 4)


def _highest_apart(height: Array, position: Array, separation: Any, count: int) -> Any:
    """The heights and places of the highest `count` that are not near a higher such one."""

    def take(height: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        top = height.max()
        # argmax itself is several times slower on a CPU.
        places = jnp.arange(len(height), dtype=np.float32)
        best = jnp.where(height == top, places, len(height) - 1).min().astype(np.int32)
        return jnp.where(abs(position - position[best]) > separation, height, -np.inf), (top, best)

    return lax.scan(take, height, length=count)[1]
