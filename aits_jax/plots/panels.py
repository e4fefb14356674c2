"""One panel per kind of result. Each takes optional axes and returns them."""

import numpy as np
from matplotlib.axes import Axes

from aits_jax.data.curve import LightCurve
from aits_jax.errors import InputError
from aits_jax.inference.result import Fit
from aits_jax.spectra.folding import Fold
from aits_jax.spectra.harmonics import HarmonicFit
from aits_jax.spectra.periodograms import Periodogram

DATA = "#33414f"
MODEL = "#d1495b"
SPECTRUM = "#00798c"
MOST_VERTICES = 4000


def plot_curve(curve: LightCurve, ax: Axes | None = None) -> Axes:
    ax = _axes(ax)
    offset = _time_offset(curve)
    _points(ax, curve, curve.time - offset)
    ax.set_xlabel(f"time \N{MINUS SIGN} {offset:.0f} (d)" if offset else "time (d)")
    _title(ax, curve)
    return ax


def plot_fold(fold: Fold, ax: Axes | None = None) -> Axes:
    """Two cycles."""
    ax = _axes(ax)
    for cycle in (0, 1):
        _points(ax, fold.curve, fold.phase + cycle)
    ax.set(xlabel="phase", xlim=(0, 2))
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


def plot_fit(fit: Fit, ax: Axes | None = None) -> Axes:
    """The process with its 95% band or, if it cannot be interpolated, one-step predictions."""
    curve, offset = fit.curve, _time_offset(fit.curve)
    ax = plot_curve(curve, ax)
    known = curve.points.time
    if fit.model.interpolates:
        time = np.union1d(
            np.linspace(known[0], known[-1], 2 * MOST_VERTICES), known[:MOST_VERTICES]
        )
        shown, label = fit.interpolate(time), "process"
    else:
        shown, label = fit.predict(), "one-step prediction"
    order = np.argsort(shown.time)
    time = shown.time[order] - offset
    ax.plot(time, shown.mean[order], color=MODEL, linewidth=0.9, label=label)
    lower, upper = shown.lower[order], shown.upper[order]
    ax.fill_between(time, lower, upper, color=MODEL, alpha=0.18, linewidth=0, label="95% interval")
    ax.legend(fontsize="small", ncols=2, loc="best")
    title = f"{fit.model.name} with \N{GREEK SMALL LETTER TAU} = {fit.tau:.3g} d"
    if "frequency" in fit.values:
        title += f", {fit.frequency:.4g} per day"
    _title(ax, curve, title)
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt  # it starts a window system, which given axes do not need

        ax = plt.subplots(figsize=(8, 4), layout="constrained")[1]
    return ax


def _points(ax: Axes, curve: LightCurve, x: np.ndarray) -> None:
    style = {"ecolor": DATA + "55", "elinewidth": 0.7, "rasterized": len(curve) > 5000}
    ax.errorbar(x, curve.mag, curve.magerr, fmt=".", color=DATA, markersize=4, **style)  # type: ignore[arg-type]
    unit = f" ({curve.unit})" if curve.unit is not None and str(curve.unit) else ""
    ax.set_ylabel(f"flux{unit}" if curve.photometry.is_flux else "magnitude", parse_math=False)
    ax.yaxis.set_inverted(not curve.photometry.is_flux)


def _title(ax: Axes, curve: LightCurve, *more: str) -> None:
    parts = [str(part) for part in (curve.id, curve.band, *more) if part is not None]
    ax.set_title(", ".join(parts), parse_math=False)


def _time_offset(curve: LightCurve) -> float:
    """A round date to subtract, so that Julian dates leave readable ticks."""
    first = curve.points.time[0]
    return first // 1000 * 1000 if first > 1e6 else 0.0
