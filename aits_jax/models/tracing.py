"""The guard between a caller's JAX transformations and float32.

Outside 64-bit mode JAX rounds a Julian date to a quarter of a day without a word. So a call is
either concrete, and then runs in float64 and returns NumPy, or traced in float64, or an error.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from aits_jax.compute.cache import call_kept
from aits_jax.compute.devices import call_on_cpu
from aits_jax.compute.precision import is_float64
from aits_jax.data.curve import LightCurve
from aits_jax.data.pairs import BandPair
from aits_jax.data.points import OK, Points
from aits_jax.errors import InputError

NEEDS_FLOAT64 = (
    "aits models need float64 under jit, grad and vmap, or JAX rounds dates and parameters. "
    "Put `with aits.float64():` around the outermost call and the creation of its arrays, or "
    "turn on jax_enable_x64"
)


def is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def namespace(*values: Any) -> Any:
    """NumPy for plain numbers, which keeps them in float64 outside the float64 context."""
    return jnp if is_traced(values) else np


def refuse_rounded(tree: Any) -> None:
    """Raise if JAX is tracing `tree` outside 64-bit mode, or holds any of it in float32."""
    leaves = [leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, jax.Array)]
    rounded = any(leaf.dtype in (np.float32, np.float16) for leaf in leaves)
    if rounded or (is_traced(leaves) and not is_float64()):
        raise InputError(NEEDS_FLOAT64)


def in_float64(function: Callable[..., Any], *arguments: Any) -> Any:
    """The jitted `function(*arguments)`, as NumPy unless the caller is tracing it."""
    refuse_rounded(arguments)
    caller_has_float64 = is_float64()
    if is_traced(arguments):
        result = function(*arguments)
    else:  # these step through one long series, which takes a GPU a launch for every point
        result = call_on_cpu(call_kept, function, arguments)
    if not is_traced(result):
        return jax.device_get(result)
    if not caller_has_float64:
        raise InputError(NEEDS_FLOAT64)
    return result


_ARRAYS = ("time", "mag", "magerr", "rows", "offsets", "n_dropped", "band")


def _flatten(curve: LightCurve) -> tuple[list[Any], tuple[Any, Any]]:
    # The id is left behind: as static data it would force a compilation per object.
    return [getattr(curve.points, name) for name in _ARRAYS], (curve.band, curve.photometry)


def _unflatten(labels: tuple[Any, Any], arrays: Any) -> LightCurve:
    points = Points(**dict(zip(_ARRAYS, arrays, strict=True)), status=np.array([OK], dtype=object))
    return LightCurve.from_points(points, None, *labels)


jax.tree_util.register_pytree_node(LightCurve, _flatten, _unflatten)
jax.tree_util.register_pytree_node(
    BandPair,
    lambda pair: ((pair.first, pair.second, pair.interleaved), None),
    lambda _, curves: BandPair.from_parts(*curves),
)
