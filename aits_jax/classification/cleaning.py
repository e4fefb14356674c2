"""The thesis' cleaning of a curve, and its optional cuts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from aits_jax.classification.magnitudes import as_magnitudes
from aits_jax.classification.spline import fold_spline
from aits_jax.compute.devices import DeviceLike, Machine, find_machine
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import OK, Curve, Points, flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.search.variability import variability_columns
from aits_jax.spectra.gls import GLS
from aits_jax.spectra.grid import MOST_FREQUENCIES, Grid
from aits_jax.spectra.tiles import Spectrum
from aits_jax.spectra.whole import Power, map_spectra

FEWEST_POINTS = 15
HIGHEST_FREQUENCY, OVERSAMPLE = 5.0, 10
ERROR_SIGMAS, CLIP_SIGMAS, ROUNDS = 5, 4, 5
SIGMA_PER_MAD = 1.4826


class Folded(NamedTuple):
    """A curve's highest GLS peak, and the spline through its fold there."""

    frequency: float
    power: float
    phase: np.ndarray
    spline: Callable[[np.ndarray], np.ndarray]

    def smooth(self) -> np.ndarray:
        """At each point, from the middle of the two copies, where the ends do not bend it."""
        return self.spline(self.phase + (self.phase < 0.5))


def mad(values: np.ndarray) -> float:
    return float(np.median(abs(values - np.median(values))))


def top_peaks(curves: Sequence[Curve], machine: Machine) -> np.ndarray:
    """Rows of frequency and power: the highest point of the GLS on the thesis' grid."""

    def task(key: int) -> tuple[Spectrum, Grid]:
        step = 1 / (OVERSAMPLE * np.ptp(curves[key][0]))
        return GLS(*curves[key]), Grid(step, step, max(int(HIGHEST_FREQUENCY / step), 1))

    def highest(_: int, power: Power) -> tuple[float, float]:
        return power.grid.at(int(power.values.argmax())), float(power.values.max())

    return np.reshape(map_spectra(len(curves), task, highest, machine), (-1, 2))


def clean(
    data: LightCurve | Survey, *, cuts: bool = False, band: Any = None, device: DeviceLike = None
) -> Any:
    """The curve or survey in magnitudes, less points with wild errors or far from the smooth fold.

    With `cuts`, a curve that the thesis would reject gets the reason as its status (see `summary`).
    """
    survey = as_magnitudes(as_survey(data, band))
    cleaned = survey.with_points(clean_points(survey, cuts, find_machine(device))[0])
    if isinstance(data, Survey):
        return cleaned
    data.require(cleaned.points.status)
    return cleaned[0]


def clean_points(survey: Survey, cuts: bool, machine: Machine) -> tuple[Points, dict[int, Folded]]:
    """The cleaned points with their statuses, and the fold of each curve that is still usable."""
    points, status = survey.points, survey.points.screen(FEWEST_POINTS)
    too_long = OVERSAMPLE * HIGHEST_FREQUENCY * points.spans > MOST_FREQUENCIES
    flag(status, too_long, "span too long: are the times in days?")
    if cuts:
        filter_status, filters = variability_columns(points)
        flag(status, filter_status != OK, "Stetson J needs errors")
        flag(status, ~filters["variable"], "Stetson J is below the 99.9% level of noise")
    kept, folds = np.ones(len(points.time), bool), {}
    masks = {
        k: kept[points.offsets[k] : points.offsets[k + 1]]
        for k in np.flatnonzero(status == OK).tolist()
    }
    for index, mask in masks.items():
        mask &= has_usual_error(points.curve(index)[2])

    changing = list(masks)
    for attempt in range(ROUNDS + 1):
        curves: list[Any] = [
            tuple(column[masks[k]] for column in points.curve(k)) for k in changing
        ]
        peaks, clipped = top_peaks(curves, machine), []
        for index, (time, mag, _), (frequency, power) in zip(changing, curves, peaks, strict=True):
            phase = (time - time[0]) * frequency % 1
            if cuts and not attempt and (power <= 0.3 or len(time) <= 50):
                status[index] = (
                    "the GLS peak is 0.3 or less" if power <= 0.3 else "50 points or fewer"
                )
            elif len(np.unique(phase.round(6))) < 4:
                status[index] = "fewer than 4 distinct phases"
            else:
                folds[index] = Folded(frequency, power, phase, fold_spline(phase, mag))
                near = near_enough(mag - folds[index].smooth(), phase)
                enough = near.sum() >= FEWEST_POINTS and np.ptp(mag[near]) * np.ptp(time[near]) > 0
                if attempt < ROUNDS and enough and not near.all():
                    masks[index][masks[index]] = near
                    clipped.append(index)
        changing = clipped
    points = points.keep(kept)
    for index in np.flatnonzero(status == OK).tolist() if cuts else ():
        status[index] = _verdict(points.curve(index)[1], folds[index])
    return replace(points, status=status), {k: fold for k, fold in folds.items() if status[k] == OK}


def has_usual_error(magerr: np.ndarray) -> np.ndarray:
    return abs(magerr - magerr.mean()) <= ERROR_SIGMAS * magerr.std() + 1e-9 * magerr.mean()


def near_enough(residual: np.ndarray, phase: np.ndarray, magerr: Any = 0.0) -> np.ndarray:
    """False for an outlier: far from the model, and also from both its neighbours in phase.

    Without that second test, each round would eat further into a peak too sharp for the spline.
    Given errors, a point within `CLIP_SIGMAS` of its own is also near.
    """
    limit, order = CLIP_SIGMAS * SIGMA_PER_MAD * mad(residual), np.argsort(phase)
    step = abs(np.diff(residual[order], append=residual[order[0]]))
    near = abs(residual - np.median(residual)) <= np.maximum(limit, CLIP_SIGMAS * magerr)
    near[order] |= np.minimum(step, np.roll(step, 1)) <= limit
    return near


def _verdict(mag: np.ndarray, fold: Folded) -> str:
    phase = np.sort(fold.phase)
    if mad(mag - fold.smooth()) > 0.8 * mad(mag):
        return "the fold's scatter is above 0.8 of the curve's"
    return "a gap in phase is above 0.2" if np.diff(phase, append=phase[0] + 1).max() > 0.2 else OK
