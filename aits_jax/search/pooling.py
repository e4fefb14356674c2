"""An object's bands as one standardised curve, which is all that the search sees."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from aits_jax.spectra.fourier import detrended

BANDS_AT_ONCE = 6  # offsets that one compilation serves
VISIT_LENGTH = 0.004  # days; SDSS passes through its five filters in 0.0033
MISMATCH = 0.1  # between two bands' standardised shapes
# In robust standard deviations. An eclipse lasts for several points, so may lie farther out.
OUTLIER_SIGMAS, LASTING_OUTLIER_SIGMAS = 3.0, 4.0
SIGMAS_IN_80_PERCENT = 1.2816  # of a Gaussian's absolute deviations


class Pooled:
    """Time from the middle of the span, and values of unit spread in which larger is fainter.

    Each band is shifted and scaled to the others, and a straight line is taken out. `error` is
    positive throughout, and no larger than the scatter between neighbours can bear.
    """

    def __init__(
        self,
        time: np.ndarray,
        value: np.ndarray,
        error: np.ndarray,
        band: np.ndarray,
        unit: float = 1.0,
    ):
        self.time, self.value, self.error, self.band = time, value, error, band
        self.unit = unit  # of the values, in that of a typical band
        self.span = float(time[-1] - time[0])
        self.n_bands = int(band.max()) + 1

    @classmethod
    def of(cls, bands: Iterable[Sequence[np.ndarray]], together: float = VISIT_LENGTH) -> "Pooled":
        """From each band's times, values and errors. Bands within `together` days are averaged."""
        scaled = [(time, *_scaled_band(mag, magerr)) for time, mag, magerr in bands]
        parts, unit = [each[:3] for each in scaled], float(np.median([each[3] for each in scaled]))
        band = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
        time, value, error = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.argsort(time, kind="stable")
        time, value, error, band = (column[order] for column in (time, value, error, band))
        if len(parts) > 1:
            time, value, error, band = _by_visit(time, value, error, band, together)
        return cls(time - (time[0] + time[-1]) / 2, value, error, band, unit).standardised()

    def standardised(self) -> "Pooled":
        """Without a line, and of unit spread again."""
        clipped = _clipped_around(self.value, np.median(self.value), 0)
        value = self.value - (clipped - detrended(self.time, clipped))
        spread = _extremes_clipped(value).std()
        # What a perfect line leaves is rounding, in which any period can be found.
        value = _extremes_clipped(value) / spread if spread > 1e-9 else _fixed_noise(len(value))
        error = self.error / max(spread, 1e-9)
        scatter = _scatter(value)
        error = error * min(1, scatter / (np.median(error) or 1))
        error = np.maximum(error, 1e-3 * scatter + 1e-6)
        return Pooled(self.time, value, error, self.band, self.unit * max(spread, 1e-9))

    def with_values(self, value: np.ndarray) -> "Pooled":
        return Pooled(self.time, value, self.error, self.band, self.unit)

    def with_errors(self, error: np.ndarray) -> "Pooled":
        return Pooled(self.time, self.value, error, self.band, self.unit)

    def with_relative_errors(self) -> "Pooled":
        """With errors as large as the scatter can bear, whatever their stated size."""
        return self.with_errors(self.error * _scatter(self.value) / np.median(self.error))

    @cached_property
    def winsorised(self) -> "Pooled":
        """Values pulled in towards the median of the whole curve, and that of their neighbours.

        A few wild points can always be lined up by some period. Eclipses stay, though flattened.
        """
        excess = np.maximum(self.error**2 - np.median(self.error) ** 2, 0)
        value = _clipped_around(self.value, np.median(self.value), excess, LASTING_OUTLIER_SIGMAS)
        around = np.pad(value, 2, mode="reflect")
        neighbours = np.stack([around[:-4], around[1:-3], around[3:-1], around[4:]])
        middle = (neighbours.sum(0) - neighbours.min(0) - neighbours.max(0)) / 2
        return self.with_values(_clipped_around(value, middle, excess))

    @cached_property
    def relative_error(self) -> np.ndarray:
        """Half from the errors and half alike, since a model's misfit ignores them."""
        return np.hypot(1, self.error / np.median(self.error)) / 2**0.5

    @property
    def n_offsets(self) -> int:
        """Constant terms in a kernel's design: one for each band, and perhaps some to spare."""
        return 1 if self.n_bands == 1 else -(-self.n_bands // BANDS_AT_ONCE) * BANDS_AT_ONCE


def _scaled_band(mag: np.ndarray, magerr: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Scaled by the spread that the errors do not explain, so that bands share an amplitude."""
    middle = np.median(mag)
    if (mag == middle).mean() > 0.75:
        # With no noise at all, lining up two stray points would be a perfect fit.
        mag = mag + 0.05 * mag.std() * _fixed_noise(len(mag))
    clipped = _clipped_around(mag, middle, 0)
    variance = clipped.var()
    spread = np.sqrt(max(variance - np.median(magerr) ** 2, variance / 2))
    return (mag - clipped.mean()) / spread, magerr / spread, spread


def _by_visit(
    time: np.ndarray, value: np.ndarray, error: np.ndarray, band: np.ndarray, together: float
) -> tuple[np.ndarray, ...]:
    """One point for each visit, under its first band: seeing and clouds affect them all."""
    firsts, opened, seen = [], -np.inf, set[int]()
    for index, (now, own) in enumerate(zip(time.tolist(), band.tolist(), strict=True)):
        if now > opened + together or own in seen:
            firsts.append(index)
            opened, seen = now, set()
        seen.add(own)
    sizes, variance = np.diff(firsts, append=len(time)), error**2 + MISMATCH**2
    weight = 1 / variance
    for _ in range(5):
        total, *sums = (np.add.reduceat(weight * x, firsts) for x in (1, value, weight * error**2))
        # A band that strays from the others, now or habitually, loses weight.
        strayed = (value - np.repeat(sums[0] / total, sizes)) ** 2
        habit = np.bincount(band, np.minimum(strayed, 1)) / np.bincount(band)
        weight = 1 / (variance + (habit[band] + strayed) / 2)
    return time[firsts], sums[0] / total, np.sqrt(sums[1]) / total, band[firsts]


def _scatter(value: np.ndarray) -> float:
    """For white noise, 0.57 standard deviations: a fit's jitter can then make up the rest."""
    return float(0.6 * np.median(abs(np.diff(value))) or 0.5)


def _fixed_noise(size: int) -> np.ndarray:
    """Noise that is the same at every call."""
    return np.random.default_rng(0).normal(size=size)


def _robust_spread(deviation: np.ndarray) -> float:
    """The standard deviation of Gaussian values; the plain one if most deviations are zero."""
    size = np.abs(deviation)
    rank = 4 * (len(size) - 1) // 5
    return np.partition(size, rank)[rank] / SIGMAS_IN_80_PERCENT or float(deviation.std())


def _clipped_around(
    value: np.ndarray, centre: Any, excess_variance: Any, sigmas: float = OUTLIER_SIGMAS
) -> np.ndarray:
    deviation = value - centre
    limit = sigmas * np.sqrt(_robust_spread(deviation) ** 2 + excess_variance)
    return centre + np.clip(deviation, -limit, limit)


def _extremes_clipped(value: np.ndarray) -> np.ndarray:
    """The few most extreme values drawn in to near the rest. An eclipse has more than those."""
    strays = 1 + min(len(value) // 150, 8)
    low, high = np.sort(value)[[strays, -1 - strays]]
    margin = (high - low) / 2 or np.inf
    return np.clip(value, low - margin, high + margin)
