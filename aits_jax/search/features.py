"""What the ranker sees of each candidate.

Only the period, the fold's shape and how well it fits: no brightness, amplitude, error size, band,
date or span, by which a survey could be told.
"""

import numpy as np

from aits_jax.compute.linear import diagonal
from aits_jax.compute.regression import EXCLUDED, regress
from aits_jax.search.design import HARMONICS
from aits_jax.search.folds import Folds, robust_evidence
from aits_jax.search.pooling import Pooled

MULTIPLES = np.array([1, 2, 3])
MOST_SORTED = 2000  # points
EXTREME_SHARES = (0.025, 0.06, 0.15)
ORDERS = np.arange(1, HARMONICS + 1)
PHASES = 128
WAVES = np.exp(2j * np.pi * np.outer(ORDERS, np.arange(PHASES) / PHASES))
# Phases from the faintest one at which the shape is read: densest where an eclipse would be.
SAMPLED = np.array([-48, -36, -26, -18, -12, -7, -4, -2, 2, 4, 7, 12, 18, 26, 36, 48, 58, 64, 70])
NESTED = [0, 1, 2, 3, 4, 6, 10, 16]
LOG_PERIODS = np.log([0.05, 0.1, 0.14, 0.18, 0.22, 0.27, 0.33, 0.42, 0.55, 0.75, 1.2, 3, 10, 100])
# Groups of `folds._longer_cycles`: depth, timing, slow waves, faster waves, a triple period.
GROUPS = ([0, 1], [2, 3], [4, 5], [0, 1, 4, 5, 6, 7], list(range(8)), [9, 10, 11, 12])
IN_GROUP = np.array([[[column in group] for group in GROUPS] for column in range(13)])


def features(folds: Folds, curve: Pooled) -> np.ndarray:
    """[candidate, feature]."""
    count = len(curve.time)
    parts = [_period(folds, curve.span), _fit(folds, count), _shape(folds), _cycles(folds, count)]
    parts += [_strings(folds, curve), _extremes(folds, curve)]
    return np.nan_to_num(np.column_stack([column for part in parts for column in part]))


def _period(folds: Folds, span: float) -> list[np.ndarray]:
    log_period = -np.log(folds.frequency)
    steps = np.tanh((log_period[:, None] - LOG_PERIODS) / np.gradient(LOG_PERIODS))
    return [steps, 1 / (1 + folds.frequency * span / 3)]


def _fit(folds: Folds, count: int) -> list[np.ndarray]:
    _, square, cube, lagged, raw, faint, at_faint, bright, at_bright, *window = folds.sums.T / count
    scores = np.column_stack([robust_evidence(folds, count), folds.plain[:, 1:].max(1)])
    behind = scores.max(0) - scores
    nested = [each[:, NESTED] - each.max(1, keepdims=True) for each in (folds.plain, folds.robust)]
    return [
        np.log1p(behind / 2),
        np.log1p(20 * behind / count),
        np.minimum(behind, 20) / 10,
        *(np.log1p(-each / 2) for each in nested),
        np.log1p(-nested[1][:, :4] * 20 / count),
        np.log(np.maximum(folds.variance, 1e-3)),
        np.log(folds.variance / folds.variance.min()),
        np.log(np.clip(folds.freedom, 5, 500)),
        np.log1p(np.maximum(count - folds.freedom, 0)),
        np.arcsinh(cube),
        lagged / (square + 1e-9),
        np.log((raw + 0.01) / (square + 0.01)),
        np.log((at_faint / (faint + 1e-9) + 0.01) / (square + 0.01)),
        np.log((at_bright / (bright + 1e-9) + 0.01) / (square + 0.01)),
        np.log((faint + 1e-3) / (bright + 1e-3)),
        np.hypot(*window[:2]),
        np.hypot(*window[2:]),
    ]


