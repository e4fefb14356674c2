"""Features are defined on magnitudes, so fluxes are converted, and doubtful values refused."""

from dataclasses import replace

import numpy as np

from aits_jax.data.arrays import Photometry
from aits_jax.data.conversions import MAG_PER_LOG_FLUX
from aits_jax.data.points import OK, Points, flag
from aits_jax.data.survey import Survey

MOST_NOT_POSITIVE = 0.05  # of a curve's fluxes; more, and they are differences
BRIGHTEST, FAINTEST = -30.0, 40.0
SPREADS = (1e-6, 4.0)  # the standard deviations that magnitudes can have
NOT_POSITIVE = "fluxes are not positive: add the reference flux"
NOT_MAGNITUDES = "the values look like fluxes: say so with is_flux=True or a column named flux"


def as_magnitudes(survey: Survey) -> Survey:
    """The same curves in magnitudes. One that cannot be converted or trusted gets a status."""
    points = replace(survey.points, status=survey.points.status.copy())
    counts = np.maximum(points.counts, 1)
    negative = points.per_curve(np.add, (points.mag <= 0).astype(float)) / counts
    flag(points.status, survey.fluxes & (negative > MOST_NOT_POSITIVE), NOT_POSITIVE)
    if "mag" not in str(survey.unit):  # that unit leaves no doubt
        flag(points.status, ~survey.fluxes & _doubtful(points), NOT_MAGNITUDES)
    if survey.fluxes.any():
        points = points.keep((points.mag > 0) | ~points.per_point(survey.fluxes))
        flux, mag, magerr = points.per_point(survey.fluxes), points.mag.copy(), points.magerr.copy()
        magerr[flux] *= MAG_PER_LOG_FLUX / mag[flux]
        mag[flux] = -2.5 * np.log10(mag[flux])
        return survey.with_points(replace(points, mag=mag, magerr=magerr), Photometry(None, False))
    return survey.with_points(points)


def _doubtful(points: Points) -> np.ndarray:
    counts = np.maximum(points.counts, 1)
    mean = points.per_curve(np.add, points.mag) / counts
    spread = np.sqrt(points.per_curve(np.add, (points.mag - points.per_point(mean)) ** 2) / counts)
    doubtful = (
        (mean < BRIGHTEST) | (mean > FAINTEST) | (spread < SPREADS[0]) | (spread > SPREADS[1])
    )
    for index in np.flatnonzero((abs(mean - 1) < 0.5) & (points.counts > 0)):
        # Fluxes are often divided by their mean or median.
        doubtful[index] |= (
            min(abs(mean[index] - 1), abs(np.median(points.curve(index)[1]) - 1)) < 0.01
        )
    return doubtful & (points.screen(2) == OK)
