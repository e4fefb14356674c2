"""IAR and CIAR: Gaussian state-space models, with measurement errors as observation noise."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from math import inf, log, pi
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import Batch, as_one_curve, to_bucket
from aits_jax.compute.elementary import cos_sin, decay, logarithm, split_exponent
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import Points
from aits_jax.errors import InputError
from aits_jax.models import kalman
from aits_jax.models.base import Model, Score
from aits_jax.models.kalman import Belief, Innovation, Loading, Matrix, Transition, Vector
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
    """A linear Gaussian state, seen through white noise: the errors, and `jitter` beyond them.

    A subclass supplies `covariance` and `transition` and, if it needs another, its `loading`.
    Vectors and matrices are nested tuples or lists, whose entries are numbers or arrays.
    """

    mean: Any = MEAN
    jitter: Any = JITTER

    solves_mean = True

    @abstractmethod
    def covariance(self) -> Matrix:
        """The state's covariance at the first time."""

    @abstractmethod
    def transition(self, gap: Any) -> Transition:
        """How the state moves across a gap, in days."""

    def loading(self, band: int) -> Vector:
        """The weight of each part of the state in a band's values. By default band k is part k."""
        return [int(part == band) for part in range(len(self.covariance()))]

    def _loading(self, band: Any) -> Loading:
        return kalman.loading_of([self.loading(k) for k in range(self.n_bands)], band)

    def _in_band(self, role: str, band: Any) -> Any:
        """The mean or the jitter of each row's band."""
        own = {self.declared[name].band: getattr(self, name) for name in self.parameter_names(role)}
        return kalman.by_band([own.get(k, own.get(0, 0.0)) for k in range(self.n_bands)], band)

    def _white_variance(self, rows: Rows) -> Any:
        return rows.variance + self._in_band("jitter", rows.band) ** 2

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
        values = (row.value - self._in_band("mean", row.band), 1.0)[: len(belief.means)]
        noise = self._white_variance(row)
        return kalman.correct(belief, self._loading(row.band), values, noise, row.observed)

    def score(self, series: Series, fit_mean: bool = False) -> Score:
        def step(carry: Any, row: Rows) -> Any:
            belief, product, totals = carry
            belief = kalman.predict(belief, self.transition(row.gap))
            belief, innovation = self._observe(belief, row)
            error, weight = innovation.errors[0], innovation.weight
            # One logarithm of a running product serves for a logarithm at every point.
            product, exponent = split_exponent(jnp.where(row.observed, product * weight, product))
            terms = [error * error * weight - exponent * log(2)]
            for constant in innovation.errors[1:]:
                terms += [error * constant * weight, constant * constant * weight]
            totals = tuple(a + b for a, b in zip(totals, terms, strict=True))
            # A NumPy constant in a model's formulas would turn float32 into float64.
            return jax.tree.map(lambda x: x.astype(zero.dtype), (belief, product, totals))

        zero = series.zero_like(self)
        belief = kalman.initial_belief(self.covariance(), 1 + fit_mean, zero)
        start = belief, zero + 1, (zero,) * (1 + 2 * fit_mean)
        _, product, totals = series.fold(step, start, self.is_built_in())
        deviance, *sums = totals
        value = -(deviance - logarithm(product) + log(2 * pi) * series.n_observed) / 2
        if not fit_mean:
            return Score(value, zero, zero)
        cross, precision = sums
        return Score(value + cross**2 / (2 * precision), cross / precision, 1 / precision)

    def first_belief(self, shape: tuple[int, ...]) -> Belief:
        """What `whiten` believes before any row, about columns of shape [*lanes, column]."""
        zero = jnp.zeros((*shape[:-1], 1))
        belief = kalman.initial_belief(self._per_column().covariance(), 1, zero)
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
            transition, loading, values, white, observed = row
            belief = kalman.predict(belief, transition)
            return kalman.correct(belief, loading, (values,), white, observed)

        steps = model.transition(rows.gap), model._loading(rows.band), jnp.moveaxis(columns, -1, 0)
        belief, innovations = kalman.scan(
            step,
            belief or self.first_belief(columns.shape[:-1]),
            (*steps, model._white_variance(rows), rows.observed),
            like=rows.gap,
        )
        whitened = jnp.moveaxis(innovations.errors[0] * jnp.sqrt(innovations.weight), 0, -1)
        return Whitened(whitened, logarithm(innovations.variance).sum((0, -1)), belief)

    def _per_column(self) -> Self:
        return jax.tree.map(lambda x: jnp.asarray(x)[..., None], self)

    def filter(self, rows: Rows) -> tuple[Belief, tuple[Belief, Innovation]]:
        """The final belief about one curve, and each row's predicted belief and innovation."""

        def step(belief: Belief, row: Rows) -> tuple[Belief, Any]:
            predicted = kalman.predict(belief, self.transition(row.gap))
            belief, innovation = self._observe(predicted, row)
            return belief, (predicted, innovation)

        return lax.scan(step, kalman.initial_belief(self.covariance(), 1, jnp.zeros(())), rows)

    def one_step(self, rows: Rows) -> tuple[Array, Array]:
        predicted, innovations = self.filter(rows)[1]
        mean = kalman.expected(predicted, self._loading(rows.band))[0]
        return self._in_band("mean", rows.band) + mean, innovations.variance

    def ahead(self, rows: Rows, horizon: Array) -> tuple[Array, Array]:
        """With several bands, each has a row of the results."""
        band = np.arange(self.n_bands)[:, None]
        belief = kalman.predict(self.filter(rows)[0], self.transition(horizon))
        mean, variance = kalman.expected(belief, self._loading(band))
        return self._in_band("mean", band) + mean, variance

    def _smooth(self, rows: Rows) -> kalman.Smoothed:
        matrices, weights = self.transition(rows.gap).matrix, self._loading(rows.band).weights
        return kalman.smooth(*self.filter(rows)[1], matrices, weights)

    def smoothed(self, rows: Rows) -> tuple[Array, Array]:
        """Mean and variance of the process at each row, given all the observed rows."""
        mean, variance, *_ = self._smooth(rows)
        return self._in_band("mean", rows.band) + mean, variance

    def left_out(self, rows: Rows) -> Array:
        _, _, weighted, precision = self._smooth(rows)
        return (jnp.log(precision / (2 * pi)) - weighted**2 / precision) / 2

    def draw(self, key: Array, rows: Rows, first: Array) -> Array:
        # At its first row a curve forgets the one before, and its state is drawn afresh.
        (matrix, noise), covariance = self.transition(rows.gap), self.covariance()
        matrix = jax.tree.map(lambda entry: jnp.where(first, 0, entry), matrix)
        noise = jax.tree.map(partial(jnp.where, first), *map(kalman.in_full, (covariance, noise)))
        white, *normals = jax.random.normal(key, (len(first), len(noise) + 1)).T
        states = kalman.propagate(matrix, kalman.correlated(noise, normals))
        process = kalman.dot(self._loading(rows.band).weights, states)
        scatter = kalman.standard_deviation(self._white_variance(rows))
        return self._in_band("mean", rows.band) + process + white * scatter

    def interpolate(self, curve: LightCurve, time: Any, level: float = 0.95) -> Prediction:
        if not self.interpolates:
            return super().interpolate(curve, time, level)
        points, time = self.prepared(curve).points, curve.on_own_axis("time", time)
        return self.prediction(time, *self._smoothed_at(points, time), level)

    def _smoothed_at(
        self, known: Points, time: np.ndarray, band: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Mean and variance at each time, which joins the curve as an unobserved row."""
        order = np.argsort(np.concatenate([known.time, time]), kind="stable")
        blank = np.zeros(len(time))
        added = {"time": time, "mag": blank, "magerr": blank, "band": band}
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(known, name), column])[order]
            for name, column in added.items()
            if column is not None
        }
        observed = to_bucket(order < len(known.time))
        mean, variance = in_float64(
            _smoothed, self, as_one_curve(replace(known, **columns)), observed
        )
        asked = np.argsort(order)[len(known.time) :]
        return mean[asked], variance[asked]


@jax.jit
def _smoothed(model: GaussianModel, batch: Batch, observed: Array) -> tuple[Array, Array]:
    return model.smoothed(rows_of(batch)._replace(observed=observed))


class IAR(GaussianModel):
    """The irregular autoregressive model: covariance sigma^2 exp(-lag / tau).

    This is the Ornstein-Uhlenbeck process, or damped random walk.
    """

    name = "IAR"

    def covariance(self) -> Matrix:
        return ((self.sigma**2,),)

    def transition(self, gap: Any) -> Transition:
        kept, lost = decay(gap * (1 / self.tau))
        return Transition(((kept,),), ((self.sigma**2 * lost * (2 - lost),),))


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

    def covariance(self) -> Matrix:
        return kalman.diagonal(self.sigma**2, self.c * self.sigma**2)

    def transition(self, gap: Any) -> Transition:
        cos, sin, renewed = self.spiral(gap)
        noise = kalman.diagonal(self.sigma**2 * renewed, self.c * self.sigma**2 * renewed)
        return Transition(((cos, -sin), (sin, cos)), noise)

    @property
    def interpolates(self) -> bool:
        return bool(self.c == 1)
