"""A user's priors, checked and cut to what can be sampled."""

from collections.abc import Mapping
from math import inf
from typing import Any

import jax
import numpy as np
from numpyro import distributions as dist

from aits_jax.bayes.priors import Prior, range_of, within_valid
from aits_jax.compute.precision import float64
from aits_jax.errors import InputError
from aits_jax.models.base import Model
from aits_jax.models.parameters import PHI


def checked_priors(
    given: Mapping[str, Any] | None, sampled: list[str], model: type[Model], top: float
) -> tuple[dict[str, Prior], float]:
    """The user's priors, cut to each parameter's range; and `top`, the highest frequency, widened.

    Peaks are sought only up to `top`, so a prior's tail beyond it could not be sampled.
    """
    if not isinstance(given or {}, Mapping):
        raise InputError('priors must be a dict, such as {"tau": dist.LogNormal(3, 1)}')
    given, priors = dict(given or {}), {}
    if {"phi", "tau"} <= given.keys():
        raise InputError("phi and tau say the same thing; give a prior for only one")
    for name, distribution in given.items():
        if ("tau" if name == "phi" else name) not in sampled:
            raise InputError(
                f"{name!r} is not sampled, so takes no prior. The sampled parameters of this "
                f"{model.name} model are {', '.join(sampled)}"
            )
        distribution, own, draws = _examined(name, distribution)
        valid = within_valid((-inf, inf), model.declared.get(name, PHI))
        low, high = max(own[0], valid[0]), min(own[1], valid[1])
        draws = draws[(draws > low) & (draws < high)]
        if not len(draws):
            raise InputError(f"the prior for {name} has no mass from {valid[0]:g} to {valid[1]:g}")
        if name == "frequency":
            top = max(top, min(1.1 * float(np.quantile(abs(draws), 0.999)), max(-low, high)))
            low, high = max(low, -top), min(high, top)
        limits = (None if np.isinf(end) else float(end) for end in (low, high))
        priors[name] = Prior._make((distribution, *limits, float(np.median(draws))))
    return priors, top


def _examined(name: str, distribution: Any) -> tuple[Any, tuple[float, float], np.ndarray]:
    """The distribution in float64, its range, and sorted draws."""
    if not isinstance(distribution, dist.Distribution) or isinstance(distribution, dist.Delta):
        raise InputError(
            f"the prior for {name} must be a continuous NumPyro distribution; got "
            f"{type(distribution).__name__}. To hold it fixed, pass {name}=value"
        )
    if distribution.shape() != () or distribution.is_discrete:
        raise InputError(f"the prior for {name} must be continuous, and for one number")
    with float64():
        distribution = jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), distribution)
        try:
            draws = np.sort(distribution.sample(jax.random.key(0), (4000,)))
        except NotImplementedError:
            raise InputError(f"the prior for {name} must be proper: one can draw from it") from None
        own = range_of(distribution)
        _refuse_hidden_limits(name, distribution, own, draws)
    return distribution, own, draws


def _refuse_hidden_limits(
    name: str, distribution: Any, own: tuple[float, float], draws: np.ndarray
) -> None:
    """A lower bound on the density's integral, in and around the draws, must not exceed one."""
    reach = 3 * np.ptp(draws)
    places = np.union1d(draws, np.linspace(draws[0] - reach, draws[-1] + reach, 4000))
    places = places[(places > own[0]) & (places < own[1])]
    density = np.nan_to_num(np.exp(distribution.log_prob(places)))
    if np.minimum(density[1:], density[:-1]) @ np.diff(places) > 1.02:
        raise InputError(
            f"the prior for {name} is built from parts whose limits its log_prob ignores; use "
            "parts without limits, or one truncated distribution"
        )
