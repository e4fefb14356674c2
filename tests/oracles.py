"""Slow, independent answers in plain NumPy, and the curves that tests share."""

from pathlib import Path

import numpy as np
import pytest
from scipy import linalg, stats

import aits_jax as aits

JULIAN = 2_459_000.0
CATALOGUES = Path(__file__).parents[2] / "shared" / "data"
needs_catalogues = pytest.mark.skipif(not CATALOGUES.is_dir(), reason="../shared/data is absent")


def random_curve(seed, n=60, errors=True, model=None):
    """A shuffled curve on Julian dates."""
    rng = np.random.default_rng(seed)
    time = rng.permutation(JULIAN + aits.mixture_times(n, (15, 2), seed=rng))
    magerr = rng.uniform(0.05, 0.3, n) if errors else None
    return (model or aits.IAR(tau=8.0, sigma=0.7, mean=15.0)).simulate(time, magerr, seed=seed)


def covariance(model, left, right):
    lag = np.abs(left[:, None] - right)
    frequency = getattr(model, "frequency", 0.0)
    return model.sigma**2 * np.exp(-lag / model.tau) * np.cos(2 * np.pi * frequency * lag)


def recursion_covariance(model, time):
    """CIAR's covariance for any c, by unrolling the published recursion over sorted times."""
    n, root = len(time), model.sigma * np.diag([1, np.sqrt(model.c)])
    loading = np.zeros((2, 2 * n))
    rows = []
    for j, gap in enumerate(np.diff(time, prepend=time[0])):
        size, angle = np.exp(-gap / model.tau) * (j > 0), 2 * np.pi * model.frequency * gap
        rotation = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        loading = size * np.array(rotation) @ loading
        loading[:, 2 * j : 2 * j + 2] = np.sqrt(1 - size**2) * root
        rows.append(loading[0])
    return np.array(rows) @ np.array(rows).T


def noise(model, curve):
    variance = 0.0 if curve.magerr is None else curve.magerr**2
    return np.diag(variance + model.jitter**2 + np.zeros(len(curve)))


def gaussian_loglik(deviations, matrix):
    factor = linalg.cholesky(matrix, lower=True)
    white = linalg.solve_triangular(factor, deviations, lower=True)
    return -white @ white / 2 - np.log(np.diag(factor)).sum() - len(white) * np.log(2 * np.pi) / 2


def dense_loglik(model, curve):
    matrix = covariance(model, curve.time, curve.time) + noise(model, curve)
    return gaussian_loglik(curve.mag - model.mean, matrix)


def dense_conditional(model, curve, time):
    """Mean and variance of the process at `time`."""
    factor = linalg.cho_factor(covariance(model, curve.time, curve.time) + noise(model, curve))
    cross = covariance(model, curve.time, time)
    weights = linalg.cho_solve(factor, cross)
    return model.mean + (curve.mag - model.mean) @ weights, model.sigma**2 - (cross * weights).sum(
        0
    )


def gamma_law(model, previous, gap):
    mean = model.mu + np.exp(-gap / model.tau) * previous
    variance = -(model.sigma**2) * np.expm1(-2 * gap / model.tau)
    return stats.gamma(mean**2 / variance, scale=variance / mean)


def gamma_loglik(model, curve):
    order = np.argsort(curve.time)
    time, mag = curve.time[order], curve.mag[order]
    return gamma_law(model, mag[:-1], np.diff(time)).logpdf(mag[1:]).sum()


def slow_loglik(model, curve):
    return (gamma_loglik if isinstance(model, aits.IARGamma) else dense_loglik)(model, curve)


def dense_ckp(curve, frequencies, sigma_y, sigma_t):
    lag = curve.time[:, None] - curve.time
    kernel = stats.norm.pdf(curve.mag[:, None] - curve.mag, scale=sigma_y)
    weight = (kernel - kernel.mean()) * (0.54 + 0.46 * np.cos(np.pi * lag / curve.span))
    periodic = (np.exp(-2 * (np.sin(np.pi * lag * f) / sigma_t) ** 2) for f in frequencies)
    return np.array([(weight * k).mean() for k in periodic]) / (np.sqrt(2 * np.pi) * sigma_t)
