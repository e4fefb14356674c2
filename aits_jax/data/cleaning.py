"""The checks that every curve passes once, at entry."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from aits_jax.data.arrays import as_floats, days_and_coarseness, in_unit, unit_of, unmask
from aits_jax.data.points import OK, Points, flag, offsets_of
from aits_jax.errors import InputError

_NINES = [99, 99.9, 99.99, 99.999, 99.9999, 999, 999.9, 999.99, 999.999, 9999, 99999, 999999]
VALUE_MARKERS = np.array([29.999, *_NINES, *np.negative(_NINES)], dtype=np.float32)
ERROR_MARKERS = np.array([9.99, 9.999, 9.9999, *_NINES], dtype=np.float32)

NO_POINTS = "no usable points"
MOST_POINTS = 8_000_000  # five years of TESS at 20 s
TOO_MANY_POINTS = f"more than {MOST_POINTS:,} points: bin or split the curve, or name its id column"
COARSE_TIMES = (
    "times are float32, too coarse for this cadence: load them as float64, or convert them to "
    "float64 if their rounding is acceptable"
)
COARSEST_STEP = 0.01  # days: half the shortest period searched by default
EARLIEST_DATE = 15_000  # MJD of the year 1900


class Plain(NamedTuple):
    """Float64 columns, in days and the values' unit. An unwanted row has a NaN."""

    time: np.ndarray
    mag: np.ndarray
    magerr: np.ndarray
    is_coarse: Any  # whether the times were float32: one answer, or one per row


def plain_columns(time: Any, mag: Any, magerr: Any, good: Any) -> Plain:
    days, is_coarse = days_and_coarseness("time", time)
    size = len(days)
    values = _sized("mag", as_floats("mag", mag), size)
    errors = (
        np.zeros(size) if magerr is None else in_unit("magerr", magerr, _error_unit(mag, magerr))
    )
    errors = np.full(size, errors[0]) if np.shape(magerr) == () and len(errors) else errors
    if good is not None:
        values[~_sized("good", _as_flags(good), size)] = np.nan
    return Plain(days, values, _sized("magerr", errors, size), is_coarse)


def clean(
    plain: Plain, counts: np.ndarray | None = None, order: np.ndarray | None = None
) -> Points:
    """Check the columns. Taken in `order`, they hold curves of `counts` rows each (default one)."""
    size = len(plain.time)
    counts = np.array([size]) if counts is None else counts
    if counts.sum() != size:
        raise InputError(f"time has {size} entries, but the ids or offsets cover {counts.sum()}")
    days, values, errors = (column if order is None else column[order] for column in plain[:3])

    points = Points(
        time=days,
        mag=values,
        magerr=errors,
        rows=np.arange(size) if order is None else order,
        offsets=offsets_of(counts),
        n_dropped=np.zeros(len(counts), dtype=np.int64),
        status=np.full(len(counts), OK, dtype=object),
    )
    points = points.keep(np.isfinite(days) & np.isfinite(values))
    points = points.keep(~_marked_values(points) & ~_placeholder_times(points))
    points = _settle_errors(points).sorted_by_time()
    flag(points.status, points.counts == 0, NO_POINTS)
    flag(points.status, points.counts > MOST_POINTS, TOO_MANY_POINTS)
    flag(points.status, _mixes_calendars(points), "some times are JD and some MJD")
    if np.any(plain.is_coarse):
        coarse = np.broadcast_to(plain.is_coarse, size)[points.rows]
        coarse = points.per_curve(np.logical_or, coarse) > 0
        flag(points.status, coarse & _too_coarse(points), COARSE_TIMES)
    return points.with_repeats_averaged()


def _error_unit(mag: Any, magerr: Any) -> Any:
    """The values' unit. Bare values with errors in mmag, say, are magnitudes."""
    unit = unit_of(mag)
    return "mag" if unit is None and "mag" in str(unit_of(magerr)) else unit


def _sized(name: str, array: np.ndarray, size: int) -> np.ndarray:
    if len(array) != size:
        raise InputError(f"{name} has shape {array.shape}, but time has shape ({size},)")
    return array


def _as_flags(good: Any) -> np.ndarray:
    flags, mask = unmask("good", good)
    if flags.dtype != bool:
        raise InputError(f"good must hold booleans, True for rows to use; got {flags.dtype}")
    return flags if mask is None else flags & ~mask


def among_markers(values: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Equality in float32, since markers often pass through it."""
    found = np.abs(values) > 0.999 * np.abs(markers).min()
    with np.errstate(over="ignore"):
        found[found] = np.isin(values[found].astype(np.float32), markers)
    return found


def _marked_values(points: Points) -> np.ndarray:
    """Markers such as 99.99, unless the curve's other values (fluxes, say) lie around them."""
    marked = among_markers(points.mag, VALUE_MARKERS)
    if not marked.any():
        return marked
    low = points.per_curve(np.minimum, np.where(marked, np.inf, points.mag))
    high = points.per_curve(np.maximum, np.where(marked, -np.inf, points.mag))
    margin = np.maximum(high - low, 5.0)
    return marked & (
        (points.mag < points.per_point(low - margin))
        | (points.mag > points.per_point(high + margin))
    )


def _placeholder_times(points: Points) -> np.ndarray:
    """Zero or negative times in a curve whose other times are dates, far from them."""
    suspect = points.time <= 0
    if not suspect.any():
        return suspect
    first = points.per_curve(np.minimum, np.where(suspect, np.inf, points.time))
    span = points.per_curve(np.maximum, points.time) - first
    dated = (first > EARLIEST_DATE) & (span > 0) & (first > 3 * span)
    return suspect & points.per_point(dated)


def _mixes_calendars(points: Points) -> np.ndarray:
    mixed = abs(points.spans - 2_400_000) < 50_000
    for index in np.flatnonzero(mixed):
        mixed[index] = np.diff(points.curve(index)[0]).max() > 2_300_000
    return mixed


def _settle_errors(points: Points) -> Points:
    """Drop points with a bad error, unless most of the curve's lack one: then it has no errors."""
    given = np.isfinite(points.magerr) & (points.magerr > 0)
    valid = given.copy()
    marked = valid & among_markers(points.magerr, ERROR_MARKERS)
    if marked.any():
        ordinary = valid & ~marked
        total = points.per_curve(np.add, np.where(ordinary, points.magerr, 0.0))
        typical = total / np.maximum(points.per_curve(np.add, ordinary.astype(np.int64)), 1)
        limit = np.where(typical > 0, 5 * typical, np.inf)
        valid &= ~(marked & (points.magerr > points.per_point(limit)))
    if valid.all():
        return points
    n_valid, n_lacking = (points.per_curve(np.add, x.astype(np.int64)) for x in (valid, ~given))
    has_errors = points.per_point(n_valid >= n_lacking)
    points = replace(points, magerr=np.where(valid & has_errors, points.magerr, 0.0))
    return points.keep(valid | ~(given | has_errors))


def _too_coarse(points: Points) -> np.ndarray:
    """Whether rounding could spoil a period, or has changed most gaps by over a tenth."""
    step = np.finfo(np.float32).eps * points.per_curve(np.maximum, np.abs(points.time))
    gaps = np.abs(np.diff(points.time, prepend=np.inf))
    gaps[points.offsets[:-1][points.counts > 0]] = np.inf
    blurred = points.per_curve(np.add, (gaps < 10 * points.per_point(step)).astype(np.int64))
    return (step > COARSEST_STEP) | (blurred > points.counts / 2)
