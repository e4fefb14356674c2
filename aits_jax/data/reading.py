"""Light curves from files."""

import csv
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.data.arrays import in_unit
from aits_jax.data.columns import Found, find_in_piece, require_kept
from aits_jax.data.curve import LightCurve
from aits_jax.data.declaration import all_systems
from aits_jax.data.formats import PARQUET, Piece, bare_piece, plain_name, read_pieces, suffix_of
from aits_jax.data.kept import Keep, common_kept_type, names_to_keep
from aits_jax.data.neighbours import Aliases, Sightings
from aits_jax.data.paths import PathLike, Paths, find_files, holds_results
from aits_jax.data.raw import joined, no_points, raw_rows
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError

MOST_FAULTS_FIRST = 20  # files; if none of these can be read, the fault is in the options
Columns = Mapping[str, Any] | None


def read(
    path: PathLike,
    *,
    id: Any = None,
    band: str | None = None,
    columns: Columns = None,
    keep: Keep = None,
) -> LightCurve:
    """One light curve from a file. If it holds several, choose with `id` and `band`."""
    survey = read_survey(path, band=band, columns=columns, keep=keep)
    curve = survey.select(id=id).only_curve()
    curve.columns = survey.columns
    return curve


def read_survey(
    paths: Paths, *, band: str | None = None, columns: Columns = None, keep: Keep = None
) -> Survey:
    """Every light curve in Parquet, text, FITS, ECSV, VOTable or IPAC files, folders or globs.

    Columns are found by their usual names; `columns={"time": "hjd"}` names them instead, and in a
    file without a header they count from 1. The survey's `columns` says which were used. A file
    without an id column is named after itself. The columns in `keep`, such as ["ra", "dec"], are
    carried into every table of results.
    """
    source = Source(paths, columns, keep)
    survey = Survey.from_raw(source.whole(), source.unit)
    survey.time_system = source.time_system
    survey.points.status[:] = source.with_faults(survey.ids, survey.points.status)
    survey = survey.select(band=band)
    survey.columns = source.columns
    return survey


class Place(NamedTuple):
    """Where reading continues."""

    file: int = 0
    start: int = 0


