"""The depth of an eclipse, which a few harmonics cannot follow, read from the fold itself.

Arrays are [lane, point], in order of phase, with larger values fainter.
"""

from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.linear import namespace_of

# In standard deviations of the brighter half of the points, which no eclipse touches.
FAINT, DEEP = 2.5, 4.0
STEEPEST = 3.5  # times the steps beside it, by which a point may lie below its neighbours
LONG_RUN = 8  # faint neighbours that make an eclipse even if all are from one cycle
WINDOWS = (1, 2, 4, 8, 16, 32)  # numbers of neighbours that are averaged
SURE = 4.0  # standard errors; the deepest of many windows is deep by chance


class Eclipse(NamedTuple):
    """`depth` is 0 if there is none."""

    depth: Any
    error: Any
    is_inside: Any  # for each point


def measure_eclipse(value: Any, weight: Any, cycle: Any, counts: Any) -> Eclipse:
    """An eclipse is three or more neighbours in phase, all well below the median.

    The fold must be cut outside it. `cycle` numbers each point's cycle.
    """
    xp, last = namespace_of(value), counts[:, None] - 1
    index = np.arange(value.shape[1])
    is_point, is_inner = index <= last, (index > 0) & (index < last)
    ordered = xp.sort(xp.where(is_point, value, np.inf), 1)
    bright, median = (xp.take_along_axis(ordered, last * k // 100, 1) for k in (16, 50))
    depth, spread = xp.where(is_inner, value - median, 0), median - bright

    is_faint = depth > FAINT * spread
    is_middle = is_faint & xp.roll(is_faint, 1, 1) & xp.roll(is_faint, -1, 1)
    is_inside = is_middle | xp.roll(is_middle, 1, 1) | xp.roll(is_middle, -1, 1)
    # A cloudy night also gives faint neighbours, but all from one cycle.
    is_mixed = is_middle & (xp.roll(cycle, 1, 1) != xp.roll(cycle, -1, 1))
    is_repeated = is_mixed.any(1) | (is_middle.sum(1) >= LONG_RUN)
    if xp is np and not is_repeated.any():
        return Eclipse(0.0 * counts, 0.0 * counts, is_inside & False)

    step = abs(depth - xp.roll(depth, 1, 1))
    beside = xp.maximum(xp.roll(depth, 1, 1), xp.roll(depth, -1, 1))
    limit = beside + STEEPEST * xp.maximum(xp.roll(step, 1, 1), xp.roll(step, -2, 1))
    trusted = xp.minimum(depth, xp.where(is_inside, limit, FAINT * spread))
    # Variations outside the eclipse widen the spread, but not the steps between neighbours.
    typical_step = xp.take_along_axis(xp.sort(xp.where(is_point, step, np.inf), 1), last // 2, 1)
    noise = typical_step / (0.6745 * 2**0.5)
    deepest, error = _deepest_average(trusted, weight, noise, last)
    is_found = is_repeated & (deepest > DEEP * spread[:, 0])
    above_median = xp.sqrt(2 * xp.maximum(spread**2 - noise**2, 0))[:, 0]  # as for a sinusoid
    return Eclipse(is_found * (deepest + above_median), error, is_inside & is_found[:, None])


def _deepest_average(depth: Any, weight: Any, noise: Any, last: Any) -> tuple[Any, Any]:
    """The average of neighbours that is most surely deep, and its standard error."""
    xp, index = namespace_of(depth), np.arange(depth.shape[1])
    total, weight, bounds, errors = weight * depth, weight + 1e-30, [], []
    for size in WINDOWS:
        error = noise / xp.sqrt(weight)
        bound = xp.where(index + size - 1 <= last, total / weight - SURE * error, -np.inf)
        bounds.append(bound.max(1))
        errors.append(xp.take_along_axis(error, bound.argmax(1)[:, None], 1)[:, 0])
        total, weight = total + xp.roll(total, -size, 1), weight + xp.roll(weight, -size, 1)
    best = xp.stack(bounds).argmax(0), np.arange(len(depth))
    return xp.stack(bounds)[best] + SURE * xp.stack(errors)[best], xp.stack(errors)[best]
