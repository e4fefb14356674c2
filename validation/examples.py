"""The ranker's training examples: real stars, thinned copies, and simulations."""

from typing import NamedTuple

import numpy as np

import aits_jax as aits
from validation import signals
from validation.catalogues import catalogue
from validation.signals import log_uniform
from validation.stars import ks_stars

SIMULATED = {"any": 15000, "star": 8000}
DOUBLE_MODE, INFRARED = 1500, 2500
FEWEST_CYCLES = 5  # in which a simulated signal must be seen near each of its extremes


class Example(NamedTuple):
    kind: str
    star: int  # examples made from one star share this
    bands: list
    periods: tuple  # any of these is right
    min_period: float = 0.05


def training_examples(data, seed=0):
    rng, cadences, shapes = np.random.default_rng(seed), [], []
    for name in ("crts_south", "ogle4_lmc_cep"):
        survey, objects = catalogue(data, name, held_out=False)
        for curve, (_, row) in zip(survey, objects.iterrows(), strict=True):
            time, mag, magerr = columns = curve.points.curve(0)
            if not row.period > 0 or curve.span > 1e4 or len(curve) < 40:
                continue
            star, periods = len(cadences), (row.period, row.get("period2", np.nan))
            cadences.append(time - time[0])
            limit = rng.choice(
                [0.05, 0.02, row.period * rng.uniform(0.3, 0.9)], p=[0.65, 0.3, 0.05]
            )
            yield Example(row.label, star, [columns], periods, limit)
            if row.label in ("EA", "EW_EB", "RRab", "RRc"):
                # A binary is as likely backwards as forwards.
                kept, sign = (
                    np.flatnonzero(rng.random(len(time)) < 0.75),
                    -1 if "E" in row.label else 1,
                )
                copy = (sign * time[kept][::sign], mag[kept][::sign], magerr[kept][::sign])
                yield Example("copy", star, [copy], periods)
            if rng.random() < 0.45:
                kept = np.sort(rng.permutation(len(time))[: int(log_uniform(rng, 35, 150))])
                yield Example("thinned", star, [(time[kept], mag[kept], magerr[kept])], periods)
            fit = aits.harmonic_fit(curve, 1 / row.period, 14 if row.label == "EA" else 7)
            if fit.r2 > 0.9 and len(curve) > 180 and fit.amplitudes.sum() < 1.5 * np.ptp(mag):
                shapes.append(
                    (star, signals.fourier(fit.amplitudes, fit.phases - np.pi / 2), row.period)
                )
    for kind, count in SIMULATED.items():
        for _ in range(count):
            real = rng.random() < 0.3
            time = cadences[rng.integers(len(cadences))] if real else signals.invented_cadence(rng)
            if example := simulated(rng, kind, time, shapes):
                yield example
    for _ in range(DOUBLE_MODE):
        real = rng.random() < 0.5
        yield double_mode(
            rng, cadences[-rng.integers(1000)] if real else signals.invented_cadence(rng)
        )
    for star in ks_stars(data, rng, INFRARED, mix=[0.5, 0.07, 0.08, 0, 0.35, 0, 0, 0]):
        yield Example("Ks", rng.integers(10**6), [star.curve], (star.period,), 0.02)


def double_mode(rng, time):
    """Half nearly repeat after a few cycles of both modes, which is not the period wanted."""
    near = rng.choice([3 / 4, 4 / 5, 5 / 7, 7 / 10, 8 / 11, 7 / 9, 5 / 8]) + rng.normal(0, 1e-4)
    ratio, first = near if rng.random() < 0.5 else rng.uniform(0.6, 0.85), log_uniform(rng, 0.1, 5)
    one, two = (
        size * np.sin(2 * np.pi * (time / period + rng.random()))
        for size, period in zip(
            rng.permutation([1, rng.uniform(0.15, 1)]), (first, first * ratio), strict=True
        )
    )
    signal = one + two + rng.uniform(-0.3, 0.3) * (one + two) ** 2
    bands = [(time, *signals.measured(rng, signal, log_uniform(rng, 0.02, 0.3)))]
    return Example("double mode, rough", -1 - rng.integers(10**6), bands, (first, first * ratio))


def simulated(rng, kind, time, shapes):
    gaps, star = np.diff(time), -1 - rng.integers(10**6)
    shortest = 5 * gaps.min() if np.median(gaps) < 1.01 * gaps.min() < 0.05 else 0.021
    longest = min(np.ptp(time) / 2, 900)
    if kind == "any":
        name, shape = signals.any_shape(rng)
        # Half lie where real stars would tempt the ranker to double the period.
        low, high = (shortest, longest) if rng.random() < 0.5 else (max(shortest, 0.1), 1.0)
        kind, period = name, log_uniform(rng, low, high)
    elif rng.random() < 0.15:
        kind, shape, period = "contact", signals.contact_binary(rng), log_uniform(rng, 0.22, 0.8)
    else:
        star, shape, period = shapes[rng.integers(len(shapes))]
        kind, period = "transplanted", min(period * rng.uniform(0.95, 1.05), longest)
    noise, start = log_uniform(rng, 0.02, 0.8), rng.random()
    spread, blemish = shape(np.arange(500) / 500).std(), rng.random() < 0.35
    seen, middle = shape(time / period + start), np.ptp(shape(np.arange(500) / 500)) / 2
    sides = seen > seen.min() + middle, seen < seen.max() - middle
    if (
        min(len(set(time[side] // min(period, np.ptp(time) / 50))) for side in sides)
        < FEWEST_CYCLES
    ):
        return None
    n_bands = rng.integers(2, 6) if rng.random() < 0.12 and len(time) < 150 else 1
    together, bands = rng.random() < 0.5, []
    for band in range(n_bands):
        own = time + 0.001 * band if together else time[band::n_bands]
        lag, gain = (band > 0) * rng.normal(0, [0.012, 0.3])
        signal = np.exp(gain) * shape(own / period + start + lag) / spread
        values, errors = signals.measured(rng, signal, noise)
        bands.append((own, signals.blemished(rng, own, values) if blemish else values, errors))
    kind = f"{kind}, rough" if blemish or noise > 0.3 else kind
    limit = max(min(0.05, period / 1.5, log_uniform(rng, 0.02, 1)), 0.02, 0.4 * shortest)
    return Example(kind, star, bands, (period,), limit)
