"""The noise around a frequency, from the residuals' spectrum, and a peak's significance in it."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compute.trig_sums import Tile, trig_sums
from aits_jax.modes.sinusoids import PRECISION, Series, Sinusoids

WIDTH, STEP = 1280, 1 / 3
OFFSETS = (np.arange(WIDTH) - WIDTH // 2) * STEP
# Half-widths, in cycles over the span. Within its limits the wide box reaches 1 per day each way,
# or further if it would hold too few independent frequencies.
FEWEST_IN_BOX = 50
WIDE_BOX = 25.0, 200.0
NARROW_BOXES = np.array([40.0, 10.0])
HUMP = 2.0  # standard errors by which a narrow box must exceed the wide one to count


class Noise(NamedTuple):
    """An entry for the wide box, and one for each narrow box."""

    mean_amplitude: Array  # in the wide box alone
    power: Array  # the mean squared amplitude that noise gives a sinusoid
    freedom: Array  # how many independent frequencies that is measured from
    is_raised: Array

    @property
    def local_power(self) -> Array:
        return (self.power * self.is_raised).max(-1)


def noise_around(
    frequency: Array, series: Series, weight: Array, terms: Sinusoids, residuals: Array
) -> Noise:
    def amplitudes(strength: Array, centre: Array) -> Array:
        tile = Tile(centre + OFFSETS[0], jnp.array(STEP), WIDTH)
        return abs(trig_sums(series.curve.time, strength, tile))

    # Gaps tie neighbouring frequencies together, and uneven times tie all of them a little.
    window, scattered = amplitudes(weight, 0 * frequency) ** 2, weight @ weight
    far = jnp.minimum(window[: WIDTH // 4].mean(), scattered)
    tied_width = (window - far).sum() * STEP
    wide = jnp.maximum(series.span, FEWEST_IN_BOX / 2 * tied_width).clip(*WIDE_BOX)
    # A box is centred on its peak, so that a slope in the noise does not make it too quiet.
    reach = jnp.r_[wide, NARROW_BOXES].clip(max=jnp.minimum(wide, frequency))[:, None]
    boxes = reach >= abs(OFFSETS)
    boxes = boxes / boxes.sum(1, keepdims=True)
    mean = (2 * boxes @ amplitudes(weight * residuals, frequency)).clip(PRECISION)

    # The fit has taken some of the noise with it: three values for each term.
    near = boxes @ window
    inside = (terms.used & (abs(terms.frequency - frequency) <= reach)).sum(1)
    overall = (3 * terms.used.sum() + 1) / series.curve.counts
    taken = 1.5 * inside * (near - far) + overall * far / scattered
    independent = 1 / (near + scattered)
    freedom = jnp.maximum(independent * (1 - taken), 1)
    power = 4 / np.pi * mean**2 * independent / freedom
    is_raised = (power > power[0] * (1 + HUMP / freedom**0.5)).at[0].set(True)
    return Noise(mean[0], power, freedom, is_raised)


def trials_at(frequency: Array, series: Series) -> Array:
    """How many independent frequencies a peak must be the best of.

    Half of the false alarms are shared evenly over the range, and half evenly among its octaves.
    """
    by_octave = frequency * jnp.log(series.highest / series.lowest)
    return 2 / (1 / (series.highest - series.lowest) + 1 / by_octave)


def log_false_alarms(squared_amplitude: Array, noise: Noise, trials: Array) -> Array:
    """The logarithm of the number of peaks this high that noise would leave among the trials.

    The peak must stand out of the wide box, and out of any hump of noise that it sits on. Ground
    surveys have those wherever the sampling repeats slow noise.
    """
    height = squared_amplitude[..., None] / noise.power
    # A mean amplitude is a little less certain than a mean power.
    freedom = 0.9 * noise.freedom
    trials = jnp.minimum(trials[..., None], np.r_[np.inf, 2 * NARROW_BOXES])
    # Peaks also rise between independent frequencies, the more so the higher they are.
    peaks = jnp.log(trials * (1 + height.clip(max=30)) ** 0.5)
    each = peaks - freedom * jnp.log1p(height / freedom)
    return jnp.where(noise.is_raised, each, -np.inf).max(-1)
