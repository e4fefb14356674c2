"""Who computes the partitions: this process, a local Dask cluster, or one that is running."""

import logging
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from time import sleep
from typing import Any, NamedTuple

import jax
import pandas as pd
import pyarrow as pa

from aits_jax.compute.cache import keep_compilations
from aits_jax.data.arrays import as_count
from aits_jax.errors import InputError, MissingExtra
from aits_jax.pipeline.fingerprints import methods_digest
from aits_jax.pipeline.partition import Job
from aits_jax.pipeline.progress import LOG

LOOPBACK = "127.0.0.1"
LOCAL_PARTITIONS = 2  # one is checked and tabulated while the other's kernels run
CONNECT_SECONDS = 10
PATIENCE_SECONDS = 1.0  # between looks at whether a cluster has any workers
# A terminal signals every process. It is for this one to stop the others.
IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
# Handing freed memory back at once, and watching for a dashboard, would slow a worker down.
CONFIGURATION = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}


class Workers(NamedTuple):
    submit: Callable[[Job, pa.Table, Any], Any]  # gives a future of `Job.on_rows`
    result: Callable[[Any], tuple[pd.DataFrame, float]]  # waits for such a future
    room: Callable[[], int]  # how many partitions to have under way


def check_workers(workers: int | None, scheduler: Any) -> None:
    if workers is not None and scheduler is not None:
        raise InputError("workers starts a cluster and scheduler joins one; give only one of them")
    if workers is not None:
        as_count("workers", workers, 1, 1024)
    if workers is not None or scheduler is not None:
        try:
            import cryptography  # noqa: F401
            import distributed  # noqa: F401
        except ImportError:
            raise MissingExtra(
                "a cluster needs the extra 'dask': pip install '.[dask]' in the clone"
            ) from None


@contextmanager
def start_workers(workers: int | None, scheduler: Any, device: Any) -> Iterator[Workers]:
    with ExitStack() as stack:
        if workers is None and scheduler is None:
            pool = ThreadPoolExecutor(LOCAL_PARTITIONS)
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)
            yield Workers(
                lambda *task: pool.submit(Job.on_rows, *task),
                Future.result,
                lambda: LOCAL_PARTITIONS,
            )
            return
        import cloudpickle
        import dask
        from distributed import CancelledError, Client, KilledWorker

        # Partitions travel inside their tasks on purpose.
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})
        )
        if workers is not None:
            scheduler = stack.enter_context(local_cluster(workers))
        client = scheduler
        if not isinstance(scheduler, Client):
            try:
                client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise InputError(f"cannot join a scheduler at {scheduler}: {error}") from None
            stack.enter_context(client)

        def threads() -> int:
            """A batch queue may start workers hours later, so the wait for them has no limit."""
            if not (count := sum(client.nthreads().values())):
                LOG.warning(
                    "The scheduler has no workers, so this run is waiting. Start one with "
                    "`dask worker %s --nthreads 1`, or stop with Ctrl-C.",
                    client.scheduler.address,
                )
            while not count:
                sleep(PATIENCE_SECONDS)
                count = sum(client.nthreads().values())
            return count

        def result(future: Any) -> tuple[pd.DataFrame, float]:
            while not future.done():
                with suppress(TimeoutError):
                    return future.result(PATIENCE_SECONDS)
                threads()
            return future.result()

        def submit(job: Job, rows: pa.Table, unit: Any) -> Any:
            # A slice would be pickled with all that it was cut from.
            with pa.ipc.new_stream(packed := pa.BufferOutputStream(), rows.schema) as writer:
                writer.write_table(rows)
            # Sent as an argument and not scattered, it outlives the death of a worker.
            work = cloudpickle.dumps((job, unit)), packed.getvalue().to_pybytes()
            return client.submit(_on_worker, methods_digest(), is_cpu(device), *work, pure=False)

        try:
            yield Workers(submit, result, lambda: 2 * threads() + 1)
        except (CancelledError, KilledWorker) as error:
            raise ConnectionError(f"the cluster gave up on a partition: {error}") from None


def local_cluster(workers: int) -> Any:
    """Processes of one thread. Only the holder of its keys can reach it, and only on loopback."""
    import dask
    from distributed import LocalCluster

    # Each process would otherwise claim most of a GPU's memory, used or not.
    settings = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    with dask.config.set(CONFIGURATION):
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=LOOPBACK,
            security=True,
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=None,
            scheduler_kwargs={"dashboard": False},
            memory_limit=None,
            silence_logs=logging.CRITICAL,
            env=settings | {"PJRT_NPROC": "1"},  # or XLA passes small steps between its threads
            preload=[IGNORE_CTRL_C],
        )


def is_cpu(device: Any) -> bool:
    return str(device).lower().partition(":")[0] == "cpu"


def keep_off_gpus() -> None:
    """For a process that has computed nothing yet.

    Asked for any device, even the CPU, JAX opens every GPU too. The variable JAX_PLATFORMS would
    come too late, since it is read when JAX is imported.
    """
    jax.config.update("jax_platforms", "cpu")


def _on_worker(
    methods: str, on_cpu: bool, pickled: bytes, packed: bytes
) -> tuple[pd.DataFrame, float]:
    if methods != methods_digest():
        raise InputError("a worker has another version of aits-jax; install this one on them all")
    if on_cpu:
        keep_off_gpus()
    job, unit = pickle.loads(pickled)  # only now, since an option may hold an array of JAX's
    keep_compilations()
    return job._replace(threads=1).on_rows(pa.ipc.open_stream(packed).read_all(), unit)
