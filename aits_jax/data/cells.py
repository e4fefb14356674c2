"""Columns of ids and other labels, stored so that each value and its type come back.

A format cannot hold every text: FITS and ECSV lose spaces at the ends, and a blank may be a gap or
an empty text. Only such a cell is escaped, as a JSON string. The metadata has each column's type.
"""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT, MIXED = "string", "mixed"  # the second holds whole numbers and text, or numbers past 64 bits
INTEGER = r"-?[0-9]+\Z"
# Text that each format would change. An empty one matters only in a column with gaps.
SPACES_OR_CONTROLS = r"\Z|\s|.*\s\Z|.*[\x00-\x1f\x7f\x85\u2028\u2029]"
AWKWARD = {
    ".parquet": r"\Z",
    ".csv": r"\Z|.*\x00",
    ".ecsv": SPACES_OR_CONTROLS,
    ".fits": SPACES_OR_CONTROLS,
}


class ColumnType(NamedTuple):
    kind: str  # TEXT, MIXED, or Arrow's name for a type of number
    dtype: str  # in pandas
    has_gaps: bool = False  # NaN among floats is a value, and no gap

    @property
    def is_text(self) -> bool:
        return self.kind in (TEXT, MIXED)


Types = dict[str, ColumnType]


def types_of(parts: Callable[[], Iterable[pd.DataFrame]]) -> Types:
    """The first part is enough, unless a later one could have a gap."""
    types: Types = {}
    for part in parts():
        types = types or {name: _type_of(column) for name, column in part.items()}
        unsure = [name for name, each in types.items() if not _is_numpy_number(part[name])]
        for name in unsure:
            if types[name].kind != "double" and part[name].isna().any():
                types[name] = types[name]._replace(has_gaps=True)
        if not unsure:
            break
    return types


def _is_numpy_number(column: pd.Series) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"


def _type_of(column: pd.Series) -> ColumnType:
    kind = TEXT
    if column.dtype.kind in "biuf":
        plain = np.dtype(getattr(column.dtype, "numpy_dtype", column.dtype))
        kind = str(pa.from_numpy_dtype(plain)) if plain.kind != "f" else "double"
    elif column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype):
        cells = column.dropna().astype(object)
        inferred = pd.api.types.infer_dtype(cells)
        kind = {"boolean": "bool", "floating": "double"}.get(inferred, TEXT)
        if "integer" in inferred and all(isinstance(x, str | int | np.integer) for x in cells):
            kind = MIXED
            if inferred == "integer" and cells.min() >= -(2**63) and cells.max() < 2**63:
                kind = "int64"
    return ColumnType(kind, str(column.dtype))


def stored(column: pd.Series, column_type: ColumnType, suffix: str) -> pa.Array:
    """As numbers, or as text that this format can hold. A gap is null."""
    if _is_numpy_number(column):
        return pa.array(column.to_numpy(), from_pandas=True)
    gaps = column.isna().to_numpy()
    cells = np.where(gaps, None, column.astype(object).to_numpy())
    if not column_type.is_text:
        return pa.array(cells, pa.type_for_alias(column_type.kind))
    texts = pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
    encoded, awkward = texts.dictionary_encode(), _awkward(column_type, suffix)
    distinct = [
        json.dumps(text) if _needs_escape(text, awkward) else text
        for text in encoded.dictionary.to_pylist()
    ]
    escaped = pa.array(distinct, pa.string()).take(encoded.indices)
    if column_type.kind == MIXED:
        return pc.if_else([isinstance(cell, str) for cell in cells], escaped, texts)
    return escaped


def restored(values: pa.Array, column_type: ColumnType, suffix: str) -> pd.Series:
    """The column that `stored` was given. Blank text counts as null."""
    if pa.types.is_string(values.type):
        values = pc.if_else(pc.equal(values, ""), None, values)
    if column_type.is_text:
        encoded = (values if column_type.has_gaps else values.fill_null("")).dictionary_encode()
        awkward, is_mixed = _awkward(column_type, suffix), column_type.kind == MIXED
        distinct = [
            int(text) if is_mixed and re.match(INTEGER, text) else _unescaped(text, awkward)
            for text in encoded.dictionary.to_pylist()
        ]
        cells = np.array([*distinct, None], object)[encoded.indices.fill_null(-1).to_numpy()]
    else:
        values = values.cast(pa.type_for_alias(column_type.kind))
        has_gaps = column_type.has_gaps
        cells = np.array(values.to_pylist(), object) if has_gaps else values.to_pandas().to_numpy()
    if column_type.dtype == "str":  # which pandas 2 does not have
        return pa.array(cells, pa.large_string()).to_pandas()
    return pd.Series(cells, dtype=cells.dtype).astype(column_type.dtype)


def _awkward(column_type: ColumnType, suffix: str) -> Any:
    pattern = AWKWARD[suffix] + f"|{INTEGER}" * (column_type.kind == MIXED)
    return re.compile(pattern if column_type.has_gaps else rf"(?!\Z)(?:{pattern})", re.DOTALL)


def _needs_escape(text: str, awkward: Any) -> bool:
    return bool(awkward.match(text)) or _unescaped(text, awkward) != text


def _unescaped(text: str, awkward: Any) -> str:
    """Text in quotes is left as it is, unless what they hold would have been escaped."""
    if text[:1] == text[-1:] == '"':
        with suppress(ValueError):
            if _needs_escape(inner := json.loads(text), awkward):
                return inner
    return text
