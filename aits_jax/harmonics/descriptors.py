"""The numbers that are published of a harmonic fit, each with its standard error.

An error is the root sum of squares of the number's changes under the fit's `deviations`.
"""

from typing import Any

import numpy as np

from aits_jax.compute.batching import Batch
from aits_jax.compute.linear import namespace_of
from aits_jax.compute.regression import differentiated, harmonic_columns
from aits_jax.harmonics.design import LINE, Terms, weights_of
from aits_jax.harmonics.eclipses import measure_eclipse
from aits_jax.harmonics.series import Series

PHASES_PER_HARMONIC = 16  # among which the maximum is first sought
COMPARED = (2, 3)  # the harmonics of r21, r31, phi21 and phi31
MISSED = 1.1  # an eclipse this many times as deep as the series replaces it in `amplitude`

Measured = tuple[Any, Any]  # a value and its error


def describe(
    batch: Batch, terms: Terms, series: Series, harmonics: int
) -> tuple[dict[str, Measured], Any]:
    """Each lane's numbers by column, and which of its points lie in eclipses."""
    amplitude, is_in_eclipse = _amplitude(batch, terms, series, harmonics)
    rows = namespace_of(batch.time).concatenate(
        [series.coefficients[:, None], series.deviations], 1
    )
    found = {
        "amplitude": amplitude,
        "mean": (rows[:, 0, 0], _combined(rows[:, 1:, 0])),
        "slope": (rows[:, 0, 1], _combined(rows[:, 1:, 1])),
    }
    waves = rows[..., LINE:].reshape(*rows.shape[:2], -1, 2 * harmonics)
    for number in range(waves.shape[2]):
        own = _fourier_parameters(waves[:, :, number])
        turns, error = _phase_of_maximum(-terms.faint_sign[:, None, None] * waves[:, :, number])
        period = 1 / terms.frequency[:, number]
        own["time_of_maximum"] = terms.epoch + turns * period, error * period
        for name, (value, error) in own.items():  # NaN in a lane that lacks this frequency
            found[prefix_of(number) + name] = value + 0 * period, error
    return found, is_in_eclipse


def prefix_of(number: int) -> str:
    """Columns for the second frequency start with `f2_`, and so on."""
    return f"f{number + 1}_" if number else ""


def _combined(changes: Any) -> Any:
    return (changes**2).sum(1) ** 0.5


def _fourier_parameters(waves: Any) -> dict[str, Measured]:
    """From [lane, row, column], whose first row is the fit. Phases are those of a sine series."""
    xp, polar = namespace_of(waves), waves[..., 1::2] + 1j * waves[..., ::2]
    amplitude, phase = abs(polar[:, 0]), xp.angle(polar[:, 0])
    # The change of the logarithm: of the amplitude in its real part, and of the phase in the other.
    change = polar[:, 1:] / xp.where(amplitude > 0, polar[:, 0], 1)[:, None]
    change = change * xp.where(amplitude > 0, 1, np.nan)[:, None]
    # A weak harmonic's amplitude is itself uncertain, and its phase is not turned without limit.
    change = change.real + 1j * change.imag / xp.sqrt(1 + (change.imag**2).sum(1))[:, None]
    orders = range(1, polar.shape[2] + 1)
    errors = amplitude * _combined(change.real), _combined(change.imag)
    found = {
        f"{name}_{k}": (values[:, k - 1], error[:, k - 1])
        for name, values, error in zip(
            ("amplitude", "phase"), (amplitude, phase), errors, strict=True
        )
        for k in orders
    }
    ratios, differences = {}, {}
    for k in COMPARED:
        # A harmonic that was not fitted, or was left out, has NaN.
        own = min(k, len(orders)) - 1
        known = xp.where((amplitude[:, own] * amplitude[:, 0] > 0) & (k in orders), 1, np.nan)
        ratio = known * amplitude[:, own] / (known * amplitude[:, 0])
        ratios[f"r{k}1"] = ratio, ratio * _combined((change[..., own] - change[..., 0]).real)
        differences[f"phi{k}1"] = (
            known * ((phase[:, own] - k * phase[:, 0]) % (2 * np.pi)),
            known * _combined((change[..., own] - k * change[..., 0]).imag),
        )
    return found | ratios | differences


def _phase_of_maximum(waves: Any) -> Measured:
    """In turns from 0 to 1: the best of a grid, and then Newton's steps."""
    xp, harmonics = namespace_of(waves), waves.shape[2] // 2
    size = PHASES_PER_HARMONIC * harmonics
    grid = harmonic_columns(np.arange(size) / size, harmonics)
    turns = (waves[:, 0] @ grid).argmax(1) / size
    derived = differentiated(waves)
    curvature = -differentiated(derived[:, 0])
    for _ in range(3):
        at = harmonic_columns(turns[:, None], harmonics)
        slopes, bend = (derived @ at)[..., 0], (curvature * at[..., 0]).sum(1)
        bend = xp.where(bend > 0, bend, np.nan)
        turns = turns + xp.clip(xp.where(bend > 0, slopes[:, 0] / bend, 0), -1 / size, 1 / size)
    return turns % 1 + 0 * bend, _combined(slopes[:, 1:]) / bend


def _amplitude(batch: Batch, terms: Terms, series: Series, harmonics: int) -> tuple[Measured, Any]:
    """From peak to trough of the first frequency's fold, and which points lie in its eclipses."""
    xp, mask, lanes = namespace_of(batch.time), batch.mask.T, np.arange(len(batch.counts))
    own, sign = slice(LINE, LINE + 2 * harmonics), terms.faint_sign[:, None]
    turns = xp.where(mask, batch.time.T - terms.epoch[:, None], 0) * terms.frequency[:, :1]
    model = sign * series.cycle
    peak, trough = xp.where(mask, model, np.inf).argmin(1), xp.where(mask, model, -np.inf).argmax(1)
    spanned = model[lanes, trough] - model[lanes, peak]
    ends = harmonic_columns(xp.stack([turns[lanes, trough], turns[lanes, peak]], 1), harmonics)
    error = _combined(series.deviations[..., own] @ ends @ np.array([1.0, -1.0]))

    # Cycles start at the series' peak, so that an eclipse is not cut in two.
    turns = turns - turns[lanes, peak][:, None]
    eclipse = measure_eclipse(turns, model + sign * series.residuals, weights_of(batch)[0], mask)
    is_missed = eclipse.depth - 2 * eclipse.error > MISSED * spanned
    amplitude = (
        xp.where(is_missed, eclipse.depth, spanned),
        xp.where(is_missed, eclipse.error, error),
    )
    return amplitude, eclipse.is_inside
