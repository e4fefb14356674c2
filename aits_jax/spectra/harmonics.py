"""The harmonic model: a straight line plus a Fourier series, by weighted least squares."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.data.arrays import as_count, as_positive, in_unit
from aits_jax.data.curve import LightCurve
from aits_jax.data.curve_result import CurveResult
from aits_jax.data.points import OK, flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import InputError
from aits_jax.plots.panels import Axes, draw_model
from aits_jax.spectra.folding import Fold

# A column that the sampling makes this nearly dependent on earlier ones is left out.
RANK_TOLERANCE = 1e-9
LARGEST_CONDITION = 1e7  # of normal equations that are solved as they stand
POINTS_AT_ONCE = 2**16
# The thesis compares the residuals at a frequency with those at these multiples of it.
WRONG_FREQUENCIES = 1 + 0.025 * np.r_[-19:0, 1:20]


def design_matrix(elapsed: np.ndarray, frequency: Any, harmonics: int) -> np.ndarray:
    """Columns 1, t, then cos and sin of each harmonic; a matrix for each frequency, if several."""
    turns = np.multiply.outer(frequency, elapsed)
    wave = np.exp(2j * np.pi * (turns - np.rint(turns)))
    pairs = np.empty((*wave.shape, harmonics + 1), complex)
    pairs[..., 0], pairs[..., 1] = 1 + 1j * elapsed, wave
    for k in range(2, harmonics + 1):
        pairs[..., k] = pairs[..., k - 1] * wave
    return pairs.view(np.float64)


def inverse_errors(magerr: np.ndarray) -> np.ndarray:
    """Square roots of weights; all one for a curve without errors."""
    return 1 / magerr if magerr[0] else np.ones_like(magerr)


def least_squares(design: np.ndarray, values: np.ndarray, root_weight: np.ndarray) -> np.ndarray:
    """Coefficients of a `design_matrix`."""
    scale = np.ones(design.shape[1])
    scale[1] = 1 / (np.abs(design[:, 1]).max() or 1)
    weighted = design * scale * root_weight[:, None]
    solution, _, rank, singular = np.linalg.lstsq(weighted, values * root_weight, RANK_TOLERANCE)
    if rank < np.count_nonzero(design.any(0)):
        # Left alone, an aliased harmonic would take half of a lower one's amplitude.
        tolerance, columns = RANK_TOLERANCE * singular[0], range(len(scale) + 1)
        ranks = [np.linalg.matrix_rank(weighted[:, :k], tolerance) if k else 0 for k in columns]
        kept = weighted * (np.diff(ranks) > 0)
        solution = np.linalg.lstsq(kept, values * root_weight, RANK_TOLERANCE)[0]
        scale *= kept.any(0)
    return solution * scale * design.any(0)


def detrended(elapsed: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Less the unweighted straight line."""
    elapsed, values = elapsed - elapsed.mean(), values - values.mean()
    return values - elapsed * (elapsed @ values / (elapsed @ elapsed or 1))


