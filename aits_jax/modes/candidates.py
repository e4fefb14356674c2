"""Which sinusoid to take out of the residuals next. For use in kernels."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import Batch, over_blocks
from aits_jax.compute.peaks import top_peaks
from aits_jax.compute.regression import harmonic_columns, products_of, regress
from aits_jax.compute.trig_sums import Tile, trig_sums
from aits_jax.modes.sinusoids import CLOSEST, Series, Sinusoids
from aits_jax.search.spurious import CYCLES, SIDEREAL_DAY

OVERSAMPLE = 5
STRETCH = 128  # grid points that share a level of noise when peaks are chosen by contrast
DAYS, YEARS = np.arange(-2, 3) / SIDEREAL_DAY, np.arange(-1, 2) / CYCLES["year"][0]
ALIASES = np.add.outer(DAYS, YEARS).ravel()  # per day
PARTNERS = 8
COMBINATION_BONUS = 5.0  # in log-likelihood
# A wave that the sampling can hardly see must not start with a huge amplitude.
RIDGE = 1e-3


class Candidate(NamedTuple):
    frequency: Array
    amplitude: Array
    phase: Array
    is_combination: Array
    slot: Array  # of the term that it replaces, or else the first free one


def highest_peak(series: Series, strength: Array, by_contrast: Array) -> Array:
    """The frequency of the spectrum's highest peak, or of the highest over its surroundings."""
    width = max(len(strength) * 25 // 8, 6400)  # so that an evenly sampled curve needs one tile
    step, stride = 1 / OVERSAMPLE, (width - 2) / OVERSAMPLE

    def scan(index: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        first = series.lowest + index * stride - step
        sums = trig_sums(series.curve.time, strength, Tile(first, jnp.array(step), width))
        height = jnp.sqrt(sums.real**2 + sums.imag**2).reshape(-1, STRETCH)
        height /= jnp.where(by_contrast, height.mean(1, keepdims=True), 1)
        last = (series.highest - first) / step + 3  # so that a peak at the Nyquist frequency counts
        (place,), (top,) = top_peaks(height.ravel(), 1, last=last)
        return jnp.where(top > best[1], first + place * step, best[0]), jnp.fmax(top, best[1])

    tiles = ((series.highest - series.lowest) // stride).astype(int) + 1
    peak = lax.fori_loop(0, tiles, scan, (series.lowest, jnp.float32(0)))[0]
    return peak.clip(series.lowest, series.highest)


def likeliest(
    series: Series, weight: Array, residuals: Array, terms: Sinusoids, peak: Array
) -> Candidate:
    """The best fit among three explanations of a peak, which from the ground is often an alias.

    It or one of its aliases is a new mode; a combination of earlier terms is missing; or an
    earlier term, whole days away from it, was put on the wrong alias.
    """
    earlier = jnp.where(terms.used, terms.frequency, np.nan)
    days = (earlier + jnp.array([[peak], [-peak]])) * SIDEREAL_DAY / series.span
    suspect = jnp.where(terms.used, abs(days - jnp.round(days)), 1).min(0).argmin()
    aliases = ALIASES * series.span
    groups = peak + aliases, _combinations(earlier, terms.amplitude), earlier[suspect] + aliases
    trials = abs(jnp.hstack(groups))
    group = np.repeat(range(3), [len(each) for each in groups])
    is_combination, replaces = jnp.array(group == 1), jnp.array(group == 2)

    def add(products: Array, block: Batch) -> Array:
        turns = terms.frequency[suspect] * block.time + terms.phase[suspect]
        restored = terms.amplitude[suspect] * harmonic_columns(turns, 1)[1]
        values = (block.value + replaces[:, None] * restored)[:, None]
        columns = jnp.ones_like(values), harmonic_columns(trials[:, None] * block.time, 1), values
        return products + products_of(jnp.hstack(columns) / block.error)

    weighted = series.curve._replace(value=residuals, error=lax.rsqrt(weight))
    products = over_blocks(add, jnp.zeros((4, 4, len(trials))), weighted)
    fits = regress(products, jnp.full((3, 1), RIDGE))
    evidence = COMBINATION_BONUS * is_combination - series.curve.counts / 2 * jnp.log(fits.left)
    in_range = (trials >= series.lowest) & (trials <= series.highest)
    best = jnp.where(in_range, evidence, -np.inf).argmax()
    _, cos, sin = fits.coefficients()[:, best]
    phase = jnp.arctan2(cos, sin) / (2 * np.pi)
    slot = jnp.where(replaces[best], suspect, terms.used.sum())
    return Candidate(trials[best], jnp.hypot(cos, sin), phase, is_combination[best], slot)


def _combinations(frequency: Array, amplitude: Array) -> Array:
    """Of the first terms with the two strongest. Those that are in the model already are NaN."""
    first, second = frequency[lax.top_k(amplitude, 2)[1]]
    sums = abs(frequency[:PARTNERS] + jnp.array([[first], [-first], [second]])).ravel()
    return jnp.where((abs(sums[:, None] - frequency) < CLOSEST).any(1), np.nan, sums)
