"""The coefficients of a curve whose sampling leaves some of them nearly free.

They get a Gaussian prior: the series has about the variance of the data, and each harmonic is
weaker than the one before. The result is the average over a few such priors and levels of noise,
each weighted by its evidence, so its covariance includes our doubt about them.
"""

from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.elementary import logarithm
from aits_jax.compute.linear import eliminated, namespace_of
from aits_jax.compute.regression import regress
from aits_jax.harmonics.design import LEAST_NOISE, LINE

FALL = 2.3  # a harmonic's power goes as its order to minus this, as in an RR Lyrae
SERIES_VARIANCE = 1.2  # relative to the data's
# The line's variance, likewise, and its probability: few stars have a strong trend.
TRENDS = np.array([[0.0003, 0.995], [0.3, 0.005]])
NOISE_LEVELS = 5
TRUST = 2.5  # the log odds that stated errors are all the noise, against each higher level
LEVEL_FREEDOM = 8  # each level is as uncertain as a variance from this many points
MOST_MISFIT = 0.05  # of the series' variance, in harmonics that are not fitted
MISFIT_PATCHES = 1.6  # independent stretches of phase, for each coefficient


class Problem(NamedTuple):
    """With lanes last. Variances are those of a point of weight 1, and the data's is 1."""

    products: Any
    least_precision: Any  # which holds aliased columns at zero
    counts: Any
    stated_noise: Any
    residual_noise: Any  # after plain least squares
    has_gap: Any


def shrink(problem: Problem, harmonics: int) -> tuple[Any, Any]:
    """Coefficients [column, lane], and a root of their covariance [row, column, lane]."""
    xp, size = namespace_of(problem.products), len(problem.least_precision)
    redundancy = _redundancy(problem)
    products, counts = problem.products / redundancy, problem.counts / redundancy
    variances, log_prior = _hypotheses(size, harmonics)
    # From the stated errors up to all of the data's variance, [hypothesis, lane].
    steps = np.tile(np.linspace(0, 1, NOISE_LEVELS), len(TRENDS))[:, None]
    level = xp.minimum(problem.stated_noise, 1) ** (1 - steps)
    precision = xp.maximum(level / variances[..., None], problem.least_precision[:, None])
    found = regress(products[:, :, None], precision)

    # The noise's variance is integrated out around each level, under an inverse gamma prior.
    freedom = counts - 1 + LEVEL_FREEDOM
    squares = xp.maximum(found.left, 0) + LEVEL_FREEDOM * level
    evidence = LEVEL_FREEDOM / 2 * logarithm(level) - freedom / 2 * logarithm(squares)
    evidence = evidence - found.occam.sum(0) + log_prior[:, None]
    evidence = evidence + TRUST * (steps == 0) * (problem.stated_noise > LEAST_NOISE)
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


def _redundancy(problem: Problem) -> Any:
    """How many points count as one.

    What higher harmonics leave is alike at neighbouring phases, so it does not average down. Taken
    as noise, it would be fitted at the price of a wild swing inside a gap.
    """
    xp, noise = namespace_of(problem.products), problem.residual_noise
    misfit = xp.clip(noise - problem.stated_noise, 0, MOST_MISFIT * xp.maximum(1 - noise, 0))
    excess = xp.maximum(problem.counts / (MISFIT_PATCHES * len(problem.least_precision)) - 1, 0)
    return 1 + problem.has_gap * excess * misfit / xp.maximum(noise, 1e-30)


def _hypotheses(size: int, harmonics: int) -> tuple[np.ndarray, np.ndarray]:
    """Prior variances [column, hypothesis], and log probabilities."""
    line, probability = np.repeat(TRENDS, NOISE_LEVELS, axis=0).T
    power = (np.arange(size - LINE) // 2 % harmonics + 1.0) ** -FALL
    waves = np.outer(2 * power / power.sum(), np.full(len(line), SERIES_VARIANCE))
    return np.vstack([np.full(len(line), 1e4), 12 * line, waves]), np.log(probability)
