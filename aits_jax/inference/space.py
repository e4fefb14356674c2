"""The coordinates that a fit searches in, with bounds taken from each curve.

Values are standardised and tau is searched as its logarithm, so that a fit does not depend on the
units of time or brightness. This module knows kinds of parameter, not models.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compute.newton import Box
from aits_jax.models.base import Model
from aits_jax.models.series import Rows

LOGARITHMIC = ("tau", "sigma", "mu")
IN_VALUE_UNITS = ("sigma", "jitter", "mu", "mean")


class Plan(NamedTuple):
    """What a fit kernel is compiled for."""

    model: type[Model]
    free: tuple[str, ...]  # without the mean, which has a closed form
    fit_mean: bool
    frequency_levels: int
    stride: int


class Scales(NamedTuple):
    """One number per lane: what standardised the values, and the cadence."""

    centre: Array
    spread: Array
    shortest_gap: Array
    span: Array


def standardise(rows: Rows, centred: bool) -> tuple[Rows, Scales]:
    count = rows.observed.sum(0)
    average = rows.value.sum(0) / count
    spread = jnp.sqrt((jnp.where(rows.observed, rows.value - average, 0) ** 2).sum(0) / count)
    centre = average if centred else jnp.zeros_like(average)
    shortest = jnp.where(rows.gap > 0, rows.gap, jnp.inf).min(0)
    standard = rows._replace(
        value=jnp.where(rows.observed, (rows.value - centre) * (1 / spread), 0),
        variance=rows.variance * spread**-2,
    )
    return standard, Scales(centre, spread, shortest, rows.gap.sum(0))


class Space(NamedTuple):
    """A chunk's search space. `fixed` holds the other parameters, in the caller's units."""

    plan: Plan
    scales: Scales
    fixed: dict[str, Array]
    max_frequency: Array

    def limits(self, name: str) -> tuple[Any, Any]:
        """In days, cycles per day or standard deviations of the values."""
        if name in self.fixed:  # a search needs one coordinate, even if it cannot move
            return self.held()[name], self.held()[name]
        return {
            "tau": (self.scales.shortest_gap / 30, 1000 * self.scales.span),
            "sigma": (1e-4, 1e3),
            "jitter": (0.0, 10.0),
            "frequency": (0.0, self.max_frequency),
            "mu": (1e-8, 1e15),
        }[name]

    def box(self) -> Box:
        limits = {name: self.limits(name) for name in self.plan.free}
        lower, upper = (self.encode({k: v[side] for k, v in limits.items()}) for side in (0, 1))
        return Box(lower, upper, self._unit)

    def _unit(self, x: Array) -> Array:
        values = self.decode(x)
        units = {name: jnp.ones_like(x[0]) for name in self.plan.free}
        if "jitter" in units:
            units["jitter"] = values["jitter"] + 0.05
        if "frequency" in units:
            units["frequency"] = self.peak_width(values["tau"])
        return jnp.stack(list(units.values()))

    def peak_width(self, tau: Array) -> Array:
        """The distance in frequency over which the likelihood changes."""
        return jnp.minimum((1 / tau + 2 / self.scales.span) / (2 * np.pi), self.max_frequency / 3)

    def encode(self, values: dict[str, Any]) -> Array:
        """Standardised parameters as coordinates, [coordinate, ..., lane]."""
        columns = [jnp.log(values[k]) if k in LOGARITHMIC else values[k] for k in self.plan.free]
        return jnp.stack(jnp.broadcast_arrays(*columns, self.scales.span)[:-1])

    def decode(self, x: Array) -> dict[str, Array]:
        """Every standardised parameter of the model at coordinates `x`."""
        free = zip(self.plan.free, x, strict=True)
        return self.held() | {k: jnp.exp(v) if k in LOGARITHMIC else v for k, v in free}

    def held(self) -> dict[str, Array]:
        """The standardised parameters that are not searched."""
        held = dict(self.fixed)
        if "mean" in held:
            held["mean"] = held["mean"] - self.scales.centre
        held = {k: v / self.scales.spread if k in IN_VALUE_UNITS else v for k, v in held.items()}
        return held | ({"mean": jnp.zeros(())} if self.plan.fit_mean else {})
