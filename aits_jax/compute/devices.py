"""Where kernels run, and how chunks of work are fed to them."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import jax

from aits_jax.compute.precision import float64
from aits_jax.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")
DeviceLike = Any  # None, a name, a jax.Device or a Machine
# Told the fraction of the work that is done.
Progress = Callable[[float], None] | None
GPU_FEEDERS = 6  # threads


class Machine(NamedTuple):
    """A device and the facts about it that size a chunk."""

    device: Any
    is_cpu: bool
    chunk_bytes: int
    workers: int


def find_machine(device: DeviceLike = None) -> Machine:
    """JAX's default device, or the one named: "cpu", "gpu", "gpu:1" or a `jax.Device`."""
    if isinstance(device, Machine):
        return device
    chosen = device or jax.default_device.value or jax.devices()[0]
    if isinstance(chosen, str):
        platform, _, index = chosen.lower().partition(":")
        try:
            chosen = jax.local_devices(backend=platform)[int(index or 0)]
        except (RuntimeError, IndexError, ValueError):
            raise InputError(
                f"there is no device {chosen!r} here; JAX sees {jax.local_devices()}. "
                "A GPU needs the 'cuda' extra and an NVIDIA driver"
            ) from None
    if chosen.platform == "cpu":
        # A spare worker keeps the cores busy while another waits for the interpreter.
        cores = _cores()
        return Machine(chosen, is_cpu=True, chunk_bytes=2**29, workers=cores + (cores > 1))
    # Some workers pack the next chunks while the device runs another's.
    memory = (chosen.memory_stats() or {}).get("bytes_limit", 2**33)
    return Machine(
        chosen, is_cpu=False, chunk_bytes=memory // (2 * GPU_FEEDERS), workers=GPU_FEEDERS
    )


def host() -> Machine:
    return find_machine(_cpu())


def call_on_cpu(kernel: Callable[..., Result], *arrays: Any, **static: Any) -> Result:
    """One small call in float64. A GPU would take longer to start than the CPU takes to finish."""
    with float64(), jax.default_device(_cpu()):
        return kernel(*arrays, **static)


@cache
def _cpu() -> Any:
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:  # JAX_PLATFORMS names only the GPU
        return jax.local_devices()[0]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(
    work: Callable[[Job], Result], jobs: Iterable[Job], machine: Machine, ahead: int = 8
) -> Iterator[Result]:
    """`work` on each job in float64 on the device, in order, at most `ahead` per worker early."""

    def scoped(job: Job) -> Result:
        with float64(), jax.default_device(machine.device):
            return work(job)

    waiting = iter(jobs)
    first = list(islice(waiting, ahead * machine.workers))
    if len(first) == 1 or machine.workers == 1:
        yield from map(scoped, chain(first, waiting))
        return
    pool = ThreadPoolExecutor(machine.workers)
    try:
        running = [pool.submit(scoped, job) for job in first]
        while running:
            running += [pool.submit(scoped, job) for job in islice(waiting, 1)]
            yield running.pop(0).result()
    finally:
        pool.shutdown(cancel_futures=True)
