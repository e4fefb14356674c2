"""A streamed run's posteriors, each saved under the number of its row."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from aits_jax.data.kept import RENAMED
from aits_jax.errors import InputError
from aits_jax.pipeline.checkpoint import Checkpoint
from aits_jax.pipeline.fingerprints import file_digests

DIGEST = "aits_file_digest"  # a column of the saved parts, and not of the output


class DrawsFolder:
    """While a run is unfinished, an empty file named like its checkpoint claims the folder."""

    def __init__(self, folder: Path, checkpoint: Checkpoint) -> None:
        self.folder, self._checkpoint = folder, checkpoint
        self._claim = folder / checkpoint.store.folder.name
        self._row = self._group = 0

    @classmethod
    def taken_from(cls, options: dict[str, Any], checkpoint: Checkpoint) -> "DrawsFolder | None":
        """Workers may not see the folder, so `options` now ask them to send the draws back."""
        if not (name := options.get("keep_draws")):
            return None
        from aits_jax.bayes.sampling import new_folder

        if name is True:
            raise InputError("a table file cannot hold draws: give keep_draws a folder")
        draws, options["keep_draws"] = cls(Path(name).expanduser(), checkpoint), True
        checkpoint.keep_only(draws._holds_files_of)
        is_resumed = checkpoint.done or checkpoint.earlier_options.get("keep_draws") == str(name)
        if not (is_resumed or draws._claim.is_file()):
            new_folder(draws.folder)
        draws.folder.mkdir(parents=True, exist_ok=True)
        if is_resumed:
            draws._claim.touch()
        return draws

    def _holds_files_of(self, part: pa.Table) -> bool:
        files = [self.folder / name for name in part["file"].to_pylist() if name]
        digests = [digest for digest in part[DIGEST].to_pylist() if digest]
        return all(map(Path.is_file, files)) and file_digests(files) == digests

    def saved(self, table: pd.DataFrame, groups: range) -> pd.DataFrame:
        """The table with the files' names and digests in place of `posterior`."""
        self._claim.touch()
        if groups.start != self._group:
            self._row = self._checkpoint.rows_before(groups.start)
        names, digests = [""] * len(table), [""] * len(table)
        for index, posterior in enumerate(table.pop("posterior")):
            if posterior:
                path = self.folder / f"{self._row + index:06d}.nc"
                posterior.save(path, overwrite=True)
                names[index], digests[index] = path.name, file_digests([path])[0]
        self._row, self._group = self._row + len(table), groups.stop
        texts = pd.DataFrame({"file": names, DIGEST: digests}, dtype=table.status.dtype)
        return pd.concat([table.rename(columns={"file": RENAMED.format("file")}), texts], axis=1)

    def finish(self) -> None:
        """Leave none of the files of rows that were redone under other numbers."""
        tables = self._checkpoint.tables()
        named = {name for table in tables for name in table["file"].to_pylist()}
        for path in self.folder.glob("*.nc"):
            if path.stem.isdecimal() and path.name not in named:
                path.unlink()
        for path in [*self.folder.glob(".*.nc.*.part"), self._claim]:
            path.unlink(missing_ok=True)
