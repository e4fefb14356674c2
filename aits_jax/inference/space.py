"""The coordinates that a fit searches in, with bounds taken from each curve.

Values are standardised and tau is searched as its logarithm, so that a fit does not depend on the
units of time or brightness. This module knows kinds of parameter, not models.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compute.newton import Box
from aits_jax.models.base import Model
from aits_jax.models.parameters import IN_VALUE_UNITS, band_of, kind_of
from aits_jax.models.series import Rows

LEAST_NOISE = 1e-3  # of the values' variance


class Coordinate(NamedTuple):
    """A parameter's map to the search and back, in NumPy or JAX, and d value / d coordinate."""

    encode: Callable[[Any, Any], Any]
    decode: Callable[[Any, Any], Any]
    slope: Callable[[Any], Any]


def _logarithmic(floor: float) -> Coordinate:
    return Coordinate(
        lambda xp, value: xp.log(value - floor),
        lambda xp, x: floor + xp.exp(x),
        lambda value: value - floor,
    )


def _white_variance(noise: Any) -> Coordinate:
    """A jitter as the log of the factor by which it raises a variance of `noise`.

    The likelihood is nearly quadratic in that, down to zero.
    """
    return Coordinate(
        lambda xp, jitter: xp.log1p(jitter**2 / noise),
        lambda xp, x: xp.sqrt(noise * xp.maximum(xp.expm1(x), 0)),
        lambda jitter: (noise + jitter**2) / (2 * jitter),
    )


LINEAR = Coordinate(lambda xp, value: value, lambda xp, x: x, lambda value: 1.0)
COORDINATES = {
    **dict.fromkeys(("tau", "sigma", "mu"), _logarithmic(0)),
    "nu": _logarithmic(2),
    "rho": Coordinate(lambda xp, r: xp.arctanh(r), lambda xp, x: xp.tanh(x), lambda r: 1 - r * r),
}


def coordinate_of(name: str) -> Coordinate:
    return COORDINATES.get(kind_of(name), LINEAR)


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
        return 1024 if "frequency" in self.free else 128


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


def origin_and_unit(name: str, centre: Any, spread: Any) -> tuple[Any, Any]:
    """A parameter is its origin plus its unit times its standardised value."""
    kind, band = kind_of(name), band_of(name)
    return centre[band] if kind == "mean" else 0.0, spread[band] if kind in IN_VALUE_UNITS else 1.0


def standardise(rows: Rows, model: type[Model]) -> tuple[Rows, Scales]:
    def moments(member: Array) -> Array:
        count = member.sum(0)
        average = jnp.where(member, rows.value, 0).sum(0) / count
        spread = jnp.sqrt((jnp.where(member, rows.value - average, 0) ** 2).sum(0) / count)
        return jnp.stack([average * ("mean" in model.parameter_names()), spread])

    def per_row(scale: Array) -> Array:
        return jnp.where(rows.second, scale[1], scale[0]) if apart else scale[0]

    apart = model.scales_bands_apart
    bands = [rows.observed & ~rows.second, rows.second] if apart else [rows.observed]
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
    def max_frequency(self) -> Array:
        return self.constraints.max_frequency

    def limits(self, name: str) -> tuple[Any, ...]:
        """In days, cycles per day or standard deviations of the values."""
        if name in self.constraints.fixed:  # a search needs one coordinate, even if it cannot move
            return self.held()[name], self.held()[name]
        if name in self.constraints.limits:
            return tuple(self.standardised(name, end) for end in self.constraints.limits[name])
        return {
            "tau": (self.scales.shortest_gap / 30, 1000 * self.scales.span),
            "sigma": (1e-4, 1e3),
            "jitter": (0.0, 10.0),
            "frequency": (-self.max_frequency if self.is_signed else 0.0, self.max_frequency),
            "mu": (1e-8, 1e15),
            "mean": (-30.0, 30.0),
            "nu": (2.1, 200.0),
            "rho": (-0.9999, 0.9999),
        }[kind_of(name)]

    @property
    def is_signed(self) -> bool:
        """Whether the data can tell a frequency from its negative."""
        return self.plan.model.n_bands > 1

    def box(self) -> Box:
        limits = {name: self.limits(name) for name in self.plan.free}
        lower, upper = (self.encode({k: v[side] for k, v in limits.items()}) for side in (0, 1))
        return Box(lower, upper, self._unit, tuple(map(self.plan.free.index, self.plan.optional)))

    def _unit(self, x: Array) -> Array:
        values = self.decode(x)
        units = {
            name: values[name] + 0.05
            if kind_of(name) == "jitter" and not self.plan.optional
            else jnp.ones_like(x[0])
            for name in self.plan.free
        }
        if "frequency" in units:
            units["frequency"] = self.peak_width(values["tau"])
        return jnp.stack(list(units.values()))

    def peak_width(self, tau: Array) -> Array:
        """The distance in frequency over which the likelihood changes."""
        return jnp.minimum((1 / tau + 2 / self.scales.span) / (2 * np.pi), self.max_frequency / 3)

    def coordinate(self, name: str) -> Coordinate:
        is_optional = name in self.plan.optional
        return _white_variance(self.scales.noise) if is_optional else coordinate_of(name)

    def as_reported(self, x: Array) -> tuple[Array, Array]:
        """`x` in the coordinates of `coordinate_of`, and how fast those change with it."""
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

    def standardised(self, name: str, value: Array) -> Array:
        origin, unit = origin_and_unit(name, self.scales.centre, self.scales.spread)
        return (value - origin) / unit
