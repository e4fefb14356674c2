"""The panels of one object's analysis, and a survey's period-amplitude diagram."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aits_jax.pipeline.result import Analysis
from aits_jax.plots.panels import MODEL, plot_curve
from aits_jax.spectra.folding import fold

CYCLES_AHEAD = 3


def plot_analysis(analysis: Analysis) -> Figure:
    import matplotlib.pyplot as plt  # it starts a window system, which a report does not need

    figure = plt.figure(figsize=(11, 9), layout="constrained")
    for name, ax in figure.subplot_mosaic(layout_of(analysis)).items():  # type: ignore[arg-type]
        PANELS[name](analysis, ax)
    return figure


def layout_of(analysis: Analysis) -> list[list[str]]:
    """The names of the panels, row by row. Without a period there is nothing to fold at."""
    beside = "fold" if analysis.periodic else "periodogram"
    return [["curve", "curve"], ["periodogram", beside], ["residuals", "forecast"]]


def _periodogram(analysis: Analysis, ax: Axes) -> None:
    analysis.periodogram.plot(ax)
    if not analysis.periodic:
        ax.set_title("no significant period")
        return
    label = "adopted period"
    ax.axvline(analysis.period, color=MODEL, linestyle="--", linewidth=0.8, zorder=1, label=label)
    ax.legend(fontsize="small", loc="best")


def _fold(analysis: Analysis, ax: Axes) -> None:
    if analysis.on_residuals and analysis.harmonic:
        analysis.harmonic.plot(ax)
    else:
        fold(analysis.curve, analysis.frequency).plot(ax)
    ax.set_title(f"period {analysis.period:.7g} d")


def _residuals(analysis: Analysis, ax: Axes) -> None:
    if analysis.on_residuals and analysis.harmonic:
        plot_curve(analysis.harmonic.residual_curve, ax)
        ax.set(title="residuals of the harmonic model", ylabel="residual")
    elif process := analysis.process:
        curve = process.curve
        left = curve.in_time_order(process.residuals)
        plot_curve(curve.with_points(replace(curve.points, mag=left, magerr=0 * left)), ax)
        ax.set(title=f"one-step residuals of {process.model.name}", ylabel="standard deviations")
    ax.axhline(0, color=MODEL, linewidth=0.8)


def _forecast(analysis: Analysis, ax: Axes) -> None:
    if not (process := analysis.process):
        ax.set_title("no fit to forecast from")
        return
    curve = analysis.curve
    last, points = curve.points.time[-1], curve.points
    ahead = CYCLES_AHEAD * analysis.period if analysis.on_residuals else curve.span / 4
    behind = ahead * (1 if analysis.on_residuals else 2)
    recent = curve.with_points(points.keep(points.time >= last - behind))
    analysis.forecast(last + np.linspace(0, ahead, 256)).plot(plot_curve(recent, ax))
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.locator_params(axis="x", nbins=5)
    ax.set_title(
        f"forecast from {'the harmonic model and ' * analysis.on_residuals}{process.model.name}"
    )


PANELS: dict[str, Callable[[Analysis, Axes], object]] = {
    "curve": lambda analysis, ax: plot_curve(analysis.curve, ax),
    "periodogram": _periodogram,
    "fold": _fold,
    "residuals": _residuals,
    "forecast": _forecast,
}


def plot_period_amplitude(table: pd.DataFrame, ax: Axes) -> None:
    """The periodic objects of `analyze`'s table, by label."""
    shown = table[table.periodic & (table.amplitude > 0)]
    size = float(np.clip(600 / max(len(shown), 1) ** 0.6, 2, 30))
    for colour, (label, stars) in enumerate(shown.groupby(shown.label.replace("", "unlabelled"))):
        style: dict[str, Any] = {"color": f"C{colour % 10}", "marker": "o^sDv"[colour % 5]}
        name = f"{label} ({len(stars)})"
        ax.scatter(stars.period, stars.amplitude, size, label=name, linewidths=0, **style)
    ax.set(xlabel="period (d)", ylabel="amplitude, peak to trough")
    if len(shown):
        ax.set(xscale="log", yscale="log")
        legend = ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
        for text in legend.get_texts():
            text.set_parse_math(False)
