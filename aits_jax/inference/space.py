"""The coordinates that a fit searches in, with bounds taken from each curve.

Values are standardised and tau is searched as its logarithm, so that a fit does not depend on the
units of time or brightness. The rest is in each parameter's declaration.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compute.newton import Box
from aits_jax.models.base import Model
from aits_jax.models.kalman import by_band
from aits_jax.models.parameters import LINEAR, Coordinate, Facts, Parameter, evaluated
from aits_jax.models.series import Rows

LEAST_NOISE = 1e-3  # of the values' variance
LINEAR_UNITS = 20  # from bound to bound, for a parameter that has no other scale


def _white_variance(noise: Any) -> Coordinate:
    """A jitter as the log of the factor by which it raises a variance of `noise`.

    The likelihood is nearly quadratic in that, down to zero.
    """
    return Coordinate(
        lambda xp, jitter: xp.log1p(jitter**2 / noise),
        lambda xp, x: xp.sqrt(noise * xp.maximum(xp.expm1(x), 0)),
        lambda jitter: (noise + jitter**2) / (2 * jitter),
    )


class Plan(NamedTuple):
    """What a fit kernel is compiled for."""

    model: type[Model]
    free: tuple[str, ...]
    fit_mean: bool  # in closed form, and so not among the free
    frequency_levels: int
    stride: int
    # A bound this close to the maximum in log-likelihood is the answer: the data set no limit.
    as_good: float = 1e-4
    optional: tuple[str, ...] = ()  # of the free; they stay at zero unless the data call for them

    @property
    def searched(self) -> dict[str, Parameter]:
        """The declaration of each coordinate."""
        return {name: self.model.declared[name] for name in self.free}

    @property
    def fewest_points(self) -> int:
        """For a fit that leaves the optional parameters at zero."""
        needed = len(self.free) - len(self.optional) + self.fit_mean
        return needed + self.model.conditioned_points + 2

    @property
    def is_optional(self) -> np.ndarray:
        """For each coordinate."""
        return np.isin(self.free, self.optional)

    @property
    def bytes_per_point(self) -> int:
        """A kernel's working memory. A search in frequency adds a periodogram and a large grid."""
        return 1024 if self.frequency_levels else 128


class Constraints(NamedTuple):
    """What the caller holds and bounds, in the caller's units."""

    fixed: dict[str, Any]
    max_frequency: Any
    limits: dict[str, tuple[Any, Any]]
    stragglers: Any = 0  # how many lanes' searches may be left unfinished


class Scales(NamedTuple):
    """What standardised the values, [band, lane], and each lane's cadence."""

    centre: Array
    spread: Array
    shortest_gap: Array
    span: Array
    noise: Array  # a typical error's variance, and never next to nothing


def standardise(rows: Rows, model: type[Model]) -> tuple[Rows, Scales]:
    def moments(member: Array) -> Array:
        count = member.sum(0)
        average = jnp.where(member, rows.value, 0).sum(0) / count
        spread = jnp.sqrt((jnp.where(member, rows.value - average, 0) ** 2).sum(0) / count)
        return jnp.stack([average * ("mean" in model.declared), spread])

    def per_row(scale: Array) -> Array:
        return by_band(list(scale), rows.band)

    bands = [rows.observed]
    if model.scales_bands_apart:
        bands = [rows.observed & (rows.band == band) for band in range(model.n_bands)]
    centre, spread = jnp.stack([moments(member) for member in bands], axis=1)
    standard = rows._replace(
        value=jnp.where(rows.observed, (rows.value - per_row(centre)) * per_row(1 / spread), 0),
        variance=rows.variance * per_row(spread**-2),
    )
    shortest = jnp.where(rows.gap > 0, rows.gap, jnp.inf).min(0)
    noise = rows.observed.sum(0) / (rows.observed / (standard.variance + LEAST_NOISE)).sum(0)
    return standard, Scales(centre, spread, shortest, rows.gap.sum(0), noise)


class Space(NamedTuple):
    """A chunk's search space."""

    plan: Plan
    scales: Scales
    constraints: Constraints

    @property
    def facts(self) -> Facts:
        """Of the standardised curves."""
        scales = self.scales
        return Facts(0.0, 1.0, scales.shortest_gap, scales.span, self.constraints.max_frequency)

    def limits(self, name: str) -> tuple[Any, ...]:
        """In days, cycles per day or standard deviations of the values."""
        if name in self.constraints.fixed:  # a search needs one coordinate, even if it cannot move
            return self.held()[name], self.held()[name]
        if name in self.constraints.limits:
            return tuple(self.standardised(name, end) for end in self.constraints.limits[name])
        return evaluated(self.plan.model.declared[name].bounds, self.facts)

    def box(self) -> Box:
        limits = {name: self.limits(name) for name in self.plan.free}
        lower, upper = (self.encode({k: v[side] for k, v in limits.items()}) for side in (0, 1))
        return Box(lower, upper, self._unit, tuple(map(self.plan.free.index, self.plan.optional)))

    def _unit(self, x: Array) -> Array:
        values = self.decode(x)

        def unit(name: str, own: Parameter) -> Any:
            if own.width:
                return own.width(self.facts, values) / own.coordinate.slope(values[name])
            if own.role == "jitter" and not self.plan.optional:
                return values[name] + 0.05
            if not own.role and own.coordinate is LINEAR:
                low, high = evaluated(own.bounds, self.facts)
                return (high - low) / LINEAR_UNITS
            return 1.0

        return jnp.stack([unit(*pair) * jnp.ones_like(x[0]) for pair in self.plan.searched.items()])

    def coordinate(self, name: str) -> Coordinate:
        if name in self.plan.optional:
            return _white_variance(self.scales.noise)
        return self.plan.model.declared[name].coordinate

    def as_reported(self, x: Array) -> tuple[Array, Array]:
        """`x` in the declared coordinates, and how fast those change with it."""
        slopes = jnp.ones_like(x)
        for name in self.plan.optional:
            index, own = self.plan.free.index(name), self.coordinate(name)
            jitter = own.decode(jnp, x[index])
            x = x.at[index].set(jitter)
            slopes = slopes.at[index].set(jnp.where(jitter > 0, own.slope(jitter), 1))
        return x, slopes

    def encode(self, values: dict[str, Any]) -> Array:
        """Standardised parameters as coordinates, [coordinate, ..., lane]."""
        columns = [self.coordinate(name).encode(jnp, values[name]) for name in self.plan.free]
        return jnp.stack(jnp.broadcast_arrays(*columns, self.scales.span)[:-1])

    def decode(self, x: Array) -> dict[str, Array]:
        """Every standardised parameter of the model at coordinates `x`."""
        free = zip(self.plan.free, x, strict=True)
        return self.held() | {name: self.coordinate(name).decode(jnp, v) for name, v in free}

    def held(self) -> dict[str, Array]:
        """The standardised parameters that are not searched."""
        held = {k: self.standardised(k, v) for k, v in self.constraints.fixed.items()}
        return held | ({"mean": jnp.zeros(())} if self.plan.fit_mean else {})

    def origin_and_unit(self, name: str) -> tuple[Any, Any]:
        return self.plan.model.declared[name].origin_and_unit(*self.scales[:2])

    def standardised(self, name: str, value: Array) -> Array:
        origin, unit = self.origin_and_unit(name)
        return (value - origin) / unit
