"""One file's table, in pieces of bounded size where its format allows."""

import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from aits_jax.data.columns import Context, header_of
from aits_jax.data.labels import from_text
from aits_jax.data.names import Chosen, is_usual, needed_names
from aits_jax.data.text import text_pieces
from aits_jax.errors import InputError

PARQUET = (".parquet", ".parq", ".pq")
ASTROPY_FORMATS = {
    **dict.fromkeys((".fits", ".fit", ".fts"), "fits"),
    **dict.fromkeys((".vot", ".votable", ".xml"), "votable"),
    **dict.fromkeys((".tbl", ".ipac"), "ascii.ipac"),
    ".ecsv": "ascii.ecsv",
}
COMPRESSED = (".gz", ".bz2")
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
PIECE_POINTS = 2**19


class Piece(NamedTuple):
    table: Any
    chosen: Chosen
    start: int
    stop: int  # given as a `start`, it continues after this piece
    context: Context


def plain_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def suffix_of(path: Path) -> str:
    return plain_name(path).suffix.lower()


def read_pieces(path: Path, chosen: Chosen, keep: Sequence[str], start: int = 0) -> Iterator[Piece]:
    """From the start of a file there is always a piece, if only an empty one."""
    if file := open_parquet(path):
        names = projection(file.schema_arrow, path, chosen, keep)
        for first, table in parquet_pieces(file, names, start):
            yield Piece(
                with_folder_columns(table, path), chosen, first, first + len(table), Context()
            )
    elif suffix_of(path) in (*PARQUET, *ASTROPY_FORMATS):
        for table, first, stop in _astropy_pieces(path, start):
            yield Piece(table, chosen, first, stop, Context(header_of(table)))
    else:
        with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig") as text:
            title = f"file = {path.name}"
            for index, table, named, context in text_pieces(text, title, chosen, keep, start):
                yield Piece(table, named, index, index + 1, context)


def bare_piece(path: Path, chosen: Chosen) -> Piece | None:
    """A Parquet file's columns without rows; None for other formats."""
    if (file := open_parquet(path)) is None:
        return None
    return Piece(
        with_folder_columns(file.schema_arrow.empty_table(), path), chosen, 0, 0, Context()
    )


def open_parquet(path: Path) -> pq.ParquetFile | None:
    """None for other formats, and for astropy's Parquet, whose units only astropy reads."""
    if suffix_of(path) not in PARQUET:
        return None
    file = pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
    return None if b"table_meta_yaml" in (file.schema_arrow.metadata or {}) else file


def with_folder_columns(table: pa.Table, path: Path) -> pa.Table:
    """A part under a folder such as `band=g` has that column only in its path."""
    for folder in path.parents:
        name, equals, value = folder.name.partition("=")
        if not equals:
            break
        if name not in table.column_names:
            label = from_text(pa.array([unquote(value).replace(HIVE_NULL, "")]))[0]
            table = table.append_column(name, pa.repeat(label, len(table)))
    return table


def projection(schema: pa.Schema, path: Path, chosen: Chosen, keep: Sequence[str]) -> list[str]:
    """The columns worth reading: all of a nested table."""
    if any(pa.types.is_nested(field.type) for field in schema):
        return schema.names
    names = with_folder_columns(schema.empty_table(), path).column_names
    needed = needed_names(names, chosen, keep=keep)
    return [name for name in schema.names if name in needed]


def parquet_pieces(
    file: pq.ParquetFile, names: list[str], start: int
) -> Iterator[tuple[int, pa.Table]]:
    """The rows from `start` on, each table with the number of its first row."""
    about, row, points = file.metadata, 0, 1.0
    groups: list[int] = []
    nested = any(pa.types.is_nested(file.schema_arrow.field(name).type) for name in names)
    for index in range(about.num_row_groups):
        group = about.row_group(index)
        if not groups and row + group.num_rows <= start:
            row += group.num_rows
            continue
        groups.append(index)
        for column in map(group.column, range(group.num_columns if nested else 0)):
            points = max(points, column.num_values / max(group.num_rows, 1))
    if not about.num_rows:
        yield 0, file.schema_arrow.empty_table().select(names)
    size = max(int(PIECE_POINTS / points), 1)
    for batch in file.iter_batches(size, groups, names) if groups else ():
        skipped = max(start - row, 0)
        if skipped < len(batch):
            yield row + skipped, pa.Table.from_batches([batch.slice(skipped)])
        row += len(batch)


def _astropy_pieces(path: Path, start: int) -> Iterator[tuple[Any, int, int]]:
    """Only a plain FITS file can be mapped. Each piece maps it afresh, to give its pages back."""
    if ASTROPY_FORMATS.get(path.suffix.lower()) != "fits":
        yield from [(read_astropy(path), 0, 1)] if not start else []
        return
    while True:
        table = read_astropy(path, memmap=True)
        if start and start >= len(table):
            return
        stop = start + max(PIECE_POINTS * 64 // max(table.dtype.itemsize, 64), 1)
        yield table[start:stop], start, stop
        if stop >= len(table):
            return
        start = stop


def read_astropy(path: Path, **options: Any) -> Any:
    from astropy.table import Table  # a slow import that most files do not need
    from astropy.utils.exceptions import AstropyWarning

    kind = ASTROPY_FORMATS.get(suffix_of(path), "parquet")
    if kind == "fits":
        options |= {"hdu": 1, "unit_parse_strict": "silent"}
    if kind == "votable":
        options |= {"use_names_over_ids": True}
    with warnings.catch_warnings(action="ignore", category=AstropyWarning):
        try:
            table = Table.read(path, format=kind, **options)
        except (TypeError, LookupError) as error:
            raise InputError(f"the table is cut short or damaged ({error})") from None
        # A Time is stored as pairs of numbers. Other times stay as their archive counts them.
        times = [table[name] for name in table.colnames if is_usual("time", name)]
        if kind == "fits" and any(column.shape[1:] == (2,) for column in times):
            return Table.read(path, format=kind, astropy_native=True, **options)
    return table
