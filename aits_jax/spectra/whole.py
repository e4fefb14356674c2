"""Whole spectra that stay on the device, so that only what is read from them comes back."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import capacity_for
from aits_jax.compute.devices import Machine, run_jobs
from aits_jax.compute.kernels import Kernel
from aits_jax.spectra.grid import Grid
from aits_jax.spectra.tiles import Piece, Spectrum, tiled_power

Found = TypeVar("Found")

SMALLEST_CAPACITY = 2**20  # the default range over 11 years
MENDED_AT_ONCE = 1024


class Power(NamedTuple):
    """The power on `grid`. On an accelerator, `values` are padded to one of a few lengths."""

    values: Any
    grid: Grid

    @property
    def is_on_host(self) -> bool:
        return isinstance(self.values, np.ndarray)


def map_spectra(
    count: int,
    task: Callable[[int], tuple[Spectrum, Grid]],
    read: Callable[[int, Power], Found],
    machine: Machine,
) -> list[Found]:
    """`read(key, power)` for the task of each key below `count`."""
    grids: dict[int, Grid] = {}
    join = _join_on_host if machine.is_cpu else _join_on_device

    def started() -> Iterator[tuple[int, Spectrum, Grid]]:
        for key in range(count):
            spectrum, grids[key] = task(key)
            yield key, spectrum, grids[key]

    def finished() -> Iterator[tuple[int, list[tuple[Piece, Any]]]]:
        parts = defaultdict(list)
        for piece, tiles in tiled_power(started(), machine, lambda _, tiles: tiles):
            parts[piece.key].append((piece, tiles))
            if sum(part.grid.size for part, _ in parts[piece.key]) == grids[piece.key].size:
                yield piece.key, parts.pop(piece.key)

    def work(job: tuple[int, list[tuple[Piece, Any]]]) -> tuple[int, Found]:
        key, parts = job
        return key, read(key, Power(join(parts, grids[key]), grids[key]))

    found = dict(run_jobs(work, finished(), machine, ahead=1))
    return [found[key] for key in range(count)]


def _join_on_host(parts: list[tuple[Piece, Any]], grid: Grid) -> np.ndarray:
    return np.concatenate([piece.power(tiles) for piece, tiles in parts], dtype=np.float32)


def _join_on_device(parts: list[tuple[Piece, Any]], grid: Grid) -> Array:
    """What `Piece.power` does on the host. Past the grid the values are zero."""
    values = jnp.zeros(capacity_for(grid.size, SMALLEST_CAPACITY), np.float32)
    for piece, tiles in parts:
        spectrum = piece.spectrum
        where = piece.row, piece.start, piece.grid.size
        values = place_tiles.launch(values, tiles, spectrum.scale, *where)
    while spectrum.may_need_direct:
        index, is_doubtful = doubtful_points(values)
        if not is_doubtful.any():
            break
        exact = spectrum.direct(grid.at(index[is_doubtful]))
        values = values.at[np.resize(index[is_doubtful], len(index))].set(
            np.resize(exact.astype(np.float32).clip(0), len(index))
        )
    return values


@Kernel
def place_tiles(values: Array, tiles: Array, scale: Any, row: Any, start: Any, size: Any) -> Array:
    index = jnp.arange(len(values)) - start
    placed = scale * tiles.ravel().at[row * tiles.shape[1] + index].get(mode="clip")
    return jnp.where((index >= 0) & (index < size), placed.astype(np.float32), values)


@Kernel
def doubtful_points(values: Array) -> tuple[Array, Array]:
    marks, index = lax.top_k((values < 0).astype(np.float32), MENDED_AT_ONCE)
    return index, marks > 0
