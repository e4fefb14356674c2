"""The periodic model's columns inside a kernel, and how such kernels are run over objects."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial, wraps
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.devices import Machine, run_jobs
from aits_jax.compute.elementary import cos_sin
from aits_jax.compute.kernels import Kernel
from aits_jax.search.pooling import BLOCK, Columns

HARMONICS = 16
ORDER = np.repeat(np.arange(1, HARMONICS + 1), 2)  # of each periodic column
GPU_POINTS = 2**20  # per call


def over_blocks(step: Callable[[Any, Columns], Any], carry: Any, curve: Columns) -> Any:
    """Fold `step` over blocks of points. A block's `count` marks those of its points that exist."""

    def advance(index: Array, carry: Any) -> Any:
        start = index * BLOCK
        block = (lax.dynamic_slice_in_dim(column, start, BLOCK) for column in curve[:-1])
        return step(carry, Columns._make([*block, start + jnp.arange(BLOCK) < curve.count]))

    return lax.fori_loop(0, (curve.count + BLOCK - 1) // BLOCK, advance, carry)


def design(block: Columns, half_span: Array, frequency: Array, offsets: int) -> Array:
    """Each band's offset, a slope, then cos and sin of each harmonic: [lane, column, point]."""
    level = jnp.concatenate(
        [block.band == np.arange(offsets)[:, None], block.time[None] / half_span]
    )
    turns = frequency[:, None, None] * ORDER[:, None] * block.time
    waves = cos_sin(turns - np.tile([0, 0.25], HARMONICS)[:, None])[0]
    return jnp.concatenate([jnp.broadcast_to(level, (len(frequency), *level.shape)), waves], 1)


def gram(columns: Array) -> Array:
    """Products of every two columns, summed over points: [lane, column, column]."""
    return jnp.einsum("lip,ljp->lij", columns, columns)


def object_kernel(function: Callable[..., Any]) -> Kernel:
    """A kernel that takes a leading axis of objects, from a function of one object."""

    @wraps(function)
    def batched(*arrays: Any, **static: Any) -> Any:
        if len(arrays[0].count) > 1:
            return jax.vmap(partial(function, **static))(*arrays)
        result = function(*jax.tree.map(lambda x: x[0], arrays), **static)
        return jax.tree.map(lambda x: x[None], result)

    return Kernel(batched, quick_compilation=True)


def each_object(
    kernel: Kernel, calls: Sequence[tuple[tuple[Any, ...], dict[str, Any]]], machine: Machine
) -> list[Any]:
    """The kernel's result for each object's arguments (`Columns` first) and static options."""
    alike: dict[Any, list[int]] = defaultdict(list)
    for index, (arrays, static) in enumerate(calls):
        alike[len(arrays[0].time), *static.items()].append(index)

    def jobs() -> Iterator[tuple[list[int], int]]:
        for (capacity, *_), members in alike.items():
            size = 1 if machine.is_cpu or len(calls) < 8 else max(GPU_POINTS // capacity, 1)
            yield from ((members[at : at + size], size) for at in range(0, len(members), size))

    def work(job: tuple[list[int], int]) -> tuple[list[int], Any]:
        members, size = job
        arrays = [calls[index][0] for index in np.resize(members, size)]
        stacked = jax.tree.map(lambda *parts: np.array(parts), *arrays)
        return members, kernel(*stacked, **calls[members[0]][1])

    results: list[Any] = [None] * len(calls)
    for members, found in run_jobs(work, jobs(), machine):
        for row, index in enumerate(members):
            results[index] = jax.tree.map(lambda x, row=row: x[row], found)
    return results
