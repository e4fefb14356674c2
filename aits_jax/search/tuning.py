"""Information-potential fine-tuning: the period whose fold's extrema are the most concentrated.

    Q = mean over bins of (IP of the bin - IP of all points)^2

IP is the mean Gaussian kernel over pairs of values. Each bin holds the points around an extremum of
the smoothed fold: a point that is the most extreme within one bin to either side.
"""

import numpy as np

from aits_jax.spectra.ckp_sums import BUMP_SPACING

CANDIDATES = 10
OFFSETS = np.linspace(-0.3, 0.3, 13)  # around each candidate, in units of 1 / span
BIN_SHARE = 1 / 4  # of the points: in a bin, and in the moving average


def potential_contrast(
    time: np.ndarray, value: np.ndarray, frequency: np.ndarray, sigma_y: float
) -> np.ndarray:
    """Q at each frequency."""
    from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

    size = 2 * max(round(BIN_SHARE * len(time) / 2), 1) + 1
    # The kernel is a sum over bumps, so the IP of a set is the squared mean of its points' bumps.
    scaled = value / sigma_y
    centres = np.unique(np.round(scaled / BUMP_SPACING)[:, None] + np.arange(-7, 8)) * BUMP_SPACING
    bumps = np.exp(-((scaled[:, None] - centres) ** 2)) * (BUMP_SPACING / np.pi / sigma_y) ** 0.5
    whole, contrast = (bumps.mean(0) ** 2).sum(), np.empty(len(frequency))
    rows, around = max(2**16 // len(time), 1), np.arange(size) - size // 2
    for start in range(0, len(frequency), rows):
        order = np.argsort(np.outer(frequency[start : start + rows], time) % 1)
        smooth = uniform_filter1d(value[order], size, mode="wrap")
        top, bottom = (
            extreme(smooth, 2 * size + 1, mode="wrap")
            for extreme in (maximum_filter1d, minimum_filter1d)
        )
        fold, centre = np.nonzero((smooth == top) | (smooth == bottom))
        members = order[fold[:, None], (centre[:, None] + around) % len(time)]
        potential = (bumps[members].mean(1) ** 2).sum(1)
        totals = np.bincount(fold, (potential - whole) ** 2)
        contrast[start : start + rows] = totals / np.bincount(fold)
    return contrast
