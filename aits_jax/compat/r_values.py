"""Python's values on their way to or from R, as far as that needs no rpy2."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aits_jax.data.arrays import as_days, unit_of

NUMPY_TIMES = np.datetime64 | np.timedelta64


class RValue(NamedTuple):
    """A vector in R's order of elements, and its attributes."""

    values: Any
    attributes: dict[str, Any]


class RFields(Mapping[str, Any]):
    """A mapping that knows the shape which each of its fields has in R."""

    def in_r_shapes(self) -> dict[str, RValue | None]:
        raise NotImplementedError


def is_timed(given: Any) -> bool:
    """Whether these are dates or durations of NumPy, pandas or astropy, and not plain numbers."""
    if hasattr(given, "jd1"):
        return True
    if (unit := unit_of(given)) is not None:
        return bool(unit.is_equivalent("d"))
    return isinstance(next(iter(np.ravel(given)), None), date | timedelta | NUMPY_TIMES)


def in_days(name: str, given: Any) -> np.ndarray:
    """`as_days`, for Python's own durations too."""
    is_sequence = isinstance(given, list | tuple | np.ndarray) and np.ndim(given) == 1
    if isinstance(given[0] if is_sequence and len(given) else given, timedelta):
        given = pd.to_timedelta(given if is_sequence else [given])
    return as_days(name, given)
