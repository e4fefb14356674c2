"""The power of one curve, or of every curve of a survey, on one grid."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.compute.devices import DeviceLike, find_machine, run_jobs
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import OK, Points, flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import InputError
from aits_jax.plots.panels import Axes, plot_power
from aits_jax.spectra.ckp import CKP
from aits_jax.spectra.grid import TOO_LONG, Grid, PeriodRange, as_even_grid, checked_frequencies
from aits_jax.spectra.methods import Method, find_method
from aits_jax.spectra.sums import Window
from aits_jax.spectra.tiles import Piece, Spectrum, tiled_power

MOST_VALUES = 10**9  # 4 GB
DIRECT_JOB = 1024  # frequencies


@dataclass(frozen=True, eq=False)
class Periodogram:
    """`power` at each `frequency` (cycles per day). For a survey it has a row per curve.

    `curves` describes each row: id, band, status, points used and, for the CKP, kernel sizes.
    A curve whose status is not "ok" has NaN power.
    """

    frequency: np.ndarray
    power: np.ndarray
    method: str
    _describe: Callable[[], pd.DataFrame]

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self._describe()

    @property
    def period(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return 1 / self.frequency

    @property
    def best_frequency(self) -> Any:
        """Where the power is highest on the grid. `find_period` refines it."""
        best = self.frequency[self.power.argmax(-1)]
        return np.where(np.isnan(self.power[..., 0]), np.nan, best)[()]

    @property
    def best_period(self) -> Any:
        with np.errstate(divide="ignore"):
            return 1 / self.best_frequency

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self.curves:
            raise AttributeError(f"this periodogram has no {name!r}")
        column = self.curves[name].to_numpy()
        return column[0] if self.power.ndim == 1 else column

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        if self.power.ndim > 1:
            raise InputError("plot one curve's periodogram: aits.periodogram(survey[i]).plot()")
        return plot_power(self.frequency, self.power, self.method, ax, **style)

    def __repr__(self) -> str:
        grid = (
            f"{self.method} periodogram on {len(self.frequency)} frequencies from "
            f"{self.frequency.min():.6g} to {self.frequency.max():.6g} per day"
        )
        if self.power.ndim > 1:
            return f"{grid}, for {len(self.power)} curves"
        return f"{grid}; highest at a period of {self.best_period:.6g} d"


def periodogram(
    data: LightCurve | Survey,
    method: str = "ckp",
    *,
    min_period: Any = None,
    max_period: Any = None,
    oversample: float | None = None,
    frequency: Any = None,
    direct: bool = False,
    sigma_y: Any = None,
    sigma_t: float | None = None,
    harmonics: int | None = None,
    slot: Any = None,
    band: str | None = None,
    device: DeviceLike = None,
) -> Periodogram:
    """A periodogram: "ckp", "gls", "ls", "mhaov", "string", "correntropy" or "correlation".

    The grid runs from `max_period` (default 1000 d, cut to the span) to `min_period` (0.02 d), or
    is `frequency`. Even grids use the FFT; others, or `direct=True`, use float64 sums. The CKP's
    kernel sizes (`sigma_y` in the values' unit, and `sigma_t`) come from the data unless given.
    "mhaov" takes `harmonics`, and the two slotted spectra a `slot` in days.
    """
    survey = as_survey(data, band)
    options = {"sigma_y": sigma_y, "sigma_t": sigma_t, "harmonics": harmonics, "slot": slot}
    chosen = find_method(method, survey.unit, **options)
    status = chosen.screen(survey.points)
    grid = _grid_options(survey.points, frequency, min_period, max_period, oversample)
    return _compute(data, survey, status, chosen, grid, direct, device)


def window_function(
    data: LightCurve | Survey,
    *,
    min_period: Any = None,
    max_period: Any = None,
    oversample: float | None = None,
    frequency: Any = None,
    band: str | None = None,
    device: DeviceLike = None,
) -> Periodogram:
    """The periodogram of the sampling alone, from 0 to 1. Its peaks are where aliases come from."""
    survey = as_survey(data, band)
    status = survey.points.status.copy()
    flag(status, survey.points.spans == 0, "all points have the same time")
    grid = _grid_options(survey.points, frequency, min_period, max_period, oversample)
    return _compute(data, survey, status, Method("Window", Window), grid, False, device)


def _grid_options(
    points: Points, frequency: Any, min_period: Any, max_period: Any, oversample: Any
) -> np.ndarray | PeriodRange:
    if frequency is None:
        return PeriodRange.checked(points, min_period, max_period, oversample)
    if any(option is not None for option in (min_period, max_period, oversample)):
        raise InputError("give either frequency, or min_period, max_period and oversample")
    return checked_frequencies(frequency)


def _compute(
    data: LightCurve | Survey,
    survey: Survey,
    status: np.ndarray,
    method: Method,
    wanted: np.ndarray | PeriodRange,
    direct: bool,
    device: DeviceLike,
) -> Periodogram:
    machine, points = find_machine(device), survey.points
    if isinstance(data, LightCurve):
        data.require(status)
    if isinstance(wanted, PeriodRange):
        frequency, grid = None, _shared_grid(wanted, points.spans, status)
    else:
        frequency, grid = wanted, as_even_grid(wanted, points.spans.max(initial=0))  # type: ignore[assignment]
    size = grid.size if frequency is None else len(frequency)
    if size * len(points) > MOST_VALUES:
        raise InputError(
            f"{len(points)} curves on {size} frequencies exceed the limit of {MOST_VALUES:.0e} "
            "values. Narrow the period range, take a slice of the survey, or use find_period"
        )
    frequency = grid.frequencies() if frequency is None else frequency
    direct, highest = direct or grid is None, frequency.max()
    power = np.empty((len(points), size), np.float64 if direct else np.float32)
    power[status != OK] = np.nan
    sizes = np.full((2, len(points)), np.nan)

    def spectra() -> Iterator[tuple[int, Spectrum]]:
        usable = np.flatnonzero(status == OK)
        for index in usable[np.argsort(points.counts[usable])]:
            spectrum = method.prepare(points.curve(index), highest)
            if isinstance(spectrum, CKP):
                sizes[:, index] = spectrum.sigma_y, spectrum.sigma_t
            yield index, spectrum

    def store(piece: Piece, tiles: Any) -> None:
        power[piece.key, piece.start : piece.start + piece.grid.size] = piece.power(tiles)

    def sum_directly(job: tuple[int, Spectrum, slice]) -> None:
        index, spectrum, part = job
        power[index, part] = spectrum.direct(frequency[part])

    if direct:
        parts = [slice(start, start + DIRECT_JOB) for start in range(0, size, DIRECT_JOB)]
        jobs = ((*curve, part) for curve in spectra() for part in parts)
        steps: Iterator[Any] = run_jobs(sum_directly, jobs, machine)
    else:
        steps = tiled_power(((*curve, grid) for curve in spectra()), machine, store)
    for _ in steps:
        pass
    columns = {"sigma_y": sizes[0], "sigma_t": sizes[1]} if method.name == "CKP" else {}
    curves = partial(survey.table, points, status, columns)
    rows = power if isinstance(data, Survey) else power[0]
    return Periodogram(frequency, rows, method.name, curves)


def _shared_grid(periods: PeriodRange, spans: np.ndarray, status: np.ndarray) -> Grid:
    """A grid fine enough for the longest curve, except any too long to have a grid at all."""
    too_long = periods.too_long(spans)
    if not too_long[status == OK].all():
        flag(status, too_long, TOO_LONG)
    usable = status == OK
    return periods.covering(usable).grid(spans[usable].max()) if usable.any() else Grid(1, 1, 1)
