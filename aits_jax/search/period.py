"""The period of each object: its periodogram's highest peak, refined, with the runners-up."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from aits_jax.compute.devices import DeviceLike, Machine, Progress, find_machine
from aits_jax.data.curve import AboutCurve, LightCurve
from aits_jax.data.points import OK, Points, flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.search.peaks import distinct_peaks, refine, tile_peaks
from aits_jax.spectra.folding import Fold, fold
from aits_jax.spectra.grid import TOO_LONG, PeriodRange
from aits_jax.spectra.methods import FEWEST_POINTS, Method, find_method
from aits_jax.spectra.periodograms import Periodogram, periodogram
from aits_jax.spectra.tiles import tiled_power

if TYPE_CHECKING:
    from matplotlib.axes import Axes

N_PEAKS = 3
# The CKP answers to any shape, so its peak is refined with several harmonics.
HARMONICS = {"ckp": 4, "gls": 1}


@dataclass(frozen=True, eq=False)
class Period(AboutCurve):
    """The best `period` in days, its standard error and peak `power`, and the next two peaks."""

    curve: LightCurve
    options: dict[str, Any]
    period: float
    period_err: float
    frequency: float
    power: float
    period_2: float
    power_2: float
    period_3: float
    power_3: float

    status = OK

    @cached_property
    def periodogram(self) -> Periodogram:
        """The periodogram that was searched."""
        return periodogram(self.curve, **self.options)

    def fold(self) -> Fold:
        return fold(self.curve, self.frequency)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        return self.fold().plot(ax)

    def __repr__(self) -> str:
        return (
            f"{self.options['method'].upper()} period from {self.n_used} points "
            f"({self.n_dropped} dropped)\n"
            f"  period      {self.period:.8g} +- {self.period_err:.2g} d (power {self.power:.3g})\n"
            f"  runners-up  {self.period_2:.6g} d ({self.power_2:.3g}), "
            f"{self.period_3:.6g} d ({self.power_3:.3g})"
        )


def find_period(
    data: LightCurve | Survey,
    method: str = "ckp",
    *,
    min_period: Any = None,
    max_period: Any = None,
    oversample: float | None = None,
    sigma_y: Any = None,
    sigma_t: float | None = None,
    band: str | None = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Any:
    """The highest peak of `periodogram`, whose options these are, refined by a harmonic fit.

    A LightCurve gives a `Period`; a Survey, a row per object. Unless `band` is given, each object's
    band with the most points is searched, and named in the `band` column.
    """
    survey = _fullest_bands(as_survey(data, band))
    prepare, method = find_method(method, sigma_y, sigma_t, survey.unit), method.lower()
    points, machine = survey.points, find_machine(device)
    periods = PeriodRange.checked(points, min_period, max_period, oversample)
    status = points.screen(FEWEST_POINTS)
    if isinstance(data, LightCurve):
        data.require(status)
        periods.covering(0).grid(data.span)  # raises with the figures
    flag(status, points.spans <= periods.shortest, "the span is not above min_period")
    flag(status, periods.too_long(points.spans), TOO_LONG)

    usable = np.flatnonzero(status == OK)
    peaks, error = _search(points, usable, prepare, periods, HARMONICS[method], machine, progress)
    frequency, power = peaks.T
    columns = {
        "period": 1 / frequency[0],
        "period_err": error / frequency[0] ** 2,
        "frequency": frequency[0],
        "power": power[0],
    }
    for rank in range(1, N_PEAKS):
        columns |= {f"period_{rank + 1}": 1 / frequency[rank], f"power_{rank + 1}": power[rank]}
    if isinstance(data, Survey):
        return survey.table(points, status, columns)
    options = {
        "method": method,
        "min_period": min_period,
        "max_period": max_period,
        "oversample": oversample,
        "sigma_y": sigma_y,
        "sigma_t": sigma_t,
        "device": device,
    }
    return Period(data, options, **{name: column.item() for name, column in columns.items()})


def _fullest_bands(survey: Survey) -> Survey:
    """One curve per object, in order of first appearance."""
    objects = survey.object_numbers()
    if objects.max(initial=-1) + 1 == len(survey):  # nothing to choose, so copy nothing
        return survey
    unusable = survey.points.screen(FEWEST_POINTS) != OK
    order = np.lexsort((-survey.points.counts, unusable, objects))
    return survey[order[np.diff(objects[order], prepend=-1) > 0]]


def _search(
    points: Points,
    curves: np.ndarray,
    prepare: Method,
    periods: PeriodRange,
    harmonics: int,
    machine: Machine,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray]:
    """Frequency and power [curve, rank, 2], and the error of each best frequency.

    Every curve has a grid of its own, so that its answer does not depend on the others.
    """
    peaks, errors = np.full((len(points), N_PEAKS, 2), np.nan), np.full(len(points), np.nan)
    by_length = curves[np.argsort(points.counts[curves])]
    tasks = (
        (k, prepare(*points.curve(k)), periods.covering(k).grid(points.spans[k])) for k in by_length
    )
    found: dict[int, list[np.ndarray]] = defaultdict(list)
    waiting, done = periods.size(points.spans), 0
    for piece, best in tiled_power(tasks, machine, lambda at, power: tile_peaks(power, at.grid)):
        index = piece.key
        found[index].append(best)
        waiting[index] -= piece.grid.size
        if waiting[index]:
            continue
        span = points.spans[index]
        peaks[index] = distinct_peaks(np.concatenate(found.pop(index)), 1 / span, N_PEAKS)
        top, lowest = peaks[index, 0, 0], periods.covering(index).grid(span).first
        limits = max(top - 0.25 / span, lowest), min(top + 0.25 / span, 1 / periods.shortest[index])
        peaks[index, 0, 0], errors[index] = refine(points.curve(index), top, limits, harmonics)
        done += 1
        if progress:
            progress(done / len(curves))
    return peaks, errors
