"""IAR and CIAR features of what one frequency's harmonics leave."""

from collections.abc import Sequence

import numpy as np

from aits_jax.classification.cleaning import Curve
from aits_jax.classification.harmonic_model import HARMONICS
from aits_jax.compute.devices import Machine
from aits_jax.compute.elementary import special
from aits_jax.data.survey import Survey
from aits_jax.inference.fitting import fit
from aits_jax.spectra.fourier import WRONG_FREQUENCIES, detrended, residuals_at

NAMES = ("iar_phi", "iar_pvalue", "ciar_phi_r", "ciar_phi_i", "ciar_pvalue")
POINTS_AT_ONCE = 2**22


def residual_features(
    curves: Sequence[Curve], frequencies: Sequence[float], machine: Machine
) -> list[dict[str, float]]:
    """The thesis' p-values compare ln phi with its values at 38 wrong frequencies."""
    points, factors = Survey.of_checked(curves).points.without_errors(), np.r_[1, WRONG_FREQUENCIES]
    at_once, rows = max(POINTS_AT_ONCE // (len(factors) * points.counts.max()), 1), []
    for start in range(0, len(curves), at_once):
        series = []
        for key in range(start, min(start + at_once, len(curves))):
            time, mag, none = points.curve(key)
            left = residuals_at(
                time - time[0], detrended(time, mag), frequencies[key] * factors, HARMONICS
            )
            series += [(time, each, none) for each in left / left.std(1, ddof=1, keepdims=True)]
        batch = Survey.of_checked(series)
        iar, ciar = (
            fit(batch, model, sigma=1, mean=0, jitter=False, device=machine)
            for model in ("iar", "ciar")
        )
        logs = -1 / iar.tau, -1 / ciar.tau + np.log(abs(np.cos(2 * np.pi * ciar.frequency)))
        p = [_pvalue(each.to_numpy().reshape(-1, len(factors))) for each in logs]
        own = slice(None, None, len(factors))
        columns = iar.phi[own], p[0], ciar.phi_r[own], ciar.phi_i[own], p[1]
        rows += [dict(zip(NAMES, row, strict=True)) for row in zip(*columns, strict=True)]
    return rows


def _pvalue(logs: np.ndarray) -> np.ndarray:
    wrong = logs[:, 1:]
    return special().ndtr((logs[:, 0] - wrong.mean(1)) / wrong.std(1, ddof=1))
