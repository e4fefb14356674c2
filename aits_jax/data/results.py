"""Result tables on disk."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from aits_jax import __version__
from aits_jax.data.labels import from_text, to_pandas
from aits_jax.data.reading import PathLike, read_astropy
from aits_jax.errors import InputError

FORMAT_VERSION = 1
SUFFIXES = (".parquet", ".csv", ".ecsv", ".fits")
TEXT_COLUMNS = ("band", "status", "bound", "file", "spurious", "null", "label", "model")
# A spreadsheet runs a cell that starts like this. In CSV it gets a leading apostrophe.
FORMULA = r"'*[=+\-@\t\r]"


def check_destination(
    path: PathLike, overwrite: bool, suffixes: tuple[str, ...] = SUFFIXES
) -> Path:
    """Refuse now what `write_results` would refuse after the work is done."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(f"the output must end in {', '.join(suffixes)}; got {path.name!r}")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)) or path.is_dir():
        raise InputError(f"cannot write {path}: it needs to be a file in a writable folder")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; replace it with --overwrite (in Python, overwrite=True)")
    return path


def write_results(table: pd.DataFrame, path: PathLike, *, overwrite: bool = False) -> None:
    """Write .parquet, .csv, .ecsv or .fits. The file appears whole or not at all.

    The format version and `table.attrs` go into the metadata; CSV has an `aits_format` column.
    """
    path = check_destination(path, overwrite)
    if any(hasattr(cell, "draws") for cell in table.get("posterior", ())):
        raise InputError(
            "a table file cannot hold draws: save each posterior and drop that column, or sample "
            "with keep_draws=FOLDER"
        )
    about = json.dumps(table.attrs | {"format": FORMAT_VERSION, "package": __version__})
    with whole_or_absent(path) as partial:
        _write(table, about, partial, path.suffix.lower())


@contextmanager
def whole_or_absent(path: Path) -> Iterator[Path]:
    """A name to write under, which becomes `path` only if all goes well."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write(table: pd.DataFrame, about: str, path: Path, suffix: str) -> None:
    texts = [name for name in table if pd.api.types.is_string_dtype(table[name].dtype)]
    if suffix == ".parquet":
        arrow = pa.Table.from_pandas(table, preserve_index=False)
        pq.write_table(arrow.replace_schema_metadata(arrow.schema.metadata | {"aits": about}), path)
    elif suffix == ".csv":
        escaped = {k: table[k].str.replace(f"^({FORMULA})", r"'\1", regex=True) for k in texts}
        table.assign(**escaped, aits_format=FORMAT_VERSION).to_csv(path, index=False)
    else:
        from astropy.table import Table  # a slow import that most outputs do not need

        columns = {name: _astropy_column(table[name], suffix) for name in table}
        kind = "fits" if suffix == ".fits" else "ascii.ecsv"
        Table(columns, meta={"AITS": about}).write(path, format=kind)


def _astropy_column(column: pd.Series, suffix: str) -> np.ndarray:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column.to_numpy()
    text = np.array(["" if pd.isna(value) else str(value) for value in column], dtype=str)
    return np.char.encode(text, "utf-8") if suffix == ".fits" else text


def read_results(path: PathLike) -> pd.DataFrame:
    """A table that `write_results` or the command wrote, with its metadata in `.attrs`."""
    path = Path(path).expanduser()
    about: dict[str, Any]
    if path.suffix.lower() == ".parquet":
        arrow = pq.read_table(path)
        table, about = (
            arrow.to_pandas(),
            json.loads((arrow.schema.metadata or {}).get(b"aits", "{}")),
        )
    elif path.suffix.lower() == ".csv":
        table, about = _read_csv(path)
    else:
        stored = read_astropy(path)
        table, about = stored.to_pandas(), json.loads(stored.meta.get("AITS", "{}"))
        for name in (name for name in table if stored[name].dtype.kind in "SU"):
            table[name] = [
                v.decode() if isinstance(v, bytes) else v for v in table[name].fillna("")
            ]
    if about.get("format") != FORMAT_VERSION:
        raise InputError(f"{path} is not a result table of this or an earlier aits-jax")
    table.attrs = about
    return table


def _read_csv(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    as_text = dict.fromkeys(("id", *TEXT_COLUMNS), pa.string())
    stored = pyarrow.csv.read_csv(
        path,
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(column_types=as_text),
    )
    table = stored.to_pandas()
    for name in table.columns.intersection(list(as_text)):
        text = pc.replace_substring_regex(stored[name], f"^'({FORMULA})", r"\1").combine_chunks()
        table[name] = to_pandas(from_text(text) if name == "id" else text)
    for field in stored.schema:
        if pa.types.is_null(field.type):  # every row was NaN
            table[field.name] = np.nan
    if "aits_format" not in table:
        return table, {}
    return table, {"format": int(max(table.pop("aits_format"), default=FORMAT_VERSION))}
