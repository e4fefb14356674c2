"""JAX's unstable parts. The cache hides their faults and the filter only slows, so these do not."""

import re
from pathlib import Path

import jax
import numpy as np
import pytest

import aits_jax as aits
from aits_jax.compute import experimental

UNSTABLE = re.compile(
    r"jax\.(_src|experimental|extend|interpreters|custom_batching|core\.(?!Tracer))"
    r"|from jax import .*\b(core|experimental|extend)\b|jaxlib\."
    r"|numpyro\.\S*util|numpyro.* import .*util"
)


def test_only_one_file_uses_unstable_parts():
    files = Path(aits.__file__).parent.rglob("*.py")
    assert [file.name for file in files if UNSTABLE.search(file.read_text())] == ["experimental.py"]


def test_an_executable_comes_back_from_its_bytes():
    device, x = jax.devices()[0], np.arange(3, dtype=np.float32)
    compiled = jax.jit(lambda x: {"twice": 2 * x}).lower(x).compile()
    loaded = experimental.executable_from_bytes(experimental.executable_as_bytes(compiled), device)
    assert loaded(x)["twice"].tolist() == [0, 2, 4]


def test_the_settings_tell_precisions_apart_and_name_no_address():
    def described():
        return repr(experimental.compiler_settings(jax.devices()[0]))

    with aits.float64():
        in_float64 = described()
    assert described() != in_float64
    assert " at 0x" not in in_float64  # which would differ in every run


@pytest.mark.skipif(not experimental.IS_JAX_0_10, reason="later versions need no mark")
def test_a_marked_loop_is_compiled_as_one_routine():
    def loop(x):
        return jax.lax.fori_loop(0, 100, lambda _, x: x * x / 2, x)

    def marked(x):
        return experimental.as_one_routine(loop, x)

    with jax.default_device(jax.devices("cpu")[0]):
        x = np.ones(2**16, np.float32)
        texts = [jax.jit(each).lower(x).compile().as_text() for each in (loop, marked)]
    is_one_routine = [bool(re.search(r" call\(.*xla_cpu_small_call", text)) for text in texts]
    assert is_one_routine == [False, True]
