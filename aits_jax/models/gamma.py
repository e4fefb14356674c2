"""IAR-Gamma: positive values whose law, given the previous value, is a gamma distribution."""

from dataclasses import dataclass, replace
from math import log, pi
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.elementary import decayed, horner, logarithm
from aits_jax.compute.variates import gamma_randomness, gamma_variate
from aits_jax.data.points import Points, flag
from aits_jax.models.base import Model, Score
from aits_jax.models.series import Rows, Series

NOT_POSITIVE = "IAR-Gamma needs values above zero; use IAR for data that can be zero or negative"

# B(2k) / (2k (2k - 1)): from 8 upward these terms give ln Gamma to 1e-14.
STIRLING = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156]
SHIFT = 8


@dataclass(frozen=True, eq=False)
class IARGamma(Model):
    """Each value has mean mu + phi^gap * previous, and variance sigma^2 (1 - phi^(2 gap)).

    `mu` is added at every step whatever the gap, so it is not the series' mean. The likelihood is
    conditional on the first point, and measurement errors are not used.
    """

    mu: Any = 1.0

    name = "IAR-Gamma"
    uses_errors = False
    conditioned_points = 1
    ranks_in_float32 = False

    @classmethod
    def usable(cls, points: Points) -> Points:
        status = points.status.copy()
        flag(status, points.mag_range[0] <= 0, NOT_POSITIVE)
        return replace(points.without_errors(), status=status)

    def _moments(self, previous: Array, gap: Array) -> tuple[Array, Array]:
        lost = decayed(gap * (1 / self.tau))
        return self.mu + (1 - lost) * previous, self.sigma**2 * lost * (2 - lost)

    def _sum_over_steps(self, series: Series, terms: Any, count: int) -> tuple[Array, ...]:
        """Sums of `terms(value, mean, variance)` over every point but the first."""

        def step(carry: tuple[Array, Any], row: Rows) -> tuple[Array, Any]:
            previous, totals = carry
            # Padding and the first row get harmless inputs, or their gradients would be NaN.
            live = row.observed & (previous > 0)
            value, gap = jnp.where(live, row.value, 1), jnp.where(live, row.gap, 1)
            added = terms(value, *self._moments(previous, gap))
            totals = tuple(t + jnp.where(live, a, 0) for t, a in zip(totals, added, strict=True))
            return row.value, totals

        start = jnp.zeros_like(series.rows.value[0]), (series.zero_like(self),) * count
        return series._replace(rows=series.rows._replace(variance=None)).fold(step, start)[1]

    def score(self, series: Series, fit_mean: bool = False) -> Score:
        (total,) = self._sum_over_steps(series, lambda *step: (_log_density(*step),), 1)
        rows, zero = series.rows, jnp.zeros_like(total)
        # Traced values cannot be refused at entry.
        positive = ((rows.value > 0) | ~rows.observed).all(0)
        return Score(jnp.where(positive, total, jnp.nan), zero, zero)

    def moment_estimates(self, series: Series) -> dict[str, Array]:
        """Weighted least squares for mu and sigma."""

        def terms(value: Array, mean: Array, variance: Array) -> tuple[Array, ...]:
            return 1 / variance, (value - mean) / variance, (value - mean) ** 2 / variance

        weight, first, second = self._sum_over_steps(series, terms, 3)
        floor = 0.01 * jnp.sqrt(second / weight)
        shift = jnp.maximum(first / weight, floor - self.mu)
        scatter = (second - 2 * shift * first + shift**2 * weight) / (series.n_observed - 1)
        return {"mu": self.mu + shift, "sigma": self.sigma * jnp.sqrt(jnp.abs(scatter))}

    def one_step(self, rows: Rows) -> tuple[Array, Array]:
        return self._moments(jnp.roll(rows.value, 1).at[0].set(np.nan), rows.gap.at[0].set(np.nan))

    def ahead(self, rows: Rows, horizon: Array) -> tuple[Array, Array]:
        return self._moments(rows.value[rows.observed.sum() - 1], horizon)

    def draw(self, key: Array, gap: Array, first: Array, variance: Array) -> Array:
        def step(previous: Array, row: Any) -> tuple[Array, Array]:
            model, randomness, gap, first = row
            mean, variance = model._moments(previous, jnp.where(gap > 0, gap, 1))
            # The published first value, Gamma(1, 1), in units of mu.
            mean = jnp.where(first, model.mu, mean)
            variance = jnp.where(first, model.mu**2, variance)
            value = gamma_variate(mean**2 / variance, randomness) * variance / mean
            value = jnp.maximum(value, 1e-300)  # a tiny shape can underflow
            return value, value

        return lax.scan(step, jnp.ones(()), (self, gamma_randomness(key, len(gap)), gap, first))[1]

    @staticmethod
    def quantile(probability: float, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        from scipy.special import gammaincinv  # a slow import that only this needs

        shape = (mean / np.where(std > 0, std, 1)) ** 2
        return np.where(std > 0, gammaincinv(shape, probability) * mean / shape, mean)


def _log_density(value: Array, mean: Array, variance: Array) -> Array:
    """The gamma log density, with Stirling's series cancelled by hand: small gaps mean huge shapes.

    With shape k, z = value / mean and any whole n >= 0, it is
    k (ln z - z + 1) - ln value - ln(2 pi) / 2 - stirling(k + n)
    + n + ln(k (k + 1) ... (k + n - 1)) + k ln k - (k + n - 1/2) ln(k + n).
    """
    shape, ratio = mean * mean / variance, value / mean
    small = shape < SHIFT
    low = jnp.where(small, shape, 1)
    raised = jnp.where(small, shape + SHIFT, shape)
    # The rising product, each factor over k + n. That takes n ln(k + n) from the last term.
    inverse = 1 / raised
    rising = low * inverse
    for step in range(1, SHIFT):
        rising *= (low + step) * inverse
    rising = jnp.where(small, rising, 1)
    return (
        shape * (logarithm(ratio * jnp.where(small, low * inverse, 1)) - (ratio - 1))
        + logarithm(rising * jnp.sqrt(raised) / value)
        - horner(STIRLING, inverse * inverse) * inverse
        + jnp.where(small, SHIFT, 0)
        - log(2 * pi) / 2
    )
