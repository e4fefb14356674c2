"""The posterior density of a chunk's curves, on coordinates that have no bounds."""

from math import prod
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from aits_jax.bayes.priors import Prior, default_prior
from aits_jax.compute.batching import Batch
from aits_jax.inference.space import Constraints, Plan, Space, standardise
from aits_jax.models.parameters import PHI, Facts, Parameter
from aits_jax.models.series import Series, rows_of

FARTHEST = 30.0  # in any coordinate but the mean's, beyond which there is no mass to speak of
SOFT = 0.1  # of the values' spread: above this jitter is linear in its coordinate


class Axis(NamedTuple):
    """One sampled parameter: logistic between two limits, exponential from one, else linear."""

    name: str
    parameter: Parameter
    prior: Prior
    origin: Any
    unit: Any

    @property
    def is_soft(self) -> bool:
        """Jitter trades against sigma along an arc, which a logarithm would bend into a corner."""
        return self.parameter.role == "jitter" and self.prior.typical is None

    def decode(self, z: Array) -> tuple[Array, Array]:
        """The value in the caller's units, and its slope."""
        _, low, high, _ = self.prior
        if low is None and high is None:
            return self.origin + self.unit * z, self.unit + 0 * z
        grown = jnp.exp(z)
        if self.is_soft:
            return low + SOFT * self.unit * jnp.log1p(grown), SOFT * self.unit * grown / (1 + grown)
        if low is None or high is None:
            distance = self.unit * grown
            return high - distance if low is None else low + distance, distance
        share = grown / (1 + grown)
        return low + (high - low) * share, (high - low) * share / (1 + grown)

    def encode(self, value: Array, width: Any) -> Array:
        """The coordinate of `value`, which is first moved about `width` inside the limits."""
        _, low, high, _ = self.prior
        if low is None and high is None:
            return (value - self.origin) / self.unit
        if self.is_soft:
            distance = jnp.maximum(value - low, width) / (SOFT * self.unit)
            return distance + jnp.log(-jnp.expm1(-distance))
        if low is None or high is None:
            return jnp.log(
                jnp.maximum(high - value if low is None else value - low, width) / self.unit
            )
        width = jnp.minimum(width, (high - low) / 50)
        value = jnp.clip(value, low + width, high - width)
        return jnp.log((value - low) / (high - value))


class Density(NamedTuple):
    """The log density, and the Gaussian law of the mean if that is integrated out."""

    value: Array
    mean: Array
    mean_std: Array


