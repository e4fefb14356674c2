"""Default priors from each curve's own scales, and any prior as text."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from numpyro import distributions as dist

from aits_jax.compute.precision import float64
from aits_jax.models.base import Model
from aits_jax.models.parameters import band_of, kind_of

COMPOSITE_PARTS = (
    "base_dist",
    "transforms",
    "mixing_distribution",
    "component_distribution",
    "component_distributions",
)


class Facts(NamedTuple):
    """What the default priors are scaled to. The first two have a leading axis of bands."""

    average: Any
    spread: Any
    shortest_gap: Any
    span: Any
    max_frequency: Any


class Prior(NamedTuple):
    """A distribution, cut to `low` and `high` (None for no limit), and a value inside it."""

    distribution: Any
    low: Any
    high: Any
    typical: Any = None


def _default(name: str, facts: Facts, is_signed: bool, log: Callable[..., Any]) -> tuple[Any, ...]:
    """The family and its arguments."""
    average, spread = facts.average[band_of(name)], facts.spread[band_of(name)]
    return {
        "tau": lambda: (dist.LogUniform, facts.shortest_gap / 10, 10 * facts.span),
        "sigma": lambda: (dist.LogNormal, log(spread), 2.0),
        "mean": lambda: (dist.Normal, average, 10 * spread),
        "jitter": lambda: (dist.HalfNormal, spread),
        "frequency": lambda: (dist.Uniform, -facts.max_frequency * is_signed, facts.max_frequency),
        "mu": lambda: (dist.LogNormal, log(average), 2.0),
        "nu": lambda: (dist.LogUniform, 2.1, 200.0),
        "rho": lambda: (dist.Uniform, -1.0, 1.0),
    }[kind_of(name)]()


def default_prior(name: str, facts: Facts, model: type[Model], log: Any = jnp.log) -> Prior:
    family, *given = _default(name, facts, model.n_bands > 1, log)
    if family in (dist.LogUniform, dist.Uniform):
        return Prior(family(*given, validate_args=False), given[0], given[1])
    return Prior(family(*given, validate_args=False), None if family is dist.Normal else 0.0, None)


def describe_default(name: str, facts: Facts, model: type[Model]) -> str:
    family, *given = _default(name, facts, model.n_bands > 1, np.log)
    return _describe(family, given)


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
