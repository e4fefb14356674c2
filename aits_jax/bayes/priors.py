"""Default priors from each curve's own scales, and any prior as text."""

from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpyro import distributions as dist

from aits_jax.compute.precision import float64
from aits_jax.errors import InputError
from aits_jax.models.parameters import Facts, Parameter, evaluated

COMPOSITE_PARTS = (
    "base_dist",
    "transforms",
    "mixing_distribution",
    "component_distribution",
    "component_distributions",
)


class Prior(NamedTuple):
    """A distribution, cut to `low` and `high` (None for no limit), and a value inside it."""

    distribution: Any
    low: Any
    high: Any
    typical: Any = None


def _default(parameter: Parameter, facts: Facts) -> tuple[Any, ...]:
    """The family and its arguments. The facts' average and spread have a leading axis of bands."""
    origin, unit = parameter.origin_and_unit(facts.average, facts.spread)
    if parameter.prior is None:
        bounds = evaluated(parameter.bounds, facts._replace(average=0.0, spread=1.0))
        family = dist.LogUniform if parameter.is_scale else dist.Uniform
        return family, *(origin + unit * end for end in bounds)
    average, spread = map(parameter.of_band, (facts.average, facts.spread))
    name, *given = evaluated(parameter.prior, facts._replace(average=average, spread=spread))
    if not isinstance(getattr(dist, name, None), type):
        raise InputError(f"a declared prior is {name!r}, but NumPyro has no such distribution")
    return getattr(dist, name), *given


def default_prior(parameter: Parameter, facts: Facts) -> Prior:
    family, *given = _default(parameter, facts)
    distribution = family(*given, validate_args=False)
    if family in (dist.LogUniform, dist.Uniform):
        return Prior(distribution, given[0], given[1])
    low, high = within_valid(range_of(distribution), parameter)
    return Prior(distribution, low if low > -inf else None, high if high < inf else None)


def describe_default(parameter: Parameter, facts: Facts) -> str:
    family, *given = _default(parameter, facts)
    return _describe(family, given)


def within_valid(ends: tuple[float, float], parameter: Parameter) -> tuple[float, float]:
    """A range, cut to the values that can be sampled."""
    lowest = parameter.valid[0] if parameter.sign_matters else 0.0
    return float(max(ends[0], lowest)), float(min(ends[1], parameter.valid[1]))


def describe(prior: Prior) -> str:
    low, high = -inf if prior.low is None else prior.low, inf if prior.high is None else prior.high
    whole = _as_text(prior.distribution)
    is_whole = range_of(prior.distribution) == (low, high)
    return whole if is_whole else f"{whole} from {low:.6g} to {high:.6g}"


def _as_text(part: Any) -> str:
    """A distribution, a transform or numbers, much as they were typed."""
    if isinstance(part, dist.transforms.Transform):
        return _describe(type(part), [v for k, v in vars(part).items() if not k.startswith("_")])
    if isinstance(part, dist.Distribution):
        is_composite = not part.arg_constraints or "Truncated" in type(part).__name__
        names = [*COMPOSITE_PARTS * is_composite, *part.arg_constraints]
        return _describe(type(part), [getattr(part, k) for k in names if hasattr(part, k)])
    if isinstance(part, list | tuple) or np.ndim(part):
        return f"[{', '.join(map(_as_text, part))}]"
    return f"{float(part) + 0:.6g}"


def _describe(family: type, given: list[Any]) -> str:
    return f"{family.__name__}({', '.join(map(_as_text, given))})"


def range_of(distribution: Any) -> tuple[float, float]:
    """NumPyro's `support` forgets a transformed law's limits, and `log_prob` ignores them."""
    if type(distribution) is dist.TransformedDistribution:
        ends = np.array(range_of(distribution.base_dist))
        with float64(), np.errstate(all="ignore"):
            for transform in distribution.transforms:
                ends = np.asarray(transform(ends))
        return float(ends.min()), float(ends.max())
    support = distribution.support
    return float(getattr(support, "lower_bound", -inf)), float(getattr(support, "upper_bound", inf))
