"""How kernels are compiled, and the loop that filters run on."""

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any, TypeVar

import jax
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata

Carry = TypeVar("Carry")

# XLA uses only half of an AVX-512 register unless asked; other processors ignore this.
COMPILER_OPTIONS = {"xla_cpu_prefer_vector_width": 512}


class Kernel:
    """A jitted function whose keyword arguments are static. Call it on arrays, not under a trace."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = function.__name__
        self.jitted = cache(
            lambda **static: jax.jit(
                wraps(function)(partial(function, **static)), compiler_options=COMPILER_OPTIONS
            )
        )

    def __call__(self, *arrays: Any, **static: Any) -> Any:
        """The results as NumPy arrays, which keep float64 outside the float64 context."""
        return jax.device_get(self.jitted(**static)(*arrays))


def _as_one_routine(function: Callable[..., Carry], *arrays: Any) -> Carry:
    """Call `function`, asking XLA's CPU backend to compile all of it into one routine.

    XLA does this unasked only for tiny loops. Otherwise it dispatches every fused expression of
    every step through its runtime, which costs more than a filter's arithmetic. The function must
    be elementwise: reductions become library calls, which such a routine cannot hold.
    """
    leaves, structure = jax.tree.flatten(jax.jit(function)(*arrays))
    leaves[0] = set_xla_metadata(leaves[0], xla_cpu_small_call="true", inlineable="false")
    return jax.tree.unflatten(structure, leaves)


def sweep(
    step: Callable[[Carry, Any], Carry], carry: Carry, rows: Any, used: Array | None, stride: int
) -> Carry:
    """Fold `step` over the leading axis of `rows`.

    Given `used`, it stops after that many rows, rounded up to `stride`, so that one compilation
    serves many lengths at no cost. Only the full sweep has a reverse-mode derivative.
    """

    def fold(carry: Carry, rows: Any, unroll: int = 1) -> Carry:
        return lax.scan(lambda state, row: (step(state, row), None), carry, rows, unroll=unroll)[0]

    def advance(index: Array, carry: Carry) -> Carry:
        if stride == 1:
            return step(carry, jax.tree.map(lambda x: _row(x, index), rows))
        block = jax.tree.map(lambda x: _row(x.reshape(-1, stride, *x.shape[1:]), index), rows)
        return fold(carry, block, unroll=min(stride, 8))

    if used is None:
        return fold(carry, rows)
    steps = (used + stride - 1) // stride
    if stride > 1:
        return lax.fori_loop(0, steps, advance, carry)
    return _as_one_routine(lambda carry: lax.fori_loop(0, steps, advance, carry), carry)


def _row(array: Array, index: Array) -> Array:
    return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)
