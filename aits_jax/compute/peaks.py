"""A spectrum's highest distinct peaks, for use inside kernels."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.linear import namespace_of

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
    size = -(-max(len(power) - 2, count) // BLOCK) * BLOCK
    first, last = jnp.maximum(first, 1), jnp.minimum(last, len(power) - 2)
    power = jnp.pad(power, (0, size + 2 - len(power)))

    def within(index: Array) -> Array:
        return (index >= first.astype(np.int32)) & (index <= last.astype(np.int32))

    height = jnp.where(
        within(jnp.arange(1, size + 1, dtype=np.int32)), maxima(power).height, -np.inf
    )
    # A peak can pass over the best of one neighbouring block.
    index = best_blocks(
        height.reshape(-1, BLOCK).max(1), count if separation is None else 2 * count
    )
    found = maxima(power[index])
    height = jnp.where(within(index[:, 1:-1]), found.height, -np.inf)
    return highest(Peaks(index[:, 1:-1] + found.position.astype(float), height), count, separation)


def maxima(power: Any) -> Peaks:
    """For each point but the ends of the last axis, the top of the parabola through its neighbours.

    Positions count from the point itself. Where it is no maximum, the height is minus infinity.
    """
    below, middle, above = power[..., :-2], power[..., 1:-1], power[..., 2:]
    is_peak, bend = (middle > below) & (middle >= above), (middle - below) + (middle - above)
    xp = namespace_of(power)
    is_curved = is_peak & (bend < np.inf)
    slope = xp.where(is_curved, above, 0) - xp.where(is_curved, below, 0)
    shift = slope / xp.where(is_peak, 2 * bend, 1)
    return Peaks(shift, xp.where(is_peak, middle + slope * shift / 4, -np.inf))


def best_blocks(heights: Array, count: int) -> Array:
    """From each block's highest peak, the best blocks' points, and one more to each side."""
    chosen = lax.top_k(heights, min(count, len(heights)))[1]
    return BLOCK * chosen[:, None] + np.arange(BLOCK + 2, dtype=np.int32)


def highest(peaks: Peaks, count: int, separation: Any = None) -> Peaks:
    """The highest `count` that are not within `separation` of a higher such one."""
    position, height = peaks.position.ravel(), peaks.height.ravel()
    if separation is None:
        height, kept = lax.top_k(height, count)
        return Peaks(position[kept], height)

    def take(height: Array, _: None) -> tuple[Array, Peaks]:
        top = height.max()
        # argmax itself is several times slower on a CPU.
        best = jnp.where(height == top, position, np.inf).min()
        return jnp.where(abs(position - best) > separation, height, -np.inf), Peaks(best, top)

    return lax.scan(take, height, length=count)[1]
