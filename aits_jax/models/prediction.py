"""What a model expects at given times."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.plots.panels import Axes, plot_prediction


@dataclass(frozen=True, eq=False)
class Prediction:
    """Mean, standard deviation and the central interval of probability `level`, at each time."""

    time: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    level: float

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: value for name, value in vars(self).items() if name != "level"})

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """The mean and its interval, on new axes or over a plot of the same curve."""
        return plot_prediction(self, ax, **style)

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"Prediction with {100 * self.level:g}% intervals\n{self.to_frame()}"
