"""The batcher: ragged curves as a few rectangular shapes, so that few compilations serve all.

@curve_kernel
def scatter(curve: Batch, level: Array) -> Array:
    return jnp.where(curve.mask, abs(curve.value - level), 0).sum() / curve.counts

found = map_curves(scatter, points, machine, levels)  # a value for each curve
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial, wraps
from math import prod
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from aits_jax.compute.devices import Machine, Progress, run_jobs
from aits_jax.compute.kernels import Kernel
from aits_jax.compute.linear import namespace_of
from aits_jax.data.points import Points

Carry = TypeVar("Carry")

CPU_LANES = 32  # narrower loops are not vectorised; in wider ones more wait for the slowest
HEAVY_CPU_LANES = 16  # for work that runs dozens of filters on each curve at once
CPU_ROWS = 4096  # per call: several short groups share its overhead and its working memory
GPU_LANES = 2**14
MANY_CURVES = 8  # fewer are done sooner one at a time
BLOCK = 128  # points that `over_blocks` takes at a time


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

    def map_columns(self, function: Callable[[Any], Any]) -> "Batch":
        """With `function` applied to each array of points."""
        return jax.tree.map(function, self._replace(counts=None))._replace(counts=self.counts)


class Layout(NamedTuple):
    """What a kernel needs, from which the batcher chooses its shapes."""

    bytes_per_point: int = 4096  # of working memory, for each row of each lane
    bytes_per_curve: int = 0
    cpu_lanes: int = 1
    smallest_capacity: int = 512
    # Whether a Batch has an extra leading axis of groups, for `map_groups`.
    grouped: bool = False


class PerPoint(NamedTuple):
    """Marks a kernel's result [capacity, ...] as having an entry for each point."""

    values: Any


class Chunk(NamedTuple):
    """The curves of one kernel call, which takes them a group of `lanes` at a time."""

    curves: np.ndarray
    groups: int
    capacity: int
    lanes: int


def map_curves(
    kernel: Callable[..., Any],
    points: Points,
    machine: Machine,
    *per_curve: Any,
    blank: Any = None,
    **options: Any,
) -> Any:
    """The results of `stream_curves`, joined: each array has a row for every curve of `points`.

    A `PerPoint` becomes one flat array, like `points.time`. Curves that are left out get `blank`,
    which is one curve's result, or else NaN. With neither a curve nor a `blank`, it gives None.
    """

    def rows_like(one: Any, fill: Any) -> np.ndarray:
        if isinstance(one, PerPoint):
            return np.full((len(points.time), *np.shape(one.values)[1:]), np.nan)
        return np.full((len(points), *np.shape(one)), fill, np.asarray(one).dtype)

    def missing(part: Any) -> np.ndarray:
        one = jax.tree.map(lambda x: x[0], part)
        return rows_like(one, np.nan if jax.tree.leaves(one)[0].dtype.kind in "fc" else 0)

    def store(curves: np.ndarray, part: Any, whole: np.ndarray) -> None:
        if not isinstance(part, PerPoint):
            whole[curves] = part
            return
        for curve, values in zip(curves, part.values, strict=True):
            whole[slice(*points.offsets[curve : curve + 2])] = values[: points.counts[curve]]

    each = partial(jax.tree.map, is_leaf=lambda x: isinstance(x, PerPoint))
    results = each(lambda one: rows_like(one, one), blank)
    for curves, found in stream_curves(kernel, points, machine, *per_curve, **options):
        results = each(missing, found) if results is None else results
        each(partial(store, curves), found, results)
    return results


def stream_curves(
    kernel: Callable[..., Any],
    points: Points,
    machine: Machine,
    *per_curve: Any,
    which: np.ndarray | None = None,
    static: Mapping[str, Any] | None = None,
    layout: Layout = Layout(),  # noqa: B008
    finish: Callable[[np.ndarray, Any], Any] | None = None,
    progress: Progress = None,
) -> Iterator[tuple[np.ndarray, Any]]:
    """For each chunk of the curves `which`: their positions, and their results on the host.

    `kernel(batch, *per_curve, **static)` gets a chunk's Batch, and its rows of the `per_curve`
    arrays. It may launch several kernels, and gives arrays with lanes first. A `static` option
    that is an array has a value for each curve. The worker then calls `finish(positions, results)`.
    """
    which = np.arange(len(points)) if which is None else which
    pack = _Packer().pack if machine.is_cpu else _upload

    def work(job: tuple[Chunk, dict[str, Any]]) -> tuple[np.ndarray, Any]:
        chunk, options = job
        batch = pack(points, chunk, layout.grouped)
        lanes = _repeated(chunk.curves, chunk.groups * chunk.lanes)
        found = kernel(batch, *jax.tree.map(lambda x: x[lanes], per_curve), **options)
        found = jax.tree.map(lambda x: np.asarray(x)[: len(chunk.curves)], found)
        return chunk.curves, finish(chunk.curves, found) if finish else found

    jobs = (
        (chunk, options)
        for curves, options in _alike(which, static or {})
        for chunk in plan_chunks(points.counts, curves, machine, layout)
    )
    done = 0
    # Large results must not pile up while the caller is busy with earlier ones.
    ahead = 8 if not layout.bytes_per_curve else 2 if machine.is_cpu else 1
    for curves, found in run_jobs(work, jobs, machine, ahead):
        yield curves, found
        done += len(curves)
        if progress:
            progress(done / len(which))