def _shape(folds: Folds) -> list[np.ndarray]:
    series = folds.coefficients[:, ::2] - 1j * folds.coefficients[:, 1::2]
    size = np.sqrt((abs(series) ** 2).sum(1, keepdims=True) / 2) + 1e-9
    series = series / size
    profile = (series @ WAVES).real
    faintest = profile.argmax(1)[:, None]
    # Phases against the first harmonic's tell a contact binary's sharp minima from a pulsator.
    turned = series[:, 1:4] * np.exp(-1j * np.angle(series[:, :1]) * ORDERS[1:4])
    noise = np.sqrt(2 * folds.variance / np.maximum(folds.freedom, 1))[:, None] / size
    parts = np.hstack([turned.real, turned.imag])
    power = abs(series) ** 2 / 2
    return [
        np.log(size + 0.01),
        np.take_along_axis(profile, (faintest + SAMPLED) % PHASES, 1),
        profile.max(1),
        profile.min(1),
        (profile**3).mean(1),
        (profile.argmin(1) - faintest[:, 0]) % PHASES / PHASES,
        np.arcsinh(10 * parts),
        np.arcsinh(parts / noise / 2),
        np.log(np.maximum(noise, 0.003)),
        np.log(power[:, :6] + 1e-3),
        np.log(np.column_stack([power[:, ORDERS % k > 0].sum(1) for k in (2, 3)]) + 1e-4),
        np.log(np.column_stack([power[:, k:].sum(1) for k in (4, 8)]) + 1e-4),
        np.log(np.abs(np.diff(profile, axis=1)).sum(1) / (np.ptp(profile, axis=1) + 1e-9) + 0.1),
    ]


def _cycles(folds: Folds, count: int) -> list[np.ndarray]:
    """How surely, and by how much, a longer cycle would fit better."""
    products = np.nan_to_num(folds.cycles.T)[:, :, None]
    precision = np.where(IN_GROUP, 1e-3 * diagonal(products)[:-1] + 1e-9, EXCLUDED)
    fit = regress(products, precision)
    share = np.clip(fit.explained.sum(0) / (fit.total + 1e-12), 0, 0.999).T
    surprise = -np.maximum(folds.freedom, 1)[:, None] * np.log1p(-share)
    return [np.log1p(surprise / 2), np.sqrt(share), np.log(share * folds.variance[:, None] + 1e-4)]


def _strings(folds: Folds, curve: Pooled) -> list[np.ndarray]:
    """Steps between neighbours in phase, at each multiple. They see edges too sharp for the fit."""
    count = len(curve.time)
    chosen = (
        np.random.default_rng(0).permutation(count)[:MOST_SORTED] if count > MOST_SORTED else ...
    )
    time, value = curve.time[chosen], curve.value[chosen].astype(np.float32)
    turns = (folds.frequency[:, None] / MULTIPLES)[..., None] * time
    order = np.argsort((turns - np.floor(turns)).astype(np.float32))
    step = abs(np.diff(value[order]))
    # Neighbours from one cycle agree at any period.
    counted = abs(np.diff(time[order])) * folds.frequency[:, None, None] > 0.5
    number = counted.sum(-1)
    lengths = [
        np.log((np.vecdot(measure, counted.astype(np.float32)) + 1) / (number + 1) + 1e-3)
        for measure in (np.sqrt(step), step, step**2)
    ]
    behind = [np.log1p(10 * (each - each.min())) for each in lengths]
    longer = [np.arcsinh(10 * (each[:, 1:] - each[:, :1])) for each in lengths]
    return [*behind, *longer, lengths[1][:, 0], number[:, :2] / len(time)]


def _extremes(folds: Folds, curve: Pooled) -> list[np.ndarray]:
    """How closely the faintest points, and the brightest, gather in phase at several periods."""
    order, columns = np.argsort(curve.value), []
    counts = np.clip(np.multiply(EXTREME_SHARES, len(order)).astype(int), [3, 5, 8], [20, 48, 120])
    counts = np.minimum(counts, len(order))
    frequencies = folds.frequency[:, None, None] * np.array([[1 / 3], [1 / 2], [1], [2], [6]])
    for extreme in (order[::-1], order):
        turns = frequencies * curve.time[extreme[: counts[-1]]]
        angle = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)
        cos, sin = (wave(angle).cumsum(-1)[..., counts - 1] for wave in (np.cos, np.sin))
        columns.append((np.hypot(cos, sin) / counts).reshape(len(angle), -1) ** 2)
    return columns
