"""The posterior of one curve."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.bayes import comparison, predictive, storage
from aits_jax.bayes.diagnostics import convergence
from aits_jax.bayes.summaries import LEVEL, intervals
from aits_jax.data.arrays import as_probability
from aits_jax.data.paths import PathLike
from aits_jax.inference.result import Fit
from aits_jax.models.base import Model
from aits_jax.plots.draws import plot_pairs, plot_trace
from aits_jax.plots.panels import MOST_VERTICES, Figure

PREDICTIVE_DRAWS = 400


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Fit):
    """`draws` holds an array [chain, draw] for each quantity, and `priors` describes the priors.

    Each table column is an attribute: `tau` is the median. `model` and `residuals` are those of the
    draw with the highest density; predictions average over the draws.
    """

    draws: dict[str, np.ndarray]
    priors: dict[str, str]
    sample_stats: dict[str, np.ndarray]

    _plotted_times = MOST_VERTICES // 8  # each is predicted for many draws

    def summary(self, level: float = LEVEL) -> pd.DataFrame:
        """A row per quantity, with the central interval `lo` to `hi` of probability `level`."""
        draws = np.stack(list(self.draws.values()))
        median, _, low, high = intervals(draws, as_probability("level", level))
        columns = {"median": median, "lo": low, "hi": high, "mean": draws.mean((1, 2))}
        columns |= {"sd": draws.std((1, 2), ddof=1)} | convergence(draws)
        return pd.DataFrame(columns, index=list(self.draws))

    def models(self, count: int | None = None) -> Model:
        """One model whose parameters are arrays of all the draws, or of `count` evenly spaced."""
        size = self.sample_stats["lp"].size
        index = np.linspace(0, size - 1, min(count or size, size)).astype(int)
        return self.model.unchecked(
            **{
                name: self.draws[name].ravel()[index]
                if name in self.draws
                else np.full(len(index), held)
                for name, held in self.model.parameters.items()
            }
        )

    def _averaged(self, predict: Callable[[Model], Any], level: float) -> Any:
        return predictive.average(self.models(PREDICTIVE_DRAWS), predict, level)

    def predict(self, level: float = 0.95) -> Any:
        """Each measurement as predicted from the earlier ones."""
        return self._averaged(lambda model: model.predict(self.curve, level), level)

    def forecast(self, time: Any, level: float = 0.95) -> Any:
        """The process at times from the last observation on, the parameters' doubt included."""
        return self._averaged(lambda model: model.forecast(self.curve, time, level), level)

    def interpolate(self, time: Any, level: float = 0.95) -> Any:
        """The process at any times, the parameters' doubt included."""
        return self._averaged(lambda model: model.interpolate(self.curve, time, level), level)

    def pointwise_log_likelihood(self) -> np.ndarray:
        """[chain, draw, point]: each value's log density given all the others, as LOO needs.

        Points are in the order of `curve.time`, less the earliest if the model conditions on it.
        """
        flat = comparison.left_out(self.models(), self.model.prepared(self.curve))
        return flat.reshape(*self.sample_stats["lp"].shape, -1)

    def loo(self) -> comparison.Loo:
        """Leave-one-out cross-validation by Pareto-smoothed importance sampling."""
        return self._loo

    @cached_property
    def _loo(self) -> comparison.Loo:
        return comparison.cross_validate(self.to_arviz())

    def to_arviz(self, log_likelihood: bool = True) -> Any:
        """An `InferenceData` under ArviZ 0.23, and a `DataTree` under 1.x."""
        return storage.as_arviz(storage.as_tree(self, log_likelihood))

    def save(
        self, path: PathLike, *, overwrite: bool = False, log_likelihood: bool = False
    ) -> None:
        """Write NetCDF, which `read_posterior` and ArviZ open. It appears whole or not at all."""
        storage.write(self, path, overwrite, log_likelihood)

    def plot_trace(self, **style: Any) -> Figure:
        """Each chain's histogram and path. Ticks mark divergent steps."""
        return plot_trace(self._by_axis_label(), self.sample_stats["diverging"], **style)

    def plot_pairs(self, **style: Any) -> Figure:
        """Each parameter's histogram, and the draws of every pair. Divergent steps are red."""
        return plot_pairs(self._by_axis_label(), self.sample_stats["diverging"], **style)

    def _by_axis_label(self) -> dict[str, np.ndarray]:
        """The parameters' draws. One that spans decades is shown as its logarithm."""
        shown = {}
        for name, draws in self.draws.items():
            if own := self.model.declared.get(name):
                label = f"{name} ({unit})" if (unit := self._unit_label(name)) else name
                if own.is_scale and draws.max() > 10 * draws.min():
                    label, draws = f"log10 {label}", np.log10(draws)
                shown[label] = draws
        return shown

    def __repr__(self) -> str:
        chains, draws = self.sample_stats["lp"].shape
        table = (
            self.summary().drop(columns=["mean", "sd"]).rename(columns={"lo": "5%", "hi": "95%"})
        )
        formats = {"r_hat": "{:.3f}".format} | dict.fromkeys(
            ("ess_bulk", "ess_tail"), "{:.0f}".format
        )
        lines = [
            f"{self.model.name} posterior for {self.n_used} points ({self.n_dropped} dropped): "
            f"{chains} chains of {draws} draws, {self.divergences} divergent",
            table.to_string(formatters=formats, float_format="{:.6g}".format),
        ]
        return "\n".join(lines + self.notes())


def read_posterior(path: PathLike) -> Posterior:
    """A posterior that `Posterior.save` or the command wrote."""
    return Posterior(**storage.read(path))
