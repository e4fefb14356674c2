"""Robust Fourier fits of one curve at several frequencies, which they also refine.

Each pass solves a ridge regression whose prior falls as 1 / harmonic^2, keeps as many harmonics as
have the best evidence, takes a Newton step in frequency, and reweights the points for Student's t.
The first pass weighs all points alike, so that an eclipse is modelled before it can be an outlier.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import Batch, curve_kernel, over_blocks
from aits_jax.compute.elementary import cos_sin, logarithm
from aits_jax.compute.regression import differentiated, products_of, regress, student_weight
from aits_jax.search.design import HARMONICS, ORDER, design

PASSES = 4
FREEDOM = 5.0
FIRST_VARIANCE = 0.1  # of the residuals, before any is known
LEAST_VARIANCE = 1e-5
LONGEST_STEP = 0.15  # turns over the span, in one pass
LEVEL_PRECISION = 1e-3  # of the prior on offsets and the slope


class Folds(NamedTuple):
    """One row for each frequency."""

    frequency: Any
    coefficients: Any  # cos and sin of each harmonic
    variance: Any  # robust, of a residual
    freedom: Any  # points less parameters
    plain: Any  # log evidence for 0 to 16 harmonics, under Gaussian noise
    robust: Any  # the same under the final weights
    penalty: Any  # what the robust model's complexity costs its evidence
    sums: Any  # of `_residual_terms`
    cycles: Any  # normal equations [column, column] of `_longer_cycles` and the residuals


class _State(NamedTuple):
    frequency: Array
    coefficients: Array
    variance: Array
    freedom: Array
    plain: Array
    robust: Array
    penalty: Array


@curve_kernel
def fit_folds(curve: Batch, frequency: Array, limits: Array, *, offsets: int) -> Folds:
    """`curve.error` is relative, about 1. Frequencies stay between the two `limits`."""
    level, lanes, half_span = offsets + 1, len(frequency), -curve.time[0]
    size = level + 2 * HARMONICS
    precision = np.r_[[LEVEL_PRECISION] * level, 2.0 * ORDER**2][:, None]
    ends = level - 1 + 2 * np.arange(HARMONICS + 1)

    def evaluate(block: Batch, state: _State) -> tuple[Array, Array, Array, Array, Array]:
        """The design, the periodic model, its slope in phase, the residuals and their weights."""
        columns = design(block, half_span, state.frequency, offsets)
        turned = differentiated(state.coefficients[:, level:])
        periodic = state.coefficients * (np.arange(size) >= level)
        mixes = jnp.stack([state.coefficients, periodic, jnp.pad(turned, ((0, 0), (level, 0)))], 1)
        whole, model, slope = jnp.moveaxis(mixes @ columns, 1, 0)
        residual = block.value - whole
        weight = student_weight(residual**2 / state.variance[:, None], block.error**2, FREEDOM)
        return columns, model, slope, residual, jnp.where(block.mask, weight, 0)

    def improve(index: Array, state: _State) -> _State:
        def add(total: Array, block: Batch) -> Array:
            columns, _, slope, _, weight = evaluate(block, state)
            weight = jnp.where((index == 0) & block.mask, 1 / block.error**2, weight)
            right = jnp.stack([slope * block.time, block.value + 0 * slope], 1)
            return total + products_of(
                jnp.concatenate([columns, right], 1) * jnp.sqrt(weight)[:, None]
            )

        products = over_blocks(add, jnp.zeros((size + 2, size + 2, lanes)), curve)
        fit = regress(products, precision * state.variance)
        drift, fitted = fit.scores[:, 0], fit.scores[:, 1]
        left = jnp.maximum(fit.total - _running(fit.explained, ends), 1e-12)
        penalty = _running(fit.occam, ends)
        evidence = -curve.counts / 2 * logarithm(left) - penalty
        harmonics = 1 + evidence[1:].argmax(0)
        kept = np.arange(size)[:, None] < level + 2 * harmonics
        information = products[size, size] - (kept * drift**2).sum(0) + 1e-30
        step = (products[size, -1] - (kept * drift * fitted).sum(0)) / information
        reach = LONGEST_STEP / (2 * half_span)
        moved = jnp.clip(state.frequency + jnp.clip(step, -reach, reach), limits[0], limits[1])
        solution = fit.coefficients(kept * (fitted - (moved - state.frequency) * drift))
        freedom = curve.counts - (kept * fit.leverage).sum(0)
        chosen = np.arange(HARMONICS + 1)[:, None] == harmonics
        squares = (chosen * left).sum(0) - (fit.precision * solution**2).sum(0)
        variance = jnp.maximum(squares / jnp.maximum(freedom, 1), LEAST_VARIANCE)
        return _State(
            frequency=moved,
            coefficients=solution.T,
            variance=variance,
            freedom=freedom,
            plain=jnp.where(index == 0, evidence.T, state.plain),
            robust=evidence.T,
            penalty=(chosen * penalty).sum(0),
        )

    zero, none = jnp.zeros(lanes), jnp.zeros((lanes, HARMONICS + 1))
    start = jnp.zeros((lanes, size)), zero + FIRST_VARIANCE, zero, none, none, zero
    state = lax.fori_loop(0, PASSES, improve, _State(frequency, *start))

    def describe(totals: tuple[Array, Array], block: Batch) -> tuple[Array, Array]:
        _, model, slope, residual, weight = evaluate(block, state)
        turns = state.frequency[:, None] * block.time
        scaled = residual * lax.rsqrt(state.variance[:, None] * block.error**2)
        terms = _residual_terms(turns, model, scaled)
        # Gentler than the fit's own weights, since unequal eclipses show as large residuals.
        root = jnp.sqrt(jnp.sqrt(jnp.where(block.mask, weight / block.error**2, 0)))
        columns = jnp.stack([*_longer_cycles(turns, model, slope), residual], 1) * root[:, None]
        return totals[0] + jnp.where(block.mask, terms, 0).sum(-1).T, totals[1] + products_of(
            columns
        )

    sums, cycles = over_blocks(
        describe, (jnp.zeros((lanes, 13)), jnp.zeros((14, 14, lanes))), curve
    )
    fields = state._replace(coefficients=state.coefficients[:, level:])._asdict()
    return Folds(**fields, sums=sums, cycles=cycles.T)


def robust_evidence(folds: Folds, count: int) -> np.ndarray:
    """The log evidence under Student's t, but for a constant."""
    return -folds.sums[:, 0] - count / 2 * np.log(folds.variance) - folds.penalty


