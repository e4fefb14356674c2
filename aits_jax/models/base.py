"""What every model offers its user, built on the mathematics that each one supplies."""

import secrets
from abc import ABC, abstractmethod
from dataclasses import MISSING, dataclass, field, replace
from statistics import NormalDist
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compute.batching import Batch, as_one_curve, side_by_side, to_bucket
from aits_jax.compute.elementary import special
from aits_jax.data.arrays import as_days, as_probability, unit_of
from aits_jax.data.curve import LightCurve, require_curve
from aits_jax.data.points import OK, Points
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError
from aits_jax.models.parameters import JITTER, SIGMA, TAU, Parameter
from aits_jax.models.prediction import Prediction
from aits_jax.models.series import Rows, Series, rows_of
from aits_jax.models.tracing import in_float64, is_traced, namespace, refuse_rounded


class Score(NamedTuple):
    """A log-likelihood; if the mean was fitted, also its best shift and that shift's variance."""

    value: Array
    shift: Array
    shift_variance: Array


@dataclass_transform(eq_default=False)
class Model(ABC):
    """An immutable pytree of parameters, each declared as a class attribute that is a `Parameter`.

    `tau` is the decay time in days, `sigma` a standard deviation. A subclass that has no use for an
    inherited parameter sets it to None.
    """

    tau: Any = TAU
    sigma: Any = SIGMA

    declared: ClassVar[dict[str, Parameter]]  # in the order of the constructor's arguments
    name: ClassVar[str]
    uses_errors: ClassVar[bool] = True
    n_bands: ClassVar[int] = 1
    conditioned_points: ClassVar[int] = 0
    solves_mean: ClassVar[bool] = False  # whether `score` can fit the mean in closed form
    scales_bands_apart: ClassVar[bool] = False  # whether each band may have its own unit
    ranks_in_float32: ClassVar[bool] = True  # whether float32 can compare trial parameters

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)
        _declare(cls)

        def flatten(model: Model) -> tuple[list[tuple[Any, Any]], None]:
            return [(jax.tree_util.GetAttrKey(k), v) for k, v in model.parameters.items()], None

        def unflatten(_: None, values: Any) -> Model:
            return cls.unchecked(**dict(zip(cls.declared, values, strict=True)))

        jax.tree_util.register_pytree_with_keys(cls, flatten, unflatten)

    def __post_init__(self) -> None:
        vars(self).update({k: self.declared[k].checked(k, v) for k, v in self.parameters.items()})

    @classmethod
    def parameter_names(cls, role: str | None = None) -> list[str]:
        """All of them, or those with this role."""
        return [name for name, own in cls.declared.items() if role in (None, own.role)]

    @classmethod
    def is_built_in(cls) -> bool:
        """Only such a model's loop is compiled whole, where an unused value would abort XLA."""
        return cls.__module__.startswith("aits_jax.")

    @classmethod
    def unchecked(cls, **parameters: Any) -> Self:
        """A model around any values: gradients and kernels hold ones that a user's could not."""
        model = object.__new__(cls)
        vars(model).update(parameters)
        return model

    @classmethod
    def from_phi(cls, phi: Any, **others: Any) -> Self:
        """From the autocorrelation after one day, between 0 and 1."""
        if not is_traced(phi) and not np.all((np.asarray(phi) > 0) & (np.asarray(phi) < 1)):
            raise InputError(
                f"phi must lie strictly between 0 and 1; got {phi}. For CIAR it is the size of "
                "phi_r + i phi_i, and a negative phi_r is a frequency of 0.5"
            )
        xp = namespace(phi)
        return cls(**{"tau": -1 / xp.log(xp.asarray(phi, dtype=float))}, **others)

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared}

    @property
    def phi(self) -> Any:
        """exp(-1 day / tau). Unlike tau's, its meaning depends on the unit of time."""
        return namespace(self.tau).exp(-1 / self.tau)

    @property
    def interpolates(self) -> bool:
        """Whether the model stays the same when an unobserved time is inserted."""
        return False

    def derived(self) -> dict[str, tuple[Any, dict[str, Any]]]:
        """Quantities reported beside the parameters, each with its partial derivatives."""
        if "tau" not in self.declared:
            return {}
        return {"phi": (self.phi, {"tau": self.phi / self.tau**2})}

    # The mathematics, on JAX arrays.

    @abstractmethod
    def score(self, series: Series, fit_mean: bool = False) -> Score:
        """The log-likelihood, broadcast over the shapes of the parameters and of one row."""

    @abstractmethod
    def one_step(self, rows: Rows) -> tuple[Array, Array]:
        """Mean and variance of each value given those before it."""

    @abstractmethod
    def ahead(self, rows: Rows, horizon: Array) -> tuple[Array, Array]:
        """Mean and variance of the process at each horizon past the last row."""

    def left_out(self, rows: Rows) -> Array:
        """The log density of each value of one curve given all the others."""
        raise NotImplementedError

    def draw(self, key: Array, rows: Rows, first: Array) -> Array:
        """Values for curves laid end to end. Parameters have one entry per point."""
        raise NotImplementedError

    def quantile(self, probability: float, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        """A quantile of the predictive law with these moments; by default, a Gaussian's."""
        return mean + NormalDist().inv_cdf(probability) * std

    def probability_below(self, value: np.ndarray, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
        """The inverse of `quantile`."""
        return special().ndtr((value - mean) / std)

    def moment_estimates(self, series: Series) -> dict[str, Array]:
        """Quick estimates of other parameters given this tau, where the model has any."""
        return {}

    @classmethod
    def usable(cls, points: Points) -> Points:
        """The points as this model reads them, with a status for curves that it cannot."""
        return points

    # The user's verbs.

    def log_likelihood(self, curve: Any, trend: Any = None) -> Any:
        """The full log-likelihood of a LightCurve or Survey. It works under jit, grad and vmap.

        `trend`, one value per entry of `curve.time`, is subtracted first and may be traced. A
        Survey gives one value per curve (NaN if unusable), and parameters may have one per curve.
        """
        if isinstance(curve, Survey):
            return self._survey_likelihood(curve, trend)
        curve = self.prepared(curve)
        points = curve.points
        if trend is not None:
            trend = Parameter("Any finite values").checked("trend", trend)
            refuse_rounded(trend)
            if np.shape(trend) != (len(curve),):
                raise InputError(f"trend has shape {np.shape(trend)}; expected {(len(curve),)}")
            points = replace(points, mag=points.mag - curve.in_time_order(trend))
        batch = as_one_curve(points, pad=not is_traced((self, points.time, points.mag)))
        return in_float64(_log_likelihood, self, batch)[()]

    def _survey_likelihood(self, survey: Survey, trend: Any) -> Any:
        if trend is not None:
            raise InputError("trend is for one LightCurve; give a Survey one mean per curve")
        self._require_one_per_curve(len(survey))
        points = self.usable(survey.points)
        if not len(points.time):
            return np.full(len(points), np.nan)
        batch = side_by_side(points)
        batch = batch._replace(counts=np.where(points.status == OK, batch.counts, 0))
        return in_float64(_log_likelihood, self, batch)

    def _require_one_per_curve(self, n_curves: int) -> None:
        for name, value in self.parameters.items():
            if np.shape(value) not in ((), (n_curves,)):
                raise InputError(f"{name} must be one number or one per curve ({n_curves})")

    def simulate(self, time: Any, magerr: Any = None, *, seed: Any = None) -> Any:
        """A LightCurve drawn at `time`, with Gaussian noise `magerr`. `seed` is an int or a key.

        Given a LightCurve or Survey in place of `time`, it redraws that one's values, using its
        times and errors. With a Survey, parameters may have one entry per curve.
        """
        template = self._template(time, magerr)
        points = template.points
        self._require_one_per_curve(len(points))
        refuse_rounded(template if isinstance(template, LightCurve) else None)
        seed = secrets.randbits(63) if seed is None else seed
        mag = in_float64(_draw, self, seed, as_one_curve(points), points.offsets)[
            : len(points.time)
        ]
        return template.with_points(replace(points, mag=mag))

    def _template(self, time: Any, magerr: Any) -> Any:
        """The curve or survey whose values a simulation replaces."""
        if isinstance(time, LightCurve | Survey):
            if magerr is not None:
                raise InputError("a LightCurve or Survey brings its own errors; leave magerr out")
            return time.with_points(time.points if self.uses_errors else _errorless(time))
        if magerr is not None and not self.uses_errors:
            raise InputError(f"{self.name} has no measurement errors; leave magerr out")
        if np.ndim(time) == 0:
            raise InputError("simulate takes an array of times; aits.mixture_times(n) makes one")
        JITTER.checked("magerr", 0 if magerr is None else magerr)
        zeros, unit = np.zeros(len(as_days("time", time))), unit_of(magerr)
        return LightCurve(time, zeros if unit is None else zeros * unit, magerr)

    def predict(self, curve: LightCurve, level: float = 0.95) -> Prediction:
        """Each measurement as predicted from the earlier ones, its error included."""
        curve = self.prepared(curve)
        return self.prediction(curve.time, *self._one_step_moments(curve), level)

    def _one_step_moments(self, curve: LightCurve) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = in_float64(_one_step, self, as_one_curve(curve.points))
        return curve.in_caller_order(mean), curve.in_caller_order(variance)

    def residuals(self, curve: LightCurve) -> np.ndarray:
        """One-step errors over their standard deviations: unit white noise if the model holds."""
        predicted = self.predict(curve)
        return (self.prepared(curve).mag - predicted.mean) / predicted.std

    def forecast(self, curve: LightCurve, time: Any, level: float = 0.95) -> Prediction:
        """The process, without measurement noise, at times from the curve's last one on."""
        return self.prediction(*self._moments_ahead(self.prepared(curve), time), level)

    def _moments_ahead(
        self, curve: LightCurve, time: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        time = curve.on_own_axis("time", time)
        last = curve.points.time[-1]
        if (time < last).any():
            raise InputError(
                f"forecast takes times from the last observation ({last}) on, not offsets; "
                f"got {time.min()}"
            )
        mean, variance = in_float64(
            _ahead, self, as_one_curve(curve.points), to_bucket(time - last)
        )
        return time, mean[..., : len(time)], variance[..., : len(time)]

    def interpolate(self, curve: LightCurve, time: Any, level: float = 0.95) -> Prediction:
        """The process at any times given the whole curve, if the model `interpolates`."""
        raise InputError(
            f"this {self.name} model cannot interpolate: its recursion changes when an unobserved "
            "time is inserted. Use forecast or predict"
        )

    def prepared(self, curve: LightCurve) -> LightCurve:
        """The curve as this model reads it, or an error if it cannot."""
        require_curve(curve)
        refuse_rounded(curve)
        if is_traced(curve):
            return curve
        points = self.usable(curve.points)
        curve.require(points.status)
        return curve if points is curve.points else curve.with_points(points)

    def prediction(
        self, time: np.ndarray, mean: np.ndarray, variance: np.ndarray, level: float
    ) -> Prediction:
        level, std = as_probability("level", level), np.sqrt(np.maximum(variance, 0))
        lower, upper = (self.quantile(p, mean, std) for p in ((1 - level) / 2, (1 + level) / 2))
        return Prediction(time, mean, std, lower, upper, level)


def _declare(model: Any) -> None:
    """Make a class a frozen dataclass, with a field for each `Parameter` that it has."""
    declared, annotations = dict(getattr(model, "declared", {})), dict[str, Any]()
    for name, own in list(vars(model).items()):
        if isinstance(own, Parameter):
            declared[name] = own = own.declared_as(name)
            annotations[name] = Any
            # An argument with no default cannot follow those with one, unless it is a keyword.
            by_keyword = own.role == "jitter" or (own.default is None and name != "tau")
            default: Any = MISSING if own.default is None else own.default
            setattr(model, name, field(default=default, kw_only=by_keyword))
        elif declared.pop(name, None):
            annotations[name] = ClassVar
    model.declared, model.__annotations__ = declared, annotations
    dataclass(frozen=True, eq=False)(model)


_declare(Model)


def _errorless(data: LightCurve | Survey) -> Points:
    return data.points if is_traced(data.points.time) else data.points.without_errors()


@jax.jit
def _log_likelihood(model: Model, batch: Batch) -> Array:
    return jnp.where(batch.counts > 0, model.score(Series(rows_of(batch))).value, jnp.nan)


@jax.jit
def _one_step(model: Model, batch: Batch) -> tuple[Array, Array]:
    return model.one_step(rows_of(batch))


@jax.jit
def _ahead(model: Model, batch: Batch, horizon: Array) -> tuple[Array, Array]:
    return model.ahead(rows_of(batch), horizon)


@jax.jit
def _draw(model: Model, seed: Array, batch: Batch, offsets: Array) -> Array:
    is_number = seed.ndim == 0 and jnp.issubdtype(seed.dtype, np.integer)
    key = jax.random.key(seed) if is_number else seed
    index = jnp.arange(len(batch.time))
    curve = jnp.minimum(jnp.searchsorted(offsets, index, side="right"), len(offsets) - 1) - 1
    first = index == offsets[curve]
    per_point = jax.tree.map(lambda x: jnp.broadcast_to(x, len(offsets) - 1)[curve], model)
    rows = rows_of(batch)
    return per_point.draw(key, rows._replace(gap=jnp.where(first, 0, rows.gap)), first)
