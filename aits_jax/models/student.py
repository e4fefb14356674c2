"""IAR-t: the irregular autoregressive model with heavy-tailed steps."""

from math import inf, lgamma, log, pi
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.elementary import decay, logarithm, special
from aits_jax.compute.variates import gamma_randomness, gamma_variate
from aits_jax.models import kalman
from aits_jax.models.conditional import ConditionalModel
from aits_jax.models.parameters import MEAN, Parameter
from aits_jax.models.series import Rows, Series


class IART(ConditionalModel):
    """Each value is Student t with `nu` degrees of freedom, and has IAR's mean and variance.

    The likelihood is conditional on the first point, and measurement errors are not used.
    """

    mean: Any = MEAN
    nu: Any = Parameter(
        "The degrees of freedom",
        3.0,
        valid=(2, inf),  # for a finite variance
        bounds=(2.1, 200.0),
        # With heavy tails a long tau can excuse noisy close pairs, which makes a separate peak.
        trials=(2.15, 6.0),
        starts=4,
    )

    name = "IAR-t"

    def expected(self, previous: Any, kept: Any) -> Any:
        return self.mean + kept * (previous - self.mean)

    def log_density(self, value: Any, mean: Any, variance: Any) -> Any:
        error = value - mean
        widened = logarithm(variance + error * error * (1 / (self.nu - 2)))
        return self.nu / 2 * logarithm(variance) - (self.nu + 1) / 2 * widened

    def log_constant(self) -> Any:
        ln, ln_gamma = (log, lgamma) if isinstance(self.nu, float) else (jnp.log, lax.lgamma)
        return ln_gamma((self.nu + 1) / 2) - ln_gamma(self.nu / 2) - ln(pi * (self.nu - 2)) / 2

    def scale(self, std: Any) -> Any:
        """The scale of a Student t with this standard deviation."""
        return std * (1 - 2 / self.nu) ** 0.5

    def moment_estimates(self, series: Series) -> dict[str, Array]:
        """Sigma from the mean logarithm of a step's size, which outliers hardly disturb."""

        def terms(value: Array, mean: Array, variance: Array) -> tuple[Array]:
            return (logarithm((value - mean) ** 2 / variance + 1e-12),)

        (total,) = self._sum_over_steps(series, terms, 1)
        expected = lax.digamma(0.5) - lax.digamma(self.nu / 2) + jnp.log(self.nu - 2)
        return {"sigma": self.sigma * jnp.exp((total / (series.n_observed - 1) - expected) / 2)}

    def draw(self, key: Array, rows: Rows, first: Array) -> Array:
        normal_key, gamma_key = jax.random.split(key)
        size = len(first)
        mixing = jax.vmap(gamma_variate)(self.nu / 2, gamma_randomness(gamma_key, size))
        kept, lost = decay(jnp.where(rows.gap > 0, rows.gap, 1) / self.tau)
        step = self.scale(jnp.sqrt(lost * (2 - lost) * self.nu / (2 * mixing)))
        # The first value is Gaussian, as published.
        shocks = self.sigma * jnp.where(first, 1, step) * jax.random.normal(normal_key, (size,))
        return self.mean + kalman.propagate(((jnp.where(first, 0, kept),),), (shocks,))[0]

    def quantile(self, probability: float, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        return mean + special().stdtrit(self.nu, probability) * self.scale(std)

    def probability_below(self, value: np.ndarray, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        return special().stdtr(self.nu, (value - mean) / self.scale(std))
