"""The CIAR maximum by brute force: a dense grid, then SciPy on celerite2's likelihood."""

import celerite2
import jax
import numpy as np
from celerite2.terms import ComplexTerm
from scipy.optimize import minimize

import aits_jax as aits
from aits_jax.compute.batching import Batch, to_bucket
from aits_jax.compute.kernels import Kernel
from aits_jax.models.series import Series, rows_of

SIGMAS = np.array([0.08, 0.25, 0.6, 1.1, 3.0])  # times the standard deviation of the values
BLOCK = 512
POLISHED = 40


@Kernel
def grid_values(batch: Batch, trials: jax.Array, *, fit_mean: bool) -> jax.Array:
    tau, frequency, sigma = trials
    model = aits.CIAR(tau=tau, frequency=frequency, sigma=sigma)
    return model.score(Series(rows_of(batch), batch.counts), fit_mean).value


def exhaustive_loglik(curve: aits.LightCurve, phi_only: bool) -> float:
    """The highest log-likelihood found; `phi_only` holds sigma at 1 and the mean at 0."""
    time, mag, magerr = curve.points.curve(0)
    time, span = time - time[0], curve.span
    centre, spread = (0.0, 1.0) if phi_only else (mag.mean(), mag.std())
    mag, magerr = (mag - centre) / spread, magerr / spread
    shortest = np.diff(np.unique(time)).min()
    batch = Batch(time, mag, magerr, len(time)).map_columns(to_bucket)

    peaks = []
    for tau in np.exp(np.arange(np.log(shortest / 3), np.log(100 * span), 1.0)):
        width = max(1 / (2 * np.pi * tau), 1 / (2 * span))
        frequency = np.linspace(0, 0.5, max(int(2 / width), 5))
        sigmas = np.ones(1) if phi_only else SIGMAS
        trials = np.reshape(np.meshgrid(tau, frequency, sigmas), (3, -1))
        blocks = np.pad(trials, ((0, 0), (0, -trials.shape[1] % BLOCK)), mode="edge")
        with aits.float64():
            values = [
                grid_values(batch, block, fit_mean=not phi_only)
                for block in np.split(blocks, blocks.shape[1] // BLOCK, axis=1)
            ]
        table = np.nan_to_num(np.concatenate(values)[: trials.shape[1]], nan=-np.inf)
        table = table.reshape(len(frequency), -1)
        best = np.pad(table.max(1), 1, constant_values=-np.inf)
        for k in np.flatnonzero((best[1:-1] >= best[:-2]) & (best[1:-1] > best[2:])):
            peaks.append((best[k + 1], tau, frequency[k], sigmas[table[k].argmax()], width))

    def deviance(x: np.ndarray, width: float) -> float:
        variance = 1.0 if phi_only else np.exp(2 * x[2])
        term = ComplexTerm(a=variance, b=0.0, c=np.exp(-x[0]), d=2 * np.pi * x[1] * width)
        process = celerite2.GaussianProcess(term)
        process.compute(time, yerr=magerr, check_sorted=False, quiet=True)
        if not np.isfinite(process._log_det):
            return 1e12
        weights = process.apply_inverse(np.ones_like(mag))
        mean = 0.0 if phi_only else weights @ mag / weights.sum()
        return -process.log_likelihood(mag - mean)

    tried: list[tuple[float, float, float]] = []
    highest = -np.inf
    for _, tau, frequency, sigma, width in sorted(peaks, reverse=True):
        if any(
            abs(np.log(tau / t)) < 2.5 and abs(frequency - f) < min(w, width) for t, f, w in tried
        ):
            continue
        tried.append((tau, frequency, width))
        size = 2 if phi_only else 3
        bounds = [np.log([shortest / 30, 1000 * span]), (0, 0.5 / width), np.log([1e-4, 1e3])]
        start = [np.log(tau), np.clip(frequency / width, 0.05, 0.5 / width - 0.05), np.log(sigma)]
        found = minimize(
            deviance,
            start[:size],
            (width,),
            "L-BFGS-B",
            bounds=bounds[:size],
            options={"eps": 1e-6},
        )
        highest = max(highest, -found.fun)
        if len(tried) == POLISHED:
            break
    return highest - len(time) * np.log(spread)
