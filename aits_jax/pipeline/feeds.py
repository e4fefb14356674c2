"""Input as blocks of whole objects, in order of first appearance."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.data.cleaning import MOST_POINTS, TOO_MANY_POINTS
from aits_jax.data.formats import bare_piece, open_parquet, parquet_pieces
from aits_jax.data.labels import as_labels, common_type, whole
from aits_jax.data.points import offsets_of
from aits_jax.data.raw import with_id_type
from aits_jax.data.reading import Place, Source, naming
from aits_jax.errors import InputError
from aits_jax.pipeline.progress import Meter


class Block(NamedTuple):
    """Raw rows, of which `offsets[i]:offsets[i + 1]` belong together."""

    rows: pa.Table
    offsets: np.ndarray


class Feed(Protocol):
    """Groups of rows that must stay together: objects or, for a verb that allows it, curves."""

    size: int
    lacks_an_id: bool

    def blocks(self, first: int) -> Iterator[Block]:
        """From the group numbered `first`."""


def refuse_long(counts: np.ndarray, ids: pa.Array) -> None:
    """It would not fit in a partition, so it cannot wait to get a status."""
    for index in np.flatnonzero(counts > MOST_POINTS)[:1]:
        raise InputError(f"object {ids[index]} has {TOO_MANY_POINTS}")


def _starts(ids: pa.Array, before: pa.Array | None) -> np.ndarray:
    """The rows whose id differs from the row above, which for the first is the last of `before`."""
    same = pc.equal(ids[1:], ids[:-1])
    if ids.null_count:
        same = pc.coalesce(same, pc.and_(ids[1:].is_null(), ids[:-1].is_null()))
    continues = before is not None and str(before[-1].as_py()) == str(ids[0].as_py())
    return np.flatnonzero(~np.r_[continues, same.to_numpy(zero_copy_only=False)])


class Ordered:
    """Parquet files in which each object's rows are consecutive, so that they are read in place."""

    def __init__(self, source: Source, ids: pa.Array, starts: np.ndarray, files: np.ndarray):
        self.source, self.id_type = source, ids.type
        self.size, self.lacks_an_id = len(ids), bool(ids.null_count)
        self._starts, self._files = starts, files  # each one's first row, counted over all files

    @classmethod
    def of(cls, source: Source, meter: Meter) -> "Ordered | None":
        """None unless a pass over the ids alone shows that the input is of this kind."""
        heads: list[pa.Array] = []
        starts, lengths, total, checked, count = [], [], 0, 0, 0
        for index, path in enumerate(source.files):
            with naming(path):
                file, bare = open_parquet(path), bare_piece(path, source.chosen)
                if file is None or bare is None:
                    return None
                schema, rivals = file.schema_arrow, dict[str, float]()
                found = source.find(bare, rivals)
                if rivals:  # only the rows can tell which of these columns are used
                    bare, found = next(source.found_in(path))
                name = found.names.get("id", "")
                if name not in schema.names or pa.types.is_nested(schema.field(name).type):
                    return None
                source.rows_of(bare, found, index)  # for its unit, names and time system
                for row, table in parquet_pieces(file, [name], 0) if file.metadata.num_rows else ():
                    ids = as_labels("id", table[name])
                    ids = source.aliases.applied(ids) if found.sightings else ids
                    own = _starts(ids, heads[-1] if heads else None)
                    if len(own):
                        heads.append(ids.take(own))
                        starts.append(total + row + own)
                    count += len(own)
                    if count > 2 * checked:  # so that scattered ids do not pile up
                        checked = count
                        if _distinct(heads) is None:
                            return None
                    meter.update(total + row)
                lengths.append(file.metadata.num_rows)
                total += lengths[-1]
        if not heads or (ids := _distinct(heads)) is None:
            return None
        firsts = np.concatenate(starts)
        refuse_long(np.diff(firsts, append=total), ids)
        return cls(source, ids, firsts, offsets_of(np.array(lengths)))

    def blocks(self, first: int) -> Iterator[Block]:
        if first >= self.size:
            return
        file = int(np.searchsorted(self._files, self._starts[first], side="right")) - 1
        place = Place(file, int(self._starts[first] - self._files[file]))
        held: list[pa.Table] = []  # the last object so far, which may go on
        for rows, _ in self.source.pieces(place):
            if not len(rows):
                continue
            rows = with_id_type(rows, self.id_type)
            starts = _starts(whole(rows["id"]), whole(held[-1]["id"]) if held else None)
            if len(starts):
                waiting = sum(map(len, held))
                done = pa.concat_tables([*held, rows[: starts[-1]]])
                if len(done):
                    yield Block(done, np.unique(np.r_[0, waiting + starts]))
                held, rows = [], rows[starts[-1] :]
            held.append(rows)
        done = pa.concat_tables(held)
        yield Block(done, np.array([0, len(done)]))


def _distinct(heads: list[pa.Array]) -> pa.Array | None:
    kind = common_type(heads)
    ids = pa.concat_arrays([each.cast(kind) for each in heads])
    return ids if len(ids.unique()) == len(ids) else None