class Source:
    """Files as a stream of raw rows, in the unit of the first file that has one."""

    def __init__(self, paths: Paths, columns: Columns = None, keep: Keep = None) -> None:
        self.files, self.passed_over = find_files(paths)
        self.chosen = {
            k: None if name is None else str(name) for k, name in (columns or {}).items()
        }
        stems = [plain_name(file).stem for file in self.files]
        self.names = stems if len(set(stems)) == len(stems) else list(map(str, self.files))
        self.keep = names_to_keep(keep)
        self.unit: Any = None
        self.time_system = ""  # those of the rows read so far, with commas between them
        self.faults: dict[str, str] = {}
        self.used: dict[str, list[str]] = {}
        self._sightings: list[Sightings] | None = None  # gathered here if ids are joined later

    @property
    def columns(self) -> dict[str, str]:
        """The columns used so far for each role."""
        return {role: ", ".join(names) for role, names in self.used.items()}

    def pieces(self, place: Place | None = None) -> Iterator[tuple[pa.Table, Place]]:
        """Raw rows, each table with the place after it.

        Among files of one star each, one that cannot be read is an empty curve with a fault.
        """
        first, start = place or Place()
        blank = no_points(self.kept_types)
        for index in range(first, len(self.files)):
            path, name, done = self.files[index], self.names[index], start * (index == first)
            try:
                with naming(path):
                    for piece, found in self.found_in(path, done):
                        rows, done = self.rows_of(piece, found, index), piece.stop
                        if not (len(rows) or piece.start or "id" in self.used):
                            rows = raw_rows(blank, name)[0] if len(self.files) > 1 else rows
                        yield rows, Place(index, done)
            except InputError as error:
                if holds_results(path):
                    raise InputError(f"{path} holds results, and this needs light curves") from None
                self.faults[name] = str(error)
                none_read = not self.used and index + 1 == min(len(self.files), MOST_FAULTS_FIRST)
                if done or none_read or len(self.files) == 1 or suffix_of(path) in PARQUET:
                    raise
                yield raw_rows(blank, name)[0], Place(index + 1, 0)
            if self.faults and "id" in self.used:  # that file could hold any part of any object
                raise InputError(next(iter(self.faults.values())))

    def whole(self) -> pa.Table:
        """All the rows. A star's ids are joined at the end, which saves a pass over the files."""
        self._sightings = []
        rows = joined([rows for rows, _ in self.pieces()])
        sightings, self._sightings = self._sightings, None
        if not sightings:
            return rows
        return rows.set_column(0, "id", Aliases.among(sightings).applied(rows["id"]))

    def with_faults(self, ids: pd.Series, status: Any) -> Any:
        """Each status, or the reason why that object's file could not be read."""
        return ids.map(self.faults).fillna(pd.Series(status)) if self.faults else status

    def found_in(self, path: Path, start: int = 0) -> Iterator[tuple[Piece, Found]]:
        """A file's first piece settles which columns are used, wherever reading starts."""
        shares: dict[str, float] = {}
        for piece in read_pieces(path, self.chosen, self.keep, start):
            found = self.find(piece, shares)
            if start and shares:  # some columns have rivals
                shares, start = {}, 0
                self.find(next(read_pieces(path, self.chosen, self.keep)), shares)
                found = self.find(piece, shares)
            yield piece, found

    def find(self, piece: Piece, shares: dict[str, float]) -> Found:
        return find_in_piece(piece.table, piece.chosen, self.keep, piece.context, shares)

    def _look_ahead(self, needs_rows: bool) -> Iterator[Found]:
        """A pass over the files for what no one piece shows. Their faults are left to `pieces`."""
        for path in self.files:
            with suppress(InputError), naming(path):
                bare = None if needs_rows else bare_piece(path, self.chosen)
                yield from [self.find(bare, {})] if bare else (f for _, f in self.found_in(path))

    @cached_property
    def aliases(self) -> Aliases:
        """A star's ids may lie in any of the files."""
        return Aliases.among(found.sightings for found in self._look_ahead(True) if found.sightings)

    @cached_property
    def kept_types(self) -> dict[str, pa.DataType]:
        """One type for each kept column, so that all the rows have the same schema."""
        samples: dict[str, list[pa.Array]] = {}
        is_readable = False
        for found in self._look_ahead(False) if self.keep else ():
            is_readable = True
            for name, column in found.kept.items():
                filled = column.drop_null() if column.null_count < len(column) else column
                samples.setdefault(name, []).append(filled.take(np.arange(min(len(filled), 1))))
        require_kept(self.keep if is_readable else None, samples)
        return {name: common_kept_type(samples[name]) for name in self.keep if name in samples}

    def rows_of(self, piece: Piece, found: Found, index: int) -> pa.Table:
        """The raw rows, noting their columns, unit and time system."""
        name, size = self.names[index], len(found.values["time"])
        if found.sightings and self._sightings is not None:
            self._sightings.append(found.sightings)
        elif found.sightings:
            found = found.under(self.aliases)
        kept = {
            k: found.kept.get(k, pa.nulls(size)).cast(kind, safe=False)
            for k, kind in self.kept_types.items()
        }
        self.time_system = all_systems([self.time_system, found.time_system])
        for role, column in found.names.items():
            if column not in self.used.setdefault(role, []):
                self.used[role].append(column)
        ids: Any = name
        if found.row is not None:  # a nested table's objects are numbered, within each file
            ids = pa.array(found.row + piece.start)
            if len(self.files) > 1:
                ids = pc.binary_join_element_wise(name, ids.cast(pa.string()), ":")
        rows, unit = raw_rows(found._replace(kept=kept), ids)
        self.unit = unit if self.unit is None else self.unit
        if unit is not None and unit != self.unit:
            scale = in_unit("mag", 1 * unit, self.unit)[0]
            for column in ("mag", "magerr"):
                place = rows.column_names.index(column)
                rows = rows.set_column(place, column, pc.multiply(rows[column], scale))
        return rows


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Whatever goes wrong in reading is the file's fault, and says which file."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; decompress it, or save it as UTF-8") from None
    except (ValueError, OSError, EOFError, csv.Error, pa.ArrowException) as error:
        raise InputError(f"{path}: {error}") from None
