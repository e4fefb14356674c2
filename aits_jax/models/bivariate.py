"""BIAR: two bands as the two parts of one rotating state."""

from dataclasses import replace
from math import pi
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.data.curve import LightCurve
from aits_jax.data.pairs import BandPair, as_pair, pair_survey
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError
from aits_jax.models.gaussian import RotatingModel
from aits_jax.models.kalman import Matrix, Transition
from aits_jax.models.parameters import FREQUENCY, JITTER, MEAN, SIGMA, Facts, Parameter
from aits_jax.models.series import Rows
from aits_jax.models.tracing import namespace


def _trial_correlation(curve: Facts, rows: Rows) -> Array:
    """A cautious guess, from neighbours in different bands."""
    switched = rows.band[1:] != rows.band[:-1]
    later, earlier = (jnp.where(switched, x, 0) for x in (rows.value[1:], rows.value[:-1]))
    return 0.8 * (later * earlier).sum(0)[None] / ((later**2 + earlier**2).sum(0) / 2 + 1)


class BIAR(RotatingModel):
    """The bivariate IAR. `rho` is the correlation of the shocks that drive the two bands.

    At a positive `frequency` the first band leads the second. Parameters that end in `_2` are the
    second band's. Each verb takes a `BandPair` or two curves, and answers for each band.
    """

    frequency: Any = replace(
        FREQUENCY,
        bounds=lambda curve: (-curve.max_frequency, curve.max_frequency),
        sign_matters=True,
    )
    rho: Any = Parameter(
        "The correlation of the two bands' shocks",
        0.0,
        valid=(-1, 1),
        bounds=(-0.9999, 0.9999),
        trials=_trial_correlation,
        prior=("Uniform", -1.0, 1.0),
    )
    sigma_2: Any = replace(SIGMA, help="The second band's sigma", band=1)
    mean_2: Any = replace(MEAN, help="The second band's mean", band=1)
    jitter_2: Any = replace(JITTER, help="The second band's jitter", band=1)

    name = "BIAR"
    n_bands = 2
    scales_bands_apart = True

    def _stationary(self) -> tuple[Any, Any, Any, Any]:
        """The Lyapunov equation's solution for unit shocks, and each band's scale of its part.

        The covariance is [[1 - tilt, shared], [shared, 1 + tilt]].
        """
        turn = 2 * pi * self.frequency * self.tau
        shared = self.rho / (1 + turn * turn)
        tilt = shared * turn
        return tilt, shared, self.sigma * (1 - tilt) ** -0.5, self.sigma_2 * (1 + tilt) ** -0.5

    def covariance(self) -> Matrix:
        _, shared, scale, scale_2 = self._stationary()
        return (self.sigma**2,), (shared * scale * scale_2, self.sigma_2**2)

    def transition(self, gap: Array) -> Transition:
        """The noise is P - F P F', expanded so that nothing cancels at short gaps."""
        tilt, shared, scale, scale_2 = self._stationary()
        cos, sin, renewed = self.spiral(gap)
        real, imaginary = renewed + 2 * sin * sin, 2 * cos * sin
        uneven = shared * imaginary - tilt * real
        between = scale * scale_2 * (shared * real + tilt * imaginary)
        return Transition(
            ((cos, -sin * (scale / scale_2)), (sin * (scale_2 / scale), cos)),
            ((scale**2 * (renewed + uneven),), (between, scale_2**2 * (renewed - uneven))),
        )

    # The user's verbs, which interleave the bands and part them again.

    def prepared(self, curve: Any) -> LightCurve:
        return super().prepared(as_pair(curve).interleaved)

    def log_likelihood(self, curve: Any, trend: Any = None) -> Any:
        """As for one band, but `trend` has one array per band, and a Survey a value per object."""
        if isinstance(curve, Survey):
            return super().log_likelihood(pair_survey(curve)[0], trend)
        pair = as_pair(curve)
        if trend is not None:
            if [np.shape(part) for part in trend] != [(len(band),) for band in pair]:
                raise InputError("trend must be two arrays, each as long as its band")
            trend = namespace(trend).concatenate(trend)
        return super().log_likelihood(pair, trend)

    def simulate(self, time: Any, magerr: Any = None, *, seed: Any = None) -> Any:
        """A BandPair, drawn at one array of times or at a tuple of two; `magerr` likewise.

        Given two curves or a Survey of two bands, it redraws their values.
        """
        if isinstance(time, Survey):
            paired, source = pair_survey(time, tolerance=0)
            mag = np.empty_like(time.mag)
            mag[source] = super().simulate(paired, magerr, seed=seed).mag
            return time.with_points(replace(time.points, mag=mag))
        first, second = map(self._template, _per_band(time), _per_band(magerr))
        pair = BandPair(first, second, tolerance=0)
        return pair.with_values(super().simulate(pair.interleaved, seed=seed).mag)

    def predict(self, curve: Any, level: float = 0.95) -> Any:
        """Each measurement from all earlier ones, and the second band's from its partner too."""
        pair = as_pair(curve)
        moments = map(pair.split, self._one_step_moments(self.prepared(pair)))
        return tuple(
            self.prediction(band.time, mean, variance, level)
            for band, mean, variance in zip(pair, *moments, strict=True)
        )

    def residuals(self, curve: Any) -> Any:
        pair = as_pair(curve)
        bands = zip(pair, self.predict(pair), strict=True)
        return tuple((band.mag - predicted.mean) / predicted.std for band, predicted in bands)

    def forecast(self, curve: Any, time: Any, level: float = 0.95) -> Any:
        return self._per_band_predictions(*self._moments_ahead(self.prepared(curve), time), level)

    def interpolate(self, curve: Any, time: Any, level: float = 0.95) -> Any:
        both = self.prepared(curve)
        time = both.on_own_axis("time", time)
        band = np.repeat(np.arange(2, dtype=np.int8), len(time))
        mean, variance = self._smoothed_at(both.points, np.tile(time, 2), band)
        return self._per_band_predictions(time, mean.reshape(2, -1), variance.reshape(2, -1), level)

    def _per_band_predictions(
        self, time: np.ndarray, mean: np.ndarray, variance: np.ndarray, level: float
    ) -> Any:
        return tuple(self.prediction(time, mean[band], variance[band], level) for band in (0, 1))


def _per_band(given: Any) -> tuple[Any, ...]:
    is_list_of_two = isinstance(given, list) and len(given) == 2 and not np.isscalar(given[0])
    is_pair = isinstance(given, BandPair) or (isinstance(given, tuple) and len(given) == 2)
    return tuple(given) if is_pair or is_list_of_two else (given, given)
