"""Periodograms of many curves on long grids, as tiles of one shape.

A tile is one curve on a run of consecutive frequencies. Kernels are vmapped over tiles, so one
compilation serves any grid and any number of curves, and each FFT is small enough to stay in cache.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from aits_jax.compute.batching import capacity_for
from aits_jax.compute.devices import Machine, run_jobs
from aits_jax.data.points import offsets_of
from aits_jax.spectra.grid import Grid

# Each makes an FFT of 5 times a power of two. Beside it, the time per frequency on a CPU, in units
# of the time to spread one point.
WIDTHS = {6400: 0.8, 25_600: 1.0, 102_400: 1.7, 409_600: 1.9, 1_638_400: 2.1}
CPU_FREQUENCIES = 102_400  # per call
BYTES_PER_FREQUENCY = 256
GPU_FREQUENCIES = 2**25  # per call


class Tiling(NamedTuple):
    """A compiled shape: `kernel(inputs, first, step, width=, **options)` gives `rows` tiles."""

    kernel: Callable[..., Any]
    capacity: int
    width: int
    rows: int
    options: tuple[tuple[str, Any], ...] = ()
    vmapped: bool = True  # else more rows would only take longer


class Spectrum(ABC):
    """One curve, prepared for one kind of periodogram."""

    scale = 1.0  # from the kernel's values to power
    may_need_direct = False  # whether the kernel gives -1 where only direct sums will do

    @abstractmethod
    def tiling(self, size: int, machine: Machine) -> Tiling:
        """The best shape for a grid of this size, with the rows that suit a CPU."""

    @abstractmethod
    def inputs(self, capacity: int) -> Any:
        """The kernel's arrays for this curve."""

    @abstractmethod
    def direct_block(self, frequency: np.ndarray) -> np.ndarray:
        """The power at a fixed number of frequencies, by plain float64 sums."""

    def finish(self, tile: np.ndarray, grid: Grid) -> np.ndarray:
        """The power on `grid`, from what the kernel returned for it."""
        power = tile if self.scale == 1 else tile * np.float32(self.scale)
        if self.may_need_direct and power.min() < 0:
            power, doubtful = power.copy(), np.flatnonzero(power < 0)
            power[doubtful] = self.direct(grid.at(doubtful))
        return power

    def direct(self, frequency: np.ndarray, block: int = 128) -> np.ndarray:
        """The power at any frequencies."""
        padded = np.pad(frequency, (0, -len(frequency) % block)).reshape(-1, block)
        return np.concatenate([self.direct_block(part) for part in padded])[: len(frequency)]


class Piece(NamedTuple):
    """A run of tiles: `grid` is the part of curve `key`'s grid that begins at index `start`."""

    key: int
    start: int
    n_tiles: int
    grid: Grid
    spectrum: Spectrum
    inputs: Any
    row: int  # its first, among the tiles of one call

    def power(self, tiles: Any) -> np.ndarray:
        """On the host, from the tiles of its call."""
        run = np.asarray(tiles)[self.row :].ravel()[: self.grid.size]
        return self.spectrum.finish(run, self.grid)


def width_for(size: float) -> int:
    """The narrowest tile that holds `size` frequencies, or the widest."""
    return next((width for width in WIDTHS if width >= size), max(WIDTHS))


def rows_for(width: int) -> int:
    return max(CPU_FREQUENCIES // width, 1)


def padded_to(capacity: int, *columns: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(columns), capacity))
    padded[:, : len(columns[0])] = columns
    return padded


def tiled_power(
    curves: Iterable[tuple[int, Spectrum, Grid]],
    machine: Machine,
    digest: Callable[[Piece, Any], Any],
) -> Iterator[tuple[Piece, Any]]:
    """Each piece, in no set order, with `digest(piece, tiles)` as computed by a worker.

    `tiles` are all those of the piece's call, still on the device.
    """

    def work(job: tuple[Tiling, list[Piece]]) -> list[tuple[Piece, Any]]:
        tiling, pieces = job
        bounds = offsets_of(np.array([piece.n_tiles for piece in pieces]))
        # Spare rows repeat the last tile.
        row = np.minimum(np.arange(tiling.rows), bounds[-1] - 1)
        owner = np.searchsorted(bounds, row, side="right") - 1
        inputs = jax.tree.map(lambda *parts: np.array(parts)[owner], *(p.inputs for p in pieces))
        first, step = np.array([piece.grid[:2] for piece in pieces])[owner].T
        first = first + step * tiling.width * (row - bounds[owner])
        tiles = tiling.kernel(inputs, first, step, width=tiling.width, **dict(tiling.options))
        jax.block_until_ready(tiles)
        return [(piece, digest(piece, tiles)) for piece in pieces]

    ahead = 8 if machine.is_cpu else 1  # a GPU's calls are large
    for results in run_jobs(work, _jobs(curves, machine), machine, ahead):
        yield from results


def _jobs(
    curves: Iterable[tuple[int, Spectrum, Grid]], machine: Machine
) -> Iterator[tuple[Tiling, list[Piece]]]:
    waiting: dict[Tiling, list[Piece]] = defaultdict(list)
    for key, spectrum, grid in curves:
        tiling = spectrum.tiling(grid.size, machine)
        if tiling.vmapped and not machine.is_cpu:
            cells = min(machine.chunk_bytes // BYTES_PER_FREQUENCY, GPU_FREQUENCIES)
            tiling = tiling._replace(rows=max(cells // max(tiling.width, 4 * tiling.capacity), 1))
        inputs = spectrum.inputs(tiling.capacity)
        start = 0
        while start < grid.size:
            row = sum(piece.n_tiles for piece in waiting[tiling])
            room = tiling.rows - row
            part = Grid(grid.at(start), grid.step, min(room * tiling.width, grid.size - start))
            n_tiles = -(-part.size // tiling.width)
            waiting[tiling].append(Piece(key, start, n_tiles, part, spectrum, inputs, row))
            start += part.size
            if n_tiles == room:
                yield tiling, waiting.pop(tiling)
    for tiling, pieces in waiting.items():
        needed = capacity_for(sum(piece.n_tiles for piece in pieces), smallest=16)
        yield tiling._replace(rows=min(tiling.rows, needed)), pieces
