"""The shipped models' features: the default search's period, and the fold's shape there.

None changes when every value is shifted or every error scaled, and none counts points.
"""

from collections.abc import Sequence

import numpy as np

from aits_jax.compute.devices import Machine
from aits_jax.compute.regression import harmonic_columns, products_of, regress
from aits_jax.search.default import default_search
from aits_jax.search.pooling import Pooled
from aits_jax.search.ranker import Ranking
from aits_jax.search.scope import Search
from aits_jax.search.significance import log_fap
from aits_jax.spectra.fourier import series_design

HARMONICS = 6
# Of the prior on the constant and each harmonic, in points. It bridges gaps in phase.
PRECISION = 0.05 * np.arange(HARMONICS + 1).repeat(2)[1:] ** 2
# A false-alarm probability falls with the number of points. Past this, it says only "periodic".
LOWEST_LOG10_FAP = -6.0
CYCLE = harmonic_columns(np.arange(200) / 200, HARMONICS)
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
    value, design = curve.winsorised.value, series_design(frequency * curve.time, HARMONICS)
    weight = plain = curve.relative_error**-2
    for _ in range(3):
        products = products_of(np.vstack([design, value]) * np.sqrt(weight))
        fitted = regress(products, PRECISION).coefficients()
        squares = plain * (value - fitted @ design) ** 2
        weight = plain / (1 + squares / (10 * np.median(squares) + 1e-9))
    series, model = fitted[1::2] - 1j * fitted[2::2], fitted[1:] @ CYCLE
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
