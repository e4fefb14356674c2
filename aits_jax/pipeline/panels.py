"""The panels of one object's analysis."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from aits_jax.plots.panels import (
    DATA,
    MODEL,
    Axes,
    Figure,
    add_legend,
    draw_model,
    new_figure,
    set_title,
)
from aits_jax.spectra.folding import fold_with_other_bands

if TYPE_CHECKING:
    from aits_jax.pipeline.result import Analysis

CYCLES_AHEAD = 3


def plot_analysis(analysis: "Analysis", **style: Any) -> Figure:
    figure = new_figure(11, 9)
    for name, ax in figure.subplot_mosaic(layout_of(analysis)).items():  # type: ignore[arg-type]
        PANELS[name](analysis, ax, **style)
    return figure


def layout_of(analysis: "Analysis") -> list[list[str]]:
    """The names of the panels, row by row. Without a period there is nothing to fold at."""
    beside = "fold" if analysis.periodic else "periodogram"
    return [["curve", "curve"], ["periodogram", beside], ["residuals", "forecast"]]


def _periodogram(analysis: "Analysis", ax: Axes, **style: Any) -> None:
    analysis.periodogram.plot(ax, **style)
    if not analysis.periodic:
        ax.set_title("no significant period")
        return
    label = "adopted period"
    ax.axvline(analysis.period, color=MODEL, linestyle="--", linewidth=0.8, zorder=1, label=label)
    add_legend(ax)


def _fold(analysis: "Analysis", ax: Axes, **style: Any) -> None:
    harmonic, bands = analysis.on_residuals and analysis.harmonic, analysis.all_bands
    if harmonic and bands is None:
        harmonic.plot(ax, **style)
    else:
        folded = fold_with_other_bands(analysis.curve, bands, analysis.frequency)
        folded.plot(ax, **style)
        if harmonic:  # as it is in the middle of the span, since the other bands keep their trends
            middle = harmonic.curve.points.time[0] + harmonic.curve.span / 2
            phase, cycles = np.linspace(0, 2, 401), (middle - folded.epoch) // folded.period
            time = folded.epoch + (cycles + phase % 1) * folded.period
            draw_model(ax, phase, harmonic.predict(time), DATA)
    ax.set_title(f"period {analysis.period:.7g} d")


def _residuals(analysis: "Analysis", ax: Axes, **style: Any) -> None:
    if analysis.on_residuals and analysis.harmonic:
        analysis.harmonic.residual_curve.plot(ax, **style)
        ax.set(title="residuals of the harmonic model", ylabel="residual")
    elif process := analysis.process:
        curve = process.curve
        left = curve.in_time_order(process.residuals)
        curve.with_points(replace(curve.points, mag=left, magerr=0 * left)).plot(ax, **style)
        ax.set(title=f"one-step residuals of {process.model.name}", ylabel="standard deviations")
    ax.axhline(0, color=MODEL, linewidth=0.8)


def _forecast(analysis: "Analysis", ax: Axes, **style: Any) -> None:
    if not (process := analysis.process):
        ax.set_title("no fit to forecast from")
        return
    curve = analysis.curve
    last, points = curve.points.time[-1], curve.points
    ahead = CYCLES_AHEAD * analysis.period if analysis.on_residuals else curve.span / 4
    behind = ahead * (1 if analysis.on_residuals else 2)
    recent = curve.with_points(points.keep(points.time >= last - behind))
    analysis.forecast(last + np.linspace(0, ahead, 256)).plot(recent.plot(ax, **style))
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.locator_params(axis="x", nbins=5)
    set_title(
        ax, f"forecast from {'the harmonic model and ' * analysis.on_residuals}{process.model.name}"
    )


PANELS: dict[str, Callable[..., object]] = {
    "curve": lambda analysis, ax, **style: analysis.curve.plot(ax, **style),
    "periodogram": _periodogram,
    "fold": _fold,
    "residuals": _residuals,
    "forecast": _forecast,
}
