"""One panel per kind of result. Each takes optional axes and returns them."""

import re
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from aits_jax.data.curve import LightCurve
from aits_jax.data.declaration import UNKNOWN, all_systems
from aits_jax.data.pairs import BandPair
from aits_jax.errors import InputError
from aits_jax.inference.monte_carlo import HypothesisTest
from aits_jax.inference.result import Fit
from aits_jax.models.prediction import Prediction
from aits_jax.pipeline.evidence import TimeScale, judge_time_scale, pvalue_text
from aits_jax.spectra.folding import Fold
from aits_jax.spectra.harmonics import HarmonicFit
from aits_jax.spectra.periodograms import Periodogram
from aits_jax.spectra.slotted import Slotted

DATA = "#33414f"
MODEL = "#d1495b"
SPECTRUM = "#00798c"
MOST_VERTICES = 4000


def plot_curve(curve: LightCurve, ax: Axes | None = None) -> Axes:
    ax = _axes(ax)
    offset = _time_offset(ax, curve.points.time[0], curve.time_system)
    _points(ax, curve, curve.time - offset)
    _title(ax, curve)
    return ax


def plot_fold(fold: Fold, ax: Axes | None = None) -> Axes:
    """Two cycles."""
    ax = _axes(ax)
    for cycle in (0, 1):
        _points(ax, fold.curve, fold.phase + cycle)
    ax.set(xlabel="phase", xlim=(0, 2))
    low, high = np.quantile(fold.mag, [0.02, 0.98])
    if high > low:  # a few wild points or errors would flatten the rest
        limits = np.clip(ax.get_ylim(), 2 * low - high, 2 * high - low)
        ax.set_ylim(*limits)
    _title(ax, fold.curve, f"period {fold.period:.7g} d")
    return ax


def plot_harmonic_fit(fit: HarmonicFit, ax: Axes | None = None) -> Axes:
    """The fold and the series, both with the line's slope removed."""
    ax = plot_fold(Fold(fit.detrended_curve, fit.frequency, fit.epoch), ax)
    phase = np.linspace(0, 2, 401)
    elapsed = phase * fit.period
    level = fit.slope * (fit.curve.span / 2 - elapsed)
    ax.plot(phase, fit.predict(fit.epoch + elapsed) + level, color=MODEL, zorder=3)
    return ax


def plot_periodogram(periodogram: Periodogram, ax: Axes | None = None) -> Axes:
    if periodogram.power.ndim > 1:
        raise InputError("plot one curve's periodogram: aits.periodogram(survey[i]).plot()")
    ax = _axes(ax)
    order = np.argsort(periodogram.frequency)
    frequency, power = periodogram.frequency[order], periodogram.power[order]
    frequency, power = frequency[frequency > 0], power[frequency > 0]
    # Millions of points are drawn as each sliver's lowest and highest, which looks the same.
    edges = np.geomspace(frequency[0], frequency[-1], MOST_VERTICES)
    starts = np.unique(np.searchsorted(frequency, edges).clip(max=len(frequency) - 1))
    extremes = np.column_stack([pick.reduceat(power, starts) for pick in (np.minimum, np.maximum)])
    ax.plot(np.repeat(1 / frequency[starts], 2), extremes.ravel(), color=SPECTRUM, linewidth=0.7)
    best = 1 / frequency[power.argmax()]
    ax.plot(best, power.max(), "o", color=MODEL, fillstyle="none")
    ax.set(xscale="log", xlabel="period (d)", ylabel=f"{periodogram.method} power")
    ax.set_title(f"highest peak at {best:.6g} d")
    ax.margins(x=0)
    return ax


def plot_slotted(slotted: Slotted, ax: Axes | None = None) -> Axes:
    ax = _axes(ax)
    ax.plot(slotted.lag, slotted.value, ".", color=SPECTRUM, markersize=3)
    ax.set(xlabel="lag (d)", ylabel=f"slotted {slotted.name}")
    return ax


def plot_test(test: HypothesisTest, ax: Axes | None = None) -> Axes:
    ax = _axes(ax)
    ax.hist(test.simulated[np.isfinite(test.simulated)], 20, color=SPECTRUM, label=test.null)
    ax.axvline(test.statistic, color=MODEL, label="observed")
    ax.set(xlabel="twice the log-likelihood ratio", ylabel="draws")
    ax.legend(fontsize="small")
    _title(ax, test.curve, pvalue_text(test.pvalue, test.draws))
    return ax


