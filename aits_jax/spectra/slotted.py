"""Slotted correntropy and correlation, and their spectra."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from aits_jax.data.arrays import as_positive
from aits_jax.data.curve import LightCurve, require_curve
from aits_jax.errors import InputError
from aits_jax.plots.panels import Axes, plot_by_lag
from aits_jax.spectra.ckp import default_sigma_y
from aits_jax.spectra.ckp_sums import HAMMING
from aits_jax.spectra.sums import Sums

LAG_SHARE = 0.5  # of the span, for the longest lag
MOST_POINTS = 30_000  # every pair is visited
MOST_SLOTS = 10**8
PAIRS_AT_ONCE = 2**21
SLOT = 0.25

Similarity = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Slotted:
    """The mean `value` over the `pairs` of points at each `lag` in days. Empty slots are absent."""

    lag: np.ndarray
    value: np.ndarray
    pairs: np.ndarray
    name: str

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        return plot_by_lag(self.lag, self.value, f"slotted {self.name}", ax, **style)

    def __repr__(self) -> str:
        return f"Slotted {self.name} at {len(self.lag)} lags up to {self.lag[-1]:.6g} d"


def slotted_correntropy(
    curve: LightCurve, slot: Any = SLOT, max_lag: Any = None, sigma_y: Any = None
) -> Slotted:
    """The mean Gaussian kernel of the difference of two values, by lag in steps of `slot` days."""
    require_curve(curve)
    width = None if sigma_y is None else as_positive("sigma_y", sigma_y, curve.unit)
    return _of_curve(curve, correntropy, "correntropy", slot, max_lag, sigma_y=width)


def slotted_correlation(curve: LightCurve, slot: Any = SLOT, max_lag: Any = None) -> Slotted:
    """The mean product of two standardised values, by lag in steps of `slot` days."""
    require_curve(curve)
    return _of_curve(curve, correlation, "correlation", slot, max_lag)


def _of_curve(
    curve: LightCurve, kind: Any, name: str, slot: Any, max_lag: Any, **options: Any
) -> Slotted:
    curve.require(curve.points.screen(2))
    time, mag, _ = curve.points.curve(0)
    longest = LAG_SHARE * curve.span if max_lag is None else as_positive("max_lag", max_lag, "d")
    slots = slot_means(time, mag, kind(mag, **options), as_positive("slot", slot, "d"), longest)
    return Slotted(*slots, name)


def correntropy(mag: np.ndarray, sigma_y: float | None = None) -> Similarity:
    width = sigma_y or default_sigma_y(mag)
    return lambda a, b: np.exp(-0.5 * ((a - b) / width) ** 2) / (np.sqrt(2 * np.pi) * width)


def correlation(mag: np.ndarray) -> Similarity:
    mean, variance = mag.mean(), mag.var()
    return lambda a, b: (a - mean) * (b - mean) / variance


def slot_means(
    time: np.ndarray, mag: np.ndarray, similarity: Similarity, slot: float, max_lag: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lag, mean and number of the pairs i <= j in each slot that has any."""
    size = int(min(max_lag, time[-1] - time[0] + slot) / slot) + 1
    if len(time) > MOST_POINTS or size > MOST_SLOTS:
        raise InputError(
            f"slotted methods take up to {MOST_POINTS} points and {MOST_SLOTS:.0e} slots; got "
            f"{len(time)} and {size:.3g}. Widen the slot, or use method 'ckp'"
        )
    partners = np.searchsorted(time, time + (size - 0.5) * slot) - np.arange(len(time))
    totals, pairs = np.zeros(size + 1), np.zeros(size + 1, np.int64)
    rows = max(PAIRS_AT_ONCE // int(partners.max()), 1)
    for start in range(0, len(time), rows):
        counts = partners[start : start + rows]
        i = np.repeat(np.arange(start, start + len(counts)), counts)
        j = i + np.arange(len(i)) - np.repeat(np.cumsum(counts) - counts, counts)
        index = ((time[j] - time[i]) / slot + 0.5).astype(np.int64)
        np.add.at(totals, index, similarity(mag[i], mag[j]))
        np.add.at(pairs, index, 1)
    filled = np.flatnonzero(pairs[:size])
    return filled * slot, totals[filled] / pairs[filled], pairs[filled]


class SlottedSpectrum(Sums):
    """The cosine transform of the centred slot means under a Hamming window, over the slots."""

    def __init__(
        self,
        time: np.ndarray,
        mag: np.ndarray,
        magerr: np.ndarray,
        kind: Any,
        slot: float,
        **options: Any,
    ) -> None:
        longest = LAG_SHARE * (time[-1] - time[0])
        lag, mean, _ = slot_means(time, mag, kind(mag, **options), slot, longest)
        window = HAMMING[0] + HAMMING[1] * np.cos(np.pi * lag / longest)
        both_signs = np.where(lag > 0, 2, 1)
        super().__init__(lag, both_signs * window * (mean - mean.mean()) / len(lag), cosines=True)
