"""IAR and CIAR: Gaussian state-space models, with measurement errors as observation noise."""

from abc import abstractmethod
from dataclasses import replace
from math import inf, log, pi
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import Batch
from aits_jax.compute.elementary import cos_sin, decay, logarithm, split_exponent
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import Points
from aits_jax.errors import InputError
from aits_jax.models import kalman
from aits_jax.models.base import Model, Score, bucketed, to_bucket
from aits_jax.models.kalman import Belief, Innovation, Transition, Vector
from aits_jax.models.parameters import FREQUENCY, JITTER, MEAN, Parameter
from aits_jax.models.prediction import Prediction
from aits_jax.models.series import Rows, Series, rows_of
from aits_jax.models.tracing import in_float64, namespace


class Whitened(NamedTuple):
    """L^-1 columns and ln det C, for the rows' covariance C = L L'; and the belief after them."""

    columns: Array
    log_determinant: Array
    belief: Belief


class GaussianModel(Model):
    """`jitter` is extra white noise. A subclass supplies `variances` and `transition`."""

    mean: Any = MEAN
    jitter: Any = JITTER

    solves_mean = True

    @abstractmethod
    def variances(self) -> Vector:
        """The variance of each part of the state at the first time."""

    @abstractmethod
    def transition(self, gap: Any) -> Transition:
        """How the state moves across a gap."""

    def shared_variance(self) -> Any:
        """The covariance of two parts at the first time, unless they are independent."""
        return None

    def _move(self, row: Rows) -> Transition:
        """The transition into a row, which must leave the part that the row observes first."""
        return self.transition(row.gap)

    def _mean_and_jitter(self, row: Rows) -> tuple[Any, Any]:
        return self.mean, self.jitter

    def _initial(self, columns: int, zero: Array) -> Belief:
        return kalman.initial_belief(self.variances(), self.shared_variance(), columns, zero)

    @property
    def interpolates(self) -> bool:
        return True

    @property
    def sf_inf(self) -> Any:
        """The structure function at long lags."""
        return 2**0.5 * self.sigma

    def derived(self) -> dict[str, tuple[Any, dict[str, Any]]]:
        return super().derived() | {
            name.replace("sigma", "sf_inf"): (2**0.5 * getattr(self, name), {name: 2**0.5})
            for name in self.parameter_names("sigma")
        }

    def _observe(self, belief: Belief, row: Rows) -> tuple[Belief, Innovation]:
        # A second column of ones gives the mean in closed form, by generalised least squares.
        mean, jitter = self._mean_and_jitter(row)
        values = (row.value - mean, 1.0)[: len(belief.means)]
        return kalman.correct(belief, values, row.variance + jitter**2, row.observed)

    def score(self, series: Series, fit_mean: bool = False) -> Score:
        def step(carry: tuple[Belief, Array, Vector], row: Rows) -> tuple[Belief, Array, Vector]:
            belief, product, totals = carry
            belief, innovation = self._observe(kalman.predict(belief, self._move(row)), row)
            error, weight = innovation.errors[0], innovation.weight
            # One logarithm of a running product serves for a logarithm at every point.
            product, exponent = split_exponent(jnp.where(row.observed, product * weight, product))
            terms = [error * error * weight - exponent * log(2)]
            for constant in innovation.errors[1:]:
                terms += [error * constant * weight, constant * constant * weight]
            return belief, product, tuple(a + b for a, b in zip(totals, terms, strict=True))

        zero = series.zero_like(self)
        belief = self._initial(1 + fit_mean, zero)
        _, product, totals = series.fold(step, (belief, zero + 1, (zero,) * (1 + 2 * fit_mean)))
        deviance, *sums = totals
        value = -(deviance - logarithm(product) + log(2 * pi) * series.n_observed) / 2
        if not fit_mean:
            return Score(value, zero, zero)
        cross, precision = sums
        return Score(value + cross**2 / (2 * precision), cross / precision, 1 / precision)

    def first_belief(self, shape: tuple[int, ...]) -> Belief:
        """What `whiten` believes before any row, about columns of shape [*lanes, column]."""
        belief = self._per_column()._initial(1, jnp.zeros((*shape[:-1], 1)))
        return belief._replace(means=((jnp.zeros(shape),) * len(belief.covariance),))

    def whiten(self, columns: Array, rows: Rows, belief: Belief | None = None) -> Whitened:
        """Turn this model's noise white in `columns` [*lanes, column, point], in one pass.

        Parameters broadcast over the lanes, and each array of `rows` is [point] or [point, *lanes].
        The mean and `rows.value` are not used. Unobserved points become zero. To go on with the
        next block of points, pass the result's belief.
        """
        model = self._per_column()
        rows = jax.tree.map(lambda x: x.reshape(*x.shape, *[1] * (columns.ndim - x.ndim)), rows)

        def step(belief: Belief, row: Any) -> tuple[Belief, Innovation]:
            transition, values, white, observed = row
            return kalman.correct(kalman.predict(belief, transition), (values,), white, observed)

        white = rows.variance + model._mean_and_jitter(rows)[1] ** 2
        steps = model._move(rows), jnp.moveaxis(columns, -1, 0), white, rows.observed
        belief, innovations = lax.scan(step, belief or self.first_belief(columns.shape[:-1]), steps)
        whitened = jnp.moveaxis(innovations.errors[0] * jnp.sqrt(innovations.weight), 0, -1)
        return Whitened(whitened, logarithm(innovations.variance).sum((0, -1)), belief)

    def _per_column(self) -> Self:
        return jax.tree.map(lambda x: jnp.asarray(x)[..., None], self)

    def filter(self, rows: Rows) -> tuple[Belief, tuple[Belief, Innovation, Transition]]:
        """The final belief about one curve, and the record of every step."""

        def step(belief: Belief, row: Rows) -> tuple[Belief, Any]:
            transition = self._move(row)
            predicted = kalman.predict(belief, transition)
            belief, innovation = self._observe(predicted, row)
            return belief, (predicted, innovation, transition)

        return lax.scan(step, self._initial(1, jnp.zeros(())), rows)

    def one_step(self, rows: Rows) -> tuple[Array, Array]:
        predicted, innovations, _ = self.filter(rows)[1]
        return self._mean_and_jitter(rows)[0] + predicted.means[0][0], innovations.variance

    def ahead(self, rows: Rows, horizon: Array) -> tuple[Array, Array]:
        belief = kalman.predict(self.filter(rows)[0], self.transition(horizon))
        return self.mean + belief.means[0][0], belief.covariance[0][0]

    def smoothed(self, rows: Rows) -> tuple[Array, Array]:
        """Mean and variance of the process at each row, given all the observed rows."""
        mean, variance, *_ = kalman.smooth(*self.filter(rows)[1])
        return self._mean_and_jitter(rows)[0] + mean, variance

    def left_out(self, rows: Rows) -> Array:
        _, _, weighted, precision = kalman.smooth(*self.filter(rows)[1])
        return (jnp.log(precision / (2 * pi)) - weighted**2 / precision) / 2

    def draw(self, key: Array, rows: Rows, first: Array) -> Array:
        # After so long a gap the state has forgotten the curve before, and is drawn afresh.
        gap = jnp.where(first, lax.stop_gradient(100 * self.tau), rows.gap)
        matrix, noise, shared = self._move(rows._replace(gap=gap))
        white, *normals = jax.random.normal(key, (len(gap), len(noise) + 1)).T
        shocks = [normal * _root(part) for normal, part in zip(normals, noise, strict=True)]
        if shared is not None:
            slope = shared / jnp.where(noise[0] > 0, noise[0], 1)
            shocks[1] = slope * shocks[0] + normals[1] * _root(noise[1] - slope * shared)
        mean, jitter = self._mean_and_jitter(rows)
        process = kalman.propagate(matrix, tuple(shocks))[0]
        return mean + process + white * _root(rows.variance + jitter**2)

    def interpolate(self, curve: LightCurve, time: Any, level: float = 0.95) -> Prediction:
        if not self.interpolates:
            return super().interpolate(curve, time, level)
        points, time = self.prepared(curve).points, curve.on_own_axis("time", time)
        return self.prediction(time, *self._smoothed_at(points, time), level)

    def _smoothed_at(
        self, known: Points, time: np.ndarray, second: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Mean and variance at each time, which joins the curve as an unobserved row."""
        order = np.argsort(np.concatenate([known.time, time]), kind="stable")
        blank = np.zeros(len(time))
        added = {"time": time, "mag": blank, "magerr": blank, "band": second}
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(known, name), column])[order]
            for name, column in added.items()
            if column is not None
        }
        observed = to_bucket(order < len(known.time))
        mean, variance = in_float64(_smoothed, self, bucketed(replace(known, **columns)), observed)
        asked = np.argsort(order)[len(known.time) :]
        return mean[asked], variance[asked]


def _root(variance: Array) -> Array:
    """The floor keeps the derivative finite at zero gaps and without noise."""
    return jnp.sqrt(jnp.maximum(variance, 1e-300))


@jax.jit
def _smoothed(model: GaussianModel, batch: Batch, observed: Array) -> tuple[Array, Array]:
    return model.smoothed(rows_of(batch)._replace(observed=observed))


class IAR(GaussianModel):
    """The irregular autoregressive model: covariance sigma^2 exp(-lag / tau).

    This is the Ornstein-Uhlenbeck process, or damped random walk.
    """

    name = "IAR"

    def variances(self) -> Vector:
        return (self.sigma**2,)

    def transition(self, gap: Any) -> Transition:
        kept, lost = decay(gap * (1 / self.tau))
        return Transition(((kept,),), (self.sigma**2 * lost * (2 - lost),))


class RotatingModel(GaussianModel):
    """A two-part state that turns by `frequency` cycles a day as it decays."""

    frequency: Any = FREQUENCY

    @classmethod
    def from_phi(cls, phi: Any, phi_i: Any = 0.0, **others: Any) -> Self:
        """From a complex phi, or its real and imaginary parts."""
        if "frequency" in others:
            raise InputError("phi sets both tau and frequency; give phi or those two, not both")
        xp = namespace(phi, phi_i)
        phi = xp.asarray(phi) + 1j * xp.asarray(phi_i)
        angle = xp.angle(phi) if cls.declared["frequency"].sign_matters else abs(xp.angle(phi))
        return super().from_phi(abs(phi), frequency=angle / (2 * pi), **others)

    def spiral(self, gap: Array) -> tuple[Array, Array, Array]:
        """The real and imaginary parts of phi^gap, and 1 - |phi|^(2 gap)."""
        kept, lost = decay(gap * (1 / self.tau))
        cos, sin = cos_sin(gap * self.frequency)
        return kept * cos, kept * sin, lost * (2 - lost)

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


class CIAR(RotatingModel):
    """The complex IAR: with c = 1, covariance sigma^2 exp(-lag / tau) cos(2 pi frequency lag).

    `c` is the variance of the hidden part's noise relative to the observed part's.
    """

    c: Any = Parameter(
        "The hidden part's variance over the observed part's", 1.0, valid=(0, inf), fitted=False
    )

    name = "CIAR"

    def variances(self) -> Vector:
        return self.sigma**2, self.c * self.sigma**2

    def transition(self, gap: Any) -> Transition:
        cos, sin, renewed = self.spiral(gap)
        noise = tuple(variance * renewed for variance in self.variances())
        return Transition(((cos, -sin), (sin, cos)), noise)

    @property
    def interpolates(self) -> bool:
        return bool(self.c == 1)
