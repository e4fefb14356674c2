"""R's arguments as plain values, or an error that names the argument, the row and the cause.

Nothing is dropped or sorted, since results line up with the input. Clean arrays take a few
microseconds to check, because the cheapest calls take little more in R.
"""

from collections.abc import Mapping
from math import inf, isfinite, nan
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.compat.r_values import in_days, is_timed
from aits_jax.data.arrays import as_floats, as_number
from aits_jax.errors import InputError

FLOAT = np.dtype(np.float64)
INTEGER_NA = -(2**31)  # which rpy2's NumPy and pandas converters pass on as a number
FLAGS = {"TRUE": True, "FALSE": False}


def plain(given: Any) -> Any:
    """Python's form of an rpy2 object; anything else unchanged."""
    if not hasattr(given, "rclass"):
        return given
    from aits_jax.compat.conversion import from_r  # which needs rpy2

    return from_r(given)


def flag(name: str, given: Any) -> bool:
    if isinstance(given := plain(given), np.ndarray) and given.size == 1:
        given = given.item()
    if not isinstance(given, str | bool | np.bool_) or (
        isinstance(given, str) and given not in FLAGS
    ):
        raise InputError(f'{name} must be "TRUE", "FALSE" or a boolean; got {given!r}')
    return FLAGS[given] if isinstance(given, str) else bool(given)


def number(
    name: str,
    given: Any,
    low: float = -inf,
    high: float = inf,
    ends: str = "[]",
    unit: str | None = None,
) -> float:
    """One finite number in an interval, whose `ends` say which of its limits it includes."""
    if isinstance(given, float | int) and isfinite(given):
        value = float(given)
    else:
        given = required(name, plain(given))
        value = as_number(name, in_days(name, given) if is_timed(given) else given, unit)
    if (
        not low < value < high
        and (value, ends[0]) != (low, "[")
        and (value, ends[1]) != (high, "]")
    ):
        above = f"at least {low:g}" if ends[0] == "[" else f"above {low:g}"
        below = f" and at most {high:g}" if ends[1] == "]" else f" and below {high:g}"
        raise InputError(f"{name} must be {above}{below if high < inf else ''}; got {value:g}")
    return value


def count(name: str, given: Any, fewest: int) -> int:
    value = number(name, given, fewest)
    if value % 1:
        raise InputError(f"{name} must be a whole number; got {value:g}")
    return int(value)


def required(name: str, given: Any) -> Any:
    if given is None:
        raise InputError(f'argument "{name}" is missing, with no default')
    return given


def vector(
    name: str, given: Any, size: int | None = None, convert: Any = as_floats, finite: bool = True
) -> np.ndarray:
    """Finite float64 values. It may be the caller's own array, so is never written to."""
    if type(given) is not np.ndarray or given.dtype is not FLOAT or given.ndim != 1:
        given = convert(name, required(name, plain(given)))
        given[given == INTEGER_NA] = nan
    if size is not None and len(given) != size:
        raise InputError(f"{name} has {len(given)} values; expected {size}")
    if finite and np.count_nonzero(np.isfinite(given)) < len(given):
        refuse_rows(name, np.isnan(given), "is missing")
        refuse_rows(name, np.isinf(given), "is infinite")
    return given


def values(name: str, given: Any, fewest: int = 2, convert: Any = as_floats) -> np.ndarray:
    checked = vector(name, given, convert=convert)
    if len(checked) < fewest:
        raise InputError(f"{name} must have at least {fewest} values; it has {len(checked)}")
    return checked


def parameters(name: str, given: Any, size: int, finite: bool = True) -> list[float]:
    """An optimiser's trial values need not be `finite`."""
    if size == 1 and isinstance(given, float) and not finite:
        return [float(given)]
    is_plain = type(given) in (list, tuple) and {float, int, np.float64}.issuperset(
        map(type, given)
    )
    if is_plain and len(given) == size and isfinite(sum(given)):
        return list(map(float, given))
    return vector(name, given, size, finite=finite).tolist()


def errors(name: str, given: Any, size: int) -> np.ndarray | None:
    """One error per value, or one for all. None if they are all zero."""
    if given is None or (type(given) is int and given == 0):
        return None
    checked = vector(name, given)
    checked = np.full(size, checked[0]) if len(checked) == 1 else vector(name, checked, size)
    if checked.min(initial=0) < 0:
        refuse_rows(name, checked < 0, "is negative")
    return checked if np.count_nonzero(checked) else None


def times(name: str, given: Any, size: int | None = None) -> np.ndarray:
    return vector(name, given, size, in_days)


def gaps(name: str, time: np.ndarray, may_tie: Any = None) -> np.ndarray:
    """The gaps between times in order. A time may repeat only in rows where `may_tie` is not 0."""
    gap = time[1:] - time[:-1]
    if len(gap) and gap[gap.argmin()] <= 0:
        step = np.concatenate([[1], gap])
        refuse_rows(name, step < 0, "is earlier than the row before: sort the data by time")
        refuse_rows(
            name,
            (step == 0) & np.logical_not(0 if may_tie is None else may_tie),
            "repeats the time before it, which is impossible without a measurement error: "
            "average the two values",
        )
    return gap


def variance(name: str, checked: np.ndarray) -> float:
    """R's `var`, of values that must vary."""
    centred = checked - np.add.reduce(checked) / len(checked)
    if not np.count_nonzero(checked != checked[0]):
        raise InputError(f"{name} is constant, so there is nothing to model")
    return float(centred.dot(centred)) / (len(checked) - 1)


def table(name: str, given: Any, wanted: int) -> list[np.ndarray]:
    """The first columns: time, value and, if `wanted` is 3, error."""
    given = plain(given)
    if isinstance(given, pd.DataFrame):
        columns = [given.iloc[:, index] for index in range(min(wanted, given.shape[1]))]
    elif isinstance(given, Mapping):
        columns = list(given.values())
    elif hasattr(given, "column_names"):
        columns = given.columns
    elif names := getattr(getattr(given, "dtype", None), "names", None):
        columns = [given[key] for key in names]
    else:
        array: Any = np.ma.asanyarray(given, dtype=object if isinstance(given, list) else None)
        columns = list(array.T) if array.ndim == 2 and len(array) > 3 else []
    if len(columns) < 2:
        raise InputError(
            f"{name} must be a table with a row per point and columns of time, value and error; "
            f"got {type(given).__name__} of shape {getattr(given, 'shape', '?')}"
        )
    time = times(f"{name}'s time column", columns[0])
    rest = zip(("value", "error")[: wanted - 1], columns[1:], strict=False)
    return [time, *(vector(f"{name}'s {role} column", column, len(time)) for role, column in rest)]


def refuse_rows(name: str, faulty: np.ndarray, cause: str) -> None:
    if faulty.any():
        raise InputError(f"{name}: row {faulty.argmax() + 1} (counting from 1) {cause}")
