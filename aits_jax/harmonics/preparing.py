"""Each curve's epoch and frequencies, and whether it can be fitted with them."""

from typing import Any

import numpy as np

from aits_jax.data.points import Points, flag
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError
from aits_jax.harmonics.design import Form, Terms

MOST_WAVES = 500  # harmonics times frequencies
# No survey has run for the 130 years that lie between an MJD and a reduced or full JD.
LONGEST_WAIT = 45_000


def terms_of(survey: Survey, frequency: np.ndarray, start: np.ndarray) -> Terms:
    return Terms(frequency, start, start, faint_sign(survey.fluxes))


def faint_sign(is_flux: Any) -> np.ndarray:
    return 1.0 - 2 * np.array(is_flux, ndmin=1)


def earliest_times(survey: Survey) -> np.ndarray:
    """For each curve, the first time of its object in any band on the same scale of time."""
    points, number = survey.points, survey.object_numbers()
    first, earliest = np.full((2, len(survey)), np.nan)
    first[points.counts > 0] = points.time[points.offsets[:-1][points.counts > 0]]
    np.fmin.at(earliest, number, first)
    return np.where(first - earliest[number] > LONGEST_WAIT, first, earliest[number])


def screen(points: Points, terms: Terms, form: Form, spare_points: int = 1) -> np.ndarray:
    """Each curve's status."""
    if form.harmonics * terms.frequency.shape[1] > MOST_WAVES:
        raise InputError(f"harmonics times frequencies may be at most {MOST_WAVES}")
    is_given = (terms.frequency > 0) & (terms.frequency < np.inf)
    fewest = form.n_coefficients(is_given.sum(1)) + spare_points
    status = points.screen(form.n_coefficients(1) + spare_points)
    for count in set(fewest[points.counts < fewest].tolist()):
        is_short = (fewest == count) & (points.counts < count)
        flag(status, is_short, f"fewer than {count} usable points")
    if not is_given.all():
        is_bad = ~is_given[:, 0] | (~is_given & ~np.isnan(terms.frequency)).any(1)
        flag(status, is_bad, "no positive frequency given")
    return status
