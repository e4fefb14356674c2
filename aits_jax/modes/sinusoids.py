"""A sum of sinusoids, and its fit to one curve with the frequencies free. For use in kernels.

Times are in spans from the curve's middle, so a frequency counts cycles and a peak is 1 wide.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import Batch, over_blocks
from aits_jax.compute.elementary import cos_sin
from aits_jax.compute.regression import EXCLUDED, Regression, products_of, regress

OUTLIER = 3.5  # standard deviations, past which a point's weight falls
PRECISION = 1e-7  # of the values' scatter: below it, residuals are rounding
DAMPING = 1e-7
LONGEST_STEP = 0.2
CLOSEST = 0.5  # two terms any nearer could grow without limit and cancel


class Series(NamedTuple):
    """One curve with values of unit scatter, and the range in which to search it."""

    curve: Batch
    lowest: Array
    highest: Array
    span: Array  # in days


class Sinusoids(NamedTuple):
    """mean + sum of amplitude sin(2 pi (frequency time + phase)), over the `used` slots."""

    frequency: Any
    amplitude: Any
    phase: Any
    used: Any
    mean: Any

    def only(self, kept: Array) -> "Sinusoids":
        return self._replace(amplitude=self.amplitude * kept, used=kept)

    def cos_sin(self, time: Array) -> tuple[Array, Array]:
        return cos_sin(self.frequency[:, None] * time + self.phase[:, None])


def residuals_of(curve: Batch, terms: Sinusoids) -> Array:
    def subtract(left: Array, block: Batch) -> Array:
        own = block.value - terms.mean - terms.amplitude @ terms.cos_sin(block.time)[1]
        return lax.dynamic_update_slice(left, own * block.mask, [curve.counts - block.counts])

    return over_blocks(subtract, jnp.zeros_like(curve.value), curve)


def weights_for(curve: Batch, residuals: Array) -> Array:
    """Weights that add up to 1. Scatter beyond the errors evens them, and outliers lose theirs.

    The usual residual must be about 1 or less.
    """
    squares, variance = residuals**2 + PRECISION**2, curve.error**2

    def reweigh(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        weight, trust = state
        excess = weight @ (trust * squares - variance) / weight.sum()
        weight = curve.mask / (variance + jnp.maximum(excess, PRECISION**2))
        scale = weight @ (trust * squares) / curve.counts
        return weight, jnp.minimum(1, OUTLIER**2 * scale / (weight * squares))

    start = 1.0 * curve.mask, jnp.minimum(1, OUTLIER**2 / squares)
    weight, trust = lax.fori_loop(0, 12, reweigh, start)
    return weight * trust / (weight @ trust)


def linearised(curve: Batch, weight: Array, terms: Sinusoids, held: Array) -> Regression:
    """The residuals' regression on the model's derivatives, each term's over its amplitude.

    The columns are the mean, the frequencies that are not `held`, the phases and the amplitudes.
    """

    def add(products: Array, block: Batch) -> Array:
        cos, sin = terms.cos_sin(block.time)
        residuals = block.value - terms.mean - terms.amplitude @ sin
        columns = jnp.vstack([jnp.ones_like(residuals), cos * block.time, cos, sin, residuals])
        return products + products_of(columns / block.error)

    free = jnp.hstack([True, terms.used & ~held, terms.used, terms.used])
    weighted = curve._replace(error=lax.rsqrt(weight))
    products = over_blocks(add, jnp.zeros((len(free) + 1,) * 2), weighted)
    return regress(products, jnp.where(free, DAMPING, EXCLUDED))


def refitted(
    series: Series, weight: Array, terms: Sinusoids, tolerance: float, most_steps: int
) -> tuple[Sinusoids, Regression]:
    """Gauss-Newton steps until one takes under `tolerance` from chi-square, and the last one."""

    def step(state: tuple[Sinusoids, Regression, Array, Array]) -> tuple[Any, ...]:
        terms, _, held, steps = state
        fit = linearised(series.curve, weight, terms, held)
        change = fit.coefficients()
        drift, across, along = change[1:].reshape(3, -1) * terms.used
        along += terms.amplitude
        amplitude = jnp.hypot(along, across)
        # The drift is that of the wave's old phase, which matters if the term has turned over.
        wanted = drift * along / (2 * np.pi * jnp.maximum(amplitude, PRECISION) ** 2)
        below, above = _room(series, terms)
        allowed = jnp.clip(wanted, -below, above)
        moved = terms._replace(
            frequency=terms.frequency + jnp.clip(allowed, -LONGEST_STEP, LONGEST_STEP),
            amplitude=amplitude,
            phase=terms.phase + jnp.arctan2(across, along) / (2 * np.pi),
            mean=terms.mean + change[0],
        )
        return moved, fit, held | (allowed != wanted), steps + 1

    def goes_on(state: tuple[Sinusoids, Regression, Array, Array]) -> Array:
        _, fit, _, steps = state
        gain = fit.explained.sum() * series.curve.counts / jnp.maximum(fit.left, PRECISION**2)
        return (steps == 0) | (gain > tolerance) & (steps < most_steps)

    size = 3 * len(terms.used) + 1
    no_fit = Regression(jnp.zeros((size, size + 1)), jnp.zeros(size), jnp.zeros(()))
    start = terms, no_fit, jnp.zeros_like(terms.used), jnp.array(0)
    return lax.while_loop(goes_on, step, start)[:2]


def _room(series: Series, terms: Sinusoids) -> tuple[Array, Array]:
    """How far each frequency may fall and rise: within the range, and half way to a neighbour."""
    gaps = terms.frequency - terms.frequency[:, None]
    below, above = (
        (jnp.where(terms.used & (side > 0), side, np.inf).min(1) - CLOSEST) / 2
        for side in (-gaps, gaps)
    )
    below = jnp.minimum(below, terms.frequency - series.lowest)
    return below.clip(0), jnp.minimum(above, series.highest - terms.frequency).clip(0)
