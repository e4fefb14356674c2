"""Where a fit starts: the best distinct points of a grid over the free parameters."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.peaks import top_peaks
from aits_jax.compute.trig_sums import Tile, trig_sums
from aits_jax.inference.space import Space
from aits_jax.models.parameters import kind_of
from aits_jax.models.series import Rows, Series

N_TAUS = 20
WHITE_TAUS = (20, 9, 4)  # times shorter than the shortest gap
JITTER_SHARES = (0.001, 0.02, 0.2, 0.75)  # of the variance that errors do not explain
OSCILLATING_SHARE = 0.3  # the only one that a default fit tries at each frequency
# With heavy tails a long tau can excuse noisy close pairs, which makes a separate peak.
NUS = (2.15, 6.0)
N_PEAKS = 32
PEAK_TAUS = 5
PEAK_OVERSAMPLING = 4
STARTS = {"frequency": 14, "jitter": 8, "nu": 4}  # the most, if that parameter is free
FEWEST_STARTS = 2
# How far below the best start, in log-likelihood, another is still followed. The margin is wide
# where the grid has only a guess at sigma, and narrow for a point on a slope of the grid.
MARGIN = 10.0
GUESSED_MARGIN = 40.0
SLOPE_MARGIN = 5.0
# A start with no jitter goes first unless it trails by this much, as the other then ends sooner.
HEAD_START = 3.0


def choose_starts(
    space: Space, series: Series, rank: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """Starts [start, coordinate, lane], best first, and how many deserve a search in each lane."""
    box, plan = space.box(), space.plan
    grid = jnp.clip(space.encode(_grid(space, series)), box.lower[:, None], box.upper[:, None])
    has_jitter = box.uses_optional(grid)
    scores = jnp.nan_to_num(rank(grid), nan=-np.inf) - HEAD_START * has_jitter
    margin = GUESSED_MARGIN if "sigma" in plan.free else MARGIN
    # Next to a higher neighbour in the grid, a point probably leads to the same maximum.
    paired = _near(space, grid[:, 1:], grid[:, :-1])
    rising, edge = scores[1:] > scores[:-1], np.zeros((1, scores.shape[1]), dtype=bool)
    lower = jnp.concatenate([paired & rising, edge]) | jnp.concatenate([edge, paired & ~rising])
    queue = scores - lower * (margin - SLOPE_MARGIN)

    if "frequency" in plan.free:
        # The best point of zero frequency always gets a search, so CIAR never ends below IAR.
        still = jnp.where(grid[plan.free.index("frequency")] == 0, scores, -jnp.inf)
        queue = jnp.where(still == still.max(0), jnp.maximum(scores, scores.max(0) - 1), queue)

    def pick(queue: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
        height = queue.max(0)
        # argmax itself is several times slower on a CPU.
        index = np.arange(len(queue), dtype=np.float32)[:, None]
        best = jnp.where(queue == height, index, index[-1]).min(0).astype(np.int32)
        taken = jnp.take_along_axis(grid, best[None, None], axis=1)
        # A search with no jitter ends by trying some, but one with jitter never tries none.
        covered = _near(space, grid, taken) & (has_jitter | ~box.uses_optional(taken))
        return jnp.where(covered, -jnp.inf, queue), (best, height)

    wanted = [STARTS.get(kind_of(k), 0) for k in plan.free if k not in plan.optional]
    most = max([FEWEST_STARTS, *wanted])
    best, heights = lax.scan(pick, queue, length=most)[1]
    starts = _between_neighbours(grid, scores, paired, best)
    return starts.swapaxes(0, 1), jnp.maximum((heights > heights[0] - margin).sum(0), 1)


def _between_neighbours(grid: Array, scores: Array, paired: Array, best: Array) -> Array:
    """The `best` points, each moved to the top of the parabola through it and its neighbours."""

    def around(array: Array, shift: int) -> Array:
        index = jnp.clip(best + shift, 0, array.shape[-2] - 1)
        return array[..., index, np.arange(best.shape[1])]

    below, middle, above = (around(scores, shift) for shift in (-1, 0, 1))
    is_top = around(paired, -1) & around(paired, 0) & (middle > below) & (middle > above)
    shift = jnp.where(is_top, (above - below) / (2 * (2 * middle - below - above)), 0)
    left, centre, right = (around(grid, shift) for shift in (-1, 0, 1))
    return centre + jnp.nan_to_num(shift) * jnp.where(shift > 0, right - centre, centre - left)


def _near(space: Space, left: Array, right: Array) -> Array:
    """Whether two points are likely to lie on the slopes of one peak."""
    a, b = (dict(zip(space.plan.free, x, strict=True)) for x in (left, right))
    near = jnp.abs(a["tau"] - b["tau"]) < 3 if "tau" in a else jnp.ones(left.shape[1:], bool)
    if "frequency" in a:
        width = jnp.minimum(*(space.peak_width(space.decode(x)["tau"]) for x in (left, right)))
        near &= jnp.abs(a["frequency"] - b["frequency"]) < 1.5 * width
    if "jitter" in a and not space.plan.optional:
        near &= jnp.abs(a["jitter"] - b["jitter"]) < 0.2 * (a["jitter"] + b["jitter"])
    return near


def _grid(space: Space, series: Series) -> dict[str, Array]:
    """Trial values of each free parameter, [candidate, lane]."""
    free, scales = space.plan.free, space.scales
    excess = _excess_variance(series.rows)
    white = scales.shortest_gap / np.array(WHITE_TAUS)[:, None]
    taus = _between(scales.shortest_gap / 1.5, 3 * scales.span, N_TAUS - len(white) - 1)
    grid = {"tau": jnp.concatenate([white, taus, 40 * scales.span[None]])}
    if "frequency" in free:
        grid = _frequency_grid(space, series.rows, grid["tau"], excess)
    zero = jnp.zeros_like(grid["tau"])
    grid |= {"sigma": jnp.sqrt(excess) + zero, "mu": 1 + zero, "mean": zero}
    if "rho" in free:
        grid["rho"] = _band_correlation(series.rows) + zero
    if "nu" in free:
        grid, nus = _crossed(grid, NUS)
        grid["nu"] = nus
    if any(kind_of(name) == "jitter" for name in free):
        grid, shares = (
            _with_and_without(grid) if space.plan.optional else _crossed(grid, JITTER_SHARES)
        )
        grid |= {
            "jitter": grid["sigma"] * shares**0.5,
            "sigma": grid["sigma"] * (1 - shares) ** 0.5,
        }
    grid = {name: grid[kind_of(name)] for name in free}
    model = space.plan.model.unchecked(**space.held() | grid)
    return grid | model.moment_estimates(series)


def _crossed(grid: dict[str, Array], values: tuple[float, ...]) -> tuple[dict[str, Array], Array]:
    """A copy of the grid for each of `values`, and the value that goes with each candidate."""
    column = np.repeat(values, len(grid["tau"]))[:, None]
    grid = {name: jnp.tile(value, (len(values), 1)) for name, value in grid.items()}
    return grid, column + jnp.zeros_like(grid["tau"])


def _with_and_without(grid: dict[str, Array]) -> tuple[dict[str, Array], Any]:
    """The grid with no jitter, then parts of it with some, and each candidate's share of jitter."""
    every = np.arange(len(grid["tau"]))
    # Shares take turns at the time scales, less the shortest, which are white noise already.
    parts = [every[len(WHITE_TAUS) + k % 2 : N_TAUS - 1 : 2] for k in range(len(JITTER_SHARES))]
    parts = [every, *parts, every[N_TAUS:]]
    shares = np.repeat([0, *JITTER_SHARES, OSCILLATING_SHARE], [len(part) for part in parts])
    return {name: value[np.concatenate(parts)] for name, value in grid.items()}, shares[:, None]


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


def _band_correlation(rows: Rows) -> Array:
    """A cautious guess, from neighbours in different bands."""
    later, earlier = (jnp.where(rows.switched[1:], x, 0) for x in (rows.value[1:], rows.value[:-1]))
    return 0.8 * (later * earlier).sum(0) / ((later**2 + earlier**2).sum(0) / 2 + 1)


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
    if space.is_signed:
        blocks += [(tau, -frequency) for tau, frequency in blocks[1:]]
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
        place, height = top_peaks(sums.real**2 + sums.imag**2, N_PEAKS, last=last - first + 1)
        return height, (first + place) * step

    def merge(index: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        found = jax.vmap(tile_peaks, (None, 1, 1, 0, 0))(index, time, strength, step, last)
        height, frequency = (jnp.concatenate(pair, 1) for pair in zip(best, found, strict=True))
        height, kept = lax.top_k(height, N_PEAKS)
        return height, jnp.take_along_axis(frequency, kept, axis=1)

    none = jnp.zeros((len(step), N_PEAKS))
    n_tiles = (last.max() // (width - 2)).astype(np.int64) + 1
    return lax.fori_loop(0, n_tiles, merge, (none.astype(np.float32), none))[1].T
