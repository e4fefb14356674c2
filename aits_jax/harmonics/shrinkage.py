"""The coefficients of a curve whose sampling leaves some of them nearly free.

They get a Gaussian prior: the series has about the variance of the data, and each harmonic is
weaker than the one before. The result is the average over a few such priors and levels of noise,
each weighted by its evidence, so its covariance includes our doubt about them.
"""

from typing import Any

import numpy as np

from aits_jax.compute.elementary import logarithm
from aits_jax.compute.linear import eliminated, namespace_of
from aits_jax.compute.regression import regress
from aits_jax.harmonics.design import LINE

FALL = 2.5  # a harmonic's power goes as its order to minus this, as in an RR Lyrae
# The series' variance and the line's, each relative to the data's, and that pair's probability.
# The second row allows for points that cover only a quiet part of the cycle.
PRIORS = np.array([[1.2, 0.001, 0.9], [8.0, 0.001, 0.1], [1.2, 0.3, 0.005]])
NOISE_LEVELS = 5
LEVEL_FREEDOM = 8  # each level is as uncertain as a variance from this many points


def shrink(
    products: Any,
    least_precision: Any,
    counts: Any,
    noise_range: tuple[Any, Any],
    harmonics: int,
) -> tuple[Any, Any]:
    """Coefficients [column, lane], and a root of their covariance [row, column, lane].

    `least_precision` holds aliased columns at zero. The noise's variance lies in `noise_range`.
    """
    xp, size = namespace_of(products), len(least_precision)
    variances, log_prior = _hypotheses(size, harmonics)
    low, high = noise_range
    steps = np.tile(np.linspace(0, 1, NOISE_LEVELS), len(PRIORS))[:, None]
    level = low * (high / low) ** steps  # [hypothesis, lane]
    precision = xp.maximum(level / variances[..., None], least_precision[:, None])
    found = regress(products[:, :, None], precision)

    # The noise's variance is integrated out around each level, under an inverse gamma prior.
    freedom = counts - 1 + LEVEL_FREEDOM
    squares = xp.maximum(found.left, 0) + LEVEL_FREEDOM * level
    evidence = LEVEL_FREEDOM / 2 * logarithm(level) - freedom / 2 * logarithm(squares)
    evidence = evidence - found.occam.sum(0) + log_prior[:, None]
    weight = xp.exp(evidence - evidence.max(0))
    weight = weight / weight.sum(0)

    each = found.coefficients()
    coefficients = (weight * each).sum(1)
    within = found.covariance_root() * xp.sqrt(weight * squares / freedom)
    between = (each - coefficients[:, None]) * xp.sqrt(weight)
    rows = xp.concatenate([within, between[None]]).transpose(3, 1, 0, 2)
    rows = rows.reshape(len(counts), size, -1)
    covariance = (rows @ rows.mT).T * (1 + 1e-12 * np.eye(size)[..., None])
    return coefficients, eliminated(covariance)


def _hypotheses(size: int, harmonics: int) -> tuple[np.ndarray, np.ndarray]:
    """Prior variances [column, hypothesis], and log probabilities."""
    series, line, probability = np.repeat(PRIORS, NOISE_LEVELS, axis=0).T
    power = (np.arange(size - LINE) // 2 % harmonics + 1.0) ** -FALL
    waves = np.outer(2 * power / power.sum(), series)
    return np.vstack([np.full(len(line), 1e4), 12 * line, waves]), np.log(probability)
