"""Periodograms of many curves on long grids, as tiles of one shape.

A tile is one curve on a run of consecutive frequencies. Kernels are vmapped over tiles, so one
compilation serves any grid and any number of curves, and each FFT is small enough to stay in cache.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from aits_jax.compute.devices import Machine, run_jobs
from aits_jax.compute.kernels import Kernel
from aits_jax.spectra.grid import Grid

WIDTHS = tuple(6400 * 4**k for k in range(5))  # each makes an FFT of 5 times a power of two
BYTES_PER_FREQUENCY = 256
GPU_FREQUENCIES = 2**25  # per call


class Tiling(NamedTuple):
    """A compiled shape: `kernel(inputs, first, step, width=, **options)` on `rows` tiles."""

    kernel: Kernel
    capacity: int
    width: int
    rows: int
    options: tuple[tuple[str, Any], ...] = ()


class Spectrum(ABC):
    """One curve, prepared for one kind of periodogram."""

    @abstractmethod
    def tiling(self, size: int, machine: Machine) -> Tiling:
        """The best shape on a CPU for a grid of this size."""

    @abstractmethod
    def inputs(self, capacity: int) -> Any:
        """The kernel's arrays for this curve."""

    @abstractmethod
    def direct_block(self, frequency: np.ndarray) -> np.ndarray:
        """The power at a fixed number of frequencies, by plain float64 sums."""

    @abstractmethod
    def finish(self, tile: np.ndarray, grid: Grid) -> np.ndarray:
        """The power on `grid`, from what the kernel returned for it."""

    def direct(self, frequency: np.ndarray, block: int = 128) -> np.ndarray:
        """The power at any frequencies."""
        padded = np.pad(frequency, (0, -len(frequency) % block)).reshape(-1, block)
        return np.concatenate([self.direct_block(part) for part in padded])[: len(frequency)]


class Piece(NamedTuple):
    """A tile: `grid` is the part of curve `key`'s grid that begins at index `start`."""

    key: int
    start: int
    grid: Grid
    spectrum: Spectrum
    inputs: Any


def width_for(size: float) -> int:
    """The narrowest tile that holds `size` frequencies, or the widest."""
    return next((width for width in WIDTHS if width >= size), WIDTHS[-1])


def padded_to(capacity: int, *columns: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(columns), capacity))
    padded[:, : len(columns[0])] = columns
    return padded


def tiled_power(
    curves: Iterable[tuple[int, Spectrum, Grid]], machine: Machine, digest: Any
) -> Iterator[tuple[Piece, Any]]:
    """Each tile, in no set order, with `digest(piece, power)` as computed by a worker."""

    def work(job: tuple[Tiling, list[Piece]]) -> list[tuple[Piece, Any]]:
        tiling, pieces = job
        rows = pieces + pieces[-1:] * (tiling.rows - len(pieces))
        inputs = jax.tree.map(lambda *parts: np.stack(parts), *(piece.inputs for piece in rows))
        first, step = np.array([piece.grid[:2] for piece in rows]).T
        tiles = tiling.kernel(inputs, first, step, width=tiling.width, **dict(tiling.options))
        return [
            (piece, digest(piece, piece.spectrum.finish(tile[: piece.grid.size], piece.grid)))
            for piece, tile in zip(pieces, tiles, strict=False)
        ]

    for results in run_jobs(work, _jobs(curves, machine), machine):
        yield from results


def _jobs(
    curves: Iterable[tuple[int, Spectrum, Grid]], machine: Machine
) -> Iterator[tuple[Tiling, list[Piece]]]:
    waiting: dict[Tiling, list[Piece]] = defaultdict(list)
    for key, spectrum, grid in curves:
        tiling = spectrum.tiling(grid.size, machine)
        if not machine.is_cpu:
            cells = min(machine.chunk_bytes // BYTES_PER_FREQUENCY, GPU_FREQUENCIES)
            tiling = tiling._replace(rows=max(cells // max(tiling.width, 16 * tiling.capacity), 1))
        inputs = spectrum.inputs(tiling.capacity)
        for start in range(0, grid.size, tiling.width):
            part = Grid(grid.at(start), grid.step, min(tiling.width, grid.size - start))
            waiting[tiling].append(Piece(key, start, part, spectrum, inputs))
            if len(waiting[tiling]) == tiling.rows:
                yield tiling, waiting.pop(tiling)
    yield from waiting.items()
