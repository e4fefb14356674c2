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
from aits_jax.models.parameters import WHITE_TAUS, evaluated, geometric
from aits_jax.models.series import Rows, Series

JITTER_SHARES = (0.001, 0.02, 0.2, 0.75)  # of the variance that errors do not explain
OSCILLATING_SHARE = 0.3  # the only one that a default fit tries at each frequency
N_PEAKS = 32
PEAK_TAUS = 5
PEAK_OVERSAMPLING = 4
FEWEST_STARTS = 2
UNDECLARED_TRIALS = np.array([[0.25], [0.5], [0.75]])  # of the way from bound to bound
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

    if plan.frequency_levels:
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

    wanted = [own.starts for name, own in plan.searched.items() if name not in plan.optional]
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
    near, searched = jnp.ones(left.shape[1:], bool), space.plan.searched
    for (name, own), a, b in zip(searched.items(), left, right, strict=True):
        if own.width:
            ends = space.decode(left), space.decode(right)
            width = jnp.minimum(*(own.width(space.facts, end) for end in ends))
            near &= jnp.abs(ends[0][name] - ends[1][name]) < 1.5 * width
        elif own.role == "tau":
            near &= jnp.abs(a - b) < 3
        elif name == "jitter" and not space.plan.optional:
            near &= jnp.abs(a - b) < 0.2 * (a + b)
    return near


def _grid(space: Space, series: Series) -> dict[str, Array]:
    """Trial values of each free parameter, [candidate, lane]. Neighbours differ in tau.

    Sigma and jitter share the variance that errors leave. Other trials come in all combinations.
    """
    plan, rows = space.plan, series.rows
    excess = _excess_variance(rows)
    unused = jnp.stack([space.scales.span] * 2)  # since the grid needs neighbours
    taus = _trials(space, "tau", rows) if "tau" in plan.model.declared else unused
    grid = _frequency_grid(space, rows, taus, excess) if plan.frequency_levels else {"tau": taus}
    shares: Any = jnp.zeros_like(grid["tau"])
    if any(own.role == "jitter" for own in plan.searched.values()):
        grid, shares = (
            _with_and_without(grid, len(taus)) if plan.optional else _crossed(grid, JITTER_SHARES)
        )
    for name, own in plan.searched.items():
        if own.role in ("sigma", "jitter") and own.trials is None:
            grid[name] = jnp.sqrt(excess) * (shares if own.role == "jitter" else 1 - shares) ** 0.5
    for name in plan.free:
        if name not in grid:
            grid, trials = _crossed(grid, _trials(space, name, rows))
            grid[name] = trials
    grid = {name: grid[name] for name in plan.free}
    return grid | plan.model.unchecked(**space.held() | grid).moment_estimates(series)


def _trials(space: Space, name: str, rows: Rows) -> Array:
    """[trial, lane]."""
    own = space.plan.model.declared[name]
    if own.trials is None:
        low, high = (own.coordinate.encode(jnp, end) for end in space.limits(name))
        trials = own.coordinate.decode(jnp, low + (high - low) * UNDECLARED_TRIALS)
    else:
        trials = jnp.asarray(evaluated(own.trials, space.facts, rows), float)
    return trials.reshape(len(trials), -1) + jnp.zeros_like(space.scales.span)


def _crossed(grid: dict[str, Array], values: Any) -> tuple[dict[str, Array], Array]:
    """A copy of the grid for each of `values`, and the value that goes with each candidate."""
    column = jnp.repeat(jnp.asarray(values).reshape(len(values), -1), len(grid["tau"]), axis=0)
    grid = {name: jnp.tile(value, (len(values), 1)) for name, value in grid.items()}
    return grid, column + jnp.zeros_like(grid["tau"])


def _with_and_without(grid: dict[str, Array], n_taus: int) -> tuple[dict[str, Array], Any]:
    """The grid with no jitter, then parts of it with some, and each candidate's share of jitter."""
    every = np.arange(len(grid["tau"]))
    # Shares take turns at the time scales, less the shortest, which are white noise already.
    parts = [
        every[len(WHITE_TAUS) + k % 2 : n_taus - 1 : 2] if n_taus > 8 else every[:n_taus]
        for k in range(len(JITTER_SHARES))
    ]
    parts = [every, *parts, every[n_taus:]]
    shares = np.repeat([0, *JITTER_SHARES, OSCILLATING_SHARE], [len(part) for part in parts])
    return {name: value[np.concatenate(parts)] for name, value in grid.items()}, shares[:, None]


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
    top, levels = space.facts.max_frequency, space.plan.frequency_levels
    blocks: list[tuple[Any, Any]] = [(taus, 0.0), (taus, top), (taus, top / 2)]
    for level in range(2, levels + 1):
        count = 2**level
        blocks.append((count / (2 * np.pi * top), top * (np.arange(count)[:, None] + 0.5) / count))
    finest = 2**levels / (2 * np.pi * top)
    peaks = _periodogram_peaks(space, rows, excess)
    for tau in geometric(2.5 * finest, 5 * jnp.maximum(space.scales.span, 2 * finest), PEAK_TAUS):
        blocks.append((tau, peaks))
    if space.plan.searched["frequency"].sign_matters:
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
    last = space.facts.max_frequency / step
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
