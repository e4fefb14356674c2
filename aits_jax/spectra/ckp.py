"""The correntropy kernelized periodogram (CKP) of one curve, and its kernel sizes.

    H(f) = N^-2 sum_ij [G(x_i - x_j) - IP] K(f lag_ij) W(lag_ij)

G is a Gaussian of width sigma_y and IP its mean over all pairs, W = 0.54 + 0.46 cos(pi lag / span),
and K(p) = exp(-2 sin^2(pi p) / sigma_t^2) / (sqrt(2 pi) sigma_t). The sums are in `ckp_sums`.
"""

from functools import lru_cache

import numpy as np

from aits_jax.compute.batching import capacity_for
from aits_jax.compute.devices import Machine
from aits_jax.errors import InputError
from aits_jax.spectra.ckp_sums import BUMP_SPACING, CKPInputs, ckp_direct, ckp_factored, ckp_pairs
from aits_jax.spectra.tiles import WIDTHS, Spectrum, Tiling, padded_to, rows_for

NARROWEST_SIGMA_T = 0.02
MOST_HARMONICS = 288  # what the narrowest kernel needs
NEGLIGIBLE_HARMONIC = 1e-5  # relative to the first
REACH = 4.0  # in units of sigma_y; a bump has fallen to 1e-7 there
PAIRS_PER_BLOCK = {True: 2048, False: 2**15}  # on a CPU, and not


def default_sigma_y(mag: np.ndarray) -> float:
    """Half the values' standard deviation, measured so that outliers do not widen it."""
    low, high = _quantiles(mag, 0.05, 0.95)
    return 0.5 * float((high - low) / 3.29 or mag.std())


def default_sigma_t(mag: np.ndarray) -> float:
    """Narrow for skewed values, as eclipses give, and wider for symmetric ones."""
    low, middle, high = _quantiles(mag, 0.05, 0.5, 0.95)
    skew = (high + low - 2 * middle) / (high - low or 1)
    return round(0.2 + 0.3 * float(np.exp(-4 * skew**2)), 2)


def _quantiles(mag: np.ndarray, *shares: float) -> np.ndarray:
    return np.interp(np.multiply(shares, len(mag) - 1), np.arange(len(mag)), np.sort(mag))


def check_sigma_t(sigma_t: float) -> float:
    if sigma_t < NARROWEST_SIGMA_T:
        raise InputError(f"sigma_t must be at least {NARROWEST_SIGMA_T}; got {sigma_t}")
    return sigma_t


@lru_cache(maxsize=256)
def cosine_series(sigma_t: float) -> tuple[np.ndarray, int]:
    """K's Fourier coefficients (Bessel functions) less its normalisation, and how many matter."""
    phase = np.arange(4 * MOST_HARMONICS) / (4 * MOST_HARMONICS)
    kernel = np.exp(-2 * (np.sin(np.pi * phase) / sigma_t) ** 2)
    series = np.fft.rfft(kernel, norm="forward").real[: MOST_HARMONICS + 1]
    series[1:] *= 2
    return series, int((series[1:] > NEGLIGIBLE_HARMONIC * series[1]).sum())


class CKP(Spectrum):
    """Kernel sizes that are None are chosen from the values."""

    def __init__(
        self,
        time: np.ndarray,
        mag: np.ndarray,
        magerr: np.ndarray,
        sigma_y: float | None = None,
        sigma_t: float | None = None,
    ) -> None:
        self.sigma_y = sigma_y or default_sigma_y(mag)
        self.sigma_t = sigma_t or default_sigma_t(mag)
        self.time = time - time[0]
        self.value = _close_up(mag / self.sigma_y)
        self.n_bumps = int((self.value.max() + REACH) / BUMP_SPACING) + 1
        self.potential = _information_potential(self.value)
        self.scale = 1 / (2 * np.pi * self.sigma_y * self.sigma_t * len(time) ** 2)

    def tiling(self, size: int, machine: Machine) -> Tiling:
        count, harmonics = len(self.time), cosine_series(self.sigma_t)[1]
        capacity, pairs = capacity_for(count, 4096), count * (count - 1) // 2
        paired, width = _cheapest_width(pairs * harmonics, size)
        single, narrow = _cheapest_width(capacity, size)
        if 3 * self.n_bumps * harmonics * single < paired:
            return Tiling(ckp_factored.launch, capacity, narrow, 1, vmapped=False)
        options = (("block", PAIRS_PER_BLOCK[machine.is_cpu]),)
        return Tiling(
            ckp_pairs.launch, capacity, width, rows_for(width) if size > 2 * width else 1, options
        )

    def inputs(self, capacity: int) -> CKPInputs:
        time, value = padded_to(capacity, self.time, self.value)
        series, harmonics = cosine_series(self.sigma_t)
        return CKPInputs(
            time=time,
            value=value,
            count=len(self.time),
            span=self.time[-1],
            potential=self.potential,
            series=series,
            n_harmonics=harmonics,
            n_bumps=self.n_bumps,
        )

    def direct_block(self, frequency: np.ndarray) -> np.ndarray:
        curve = self.inputs(capacity_for(len(self.time), 4096))
        return self.scale * ckp_direct(curve, self.sigma_t, frequency)


def _cheapest_width(points: int, size: int) -> tuple[float, int]:
    """The least cost of a trig sum, counted in points spread, and the tile width that has it.

    Every tile spreads all the points anew, but an FFT that outgrows the cache takes twice as long.
    """
    costs = [(points + width * cost) * -(-size // width) for width, cost in WIDTHS.items()]
    return min(zip(costs, WIDTHS, strict=True))


def _close_up(value: np.ndarray) -> np.ndarray:
    """Values from REACH upward, with empty stretches cut to where the kernel is zero anyway."""
    order = np.argsort(value)
    closed = np.empty_like(value)
    closed[order] = REACH + np.cumsum(np.minimum(np.diff(value[order], prepend=value.min()), 9))
    return closed


def _information_potential(value: np.ndarray) -> float:
    """The mean of exp(-(x_i - x_j)^2 / 2) over all pairs, in linear time, to 1e-13.

    That Gaussian is the integral over b of two bumps, exp(-(x_i - b)^2) exp(-(x_j - b)^2).
    """
    spacing, reach = 0.4, 14
    nearest = np.round(value / spacing).astype(np.int64)
    totals = np.zeros(nearest.max() + 2 * reach + 1)
    for part in range(0, len(value), 2**15):
        bump = nearest[part : part + 2**15, None] + np.arange(-reach, reach + 1)
        height = np.exp(-((value[part : part + 2**15, None] - spacing * bump) ** 2))
        totals += np.bincount(bump.ravel() + reach, height.ravel(), len(totals))
    return spacing * np.sqrt(2 / np.pi) * float(totals @ totals) / len(value) ** 2
