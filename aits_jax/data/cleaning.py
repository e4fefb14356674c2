"""The checks that every curve passes once, at entry."""

from dataclasses import replace
from typing import Any

import numpy as np

from aits_jax.data.arrays import as_floats, days_and_rounding, in_unit, unit_of, unmask
from aits_jax.data.points import OK, Points, flag, offsets_of
from aits_jax.errors import InputError

_NINES = [99, 99.9, 99.99, 99.999, 99.9999, 999, 999.9, 999.99, 999.999, 9999, 99999, 999999]
VALUE_MARKERS = np.array([29.999, *_NINES, *np.negative(_NINES)], dtype=np.float32)
ERROR_MARKERS = np.array([9.99, 9.999, 9.9999, *_NINES], dtype=np.float32)

NO_POINTS = "no usable points"
COARSE_TIMES = (
    "times are float32, too coarse for this cadence: load them as float64, or convert them to "
    "float64 if their rounding is acceptable"
)
COARSEST_STEP = 0.01  # days: half the shortest period searched by default
EARLIEST_DATE = 15_000  # MJD of the year 1900


def clean(
    time: Any,
    mag: Any,
    magerr: Any,
    good: Any,
    counts: np.ndarray | None = None,
    order: np.ndarray | None = None,
) -> Points:
    """Check raw columns. Taken in `order`, they hold curves of `counts` rows each (default one)."""
    days, rounding = days_and_rounding("time", time)
    size = len(days)
    values = _sized("mag", as_floats("mag", mag), size)
    errors = (
        np.zeros(size) if magerr is None else in_unit("magerr", magerr, _error_unit(mag, magerr))
    )
    errors = np.full(size, errors[0]) if np.shape(magerr) == () and len(errors) else errors
    errors = _sized("magerr", errors, size)
    if good is not None:
        values[~_sized("good", _as_flags(good), size)] = np.nan
    counts = np.array([size]) if counts is None else counts
    if counts.sum() != size:
        raise InputError(f"time has {size} entries, but the ids or offsets cover {counts.sum()}")
    if order is not None:
        days, values, errors = days[order], values[order], errors[order]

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
    if rounding:
        flag(points.status, _too_coarse(points, rounding), COARSE_TIMES)
    return points.with_repeats_averaged()


def merge(points: Points, sizes: np.ndarray) -> Points:
    """Runs of `sizes` neighbouring curves, each as one: parts of a curve from several files."""
    bounds = offsets_of(sizes)
    # A part without points spoils nothing, but any other fault is the whole curve's.
    status = np.full(len(sizes), OK, dtype=object)
    faulty = (points.status != OK) & (points.status != NO_POINTS)
    status[np.repeat(np.arange(len(sizes)), sizes)[faulty]] = points.status[faulty]
    dropped = np.add.reduceat(points.n_dropped, bounds[:-1])
    merged = replace(points, offsets=points.offsets[bounds], n_dropped=dropped, status=status)
    flag(status, merged.counts == 0, NO_POINTS)
    return _settle_errors(merged).sorted_by_time().with_repeats_averaged()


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


def _among(values: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Equality in float32, since markers often pass through it."""
    found = np.abs(values) > 0.999 * np.abs(markers).min()
    with np.errstate(over="ignore"):
        found[found] = np.isin(values[found].astype(np.float32), markers)
    return found


def _marked_values(points: Points) -> np.ndarray:
    """Markers such as 99.99, unless the curve's other values (fluxes, say) lie around them."""
    marked = _among(points.mag, VALUE_MARKERS)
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


def _settle_errors(points: Points) -> Points:
    """Drop points with a bad error, unless none in the curve is good: then it has no errors."""
    valid = np.isfinite(points.magerr) & (points.magerr > 0)
    marked = valid & _among(points.magerr, ERROR_MARKERS)
    if marked.any():
        ordinary = valid & ~marked
        total = points.per_curve(np.add, np.where(ordinary, points.magerr, 0.0))
        typical = total / np.maximum(points.per_curve(np.add, ordinary.astype(np.int64)), 1)
        limit = np.where(typical > 0, 5 * typical, np.inf)
        valid &= ~(marked & (points.magerr > points.per_point(limit)))
    if valid.all():
        return points
    has_errors = points.per_curve(np.logical_or, valid) > 0
    points = replace(points, magerr=np.where(valid, points.magerr, 0.0))
    return points.keep(valid | ~points.per_point(has_errors))


def _too_coarse(points: Points, rounding: float) -> np.ndarray:
    """Whether rounding could spoil a period, or has changed most gaps by over a tenth."""
    step = rounding * points.per_curve(np.maximum, np.abs(points.time))
    gaps = np.abs(np.diff(points.time, prepend=np.inf))
    gaps[points.offsets[:-1][points.counts > 0]] = np.inf
    blurred = points.per_curve(np.add, (gaps < 10 * points.per_point(step)).astype(np.int64))
    return (step > COARSEST_STEP) | (blurred > points.counts / 2)
