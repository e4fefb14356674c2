"""The learned ranker: which candidate is right, and is the true period 1, 2 or 3 times its own?

`ranker.npz` holds a few small networks, made by `python -m validation.train_ranker`.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aits_jax.search.features import MULTIPLES, features
from aits_jax.search.folds import Folds
from aits_jax.search.peaks import apart
from aits_jax.search.precision import frequency_error
from aits_jax.search.scope import Search

WEIGHTS = Path(__file__).with_name("ranker.npz")
N_ANSWERS = 3
SAME = 0.5  # frequencies this close, in units of 1 / span, are one answer


class Ranking(NamedTuple):
    """Distinct answers, the most probable first. `power` is the share of variance explained."""

    frequency: np.ndarray
    error: np.ndarray
    power: np.ndarray
    probability: np.ndarray


def scores(weights: dict[str, Any], seen: Any, xp: Any = np) -> Any:
    """Log odds [..., candidate, multiple] from features [..., candidate, feature]."""

    def layer(name: str, x: Any) -> Any:
        return x @ weights[name] + weights[f"{name}_bias"]

    own = xp.maximum(layer("first", xp.clip((seen - weights["mean"]) / weights["std"], -6, 6)), 0)
    # Each candidate is judged beside the one with the best evidence.
    beside = xp.maximum(layer("second", own) + own[..., :1, :] @ weights["leader"], 0)
    return layer("last", beside + xp.maximum(layer("third", beside), 0))


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as stored:
        return {name: array.astype(np.float32) for name, array in stored.items()}


def rank(search: Search, folds: Folds) -> Ranking:
    """The `N_ANSWERS` most probable frequencies, or as many as there are."""
    curve = search.curve
    seen = features(folds, curve).astype(np.float32)
    frequency = (folds.frequency[:, None] / MULTIPLES).ravel()
    odds = scores(_weights(), seen).reshape(-1, len(frequency)).astype(np.float64)
    odds[:, frequency < search.lowest * (1 - 1e-9)] = -np.inf
    odds = np.exp(odds - odds.max(1, keepdims=True))
    own = (odds / odds.sum(1, keepdims=True)).mean(0)
    same = abs(frequency[:, None] - frequency) * curve.span < SAME
    total = same @ own
    # Of the fits that give one answer, the one with the least residual is the most precise.
    variance = np.repeat(folds.variance, len(MULTIPLES))
    order = np.argsort(-(total + 1e-3 * own), kind="stable")
    order = order[own[order] > 0]
    answers = order[apart(frequency[order], 1 / curve.span, N_ANSWERS)]
    credible = same[answers] & (own >= 0.05 * own[answers, None])
    fits = np.where(credible, variance, np.inf).argmin(1)
    errors, (best, multiple) = np.full(len(fits), np.nan), divmod(fits[0], len(MULTIPLES))
    errors[0] = frequency_error(curve, folds, best) / MULTIPLES[multiple]
    # The robust variance would count the points that it distrusts as explained.
    left = (folds.variance * folds.sums[:, 4])[fits // len(MULTIPLES)]
    power = np.maximum(1 - left / np.sum((curve.value / curve.relative_error) ** 2), 0)
    return Ranking(frequency[fits], errors, power, total[answers])
