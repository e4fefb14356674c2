"""Posterior predictions: the mixture of each draw's predictive law."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from aits_jax.models.base import Model
from aits_jax.models.prediction import Prediction

BISECTIONS = 16


def average(models: Model, predict: Callable[[Model], Any], level: float) -> Any:
    """`models` holds arrays of draws. `predict` gives one model's Prediction, or one per band."""
    count = len(jax.tree.leaves(models)[0])
    each = [predict(jax.tree.map(lambda x, i=i: x[i], models)) for i in range(count)]
    columns = jax.tree.map(lambda x: x[:, None], models)
    if isinstance(each[0], Prediction):
        return _mixed(columns, each, level)
    return tuple(_mixed(columns, band, level) for band in zip(*each, strict=True))


def _mixed(models: Model, each: Any, level: float) -> Prediction:
    mean, std, lower, upper = (
        np.array([getattr(one, name) for one in each]) for name in ("mean", "std", "lower", "upper")
    )

    def quantile(probability: float, own: np.ndarray) -> np.ndarray:
        """The mixture's lies among the draws' `own`."""
        low, high = own.min(0), own.max(0)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            below = models.probability_below(middle, mean, np.where(std > 0, std, 1))
            is_low = np.where(std > 0, below, middle >= mean).mean(0) < probability
            low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
        return (low + high) / 2

    spread = np.sqrt((std**2).mean(0) + mean.var(0))
    limits = quantile((1 - level) / 2, lower), quantile((1 + level) / 2, upper)
    return Prediction(each[0].time, mean.mean(0), spread, *limits, level)
