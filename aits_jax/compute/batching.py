"""Ragged curves as a few rectangular shapes, so that few compilations serve any survey."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.devices import Machine
from aits_jax.data.points import Points

CPU_LANES = 64  # narrower loops are not vectorised; wider ones leave the first-level cache
GPU_LANES = 2**16
BYTES_PER_CELL = 128  # a kernel's working copies of one padded point


class Padded(NamedTuple):
    """Curves side by side, [capacity, lanes]. Rows from `counts` on hold nothing of meaning."""

    time: Any
    mag: Any
    magerr: Any
    counts: Any


class Chunk(NamedTuple):
    """Which curves share one kernel call, and the shape that they are padded to."""

    curves: np.ndarray
    capacity: int
    lanes: int


def capacity_for(count: int, smallest: int = 512) -> int:
    """The length bucket. Buckets can be coarse because filters stop at the last real row."""
    capacity = smallest
    while capacity < count:
        capacity *= 4
    return capacity


def plan_chunks(counts: np.ndarray, curves: np.ndarray, machine: Machine) -> Iterator[Chunk]:
    """Group `curves` so that neighbours have nearly the same length, longest first."""
    ordered = curves[np.argsort(-counts[curves], kind="stable")]
    widest = CPU_LANES if machine.is_cpu else min(capacity_for(len(curves), 256), GPU_LANES)
    start = 0
    while start < len(ordered):
        capacity = capacity_for(counts[ordered[start]])
        fitting = machine.chunk_bytes // (BYTES_PER_CELL * capacity)
        lanes = min(widest, 1 << max(fitting.bit_length() - 1, 0))
        if len(curves) < 8 or (machine.is_cpu and lanes < CPU_LANES):
            lanes = 1
        yield Chunk(ordered[start : start + lanes], capacity, lanes)
        start += lanes


def pad(points: Points, chunk: Chunk) -> Padded:
    """The chunk's curves. Spare lanes repeat them, so that every lane holds a valid problem."""
    curves = np.resize(chunk.curves, chunk.lanes)
    counts = points.counts[curves]
    longest = counts.max()
    index = points.offsets[curves] + np.arange(longest)[:, None]
    columns = []
    for flat in (points.time, points.mag, points.magerr):
        column = _aligned((chunk.capacity, chunk.lanes))
        np.take(flat, index, out=column[:longest], mode="clip")
        columns.append(column)
    return Padded(columns[0], columns[1], columns[2], counts)


def _aligned(shape: tuple[int, int]) -> np.ndarray:
    """Zeros that start on a 64-byte boundary, which JAX on CPU uses without copying."""
    raw = np.zeros(shape[0] * shape[1] + 8)
    start = -raw.ctypes.data % 64 // 8
    return raw[start : start + shape[0] * shape[1]].reshape(shape)
