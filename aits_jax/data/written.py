"""Numbers and dates that are written as text, in the forms that people and spreadsheets use."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.errors import InputError

SPREADSHEET_ERROR = r"#(n/a|div/0!|value!|ref!|num!|name\?)"
# Empty cells, the usual words for them, and limits such as ">17.3", which are not detections.
MISSING = rf"(?i)^(|na|nan|nat|n/a|null|none|untrusted|-+|\.\.\.|[<>].*|{SPREADSHEET_ERROR})$"
THIN_GROUPS = "[ '\u2019\u2009\u202f]"  # these separate thousands and never mark decimals
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}"
DATE = (
    rf"(?i)^(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_YEAR_LAST}|\d{{4}}[- ]{_MONTH}[- ]\d\d?"
    rf"|(?:\d\d?\.?[- ]?{_MONTH}[- ]?|{_MONTH} \d\d?,? )\d{{4}})(?:[T ,]|$)"
)
DOUBTFUL_DATE = r"\d\d?([-/.])\w{1,3}\1\d\d(?: |$)|\d\d?\.? [^\W\d]+\.? \d\d"  # refused as dates
CLOCK = r"(?i)^\d\d?:\d\d(:\d\d([.,]\d*)?)? ?([ap]m|z|utc?)?$"
# Given a row and what is wrong with it, the error to raise.
Complaint = Callable[[int, str], InputError]


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def without_missing(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(text, MISSING), None, text)


def without_blanks(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(text, ""), None, text)


def _first_cells(text: pa.Array) -> list[str]:
    """A few cells that hold something, if any do."""
    head = [cell for cell in text[:8].to_pylist() if cell and not re.match(MISSING, cell)]
    return head or without_missing(text).drop_null()[:8].to_pylist()


def begins_with_number(text: pa.Array) -> bool:
    """Also true if there is nothing in any cell."""
    return all(re.match(r"[-+.]*\d", cell) for cell in _first_cells(text)[:1])


def plain_numbers(text: pa.Array) -> pa.Array | None:
    """None unless Arrow reads every cell that is not missing, which is much the quickest way."""
    for cleaned in (lambda text: text, without_blanks, without_missing):
        cells = cleaned(text)
        with suppress(pa.ArrowInvalid):
            cells[:64].cast(pa.float64())  # a cast takes long over each cell that it refuses
            return cells.cast(pa.float64())
        if not begins_with_number(text):
            break
    return None


def holds_dates(text: pa.Array) -> bool:
    return any(re.match(DATE, cell) or re.match(DOUBTFUL_DATE, cell) for cell in _first_cells(text))


def as_dates(text: pa.Array, complain: Complaint) -> np.ndarray:
    """Dates in UTC. Whether the day or the month comes first is settled by the whole column."""
    written = text.to_pandas()
    dates = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")
    is_date, given = matches(text, DATE), written.notna().to_numpy()
    if (is_date & dates.isna()).any():
        first, second = written.str.extract(f"^{_YEAR_LAST}").astype(float).to_numpy().T
        day_first, month_first = (first > 12).any(), (second > 12).any()
        for row in np.flatnonzero(abs(first - second) > 0)[: int(day_first == month_first)]:
            raise complain(row, "could have the day or the month first. Write year-month-day")
        # pandas would also put the day first in a date that begins with its year.
        swap = (first > 0) & day_first
        written = written.mask(swap, written.str.replace(r"^(\d+)(\D)(\d+)", r"\3\2\1", regex=True))
        dates = pd.to_datetime(written.where(is_date), format="mixed", utc=True, errors="coerce")
    for row in np.flatnonzero(given & ~(is_date & dates.notna()))[:1]:
        raise complain(row, "should hold days, or dates such as 2020-05-31 or 31 May 2020")
    return dates.dt.tz_localize(None).to_numpy()


def holds_clock_times(text: pa.Array) -> bool:
    return any(re.match(CLOCK, cell) for cell in _first_cells(text))


def as_times_of_day(text: pa.Array, complain: Complaint) -> np.ndarray:
    """The time since midnight, from cells such as 20:13, 20:13:12.5 or 8:13 PM."""
    written = text.to_pandas().str.replace(r"(?i) ?(z|utc?)$", "", regex=True).str.replace(",", ".")
    moments = pd.to_datetime("1970-01-01 " + written, format="mixed", errors="coerce")
    for row in np.flatnonzero(written.notna() & ~(matches(text, CLOCK) & moments.notna()))[:1]:
        raise complain(row, "should hold times of day such as 20:13:12")
    return (moments - pd.Timestamp(0)).to_numpy()


def tidied(text: pa.Array) -> pa.Array:
    """Only digits, signs, exponents, points and commas are left in the cells that are numbers."""
    text = without_missing(text)
    edits = {"\u2212": "-", "(?i)^false$": "0", "(?i)^true$": "1", r"(\d)[dD]([-+\d])": r"\1e\2"}
    for pattern, replacement in (edits | {r"(\d):$": r"\1"}).items():  # a colon means "uncertain"
        text = pc.replace_substring_regex(text, pattern, replacement)
    grouped = pc.match_substring_regex(text, rf"^[-+]?\d{{1,3}}({THIN_GROUPS}\d{{3}})+([.,]\d*)?$")
    return pc.if_else(grouped, pc.replace_substring_regex(text, THIN_GROUPS, ""), text)


def misfits(text: pa.Array, mark: str) -> np.ndarray:
    """The rows of tidied text that are not numbers with this decimal mark."""
    point, group = re.escape(mark), re.escape(_other(mark))
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    number = rf"(?i)^[-+]?(({whole}({point}\d*)?|{point}\d+)(e[-+]?\d+)?|nan|inf)$"
    return np.flatnonzero(~matches(text, number) & text.is_valid().to_numpy(zero_copy_only=False))


def as_numbers(text: pa.Array, mark: str) -> pa.Array:
    """From tidied text that has no misfits."""
    plain = pc.replace_substring(pc.replace_substring(text, _other(mark), ""), mark, ".")
    return plain.cast(pa.float64())


def _other(mark: str) -> str:
    return "," if mark == "." else "."
