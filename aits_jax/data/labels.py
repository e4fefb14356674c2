"""Object ids and band names. They stay integers or text, and never pass through a float."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.data.arrays import unmask
from aits_jax.errors import InputError


def as_labels(name: str, values: Any) -> pa.Array:
    """An Arrow array of integers or text, with null where a label is missing."""
    labels = _to_arrow(name, values)
    if pa.types.is_dictionary(labels.type):
        labels = labels.dictionary_decode()
    if pa.types.is_floating(labels.type):
        largest = pc.max(pc.abs(labels)).as_py() or 0
        if largest >= (2**53 if pa.types.is_float64(labels.type) else 2**24):
            raise InputError(
                f"{name} holds floating-point numbers up to {largest:.6g}, which have lost "
                "digits. Load that column as int64 or as text"
            )
        labels = pc.if_else(pc.is_nan(labels), None, labels)
        if pc.all(pc.equal(labels, pc.floor(labels))).as_py():
            labels = labels.cast(pa.int64())
    return labels if pa.types.is_integer(labels.type) else labels.cast(pa.large_string())


def _to_arrow(name: str, values: Any) -> pa.Array:
    if isinstance(values, pd.Series | pd.Index) and values.dtype != object:
        values = values.to_numpy() if isinstance(values.dtype, np.dtype) else pa.array(values)
    if isinstance(values, pa.ChunkedArray):
        return values.combine_chunks()
    if isinstance(values, pa.Array):
        return values
    if isinstance(values, list | tuple):  # NumPy would make floats of mixed large integers
        values = np.array(values, dtype=object)
    array, mask = unmask(name, values)
    if array.dtype.kind in "SU":
        array = np.char.strip(array.astype(str))
    try:
        return pa.array(array.astype(array.dtype.newbyteorder("=")), mask=mask, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if pd.isna(label) else str(label) for label in array])


def from_text(column: pa.Array) -> pa.Array:
    """Integers if they would print back the same (so not "007"), else text."""
    column = pc.if_else(pc.equal(column, ""), None, column)
    for integer in (pa.int64(), pa.uint64()):
        try:
            numbers = column.cast(integer)
        except pa.ArrowInvalid:
            continue
        if numbers.cast(pa.string()).equals(column):
            return numbers
    return column


def number_labels(labels: pa.Array) -> np.ndarray:
    """0, 1, 2... for the distinct labels, in order of first appearance."""
    return labels.dictionary_encode(null_encoding="encode").indices.to_numpy().astype(np.int64)


def to_pandas(labels: pa.Array) -> pd.Series:
    """A pandas column; integers with a gap get a nullable type, not floats."""
    if labels.null_count and pa.types.is_integer(labels.type):
        return labels.to_pandas(types_mapper=pd.ArrowDtype)
    return labels.to_pandas()


def listing(labels: pa.Array) -> str:
    """The first few distinct labels, for a message."""
    distinct = labels.unique()
    return ", ".join(map(str, distinct[:8].to_pylist())) + (", ..." if len(distinct) > 8 else "")
