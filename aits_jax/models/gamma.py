"""IAR-Gamma: positive values whose law, given the previous value, is a gamma distribution."""

from math import inf, log, pi
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.elementary import horner, logarithm, special
from aits_jax.compute.variates import gamma_randomness, gamma_variate
from aits_jax.data.points import Points, flag
from aits_jax.models.base import Score
from aits_jax.models.conditional import ConditionalModel
from aits_jax.models.parameters import VALUES, Parameter
from aits_jax.models.series import Rows, Series
from aits_jax.models.tracing import namespace

NOT_POSITIVE = "IAR-Gamma needs values above zero; use IAR for data that can be zero or negative"

# B(2k) / (2k (2k - 1)): from 8 upward these terms give ln Gamma to 1e-14.
STIRLING = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156]
SHIFT = 8
LARGEST_PLAIN_SHAPE = 1e6  # the textbook density then loses at most 1e-9 to cancellation


class IARGamma(ConditionalModel):
    """Each value has mean mu + phi^gap * previous, and variance sigma^2 (1 - phi^(2 gap)).

    `mu` is added at every step whatever the gap, so it is not the series' mean. The likelihood is
    conditional on the first point, and measurement errors are not used.
    """

    mu: Any = Parameter(
        "What is added at each step",
        1.0,
        unit=VALUES,
        valid=(0, inf),
        bounds=(1e-8, 1e15),
        trials=(1.0,),
        prior=lambda curve: ("LogNormal", namespace(curve).log(curve.average), 2.0),
    )

    name = "IAR-Gamma"
    ranks_in_float32 = False
    is_positive = True

    @classmethod
    def usable(cls, points: Points) -> Points:
        usable = super().usable(points)
        flag(usable.status, points.mag_range[0] <= 0, NOT_POSITIVE)
        return usable

    def expected(self, previous: Any, kept: Any) -> Any:
        return self.mu + kept * previous

    def log_density(self, value: Any, mean: Any, variance: Any) -> Any:
        shape, ratio = mean * mean / variance, value / mean
        if isinstance(shape, np.ndarray) and shape.max() < LARGEST_PLAIN_SHAPE:
            plain = shape * (np.log(shape * ratio) - ratio) - special().gammaln(shape)
            return plain - np.log(value)
        return _log_density(value, shape, ratio)

    def score(self, series: Series, fit_mean: bool = False) -> Score:
        score, rows = super().score(series), series.rows
        # Traced values cannot be refused at entry.
        positive = ((rows.value > 0) | ~rows.observed).all(0)
        return score._replace(value=jnp.where(positive, score.value, jnp.nan))

    def moment_estimates(self, series: Series) -> dict[str, Array]:
        """Weighted least squares for mu and sigma."""

        def terms(value: Array, mean: Array, variance: Array) -> tuple[Array, ...]:
            return 1 / variance, (value - mean) / variance, (value - mean) ** 2 / variance

        weight, first, second = self._sum_over_steps(series, terms, 3)
        floor = 0.01 * jnp.sqrt(second / weight)
        shift = jnp.maximum(first / weight, floor - self.mu)
        scatter = (second - 2 * shift * first + shift**2 * weight) / (series.n_observed - 1)
        return {"mu": self.mu + shift, "sigma": self.sigma * jnp.sqrt(jnp.abs(scatter))}

    def draw(self, key: Array, rows: Rows, first: Array) -> Array:
        def step(previous: Array, row: Any) -> tuple[Array, Array]:
            model, randomness, gap, first = row
            mean, variance = model.moments(previous, Rows(jnp.where(gap > 0, gap, 1), None))
            # The published first value, Gamma(1, 1), in units of mu.
            mean = jnp.where(first, model.mu, mean)
            variance = jnp.where(first, model.mu**2, variance)
            value = gamma_variate(mean**2 / variance, randomness) * variance / mean
            value = jnp.maximum(value, 1e-300)  # a tiny shape can underflow
            return value, value

        randomness = gamma_randomness(key, len(first))
        return lax.scan(step, jnp.ones(()), (self, randomness, rows.gap, first))[1]

    def quantile(self, probability: float, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        shape = (mean / np.where(std > 0, std, 1)) ** 2
        return np.where(std > 0, special().gammaincinv(shape, probability) * mean / shape, mean)

    def probability_below(self, value: np.ndarray, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        return special().gammainc((mean / std) ** 2, value * mean / std**2)


def _log_density(value: Any, shape: Any, ratio: Any) -> Any:
    """The gamma log density, with Stirling's series cancelled by hand: small gaps mean huge shapes.

    With shape k, z = value / mean and any whole n >= 0, it is
    k (ln z - z + 1) - ln value - ln(2 pi) / 2 - stirling(k + n)
    + n + ln(k (k + 1) ... (k + n - 1)) + k ln k - (k + n - 1/2) ln(k + n).
    """
    xp = shape.__array_namespace__()
    small = shape < SHIFT
    low = xp.where(small, shape, 1)
    raised = xp.where(small, shape + SHIFT, shape)
    # The rising product, each factor over k + n. That takes n ln(k + n) from the last term.
    inverse = 1 / raised
    rising = low * inverse
    for step in range(1, SHIFT):
        rising *= (low + step) * inverse
    rising = xp.where(small, rising, 1)
    return (
        shape * (logarithm(ratio * xp.where(small, low * inverse, 1)) - (ratio - 1))
        + logarithm(rising * xp.sqrt(raised) / value)
        - horner(STIRLING, inverse * inverse) * inverse
        + xp.where(small, SHIFT, 0)
        - log(2 * pi) / 2
    )
