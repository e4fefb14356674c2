"""The highest distinct peaks of a spectrum, or of its sums over harmonics, found where it lies.

On an accelerator kernels do this. A CPU's memory is NumPy's too, which takes half XLA's time here.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compute.kernels import Kernel
from aits_jax.compute.linear import namespace_of
from aits_jax.compute.peaks import Peaks, maxima, top_peaks
from aits_jax.spectra.grid import Grid
from aits_jax.spectra.whole import Power

MOST_PEAKS = 25
STRIDES = 256
HIGHEST_HARMONIC = 40.0  # per day; faster stars are nearly sinusoidal
SLOW_EDGES = np.r_[0, np.geomspace(30, 3000, 13)].astype(int)
LOCAL = 1024  # grid points over which a spectrum's level is measured


def highest_peaks(
    power: Power,
    count: int,
    separation: float,
    limits: tuple[float, float] = (0, np.inf),
    knee: float | None = None,
) -> np.ndarray:
    """Up to `count` rows of frequency and height between the `limits`, which can be peaks too.

    Given a `knee`, the height is the power less ln(1 + frequency / knee).
    """
    grid = power.grid
    first, last = ((end - grid.first) / grid.step for end in limits)
    first, last = max(int(np.ceil(first - 1e-6)), 0), int(min(last, grid.size - 1))
    tilt = None if knee is None else np.array([knee + grid.first, grid.step], np.float32) / knee
    query = power.values, first, last, separation / grid.step, tilt
    position, height = _peaks_on_host(*query, count) if power.is_on_host else find_peaks(*query)
    return np.column_stack([grid.at(position), height])[height > -np.inf][:count]


def _tilted(values: Any, tilt: Any) -> Any:
    xp = namespace_of(values)
    if tilt is None:
        return values
    return values - xp.log(tilt[0] + tilt[1] * xp.arange(len(values), dtype=np.float32))


@Kernel
def find_peaks(values: Array, first: Array, last: Array, separation: Array, tilt: Any) -> Peaks:
    index = jnp.arange(len(values))
    heights = jnp.where((index >= first) & (index <= last), _tilted(values, tilt), -np.inf)
    found = top_peaks(jnp.pad(heights, 1, constant_values=-np.inf), MOST_PEAKS, separation)
    return found._replace(position=found.position - 1)


def _peaks_on_host(
    values: np.ndarray, first: int, last: int, separation: float, tilt: Any, count: int
) -> Peaks:
    heights = _tilted(values, tilt)[first : max(last + 1, 0)]
    width = len(heights) // STRIDES
    # Each of these is the highest of some points, so enough points lie above the lowest one kept.
    tops = heights[: STRIDES * width].reshape(STRIDES, width).max(0, initial=-np.inf)
    # A few broad peaks may hold all the high points.
    for enough in (16 * count, len(tops)):
        threshold = np.partition(tops, -enough)[-enough] if len(tops) > enough else -np.inf
        index = np.flatnonzero(heights >= threshold)[:, None]
        around = index + np.arange(-1, 2)
        is_inside = (around >= 0) & (around < len(heights))
        shift, height = maxima(np.where(is_inside, heights.take(around, mode="clip"), -np.inf))
        order = np.argsort(-height[:, 0], kind="stable")[: (height > -np.inf).sum()]
        position, height = (first + index + shift)[order, 0], height[order, 0]
        kept = apart(position, separation, count)
        if len(kept) == count:
            break
    return Peaks(position[kept], height[kept])


def flattened(power: Power) -> Power:
    """The power over its local mean, so that red noise no longer favours low frequencies."""
    function = _flattened if power.is_on_host else flatten.launch
    return Power(function(power.values, power.grid.size), power.grid)


def _flattened(values: Any, size: Any) -> Any:
    xp = namespace_of(values)
    stretches = xp.pad(values, (0, -len(values) % LOCAL)).reshape(-1, LOCAL)
    # A last stretch of up to half the usual length joins the one before.
    last, sums = xp.maximum(size - LOCAL // 2 - 1, 0) // LOCAL, stretches.sum(1)
    is_last = xp.arange(len(sums)) >= last
    means = xp.where(is_last, (sums * is_last).sum() / (size - last * LOCAL), sums / LOCAL)
    return (stretches * (1 / (means + 1e-30)).astype(np.float32)[:, None]).ravel()[: len(values)]


flatten = Kernel(_flattened)


def harmonic_sums(power: Power, harmonics: int) -> Power:
    """The sum over each frequency's first harmonics, from a grid that starts one step from zero.

    A narrow eclipse spreads its power over many. The sum's peaks are narrower, and its grid finer.
    """
    step, finer = power.grid.step, max(harmonics // 2, 2)
    used = min(power.grid.size, int(HIGHEST_HARMONIC / step))
    grid = Grid(0.0, step / finer, finer * max((used + 1) // harmonics - 1, 0))
    if power.is_on_host:
        return Power(_summed(power.values[:used], harmonics=harmonics, finer=finer), grid)
    return Power(sum_harmonics.launch(power.values, harmonics=harmonics, finer=finer), grid)


def _summed(values: Any, *, harmonics: int, finer: int) -> Any:
    xp = namespace_of(values)
    values, parts = xp.concatenate([np.zeros(1, np.float32), values]), []
    size = max(len(values) // harmonics - 1, 0)
    for part in range(finer):
        total = xp.zeros(size, np.float32)
        for k in range(1, harmonics + 1):
            total += values[round(part * k / finer) :: k][:size]
        parts.append(total)
    return xp.stack(parts, 1).ravel()


@Kernel
def sum_harmonics(values: Array, **static: int) -> Array:
    """Padded to the same length, so that `find_peaks` is not compiled anew."""
    sums = _summed(values, **static)
    return jnp.pad(sums, (0, len(values) - len(sums)))


def slow_end(power: Power) -> Power:
    """The first few thousand points over their running median, which can follow a steep slope."""
    size = min(power.grid.size, SLOW_EDGES[-1])
    values = np.asarray(power.values[: SLOW_EDGES[-1]])[:size]
    blocks = list(pairwise([*SLOW_EDGES[: np.searchsorted(SLOW_EDGES, size)].tolist(), size]))
    levels = [np.sort(values[a:b])[(b - a) // 2] + 1e-30 for a, b in blocks]
    level = np.interp(np.log(np.arange(1, size + 1)), np.log(np.mean(blocks, 1)), np.log(levels))
    return Power(values * np.exp(-level), power.grid._replace(size=size))


def apart(frequencies: Iterable[float], separation: float, count: int) -> list[int]:
    """The positions of the first `count` frequencies that are not near an earlier such one."""
    kept: list[int] = []
    taken: dict[int, float] = {}  # by cell of one separation
    for position, frequency in enumerate(map(float, frequencies)):
        cell = int(frequency / separation)
        if all(abs(taken.get(cell + k, -np.inf) - frequency) > separation for k in (-1, 0, 1)):
            kept.append(position)
            taken[cell] = frequency
            if len(kept) == count:
                break
    return kept
