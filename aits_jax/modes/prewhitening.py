"""The kernels: take out one peak after another, and then decide which of them to list."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import Batch, curve_kernel
from aits_jax.compute.linear import diagonal
from aits_jax.modes.candidates import Candidate, highest_peak, likeliest
from aits_jax.modes.noise import Noise, log_false_alarms, noise_around, trials_at
from aits_jax.modes.sinusoids import (
    PRECISION,
    Series,
    Sinusoids,
    linearised,
    refitted,
    residuals_of,
    weights_for,
)

SLOTS = 20, 40, 64, 128
POINTS_PER_TERM = 6  # twice its parameters
# Peaks that fail are taken out too, since they may be what hides the next. After a few in a row,
# peaks are chosen by contrast, to get past red noise. After a few more the search ends.
BY_HEIGHT, PATIENCE = 3, 5
PLAIN = 20.0  # a peak of this power over the residuals' white level counts as half a failure
RETRY_COST = 1.0  # in log false alarms, for each failure just before
COMBINATION_TRIALS = 50
FADED = 8.0  # of power over the noise, which is a signal-to-noise ratio of 3.2


class Plan(NamedTuple):
    """What the kernels are told of each curve."""

    centre: Any  # of its values
    scatter: Any
    epoch: Any
    lowest: Any  # frequency, per day
    highest: Any
    log_fap: Any  # what a term must pass
    snr: Any
    max_count: Any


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
    blended: Any  # 1 if a significant term was dropped for lying too near it
    mean: Any
    truncated: Any

    @classmethod
    def filled(cls, value: float, slots: int) -> "Modes":
        return cls._make([*np.full((len(cls._fields) - 2, slots), value), value, False])


def prewhiten(batch: Batch, plan: Plan) -> Modes:
    """For the batcher. Slots are added as they fill, since a fit's cost grows with their cube."""
    lanes = len(batch.counts)
    no_slots, zero = np.zeros((lanes, 0)), np.zeros(lanes)
    terms = Sinusoids(no_slots, no_slots, no_slots, no_slots > 0, zero)
    search = Search(terms, no_slots > 0, zero, zero > 0)
    for slots in SLOTS:
        search, is_open = _searched.launch(batch, plan, search, slots=slots)
        if not np.any(np.asarray(is_open)):
            break
    truncated = np.asarray(is_open) | (np.asarray(search.failures) == 0)
    # The failures after the last term that passed are dropped, and their slots with them.
    needed = (np.asarray(search.passed) * np.arange(1, slots + 1)).max(1)
    slots = next(size for size in SLOTS if size >= needed.max())
    terms, passed = jax.tree.map(
        lambda x: x[:, :slots] if x.ndim > 1 else x, jax.device_get(search[:2])
    )
    modes = _concluded(batch, plan, terms, passed, needed)._replace(truncated=truncated)
    spare = np.full((lanes, SLOTS[-1] - slots), np.nan)
    return jax.tree.map(lambda x: np.hstack([x, spare]) if x.ndim > 1 else x, modes)


def _standardised(curve: Batch, plan: Plan) -> Series:
    span = curve.time[curve.counts - 1] - curve.time[0]
    time = (curve.time - curve.time[0]) / span - 0.5
    value = (curve.value - plan.centre) / plan.scatter
    curve = Batch(time * curve.mask, value * curve.mask, curve.error / plan.scatter, curve.counts)
    return Series(curve, plan.lowest * span, plan.highest * span, span)


@curve_kernel
def _searched(curve: Batch, plan: Plan, search: Search, *, slots: int) -> tuple[Search, Array]:
    """A search taken as far as its slots allow, and whether it would go on."""
    series = _standardised(curve, plan)
    search = jax.tree.map(lambda x: jnp.pad(x, (0, slots - len(x))) if x.ndim else x, search)

    def is_open(search: Search) -> Array:
        has_points = POINTS_PER_TERM * (search.terms.used.sum() + 1) <= curve.counts
        return has_points & (search.failures < PATIENCE) & (search.passed.sum() < plan.max_count)

    def goes_on(state: tuple[Search, Array, Array]) -> Array:
        search, _, steps = state
        # A replaced term fills no slot, so the steps need a limit of their own.
        return is_open(search) & ~search.terms.used[-1] & (steps < 3 * slots)

    def take_a_peak(state: tuple[Search, Array, Array]) -> tuple[Search, Array, Array]:
        search, before, steps = state
        weight = weights_for(series.curve, before)
        peak = highest_peak(series, weight * (before - weight @ before), search.by_contrast)
        new = likeliest(series, weight, before, search.terms, peak)
        terms, passed, last = _appended(search, new)
        terms, fit = refitted(series, weight, terms, tolerance=10, most_steps=6)
        after = residuals_of(series.curve, terms)

        frequency, amplitude = terms.frequency[last], terms.amplitude[last]
        noise = noise_around(frequency, series, weight, terms, after)
        # The newest amplitude is the last column in use, so its pivot allows for all the others.
        distinct = 2 * (amplitude * diagonal(fit.rows)[last - slots]) ** 2
        trials = jnp.where(new.is_combination, COMBINATION_TRIALS, trials_at(frequency, series))
        log_fap = log_false_alarms(distinct, noise, trials) + RETRY_COST * search.failures
        passes = (log_fap < plan.log_fap) & (amplitude >= plan.snr * noise.mean_amplitude)
        is_plain = distinct * curve.counts / 4 > PLAIN * jnp.maximum(fit.left, PRECISION**2)
        failures = jnp.where(passes, 0, search.failures + jnp.where(is_plain, 0.5, 1))
        by_contrast = search.by_contrast | (failures >= BY_HEIGHT)
        return Search(terms, passed.at[last].max(passes), failures, by_contrast), after, steps + 1

    start = search, residuals_of(series.curve, search.terms), jnp.array(0)
    search = lax.while_loop(goes_on, take_a_peak, start)[0]
    return search, is_open(search)


