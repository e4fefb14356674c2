"""Arrow files whose names vouch for their contents and for the run that saved them."""

from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from aits_jax.data.writing import whole_or_absent
from aits_jax.pipeline.fingerprints import digest_of, file_digests


class Saved(NamedTuple):
    """A table that covers the items from `first` up to `stop`."""

    first: int
    stop: int
    path: Path

    def load(self) -> pa.Table:
        return pa.ipc.open_file(pa.memory_map(str(self.path))).read_all()


class Store:
    """A file is called KIND-FIRST-STOP-DIGEST.arrow, and `key` goes into each digest."""

    def __init__(self, folder: Path, key: str) -> None:
        self.folder, self.key = folder, key

    def save(self, kind: str, first: int, stop: int, table: pa.Table) -> Saved:
        unnamed = self.folder / f".{kind}.part"
        with (
            whole_or_absent(unnamed) as partial,
            pa.ipc.new_file(str(partial), table.schema) as writer,
        ):
            writer.write_table(table.combine_chunks())
        name = self._name(f"{kind}-{first}-{stop}", *file_digests([unnamed]))
        return Saved(first, stop, unnamed.replace(self.folder / name))

    def intact(self, kind: str) -> tuple[list[Saved], int]:
        """This run's undamaged files, in order, and how many others there were. Those now go."""
        paths, found = list(self.folder.glob(f"{kind}-*.arrow")), []
        for path, digest in zip(paths, file_digests(paths), strict=True):
            label = path.name.rpartition("-")[0]
            if path.name == self._name(label, digest):
                _, first, stop = label.split("-")
                found.append(Saved(int(first), int(stop), path))
        kept: list[Saved] = []
        for saved in sorted(found):  # a file put back from a backup may overlap its successors
            if not kept or saved.first >= kept[-1].stop:
                kept.append(saved)
        for path in set(paths) - {saved.path for saved in kept}:
            path.unlink()
        return kept, len(paths) - len(kept)

    def _name(self, label: str, digest: str) -> str:
        return f"{label}-{digest_of(self.key, label, digest)}.arrow"


def copied(table: pa.Table) -> pa.Table:
    """So that the file it came from can be closed, and its pages given back."""
    columns = [
        pa.concat_arrays(column.chunks or [pa.array([], column.type)]) for column in table.columns
    ]
    return pa.table(columns, schema=table.schema)
