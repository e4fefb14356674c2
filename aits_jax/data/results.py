"""Result tables on disk."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from aits_jax.data.arrays import unmask
from aits_jax.data.cells import MIXED, ColumnType, Types, restored
from aits_jax.data.curve_result import CurveResult
from aits_jax.data.formats import read_astropy, suffix_of
from aits_jax.data.kept import RENAMED
from aits_jax.data.labels import OURS, from_text, to_pandas, unescaped, whole
from aits_jax.data.paths import PathLike
from aits_jax.data.reading import naming
from aits_jax.data.writing import FORMAT_VERSION, check_destination, write_parts
from aits_jax.errors import InputError

TEXT_COLUMNS = (
    *("band", "status", "bound", "file", "spurious", "null", "label", "model"),
    *("fit_band", "iar_bound", "ciar_bound", "notes", "aits_about"),
)


def write_results(
    table: pd.DataFrame | CurveResult, path: PathLike, *, overwrite: bool = False
) -> None:
    """Write .parquet, .csv, .ecsv or .fits. The file appears whole or not at all.

    The format and package versions and `table.attrs` go into the metadata.
    """
    path = check_destination(path, overwrite)
    table = table.to_frame() if isinstance(table, CurveResult) else table
    if any(hasattr(cell, "draws") for cell in table.get("posterior", ())):
        raise InputError(
            "a table file cannot hold draws: save each posterior and drop that column, or sample "
            "with keep_draws=FOLDER"
        )
    write_parts(lambda: [table], path, {"units": units_with(None)} | table.attrs)


def units_with(unit: Any) -> dict[str, str]:
    """The units of every result, given that of the input's values."""
    return {"time": "d", "frequency": "1/d", "mag": str(unit or "as in the input")}


def kept_names(table: pd.DataFrame, keep: Sequence[str]) -> list[str]:
    """What a result calls the columns of `keep`: one whose name it uses itself has been renamed."""
    names = (RENAMED.format(name) if RENAMED.format(name) in table else name for name in keep)
    return [name for name in names if name in table]


def read_results(path: PathLike) -> pd.DataFrame:
    """A table that `write_results` or the command wrote, with its metadata in `.attrs`."""
    path = Path(path).expanduser()
    reader = {".parquet": _read_parquet, ".csv": _read_csv}.get(path.suffix.lower(), _read_astropy)
    with naming(path):
        table, about = reader(path)
    if about.get("format") != FORMAT_VERSION:
        raise InputError(f"{path} is not a result table of this or an earlier aits-jax")
    table.attrs = about
    return table


def _metadata(text: str | bytes | None) -> tuple[dict[str, Any], Types]:
    """What goes into `attrs`, and the types of columns, which 0.4.0 did not record."""
    about = json.loads(text or "{}")
    return about, {name: ColumnType(*each) for name, each in about.pop("types", {}).items()}


def _read_parquet(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    stored = pq.ParquetFile(path).read()
    about, types = _metadata((stored.schema.metadata or {}).get(b"aits"))
    table = stored.to_pandas()
    for name in table.columns.intersection(list(types)):
        # Arrow keeps pandas' own types, but not Python's integers.
        if types[name].kind == MIXED:
            table[name] = restored(whole(stored[name]).cast(pa.string()), types[name], ".parquet")
        elif types[name].dtype in ("object", "category") and types[name].kind == "int64":
            table[name] = restored(whole(stored[name]), types[name], ".parquet")
    return table, about


def _read_astropy(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    stored = read_astropy(path)
    about, types = _metadata(stored.meta.get("AITS"))
    columns = {}
    for name in stored.colnames if about else ():
        values, gaps = unmask(name, stored[name])
        values = np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values
        column = pa.array(values.astype(values.dtype.newbyteorder("=")), mask=gaps)
        if name in types:
            columns[name] = restored(column, types[name], suffix_of(path))
        else:
            columns[name] = to_pandas(column.fill_null("") if values.dtype.kind == "U" else column)
    return pd.DataFrame(columns), about


def _read_csv(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    notes = _csv_columns(path, ["aits_about"], only=True)["aits_about"]
    about, types = _metadata(pc.max(notes).as_py())
    # 0.4.0 recorded no types, and a spreadsheet may have lost the row that has them.
    as_text = list(types or ("id", *TEXT_COLUMNS))
    stored = _csv_columns(path, [*as_text, *(f"'{name}" for name in types)])
    stored = stored.rename_columns(unescaped(pa.array(stored.column_names)).to_pylist())
    table = stored.to_pandas()
    for name in table.columns.intersection(as_text):
        text = whole(unescaped(stored[name]))
        if name in types:
            table[name] = restored(text, types[name], ".csv")
        else:
            table[name] = to_pandas(from_text(text) if name == "id" else text)
    for field in stored.schema:
        if pa.types.is_null(field.type):  # every row was NaN
            table[field.name] = np.nan
    if OURS not in table:
        return table, {}
    version = int(max(table.pop(OURS), default=FORMAT_VERSION))
    return table.drop(columns="aits_about", errors="ignore"), about | {"format": version}


def _csv_columns(path: Path, as_text: list[str], only: bool = False) -> pa.Table:
    """Every column, or `only` those that are read as text."""
    return pyarrow.csv.read_csv(
        path,
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(as_text, pa.string()),
            include_columns=as_text if only else [],
            include_missing_columns=only,
        ),
    )
