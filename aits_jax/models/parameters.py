"""Kinds of parameter: their units and valid values. `sigma_2` is a second band's `sigma`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from aits_jax.data.arrays import in_unit
from aits_jax.errors import InputError
from aits_jax.models.tracing import is_traced

UNITS = {"tau": "d", "frequency": "1/d"}
IN_VALUE_UNITS = ("sigma", "jitter", "mu", "mean")
RANGES: dict[str, tuple[str, Callable[[np.ndarray], Any]]] = {
    **dict.fromkeys(("tau", "sigma", "mu", "c"), ("above zero and finite", lambda x: x > 0)),
    **dict.fromkeys(("jitter", "magerr"), ("zero or more, and finite", lambda x: x >= 0)),
    "nu": ("above 2, for a finite variance, and finite", lambda x: x > 2),
    "rho": ("strictly between -1 and 1", lambda x: abs(x) < 1),
}


def kind_of(name: str) -> str:
    return name.removesuffix("_2")


def band_of(name: str) -> int:
    """The index of the parameter's band, in anything that has an entry per band or one for both."""
    return -1 if name.endswith("_2") else 0


def checked_parameter(name: str, given: Any) -> Any:
    """A float or float64 array in days and cycles per day; a traced value is left alone."""
    if is_traced(given):
        return given
    value = in_unit(name, given, UNITS.get(name))
    wanted, in_range = RANGES.get(kind_of(name), ("finite", np.isfinite))
    if not (np.isfinite(value) & in_range(value)).all():
        raise InputError(f"{name} must be {wanted}; got {given}")
    return value if np.ndim(given) else float(value[0])
