"""Every use of a part of JAX that may change without notice.

Each is here for a gain that no public interface gives; docs/internals.md has the figures.
tests/test_experimental.py fails if one stops working, or if another file starts to use such parts.
"""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax

Carry = TypeVar("Carry")

IS_JAX_0_10 = jax.__version_info__ < (0, 11)


def as_one_routine(loop: Callable[[Carry], Carry], carry: Carry) -> Carry:
    """Run `loop`, having the CPU backend of JAX 0.10 compile it whole, as later ones do unasked.

    Otherwise each fused expression of each step goes through XLA's runtime, which doubles a
    filter's time. The loop must be elementwise and read every array it is given, or XLA aborts.
    """
    if not IS_JAX_0_10:
        return loop(carry)
    from jax.experimental.xla_metadata import set_xla_metadata

    mark = partial(set_xla_metadata, xla_cpu_small_call="true", inlineable="false")
    return jax.tree.map(mark, jax.jit(loop)(carry))


def uses_jax_cache() -> bool:
    return bool(jax.config.values["jax_compilation_cache_dir"])


def compiler_settings(device: Any) -> list[Any]:
    """What decides an executable's code, beside the function and its arguments."""
    settings = sorted((jax.config.values | {"jax_platforms": None}).items())
    return [device, device.device_kind, device.client.platform_version, settings]


def executable_as_bytes(compiled: jax.stages.Compiled) -> bytes:
    from jax.experimental.serialize_executable import serialize

    return pickle.dumps(serialize(compiled))


def executable_from_bytes(stored: bytes, device: Any) -> jax.stages.Compiled:
    from jax.experimental.serialize_executable import deserialize_and_load

    code, inputs, outputs = pickle.loads(stored)
    return deserialize_and_load(code, inputs, outputs, device.client, [device])
