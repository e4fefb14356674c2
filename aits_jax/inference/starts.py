"""Where a fit starts: the best distinct points of a grid over the free parameters."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.trig_sums import Tile, trig_sums
from aits_jax.inference.space import Space
from aits_jax.models.series import Rows, Series

N_TAUS = 16
JITTER_SHARES = (0.02, 0.4, 0.85)  # of the variance that errors do not explain
N_PEAKS = 16
PEAK_TAUS = 4
PEAK_OVERSAMPLING = 4
STARTS = {"frequency": 12, "jitter": 4}  # the most, if that parameter is free
FEWEST_STARTS = 2
MARGIN = 12.0  # a start this far below the best one in log-likelihood is not followed


def choose_starts(
    space: Space, series: Series, rank: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """Starts [start, coordinate, lane], best first, and how many deserve a search in each lane."""
    box = space.box()
    grid = jnp.clip(space.encode(_grid(space, series)), box.lower[:, None], box.upper[:, None])
    scores = jnp.nan_to_num(rank(grid), nan=-np.inf)
    values = space.decode(grid)
    free = space.plan.free
    log_tau = jnp.log(values["tau"]) + jnp.zeros_like(scores)

    def pick(scores: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        best = scores.argmax(0)[None]

        def chosen(array: Array) -> Array:
            return jnp.take_along_axis(jnp.broadcast_to(array, scores.shape), best, axis=0)

        near = jnp.abs(log_tau - chosen(log_tau)) < 3
        if "frequency" in free:
            width = space.peak_width(jnp.maximum(values["tau"], chosen(values["tau"])))
            near &= jnp.abs(values["frequency"] - chosen(values["frequency"])) < 1.5 * width
        if "jitter" in free:
            near &= jnp.abs(jnp.log(values["jitter"] / chosen(values["jitter"]))) < 0.5
        start = jnp.take_along_axis(grid, best[None], axis=1)[:, 0]
        return jnp.where(near, -jnp.inf, scores), (start, chosen(scores)[0])

    most = max(STARTS.get(name, FEWEST_STARTS) for name in free)
    starts, heights = lax.scan(pick, scores, length=most)[1]
    return starts, jnp.maximum((heights > heights[0] - MARGIN).sum(0), 1)


def _grid(space: Space, series: Series) -> dict[str, Array]:
    """Trial values of each free parameter, [candidate, lane]."""
    free, scales = space.plan.free, space.scales
    excess = _excess_variance(series.rows)
    grid = {"tau": _between(scales.shortest_gap / 2, 10 * scales.span, N_TAUS)}
    if "frequency" in free:
        grid = _frequency_grid(space, series.rows, grid["tau"], excess)
    zero = jnp.zeros_like(grid["tau"])
    grid |= {"sigma": jnp.sqrt(excess) + zero, "mu": 1 + zero}
    if "jitter" in free:
        shares = np.repeat(JITTER_SHARES, len(zero))[:, None]
        grid = {name: jnp.tile(value, (len(JITTER_SHARES), 1)) for name, value in grid.items()}
        grid |= {
            "jitter": grid["sigma"] * shares**0.5,
            "sigma": grid["sigma"] * (1 - shares) ** 0.5,
        }
    model = space.plan.model.unchecked(**space.held() | {name: grid[name] for name in free})
    return grid | model.moment_estimates(series)


def _between(low: Array, high: Array, count: int) -> Array:
    return low * (high / low) ** np.linspace(0, 1, count)[:, None]


def _excess_variance(rows: Rows) -> Array:
    """The variance beyond the errors, were it white; at least what could just be detected."""
    excess = jnp.ones(rows.value.shape[1:])
    for _ in range(2):
        weight = rows.observed / (excess + rows.variance) ** 2
        total = weight.sum(0)
        estimate = (weight * (rows.value**2 - rows.variance)).sum(0) / total
        excess = jnp.maximum(estimate, jnp.sqrt(2 / total))
    return excess


def _frequency_grid(space: Space, rows: Rows, taus: Array, excess: Array) -> dict[str, Array]:
    """Peaks in frequency are about 1 / (2 pi tau) wide, so each doubling of tau doubles the grid.

    Past the last level that is too dear, but there the peaks are the periodogram's.
    """
    top, levels = space.max_frequency, space.plan.frequency_levels
    blocks: list[tuple[Any, Any]] = [(taus, 0.0), (taus, top), (taus, top / 2)]
    for level in range(2, levels + 1):
        count = 2**level
        blocks.append((count / (2 * np.pi * top), top * (np.arange(count)[:, None] + 0.5) / count))
    finest = 2**levels / (2 * np.pi * top)
    peaks = _periodogram_peaks(space, rows, excess)
    for tau in _between(2.5 * finest, 5 * jnp.maximum(space.scales.span, 2 * finest), PEAK_TAUS):
        blocks.append((tau, peaks))
    columns = [jnp.broadcast_arrays(*block, excess)[:2] for block in blocks]
    tau, frequency = (jnp.concatenate(column) for column in zip(*columns, strict=True))
    return {"tau": tau, "frequency": frequency}


def _periodogram_peaks(space: Space, rows: Rows, excess: Array) -> Array:
    """The frequencies [peak, lane] of the highest peaks of the classical periodogram."""
    weight = rows.observed / (excess + rows.variance)
    strength = weight * (rows.value - (weight * rows.value).sum(0) / weight.sum(0))
    time = jnp.cumsum(rows.gap, axis=0)
    step = 1 / (PEAK_OVERSAMPLING * space.scales.span)
    last = space.max_frequency / step
    width = min(len(time) * 25 // 4, 25 * 2**16)

    def tile_peaks(index: Array, time: Array, strength: Array, step: Array, last: Array) -> Any:
        # Tiles overlap by two, so that every frequency has both its neighbours in one of them.
        first = index * (width - 2) - 1
        sums = trig_sums(time, strength, Tile(first * step, step, width))
        power = sums.real**2 + sums.imag**2
        below, middle, above = power[:-2], power[1:-1], power[2:]
        is_peak = (middle > below) & (middle >= above) & (first + jnp.arange(width - 2) < last)
        height, place = lax.top_k(jnp.where(is_peak, middle, 0), N_PEAKS)
        bend = 2 * middle[place] - below[place] - above[place]
        shift = jnp.where(height > 0, (above[place] - below[place]) / (2 * bend), 0)
        return height, (first + 1 + place + shift.astype(step.dtype)) * step

    def merge(index: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        found = jax.vmap(tile_peaks, (None, 1, 1, 0, 0))(index, time, strength, step, last)
        height, frequency = (jnp.concatenate(pair, 1) for pair in zip(best, found, strict=True))
        height, kept = lax.top_k(height, N_PEAKS)
        return height, jnp.take_along_axis(frequency, kept, axis=1)

    none = jnp.zeros((len(step), N_PEAKS))
    n_tiles = (last.max() // (width - 2)).astype(np.int64) + 1
    return lax.fori_loop(0, n_tiles, merge, (none.astype(np.float32), none))[1].T
