"""R's default random variates, compiled, from the words of a Mersenne Twister.

Each takes the words and a cursor, and returns a value and the cursor after the words it used. They
are the published algorithms, since only the same steps give the same numbers.
"""

from math import e, factorial, log
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import ndtri

from aits_jax.compute.elementary import horner

Drawn = tuple[Array, Array]

REJECTED = -np.inf
SMALLEST_UNIFORM = 0.5 / (2**32 - 1)
# Ahrens and Dieter (1972): partial sums of ln(2)^k / k!.
LN2_SERIES = [sum(log(2) ** k / factorial(k) for k in range(1, n + 1)) for n in range(1, 12)]
# Ahrens and Dieter (1982), tables 1 and 2.
Q0_SERIES = [0.04166669, 0.02083148, 0.00801191, 0.00144121, -7.388e-5, 2.4511e-4, 2.424e-4]
Q_SERIES = [0.3333333, -0.250003, 0.2000062, -0.1662921, 0.1423657, -0.1367177, 0.1233795]


def as_uniform(word: Any) -> Any:
    return word.__array_namespace__().maximum(word * 2.0**-32, SMALLEST_UNIFORM)


def as_normal(first: Any, second: Any, quantile: Any) -> Any:
    """From two uniforms, because one has too few bits for the tails."""
    return quantile((first.__array_namespace__().floor(2**27 * first) + second) * 2.0**-27)


def _word(words: Array, cursor: Array) -> Array:
    # Wrapping round keeps a rejection loop finite even if it were to outrun the words.
    index = cursor & (len(words) - 1)
    return lax.dynamic_index_in_dim(words, index, keepdims=False, allow_negative_indices=False)


def uniform(words: Array, cursor: Array) -> Drawn:
    return as_uniform(_word(words, cursor)), cursor + 1


def normal(words: Array, cursor: Array) -> Drawn:
    return as_normal(uniform(words, cursor)[0], uniform(words, cursor + 1)[0], ndtri), cursor + 2


def exponential(words: Array, cursor: Array) -> Drawn:
    """Algorithm SA."""
    u, cursor = uniform(words, cursor)
    # The number of doublings that leave u at most 1.
    doublings = lax.clz(jnp.maximum(2 * _word(words, cursor - 1), 1) - 1).astype(np.int64) - 31
    rest = u * (2 << doublings) - 1
    needed = sum((rest > limit).astype(cursor.dtype) for limit in LN2_SERIES)
    end = cursor + jnp.where(needed > 0, needed + 1, 0)

    def lower(index: Array, least: Array) -> Array:
        return jnp.minimum(least, jnp.where(index < end, uniform(words, index)[0], 1))

    # The first three come without a loop, whose unpredictable length would cost more than they do.
    least = lower(cursor + 2, lower(cursor + 1, uniform(words, cursor)[0]))
    least = lax.fori_loop(cursor + 3, end, lower, least)
    return doublings * log(2) + jnp.where(needed > 0, least * log(2), rest), end


def index_below(words: Array, cursor: Array, limit: Array) -> Drawn:
    """One attempt at a whole number below `limit`, as `sample` makes it; REJECTED if too high."""
    bits = 64 - lax.clz(limit - 1)
    high, low = (_word(words, cursor + k) >> 16 for k in (0, 1))
    index = jnp.where(bits < 16, high, high << 16 | low) & ((1 << bits) - 1)
    return jnp.where(index < limit, index, REJECTED), cursor + 1 + (bits >= 16)


def gamma(words: Array, cursor: Array, shape: Array) -> Drawn:
    return lax.cond(shape < 1, _small_gamma, _large_gamma, words, cursor, shape)


def student(words: Array, cursor: Array, nu: Array) -> Drawn:
    numerator, cursor = normal(words, cursor)
    half_chi_square, cursor = gamma(words, cursor, nu / 2)
    return numerator / jnp.sqrt(2 * half_chi_square / nu), cursor


def _until_accepted(attempt: Any, accepted: Any, value: Array, cursor: Array) -> Drawn:
    start = jnp.asarray(accepted), value, cursor
    return lax.while_loop(lambda state: ~state[0], lambda state: attempt(state[2]), start)[1:]


def _small_gamma(words: Array, cursor: Array, shape: Array) -> Drawn:
    """Algorithm GS."""
    reach = 1 + shape / e

    def attempt(cursor: Array) -> tuple[Array, Array, Array]:
        u, cursor = uniform(words, cursor)
        p = reach * u
        x = jnp.where(p >= 1, -jnp.log((reach - p) / shape), jnp.exp(jnp.log(p) / shape))
        test, cursor = exponential(words, cursor)
        return test >= jnp.where(p >= 1, (1 - shape) * jnp.log(x), x), x, cursor

    return _until_accepted(attempt, ~(shape > 0), jnp.zeros_like(shape), cursor)


def _large_gamma(words: Array, cursor: Array, shape: Array) -> Drawn:
    """Algorithm GD: the square of s + t / 2, with t from a normal or else a Laplace proposal."""
    s2 = shape - 0.5
    s = jnp.sqrt(s2)

    def log_quotient(t: Array) -> Array:
        v = t / (2 * s)
        series = t * t * horner(Q_SERIES, v) * v / 2
        exact = t * t / 4 - s * t + 2 * s2 * jnp.log(1 + v)
        return horner(Q0_SERIES, 1 / shape) / shape + jnp.where(jnp.abs(v) <= 0.25, series, exact)

    def by_shape(small: Any, middle: Any, large: Any) -> Array:
        return jnp.where(shape <= 3.686, small, jnp.where(shape <= 13.022, middle, large))

    def laplace(cursor: Array) -> tuple[Array, Array, Array]:
        centre = by_shape(0.463 + s + 0.178 * s2, 1.654 + 0.0076 * s2, 1.77)
        width = by_shape(1.235, 1.68 / s + 0.275, 0.75)
        height = by_shape(0.195 / s - 0.079 + 0.16 * s, 0.062 / s + 0.024, 0.1515 / s)
        distance, cursor = exponential(words, cursor)
        u, cursor = uniform(words, cursor)
        t = centre + jnp.where(u < 0.5, -width, width) * distance
        q = log_quotient(t)
        under = height * jnp.abs(2 * u - 1) <= jnp.expm1(q) * jnp.exp(distance - t * t / 2)
        return (t >= -0.71874483771719) & (q > 0) & under, t, cursor

    def examine(t: Array, cursor: Array) -> Drawn:
        u, cursor = uniform(words, cursor)
        squeezed = (5.656854 - 12 * s) * u <= t**3
        under = (s + t / 2 > 0) & (jnp.log(1 - u) <= log_quotient(t))
        return _until_accepted(laplace, squeezed | under | ~jnp.isfinite(shape), t, cursor)

    t, cursor = normal(words, cursor)
    t, cursor = lax.cond(t >= 0, lambda *drawn: drawn, examine, t, cursor)
    return (s + t / 2) ** 2, cursor
