"""A second period: the most significant signal left once the first is taken out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aits_jax.compute.devices import Machine
from aits_jax.search.candidates import fit_at
from aits_jax.search.design import HARMONICS
from aits_jax.search.scope import Search
from aits_jax.search.significance import (
    against_red_noise,
    less_signal,
    log_fap,
    null_noise,
    whitened_peaks,
)
from aits_jax.search.spurious import spurious_cause
from aits_jax.spectra.gls import GLS
from aits_jax.spectra.grid import Grid
from aits_jax.spectra.tiles import Spectrum
from aits_jax.spectra.whole import map_spectra

ROUNDS = 5
SURE = np.log(1e-6)
# In units of 1 / span. A changing amplitude or period leaves peaks this near the first's harmonics.
MODULATION = 5.0


class Second(NamedTuple):
    frequency: float = np.nan
    error: float = np.nan
    amplitude_ratio: float = np.nan  # of the two signals' standard deviations
    log_fap: float = 0.0


def second_periods(
    searches: Sequence[Search], first: Sequence[float], machine: Machine
) -> list[Second]:
    """Peaks that belong to the first signal, or to the Earth, are taken out in turn."""
    left, spreads = {}, []
    # The first frequency may lie outside the range in which the second is sought.
    anywhere = [search._replace(lowest=0.0, highest=np.inf) for search in searches]
    for key, folds in enumerate(fit_at(anywhere, [np.array([f]) for f in first], machine)):
        curve = searches[key].curve
        residual = less_signal(curve, folds.frequency[0], folds.coefficients[0])
        left[key] = searches[key]._replace(curve=residual.standardised())
        spreads.append(residual.value.std() / ((curve.value - residual.value).std() or np.nan))
    found = [Second()] * len(searches)
    for _ in range(ROUNDS):
        if not left:
            break
        keys, batch = list(left), list(left.values())
        nulls = null_noise(batch, machine)
        peaks = zip(_highest(batch, machine), whitened_peaks(batch, nulls, machine), strict=True)
        picks = [np.r_[plain, whitened[0]] for plain, whitened in peaks]
        left = {}
        for key, search, trials in zip(
            keys, batch, against_red_noise(batch, picks, nulls, machine), strict=True
        ):
            # Whitening favours fast aliases, so the strongest signal comes first if it is real.
            best = 0 if log_fap(trials.log_factor[0]) < SURE else trials.log_factor.argmax()
            frequency, residual = trials.frequency[best], trials.residuals[best]
            sideband = abs(frequency - first[key] * np.arange(1, 2 * HARMONICS)).min()
            if sideband * search.curve.span < MODULATION or spurious_cause(
                search.curve.time, frequency
            ):
                left[key] = search._replace(curve=residual)
                continue
            ratio = spreads[key] * (search.curve.winsorised.value - residual.value).std()
            found[key] = Second(
                frequency, trials.error[best], ratio, log_fap(trials.log_factor[best])
            )
    return found


def _highest(searches: Sequence[Search], machine: Machine) -> list[np.ndarray]:
    def gls(key: int) -> tuple[Spectrum, Grid]:
        curve = searches[key].curve.winsorised
        return GLS(curve.time, curve.value, curve.relative_error), searches[key].grid()

    return map_spectra(len(searches), gls, lambda k, power: searches[k].peaks(power, 1), machine)
