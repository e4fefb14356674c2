"""Float64 in a scope, so that JAX's global setting stays the caller's."""

from contextlib import AbstractContextManager
from typing import Any

import jax


def float64() -> AbstractContextManager[Any]:
    """A context in which JAX computes in float64, for this thread only."""
    return jax.enable_x64(True)


def is_float64() -> bool:
    return bool(jax.enable_x64.value)
