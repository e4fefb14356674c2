"""Which frequencies the default search fits: peaks first, then the relatives of the best."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from aits_jax.compute.devices import Machine
from aits_jax.search.design import map_pooled
from aits_jax.search.folds import Folds, fit_folds, robust_evidence
from aits_jax.search.peaks import apart, flattened, harmonic_sums, highest_peaks
from aits_jax.search.pooling import Pooled
from aits_jax.search.scope import SHAPED_FREQUENCY, Search
from aits_jax.spectra.ckp import CKP
from aits_jax.spectra.gls import GLS
from aits_jax.spectra.grid import MOST_FREQUENCIES, Grid
from aits_jax.spectra.sums import Sums, Window
from aits_jax.spectra.tiles import Spectrum
from aits_jax.spectra.whole import Power, map_spectra

LANES = 16  # frequencies in one fit
SPARSE = 128  # points; a curve with no more has more rival peaks, and cheaper fits
PEAKS_FITTED = {False: 32, True: 64}  # by whether it is sparse
RANKED = 20
# The relative number of fitted peaks from the power summed over each number of harmonics.
SHARES = {1: 4, 2: 4, 4: 3, 8: 2, 16: 1}
CKP_SHARE = 3
CKP_SIGMA_T = 0.4
CKP_POINTS = 1500  # it only suggests peaks, and on more points would take most of the time
EXTREMES_SHARE = 2
EXTREME_POINTS, EXTREME_HARMONICS, SKEWED = 20, 8, 0.7
WINDOW_FREQUENCY = 5.0  # the highest at which aliases are looked for
FACTORS = np.array([2, 1 / 2, 3, 1 / 3, 2 / 3, 3 / 2, 4, 1 / 4])


def fitted_candidates(searches: Sequence[Search], machine: Machine) -> list[Folds]:
    """Each search's most promising distinct fits, the best evidence first."""
    peaks = _peaks(searches, machine)
    first = fit_at(searches, peaks, machine)
    aliases = _window_peaks(searches, machine)
    relatives = [_relatives(*each) for each in zip(searches, first, aliases, strict=True)]
    second = fit_at(searches, relatives, machine)
    return [
        _promising(search.curve, _joined(pair))
        for search, *pair in zip(searches, first, second, strict=True)
    ]


