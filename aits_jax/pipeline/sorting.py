"""Input of any format and order, gathered by object through sorted runs on disk."""

import json
from collections.abc import Iterator
from time import monotonic

import numpy as np
import pyarrow as pa

from aits_jax.data.labels import common_type, whole
from aits_jax.data.points import offsets_of
from aits_jax.data.raw import joined, with_id_type
from aits_jax.data.reading import Place, Source
from aits_jax.pipeline.checkpoint import report_damage
from aits_jax.pipeline.feeds import Block, refuse_long
from aits_jax.pipeline.numbering import Numbering
from aits_jax.pipeline.progress import Meter
from aits_jax.pipeline.store import Saved, Store, copied

RUN_ROWS = 2**21
RUN_SECONDS = 5.0
BLOCK_ROWS = 2**20


class Sorted:
    """Groups are numbered as they appear, and each run of rows is saved in that order.

    The last run stays in memory, so a small input never touches the disk. Runs that are in the
    `store` already are not read from the input again, up to the first that is lost or damaged.
    """

    def __init__(self, source: Source, store: Store, by_band: bool, meter: Meter) -> None:
        self._source, self._by_band = source, by_band
        self._objects, self._bands = Numbering(), Numbering()
        self._groups = Numbering() if by_band else self._objects
        self._counts = np.zeros(0, np.int64)
        self._ids: list[pa.Array] = []
        self._runs: list[Saved | pa.Table] = []
        place, read = Place(), 0
        intact, n_damaged = store.intact("run")
        report_damage(n_damaged, "runs of sorted rows")
        for saved in intact:
            if saved.first != read:
                saved.path.unlink()
                continue
            run = saved.load()
            self._number(run.take(_heads(run)))
            self._add(run, saved)
            place, read = self._restore(run), saved.stop
        waiting: list[pa.Table] = []
        size, since = 0, monotonic()
        for rows, after in source.pieces(place):
            waiting.append(rows)
            size, read = size + len(rows), read + len(rows)
            meter.update(read)
            if size >= RUN_ROWS or (size and monotonic() - since > RUN_SECONDS):
                run = self._sorted(waiting).replace_schema_metadata({"aits": self._state(after)})
                self._add(run, store.save("run", read - size, read, run))
                waiting, size, since = [], 0, monotonic()
        if size:
            run = self._sorted(waiting)
            self._add(run, run)
        self.size = self._groups.size
        del self._objects, self._groups
        self.lacks_an_id = any(ids.null_count for ids in self._ids)

    def _state(self, place: Place) -> str:
        source = self._source
        state = {"place": place, "used": source.used, "faults": source.faults}
        state |= {"time_system": source.time_system}
        return json.dumps(state | {"unit": None if source.unit is None else str(source.unit)})

    def _restore(self, run: pa.Table) -> Place:
        state = json.loads(run.schema.metadata[b"aits"])
        self._source.used, self._source.faults = state["used"], state["faults"]
        self._source.time_system = state["time_system"]
        if state["unit"] is not None:
            from astropy.units import Unit

            self._source.unit = Unit(state["unit"], parse_strict="silent")
        return Place(*state["place"])

    def _number(self, rows: pa.Table) -> np.ndarray:
        """The number of each row's group, counting on for those that are new."""
        ids = whole(rows["id"])
        if not self._by_band:
            return self._objects.of_labels(ids)
        pairs = self._objects.of_labels(ids) | self._bands.of_labels(whole(rows["band"])) << 40
        return self._groups.of_labels(pa.array(pairs))

    def _sorted(self, parts: list[pa.Table]) -> pa.Table:
        rows = joined(parts)
        return _in_order(rows.append_column("number", pa.array(self._number(rows))))

    def _add(self, run: pa.Table, kept: Saved | pa.Table) -> None:
        heads = _heads(run)
        number, ids = run["number"].take(heads).to_numpy(), whole(run["id"].take(heads))
        self._ids.append(ids.filter(number >= len(self._counts)))
        self._counts = np.pad(self._counts, (0, self._groups.size - len(self._counts)))
        self._counts[number] += np.diff(heads, append=len(run))
        refuse_long(self._counts[number], ids)
        self._runs.append(kept)

    def blocks(self, first: int) -> Iterator[Block]:
        offsets, kind = offsets_of(self._counts), common_type(self._ids)
        while first < self.size:
            stop = min(int(np.searchsorted(offsets, offsets[first] + BLOCK_ROWS)), self.size)
            parts = [with_id_type(_between(run, first, stop), kind) for run in self._runs]
            rows = _in_order(pa.concat_tables(parts)).drop_columns("number")
            yield Block(rows.replace_schema_metadata(), offsets[first : stop + 1] - offsets[first])
            first = stop


def _heads(run: pa.Table) -> np.ndarray:
    return np.flatnonzero(np.diff(run["number"].to_numpy(), prepend=-1))


def _in_order(rows: pa.Table) -> pa.Table:
    number = rows["number"].to_numpy()
    if (number[1:] >= number[:-1]).all():
        return rows.combine_chunks()
    # Sorting keys that end in their position is stable, and several times as fast as argsort.
    bits = len(number).bit_length()
    return rows.take(np.sort(number << bits | np.arange(len(number))) & (2**bits - 1))


def _between(run: Saved | pa.Table, first: int, stop: int) -> pa.Table:
    table = run.load() if isinstance(run, Saved) else run
    low, high = np.searchsorted(whole(table["number"]).to_numpy(), [first, stop])
    return copied(table[low:high])
