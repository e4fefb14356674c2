"""Which of a star's apertures to use: the least summed variance, or a kernel density classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from aits_jax.data.curve import LightCurve
from aits_jax.data.points import OK
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError, choose

LEAST_BANDWIDTH = 0.05  # magnitudes
MOST_KEPT = 2000  # training magnitudes of each aperture, as quantiles


class ApertureSelector(TransformerMixin, BaseEstimator):
    """From a Survey whose bands are apertures, or a list of one-star Surveys, to a curve per star.

    `method` is "minerror" or "kdc", which learns from minError's choices in `fit`.
    """

    def __init__(self, method: str = "kdc") -> None:
        self.method = method

    def fit(self, X: Any, y: Any = None) -> Self:
        choose("method", self.method, {"kdc": None, "minerror": None})
        best = _least_error(_described(_whole(X)))
        self.densities_ = {}
        for aperture, means in best.groupby("aperture")["mean"]:
            spread = min(means.std(ddof=0), (means.quantile(0.75) - means.quantile(0.25)) / 1.349)
            width = max(0.9 * spread * len(means) ** -0.2, LEAST_BANDWIDTH)  # Silverman's rule
            kept = (
                means.quantile((np.arange(MOST_KEPT) + 0.5) / MOST_KEPT)
                if len(means) > MOST_KEPT
                else means
            )
            self.densities_[aperture] = kept.to_numpy(), width, len(means) / len(best)
        return self

    def transform(self, X: Any) -> Survey:
        """Each curve's `band` names its aperture."""
        check_is_fitted(self)
        survey = _whole(X)
        curves = _described(survey)
        if self.method.lower() == "kdc":
            typical = curves.groupby("star")["mean"].transform("median").to_numpy()
            curves["cost"] = np.inf
            for aperture, (means, width, share) in self.densities_.items():
                rows = np.flatnonzero((curves.aperture == aperture) & curves["mean"].notna())
                logs = [
                    np.logaddexp.reduce(-0.5 * ((y - means) / width) ** 2) for y in typical[rows]
                ]
                curves.loc[rows, "cost"] = -np.array(logs) - np.log(share / (width * len(means)))
        return survey[
            curves.sort_values(["star", "cost", "variance"])
            .groupby("star")
            .head(1)
            .index.to_numpy()
        ]


def choose_aperture(survey: Survey, method: str = "kdc") -> Survey:
    """One curve per star of a survey whose bands are apertures, by "kdc" or "minerror"."""
    return ApertureSelector(method).fit_transform(survey)


def _whole(X: Any) -> Survey:
    if isinstance(X, LightCurve):
        raise InputError("choosing an aperture takes a Survey with a band for each aperture")
    return X if isinstance(X, Survey) else Survey.concatenate(list(X))


def _described(survey: Survey) -> pd.DataFrame:
    points = survey.points
    usable = (points.status == OK) & points.has_errors
    if len(survey) and not usable.any():
        raise InputError("choosing an aperture needs errors")
    counts = np.where(usable, points.counts, np.nan)
    # The mean, not the sum, so that an aperture gains nothing by having lost points.
    mean, variance = (points.per_curve(np.add, x) / counts for x in (points.mag, points.magerr**2))
    columns = {"star": survey.object_numbers(), "aperture": survey.bands, "mean": mean}
    return pd.DataFrame(columns | {"variance": variance, "cost": 0.0})


def _least_error(curves: pd.DataFrame) -> pd.DataFrame:
    return curves.dropna().sort_values(["star", "variance"]).groupby("star").head(1)
