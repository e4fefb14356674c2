"""From the caller's options to what a fit holds, and what it searches."""

from collections.abc import Container
from math import ceil, log2
from typing import Any

from aits_jax.data.arrays import as_number
from aits_jax.errors import InputError
from aits_jax.inference.space import Plan
from aits_jax.models.base import Model
from aits_jax.models.gaussian import IAR
from aits_jax.models.parameters import VALUES

# The order in which roles settle on a bound: without sigma, the rest mean nothing.
SEARCH_ORDER = ("sigma", "tau", "frequency", "jitter", "", "mean")
# A GPU returns to the host to test a loop's end, so it tests once in this many rows.
GPU_STRIDE = 32


def held_parameters(
    model: type[Model], given: dict[str, Any], jitter: Any, units: list[Any]
) -> dict[str, float]:
    """The values that are not fitted. `jitter` is None, True to fit it, or its value."""
    names, jitters = model.declared, model.parameter_names("jitter")
    given = {name: value for name, value in given.items() if value is not None}
    if jitter is not None and not jitters:
        raise InputError(f"{model.name} has no exact filter under white noise, so takes no jitter")
    if jitter is not None and jitter is not True:
        given = dict.fromkeys(jitters, jitter) | given
    if "phi" in given and "tau" in names:
        if "tau" in given:
            raise InputError("phi and tau say the same thing; fix only one")
        # As in the results, this is the size of CIAR's complex phi.
        given["tau"] = IAR.from_phi(as_number("phi", given.pop("phi"))).tau
    for name in given.keys() - names:
        raise InputError(f"{model.name} has no parameter {name!r}; it has {', '.join(names)}")
    held = {name: own.default for name, own in names.items() if not own.fitted}
    held |= {} if jitter is True else dict.fromkeys(jitters, 0.0)
    for name, value in given.items():
        own = names[name]
        wanted = own.of_band(units) if own.unit == VALUES else own.unit
        held[name] = own.checked(name, as_number(name, value, wanted))
    return held


def make_plan(
    model: type[Model],
    held: Container[str],
    max_frequency: float,
    is_cpu: bool,
    jitter_is_optional: bool = False,
) -> Plan:
    unknown = [name for name in model.declared if name not in held]
    fit_mean = model.solves_mean and "mean" in unknown and len(model.parameter_names("mean")) == 1
    free = [name for name in unknown if not (fit_mean and name == "mean")]
    free.sort(key=lambda name: SEARCH_ORDER.index(model.declared[name].role))
    jitters = tuple(name for name in model.parameter_names("jitter") if name in free)
    levels = min(max(7 + ceil(log2(2 * max_frequency)), 7), 11)
    return Plan(
        model=model,
        free=tuple(free or [name for name in model.declared if name in held][:1]),
        fit_mean=fit_mean,
        frequency_levels=levels if "frequency" in free else 0,
        stride=1 if is_cpu else GPU_STRIDE,
        optional=jitters if jitter_is_optional else (),
    )
