"""A table's columns, each read as what it is wanted for: numbers, dates, labels or words."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.data import written
from aits_jax.data.arrays import as_floats, unmask, with_labelled_unit
from aits_jax.data.labels import as_labels, from_text, number_labels, whole
from aits_jax.errors import InputError

LINE = "\0line"  # a text file's table has this column: each row's line in the file
HEAD = 20  # cells that are enough to tell measurements from labels
MEASURED = r"[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?"  # a number that is not whole


class Cells:
    """`separator` is that of the text file, if the columns are from one."""

    def __init__(self, columns: Mapping[str, Any], separator: str = "") -> None:
        self.columns, self.separator = columns, separator
        self.measured: Iterable[str] = ()  # the columns that show the table's decimal mark
        self.labelling: Iterable[str] = ()  # the id and band columns
        self._texts: dict[str, pa.Array | None] = {}

    def text(self, name: str) -> pa.Array | None:
        """None unless the column holds text."""
        if name not in self._texts:
            column = self.columns[name]
            self._texts[name] = as_labels(name, column) if _holds_text(name, column) else None
        return self._texts[name]

    def quantity(self, name: str) -> Any:
        """Numbers, with their unit and mask if they have them."""
        text = self.text(name)
        column = self.columns[name] if text is None else self._numbers(name, text)
        return with_labelled_unit(name, column)

    def times(self, name: str) -> Any:
        text = self.text(name)
        if text is not None and written.holds_dates(text):
            return written.as_dates(written.without_missing(text), partial(self._complaint, name))
        return self.quantity(name)

    def floats(self, name: str) -> np.ndarray:
        return as_floats(name, self.quantity(name))

    def labels(self, name: str) -> Any:
        return from_text(self.text(name)) if self.separator else self.columns[name]

    def words(self, name: str) -> tuple[np.ndarray, pd.Series]:
        """Each cell's place among the column's distinct words, which are in lower case."""
        labels = as_labels(name, self.columns[name]).dictionary_encode(null_encoding="encode")
        words = pc.utf8_lower(labels.dictionary.cast(pa.large_string()).fill_null(""))
        return labels.indices.to_numpy(), pd.Series(words.to_pylist(), dtype=object).str.strip()

    def codes(self, name: str) -> np.ndarray:
        """A flag's numbers. True is 1, and any other word is NaN."""
        if self.text(name) is None:
            return as_floats(name, self.columns[name])
        places, words = self.words(name)
        digits = words.replace({"true": "1", "t": "1"}).str.replace(",", ".")
        return pd.to_numeric(digits, errors="coerce").to_numpy(float)[places]

    def present(self, name: str) -> np.ndarray:
        """Whether each cell holds anything."""
        if (text := self.text(name)) is not None:
            return written.without_missing(text).is_valid().to_numpy(zero_copy_only=False)
        column = self.columns[name]
        array, mask = unmask(name, getattr(column, "jd1", column))
        return ~pd.isna(array) if mask is None else ~pd.isna(array) & ~mask

    def distinct(self, name: str) -> tuple[np.ndarray, pd.Series] | None:
        """Each cell's place among the distinct values (-1 if empty), and those values.

        None for a column that cannot hold labels, such as one of measurements.
        """
        column: Any = self.columns[name]
        if hasattr(column, "jd1") or len(getattr(column, "shape", ())) > 1:
            return None
        is_arrow = isinstance(column, pa.Array | pa.ChunkedArray)
        if not is_arrow:
            column = np.asarray(getattr(column, "unmasked", column))
        head = column[:HEAD].to_pylist() if is_arrow else column[:HEAD].tolist()
        if len({str(cell) for cell in head if re.fullmatch(MEASURED, str(cell))}) > HEAD / 2:
            return None
        if is_arrow or column.dtype.kind in "OSU":
            column = column if is_arrow else as_labels(name, column.astype(str))
            column = whole(column) if isinstance(column, pa.ChunkedArray) else column
            encoded = column.dictionary_encode()
            places, values = encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary
            values = pd.Series(values.to_numpy(zero_copy_only=False))
            return np.where(np.r_[values.isna() | (values == ""), True][places], -1, places), values
        places, values = pd.factorize(column.astype(column.dtype.newbyteorder("=")))
        return places, pd.Series(values)

    def curves(self, size: int) -> np.ndarray:
        """A number for each row, which the rows of one object and band share."""
        curve = np.zeros(size, np.int64)
        for name in self.labelling:
            curve = curve * size + number_labels(as_labels(name, self.columns[name]))
        return curve

    def typical(self, values: np.ndarray) -> np.ndarray:
        """For each row, the median of `values` over its curve."""
        return pd.Series(values).groupby(self.curves(len(values))).transform("median").to_numpy()

    def first(self, values: np.ndarray) -> np.ndarray:
        """For each row, the first of its curve's `values` that is not NaN."""
        return pd.Series(values).groupby(self.curves(len(values))).transform("first").to_numpy()

    def _numbers(self, name: str, text: pa.Array) -> pa.Array:
        others = [each for each in map(self.text, self.measured) if each is not None]
        if not any("," in cell for each in others for cell in each[:20].drop_null().to_pylist()):
            with suppress(pa.ArrowInvalid):
                return text.cast(pa.float64())
        text = written.tidied(text)
        marks = _possible_marks(text)
        if not marks:
            row = min((written.misfits(text, mark) for mark in ".,"), key=len)[0]
            raise self._complaint(name, row, "should hold numbers, with one kind of decimal mark")
        return written.as_numbers(text, marks[0] if len(marks) == 1 else self._mark(name, text))

    def _mark(self, name: str, text: pa.Array) -> str:
        """The decimal mark of a column in which every number reads both ways, as 1,234 does."""
        commas = np.flatnonzero(written.matches(text, ","))
        own = "," if len(commas) else "."
        if "mag" in name.lower():  # there are no thousands of magnitudes
            return own
        others = (written.tidied(t) for t in map(self.text, self.measured) if t is not None)
        shown = {marks[0] for marks in map(_possible_marks, others) if len(marks) == 1}
        if len(shown) == 1:
            return shown.pop()
        if own == "," and (shown or self.separator in ("", ",")):
            raise self._complaint(
                name, commas[0], "could have decimal commas or thousands. Write 1.234 or 1234"
            )
        return own

    def _complaint(self, name: str, row: int, why: str) -> InputError:
        where = f"line {self.columns[LINE][row]}" if LINE in self.columns else f"row {row}"
        cell = as_labels(name, self.columns[name])[row].as_py()
        return InputError(f"{where}: cannot read {cell!r} in column {name!r}, which {why}")


def _possible_marks(text: pa.Array) -> list[str]:
    return [mark for mark in ".," if not len(written.misfits(text, mark))]


def _holds_text(name: str, column: Any) -> bool:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary())
    if hasattr(column, "jd1") or getattr(getattr(column, "dtype", 0), "kind", "") in [*"biufmM"]:
        return False
    array = unmask(name, column)[0]
    if array.dtype != object:
        return array.dtype.kind in "SU"
    return any(isinstance(cell, str | bytes) for cell in array)
