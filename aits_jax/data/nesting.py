"""Any table as named columns with a row per point, flattened if it had a row per object."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.data.arrays import unit_of
from aits_jax.data.names import Chosen, is_usual, recognise
from aits_jax.errors import InputError

# Two columns that flattening adds. No table's own can have these names.
ROW = "\0row"  # of the table that was given
EMPTY = "\0empty"  # marks the one row that stands for an object without points
LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def columns_of(table: Any) -> dict[str, Any]:
    if isinstance(table, pd.DataFrame):
        if any(name is not None and name not in table for name in table.index.names):
            table = table.reset_index()
        if table.columns.has_duplicates:
            raise InputError(f"the table repeats a column name: {list(table.columns)}")
        return {str(name): _arrow_if_nested(table[name]) for name in table.columns}
    if hasattr(table, "__arrow_c_stream__"):
        table = table if isinstance(table, pa.Table) else pa.table(table)
        return dict(zip(table.column_names, table.columns, strict=True))
    names = getattr(table, "colnames", None) or getattr(
        getattr(table, "dtype", None), "names", None
    )
    if names is None and not isinstance(table, Mapping):
        raise InputError(f"expected a pandas, Arrow or astropy table; got {type(table).__name__}")
    return dict(_from_vectors(str(name), table[name]) for name in names or table)


def _arrow_if_nested(column: pd.Series) -> Any:
    if hasattr(column.dtype, "pyarrow_dtype"):
        return pa.array(column)
    present = column.dropna() if column.dtype == object else []
    if len(present) and isinstance(present.iloc[0], list | dict | np.ndarray):  # type: ignore[union-attr]
        return pa.array(column, from_pandas=True)
    return column


def _from_vectors(name: str, column: Any) -> tuple[str, Any]:
    """An astropy column with an array in each cell becomes lists, and its unit joins its name."""
    if not (hasattr(column, "info") and isinstance(column, np.ndarray) and len(column)):
        return name, column
    if np.ndim(column[0]) != 1 or (column.dtype != object and column.shape[1] == 1):
        return name, column
    cells: list[Any] = [np.ma.asarray(getattr(cell, "value", cell)) for cell in column]
    if cells[0].dtype.kind == "f":
        cells = [cell.astype(cell.dtype.newbyteorder("=")).filled(np.nan) for cell in cells]
    else:
        cells = [cell.tolist() for cell in cells]
    return f"{name} [{unit}]" if (unit := unit_of(column)) else name, pa.array(cells)


def is_nested(column: Any, kinds: tuple[type, ...] = (pa.StructType, *LISTS)) -> bool:
    return isinstance(column, pa.Array | pa.ChunkedArray) and isinstance(column.type, kinds)


def _fields(kind: pa.DataType) -> list[str]:
    """The names within a nested type, at any depth."""
    if isinstance(kind, LISTS):
        return _fields(kind.value_type)
    fields = kind if isinstance(kind, pa.StructType) else ()
    return [name for field in fields for name in (field.name, *_fields(field.type))]


def with_one_nest(columns: dict[str, Any], chosen: Chosen) -> tuple[dict[str, Any], Chosen]:
    """Of several nested tables, the one that is named as in "nest.time", or the archive's best.

    The chosen names come back without the nest's.
    """
    nests = {k: _fields(column.type) for k, column in columns.items() if is_nested(column)}
    nests = {name: fields for name, fields in nests.items() if fields}
    named, plain = [], dict(chosen)
    for role, name in chosen.items():
        nest, _, field = str(name).partition(".")
        if field in nests.get(nest, ()):
            named, plain[role] = [nest], field
    if len(nests) < 2:
        return columns, plain

    def has(role: str, fields: list[str]) -> bool:
        return plain[role] in fields if role in plain else any(is_usual(role, k) for k in fields)

    curves = named or [
        k for k, fields in nests.items() if has("time", fields) and has("mag", fields)
    ]
    if len(curves) > 1:
        best = recognise([*columns, *(field for name in curves for field in nests[name])]).nest
        preferred = [name for name in curves if best and re.search(best, name, re.IGNORECASE)]
        if len(preferred) != 1:
            time = next(k for k in nests[curves[0]] if has("time", [k]))
            raise InputError(
                f"the nested tables {', '.join(curves)} all hold light curves. Choose one with "
                f"columns={{'time': '{curves[0]}.{time}'}} or --column time={curves[0]}.{time}"
            )
        curves = preferred
    others = nests.keys() - curves if curves else ()
    return {name: column for name, column in columns.items() if name not in others}, plain


def flattened(columns: dict[str, Any], outer: str | None = None) -> dict[str, Any]:
    """Flatten lists of structs, structs of lists and plain lists until times are plain numbers.

    An inner column replaces an outer one of the same name, unless that name is `outer`.
    """
    structs = [name for name, column in columns.items() if is_nested(column, (pa.StructType,))]
    if structs:
        flat = {name: column for name, column in columns.items() if name not in structs}
        for column in map(columns.get, structs):
            fields = zip(column.type, column.flatten(), strict=True)  # type: ignore[union-attr]
            flat |= {field.name: values for field, values in fields if field.name != outer}
        return flattened(flat, outer)
    lists = {name: column for name, column in columns.items() if is_nested(column, LISTS)}
    if not lists or (
        any(is_usual("mag", name) for name in columns.keys() - lists)
        and not any(
            is_usual("mag", name) or pa.types.is_nested(column.type.value_type)
            for name, column in lists.items()
        )
    ):
        return columns
    lengths = [pc.list_value_length(column).fill_null(0).to_numpy() for column in lists.values()]
    if any(not np.array_equal(other, lengths[0]) for other in lengths):
        raise InputError(f"the nested columns {', '.join(lists)} differ in length within a row")
    # An object without points keeps one empty row, so that it still gets a status.
    parent = np.repeat(np.arange(len(lengths[0])), np.maximum(lengths[0], 1))
    empty = lengths[0][parent] == 0
    position = pa.array(np.cumsum(~empty) - 1, mask=empty)
    flat = {
        name: pc.list_flatten(column).take(position)
        if name in lists
        else (column if hasattr(column, "take") else np.asarray(column)).take(parent)
        for name, column in columns.items()
    }
    return flattened({ROW: parent} | flat | {EMPTY: empty}, outer)
