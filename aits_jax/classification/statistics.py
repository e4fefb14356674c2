"""The thesis' features of the values themselves, and of their folds."""

import numpy as np

from aits_jax.classification.cleaning import Curve, Folded, mad
from aits_jax.classification.harmonic_model import periodic_residuals
from aits_jax.spectra.fourier import inverse_errors, plain_fit, series_design

MIDDLES = (20, 35, 50, 65, 80)
NAMES = (
    *("skew", "small_kurtosis", "std", "median_absolute_deviation", "max_slope", "amplitude"),
    *("median_buffer_range_percentage", "pair_slope_trend"),
    *(f"flux_percentile_ratio_mid{k}" for k in MIDDLES),
    *("percent_amplitude", "percent_difference_flux_percentile", "gskew", "p2p_scatter_over_mad"),
    *("p2p_scatter_2praw", "p2p_scatter_pfold_over_mad", "medperc90_2p_p"),
    *("fold2P_slope_10percentile", "fold2P_slope_90percentile"),
    *("freq_model_max_delta_mags", "freq_model_min_delta_mags", "freq_model_phi1_phi2", "R1", "R2"),
)
STEPS = 500  # per cycle, at which a model's extrema are sought


def statistics(curve: Curve, fold: Folded) -> dict[str, float]:
    values = _of_values(*curve[:2]) + _of_folds(curve, fold) + _of_extrema(curve, fold)
    return dict(zip(NAMES, values, strict=True))


def _slopes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    step = np.diff(x)
    return np.diff(y)[step > 0] / step[step > 0]


def _of_values(time: np.ndarray, mag: np.ndarray) -> list[float]:
    n, ordered, steps = len(mag), np.sort(mag), np.diff(mag)
    median, z = np.median(ordered), (mag - mag.mean()) / mag.std(ddof=1)
    kurtosis = (n * (n + 1) / (n - 1) * (z**4).sum() - 3 * (n - 1) ** 2) / ((n - 2) * (n - 3))
    flux, reach = 10 ** (-0.4 * (mag - median)), np.array([*MIDDLES, 90, 0]) / 2
    high, low = np.percentile(flux, np.r_[50 + reach, 50 - reach]).reshape(2, -1)
    ranges, tail = high - low, max(round(0.03 * n), 1)
    return [
        np.mean(z**3) / np.mean(z**2) ** 1.5,
        kurtosis,
        mag.std(ddof=1),
        mad(mag),
        abs(_slopes(time, mag)).max(),
        np.ptp(mag),
        np.mean(abs(mag - median) < 0.1 * np.ptp(mag)),
        (steps[-29:] > 0).sum() / max((steps[-29:] < 0).sum(), 1),
        *ranges[:-2] / ranges[-2],
        abs(flux / high[-1] - 1).max(),
        ranges[-2] / high[-1],
        2 * median - np.median(ordered[:tail]) - np.median(ordered[-tail:]),
        abs(steps).mean() / mad(mag),
    ]


def _of_folds(curve: Curve, fold: Folded) -> list[float]:
    time, mag, _ = curve
    twice = (time - time[0]) * fold.frequency / 2 % 1
    order = np.argsort(twice, kind="stable")
    spreads = [
        np.percentile(abs(periodic_residuals(curve, fold.frequency / k)), 90) for k in (2, 1)
    ]
    return [
        (np.diff(mag[order]) ** 2).sum() / (np.diff(mag) ** 2).sum(),
        abs(np.diff(mag[np.argsort(fold.phase, kind="stable")])).mean() / mad(mag),
        float(spreads[0] / spreads[1]),
        *np.percentile(_slopes(twice[order], mag[order]), [10, 90]),
    ]


def _extrema(two_cycles: np.ndarray) -> np.ndarray:
    """The faintest step of the first cycle, then the next brightest, faintest and brightest."""
    around, places = np.tile(two_cycles, 2), [int(two_cycles[:STEPS].argmax())]
    for pick in (np.argmin, np.argmax, np.argmin):
        places.append(places[-1] + 1 + int(pick(around[places[-1] + 1 :][: STEPS - 1])))
    return np.array(places)


def _of_extrema(curve: Curve, fold: Folded) -> list[float]:
    time, mag, magerr = curve
    cycles = np.arange(2 * STEPS) / STEPS
    design = series_design((time - time[0]) * fold.frequency / 2, 8)  # at twice the period
    fitted = plain_fit(design, mag, inverse_errors(magerr))
    model = fitted.coefficients @ series_design(cycles / 2, 8)
    places = _extrema(model)
    faint, bright, next_faint, next_bright = model.take(places, mode="wrap")
    values = [abs(faint - next_faint), abs(bright - next_bright), np.divide(*np.diff(places)[:2])]
    smooth = fold.spline(cycles)
    places = _extrema(smooth)
    faint, bright, next_faint, _ = smooth.take(places, mode="wrap")
    return [*values, np.divide(*np.diff(places)[:2]), (faint - bright) / (next_faint - bright)]
