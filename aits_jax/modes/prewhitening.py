"""The kernels: take out one peak after another, and then decide which of them to list."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import Batch, curve_kernel, over_blocks
from aits_jax.compute.linear import diagonal
from aits_jax.compute.peaks import top_peaks
from aits_jax.compute.regression import harmonic_columns, products_of, regress
from aits_jax.compute.trig_sums import Tile, trig_sums
from aits_jax.modes.noise import Noise, log_false_alarms, noise_around, trials_at
from aits_jax.modes.sinusoids import (
    Series,
    Sinusoids,
    refitted,
    residuals_of,
    weights_for,
)
from aits_jax.search.spurious import CYCLES, SIDEREAL_DAY

SLOTS = 16, 48, 128
POINTS_PER_TERM = 6  # twice its parameters
OVERSAMPLE = 5
STRETCH = 128  # grid points that share a level of noise when peaks are chosen by contrast
# Peaks that fail are taken out too, since they may be what hides the next. After a few in a row,
# peaks are chosen by contrast, to get past red noise. After a few more the search ends.
BY_HEIGHT, PATIENCE = 3, 5
RETRY_COST = 1.0  # in log false alarms, for each failure just before
PARTNERS = 8  # the first terms, whose sums with the very first and differences from it are expected
EXPECTED_TRIALS = 50
EXPECTED_BONUS = 5.0  # in log-likelihood
ALIASES = np.add.outer(
    np.arange(-2, 3) / SIDEREAL_DAY, np.arange(-1, 2) / CYCLES["year"][0]
).ravel()


class Rule(NamedTuple):
    """Where to search, in cycles per day, what a frequency must pass, and how many are wanted."""

    lowest: Any
    highest: Any
    log_fap: Any
    snr: Any
    most: Any


class Search(NamedTuple):
    """The terms in the order found."""

    terms: Sinusoids
    passed: Any  # whether each was significant when it was found
    failures: Any  # since the last that was
    by_contrast: Any


class Modes(NamedTuple):
    """A curve's terms in its own units, in no order. Amplitudes are NaN in unused slots."""

    frequency: Any
    frequency_err: Any
    amplitude: Any
    amplitude_err: Any
    phase: Any  # in radians, at the epoch
    phase_err: Any
    snr: Any
    mean: Any
    truncated: Any


def prewhiten(batch: Batch, rule: Rule, epoch: Any) -> Modes:
    """For the batcher. Slots are added as they fill, since a fit's cost grows with their cube."""
    lanes = len(batch.counts)
    no_slots, zero = np.zeros((lanes, 0)), np.zeros(lanes)
    terms = Sinusoids(no_slots, no_slots, no_slots, no_slots > 0, zero)
    search = Search(terms, no_slots > 0, zero.astype(int), zero > 0)
    for slots in SLOTS:
        search, is_open = _searched.launch(batch, rule, search, slots=slots)
        if not np.any(np.asarray(is_open)):
            break
    modes = _concluded(batch, rule, search, epoch)
    spare = (0, 0), (0, SLOTS[-1] - slots)
    return jax.tree.map(
        lambda x: np.pad(x, spare, constant_values=np.nan) if x.ndim > 1 else x, modes
    )


def _standardised(curve: Batch, rule: Rule) -> tuple[Series, Array, Array]:
    """The series, and the mean and the scatter that were taken out of it."""
    span = curve.time[curve.counts - 1] - curve.time[0]
    mean = curve.value.sum() / curve.counts
    value = (curve.value - mean) * curve.mask
    scatter = jnp.sqrt(value @ value / curve.counts)
    time = ((curve.time - curve.time[0]) / span - 0.5) * curve.mask
    curve = Batch(time, value / scatter, curve.error / scatter, curve.counts)
    return Series(curve, rule.lowest * span, rule.highest * span, span), mean, scatter


