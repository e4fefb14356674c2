"""The original's likelihoods as models of the core, and its data as the core's padded curves."""

from math import atan2, hypot, inf, log, pi, sqrt
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from aits_jax.compat import arguments
from aits_jax.compute.batching import Batch, capacity_for
from aits_jax.compute.devices import call_on_cpu
from aits_jax.compute.elementary import logarithm
from aits_jax.compute.kernels import Kernel
from aits_jax.errors import InputError
from aits_jax.models.base import Model
from aits_jax.models.bivariate import BIAR
from aits_jax.models.conditional import ConditionalModel
from aits_jax.models.gaussian import CIAR, IAR
from aits_jax.models.kalman import Matrix, Transition
from aits_jax.models.series import Rows, Series

LN_2PI = log(2 * pi)


class DirectIAR(ConditionalModel):
    """`IAR.loglik`'s model: it widens a step by the value's error, but takes the last as exact."""

    uses_errors = True

    def expected(self, previous: Any, kept: Any) -> Any:
        return kept * previous

    def moments(self, previous: Any, row: Rows) -> tuple[Any, Any]:
        mean, variance = super().moments(previous, row)
        return mean, variance if row.variance is None else variance + row.variance

    def log_density(self, value: Any, mean: Any, variance: Any) -> Any:
        error = value - mean
        return -0.5 * (logarithm(variance) + error * error / variance)


class PublishedBIAR(BIAR):
    """The bands turn into each other unscaled, and noise is a share of their covariance."""

    scales_bands_apart = False

    def covariance(self) -> Matrix:
        return (self.sigma**2,), (self.rho * self.sigma * self.sigma_2, self.sigma_2**2)

    def transition(self, gap: Array) -> Transition:
        cos, sin, renewed = self.spiral(gap)
        noise = [[entry * renewed for entry in row] for row in self.covariance()]
        return Transition(((cos, -sin), (sin, cos)), noise)


class Problem(NamedTuple):
    """A likelihood in phi alone. The original's objective is `offset + slope * log-likelihood`."""

    model: type[Model]
    held: dict[str, float]
    data: Batch
    offset: float
    slope: float

    def at(self, **parameters: Any) -> Any:
        return self.model.unchecked(**self.held, **parameters)

    def run(self, kernel: Kernel, **parameters: float) -> Any:
        """Call a kernel that begins with `unpacked`.

        The rows are made here. A kernel that is only a loop counts as small to XLA, and runs on
        the calling thread; handing it to another would take longer than a fit.
        """
        given, (time, value, error, count, band) = self.held | parameters, self.data
        gap, observed = np.zeros(len(time)), np.zeros(len(time), bool)
        gap[1:count], observed[:count] = time[1:count] - time[: count - 1], True
        band = None if band is None else band.astype(np.int32)
        rows = Rows(gap, value, error * error, observed, band)
        numbers = np.array([count, *given.values()])
        return call_on_cpu(kernel, rows, numbers, model=self.model, names=tuple(given))


def unpacked(rows: Rows, numbers: Array, names: tuple[str, ...]) -> tuple[Series, dict[str, Array]]:
    series = Series(rows, numbers[0].astype(int), total=numbers[0])
    return series, dict(zip(names, numbers[1:], strict=True))


def tau_of(size: float) -> float:
    """From |phi|, which may be 0 or 1."""
    return 1e-200 if size == 0 else inf if size == 1 else -1 / log(size)


def alternation(time: np.ndarray) -> np.ndarray | None:
    """Signs that turn a series of negative phi into one of |phi|, if every gap is whole."""
    elapsed = time - time[0]
    return None if (elapsed % 1).any() else 1 - 2 * (elapsed % 2)


def spiral_of(real: float, imaginary: float, is_signed: bool) -> dict[str, float]:
    size, angle = hypot(real, imaginary), atan2(imaginary, real)
    if size >= 1:
        raise InputError(f"the modulus of phi must be less than one; got {size:g}")
    return {"tau": tau_of(size), "frequency": (angle if is_signed else abs(angle)) / (2 * pi)}


