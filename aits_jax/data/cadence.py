"""Observation times for simulations."""

import numpy as np

from aits_jax.errors import InputError

Seed = int | np.random.Generator | None


def mixture_times(
    n: int,
    means: tuple[float, ...] = (130.0, 6.5),
    weights: tuple[float, ...] = (0.15, 0.85),
    *,
    seed: Seed = None,
) -> np.ndarray:
    """`n` times whose gaps mix exponentials with these `means` in days, as in the thesis."""
    if n < 1 or len(means) != len(weights) or min(means) <= 0 or min(weights) < 0:
        raise InputError("n and means must be positive, with one weight of 0 or more per mean")
    if not np.isclose(sum(weights), 1):
        raise InputError(f"weights must add up to 1; got {weights}")
    rng = np.random.default_rng(seed)
    return np.cumsum(rng.exponential(rng.choice(means, size=n, p=np.divide(weights, sum(weights)))))


def seasonal_times(
    n: int,
    years: int = 5,
    seasons: tuple[tuple[float, float], ...] = ((180.0, 210.0), (240.0, 270.0)),
    *,
    seed: Seed = None,
) -> np.ndarray:
    """`n` sorted times, shared evenly among `seasons` (first and last day) of each 365-day year."""
    if n < 1 or years < 1 or not seasons or any(start >= end for start, end in seasons):
        raise InputError("n and years must be positive, and each season must end after it starts")
    windows = np.concatenate([365.0 * year + np.array(seasons) for year in range(years)])
    start, end = windows[np.arange(n) * len(windows) // n].T
    return np.sort(np.random.default_rng(seed).uniform(start, end))
