"""The folder beside an output that holds an unfinished run."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

import pyarrow as pa
from filelock import FileLock, Timeout

from aits_jax.errors import InputError
from aits_jax.pipeline.progress import LOG
from aits_jax.pipeline.record import Request, key_of, read_record, record_to_resume, write_record
from aits_jax.pipeline.store import Store, copied

SAVE_SECONDS = 1.0  # results that arrive faster than this share a file
ROWS_TOGETHER = 2**15


def folder_for(output: Path) -> Path:
    """Hidden, so that it is no input if the output lies among the inputs."""
    return output.with_name(f".{output.name}.unfinished")


class Checkpoint:
    """Results so far, in parts that each cover a range of the input's groups."""

    def __init__(self, store: Store, earlier_options: dict[str, object]) -> None:
        """`earlier_options` are those of a run of format 1 that this one replaces."""
        self.store, self.earlier_options = store, earlier_options
        self._parts, self.n_discarded = store.intact("part")
        self._waiting: list[tuple[range, pa.Table]] = []
        self._since = monotonic()
        self.done = sum(part.stop - part.first for part in self._parts)

    def keep_only(self, is_sound: Callable[[pa.Table], bool]) -> None:
        for part in [part for part in self._parts if not is_sound(part.load())]:
            self._parts.remove(part)
            part.path.unlink()
            self.done, self.n_discarded = self.done - (part.stop - part.first), self.n_discarded + 1

    def missing(self, size: int) -> list[range]:
        """The groups, out of `size`, that no saved part covers."""
        edges = [0, *(edge for part in self._parts for edge in (part.first, part.stop)), size]
        return list(filter(None, map(range, edges[::2], edges[1::2])))

    def rows_before(self, group: int) -> int:
        return sum(len(part.load()) for part in self._parts if part.stop <= group)

    def add(self, table: pa.Table, groups: range) -> None:
        """`groups` follow those that were added since the last `save`."""
        self._waiting.append((groups, table))
        self.done += len(groups)
        if monotonic() - self._since > SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            groups, tables = zip(*waiting, strict=True)
            table = pa.concat_tables(tables)
            part = self.store.save("part", groups[0].start, groups[-1].stop, table)
            self._parts = sorted([*self._parts, part])
        self._since = monotonic()

    def tables(self) -> Iterator[pa.Table]:
        """Every saved row, in tables of a good size. None is empty."""
        held, size = [], 0
        for part in self._parts:
            held.append(copied(part.load()))
            size += len(held[-1])
            if size >= ROWS_TOGETHER:
                yield pa.concat_tables(held)
                held, size = [], 0
        if size:
            yield pa.concat_tables(held)

    def discard(self) -> None:
        _delete_tables(self.store.folder)


@contextmanager
def checkpoint_in(folder: Path, request: Request, restart: bool) -> Iterator[Checkpoint]:
    """The folder is kept only if the run is cut short with something saved."""
    folder.mkdir(mode=0o700, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False).lock
    except Timeout:
        raise InputError(f"another run is writing this output, in {folder}") from None
    finished = False
    try:
        checkpoint = _opened(folder, request, restart)
        try:
            yield checkpoint
        except KeyboardInterrupt:
            checkpoint.save()
            raise
        except InputError:
            finished = not checkpoint.done  # the input or an option will have to change
            raise
        finished = True
    finally:
        if finished or not any(folder.glob("*.arrow")):
            _delete_tables(folder)
            shutil.rmtree(folder, ignore_errors=True)
        lock.release()


def _opened(folder: Path, request: Request, restart: bool) -> Checkpoint:
    for path in folder.glob(".*.part"):
        path.unlink()
    stored, record = read_record(folder / "run.json"), request.as_record()
    if not restart and any(folder.glob("*.arrow")):
        record = record_to_resume(stored, request, folder)
    if restart or (stored and stored is not record):
        _delete_tables(folder)
    write_record(record, folder / "run.json")
    earlier_options = stored.get("options", {}) if stored and stored["format"] == 1 else {}
    return Checkpoint(Store(folder, key_of(record)), earlier_options)


def report_damage(count: int, noun: str) -> None:
    if count:
        LOG.warning("Saved %s that cannot be trusted are redone: %d of them.", noun, count)


def _delete_tables(folder: Path) -> None:
    for path in folder.glob("*.arrow"):
        path.unlink()
