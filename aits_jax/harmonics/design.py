"""Curves as the harmonic model sees them, and its columns.

Arrays are [lane, point]. Like the regression, this runs in a kernel or on NumPy arrays.
"""

from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.batching import Batch
from aits_jax.compute.linear import namespace_of
from aits_jax.compute.regression import harmonic_columns

LINE = 2  # columns before the waves: a constant and a slope
UNRESOLVED = 0.25  # cycles over the span
LEAST_NOISE = 1e-4  # of the values' variance, for a curve without errors


class Form(NamedTuple):
    """What a harmonic model has, besides its frequencies."""

    harmonics: int
    trend: bool = True

    def n_coefficients(self, n_frequencies: Any) -> Any:
        return 2 * self.harmonics * n_frequencies + 1 + self.trend


class Terms(NamedTuple):
    """What is fitted to each lane. A frequency of NaN is left out."""

    frequency: Any  # [lane, frequency]
    start: Any  # the earliest time of its object
    epoch: Any
    faint_sign: Any  # 1 for magnitudes, -1 for fluxes


class Standardised(NamedTuple):
    """Values of weighted mean 0 and variance 1. Weights average 1, and are 0 in the padding."""

    elapsed: Any  # since the epoch
    value: Any
    weight: Any
    mask: Any
    centre: Any
    spread: Any
    start: Any  # likewise since the epoch
    span: Any  # from the start to the last point
    stated_noise: Any  # the variance that the errors claim for a point of weight 1


def standardise(batch: Batch, terms: Terms) -> Standardised:
    xp, mask = namespace_of(batch.time), batch.mask.T
    elapsed = xp.where(mask, batch.time.T, terms.start[:, None]) - terms.epoch[:, None]
    weight, usual_error = weights_of(batch)
    value = xp.where(mask, batch.value.T, 0)
    centre = (weight * value).sum(1) / batch.counts
    value = mask * (value - centre[:, None])
    spread = xp.sqrt((weight * value**2).sum(1) / batch.counts)
    stated = (usual_error / spread) ** 2
    noise = xp.where(stated > 0, stated, LEAST_NOISE)
    start = terms.start - terms.epoch
    scales = centre, spread, start, elapsed.max(1) - start, noise
    return Standardised(elapsed, value / spread[:, None], weight, mask, *scales)


def weights_of(batch: Batch) -> tuple[Any, Any]:
    """Weights that average 1, and the error of a point of that weight (0 if there are none)."""
    xp, mask, first = namespace_of(batch.time), batch.mask.T, batch.error[0]
    has_errors = mask & (first > 0)[:, None]
    weight = xp.where(has_errors, (first[:, None] / batch.error.T) ** 2, mask)
    usual = weight.sum(1) / batch.counts
    return weight / usual[:, None], first / xp.sqrt(usual)


def wave_columns(elapsed: Any, frequency: Any, harmonics: int) -> Any:
    """[lane, column, point]: cos and sin of each harmonic of the first frequency, then the next."""
    xp = namespace_of(elapsed)
    turns = xp.where(frequency > 0, frequency, 0)[:, :, None] * elapsed[:, None]
    return harmonic_columns(turns, harmonics).reshape(len(elapsed), -1, elapsed.shape[1])


def design_of(curves: Standardised, frequency: Any, form: Form) -> Any:
    """[lane, column, point]: a constant, a line from -1/2 to 1/2, the waves, and the values."""
    xp, value = namespace_of(curves.value), curves.value[:, None]
    share = (curves.elapsed - curves.start[:, None]) / curves.span[:, None]
    line = form.trend * (share[:, None] - 0.5)
    waves = wave_columns(curves.elapsed, frequency, form.harmonics)
    if frequency.shape[1] > 1:
        waves = waves * ~_is_repeated(frequency * curves.span[:, None], form.harmonics)[..., None]
    return xp.concatenate([xp.ones_like(value), line, waves, value], 1)


def _is_repeated(cycles: Any, harmonics: int) -> Any:
    """For each wave's column, whether the span is too short to tell it from an earlier frequency's.

    A list of frequencies often includes the harmonics of its first, which would split their power.
    """
    owner = np.arange(cycles.shape[1]).repeat(harmonics)
    each = cycles[:, owner] * np.tile(np.arange(1, harmonics + 1), cycles.shape[1])
    is_near = abs(each[:, :, None] - each[:, None]) < UNRESOLVED
    return (is_near & (owner[:, None] > owner)).any(2).repeat(2, 1)
