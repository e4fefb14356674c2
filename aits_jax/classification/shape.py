"""The shipped models' features: the default search's period, and the fold's shape there.

None changes when every value is shifted or every error scaled, and none counts points.
"""

from collections.abc import Sequence

import numpy as np

from aits_jax.compute.devices import Machine
from aits_jax.search.default import default_search
from aits_jax.search.pooling import Pooled
from aits_jax.search.ranker import Ranking
from aits_jax.search.scope import Search
from aits_jax.search.significance import log_fap
from aits_jax.spectra.harmonics import design_matrix

HARMONICS = 6
RIDGE = 0.05  # times harmonic^2, in points; it bridges gaps in phase
# A false-alarm probability falls with the number of points. Past this, it says only "periodic".
LOWEST_LOG10_FAP = -6.0
PHASES = design_matrix(np.arange(200) / 200, 1.0, HARMONICS)[:, 2:]
PAIRS = ((2, 1), (3, 1), (4, 2))
NAMES = (
    *("log_period", "log_fap", "explained", "log_amplitude"),
    *(f"share_{k}" for k in range(1, 5)),
    *(f"{part}_{k}{j}" for k, j in PAIRS for part in ("cos", "sin")),
    *("rise", "faint_share", "fold_skew", "value_skew", "value_kurtosis"),
)


def shape_features(
    searches: Sequence[Search], rankings: list[Ranking], machine: Machine
) -> list[dict[str, float]]:
    # Errors are relative weights only, so that their size cannot matter even to the search.
    searches = [search.with_relative_errors() for search in searches]
    answers, factors = default_search(searches, rankings, machine)
    return [
        fold_shape(search.curve, answer.frequency[0], log_fap(factor))
        for search, answer, factor in zip(searches, answers, factors, strict=True)
    ]


def fold_shape(curve: Pooled, frequency: float, log_chance: float) -> dict[str, float]:
    value, design = curve.calmed.value, design_matrix(curve.time, frequency, HARMONICS)
    design[:, 1] = 0
    ridge = np.diag(np.r_[0, 1, RIDGE * np.arange(1, HARMONICS + 1).repeat(2) ** 2])
    weight = plain = curve.relative_error**-2
    for _ in range(3):
        fitted = np.linalg.solve((design.T * weight) @ design + ridge, (weight * value) @ design)
        squares = plain * (value - design @ fitted) ** 2
        weight = plain / (1 + squares / (10 * np.median(squares) + 1e-9))
    series, model = fitted[2::2] - 1j * fitted[3::2], PHASES @ fitted[2:]
    shares, angle = abs(series) / np.linalg.norm(series), np.angle(series)
    turned = [shares[k - 1] * np.exp(1j * (angle[k - 1] - k // j * angle[j - 1])) for k, j in PAIRS]
    z, centred = (value - value.mean()) / value.std(), value - np.average(value, weights=weight)
    values = np.r_[
        -np.log10(frequency),
        max(log_chance / np.log(10), LOWEST_LOG10_FAP),
        max(1 - (weight / plain) @ squares / (weight @ centred**2), 0),
        np.log10(np.ptp(model) * curve.unit),
        shares[:4],
        np.array(turned).view(float),
        (model.argmin() - model.argmax()) % len(model) / len(model),
        np.mean(model > (model.max() + model.min()) / 2),
        np.mean(model**3) / model.var() ** 1.5,
        np.mean(z**3),
        np.log(np.mean(z**4)),
    ]
    return dict(zip(NAMES, values, strict=True))
