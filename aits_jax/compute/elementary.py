"""Exponentials, sines and logarithms as plain arithmetic, accurate to rounding.

Filters spend most of their time in these. XLA's own are not vectorised on CPU before JAX 0.12,
and need a slower range reduction than a phase in turns does. Each ends in a division, which XLA
computes once, where it would copy a polynomial into every expression that uses it.

NumPy arrays get NumPy's own functions, so that a model's formulas also run without a compilation.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from math import comb, log, perm, pi, sqrt
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

ON_HOST = (np.ndarray, np.floating)


@cache
def special() -> Any:
    """`scipy.special`, a slow import that most commands can do without."""
    return import_module("scipy.special")


def horner(coefficients: Sequence[float] | np.ndarray, x: Array) -> Array:
    """A polynomial, constant term first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total  # type: ignore[return-value]


def _pade(z_squared: Array, order: int) -> tuple[Array, Array]:
    """`even` and `odd` such that exp(z) = (even + z odd) / (even - z odd)."""
    terms = [comb(order, k) / perm(2 * order, k) for k in range(order + 1)]
    return horner(terms[::2], z_squared), horner(terms[1::2], z_squared)


def _is_double(x: Array) -> bool:
    return x.dtype == np.float64


def _integer_type(x: Array) -> type:
    return np.int64 if _is_double(x) else np.int32


def decay(x: Any) -> tuple[Any, Any]:
    """exp(-x) and 1 - exp(-x) for x >= 0, the second to full relative precision near zero."""
    if isinstance(x, ON_HOST):
        return np.exp(x := -x), -np.expm1(x)
    info = np.finfo(x.dtype)
    x = jnp.where(x > 50, 50, x)
    halvings = jnp.round(x * (1 / log(2)))
    rest = halvings * log(2) - x
    # Adding 2^nmant leaves a whole number in the low bits, ready to shift into the exponent.
    biased = lax.bitcast_convert_type(
        2.0**info.nmant + info.maxexp - 1 - halvings, _integer_type(x)
    )
    scale = lax.bitcast_convert_type(biased << info.nmant, x.dtype)
    even, odd = _pade(rest * rest, 6 if _is_double(x) else 3)
    below = even - rest * odd
    lost = ((1 - scale) * below - 2 * scale * rest * odd) / below
    return 1 - lost, lost


def cos_sin(turns: Any, dtype: type | None = None) -> tuple[Any, Any]:
    """Cosine and sine of 2 pi `turns`, reduced in the precision of `turns`, computed in `dtype`."""
    if isinstance(turns, ON_HOST):
        return np.cos(2 * pi * turns), np.sin(2 * pi * turns)
    angle = (2 * pi) * (turns - jnp.round(turns)).astype(dtype or turns.dtype)
    even, odd = _pade(-angle * angle, 11 if _is_double(angle) else 7)
    odd = angle * odd
    norm = even * even + odd * odd
    return (even * even - odd * odd) / norm, 2 * even * odd / norm


def split_exponent(x: Array) -> tuple[Array, Array]:
    """`mantissa` from 1 to 2 and a whole `exponent` such that positive x = mantissa 2^exponent."""
    info = np.finfo(x.dtype)
    biased = lax.bitcast_convert_type(x, _integer_type(x)) >> info.nmant
    inverse = lax.bitcast_convert_type((2 * info.maxexp - 2 - biased) << info.nmant, x.dtype)
    return x * inverse, (biased.astype(np.int32) - (info.maxexp - 1)).astype(x.dtype)


def logarithm(x: Any) -> Any:
    """The natural logarithm of positive, finite `x`; NaN for anything else."""
    if isinstance(x, ON_HOST):
        return np.log(x)
    mantissa, exponent = split_exponent(x)
    high = mantissa > sqrt(2)
    centre = jnp.where(high, 2, 1)
    ratio = (mantissa - centre) / (mantissa + centre)
    series = horner([2 / (2 * k + 1) for k in range(10 if _is_double(x) else 4)], ratio * ratio)
    return jnp.where(x > 0, (exponent + high) * log(2) + ratio * series, jnp.nan)
