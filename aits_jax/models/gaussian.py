"""IAR and CIAR: Gaussian state-space models, with measurement errors as observation noise."""

from abc import abstractmethod
from dataclasses import dataclass, field
from math import log, pi
from statistics import NormalDist
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.elementary import cos_sin, decayed, logarithm, split_exponent
from aits_jax.data.curve import LightCurve
from aits_jax.errors import InputError
from aits_jax.models import kalman
from aits_jax.models.base import Model, Score, namespace, to_bucket
from aits_jax.models.kalman import Belief, Innovation, Transition, Vector
from aits_jax.models.prediction import Prediction
from aits_jax.models.series import Rows, Series
from aits_jax.models.tracing import in_float64


@dataclass(frozen=True, eq=False)
class GaussianModel(Model):
    """`jitter` is extra white noise. A subclass supplies `variances` and `transition`."""

    mean: Any = 0.0
    jitter: Any = field(default=0.0, kw_only=True)

    @abstractmethod
    def variances(self) -> Vector:
        """The variance of each part of the state at the first time."""

    @abstractmethod
    def transition(self, gap: Array) -> Transition:
        """How the state moves across a gap."""

    @property
    def interpolates(self) -> bool:
        return True

    @property
    def sf_inf(self) -> Any:
        """The structure function at long lags."""
        return 2**0.5 * self.sigma

    def derived(self) -> dict[str, tuple[Any, dict[str, Any]]]:
        return super().derived() | {"sf_inf": (self.sf_inf, {"sigma": 2**0.5})}

    def _observe(self, belief: Belief, row: Rows) -> tuple[Belief, Innovation]:
        # A second column of ones gives the mean in closed form, by generalised least squares.
        values = (row.value - self.mean, 1.0)[: len(belief.means)]
        return kalman.correct(belief, values, row.variance + self.jitter**2, row.observed)

    def score(self, series: Series, fit_mean: bool = False) -> Score:
        def step(carry: tuple[Belief, Array, Vector], row: Rows) -> tuple[Belief, Array, Vector]:
            belief, product, totals = carry
            belief, innovation = self._observe(
                kalman.predict(belief, self.transition(row.gap)), row
            )
            error, weight = innovation.errors[0], innovation.weight
            # One logarithm of a running product serves for a logarithm at every point.
            product, exponent = split_exponent(jnp.where(row.observed, product * weight, product))
            terms = [error * error * weight - exponent * log(2)]
            for constant in innovation.errors[1:]:
                terms += [error * constant * weight, constant * constant * weight]
            return belief, product, tuple(a + b for a, b in zip(totals, terms, strict=True))

        zero = series.zero_like(self)
        belief = kalman.initial_belief(self.variances(), 1 + fit_mean, zero)
        _, product, totals = series.fold(step, (belief, zero + 1, (zero,) * (1 + 2 * fit_mean)))
        deviance, *sums = totals
        value = -(deviance - logarithm(product) + log(2 * pi) * series.n_observed) / 2
        if not fit_mean:
            return Score(value, zero, zero)
        cross, precision = sums
        return Score(value + cross**2 / (2 * precision), cross / precision, 1 / precision)

    def _filter(self, rows: Rows) -> tuple[Belief, tuple[Belief, Innovation, Transition]]:
        """The final belief about one curve, and the record of every step."""

        def step(belief: Belief, row: Rows) -> tuple[Belief, Any]:
            transition = self.transition(row.gap)
            predicted = kalman.predict(belief, transition)
            belief, innovation = self._observe(predicted, row)
            return belief, (predicted, innovation, transition)

        return lax.scan(step, kalman.initial_belief(self.variances(), 1, jnp.zeros(())), rows)

    def one_step(self, rows: Rows) -> tuple[Array, Array]:
        predicted, innovations, _ = self._filter(rows)[1]
        return self.mean + predicted.means[0][0], innovations.variance

    def ahead(self, rows: Rows, horizon: Array) -> tuple[Array, Array]:
        belief = kalman.predict(self._filter(rows)[0], self.transition(horizon))
        return self.mean + belief.means[0][0], belief.covariance[0][0]

    def smoothed(self, rows: Rows) -> tuple[Array, Array]:
        """Mean and variance of the process at each row, given all the observed rows."""
        mean, variance = kalman.smooth(*self._filter(rows)[1])
        return self.mean + mean, variance

    def draw(self, key: Array, gap: Array, first: Array, variance: Array) -> Array:
        matrix, noise = self.transition(gap)
        normals = jax.random.normal(key, (len(gap), len(noise) + 1)).T
        # The floor keeps the square roots' derivatives finite at zero gaps and without noise.
        shocks = tuple(
            normal * jnp.sqrt(jnp.where(first, whole, part) + 1e-300)
            for normal, whole, part in zip(normals[1:], self.variances(), noise, strict=True)
        )

        def step(state: Vector, row: Any) -> tuple[Vector, Array]:
            matrix, shocks, first = row
            state = tuple(
                jnp.where(first, 0, kalman.dot(line, state)) + shock
                for line, shock in zip(matrix, shocks, strict=True)
            )
            return state, state[0]

        process = lax.scan(step, (jnp.zeros(()),) * len(noise), (matrix, shocks, first))[1]
        return self.mean + process + normals[0] * jnp.sqrt(variance + self.jitter**2 + 1e-300)

    @staticmethod
    def quantile(probability: float, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        return mean + NormalDist().inv_cdf(probability) * std

    def interpolate(self, curve: LightCurve, time: Any, level: float = 0.95) -> Prediction:
        if not self.interpolates:
            return super().interpolate(curve, time, level)
        known, mag, magerr = self.prepared(curve).points.curve(0)
        time = curve.on_own_axis("time", time)
        merged = np.concatenate([known, time])
        order = np.argsort(merged, kind="stable")
        blank = np.zeros(len(time))
        columns = (
            np.diff(merged[order], prepend=merged.min()),
            np.concatenate([mag, blank])[order],
            np.concatenate([magerr**2, blank])[order],
            order < len(known),
        )
        mean, variance = in_float64(_smoothed, self, Rows(*map(to_bucket, columns)))
        asked = np.argsort(order)[len(known) :]
        return self.prediction(time, mean[asked], variance[asked], level)


_smoothed = jax.jit(GaussianModel.smoothed)


@dataclass(frozen=True, eq=False)
class IAR(GaussianModel):
    """The irregular autoregressive model: covariance sigma^2 exp(-lag / tau).

    This is the Ornstein-Uhlenbeck process, or damped random walk.
    """

    name = "IAR"

    def variances(self) -> Vector:
        return (self.sigma**2,)

    def transition(self, gap: Array) -> Transition:
        lost = decayed(gap * (1 / self.tau))
        return Transition(((1 - lost,),), (self.sigma**2 * lost * (2 - lost),))


@dataclass(frozen=True, eq=False)
class CIAR(GaussianModel):
    """The complex IAR: with c = 1, covariance sigma^2 exp(-lag / tau) cos(2 pi frequency lag).

    `c` is the variance of the hidden part's noise relative to the observed part's.
    """

    frequency: Any = 0.0
    c: Any = 1.0

    name = "CIAR"

    @classmethod
    def from_phi(cls, phi: Any, phi_i: Any = 0.0, **others: Any) -> Self:
        """From a complex phi, or its real and imaginary parts. The latter's sign has no effect."""
        if "frequency" in others:
            raise InputError("phi sets both tau and frequency; give phi or those two, not both")
        xp = namespace(phi, phi_i)
        phi = xp.asarray(phi) + 1j * xp.asarray(phi_i)
        return super().from_phi(abs(phi), frequency=abs(xp.angle(phi)) / (2 * pi), **others)

    @property
    def phi_r(self) -> Any:
        return self.phi * namespace(self).cos(2 * pi * self.frequency)

    @property
    def phi_i(self) -> Any:
        return self.phi * namespace(self).sin(2 * pi * self.frequency)

    def derived(self) -> dict[str, tuple[Any, dict[str, Any]]]:
        real, imaginary = self.phi_r, self.phi_i
        return super().derived() | {
            "phi_r": (real, {"tau": real / self.tau**2, "frequency": -2 * pi * imaginary}),
            "phi_i": (imaginary, {"tau": imaginary / self.tau**2, "frequency": 2 * pi * real}),
        }

    def variances(self) -> Vector:
        return self.sigma**2, self.c * self.sigma**2

    def transition(self, gap: Array) -> Transition:
        lost = decayed(gap * (1 / self.tau))
        cos, sin = ((1 - lost) * part for part in cos_sin(gap * self.frequency))
        noise = tuple(variance * lost * (2 - lost) for variance in self.variances())
        return Transition(((cos, -sin), (sin, cos)), noise)

    @property
    def interpolates(self) -> bool:
        return bool(self.c == 1)
