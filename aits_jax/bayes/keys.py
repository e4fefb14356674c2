"""JAX keys on SplitMix64 (Steele, Lea and Flood 2014).

On a CPU each use of JAX's default generator compiles a loop of its own, and the sampler has many.
"""

from math import prod
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.extend.random import define_prng_impl

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _mixed(word: Array) -> Array:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        word = (word ^ (word >> shift)) * np.uint64(factor)
    return word ^ (word >> 31)


def _words(halves: Array, steps: Any) -> Array:
    return _mixed(lax.bitcast_convert_type(halves, np.uint64) + GOLDEN * steps)


def _stream(halves: Array, shape: tuple[int, ...]) -> Array:
    return _words(halves, lax.iota(np.uint64, prod(shape)).reshape(shape) + 1)


def _halves(word: Array) -> Array:
    return lax.bitcast_convert_type(word, np.uint32)


SPLITMIX = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: _halves(seed.astype(np.uint64)),
    split=lambda key, shape: _halves(_stream(key, shape)),
    random_bits=lambda key, width, shape: (_stream(key, shape) >> 64 - width).astype(
        f"u{width // 8}"
    ),
    # Backwards, so that these keys are not the stream's numbers.
    fold_in=lambda key, number: _halves(_words(key, ~lax.convert_element_type(number, np.uint64))),
    name="splitmix64",
    tag="splitmix",
)


def key_of(seed: Array) -> Array:
    return jax.random.key(seed, impl=SPLITMIX)