def pad(time: np.ndarray, value: np.ndarray, error: Any = None, band: Any = None) -> Batch:
    """One curve in a length bucket, so that a loop over curves compiles only a few times."""
    given = [time, value, 0 if error is None else error] + [band] * (band is not None)
    columns = np.zeros((len(given), capacity_for(len(time))))
    for column, part in zip(columns, given, strict=True):
        column[: len(time)] = part
    return Batch(columns[0], columns[1], columns[2], len(time), *columns[3:])


def level_and_scale(name: str, y: np.ndarray, centre: bool, scale: bool) -> tuple[Any, float]:
    """The values, less their mean if asked; and 1 or, if asked, their standard deviation."""
    sigma = sqrt(arguments.variance(name, y)) if scale else 1.0
    return y - np.add.reduce(y) / len(y) if centre else y, sigma


def kalman_problem(
    y: Any,
    time: tuple[str, Any],
    error: tuple[str, Any],
    zero_mean: Any,
    standarized: Any,
    c: Any = None,
    name: str = "y",
) -> Problem:
    """IAR, or CIAR if `c` is given. Time and error come with the names of their arguments."""
    y = arguments.values(name, y)
    size = len(y)
    checked, errors = arguments.times(*time, size), arguments.errors(*error, size)
    arguments.gaps(time[0], checked, errors)
    centre = not arguments.flag("zero_mean", zero_mean)
    y, sigma = level_and_scale(name, y, centre, not arguments.flag("standarized", standarized))
    held = {"sigma": sigma, "mean": 0.0, "jitter": 0.0}
    if c is not None:
        held["c"] = arguments.number("c", c, 0)
    # The original leaves the last point out, but still divides by n.
    data = pad(checked, y, errors)._replace(counts=size - 1)
    return Problem(IAR if c is None else CIAR, held, data, LN_2PI * (1 / size - 1), -2 / size)


def bivariate_problem(
    y1: Any, y2: Any, t: Any, error1: tuple[str, Any], error2: tuple[str, Any], zero_mean: Any
) -> Problem:
    y1 = arguments.values("y1", y1, 3)
    size = len(y1)
    y2, t = arguments.vector("y2", y2, size), arguments.times("t", t, size)
    errors = np.zeros((size, 2))
    for band, error in enumerate((error1, error2)):
        checked = arguments.errors(*error, size)
        errors[:, band] = 0 if checked is None else checked
    arguments.gaps("t", t, errors.all(1))
    centre = not arguments.flag("zero_mean", zero_mean)
    (y1, sigma), (y2, sigma_2) = (
        level_and_scale(name, y, centre, True) for name, y in (("y1", y1), ("y2", y2))
    )
    rho = float((y1 - y1.mean()) @ (y2 - y2.mean())) / (sigma * sigma_2 * (size - 1))
    if abs(rho) > 1 - 1e-12 and not errors.any(1).all():
        raise InputError("y1 and y2 are perfectly correlated, so their covariance is singular")
    held = {"sigma": sigma, "sigma_2": sigma_2, "rho": rho}
    held |= dict.fromkeys(("mean", "mean_2", "jitter", "jitter_2"), 0.0)
    both = np.column_stack([y1, y2]).ravel()
    data = pad(np.repeat(t, 2), both, errors.ravel(), np.arange(2 * size) % 2)
    return Problem(PublishedBIAR, held, data._replace(counts=2 * size - 2), LN_2PI * (1 - size), -1)


class Steps(NamedTuple):
    """A checked series for the models that need no filter."""

    time: np.ndarray
    value: np.ndarray
    later: Rows


def steps_of(y: Any, time: Any, delta: Any = 0, fewest: int = 2) -> Steps:
    y = arguments.values("y", y, fewest)
    time, errors = arguments.times("sT", time, len(y)), arguments.errors("delta", delta, len(y))
    gap = arguments.gaps("sT", time, errors)
    return Steps(time, y, Rows(gap, None, None if errors is None else errors[1:] ** 2))
