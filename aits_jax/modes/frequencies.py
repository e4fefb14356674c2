"""The verb: every significant frequency of a curve, or of each object of a survey."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from aits_jax.compute.batching import Layout, map_curves
from aits_jax.compute.devices import DeviceLike, Progress, find_machine
from aits_jax.data.arrays import as_count, as_positive, as_probability
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import OK, Points, flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import InputError
from aits_jax.harmonics.preparing import earliest_times
from aits_jax.modes.combinations import combination_names
from aits_jax.modes.prewhitening import SLOTS, Modes, Plan, prewhiten
from aits_jax.modes.result import TERM_COLUMNS, Frequencies
from aits_jax.search.objects import fullest_curves
from aits_jax.spectra.grid import MIN_PERIOD

FAP = 0.001
FEWEST_POINTS, MOST_POINTS = 12, 500_000
MOST_CYCLES = 4e6  # of the highest frequency over the span, less those of the lowest
MOST_TERMS = 100
RUN = 10
LAYOUT = Layout(bytes_per_point=2048, bytes_per_curve=2**23)


def frequencies(
    data: LightCurve | Survey,
    *,
    min_frequency: Any = None,
    max_frequency: Any = None,
    fap: float | None = None,
    snr: float | None = None,
    max_count: int = MOST_TERMS,
    band: str | Sequence[str] | None = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Any:
    """Every significant frequency, by prewhitening with all of them refitted together.

    A LightCurve gives `Frequencies`. A Survey gives a row per object and frequency, from each
    object's fullest band; an object with none has one row, of `rank` 0.

    Frequencies are in cycles per day. The range ends at the Nyquist frequency if the sampling is
    even, and otherwise at 50 or half of the usual rate of sampling, whichever is higher. A peak is
    listed if the chance that the local noise gives one like it anywhere in the range is below `fap`
    (0.001). `snr` sets a least signal-to-noise ratio in place of that, or beside a given `fap`.
    """
    if fap is not None or snr is None:
        fap = as_probability("fap", FAP if fap is None else fap)
    least_snr = 0.0 if snr is None else as_positive("snr", snr)
    max_count = as_count("max_count", max_count, 1, MOST_TERMS)
    survey, epoch, status = _fullest_bands(data, band)
    points = survey.points
    lowest, highest = _range(points, min_frequency, max_frequency, status)
    if isinstance(data, LightCurve):
        data.require(status)

    limits = np.log(fap) if fap else np.inf, least_snr, max_count
    shared = (np.full(len(points), limit) for limit in limits)
    plan = Plan(*_levels(points, status), epoch, lowest, highest, *shared)
    modes = map_curves(
        prewhiten,
        points,
        find_machine(device),
        plan,
        which=np.flatnonzero(status == OK),
        blank=Modes.filled(np.nan, SLOTS[-1]),
        layout=LAYOUT,
        progress=progress,
    )
    owner, columns = _rows(modes, points.spans)
    columns |= {"epoch": epoch[owner], "max_frequency": highest[owner]}
    firsts = np.searchsorted(owner, np.arange(len(points)))
    table = survey.table(points, status, {name: x[firsts] for name, x in columns.items()})
    table = table.iloc[owner].reset_index(drop=True).assign(**columns).astype(table.dtypes)
    return table if isinstance(data, Survey) else Frequencies(data, table)


def _fullest_bands(data: LightCurve | Survey, band: Any) -> tuple[Survey, np.ndarray, np.ndarray]:
    """One curve for each object, the object's earliest time, and the curve's status."""
    survey = as_survey(data, band)
    points = survey.points
    status = points.screen(FEWEST_POINTS)
    flag(status, points.counts > MOST_POINTS, f"more than {MOST_POINTS} points: bin or split it")
    fullest = fullest_curves(survey, status)
    return survey[fullest], earliest_times(survey)[fullest], status[fullest]


def _levels(points: Points, status: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each curve's centre and scatter, which no wild value can move."""
    centre, scatter = np.ones((2, len(points)))
    for curve in np.flatnonzero(status == OK):
        values = points.curve(curve)[1]
        low, centre[curve], high = np.quantile(values, [0.1, 0.5, 0.9])
        scatter[curve] = (high - low or np.ptp(values)) / 2
    return centre, scatter


def _range(
    points: Points, min_frequency: Any, max_frequency: Any, status: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each curve's lowest and highest frequency. Those that cannot be searched are flagged."""
    given = min_frequency not in (None, 0)
    least = as_positive("min_frequency", min_frequency, "1/d") if given else 0.0
    span = np.where(status == OK, points.spans, np.nan)
    # Terms of under one cycle are never listed, but they take out trends.
    lowest = np.maximum(least, 0.5 / span)
    if max_frequency is None:
        highest = np.full(len(points), np.nan)
        for curve in np.flatnonzero(status == OK):
            highest[curve] = default_highest(points.curve(curve)[0])
    else:
        most = as_positive("max_frequency", max_frequency, "1/d")
        if most <= least:
            raise InputError(f"min_frequency ({least:g}) must be below max_frequency ({most:g})")
        highest = np.full(len(points), most)
    cycles = (highest - lowest) * span
    flag(status, cycles < 1, "the range of frequencies is narrower than 1 / span")
    advice = "lower max_frequency, or check that the times are in days"
    flag(status, cycles > MOST_CYCLES, f"range times span is above {MOST_CYCLES:.0e}: {advice}")
    return lowest, highest


def default_highest(time: np.ndarray) -> float:
    """Above the Nyquist frequency of even sampling, every peak is a copy of one below it."""
    gaps = np.diff(time)
    gaps = gaps[gaps > 0]
    for step in (np.median(gaps), gaps.min()):  # with many holes, the usual gap is several steps
        steps = np.maximum(np.rint(gaps / step), 1)
        on_lattice = abs(gaps / step - steps) < 0.02
        if on_lattice.mean() >= 0.9:
            nyquist = 0.5 * steps[on_lattice].sum() / gaps[on_lattice].sum()
            return nyquist - 0.3 / np.ptp(time)  # any nearer, a term would merge with its copy
    # The rate must last for a run of points, which the few exposures of one visit are not.
    run_step = np.median(time[RUN:] - time[:-RUN]) / RUN or np.inf
    return max(1 / MIN_PERIOD, min(0.5 / run_step, MOST_CYCLES / 4 / np.ptp(time)))


def _rows(modes: Modes, spans: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each row's curve, and the columns. Terms are ranked by amplitude."""
    counts = np.isfinite(modes.amplitude).sum(1)
    owner, place = np.nonzero(np.arange(SLOTS[-1]) < np.maximum(counts, 1)[:, None])
    slot, is_term = np.argsort(-modes.amplitude, 1)[owner, place], place < counts[owner]
    columns = {"rank": (place + 1) * is_term}
    for name, values in modes._asdict().items():
        own = np.where(is_term, values[owner, slot], np.nan) if values.ndim > 1 else values[owner]
        columns[name] = own
    names = np.full(len(owner), "", object)
    for curve in np.flatnonzero(counts > 1):
        rows = slice(*np.searchsorted(owner, [curve, curve + 1]))
        cycles, error = (columns[k][rows] * spans[curve] for k in ("frequency", "frequency_err"))
        names[rows] = combination_names(cycles, error, columns["amplitude"][rows])
    columns |= {"combination": names, "period": 1 / columns["frequency"]}
    columns["blended"] = columns["blended"] == 1
    return owner, {name: columns[name] for name in (*TERM_COLUMNS, "mean", "truncated")}
