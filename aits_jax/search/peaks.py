"""A periodogram's highest distinct peaks."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from aits_jax.compute.devices import Machine
from aits_jax.spectra.grid import Grid
from aits_jax.spectra.tiles import Piece, Spectrum, tiled_power

STRIDES = 256
HIGHEST_HARMONIC = 40.0  # per day; faster stars are nearly sinusoidal
SLOW_EDGES = np.r_[0, np.geomspace(30, 3000, 13)].astype(int)
LOCAL = 1024  # grid points over which a spectrum's level is measured


def spectra(
    count: int, task: Callable[[int], tuple[Spectrum, Grid]], machine: Machine
) -> Iterator[tuple[int, np.ndarray, Grid]]:
    """The key, power and grid of each task below `count`, as soon as its last tile is done."""
    unfinished: dict[int, tuple[np.ndarray, Grid]] = {}
    missing: dict[int, int] = {}

    def started() -> Iterator[tuple[int, Spectrum, Grid]]:
        for key in range(count):
            spectrum, grid = task(key)
            unfinished[key], missing[key] = (np.empty(grid.size, np.float32), grid), grid.size
            yield key, spectrum, grid

    def store(piece: Piece, tile: np.ndarray) -> None:
        unfinished[piece.key][0][piece.start : piece.start + len(tile)] = tile

    for piece, _ in tiled_power(started(), machine, store):
        missing[piece.key] -= piece.grid.size
        if not missing[piece.key]:
            yield piece.key, *unfinished.pop(piece.key)


def highest_peaks(power: np.ndarray, grid: Grid, separation: float, count: int) -> np.ndarray:
    """Up to `count` rows of frequency and power, read between grid points by a parabola."""
    whole = len(power) // STRIDES * STRIDES
    # Each of these is the highest of some points, so enough points lie above the lowest one kept.
    tops = power[:whole].reshape(STRIDES, whole // STRIDES).max(0, initial=-np.inf)
    enough = 16 * count
    threshold = np.partition(tops, -enough)[-enough] if len(tops) > enough else -np.inf
    while True:
        peaks = _distinct(_maxima(power, grid, threshold), separation, count)
        if len(peaks) == count or threshold == -np.inf:
            return peaks
        threshold = -np.inf  # a few broad peaks held all the high points


def _maxima(power: np.ndarray, grid: Grid, threshold: float) -> np.ndarray:
    """An end of the grid counts as a maximum."""
    index = np.flatnonzero(power >= threshold)
    around = np.clip(index + np.array([[-1], [0], [1]]), 0, len(power) - 1)
    below, middle, above = power[around].astype(np.float64)
    is_peak = (middle >= below) & (middle >= above)
    bend = 2 * middle - below - above
    inside = (index > 0) & (index < len(power) - 1) & (bend > 0)
    shift = np.where(inside, (above - below) / (2 * np.where(inside, bend, 1)), 0)
    return np.column_stack([grid.at(index + shift), middle + (above - below) * shift / 4])[is_peak]


def _distinct(peaks: np.ndarray, separation: float, count: int) -> np.ndarray:
    ordered = peaks[np.argsort(-peaks[:, 1], kind="stable")]
    return ordered[apart(ordered[:, 0], separation, count)]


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


def flattened(power: np.ndarray) -> np.ndarray:
    """The power over its local mean, so that red noise no longer favours low frequencies."""
    starts = np.arange(0, max(len(power) - LOCAL // 2, 1), LOCAL)
    sizes = np.diff(starts, append=len(power))
    return power * np.repeat((sizes / (np.add.reduceat(power, starts) + 1e-30)).astype("f4"), sizes)


def slow_end(power: np.ndarray) -> np.ndarray:
    """The first few thousand points over their running median, which can follow a steep slope."""
    edges = [
        *SLOW_EDGES[: np.searchsorted(SLOW_EDGES, len(power))].tolist(),
        min(len(power), SLOW_EDGES[-1]),
    ]
    blocks = [(a, b) for a, b in pairwise(edges) if b > a]
    levels = [np.sort(power[a:b])[(b - a) // 2] + 1e-30 for a, b in blocks]
    level = np.interp(
        np.log(np.arange(1, edges[-1] + 1)), np.log(np.mean(blocks, 1)), np.log(levels)
    )
    return power[: edges[-1]] * np.exp(-level)


def harmonic_sums(power: np.ndarray, grid: Grid, harmonics: int) -> tuple[np.ndarray, Grid]:
    """The sum over each frequency's first harmonics, from a grid that starts one step from zero.

    A narrow eclipse spreads its power over many. The sum's peaks are narrower, and its grid finer.
    """
    power = np.r_[np.float32(0), power[: int(HIGHEST_HARMONIC / grid.step)]]
    size, finer = max(len(power) // harmonics - 1, 0), max(harmonics // 2, 2)
    sums = np.zeros((finer, size), np.float32)
    for part, total in enumerate(sums):
        for k in range(1, harmonics + 1):
            total += power[round(part * k / finer) :: k][:size]
    return sums.T.ravel(), Grid(0.0, grid.step / finer, sums.size)