@curve_kernel
def _searched(curve: Batch, rule: Rule, search: Search, *, slots: int) -> tuple[Search, Array]:
    """A search taken as far as its slots allow, and whether it would go on."""
    series = _standardised(curve, rule)[0]
    search = jax.tree.map(lambda x: jnp.pad(x, (0, slots - len(x))) if x.ndim else x, search)

    def is_open(search: Search) -> Array:
        has_points = POINTS_PER_TERM * (search.terms.used.sum() + 1) <= curve.counts
        return has_points & (search.failures < PATIENCE) & (search.passed.sum() < rule.most)

    def goes_on(state: tuple[Search, Array]) -> Array:
        return is_open(state[0]) & ~state[0].terms.used[-1]

    def take_a_peak(state: tuple[Search, Array]) -> tuple[Search, Array]:
        (terms, passed, failures, by_contrast), before = state
        weight, slot = weights_for(series.curve, before), terms.used.sum()
        peak = _highest_peak(series, weight * (before - weight @ before), by_contrast)
        *new, is_expected = _likeliest(series, weight, before, terms, peak)
        new.append(True)
        terms = Sinusoids(
            *(x.at[slot].set(y) for x, y in zip(terms[:-1], new, strict=True)), terms.mean
        )
        terms, fit = refitted(series, weight, terms, tolerance=10, most_steps=6)
        after = residuals_of(series.curve, terms)
        noise = noise_around(terms.frequency[slot], series, weight, terms, after)
        # The newest amplitude is the last column in use, so its pivot allows for all the others.
        distinct = 2 * (terms.amplitude * diagonal(fit.rows)[-slots:])[slot] ** 2
        trials = jnp.where(is_expected, EXPECTED_TRIALS, trials_at(terms.frequency[slot], series))
        passes = log_false_alarms(distinct, noise, trials) + RETRY_COST * failures < rule.log_fap
        passes &= terms.amplitude[slot] >= rule.snr * noise.mean_amplitude
        failures = jnp.where(passes, 0, failures + 1)
        by_contrast |= failures >= BY_HEIGHT
        return Search(terms, passed.at[slot].set(passes), failures, by_contrast), after

    start = search, residuals_of(series.curve, search.terms)
    search = lax.while_loop(goes_on, take_a_peak, start)[0]
    return search, is_open(search)


