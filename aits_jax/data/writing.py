"""Tables on disk, written a part at a time. A file appears whole or not at all."""

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from aits_jax import __version__
from aits_jax.data.cells import MIXED, Types, stored, types_of
from aits_jax.data.labels import FORMULA, OURS
from aits_jax.data.paths import TABLE_SUFFIXES, PathLike
from aits_jax.errors import InputError

FORMAT_VERSION = 1
FITS_BLOCK = 2880
# At least one table, all of the same types. A writer may go through them several times.
Parts = Callable[[], Iterable[pd.DataFrame]]


def check_destination(
    path: PathLike,
    overwrite: bool,
    suffixes: tuple[str, ...] = TABLE_SUFFIXES,
    inputs: Iterable[Path] = (),
) -> Path:
    """Refuse now what would be refused after the work is done."""
    path = Path(path).expanduser()
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"{path} is one of the inputs; choose another output")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"the output must end in {', '.join(suffixes)}; got {path.name!r}")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)) or path.is_dir():
        raise InputError(f"cannot write {path}: it needs to be a file in a writable folder")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; replace it with --overwrite (in Python, overwrite=True)")
    return path


@contextmanager
def whole_or_absent(path: Path, folder: Path | None = None) -> Iterator[Path]:
    """A name to write under, in `folder` if given, which becomes `path` if all goes well."""
    partial = (folder or path.parent) / f".{path.name}.{os.getpid()}.part"
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def stamped(about: dict[str, Any]) -> str:
    """As JSON, with the format and package versions. Quantities and paths become text."""
    return json.dumps(about | {"format": FORMAT_VERSION, "package": __version__}, default=str)


def write_parts(
    parts: Parts, path: Path, about: dict[str, Any], folder: Path | None = None
) -> None:
    writers = dict(zip(TABLE_SUFFIXES, (_parquet, _csv, _ecsv, _fits), strict=True))
    types = types_of(parts)
    # Most columns are plain floats, which every format keeps.
    noted = {name: each for name, each in types.items() if each.dtype != "float64"}
    with whole_or_absent(path, folder) as partial:
        writers[path.suffix.lower()](parts, types, partial, stamped(about | {"types": noted}))


def _stored_parts(parts: Parts, types: Types, suffix: str) -> Iterator[pa.Table]:
    for part in parts():
        yield pa.table({str(k): stored(part[k], each, suffix) for k, each in types.items()})


def _parquet(parts: Parts, types: Types, path: Path, about: str) -> None:
    def as_table(part: pd.DataFrame) -> pa.Table:
        mixed = {
            name: stored(part[name], each, ".parquet").to_pandas().array
            for name, each in types.items()
            if each.kind == MIXED
        }
        return pa.Table.from_pandas(part.assign(**mixed), preserve_index=False)

    tables = map(as_table, parts())
    first = next(tables)
    schema = first.schema.with_metadata(first.schema.metadata | {"aits": about})
    labels = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(path, schema, use_dictionary=labels) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _csv(parts: Parts, types: Types, path: Path, about: str) -> None:
    """A CSV has no place for metadata but a column, so the first row carries it."""
    with path.open("wb") as file:
        for index, part in enumerate(_stored_parts(parts, types, ".csv")):
            notes = np.full(len(part), None, object)
            notes[: int(not index)] = about
            part = part.append_column(OURS, pa.repeat(FORMAT_VERSION, len(part)))
            part = part.append_column("aits_about", pa.array(notes, pa.string()))
            if not index:
                names = [pa.array([name]) for name in part.column_names]
                file.write(_lines(names, ",", _for_a_spreadsheet, "", ""))
            file.write(_lines(part.columns, ",", _for_a_spreadsheet, "", ""))


def _ecsv(parts: Parts, types: Types, path: Path, about: str) -> None:
    with path.open("wb") as file:
        for index, part in enumerate(_stored_parts(parts, types, ".ecsv")):
            if not index:
                _astropy_table(part[:0], about).write(header := io.StringIO(), format="ascii.ecsv")
                file.write(header.getvalue().encode())
            # astropy would leave an id such as #1 unquoted, and then read it as a comment.
            file.write(_lines(part.columns, " ", _quoted, "nan", '""'))


def _lines(
    columns: list[Any], separator: str, guard: Callable[[Any], Any], nan: str, gap: str
) -> bytes:
    """Arrow prints numbers far sooner than pandas, but its own writer quotes all or nothing."""
    texts = []
    for column in columns:
        text = guard(column) if pa.types.is_string(column.type) else _printed(column)
        if pa.types.is_floating(column.type):  # or whole numbers would be read back as integers
            is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
            text = pc.binary_join_element_wise(text, pc.if_else(is_whole, ".0", ""), "")
            text = text.fill_null(nan)
        texts.append(text.fill_null(gap))
    rows = pc.binary_join_element_wise(*texts, separator).to_pylist()
    return "\n".join([*rows, ""]).encode()


def _printed(column: Any) -> Any:
    is_flag = pa.types.is_boolean(column.type)
    return pc.if_else(column, "True", "False") if is_flag else column.cast(pa.string())


def _for_a_spreadsheet(text: pa.Array) -> pa.Array:
    text = pc.replace_substring_regex(text, f"^({FORMULA})", r"'\1")
    return pc.if_else(pc.match_substring_regex(text, r'[,;"\t\r\n]|^[# ]| $'), _quoted(text), text)


def _quoted(text: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")


def _fits(parts: Parts, types: Types, path: Path, about: str) -> None:
    """Integers and flags with gaps are written as text, which has a blank."""
    from astropy.io import fits

    widths = {str(name): 1 for name, each in types.items() if each.is_text or each.has_gaps}
    rows = 0
    for part in _stored_parts(parts, types, ".fits"):
        rows += len(part)
        widths = {name: max(width, _encoded(part[name]).itemsize) for name, width in widths.items()}
    with path.open("wb") as file:
        file.write(fits.PrimaryHDU().header.tostring().encode())
        for index, part in enumerate(_stored_parts(parts, types, ".fits")):
            table = _astropy_table(part, about, widths)
            for name in (name for name in table.colnames if table[name].dtype == np.int8):
                table[name] = table[name].astype(np.int16)  # astropy would make flags of them
            unit = fits.table_to_hdu(table, character_as_bytes=True)
            unit.writeto(whole := io.BytesIO())
            size = unit.header["NAXIS1"] * len(part)
            if not index:
                unit.header["NAXIS2"] = rows
                file.write(unit.header.tostring().encode())
            data = whole.getbuffer()[len(whole.getbuffer()) - size - -size % FITS_BLOCK :]
            file.write(data[:size])
        file.write(bytes(-file.tell() % FITS_BLOCK))


def _astropy_table(part: pa.Table, about: str, widths: dict[str, int] | None = None) -> Any:
    """The columns named in `widths` are UTF-8 of those widths."""
    from astropy.table import Table  # a slow import that most outputs do not need

    columns = {}
    for name, column in zip(part.column_names, part.columns, strict=True):
        if widths and name in widths:
            columns[name] = _encoded(column).astype(f"S{widths[name]}")
        else:
            is_text = pa.types.is_string(column.type)
            columns[name] = column.to_numpy().astype(str) if is_text else column.to_numpy()
    return Table(columns, meta={"AITS": about})


def _encoded(column: pa.ChunkedArray) -> np.ndarray:
    return np.array(_printed(column).fill_null("").cast(pa.binary()).to_pylist(), "S")