def curve_kernel(function: Callable[..., Any]) -> Kernel:
    """A kernel for the batcher, from a function of one curve and its own arguments.

    The function's Batch has no axis of lanes, and holds zeros after its last point.
    """

    def of_one(curve: Batch, *arrays: Any, **static: Any) -> Any:
        cleared = curve.map_columns(lambda column: jnp.where(curve.mask, column, 0))
        return function(cleared, *arrays, **static)

    @wraps(function)
    def of_lanes(batch: Batch, *arrays: Any, **static: Any) -> Any:
        arguments = batch.map_columns(jnp.transpose), *arrays
        if len(batch.counts) > 1:
            return jax.vmap(partial(of_one, **static))(*arguments)
        # Under vmap, loops of a varying length would copy their state at every step.
        result = of_one(*jax.tree.map(lambda x: x[0], arguments), **static)
        return jax.tree.map(lambda x: x[None], result)

    return Kernel(of_lanes, quick_compilation=True)


def over_blocks(step: Callable[[Carry, Batch], Carry], carry: Carry, batch: Batch) -> Carry:
    """Fold `step` over blocks of points, so that the time taken follows the longest curve.

    Each block is a Batch, whose `mask` marks the points that exist.
    """

    def advance(index: jax.Array, carry: Carry) -> Carry:
        start = index * BLOCK
        block = batch.map_columns(lambda column: lax.dynamic_slice_in_dim(column, start, BLOCK))
        return step(carry, block._replace(counts=batch.counts - start))

    return lax.fori_loop(0, (jnp.max(batch.counts) + BLOCK - 1) // BLOCK, advance, carry)


def capacity_for(count: int, smallest: int = 512) -> int:
    """The length bucket. Buckets can be coarse because filters stop at the last real row."""
    capacity = smallest
    while capacity < count:
        capacity *= 4
    return capacity


def _alike(
    curves: np.ndarray, static: Mapping[str, Any]
) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
    """The curves that share each combination of static options."""
    varying = [name for name, option in static.items() if isinstance(option, np.ndarray)]
    if not varying:
        yield curves, dict(static)
        return
    own = static[varying[0]][curves]
    for value in np.unique(own).tolist():
        yield from _alike(curves[own == value], {**static, varying[0]: value})


def plan_chunks(
    counts: np.ndarray, curves: np.ndarray, machine: Machine, layout: Layout
) -> Iterator[Chunk]:
    """Divide `curves` so that neighbours have nearly the same length, longest first."""
    ordered = curves[np.argsort(-counts[curves], kind="stable")]
    widest = layout.cpu_lanes
    if not machine.is_cpu and (widest > 1 or len(curves) >= MANY_CURVES):
        widest = min(capacity_for(len(curves), 256), GPU_LANES)
    start = 0
    while start < len(ordered):
        capacity = capacity_for(counts[ordered[start]], layout.smallest_capacity)
        lane_bytes = layout.bytes_per_point * capacity + layout.bytes_per_curve
        lanes = min(widest, 1 << max((machine.chunk_bytes // lane_bytes).bit_length() - 1, 0))
        if machine.is_cpu and lanes < widest:
            lanes = 1
        shares_a_call = machine.is_cpu and layout.grouped
        groups = max(CPU_ROWS // capacity, 1) if shares_a_call else 1
        # Calls shrink towards the end, so that the workers finish together.
        share = (len(ordered) - start) // (2 * machine.workers * lanes)
        size = lanes * min(groups, max(share, 1))
        yield Chunk(ordered[start : start + size], groups, capacity, lanes)
        start += size


def _upload(points: Points, chunk: Chunk, grouped: bool) -> Batch:
    """The host only copies whole rows; a GPU transposes and pads them in a fraction of the time."""
    curves = _repeated(chunk.curves, chunk.lanes)
    starts, counts, step = points.offsets[curves], points.counts[curves], chunk.capacity // 8
    length = min(-(-counts.max() // step) * step, len(points.time))
    shape = (1,) * grouped + (chunk.capacity, chunk.lanes)
    columns = [_upright(_runs(flat, starts, length), shape) for flat in _flats(points)]
    counts = counts[None] if grouped else counts
    return Batch(columns[0], columns[1], columns[2], counts, *columns[3:])


@partial(jax.jit, static_argnums=1)
def _upright(runs: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return jnp.pad(runs.T, ((0, shape[-2] - runs.shape[1]), (0, 0))).reshape(shape)


def _repeated(curves: np.ndarray, lanes: int) -> np.ndarray:
    """Spare lanes repeat curves, so that every lane holds a valid problem."""
    return curves.take(np.arange(lanes), mode="wrap")


def _flats(points: Points) -> list[np.ndarray]:
    flats = [points.time, points.mag, points.magerr]
    return flats if points.band is None else [*flats, points.band]


class _Packer(threading.local):
    """Pads chunks into memory that each thread reuses: fresh pages would cost more than a fit."""

    buffer = np.empty(0)

    def pack(self, points: Points, chunk: Chunk, grouped: bool = False) -> Batch:
        """The arrays are valid until this thread's next call."""
        flats = _flats(points)
        shape = (len(flats), chunk.groups, chunk.capacity, chunk.lanes)
        if len(self.buffer) < prod(shape) + 8:
            self.buffer = np.zeros(prod(shape) + 8)
        # JAX on CPU reads an array in place if it starts on a 64-byte boundary.
        columns = self.buffer[-self.buffer.ctypes.data % 64 // 8 :][: prod(shape)].reshape(shape)
        counts = np.zeros((chunk.groups, chunk.lanes), dtype=np.int64)
        for group, start in enumerate(range(0, len(chunk.curves), chunk.lanes)):
            curves = _repeated(chunk.curves[start : start + chunk.lanes], chunk.lanes)
            counts[group] = points.counts[curves]
            starts, longest = points.offsets[curves], counts[group].max()
            for flat, column in zip(flats, columns, strict=True):
                column[group, :longest] = _runs(flat, starts, longest).T
        if not grouped:
            columns, counts = columns[:, 0], counts[0]
        return Batch(columns[0], columns[1], columns[2], counts, *columns[3:])


def _runs(flat: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """`length` values from each start, copied as whole rows: far sooner than one by one."""
    last = len(flat) - length
    if len(starts) == 1 and starts[0] <= last:
        return flat[None, starts[0] : starts[0] + length]
    windows = np.lib.stride_tricks.as_strided(flat, (last + 1, length), flat.strides * 2)
    runs = windows[np.minimum(starts, last)]
    for row in np.flatnonzero(starts > last):
        runs[row] = np.roll(runs[row], last - starts[row])
    return runs


def as_one_curve(points: Points, pad: bool = True) -> Batch:
    """The flat arrays as a Batch with no axis of lanes."""
    whole = Batch(points.time, points.mag, points.magerr, len(points.time), points.band)
    return whole.map_columns(to_bucket) if pad else whole


def to_bucket(values: Any) -> Any:
    """Padded with zeros to a power of two, so that a loop over curves compiles only a few times."""
    size = max(64, 1 << (len(values) - 1).bit_length())
    xp = jnp if isinstance(values, jax.core.Tracer) else np
    return xp.concatenate([values, np.zeros(size - len(values), values.dtype)])


def side_by_side(points: Points) -> Batch:
    """All the curves as one group."""
    chunk = Chunk(np.arange(len(points)), 1, points.counts.max(), len(points))
    return _Packer().pack(points, chunk)


def map_groups(function: Callable[[Batch], jax.Array], packed: Batch, fields: int) -> jax.Array:
    """`function`, giving [fields, lanes], on each group that holds curves: [fields, all lanes]."""
    groups, lanes = packed.counts.shape

    def fill(group: jax.Array, results: jax.Array) -> jax.Array:
        return results.at[:, group].set(function(jax.tree.map(lambda x: x[group], packed)))

    filled = (packed.counts[:, 0] > 0).sum()
    return lax.fori_loop(0, filled, fill, jnp.zeros((fields, groups, lanes))).reshape(fields, -1)