def _highest_peak(series: Series, strength: Array, by_contrast: Array) -> Array:
    # An evenly sampled curve needs one tile.
    width = int(np.clip(len(strength) * 25 // 8, 6400, 1_638_400))
    step, stride = 1 / OVERSAMPLE, (width - 2) / OVERSAMPLE

    def scan(index: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        first = series.lowest + index * stride - step
        sums = trig_sums(series.curve.time, strength, Tile(first, step, width))
        height = jnp.sqrt(sums.real**2 + sums.imag**2).reshape(-1, STRETCH)
        height /= jnp.where(by_contrast, height.mean(1, keepdims=True), 1)
        (place,), (top,) = top_peaks(height.ravel(), 1, last=(series.highest - first) / step)
        return jnp.where(top > best[1], first + place * step, best[0]), jnp.fmax(top, best[1])

    tiles = ((series.highest - series.lowest) // stride).astype(int) + 1
    return lax.fori_loop(0, tiles, scan, (series.lowest, jnp.float32(0)))[0]


def _likeliest(
    series: Series, weight: Array, residuals: Array, terms: Sinusoids, peak: Array
) -> tuple[Array, Array, Array, Array]:
    """The next term's frequency, amplitude and phase, and whether it is a combination.

    From the ground, the highest peak is often an alias. So it competes with its daily and yearly
    aliases, and with the combinations of earlier terms.
    """
    earlier = jnp.where(terms.used, terms.frequency, np.nan)[:PARTNERS]
    trials = abs(
        jnp.hstack([peak + ALIASES * series.span, earlier + earlier[0], earlier - earlier[0]])
    )
    is_expected = jnp.arange(len(trials)) >= len(ALIASES)
    allowed = (trials >= series.lowest) & (trials <= series.highest)

    def add(products: Array, block: Batch) -> Array:
        waves = harmonic_columns(trials[:, None] * block.time, 1)
        ones, values = (jnp.broadcast_to(x, waves[:, :1].shape) for x in (1.0, block.value))
        return products + products_of(jnp.hstack([ones, waves, values]) / block.error)

    weighted = series.curve._replace(value=residuals, error=lax.rsqrt(weight))
    products = over_blocks(add, jnp.zeros((4, 4, len(trials))), weighted)
    fits = regress(products, jnp.full((3, 1), 1e-3))
    evidence = EXPECTED_BONUS * is_expected - series.curve.counts / 2 * jnp.log(fits.left)
    best = jnp.where(allowed, evidence, -np.inf).argmax()
    _, cos, sin = fits.coefficients()[:, best]
    phase = jnp.arctan2(cos, sin) / (2 * np.pi)
    return trials[best], jnp.hypot(cos, sin), phase, is_expected[best]


@curve_kernel
def _concluded(curve: Batch, rule: Rule, search: Search, epoch: Array) -> Modes:
    """Fit the terms up to the last that passed, and drop some until all deserve to stay."""
    series, mean, scatter = _standardised(curve, rule)
    at_epoch = (epoch - curve.time[0]) / series.span - 0.5

    def fit_and_prune(state: tuple[Sinusoids, Array, Array, Modes]) -> tuple[Any, ...]:
        terms, passed, calm_rounds, _ = state
        weight = weights_for(series.curve, residuals_of(series.curve, terms))
        terms, fit = refitted(series, weight, terms, tolerance=1e-3, most_steps=10)
        left = residuals_of(series.curve, terms)
        noise = lax.map(lambda f: noise_around(f, series, weight, terms, left), terms.frequency)
        drift, across, along = jnp.split(fit.covariance_root()[:, 1:], 3, axis=1)
        # An amplitude that other terms could mimic counts for less.
        distinct = 2 * terms.amplitude**2 / (along**2).sum(0)
        kept = _deserving(series, rule, terms, passed, distinct, noise)

        def error(root: Array) -> Array:
            return jnp.sqrt((root**2).sum(0) * noise.local_power) / 2

        turns = terms.phase + terms.frequency * at_epoch
        modes = Modes(
            frequency=terms.frequency / series.span,
            frequency_err=error(drift) / (2 * np.pi * terms.amplitude * series.span),
            amplitude=jnp.where(terms.used, terms.amplitude * scatter, np.nan),
            amplitude_err=error(along) * scatter,
            phase=2 * np.pi * (turns - jnp.round(turns)),
            phase_err=error(across + at_epoch * drift) / terms.amplitude,
            snr=terms.amplitude / noise.mean_amplitude,
            mean=mean + terms.mean * scatter,
            truncated=search.failures < PATIENCE,
        )
        return (
            terms.only(kept),
            kept,
            jnp.where((kept == terms.used).all(), calm_rounds + 1, 0),
            modes,
        )

    slots = jnp.arange(len(search.passed))
    terms = search.terms.only(slots <= jnp.where(search.passed, slots, -1).max())
    start = terms, search.passed, 0, Modes(*[terms.phase] * 7, mean, False)
    # The second round with the same terms takes its weights from their own residuals.
    return lax.while_loop(lambda state: state[2] < 2, fit_and_prune, start)[-1]


def _deserving(
    series: Series, rule: Rule, terms: Sinusoids, passed: Array, squared: Array, noise: Noise
) -> Array:
    """The terms that are significant, and resolved from stronger ones and from the mean."""
    # A term that passed need only still be there: an alias fades when the true peak is fitted.
    lasts = passed & (squared > 8 * noise.power[:, 0])
    kept = terms.used & (
        lasts
        | (log_false_alarms(squared, noise, trials_at(terms.frequency, series)) < rule.log_fap)
    )
    kept &= (terms.amplitude >= rule.snr * noise.mean_amplitude) & (terms.frequency > 1)
    is_stronger = terms.amplitude > terms.amplitude[:, None]
    kept &= ~(kept & is_stronger & (abs(terms.frequency - terms.frequency[:, None]) < 1)).any(1)
    return kept & ((kept & is_stronger).sum(1) < rule.most)
