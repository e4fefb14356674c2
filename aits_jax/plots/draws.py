"""Figures of a posterior's draws, which are arrays [chain, draw] by axis label."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np

from aits_jax.plots.panels import DATA, MODEL, SPECTRUM, Figure, new_figure, over

CHAIN_COLOURS = (SPECTRUM, "#edae49", "#66a182", "#8d6a9f")
BINS = 50


def plot_trace(draws: Mapping[str, np.ndarray], diverging: np.ndarray, **style: Any) -> Figure:
    figure = new_figure(9, 1.7 * len(draws))
    rows = figure.subplots(len(draws), 2, width_ratios=(1, 2), squeeze=False)
    divergent = np.nonzero(diverging)[1]
    for (left, right), (label, chains) in zip(rows, draws.items(), strict=True):
        edges = np.histogram_bin_edges(chains, BINS)
        for colour, chain in zip(cycle(CHAIN_COLOURS), chains):
            line = over({"color": colour, "linewidth": 0.4, "alpha": 0.7}, style)
            left.hist(chain, edges, histtype="step", color=line["color"])
            right.plot(chain, **line)
        right.plot(divergent, np.full(len(divergent), chains.min()), "|", color=MODEL)
        left.set(xlabel=label, yticks=[])
        left.locator_params("x", nbins=5)
        right.set(xlabel="draw", ylabel=label)
        right.margins(x=0)
    return figure


def plot_pairs(draws: Mapping[str, np.ndarray], diverging: np.ndarray, **style: Any) -> Figure:
    size = len(draws)
    figure = new_figure(1 + 1.9 * size, 1 + 1.9 * size)
    grid = figure.subplots(size, size, sharex="col", squeeze=False)
    bar_colour = over({"color": SPECTRUM}, style)["color"]
    dots = {"color": DATA, "marker": ".", "markersize": 1.5, "linestyle": "none", "alpha": 0.25}
    for row, (y_label, y) in enumerate(draws.items()):
        for column, (x_label, x) in enumerate(draws.items()):
            ax = grid[row, column]
            ax.set_visible(column <= row)
            ax.locator_params(nbins=4)
            if column == row:
                ax.hist(x.ravel(), BINS, color=bar_colour, histtype="stepfilled")
                ax.set_yticks([])
            elif column < row:
                ax.plot(x.ravel(), y.ravel(), **over(dots | {"rasterized": True}, style))
                ax.plot(x[diverging], y[diverging], ".", color=MODEL, markersize=4)
                ax.set_ylabel(y_label)
            ax.set_xlabel(x_label)
            ax.label_outer()
    return figure
