"""The depth of an eclipse, which a few harmonics cannot follow, read from the fold itself.

Arrays are [lane, point], with larger values fainter.
"""

from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.linear import namespace_of

# In standard deviations of the brighter half of the points, which no eclipse touches.
FAINT, DEEP = 2.5, 4.0
STEEPEST = 3.5  # times the steps beside it, by which a point may lie below its neighbours
LONG_RUN = 8  # faint neighbours that make an eclipse even if all are from one cycle
# In a fold that is flat but for white noise, a dip of this many standard errors is enough.
FLAT, SIGNIFICANT = 1.4, 6.5
WINDOWS = (1, 2, 4, 8, 16, 32)  # numbers of neighbours that are averaged
SURE = 4.0  # standard errors; the deepest of many windows is deep by chance


class Eclipse(NamedTuple):
    """`depth` is 0 if there is none."""

    depth: Any
    error: Any
    is_inside: Any  # for each point


def measure_eclipse(turns: Any, value: Any, weight: Any, mask: Any) -> Eclipse:
    """An eclipse is three or more neighbours in phase, all well below the median.

    Whole `turns` must fall outside it.
    """
    xp, last = namespace_of(value), mask.sum(1)[:, None] - 1
    lanes, index = np.arange(len(value))[:, None], np.arange(value.shape[1])
    ordered = xp.sort(xp.where(mask, value, np.inf), 1)
    median = ordered[lanes, last // 2]
    spread = median - ordered[lanes, last * 16 // 100]
    if xp is np and not (ordered[lanes, last] > median + FAINT * spread).any():
        return Eclipse(0 * spread[:, 0], 0 * spread[:, 0], mask & False)

    cycle = xp.floor(turns)
    order = xp.argsort(xp.where(mask, turns - cycle, 2), 1)
    cycle, weight = cycle[lanes, order], weight[lanes, order]
    depth = xp.where((index > 0) & (index < last), value[lanes, order] - median, 0)
    is_faint = depth > FAINT * spread
    is_middle = is_faint & xp.logical_and(*_neighbours(is_faint))
    is_inside = is_middle | xp.logical_or(*_neighbours(is_middle))
    # A cloudy night also gives faint neighbours, but all from one cycle.
    is_mixed = is_middle & xp.not_equal(*_neighbours(cycle))
    is_repeated = is_mixed.any(1) | (is_middle.sum(1) >= LONG_RUN)

    step = abs(depth - xp.roll(depth, 1, 1))
    slope = xp.maximum(xp.roll(step, 1, 1), xp.roll(step, -2, 1))
    limit = xp.where(is_inside, xp.maximum(*_neighbours(depth)) + STEEPEST * slope, FAINT * spread)
    # Variations outside the eclipse widen the spread, but not the steps between neighbours.
    noise = xp.sort(xp.where(mask, step, np.inf), 1)[lanes, last // 2] / (0.6745 * 2**0.5)
    deepest, error = _deepest_average(xp.minimum(depth, limit), weight, noise, last)
    is_plain = (spread < FLAT * noise)[:, 0] & (deepest > SIGNIFICANT * error)
    is_found = is_plain | (is_repeated & (deepest > DEEP * spread[:, 0]))
    above_median = xp.sqrt(2 * xp.maximum(spread**2 - noise**2, 0))[:, 0]  # as for a sinusoid
    is_inside = (is_inside & is_found[:, None])[lanes, xp.argsort(order, 1)]
    return Eclipse(is_found * (deepest + above_median), error, is_inside)


def _neighbours(values: Any) -> tuple[Any, Any]:
    return namespace_of(values).roll(values, 1, 1), namespace_of(values).roll(values, -1, 1)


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