def _running(terms: Array, ends: np.ndarray) -> Array:
    return (np.arange(len(terms)) <= ends[:, None]).astype(float) @ terms


def _residual_terms(turns: Array, model: Array, scaled: Array) -> Array:
    """What `features` needs to know of the residuals and of the phases' coverage."""
    soft = scaled * lax.rsqrt(1 + scaled**2 / 9)
    faint, bright = jnp.maximum(model, 0) ** 2, jnp.minimum(model, 0) ** 2
    cos, sin = cos_sin(turns)
    deviance = (FREEDOM + 1) / 2 * logarithm(1 + scaled**2 / FREEDOM)
    terms = [deviance, soft**2, soft**3, soft * jnp.roll(soft, 1, -1), scaled**2]
    terms += [faint, faint * soft**2, bright, bright * soft**2]
    return jnp.stack([*terms, cos, sin, cos * cos - sin * sin, 2 * cos * sin])


def _longer_cycles(turns: Array, model: Array, slope: Array) -> list[Array]:
    """Ways for the true period to be twice (nine columns) or three times (four) this one."""
    (c1, s1), (c3, s3), (c, s) = cos_sin(turns / 2), cos_sin(1.5 * turns), cos_sin(turns / 3)
    dip = jnp.maximum(model, 0)
    shapes = [dip * c1, dip * s1, slope * c1, slope * s1, c1, s1, c3, s3]
    return [*shapes, 1 + 0 * c1, dip * c, dip * s, c, s]
