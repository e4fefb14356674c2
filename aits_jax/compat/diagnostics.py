"""The thesis' tests: is phi unusual among the estimates from wrong periods, or from shuffles?"""

from collections.abc import Callable, Iterable
from functools import partial
from math import erfc, inf, log, sqrt
from typing import Any

import numpy as np

from aits_jax.compat import arguments
from aits_jax.compat.published import DirectIAR, Problem, pad, steps_of
from aits_jax.compat.results import DeferredPlot, RList
from aits_jax.compat.searches import brent_search, global_search
from aits_jax.compat.stream import STREAM
from aits_jax.compute.batching import Batch
from aits_jax.models.gaussian import CIAR
from aits_jax.spectra.fourier import WRONG_FREQUENCIES, detrended, residuals_at

HARMONICS = 4
FEW_LANES, MANY_LANES = 40, 104  # series fitted in one call


def IAR_Test(y: Any, sT: Any, f: Any, phi: Any, plot: Any = "TRUE", xlim: Any = (-1, 0)) -> RList:
    """Compare ln `phi` with its estimates from the residuals at 38 wrong frequencies.

    A small `pvalue` supports the frequency `f`. `out` is a figure, if `plot`.
    """
    report = _reporter("IAR.Test", arguments.number("phi", phi, 0), plot, xlim)
    time, residuals = _wrong_residuals(y, sT, f)
    return report(_direct_estimates(time, [residuals]))


def CIAR_Test(y: Any, sT: Any, f: Any, phi: Any, plot: Any = "TRUE", xlim: Any = (-1, 0)) -> RList:
    """`IAR_Test` with ln |phiR| from `CIAR_kalman`; `phi` is the phiR at the frequency `f`."""
    report = _reporter("CIAR.Test", arguments.number("phi", phi), plot, xlim)
    time, residuals = _wrong_residuals(y, sT, f)
    held = {"sigma": 1.0, "mean": 0.0, "jitter": 0.0, "c": 1.0}
    found = global_search(CIAR, held, _side_by_side(time[:-1], residuals[:-1]))
    real = found["phi"] * np.cos(2 * np.pi * found["frequency"])
    return report(np.abs(real[: residuals.shape[1]]))


def IAR_Test2(
    y: Any, sT: Any, iter: Any = 100, phi: Any = None, plot: Any = "TRUE", xlim: Any = (-1, 0)
) -> RList:
    """Compare ln `phi` with its estimates from `iter` shuffles of `y`.

    `pvalue` is the lower tail, as in the original: correlation shows as a value near 1.
    """
    report = _reporter("IAR.Test2", arguments.number("phi", phi, 0), plot, xlim)
    (time, y, _), total = steps_of(y, sT), arguments.count("iter", iter, 2)
    shuffles = (
        y[STREAM.permutations(len(y), min(MANY_LANES, total - done), MANY_LANES)]
        for done in range(0, total, MANY_LANES)
    )
    return report(_direct_estimates(time, shuffles))


def _wrong_residuals(y: Any, time: Any, frequency: Any) -> tuple[np.ndarray, np.ndarray]:
    """The times, and a column of residuals with unit variance for each wrong frequency."""
    time, y, _ = steps_of(y, time, 0, 2 * HARMONICS + 3)
    arguments.variance("y", y)
    frequencies = arguments.number("f", frequency, 0, ends="()", unit="1/d") * WRONG_FREQUENCIES
    elapsed = time - time[0]
    residuals = residuals_at(elapsed, detrended(elapsed, y), frequencies, HARMONICS)
    return time, residuals.T / np.sqrt(np.vecdot(residuals, residuals) / (len(y) - 1))


def _side_by_side(time: np.ndarray, columns: np.ndarray) -> Batch:
    data = pad(time, columns[:, 0])
    values = np.zeros((len(data.time), FEW_LANES if columns.shape[1] <= FEW_LANES else MANY_LANES))
    # Spare lanes repeat a series, so that every lane holds a valid problem.
    values[: len(time), columns.shape[1] :] = columns[:, :1]
    values[: len(time), : columns.shape[1]] = columns
    return data._replace(value=values)


def _direct_estimates(time: np.ndarray, groups: Iterable[np.ndarray]) -> np.ndarray:
    def estimates(columns: np.ndarray) -> np.ndarray:
        problem = Problem(DirectIAR, {"sigma": 1.0}, _side_by_side(time, columns), 0, -1)
        return brent_search(problem)[0][: columns.shape[1]]

    return np.concatenate([estimates(columns) for columns in groups])


def _reporter(call: str, phi: float, plot: Any, xlim: Any) -> Callable[[np.ndarray], RList]:
    """Checks the arguments before any work is done or random number drawn."""
    limits = arguments.parameters("xlim", xlim, 2) if arguments.flag("plot", plot) else None
    z0 = log(abs(phi)) if phi else -inf

    def report(estimates: np.ndarray) -> RList:
        logs = np.log(estimates)
        # Measured from one of them, equal estimates have a spread of exactly zero.
        mean, spread = logs[0] + (logs - logs[0]).mean(), (logs - logs[0]).std(ddof=1)
        pvalue = erfc((mean - z0) / spread / sqrt(2)) / 2 if spread else float(z0 >= mean)
        out = DeferredPlot(partial(_density, z0, limits), estimates) if limits else None
        fields = {"phi": phi, "norm": np.array([mean, spread]), "z0": z0, "pvalue": pvalue}
        return RList(call, fields | {"out": out})

    return report


def _density(z0: float, limits: list[float], estimates: np.ndarray) -> Any:
    from aits_jax.plots.figures import null_density

    return null_density(estimates, z0, limits)
