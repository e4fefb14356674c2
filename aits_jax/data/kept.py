"""Columns that describe an object, such as its position, on their way to the results."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.data.labels import as_labels, common_type, from_text, whole
from aits_jax.data.table import Cells
from aits_jax.data.written import (
    as_numbers,
    matches,
    misfits,
    tidied,
    without_blanks,
    without_missing,
)

Keep = Sequence[str] | str | None
KEPT = "kept:"  # begins their names among the raw rows
RENAMED = "{}_input"  # where a result has a column of the same name
# With these, a table's types do not depend on whether it happens to have a gap.
NULLABLE = {
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


def names_to_keep(keep: Keep) -> list[str]:
    names = keep.split(",") if isinstance(keep, str) else () if keep is None else keep
    return list(dict.fromkeys(str(name).strip() for name in names))


def kept_column(cells: Cells, name: str) -> pa.Array:
    """As integers, float64, booleans or text, with null for what is missing."""
    if (text := cells.text(name)) is not None:
        return _typed(text) if cells.separator else text
    given: Any = cells.columns[name]
    if hasattr(given, "jd1"):
        return pa.array(given.mjd)
    if not isinstance(given, pa.Array | pa.ChunkedArray | pd.Series):
        array = np.asarray(getattr(given, "unmasked", given))
        given = pa.array(array.astype(array.dtype.newbyteorder("=")), mask=~cells.present(name))
    column = pa.array(given) if isinstance(given, pd.Series) else given
    column = whole(column) if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, column).cast(pa.float64())
    if pa.types.is_integer(column.type) and column.type != pa.uint64():
        return column.cast(pa.int64())
    return column if column.type == pa.bool_() else as_labels(name, column)


def _typed(text: pa.Array) -> pa.Array:
    """Numbers, if a file's cells are all written as numbers. "007" is not."""
    labels = from_text(without_missing(text))
    if pa.types.is_integer(labels.type) and labels.null_count < len(labels):
        return labels
    if not matches(text, r"(?i)^0\d+$|^(true|false)$|^\d{16,}$|[<>:]").any():
        numbers = tidied(text)
        for mark in ".,":
            if numbers.null_count < len(numbers) and not len(misfits(numbers, mark)):
                return as_numbers(numbers, mark)
    return without_blanks(text)


def common_kept_type(columns: Sequence[pa.Array]) -> pa.DataType:
    """A type for what several files hold under one name. Text holds anything."""
    kinds = {
        column.type for column in columns if column.null_count < len(column) or not len(column)
    }
    if kinds == {pa.int64(), pa.float64()}:
        return pa.float64()
    return common_type([pa.array([0]).cast(kind) for kind in kinds] or columns)


def of_each_curve(
    rows: pa.Table, curve: np.ndarray, object_numbers: Callable[[], np.ndarray]
) -> dict[str, pa.Array]:
    """Each curve's first value that is not missing or, if it has none, its object's."""
    kept = {}
    for name in (name for name in rows.column_names if name.startswith(KEPT)):
        column, objects = whole(rows[name]), object_numbers()
        filled = pd.Series(np.flatnonzero(column.is_valid().to_numpy(False)))
        first = filled.groupby(curve[filled]).min().reindex(range(len(objects)))
        first = first.fillna(first.groupby(objects).transform("min"))
        kept[name.removeprefix(KEPT)] = column.take(pa.array(first).cast(pa.int64()))
    return kept


def with_columns(table: pd.DataFrame, kept: Mapping[str, pa.Array]) -> pd.DataFrame:
    """The table with these columns after `n_dropped`."""
    for place, (name, column) in enumerate(kept.items(), table.columns.get_loc("n_dropped") + 1):
        while name in table:
            name = RENAMED.format(name)
        table.insert(place, name, column.to_pandas(types_mapper=NULLABLE.get).array)
    return table
