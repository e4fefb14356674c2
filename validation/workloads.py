"""The benchmark's simulated curves and our side of each row, through the public API."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

import aits_jax as aits

FREQUENCIES = np.linspace(0.001, 20, 100_000)
PERIODOGRAMS_AT_ONCE = 200  # 80 MB of power


class Work(NamedTuple):
    """`run(survey)` returns a number for each curve: for a fit, its log-likelihood."""

    name: str
    curves: Callable[[int], aits.Survey]
    run: Callable[[aits.Survey], np.ndarray]


@cache
def cadence(size: int, errors: bool, counts: tuple[int, int] = (200, 400)) -> aits.Survey:
    """Curves of unequal length on the thesis' mixture of gaps, with means of 15 and 2 days."""
    rng = np.random.default_rng(2027)
    offsets = np.r_[0, np.cumsum(rng.integers(*counts, size, endpoint=True))]
    time = np.concatenate([aits.mixture_times(n, (15, 2), seed=rng) for n in np.diff(offsets)])
    magerr = rng.uniform(0.1, 0.3, len(time)) if errors else None
    return aits.Survey(time, np.zeros_like(time), magerr, offsets=offsets)


def draw(model: str, errors: bool = False, **shape: Any) -> Callable[[int], aits.Survey]:
    """|phi| uniform from 0.5 to 0.99, any CIAR frequency, unit sigma."""

    def simulate(size: int) -> aits.Survey:
        rng = np.random.default_rng(1)
        phi = rng.uniform(0.5, 0.99, size)
        if model == "CIAR":
            phi = phi * np.exp(1j * rng.uniform(0, np.pi, size))
        return getattr(aits, model).from_phi(phi).simulate(cadence(size, errors, **shape), seed=1)

    return simulate


def fits(**options: Any) -> Callable[[aits.Survey], np.ndarray]:
    return lambda survey: aits.fit(survey, **options).loglik.to_numpy()


def peaks(method: str) -> Callable[[aits.Survey], np.ndarray]:
    def run(survey: aits.Survey) -> np.ndarray:
        starts = range(0, len(survey), PERIODOGRAMS_AT_ONCE)
        parts = (survey[start : start + PERIODOGRAMS_AT_ONCE] for start in starts)
        found = (aits.periodogram(p, method, frequency=FREQUENCIES) for p in parts)
        return np.concatenate([part.power[:, ::1000].max(1) for part in found])

    return run


def few(curves: Callable[[int], aits.Survey]) -> Callable[[int], aits.Survey]:
    return lambda size: curves(max(size // 50, 8))


PHI_ONLY = {"sigma": 1, "mean": 0, "jitter": False}
WORK = {
    "phi": Work("IAR, phi only, no errors", draw("IAR"), fits(**PHI_ONLY)),
    "errors": Work("IAR, phi only, with errors", draw("IAR", True), fits(**PHI_ONLY)),
    "iar": Work("IAR, three parameters", draw("IAR", True), fits(jitter=False)),
    "ciar": Work("CIAR, phi only", draw("CIAR"), fits(model="ciar", **PHI_ONLY)),
    "gamma": Work("IAR-Gamma", draw("IARGamma"), fits(model="gamma")),
    "ckp": Work("CKP, 600 points", few(draw("CIAR", True, counts=(600, 600))), peaks("ckp")),
    "gls": Work("GLS", draw("CIAR", True), peaks("gls")),
}
