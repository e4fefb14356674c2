"""Curves as the harmonic model sees them, and its columns.

Arrays are [lane, point]. Like the regression, this runs in a kernel or on NumPy arrays.
"""

from typing import Any, NamedTuple

from aits_jax.compute.batching import Batch
from aits_jax.compute.linear import namespace_of
from aits_jax.compute.regression import harmonic_columns

LINE = 2  # columns before the waves: a constant and a slope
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
    span: Any  # from the epoch to the last point
    stated_noise: Any  # the variance that the errors claim for a point of weight 1


def standardise(batch: Batch, epoch: Any) -> Standardised:
    xp, mask = namespace_of(batch.time), batch.mask.T
    elapsed = xp.where(mask, batch.time.T - epoch[:, None], 0)
    weight, usual_error = weights_of(batch)
    value = xp.where(mask, batch.value.T, 0)
    centre = (weight * value).sum(1) / batch.counts
    value = mask * (value - centre[:, None])
    spread = xp.sqrt((weight * value**2).sum(1) / batch.counts)
    stated = (usual_error / spread) ** 2
    noise = xp.where(stated > 0, stated, LEAST_NOISE)
    scales = centre, spread, elapsed.max(1), noise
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
    line = form.trend * (curves.elapsed / curves.span[:, None] - 0.5)[:, None]
    waves = wave_columns(curves.elapsed, frequency, form.harmonics)
    return xp.concatenate([xp.ones_like(value), line, waves, value], 1)
