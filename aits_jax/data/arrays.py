"""Whatever users hold (masked, with units, big-endian, dates) as plain float64 arrays.

Masked entries become NaN. astropy objects are recognised by their attributes, because importing
astropy would add a third of a second to every command.
"""

import re
import sys
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from aits_jax.data.written import DATE, as_dates, without_missing
from aits_jax.errors import InputError

MJD_EPOCH = np.datetime64("1858-11-17")
DAY = np.timedelta64(1, "D")


def unit_of(values: Any) -> Any:
    """The astropy unit of `values`, or None."""
    unit = getattr(values, "unit", None)
    return unit if hasattr(unit, "to") else None


class Photometry(NamedTuple):
    """What a curve's values are: their astropy unit, if they had one, and flux or magnitude."""

    unit: Any
    is_flux: bool

    @classmethod
    def of(cls, values: Any, is_flux: bool) -> "Photometry":
        unit = unit_of(values)
        return cls(unit, "mag" not in str(unit) if unit is not None and str(unit) else is_flux)


def unmask(name: str, values: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """A one-dimensional array of the values, and the mask of either kind if they have one."""
    if "jax" in sys.modules and isinstance(values, sys.modules["jax"].core.Tracer):
        raise InputError(
            f"{name} is being traced by JAX, which may already have rounded it. Build the "
            "LightCurve outside jit, grad or vmap; pass a traced mean as log_likelihood(trend=...)"
        )
    if isinstance(values, pa.Array | pa.ChunkedArray):
        is_plain = pa.types.is_floating(values.type)
        values = values.to_numpy(zero_copy_only=False) if is_plain else values.to_pandas()
    mask = getattr(values, "mask", None)
    try:
        array = np.atleast_1d(np.asarray(getattr(values, "unmasked", values)))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    if array.ndim > 1 and array.size != max(array.shape):
        raise InputError(f"{name} must be one-dimensional; got shape {array.shape}")
    if mask is None or callable(mask):  # pandas has a method of that name
        return array.ravel(), None
    return array.ravel(), np.broadcast_to(mask, array.shape).ravel()


def as_floats(name: str, values: Any) -> np.ndarray:
    """A new native float64 array, whatever unit the values had."""
    return _floats(name, *unmask(name, values))


def _floats(name: str, array: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    if array.dtype.kind in "cmM":
        raise InputError(f"{name} must hold real numbers; got {array.dtype}")
    if array.dtype == object:
        array = np.where(pd.isna(array), np.nan, array)
    try:
        floats = np.array(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    # R's NA is a signalling NaN, which makes NumPy warn at every operation.
    floats[np.isnan(floats) if mask is None else mask | np.isnan(floats)] = np.nan
    return floats


def in_unit(name: str, values: Any, unit: Any) -> np.ndarray:
    """Float64 values in `unit`. Bare numbers are taken to be in it already."""
    floats = as_floats(name, values)
    floats *= _conversion(name, unit_of(values), unit)
    return floats


def _conversion(name: str, given: Any, wanted: Any) -> float:
    if given is None or wanted is None or given == wanted or not str(given):
        return 1.0
    # An AB magnitude's error is in plain magnitudes.
    given, wanted = (getattr(unit, "function_unit", unit) for unit in (given, wanted))
    try:
        return float(given.to(wanted))
    except (TypeError, ValueError):
        raise InputError(f"{name} is in '{given}', which does not convert to '{wanted}'") from None


def with_labelled_unit(name: str, values: Any) -> Any:
    """A column called, say, "time (s)" or "err [mmag]" as a Quantity; any other unchanged."""
    label = re.search(r"[(\[]\s*([a-zA-Z]+)\s*[)\]]", name)
    if not label or label[1].lower() in ("d", "day", "days", "mag") or unit_of(values) is not None:
        return values
    from astropy import units

    spelled = {"sec": "s", "secs": "s", "mins": "min", "hrs": "h"}.get(label[1].lower(), label[1])
    for spelling in (spelled, spelled.lower().removesuffix("s")):
        unit = units.Unit(spelling or "?", parse_strict="silent")
        if any(unit.is_equivalent(known) for known in (units.d, units.mag, units.Jy)):
            return as_floats(name, values) * unit
    return values


def as_number(name: str, value: Any, unit: Any = None) -> float:
    """One finite number, converted to `unit` if it is a Quantity."""
    number = in_unit(name, value.to_value("d") if hasattr(value, "jd1") else value, unit)
    if number.size != 1 or not np.isfinite(number[0]):
        raise InputError(f"{name} must be one finite number; got {value!r}")
    return float(number[0])


def as_positive(name: str, value: Any, unit: Any = None) -> float:
    """One number above zero, converted to `unit` if it is a Quantity."""
    number = as_number(name, value, unit)
    if number <= 0:
        raise InputError(f"{name} must be above zero; got {value}")
    return number


def as_probability(name: str, value: Any) -> float:
    number = as_number(name, value)
    if not 0 < number < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1; got {value}")
    return number


def as_count(name: str, value: Any, least: int, most: float = np.inf) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        end = "up" if most == np.inf else f"to {most}"
        raise InputError(f"{name} must be a whole number from {least} {end}; got {value!r}")
    return int(value)


def _dates(name: str, array: np.ndarray) -> np.ndarray:
    text = pa.array([str(cell) for cell in array], pa.string())
    return as_dates(
        without_missing(text),
        lambda row, why: InputError(f"cannot read {text[row].as_py()!r} in {name}, which {why}"),
    )


def as_days(name: str, values: Any) -> np.ndarray:
    """Times in days: `Time` and calendar dates as MJD, durations converted, numbers unchanged."""
    return days_and_coarseness(name, values)[0]


def is_calendar(values: Any) -> bool:
    """Whether these are dates on a calendar, which `as_days` makes MJD, and not plain numbers."""
    first = values if hasattr(values, "jd1") else next(iter(np.ravel(values)), None)
    return hasattr(first, "mjd") or isinstance(first, date | np.datetime64)


def days_and_coarseness(name: str, values: Any) -> tuple[np.ndarray, bool]:
    """Times in days, and whether they arrived as less than float64."""
    if hasattr(values, "jd1"):
        return as_floats(name, values.mjd if hasattr(values, "mjd") else values.jd), False
    array, mask = unmask(name, values)
    first: Any = array[0] if array.dtype == object and array.size else None
    if hasattr(first, "jd1"):
        return days_and_coarseness(name, type(first)(list(array)))
    array = array.astype(str) if array.dtype.kind == "S" else array
    written = array.dtype.kind in "OU" and any(re.match(DATE, str(cell)) for cell in array[:8])
    if isinstance(first, date) or written:
        array = _dates(name, array if mask is None else np.where(mask, "", array.astype(object)))
    if array.dtype.kind in "mM":
        elapsed = array - MJD_EPOCH if array.dtype.kind == "M" else array
        return _floats(name, elapsed / DAY, mask), False
    unit = unit_of(values)
    # Archives write the kind of date where the unit belongs: "MJD", "BJD - 2454833".
    scale = 1.0 if "jd" in str(unit).lower() else _conversion(name, unit, "d")
    coarse = array.dtype.kind == "f" and array.dtype.itemsize < 8
    return _floats(name, array, mask) * scale, coarse
