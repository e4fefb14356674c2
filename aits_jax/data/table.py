"""A table's columns, each read as what it is wanted for: numbers, dates, labels or words."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from aits_jax.data import written
from aits_jax.data.arrays import as_floats, unit_of, unmask, with_labelled_unit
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
        self._plain: dict[str, pa.Array | None] = {}

    def text(self, name: str) -> pa.Array | None:
        """None unless the column holds text."""
        if name not in self._texts:
            column = self.columns[name]
            self._texts[name] = as_labels(name, column) if _holds_text(name, column) else None
        return self._texts[name]

    def plain(self, name: str) -> pa.Array | None:
        """The numbers in a column of text, if all are written as a program writes them."""
        if name not in self._plain:
            text = self.text(name)
            self._plain[name] = None if text is None else written.plain_numbers(text)
        return self._plain[name]

    def bare_numbers(self, name: str) -> np.ndarray:
        """All NaN for a column of words or dates, or one that needs its decimal mark settled."""
        column = self.columns[name] if self.text(name) is None else self.plain(name)
        if (
            column is None
            or hasattr(column, "jd1")
            or unmask(name, column)[0].dtype.kind not in "iuf"
        ):
            return np.full(len(self.columns[name]), np.nan)
        return as_floats(name, column)

    def quantity(self, name: str) -> Any:
        """Numbers, with their unit and mask if they have them."""
        text = self.text(name)
        column = self.columns[name] if text is None else self._numbers(name, text)
        return with_labelled_unit(name, column)

    def times(self, name: str) -> Any:
        text = self.text(name)
        if "date" in name.lower() and (dates := self._compact_dates(name)) is not None:
            return dates
        if text is not None and written.holds_dates(text):
            return written.as_dates(written.without_missing(text), partial(self._complaint, name))
        return self.quantity(name)

    def holds_clock_times(self, name: str) -> bool:
        return (text := self._clock_text(name)) is not None and written.holds_clock_times(text)

    def times_of_day(self, name: str) -> np.ndarray:
        """From clock times, or from decimal hours."""
        if (text := self._clock_text(name)) is not None and written.holds_clock_times(text):
            complain = partial(self._complaint, name)
            return written.as_times_of_day(written.without_missing(text), complain)
        hours = self.floats(name)
        for row in np.flatnonzero((hours < 0) | (hours > 24))[:1]:
            raise self._complaint(name, row, "should hold times of day such as 20:13:12 or 20.22")
        return pd.to_timedelta(hours, unit="h").to_numpy()

    def bare_dates(self, name: str) -> np.ndarray | None:
        """None unless the column holds calendar dates with no time of day."""
        text = self.text(name)
        if text is not None and not written.holds_dates(text) and "date" not in name.lower():
            return None
        times = self.times(name)
        dates = None if hasattr(times, "jd1") else unmask(name, times)[0]
        if dates is not None and dates.dtype == object:  # such as datetime.date
            dates = pd.to_datetime(dates, errors="coerce").to_numpy()
        if dates is None or dates.dtype.kind != "M":
            return None
        return None if (dates > dates.astype("datetime64[D]")).any() else dates

    def _clock_text(self, name: str) -> pa.Array | None:
        column = self.columns[name]
        if isinstance(column, pd.Series) and pd.api.types.infer_dtype(column) == "time":
            column = pa.array(column)
        if isinstance(column, pa.Array | pa.ChunkedArray) and pa.types.is_time(column.type):
            return as_labels(name, column.cast(pa.string()))
        return self.text(name)

    def floats(self, name: str) -> np.ndarray:
        return as_floats(name, self.quantity(name))

    def degrees(self, name: str) -> np.ndarray:
        """Angles are in degrees unless their column has another unit of angle."""
        unit = unit_of(self.columns[name])
        is_angle = unit is not None and unit.is_equivalent("deg")
        return self.floats(name) * (unit.to("deg") if is_angle else 1.0)

    def labels(self, name: str) -> Any:
        text = self.text(name) if self.separator else None
        if text is None:
            return self.columns[name]
        # Arrow is slow to find that words are not integers.
        return from_text(text) if written.begins_with_number(text) else written.without_blanks(text)

    def words(self, name: str) -> tuple[np.ndarray, list[str]]:
        """Each cell's place among the column's distinct words, which are in lower case."""
        labels = as_labels(name, self.columns[name]).dictionary_encode(null_encoding="encode")
        words = labels.dictionary.cast(pa.large_string()).to_pylist()
        return labels.indices.to_numpy(), [(word or "").strip().lower() for word in words]

    def codes(self, name: str) -> np.ndarray:
        """A flag's numbers. True is 1, and any other word is NaN."""
        if (text := self.text(name)) is None:
            return as_floats(name, self.columns[name])
        if written.begins_with_number(text):
            with suppress(InputError):
                return self._numbers(name, text).to_numpy(zero_copy_only=False)
        places, words = self.words(name)
        digits = ["1" if word in ("true", "t") else word.replace(",", ".") for word in words]
        return pd.to_numeric(np.array(digits, object), errors="coerce").astype(float)[places]

    def present(self, name: str) -> np.ndarray:
        """Whether each cell holds anything."""
        if (numbers := self.plain(name)) is not None:
            return ~np.isnan(numbers.to_numpy(zero_copy_only=False))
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
        if sum(bool(re.fullmatch(MEASURED, str(cell))) for cell in head) > len(head) / 2 and (
            len(set(head)) > 2  # an id such as 1.3444 stays the same for many rows
        ):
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

    def share(self, holds: np.ndarray, among: np.ndarray) -> np.ndarray:
        """For each row, in what share of its curve's rows `among` something `holds`."""
        curve = pd.factorize(self.curves(len(holds)))[0]
        return (np.bincount(curve, holds & among) / np.bincount(curve, among).clip(1))[curve]

    def first(self, values: np.ndarray) -> np.ndarray:
        """For each row, the first of its curve's `values` that is not NaN."""
        return pd.Series(values).groupby(self.curves(len(values))).transform("first").to_numpy()

    def _compact_dates(self, name: str) -> np.ndarray | None:
        """Dates such as 20200531. No count of days is that large."""
        days = self.bare_numbers(name)
        given = days[~np.isnan(days)]
        if not (len(given) and ((given > 18_000_000) & (given < 22_000_000)).all()):
            return None
        digits = pd.Series(days).floordiv(1).astype("Int64").astype(str)
        dates = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
        for row in np.flatnonzero(dates.isna() & ~np.isnan(days))[:1]:
            raise self._complaint(name, row, "seems to hold dates such as 20200531")
        return (dates + pd.to_timedelta(np.nan_to_num(days) % 1, unit="D")).to_numpy()

    def _has_commas(self, name: str) -> bool:
        """If so, a point in another column may separate thousands."""
        text = self.text(name)
        if text is None or self.plain(name) is not None:
            return False
        return any("," in cell for cell in text[:HEAD].drop_null().to_pylist())

    def _numbers(self, name: str, text: pa.Array) -> pa.Array:
        if (numbers := self.plain(name)) is not None and not any(
            map(self._has_commas, self.measured)
        ):
            return numbers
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
