"""IAR and CIAR features of what one frequency's harmonics leave."""

from collections.abc import Sequence

import numpy as np

from aits_jax.classification.cleaning import Curve
from aits_jax.classification.harmonic_model import HARMONICS
from aits_jax.compute.devices import Machine
from aits_jax.compute.elementary import special
from aits_jax.data.points import Points
from aits_jax.inference.fitting import fit_points
from aits_jax.spectra.fourier import WRONG_FREQUENCIES, detrended, residuals_at

NAMES = ("iar_phi", "iar_pvalue", "ciar_phi_r", "ciar_phi_i", "ciar_pvalue")
POINTS_AT_ONCE = 2**22


def residual_features(
    curves: Sequence[Curve], frequencies: Sequence[float], machine: Machine
) -> list[dict[str, float]]:
    """The thesis' p-values compare ln phi with its values at 38 wrong frequencies."""
    points, factors = Points.of(curves).without_errors(), np.r_[1, WRONG_FREQUENCIES]
    at_once, rows = max(POINTS_AT_ONCE // (len(factors) * points.counts.max()), 1), []
    for start in range(0, len(curves), at_once):
        series = []
        for key in range(start, min(start + at_once, len(curves))):
            time, mag, no_errors = points.curve(key)
            left = residuals_at(
                time - time[0], detrended(time, mag), frequencies[key] * factors, HARMONICS
            )
            left /= left.std(1, ddof=1, keepdims=True)
            series += [(time, each, no_errors) for each in left]
        iar, ciar = (
            fit_points(Points.of(series), model, machine, sigma=1, mean=0, jitter=False)
            for model in ("iar", "ciar")
        )
        log_phi_r = -1 / ciar["tau"] + np.log(abs(np.cos(2 * np.pi * ciar["frequency"])))
        iar_p, ciar_p = (_pvalue(x.reshape(-1, len(factors))) for x in (-1 / iar["tau"], log_phi_r))
        own = slice(None, None, len(factors))
        columns = iar["phi"][own], iar_p, ciar["phi_r"][own], ciar["phi_i"][own], ciar_p
        rows += [dict(zip(NAMES, row, strict=True)) for row in zip(*columns, strict=True)]
    return rows


def _pvalue(logs: np.ndarray) -> np.ndarray:
    wrong = logs[:, 1:]
    return special().ndtr((logs[:, 0] - wrong.mean(1)) / wrong.std(1, ddof=1))
