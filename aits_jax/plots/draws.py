"""Figures of a posterior's draws."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from aits_jax.inference.result import UNIT_LABELS
from aits_jax.plots.panels import DATA, MODEL, SPECTRUM

CHAIN_COLOURS = (SPECTRUM, "#edae49", "#66a182", "#8d6a9f")
BINS = 50


def _sampled(posterior: Any) -> dict[str, np.ndarray]:
    """By axis label. A quantity that spans decades is shown as its logarithm."""
    shown = {}
    for name, draws in posterior.draws.items():
        if name in posterior.model.parameters:
            label = f"{name} ({UNIT_LABELS[name]})" if name in UNIT_LABELS else name
            is_wide = (
                name in ("tau", "sigma", "sigma_2", "mu", "nu") and draws.max() > 10 * draws.min()
            )
            shown[f"log10 {label}" if is_wide else label] = np.log10(draws) if is_wide else draws
    return shown


def plot_trace(posterior: Any) -> Figure:
    """Each chain's histogram and path. Ticks mark divergent steps."""
    shown = _sampled(posterior)
    figure, rows = plt.subplots(
        len(shown),
        2,
        figsize=(9, 1.7 * len(shown)),
        width_ratios=(1, 2),
        squeeze=False,
        layout="constrained",
    )
    divergent = np.nonzero(posterior.sample_stats["diverging"])[1]
    for (left, right), (label, draws) in zip(rows, shown.items(), strict=True):
        edges = np.histogram_bin_edges(draws, BINS)
        for colour, chain in zip(np.resize(CHAIN_COLOURS, len(draws)), draws, strict=True):
            left.hist(chain, edges, histtype="step", color=colour)
            right.plot(chain, color=colour, linewidth=0.4, alpha=0.7)
        right.plot(divergent, np.full(len(divergent), draws.min()), "|", color=MODEL)
        left.set(xlabel=label, yticks=[])
        left.locator_params("x", nbins=5)
        right.set(xlabel="draw", ylabel=label)
        right.margins(x=0)
    return figure


def plot_pairs(posterior: Any) -> Figure:
    """Each parameter's histogram, and the draws of every pair. Divergent steps are red."""
    shown = _sampled(posterior)
    size, divergent = len(shown), posterior.sample_stats["diverging"]
    figure, grid = plt.subplots(
        size, size, figsize=(1 + 1.9 * size,) * 2, sharex="col", squeeze=False, layout="constrained"
    )
    for row, (y_label, y) in enumerate(shown.items()):
        for column, (x_label, x) in enumerate(shown.items()):
            ax = grid[row, column]
            ax.set_visible(column <= row)
            ax.locator_params(nbins=4)
            if column == row:
                ax.hist(x.ravel(), BINS, color=SPECTRUM, histtype="stepfilled")
                ax.set_yticks([])
            elif column < row:
                ax.plot(
                    x.ravel(),
                    y.ravel(),
                    ".",
                    color=DATA,
                    markersize=1.5,
                    alpha=0.25,
                    rasterized=True,
                )
                ax.plot(x[divergent], y[divergent], ".", color=MODEL, markersize=4)
                ax.set_ylabel(y_label)
            ax.set_xlabel(x_label)
            ax.label_outer()
    return figure