class Target(NamedTuple):
    """A Gaussian mean under a Normal prior is integrated out, and drawn exactly afterwards."""

    space: Space
    series: Series
    axes: tuple[Axis, ...]
    mean_prior: Any

    def _stretched(self, axis: Axis, values: dict[str, Array]) -> Axis:
        """The axis, with a unit that follows the parameters before it.

        For a long tau the data fix sigma^2 / tau, and the mean only to within sigma. So these
        coordinates straighten a bent ridge and a funnel, on which a path would diverge.
        """
        own, scales, model = axis.parameter, self.space.scales, self.space.plan.model
        known, count = self.space.constraints.fixed | values, self.series.n_observed
        sigmas = model.parameter_names("sigma")
        if "tau" not in known or not sigmas:
            return axis
        if own.role == "sigma" and axis.prior.high is None:
            stretch = 1 + known["tau"] * (count / (2 * scales.span))
        elif own.role == "mean" and axis.prior.typical is None:
            spans = 2 * known["tau"] / scales.span
            share = spans if model.conditioned_points else spans / (1 + spans)
            variance = (known[own.of_band(sigmas)] / axis.unit) ** 2 * share + 1 / count
            stretch = variance / (1 + variance * (axis.unit / axis.prior.distribution.scale) ** 2)
        else:
            return axis
        return axis._replace(unit=axis.unit * jnp.sqrt(stretch))

    def _in_order(self) -> list[tuple[int, Axis]]:
        """Tau first; sigma already comes before the mean."""
        return sorted(enumerate(self.axes), key=lambda pair: pair[1].name not in ("tau", "phi"))

    def _decode(self, z: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        """Values in the caller's units, and their slopes."""
        values: dict[str, Array] = {}
        slopes = {}
        for row, axis in self._in_order():
            values[axis.name], slopes[axis.name] = self._stretched(axis, values).decode(z[row])
            if axis.name == "phi":
                values["tau"] = -1 / jnp.log(values["phi"])
        return values, slopes

    def values(self, z: Array) -> dict[str, Array]:
        """The sampled parameters in the caller's units."""
        return {name: value for name, value in self._decode(z)[0].items() if name != "phi"}

    def density(self, z: Array) -> Density:
        """At points [coordinate, ..., lane]."""
        values, each_slope = self._decode(z)
        log_prior = sum(axis.prior.distribution.log_prob(values[axis.name]) for axis in self.axes)
        slopes: Any = prod(each_slope[axis.name] / axis.unit for axis in self.axes)
        given = {k: self.space.standardised(k, v) for k, v in values.items() if k != "phi"}
        # One flat axis of candidates keeps the filter's loops simple.
        flat = {name: value.reshape(-1, z.shape[-1]) for name, value in given.items()}
        model = self.space.plan.model.unchecked(**self.space.held() | flat)
        score = model.score(self.series, self.space.plan.fit_mean)
        value, mean, variance = (part.reshape(z.shape[1:]) for part in score)
        if self.space.plan.fit_mean:
            origin, unit = self.space.origin_and_unit("mean")
            offset = mean - (self.mean_prior.loc - origin) / unit
            total = variance + (self.mean_prior.scale / unit) ** 2
            slopes *= jnp.sqrt(variance / total)
            value -= offset**2 / (2 * total)
            mean = origin + unit * (mean - offset * variance / total)
            variance = self.mean_prior.scale**2 * variance / total
        value = value + log_prior + jnp.log(slopes)
        return Density(jnp.where(jnp.isfinite(value), value, -jnp.inf), mean, jnp.sqrt(variance))

    def width(self, axis: Axis, values: dict[str, Array]) -> Array:
        """About how far the parameter can move without changing the likelihood much."""
        if axis.parameter.width:
            given = {k: self.space.standardised(k, v) for k, v in values.items() if k != "phi"}
            return axis.unit * axis.parameter.width(self.space.facts, self.space.held() | given)
        return jnp.abs(values[axis.name]) / 10 + 1e-3 * axis.unit

    def encode(self, values: dict[str, Array]) -> Array:
        """From the caller's units, moved inside the priors."""
        values, columns = dict(values), {}
        for row, axis in self._in_order():
            stretched = self._stretched(axis, values)
            if axis.name == "phi":
                columns[row] = stretched.encode(jnp.exp(-1 / values["tau"]), 1e-9)
                values["tau"] = -1 / jnp.log(stretched.decode(columns[row])[0])
            else:
                columns[row] = stretched.encode(values[axis.name], self.width(axis, values) / 2)
                values[axis.name] = stretched.decode(columns[row])[0]
        return jnp.stack(jnp.broadcast_arrays(*(columns[row] for row in sorted(columns))))

    def units(self, z: Array) -> Array:
        """The distance in each coordinate over which the density is roughly quadratic."""
        values, slopes = self._decode(z)
        return jnp.stack(
            [
                jnp.minimum(self.width(axis, values) / slopes[axis.name], 1)
                if axis.parameter.width
                else jnp.ones_like(z[0])
                for axis in self.axes
            ]
        )


def make_target(
    batch: Batch, constraints: Constraints, priors: dict[str, Prior], plan: Plan
) -> tuple[Target, Facts]:
    """The posterior, and the facts that its default priors were scaled to."""
    rows, scales = standardise(rows_of(batch), plan.model)
    series = Series(rows, batch.counts.max(), plan.stride, batch.counts.astype(float))
    average = scales.centre + scales.spread * rows.value.sum(0) / batch.counts
    top = constraints.max_frequency + jnp.zeros_like(scales.span)
    facts = Facts(average, scales.spread, scales.shortest_gap, scales.span, top)

    def axis(name: str) -> Axis:
        name = "phi" if name == "tau" and "phi" in priors else name
        own = plan.model.declared.get(name, PHI)
        prior = priors.get(name) or default_prior(own, facts)
        return Axis(name, own, prior, *own.origin_and_unit(scales.centre, scales.spread))

    axes = tuple(map(axis, plan.free))
    mean_prior = axis("mean").prior.distribution if plan.fit_mean else None
    return Target(Space(plan, scales, constraints), series, axes, mean_prior), facts