def _peaks(searches: Sequence[Search], machine: Machine) -> list[np.ndarray]:
    wanted = [PEAKS_FITTED[len(search.curve.time) <= SPARSE] for search in searches]
    # Frequencies, each with its place in the queue: its rank over its source's share.
    queues: list[list[tuple[float, float]]] = [[] for _ in searches]

    def enqueue(key: int, power: Power, share: int, width: float = 1) -> None:
        found = searches[key].peaks(power, share * wanted[key] // 10, width)
        queues[key] += [(rank / share, frequency) for rank, frequency in enumerate(found)]

    def gls(key: int) -> tuple[Spectrum, Grid]:
        curve, grid = searches[key].curve, searches[key].grid_with_harmonics()
        return GLS(
            curve.time, (curve.value + curve.winsorised.value) / 2, curve.relative_error
        ), grid

    def ckp(key: int) -> tuple[Spectrum, Grid]:
        search, curve = searches[key], searches[key].curve
        grid = search.grid(max(SHAPED_FREQUENCY, 2 * search.lowest))
        some: Any = slice(None)
        if len(curve.time) > CKP_POINTS:
            some = np.sort(np.random.default_rng(0).permutation(len(curve.time))[:CKP_POINTS])
        return CKP(curve.time[some], curve.value[some], curve.error[some], None, CKP_SIGMA_T), grid

    def read_gls(key: int, power: Power) -> None:
        enqueue(key, power, SHARES[1])
        flat = flattened(power)
        for harmonics, share in list(SHARES.items())[1:]:
            summed = harmonic_sums(flat if harmonics > 2 else power, harmonics)
            enqueue(key, summed, share, width=0.5)

    def read_extremes(index: int, power: Power) -> None:
        enqueue(skewed[index], power, EXTREMES_SHARE, width=0.5)

    skewed = [key for key, (curve, *_) in enumerate(searches) if abs(_skew(curve)) > SKEWED]
    map_spectra(len(searches), gls, read_gls, machine)
    map_spectra(len(searches), ckp, partial(enqueue, share=CKP_SHARE), machine)
    map_spectra(len(skewed), lambda k: _extremes(searches[skewed[k]]), read_extremes, machine)
    ordered = [np.array(sorted(queue))[:, 1] for queue in queues]
    return [
        found[apart(found, 0.4 / search.curve.span, count)]
        for found, search, count in zip(ordered, searches, wanted, strict=True)
    ]


def _skew(curve: Pooled) -> float:
    value = curve.winsorised.value - curve.winsorised.value.mean()
    return np.mean(value**3) / np.mean(value**2) ** 1.5


def _extremes(search: Search) -> tuple[Spectrum, Grid]:
    """How closely the most extreme points gather in phase. It finds eclipses at any frequency."""
    curve = search.curve
    count = min(max(len(curve.time) // 10, 3), EXTREME_POINTS)
    time = curve.time[np.argsort(-np.sign(_skew(curve)) * curve.value)[:count]]
    lag = (time[:, None] - time)[np.triu_indices(count, 1)]
    order = np.arange(1, EXTREME_HARMONICS + 1).repeat(len(lag))
    taper = np.exp(-((order / EXTREME_HARMONICS) ** 2))
    return Sums(order * np.tile(lag, EXTREME_HARMONICS), taper, cosines=True), search.grid()


def _window_peaks(searches: Sequence[Search], machine: Machine) -> list[np.ndarray]:
    """The frequencies by which the sampling most strongly shifts a signal."""

    def window(key: int) -> tuple[Spectrum, Grid]:
        curve, step = searches[key].curve, 0.25 / searches[key].curve.span
        # A larger shift would take any frequency in the range out of it.
        highest = min(WINDOW_FREQUENCY, 2 * searches[key].highest)
        grid = Grid(6 * step, step, min(int(highest / step) + 8, MOST_FREQUENCIES))
        return Window(curve.time, curve.value, curve.error), grid

    def read(key: int, power: Power) -> np.ndarray:
        return highest_peaks(power, 3, 1 / searches[key].curve.span)[:, 0]

    return map_spectra(len(searches), window, read, machine)


def _relatives(search: Search, folds: Folds, aliases: np.ndarray) -> np.ndarray:
    """Multiples and aliases of the leading fits, less those that have been tried."""
    span, leaders = search.curve.span, _promising(search.curve, folds).frequency[:4, None]
    shifts = np.column_stack([aliases, -aliases]).ravel()
    related = np.hstack([leaders * FACTORS[:4], abs(leaders + shifts), leaders * FACTORS[4:]])
    place = (1 + np.arange(len(leaders))[:, None]) * (1 + np.arange(related.shape[1])) ** 0.8
    queue = related.ravel()[np.argsort(place, axis=None, kind="stable")]
    untried = (abs(queue[:, None] - folds.frequency) * span > 0.1).all(1)
    queue = queue[untried & (queue >= search.lowest) & (queue <= search.highest)]
    return np.r_[queue[apart(queue, 0.1 / span, LANES - 1)], leaders[0]]


def fit_at(
    searches: Sequence[Search], frequencies: list[np.ndarray], machine: Machine
) -> list[Folds]:
    counts = [-(-len(wanted) // LANES) for wanted in frequencies]
    lanes = [np.resize(each, (n, LANES)) for each, n in zip(frequencies, counts, strict=True)]
    repeated = [search for search, n in zip(searches, counts, strict=True) for _ in range(n)]
    curves = [curve.with_errors(curve.relative_error) for curve, *_ in repeated]
    limits = np.array([(search.lowest, search.highest) for search in repeated])
    fits = iter(map_pooled(fit_folds, curves, machine, np.concatenate(lanes), limits))
    return [_joined([next(fits) for _ in range(count)]) for count in counts]


def _joined(parts: Sequence[Folds]) -> Folds:
    return jax.tree.map(lambda *columns: np.concatenate(columns), *parts)


def _promising(curve: Pooled, folds: Folds) -> Folds:
    """The best by robust and by Gaussian evidence in turn: only the latter heeds a rare eclipse."""
    scores = robust_evidence(folds, len(curve.time)), folds.plain.max(1)
    ranks = np.column_stack([np.argsort(-score, kind="stable") for score in scores])
    order = np.array(list(dict.fromkeys(ranks.ravel().tolist())))
    kept = order[apart(folds.frequency[order], 0.25 / curve.span, RANKED)]
    return Folds._make(field[kept] for field in folds)