def plot_fit(fit: Fit, ax: Axes | None = None) -> Axes:
    """The process with its 95% band or, if it cannot be interpolated, one-step predictions."""
    ax, is_pair = _axes(ax), isinstance(fit.curve, BandPair)
    whole = fit.curve.interleaved if is_pair else fit.curve
    known = whole.points.time
    offset = _time_offset(ax, known[0], fit.time_system)
    if fit.model.interpolates:
        count = MOST_VERTICES // (8 if hasattr(fit, "draws") else 1)  # it predicts for each draw
        even = np.linspace(known[0], known[-1], 2 * count)
        shown: Any = fit.interpolate(np.union1d(even, known[:: len(known) // count + 1]))
    else:
        shown = fit.predict()
    if is_pair:
        for curve, prediction, colour, default in zip(
            fit.curve, shown, (SPECTRUM, MODEL), ("first band", "second band"), strict=True
        ):
            _points(ax, curve, curve.time - offset, colour)
            _prediction(ax, prediction, offset, colour, curve.band or default, None)
    else:
        _points(ax, whole, whole.time - offset)
        label = "process" if fit.model.interpolates else "one-step prediction"
        _prediction(ax, shown, offset, MODEL, label, "95% interval")
    for text in ax.legend(fontsize="small", ncols=2, loc="best").get_texts():
        text.set_parse_math(False)
    title = f"{fit.model.name} with \N{GREEK SMALL LETTER TAU} {_time_scale(fit, known)}"
    if "frequency" in fit.values:
        title += f", {fit.frequency:.4g} per day"
    if is_pair:
        title += f", \N{GREEK SMALL LETTER RHO} = {fit.rho:.2f}"
    _title(ax, whole, title)
    return ax


def _time_scale(fit: Fit, time: np.ndarray) -> str:
    value = f"{fit.tau:.3g} d"
    if fit.tau_err == 0:
        return f"fixed at {value}"
    return {
        TimeScale.MEASURED: f"= {fit.tau:.3g} \N{PLUS-MINUS SIGN} {fit.tau_err:.2g} d",
        TimeScale.AT_A_BOUND: "not measured (at a bound)",
        TimeScale.BELOW_CADENCE: f"near {value} (below the cadence)",
        TimeScale.BEYOND_SPAN: f"near {value} (long for this span)",
        TimeScale.IMPRECISE: f"near {value} (hardly constrained)",
    }[judge_time_scale(fit.values, time)]


def plot_prediction(shown: Prediction, ax: Axes | None = None) -> Axes:
    ax = _axes(ax)
    offset = _time_offset(ax, shown.time.min())
    _prediction(ax, shown, offset, SPECTRUM, "prediction", f"its {shown.level:.0%} interval")
    ax.legend(fontsize="small", ncols=2)
    return ax


def _prediction(
    ax: Axes, shown: Prediction, offset: float, colour: str, label: str, band_label: str | None
) -> None:
    order = np.argsort(shown.time)
    time, lower, upper = shown.time[order] - offset, shown.lower[order], shown.upper[order]
    ax.plot(time, shown.mean[order], color=colour, linewidth=0.9, label=label)
    ax.fill_between(time, lower, upper, color=colour, alpha=0.18, linewidth=0, label=band_label)


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt  # it starts a window system, which given axes do not need

        ax = plt.subplots(figsize=(8, 4), layout="constrained")[1]
    return ax


def _points(ax: Axes, curve: LightCurve, x: np.ndarray, colour: str = DATA) -> None:
    style = {"ecolor": colour + "55", "elinewidth": 0.7, "rasterized": len(curve) > 5000}
    ax.errorbar(x, curve.mag, curve.magerr, fmt=".", color=colour, markersize=4, **style)  # type: ignore[arg-type]
    unit = f" ({curve.unit})" if curve.unit is not None and str(curve.unit) else ""
    ax.set_ylabel(f"flux{unit}" if curve.photometry.is_flux else "magnitude", parse_math=False)
    ax.yaxis.set_inverted(not curve.photometry.is_flux)


def _title(ax: Axes, curve: LightCurve, *more: str) -> None:
    parts = [str(part) for part in (curve.id, curve.band, *more) if part is not None]
    ax.set_title(", ".join(parts), parse_math=False)


def _time_offset(ax: Axes, first: float, system: str = UNKNOWN) -> float:
    """A round date to subtract, so that Julian dates leave readable ticks. Axes keep theirs."""
    used = re.fullmatch("time(?: \N{MINUS SIGN} ([0-9]+))? .d(?:, (.*))?.", ax.get_xlabel())
    old_offset, old_system = used.groups("") if used else ("", "")
    offset = 0.0 if first < 1e6 else float(old_offset or first // 1000 * 1000)
    systems = all_systems([old_system, system * (system != UNKNOWN)])
    shift = f" \N{MINUS SIGN} {offset:.0f}" * bool(offset)
    ax.set_xlabel(f"time{shift} (d, {systems})" if systems else f"time{shift} (d)")
    return offset