def residuals_at(
    elapsed: np.ndarray, values: np.ndarray, frequencies: np.ndarray, harmonics: int
) -> np.ndarray:
    """For each frequency, a row of what a constant and its harmonics leave, unweighted."""
    size = len(values)
    residuals, at_once = np.empty((len(frequencies), size)), max(POINTS_AT_ONCE // size, 1)
    for start in range(0, len(frequencies), at_once):
        design = design_matrix(elapsed, frequencies[start : start + at_once], harmonics)
        design[..., 1] = 0
        normal = design.mT @ design / size
        normal[:, 1, 1] = 1
        inverse = np.linalg.inv(normal + 1e-15 * np.eye(design.shape[-1]))
        coefficients = inverse @ (values @ design / size)[..., None]
        for index in np.flatnonzero(np.abs(inverse).max((1, 2)) > LARGEST_CONDITION):
            coefficients[index, :, 0] = least_squares(design[index], values, np.ones(size))
        residuals[start : start + at_once] = values - (design @ coefficients)[..., 0]
    return residuals


@dataclass(frozen=True, eq=False, repr=False)
class HarmonicFit(CurveResult):
    """mag = mean + slope t + sum_k amplitudes[k - 1] sin(2 pi k frequency t + phases[k - 1]).

    t counts days from `epoch`, the earliest time. `r2` is the weighted share of variance explained.
    """

    curve: LightCurve
    frequency: float
    coefficients: np.ndarray
    r2: float
    rms: float

    @cached_property
    def values(self) -> dict[str, Any]:  # type: ignore[override]
        return {name: getattr(self, name) for name in ("frequency", "mean", "slope", "r2", "rms")}

    @property
    def epoch(self) -> float:
        return float(self.curve.points.time[0])

    @property
    def period(self) -> float:
        return 1 / self.frequency

    @property
    def mean(self) -> float:
        return float(self.coefficients[0])

    @property
    def slope(self) -> float:
        return float(self.coefficients[1])

    @property
    def amplitudes(self) -> np.ndarray:
        return _polar(self.coefficients)[0]

    @property
    def amplitude(self) -> float:
        """From peak to trough of the series, over the phases that were observed."""
        elapsed = self.curve.points.time - self.epoch
        waves = design_matrix(elapsed, self.frequency, len(self.amplitudes))[:, 2:]
        return float(np.ptp(waves @ self.coefficients[2:]))

    @property
    def phases(self) -> np.ndarray:
        return _polar(self.coefficients)[1]

    def predict(self, time: Any) -> np.ndarray:
        """The model at any times."""
        elapsed = self.curve.on_own_axis("time", time) - self.epoch
        return design_matrix(elapsed, self.frequency, len(self.amplitudes)) @ self.coefficients

    @property
    def residuals(self) -> np.ndarray:
        """Values less the model, in the order of `curve.time`."""
        return self.residual_curve.mag

    @property
    def residual_curve(self) -> LightCurve:
        """The residuals with their times and errors, ready for `aits.fit`."""
        points = self.curve.points
        return self.curve.with_points(replace(points, mag=points.mag - self.predict(points.time)))

    @property
    def detrended_curve(self) -> LightCurve:
        """The curve with the line tilted flat about the middle of the span."""
        points = self.curve.points
        tilt = self.slope * (points.time - self.epoch - self.curve.span / 2)
        return self.curve.with_points(replace(points, mag=points.mag - tilt))

    def fold(self) -> Fold:
        return Fold(self.curve, self.frequency, self.epoch)

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """The fold and the series, both with the line's slope removed."""
        ax = Fold(self.detrended_curve, self.frequency, self.epoch).plot(ax, **style)
        phase = np.linspace(0, 2, 401)
        elapsed = phase * self.period
        level = self.slope * (self.curve.span / 2 - elapsed)
        draw_model(ax, phase, self.predict(self.epoch + elapsed) + level, style.get("color"))
        return ax

    def __repr__(self) -> str:
        return (
            f"Harmonic fit to {len(self.curve)} points at a period of {self.period:.8g} d\n"
            f"  mean        {self.mean:.6g}, slope {self.slope:.3g} per day\n"
            f"  amplitudes  {'  '.join(f'{value:.4g}' for value in self.amplitudes)}\n"
            f"  phases      {'  '.join(f'{value:.3f}' for value in self.phases)}\n"
            f"  r2          {self.r2:.4f}, residual rms {self.rms:.4g}"
        )


def _polar(coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cos, sin = coefficients[2::2], coefficients[3::2]
    return np.hypot(cos, sin), np.arctan2(cos, sin)


def harmonic_fit(
    data: LightCurve | Survey,
    frequency: Any,
    harmonics: int = 4,
    *,
    trend: bool = True,
    band: str | None = None,
) -> Any:
    """Fit `harmonics` harmonics of `frequency` (cycles per day), with a line unless `trend=False`.

    A LightCurve gives a `HarmonicFit`. A Survey takes one frequency, one per curve or the table
    from `find_period`, and gives a row per curve.
    """
    survey = as_survey(data, band)
    harmonics = as_count("harmonics", harmonics, 1)
    if isinstance(data, LightCurve):
        frequency = as_positive("frequency", frequency, "1/d")
        data.require(data.points.screen(2 * harmonics + 2 + trend))
        return _fit_one(data, frequency, harmonics, trend)
    frequencies = frequency_of_each(data, survey, frequency, survey.points.status.copy())
    status, fits = harmonic_fits(survey, frequencies, harmonics, trend)
    return harmonic_table(survey, status, frequencies, fits, harmonics, {})


def harmonic_fits(
    survey: Survey, frequencies: np.ndarray, harmonics: int, trend: bool = True
) -> tuple[np.ndarray, list[HarmonicFit | None]]:
    """Each curve's status, and its fit if it has one."""
    status = survey.points.screen(2 * harmonics + 2 + trend)
    frequency_of_each(survey, survey, frequencies, status)
    return status, [
        _fit_one(survey[index], frequencies[index], harmonics, trend) if usable else None
        for index, usable in enumerate(status == OK)
    ]


def harmonic_table(
    survey: Survey,
    status: np.ndarray,
    frequencies: np.ndarray,
    fits: list[HarmonicFit | None],
    harmonics: int,
    first_columns: dict[str, np.ndarray],
) -> pd.DataFrame:
    rows = np.full((2 * harmonics + 4, len(survey)), np.nan)
    for index, found in enumerate(fits):
        if found:
            rows[:, index] = *found.coefficients, found.r2, found.rms
    columns = first_columns | {"frequency": frequencies, "mean": rows[0], "slope": rows[1]}
    for name, values in zip(("amplitude", "phase"), _polar(rows[:-2]), strict=True):
        columns |= {f"{name}_{k}": value for k, value in enumerate(values, 1)}
    return survey.table(survey.points, status, columns | {"r2": rows[-2], "rms": rows[-1]})


def frequency_of_each(
    data: LightCurve | Survey, survey: Survey, frequency: Any, status: np.ndarray
) -> np.ndarray:
    """From one number, one per curve or `find_period`'s table. A curve with none is flagged."""
    if isinstance(data, LightCurve):
        frequency = as_positive("frequency", frequency, "1/d")
    if isinstance(frequency, pd.DataFrame):
        frequency = survey.ids.map(frequency.set_index("id")["frequency"])
    frequencies = in_unit("frequency", frequency, "1/d")
    if len(frequencies) not in (1, len(survey)):
        raise InputError(
            f"frequency must be one number, one per curve ({len(survey)}) or find_period's table"
        )
    frequencies = np.resize(frequencies, len(survey))
    flag(status, ~((frequencies > 0) & (frequencies < np.inf)), "no positive frequency given")
    return frequencies


def _fit_one(curve: LightCurve, frequency: float, harmonics: int, trend: bool) -> HarmonicFit:
    time, mag, magerr = curve.points.curve(0)
    design = design_matrix(time - time[0], frequency, harmonics)
    design[:, 1] *= trend
    root_weight = inverse_errors(magerr)
    weight = root_weight**2 / (root_weight @ root_weight)
    centre = weight @ mag
    coefficients = least_squares(design, mag - centre, root_weight)
    residuals = mag - centre - design @ coefficients
    coefficients[:2] = coefficients[0] + centre, coefficients[1] if trend else 0
    r2 = 1 - weight @ residuals**2 / (weight @ (mag - centre) ** 2)
    rms = float(np.sqrt(np.mean(residuals**2)))
    return HarmonicFit(curve, float(frequency), coefficients, float(r2), rms)
