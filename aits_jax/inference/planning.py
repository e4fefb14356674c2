"""From the caller's options to what a fit holds, and what it searches."""

from collections.abc import Container
from math import ceil, log2
from typing import Any

from aits_jax.data.arrays import as_number
from aits_jax.errors import InputError
from aits_jax.inference.space import Plan
from aits_jax.models.base import Model
from aits_jax.models.gaussian import IAR
from aits_jax.models.parameters import IN_VALUE_UNITS, UNITS, band_of, checked_parameter, kind_of

# Unless asked for, these keep the value that leaves them out of the model.
NEUTRAL = {"jitter": 0.0, "c": 1.0}
# The order in which parameters settle on a bound: without sigma, the rest mean nothing.
SEARCHED = ("sigma", "tau", "frequency", "jitter", "mu", "nu", "rho", "mean")
# A GPU returns to the host to test a loop's end, so it tests once in this many rows.
GPU_STRIDE = 32


def held_parameters(
    model: type[Model], given: dict[str, Any], jitter: Any, units: list[Any]
) -> dict[str, float]:
    """The values that are not fitted. `jitter` is None, True to fit it, or its value."""
    names = model.parameter_names()
    given = {name: value for name, value in given.items() if value is not None}
    if jitter is not None and "jitter" not in names:
        raise InputError(f"{model.name} has no exact filter under white noise, so takes no jitter")
    if jitter is not None and jitter is not True:
        given = {name: jitter for name in names if kind_of(name) == "jitter"} | given
    if "phi" in given:
        if "tau" in given:
            raise InputError("phi and tau say the same thing; fix only one")
        # As in the results, this is the size of CIAR's complex phi.
        given["tau"] = IAR.from_phi(as_number("phi", given.pop("phi"))).tau
    for name in given.keys() - names:
        raise InputError(f"{model.name} has no parameter {name!r}; it has {', '.join(names)}")
    neutral = {k: v for k, v in NEUTRAL.items() if not (k == "jitter" and jitter is True)}
    held = {name: neutral[kind_of(name)] for name in names if kind_of(name) in neutral}
    for name, value in given.items():
        wanted = units[band_of(name)] if kind_of(name) in IN_VALUE_UNITS else UNITS.get(name)
        held[name] = checked_parameter(name, as_number(name, value, wanted))
    return held


def make_plan(
    model: type[Model],
    held: Container[str],
    max_frequency: float,
    is_cpu: bool,
    jitter_is_optional: bool = False,
) -> Plan:
    unknown = [name for name in model.parameter_names() if name not in held]
    fit_mean = model.solves_mean and "mean" in unknown
    free = [name for name in unknown if not (fit_mean and name == "mean")]
    optional = tuple(name for name in free if jitter_is_optional and kind_of(name) == "jitter")
    levels = min(max(7 + ceil(log2(2 * max_frequency)), 7), 11)
    return Plan(
        model=model,
        free=tuple(sorted(free, key=lambda name: SEARCHED.index(kind_of(name)))) or ("tau",),
        fit_mean=fit_mean,
        frequency_levels=levels if "frequency" in free else 0,
        stride=1 if is_cpu else GPU_STRIDE,
        optional=optional,
    )
