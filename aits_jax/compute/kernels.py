"""How kernels are compiled, and the loop that filters run on."""

from collections.abc import Callable
from functools import cache, partial, wraps
from math import gcd
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.cache import call_kept
from aits_jax.compute.experimental import IS_JAX_0_10, as_one_routine

Carry = TypeVar("Carry")

# A GPU ignores all of these.
COMPILER_OPTIONS = {
    # XLA uses only half of an AVX-512 register unless asked.
    "xla_cpu_prefer_vector_width": 512,
    # Without this a filter copies its state at every step.
    "xla_cpu_copy_insertion_use_region_analysis": True,
    # Cores are shared out by chunk; XLA's own threads would only contend with those.
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}
# JAX 0.10's older code generator takes half the time. Its filters run as fast; its scatters do not.
QUICK_COMPILATION = {"xla_cpu_use_fusion_emitters": False} if IS_JAX_0_10 else {}
# Hundreds of small routines gain nothing from LLVM's higher levels, and compile sooner without.
LIGHT_OPTIMISATION = {"xla_backend_optimization_level": 1}
UNROLL = 8
BLOCK_VALUES = 2**12  # in each array that a filter is handed


class Kernel:
    """A jitted function whose keyword arguments are static. It cannot be traced."""

    def __init__(
        self,
        function: Callable[..., Any],
        quick_compilation: bool = False,
        extra: dict[str, int] | None = None,
    ) -> None:
        self.name = function.__name__
        options = (
            COMPILER_OPTIONS | (QUICK_COMPILATION if quick_compilation else {}) | (extra or {})
        )
        self.jitted = cache(
            lambda **static: jax.jit(
                wraps(function)(partial(function, **static)), compiler_options=options
            )
        )

    def launch(self, *arrays: Any, **static: Any) -> Any:
        """The results on the device, to be handed to the next kernel. It does not wait for them."""
        return call_kept(self.jitted(**static), arrays, static)

    def __call__(self, *arrays: Any, **static: Any) -> Any:
        """The results as NumPy arrays, which keep float64 outside the float64 context."""
        result = self.launch(*arrays, **static)
        return jax.device_get(result) if isinstance(result, tuple) else np.asarray(result)


def sweep(
    step: Callable[[Carry, Any], Carry],
    carry: Carry,
    rows: Any,
    used: Array | None,
    stride: int,
    whole: bool = True,
) -> Carry:
    """Fold `step` over the leading axis of `rows`.

    Given `used`, it stops after that many rows, rounded up to `stride`, so that one compilation
    serves many lengths at no cost. Only the full sweep has a reverse-mode derivative. `whole`
    says that the step meets the demands of `as_one_routine`.
    """

    def fold(carry: Carry, rows: Any, unroll: int = 1) -> Carry:
        return lax.scan(lambda state, row: (step(state, row), None), carry, rows, unroll=unroll)[0]

    def advance(index: Array, carry: Carry) -> Carry:
        block = jax.tree.map(lambda x: _row(x.reshape(-1, stride, *x.shape[1:]), index), rows)
        return fold(carry, block, unroll=min(stride, UNROLL))

    if used is None:
        return fold(carry, rows)
    if stride > 1:
        return lax.fori_loop(0, (used + stride - 1) // stride, advance, carry)
    return _sweep_on_cpu(step, carry, rows, used, whole)


def _sweep_on_cpu(
    step: Callable[[Carry, Any], Carry], carry: Carry, rows: Any, used: Any, whole: bool
) -> Carry:
    """A block of rows at a time, on JAX 0.12.

    Given several cores, it splits a loop over large arrays into steps for its runtime, which makes
    a filter two to eight times slower.
    """

    def over(rows: Any, count: Any, carry: Carry) -> Carry:
        def advance(index: Array, carry: Carry) -> Carry:
            return step(carry, jax.tree.map(lambda x: _row(x, index), rows))

        loop = partial(lax.fori_loop, 0, count, advance)
        return as_one_routine(lambda carry: loop(carry), carry) if whole else loop(carry)

    widest = max(jax.tree.leaves(rows), key=np.size)
    size = gcd(len(widest), max(BLOCK_VALUES * len(widest) // widest.size, 1))
    if IS_JAX_0_10 or size == len(widest):
        return over(rows, used, carry)

    def advance(index: Array, carry: Carry) -> Carry:
        block = jax.tree.map(lambda x: lax.dynamic_slice_in_dim(x, index * size, size), rows)
        return over(block, jnp.minimum(used - index * size, size), carry)

    return lax.fori_loop(0, (used + size - 1) // size, advance, carry)


def _row(array: Array, index: Array) -> Array:
    return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)
