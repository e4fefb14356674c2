"""A band without its outliers, its harmonic model, and what is left for IAR and CIAR."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from aits_jax.classification.cleaning import FEWEST_POINTS, has_usual_error, near_enough
from aits_jax.compute.devices import Machine
from aits_jax.data.points import OK, Points
from aits_jax.data.survey import Survey
from aits_jax.harmonics.design import Form, Terms
from aits_jax.harmonics.fitting import fit_curve
from aits_jax.harmonics.preparing import screen, terms_of
from aits_jax.harmonics.result import HarmonicFit
from aits_jax.harmonics.table import measure_curves


class Modelled(NamedTuple):
    cleaned: Survey
    left: Survey  # the residuals where `is_residual`, and else the cleaned curve
    is_residual: np.ndarray
    harmonic: pd.DataFrame
    terms: Terms
    form: Form

    def fit_of_first(self) -> HarmonicFit | None:
        """For a survey of one curve."""
        is_fitted = self.harmonic.status[0] == OK
        return fit_curve(self.cleaned[0], self.terms, self.form) if is_fitted else None


def model_curves(
    survey: Survey,
    periods: pd.DataFrame,
    epoch: np.ndarray,
    form: Form,
    clip: bool,
    machine: Machine,
) -> Modelled:
    """`survey` has one curve for each row of `periods`."""
    terms = terms_of(survey, periods.frequency.to_numpy()[:, None], epoch)
    periodic = periods.periodic.to_numpy()
    points = _clipped(survey.points, terms, form, periodic, machine) if clip else survey.points
    cleaned, status = survey.with_points(points), screen(points, terms, form)
    columns, residuals, _ = measure_curves(points, status, terms, form, machine, per_point=True)
    is_residual = periodic & (status == OK)
    left = replace(points, mag=np.where(points.per_point(is_residual), residuals, points.mag))
    leading = {
        "fit_band": cleaned.bands.to_numpy(object),
        "n_clipped": survey.points.counts - points.counts,
        "on_residuals": is_residual,
        "amplitude": columns["amplitude"],
    }
    table = cleaned.table(points, status, leading | columns)
    return Modelled(cleaned, cleaned.with_points(left), is_residual, table, terms, form)


def _clipped(
    points: Points, terms: Terms, form: Form, periodic: np.ndarray, machine: Machine
) -> Points:
    """The thesis' two rules, but around the fold if there is a period, and sparing its eclipses."""
    # One image measured twice would look like a correlation, and is no more precise than once.
    first = ~points.follows() | (np.diff(points.time, prepend=0.0) > 0)
    points = replace(points.keep(first), mag=points.without_errors().mag)
    is_clipped = points.screen(max(FEWEST_POINTS, 4 * form.harmonics)) == OK
    status = np.where(is_clipped & periodic, OK, "")
    _, residuals, is_in_eclipse = measure_curves(
        points, status, terms, form, machine, per_point=True
    )
    kept = np.ones(len(points.time), bool)
    for index in np.flatnonzero(is_clipped):
        own = slice(*points.offsets[index : index + 2])
        order, left, magerr = points.curve(index)
        if periodic[index]:
            order, left = (order - order[0]) * terms.frequency[index, 0] % 1, residuals[own]
        kept[own] = has_usual_error(magerr) & near_enough(left, order, magerr)
    return points.keep(kept | is_in_eclipse)
