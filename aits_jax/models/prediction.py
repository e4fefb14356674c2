"""What a model expects at given times."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aits_jax.errors import InputError


def checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95; got {level}")
    return level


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

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"Prediction with {100 * self.level:g}% intervals\n{self.to_frame()}"
