"""The chi-square and Stetson J filters: does a curve vary by more than its errors?"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from aits_jax.compute.elementary import special
from aits_jax.data.arrays import as_positive, as_probability
from aits_jax.data.curve import LightCurve
from aits_jax.data.curve_result import CurveResult, only_row
from aits_jax.data.points import OK, Points, flag
from aits_jax.data.survey import Survey, as_survey

LEVEL = 0.001
PAIR_GAP = 0.03  # days


@dataclass(frozen=True, eq=False, repr=False)
class Variability(CurveResult):
    """One row of `variability`'s table."""

    curve: LightCurve
    values: dict[str, Any]

    def _lines(self) -> list[str]:
        return [
            f"{'Variable' if self.variable else 'Not variable'}, from {self.n_used} points",
            f"chi2       {self.chi2:.4g} per degree of freedom (p = {self.chi2_pvalue:.2g})",
            f"stetson_j  {self.stetson_j:.4g} (p = {self.stetson_pvalue:.2g})",
        ]


def variability(
    data: LightCurve | Survey,
    *,
    level: float = LEVEL,
    pair_gap: Any = PAIR_GAP,
    band: str | None = None,
) -> Any:
    """Reduced chi-square and Stetson J against a constant with the stated Gaussian errors.

    J pairs consecutive points within `pair_gap` days. `variable` says that its p-value is below
    `level`. A LightCurve gives a `Variability`; a Survey, a row per curve.
    """
    survey = as_survey(data, band)
    level, pair_gap = as_probability("level", level), as_positive("pair_gap", pair_gap, "d")
    status, columns = variability_columns(survey.points, level, pair_gap)
    if isinstance(data, Survey):
        return survey.table(survey.points, status, columns)
    data.require(status)
    return Variability(data, only_row(columns))


def variability_columns(
    points: Points, level: float = LEVEL, pair_gap: float = PAIR_GAP
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The stage behind `variability`: each curve's status, and the columns."""
    status = points.status.copy()
    flag(status, points.counts < 3, "fewer than 3 usable points")
    flag(status, ~points.has_errors, "these filters need errors")
    rows = np.full((4, len(points)), np.nan)
    usable = np.flatnonzero(status == OK)
    rows[:, usable] = _statistics(points.take(usable), pair_gap)
    columns = dict(zip(("chi2", "chi2_pvalue", "stetson_j", "stetson_pvalue"), rows, strict=True))
    return status, columns | {"variable": rows[3] < level}


def _statistics(points: Points, pair_gap: float) -> list[np.ndarray]:
    def total(values: np.ndarray) -> np.ndarray:
        return points.per_curve(np.add, values.astype(np.float64))

    weight, freedom = points.magerr**-2, points.counts - 1
    deviation = (
        points.mag - points.per_point(total(weight * points.mag) / total(weight))
    ) / points.magerr
    chi2 = total(deviation**2)
    delta = deviation * points.per_point(np.sqrt(points.counts / freedom))

    index = np.arange(len(delta))
    close = points.follows() & (np.diff(points.time, prepend=0.0) <= pair_gap)
    closes_pair = (index - np.maximum.accumulate(np.where(close, 0, index))) % 2 == 1
    alone = ~closes_pair & ~np.roll(closes_pair, -1)
    product = closes_pair * delta * np.roll(delta, 1) + alone * (delta**2 - 1)
    summed, counts = total(_signed_root(product)), np.stack([total(closes_pair), total(alone)])
    # A gamma law with the sum's first three cumulants.
    mean, variance, third = _cumulants().T @ counts
    skew = np.maximum(third / variance**1.5, 1e-2)
    place = 4 / skew**2 + 2 / skew * (summed - mean) / np.sqrt(variance)
    tails = [
        special().gammaincc(*each)
        for each in ((freedom / 2, chi2 / 2), (4 / skew**2, place.clip(0)))
    ]
    return [chi2 / freedom, tails[0], summed / counts.sum(0), tails[1]]


def _signed_root(product: np.ndarray) -> np.ndarray:
    return np.sign(product) * np.sqrt(np.abs(product))


@cache
def _cumulants() -> np.ndarray:
    """The first three of J's term under the null: for a pair, and for a single point."""
    normal = special().ndtri((np.arange(200_000) + 0.5) / 200_000)
    single = _signed_root(normal**2 - 1)
    return np.array(
        [[0, 2 / np.pi, 0], [single.mean(), single.var(), ((single - single.mean()) ** 3).mean()]]
    )