def _appended(search: Search, new: Candidate) -> tuple[Sinusoids, Array, Array]:
    """The terms with the new one last, which of them have passed, and the new one's slot."""
    terms, slots = search.terms, jnp.arange(len(search.passed))
    last = jnp.maximum(terms.used.sum() - 1, new.slot)
    # Those after a replaced term close the gap.
    order = jnp.where(slots == last, new.slot, slots + ((slots >= new.slot) & (slots < last)))
    columns = zip(terms[:3], new[:3], strict=True)
    frequency, amplitude, phase = (column[order].at[last].set(own) for column, own in columns)
    return (
        Sinusoids(frequency, amplitude, phase, slots <= last, terms.mean),
        search.passed[order],
        last,
    )


@curve_kernel
def _concluded(curve: Batch, plan: Plan, terms: Sinusoids, passed: Array, count: Array) -> Modes:
    """Fit the first `count` terms, and drop some until all deserve to stay."""
    series, scatter = _standardised(curve, plan), plan.scatter
    at_epoch = (plan.epoch - curve.time[0]) / series.span - 0.5

    def fit_and_prune(state: tuple[Sinusoids, Array, Array, Modes]) -> tuple[Any, ...]:
        terms, passed, calm_rounds, before = state
        weight = weights_for(series.curve, residuals_of(series.curve, terms))
        terms = refitted(series, weight, terms, tolerance=1e-3, most_steps=10)[0]
        fit = linearised(series.curve, weight, terms, held=jnp.zeros_like(passed))
        left = residuals_of(series.curve, terms)
        noise = lax.map(lambda f: noise_around(f, series, weight, terms, left), terms.frequency)
        drift, across, along = jnp.split(fit.covariance_root()[:, 1:], 3, axis=1)
        # An amplitude that other terms could mimic counts for less.
        distinct = 2 * terms.amplitude**2 / (along**2).sum(0)
        significant = _significant(series, plan, terms, passed, distinct, noise)
        kept, blended = _pruned(terms, significant, passed, plan.max_count)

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
            blended=jnp.maximum(before.blended, blended),
            mean=plan.centre + terms.mean * scatter,
            truncated=jnp.array(False),  # which only the search knows
        )
        calm_rounds = jnp.where((kept == terms.used).all(), calm_rounds + 1, 0)
        return terms.only(kept), passed | significant | blended, calm_rounds, modes

    terms = terms.only(jnp.arange(len(passed)) < count)
    start = terms, passed, jnp.array(0), Modes.filled(0.0, len(passed))
    # The second round with the same terms takes its weights from their own residuals.
    return lax.while_loop(lambda state: state[2] < 2, fit_and_prune, start)[-1]


def _significant(
    series: Series, plan: Plan, terms: Sinusoids, passed: Array, distinct: Array, noise: Noise
) -> Array:
    """A term that has passed need only still be there: an alias fades once its peak is fitted."""
    lasts = passed & (distinct > FADED * noise.power[:, 0])
    passes = log_false_alarms(distinct, noise, trials_at(terms.frequency, series)) < plan.log_fap
    return terms.used & (lasts | passes) & (terms.amplitude >= plan.snr * noise.mean_amplitude)


def _pruned(
    terms: Sinusoids, significant: Array, passed: Array, most: Array
) -> tuple[Array, Array]:
    """The terms to keep for the next round, and those that take the place of a significant one.

    Terms within a cycle of each other make each other look uncertain, so the weaker go first.
    """
    outshone_by = terms.used & (terms.amplitude > terms.amplitude[:, None])  # [term, other]
    is_near = terms.used[:, None] & (abs(terms.frequency - terms.frequency[:, None]) < 1)
    hidden_by = outshone_by & is_near
    hidden_by &= ~hidden_by.any(1)
    kept = significant & (terms.frequency > 1)
    kept &= (outshone_by & kept).sum(1) < most
    blended = (hidden_by & (passed | significant)[:, None]).any(0)
    return jnp.where(hidden_by.any(), terms.used & ~hidden_by.any(1), kept), blended
