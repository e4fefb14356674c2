"""Whole figures for the AITS functions. Like ggplot objects, they appear only when asked to."""

from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from aits_jax.plots.panels import DATA, MODEL


class Plot(Figure):
    """A figure and its `data`. pyplot does not hold it, so a loop over stars piles none up."""

    data: pd.DataFrame

    def show(self, warn: bool = True) -> None:
        """Open it in a window."""
        import matplotlib.pyplot as plt

        plt.figure(FigureClass=lambda **_: self)  # type: ignore[arg-type]
        plt.show()

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def _blank(data: pd.DataFrame, xlabel: str, ylabel: str) -> tuple[Plot, Any]:
    figure = Plot(figsize=(7, 4), layout="constrained")
    figure.data = data
    return figure, figure.add_subplot(xlabel=xlabel, ylabel=ylabel)


def two_cycles(data: pd.DataFrame) -> Plot:
    figure, ax = _blank(data, "phase", "magnitude")
    phase, m, merr = data.to_numpy().T
    # One broken line, since a segment for each error bar would take most of the time.
    ends = np.column_stack([m - merr, m + merr, m + np.nan])
    ax.plot(np.repeat(phase, 3), ends.ravel(), color=MODEL, linewidth=0.7)
    ax.plot(phase, m, ".", color=DATA, markersize=4)
    ax.yaxis.set_inverted(True)
    return figure


def null_density(estimates: np.ndarray, z0: float, limits: list[float]) -> Plot:
    """A kernel density of the estimates' logarithms by Silverman's rule, with `z0` marked."""
    figure, ax = _blank(
        pd.DataFrame({"phi2": estimates}), "ln \N{GREEK SMALL LETTER PHI}", "density"
    )
    logs = np.log(estimates)
    quartiles = np.ptp(np.percentile(logs, [25, 75]))
    width = (
        0.9 * (min(logs.std(ddof=1), quartiles / 1.34) or logs.std() or 1e-3) * len(logs) ** -0.2
    )
    # The default limits would often leave the panel empty, so they widen to hold everything.
    seen = np.r_[limits, logs.min() - 3 * width, logs.max() + 3 * width, z0]
    seen = seen[np.isfinite(seen)]
    x = np.union1d(np.linspace(seen.min(), seen.max(), 512), np.linspace(seen[2], seen[3], 512))
    density = sum(np.exp(-(((x - one) / width) ** 2) / 2) for one in logs)
    ax.plot(
        x, density / (len(logs) * width * np.sqrt(2 * np.pi)), color=DATA, label="under the null"
    )
    ax.plot(z0, 0, "^", color=MODEL, markersize=9, label="observed")
    ax.legend(fontsize="small")
    if tuple(limits) != (-1, 0):
        ax.set_xlim(*limits)
    return figure
