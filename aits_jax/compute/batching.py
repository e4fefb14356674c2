"""Ragged curves as a few rectangular shapes, so that few compilations serve any survey."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from aits_jax.compute.devices import Machine
from aits_jax.compute.linear import namespace_of
from aits_jax.data.points import Points

CPU_LANES = 32  # narrower loops are not vectorised; in wider ones more wait for the slowest
HEAVY_CPU_LANES = 16  # for work that runs dozens of filters on each curve at once
CPU_ROWS = 4096  # per call: several short groups share its overhead and its working memory
GPU_LANES = 2**14
MANY_CURVES = 8  # fewer go one at a time


class Batch(NamedTuple):
    """Curves side by side, [capacity, lanes]. Rows from `counts` on hold nothing of meaning."""

    time: Any
    value: Any
    error: Any
    counts: Any
    band: Any = None  # each point's index, if a lane is an object with several bands

    @property
    def mask(self) -> Any:
        """True where a row holds a point."""
        index = namespace_of(self.time).arange(len(self.time))
        return index.reshape(-1, *[1] * np.ndim(self.counts)) < self.counts


class Chunk(NamedTuple):
    """The curves of one kernel call, which takes them a group of `lanes` at a time."""

    curves: np.ndarray
    groups: int
    capacity: int
    lanes: int


def capacity_for(count: int, smallest: int = 512) -> int:
    """The length bucket. Buckets can be coarse because filters stop at the last real row."""
    capacity = smallest
    while capacity < count:
        capacity *= 4
    return capacity


def plan_chunks(
    counts: np.ndarray,
    curves: np.ndarray,
    machine: Machine,
    bytes_per_point: int,
    bytes_per_curve: int = 0,
    as_for: int | None = None,
) -> Iterator[Chunk]:
    """Divide `curves` so that neighbours have nearly the same length, longest first.

    Work with memory of its own for each curve is slow enough to take a group at a time, and for
    spare lanes to cost more than separate calls. Shapes are those for `as_for` curves, if given.
    """
    total = as_for or len(curves)
    ordered = curves[np.argsort(-counts[curves], kind="stable")]
    widest, fewest = (
        (HEAVY_CPU_LANES, HEAVY_CPU_LANES) if bytes_per_curve else (CPU_LANES, MANY_CURVES)
    )
    if not machine.is_cpu:
        widest, fewest = min(capacity_for(total, 256), GPU_LANES), MANY_CURVES
    start = 0
    while start < len(ordered):
        capacity = capacity_for(counts[ordered[start]])
        fitting = machine.chunk_bytes // (bytes_per_point * capacity + bytes_per_curve)
        lanes = min(widest, 1 << max(fitting.bit_length() - 1, 0))
        if (total < fewest and not machine.always_wide) or (machine.is_cpu and lanes < widest):
            lanes = 1
        shares_a_call = machine.is_cpu and lanes > 1 and not bytes_per_curve
        groups = max(CPU_ROWS // capacity, 1) if shares_a_call else 1
        # Calls shrink towards the end, so that the workers finish together.
        share = (len(ordered) - start) // (2 * machine.workers * lanes)
        size = lanes * min(groups, max(share, 1))
        yield Chunk(ordered[start : start + size], groups, capacity, lanes)
        start += size


def packer_for(machine: Machine) -> Callable[[Points, Chunk], Batch]:
    """What turns a chunk into a kernel's arrays, which have the groups on an extra leading axis."""
    return Packer().pack if machine.is_cpu else _upload


def _upload(points: Points, chunk: Chunk) -> Batch:
    """The host only copies whole rows; a GPU transposes and pads them in a fraction of the time."""
    curves = np.resize(chunk.curves, chunk.lanes)
    starts, counts, step = points.offsets[curves], points.counts[curves], chunk.capacity // 8
    length = min(-(-counts.max() // step) * step, len(points.time))
    columns = [_upright(_runs(flat, starts, length), chunk.capacity) for flat in _flats(points)]
    return Batch(columns[0], columns[1], columns[2], counts[None], *columns[3:])


@partial(jax.jit, static_argnums=1)
def _upright(runs: jax.Array, capacity: int) -> jax.Array:
    return jnp.pad(runs.T, ((0, capacity - runs.shape[1]), (0, 0)))[None]


def _flats(points: Points) -> list[np.ndarray]:
    flats = [points.time, points.mag, points.magerr]
    return flats if points.band is None else [*flats, points.band]


class Packer(threading.local):
    """Pads chunks into memory that each thread reuses: fresh pages would cost more than a fit."""

    buffer = np.empty(0)

    def pack(self, points: Points, chunk: Chunk) -> Batch:
        """The arrays are valid until this thread's next call."""
        flats = _flats(points)
        shape = (len(flats), chunk.groups, chunk.capacity, chunk.lanes)
        if len(self.buffer) < prod(shape) + 8:
            self.buffer = np.zeros(prod(shape) + 8)
        # JAX on CPU reads an array in place if it starts on a 64-byte boundary.
        columns = self.buffer[-self.buffer.ctypes.data % 64 // 8 :][: prod(shape)].reshape(shape)
        counts = np.zeros((chunk.groups, chunk.lanes), dtype=np.int64)
        for group, start in enumerate(range(0, len(chunk.curves), chunk.lanes)):
            # Spare lanes repeat curves, so that every lane holds a valid problem.
            curves = np.resize(chunk.curves[start : start + chunk.lanes], chunk.lanes)
            counts[group] = points.counts[curves]
            for flat, column in zip(flats, columns, strict=True):
                runs = _runs(flat, points.offsets[curves], counts[group].max())
                column[group, : runs.shape[1]] = runs.T
        return Batch(columns[0], columns[1], columns[2], counts, *columns[3:])


def _runs(flat: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """`length` values from each start, copied as whole rows: far sooner than one by one."""
    last = len(flat) - length
    windows = np.lib.stride_tricks.as_strided(flat, (last + 1, length), flat.strides * 2)
    runs = windows[np.minimum(starts, last)]
    for row in np.flatnonzero(starts > last):
        runs[row] = np.roll(runs[row], last - starts[row])
    return runs


def side_by_side(points: Points) -> Batch:
    """All the curves as one group."""
    chunk = Chunk(np.arange(len(points)), 1, points.counts.max(), len(points))
    return jax.tree.map(lambda column: column[0], Packer().pack(points, chunk))


def map_groups(function: Callable[[Batch], jax.Array], packed: Batch, fields: int) -> jax.Array:
    """`function`, giving [fields, lanes], on each group that holds curves: [fields, all lanes]."""
    groups, lanes = packed.counts.shape

    def fill(group: jax.Array, results: jax.Array) -> jax.Array:
        return results.at[:, group].set(function(jax.tree.map(lambda x: x[group], packed)))

    filled = (packed.counts[:, 0] > 0).sum()
    return lax.fori_loop(0, filled, fill, jnp.zeros((fields, groups, lanes))).reshape(fields, -1)
