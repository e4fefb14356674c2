"""The thesis' periodic features: a line and four harmonics of each of three frequencies."""

from collections.abc import Sequence

import numpy as np

from aits_jax.classification.cleaning import Curve, mad, top_peaks
from aits_jax.compute.devices import Machine
from aits_jax.compute.regression import harmonic_columns
from aits_jax.spectra.fourier import detrended, inverse_errors, plain_fit, series_design

FREQUENCIES, HARMONICS = 3, 4
_TERMS = [f"{i}{j}" for i in range(1, FREQUENCIES + 1) for j in range(1, HARMONICS + 1)]
NAMES = (
    *("intercept", "slope"),
    *(f"{name}{term}" for name in ("A", "phi") for term in _TERMS),
    *(f"{name}{i}" for name in ("f", "P") for i in range(1, FREQUENCIES + 1)),
    *(f"{name}{i}" for name in ("var", "mse") for i in range(1, FREQUENCIES + 2)),
    *("freq_amplitude_ratio_21", "freq_amplitude_ratio_31"),
    *("freq_frequency_ratio_21", "freq_frequency_ratio_31", "freq_rrd", "scatter_res_raw"),
)
RRD_RATIO, RRD_TOLERANCE = 0.746, 0.0035


def periodic_residuals(curve: Curve, frequency: float) -> np.ndarray:
    """What a constant and four harmonics leave, by weighted least squares."""
    time, mag, magerr = curve
    design = series_design((time - time[0]) * frequency, HARMONICS)
    return plain_fit(design, mag, inverse_errors(magerr)).residuals


def harmonic_features(curves: Sequence[Curve], machine: Machine) -> list[dict[str, float]]:
    left = [(time, detrended(time, mag), magerr) for time, mag, magerr in curves]
    peaks, stages = [], []
    for _ in range(FREQUENCIES):
        # A curve that is fitted exactly has no periodogram, so it gets some rounding to search.
        peaks.append(top_peaks([(t, y + 1e-15 * np.cos(t), e) for t, y, e in left], machine))
        left = [
            (c[0], periodic_residuals(c, f), c[2])
            for c, f in zip(left, peaks[-1][:, 0], strict=True)
        ]
        stages.append([residuals for _, residuals, _ in left])
    return [
        _joint_fit(curve, found.T, [stage[key] for stage in stages])
        for key, (curve, found) in enumerate(zip(curves, np.stack(peaks, 1), strict=True))
    ]


def _joint_fit(curve: Curve, peaks: np.ndarray, stages: list[np.ndarray]) -> dict[str, float]:
    (time, mag, magerr), frequency = curve, peaks[0]
    elapsed, span, root_weight = time - time[0], time[-1] - time[0], inverse_errors(magerr)
    waves = harmonic_columns(np.outer(frequency, elapsed), HARMONICS)
    design = np.vstack([np.ones(len(time)), elapsed / span, *waves])
    joint = plain_fit(design, mag, root_weight)
    fitted, residuals = joint.coefficients, np.array([*stages, joint.residuals])
    cos, sin = fitted[2:].reshape(FREQUENCIES, HARMONICS, 2).transpose(2, 0, 1)
    amplitude, angle = np.hypot(cos, sin), np.arctan2(cos, sin)
    shift = np.outer(frequency / frequency[0], np.arange(1, HARMONICS + 1)) * angle[0, 0]
    ratios = frequency[1:] / frequency[0]
    values = np.r_[
        fitted[:2] / [1, span],
        amplitude.ravel(),
        np.angle(np.exp(1j * (angle - shift))).ravel(),
        peaks.ravel(),
        residuals.var(1),
        residuals**2 @ root_weight**2 / (root_weight @ root_weight),
        amplitude[1:, 0] / amplitude[0, 0],
        ratios,
        (abs(ratios - RRD_RATIO) < RRD_TOLERANCE).any(),
        np.float64(mad(residuals[-1])) / mad(mag),
    ]
    return dict(zip(NAMES, values, strict=True))
