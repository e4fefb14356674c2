"""Default priors from each curve's own scales, and the checks on a user's."""

from collections.abc import Callable, Mapping
from math import inf
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import distributions as dist

from aits_jax.compute.precision import float64
from aits_jax.errors import InputError
from aits_jax.models.base import Model
from aits_jax.models.parameters import band_of, kind_of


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


def describe(distribution: Any) -> str:
    named = [getattr(distribution, name, None) for name in distribution.arg_constraints]
    base = getattr(distribution, "base_dist", None)
    plain = base is None or "runcated" not in type(distribution).__name__
    shown = _describe(type(distribution), [value for value in named if value is not None])
    return shown if plain else f"{shown} of {describe(base)}"


def _describe(family: type, given: list[Any]) -> str:
    return f"{family.__name__}({', '.join(f'{float(value) + 0:.6g}' for value in given)})"


def checked_priors(
    given: Mapping[str, Any] | None, sampled: list[str], model: type[Model]
) -> tuple[dict[str, Prior], float]:
    """The user's priors, cut to each parameter's range; and the highest frequency they allow."""
    if not isinstance(given or {}, Mapping):
        raise InputError('priors must be a dict, such as {"tau": dist.LogNormal(3, 1)}')
    given, priors, top = dict(given or {}), {}, 0.0
    if {"phi", "tau"} <= given.keys():
        raise InputError("phi and tau say the same thing; give a prior for only one")
    for name, distribution in given.items():
        if ("tau" if name == "phi" else name) not in sampled:
            hint = " Add jitter=True to sample it." if "jitter" in name else ""
            raise InputError(
                f"{name!r} is not sampled, so takes no prior.{hint} The sampled parameters of this "
                f"{model.name} model are {', '.join(sampled)}"
            )
        priors[name], draws = _checked(name, distribution, _valid_range(name, model))
        if name == "frequency":
            top = float(np.quantile(np.abs(draws), 0.999))
    return priors, top


def _valid_range(name: str, model: type[Model]) -> tuple[float, float]:
    frequency = (-inf if model.n_bands > 1 else 0, inf)
    special = {"phi": (0, 1), "mean": (-inf, inf), "nu": (2, inf), "rho": (-1, 1)}
    return (special | {"frequency": frequency}).get(kind_of(name), (0, inf))


def _checked(name: str, distribution: Any, valid: tuple[float, float]) -> tuple[Prior, np.ndarray]:
    if not isinstance(distribution, dist.Distribution):
        raise InputError(
            f"the prior for {name} must be a NumPyro distribution; got {distribution!r}. To hold "
            f"it fixed, pass {name}=value"
        )
    if distribution.shape() != () or distribution.is_discrete:
        raise InputError(f"the prior for {name} must be continuous, and for one number")
    with float64():
        distribution = jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), distribution)
        try:
            draws = np.asarray(distribution.sample(jax.random.key(0), (4000,)))
        except NotImplementedError:
            raise InputError(f"the prior for {name} must be proper: one can draw from it") from None
    low = max(float(getattr(distribution.support, "lower_bound", -inf)), valid[0])
    high = min(float(getattr(distribution.support, "upper_bound", inf)), valid[1])
    draws = draws[(draws > low) & (draws < high)]
    if not len(draws):
        raise InputError(f"the prior for {name} has no mass from {valid[0]:g} to {valid[1]:g}")
    limits = (None if np.isinf(end) else float(end) for end in (low, high))
    return Prior._make((distribution, *limits, float(np.median(draws)))), draws
