"""Slow, independent answers in plain NumPy, and the curves that tests share."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import linalg, stats
from scipy.optimize import minimize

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


def student_law(model, previous, gap):
    kept = np.exp(-gap / model.tau)
    scale = model.sigma * np.sqrt((1 - kept**2) * (model.nu - 2) / model.nu)
    return stats.t(model.nu, model.mean + kept * (previous - model.mean), scale)


def student_loglik(model, curve):
    order = np.argsort(curve.time)
    time, mag = curve.time[order], curve.mag[order]
    return student_law(model, mag[:-1], np.diff(time)).logpdf(mag[1:]).sum()


def biar_covariance(model, left, right):
    """Between two sets of (times, bands), from the Lyapunov equation and matrix exponentials."""
    turn = 2 * np.pi * model.frequency
    drift = np.array([[-1 / model.tau, -turn], [turn, -1 / model.tau]])
    state = linalg.solve_continuous_lyapunov(drift, -np.array([[1, model.rho], [model.rho, 1]]))
    scale = np.array([model.sigma, model.sigma_2]) / np.sqrt(np.diag(state))
    lag = left[0][:, None] - right[0]
    rates, modes = np.linalg.eig(drift)
    moved = (modes * np.exp(np.abs(lag)[..., None, None] * rates) @ np.linalg.inv(modes)).real
    blocks = moved @ state * np.outer(scale, scale)
    i, j = np.indices(lag.shape)
    a, b = left[1][i], right[1][j]
    return np.where(lag >= 0, blocks[i, j, a, b], blocks[i, j, b, a])


def biar_system(model, pair):
    """The points' (times, bands), their deviations from the means, and their covariance."""
    band = np.repeat([0, 1], [len(curve) for curve in pair])
    where = np.concatenate([curve.time for curve in pair]), band
    white = np.concatenate([0 * c.time if c.magerr is None else c.magerr**2 for c in pair])
    white += np.array([model.jitter, model.jitter_2])[band] ** 2
    deviations = np.concatenate([c.mag for c in pair]) - np.array([model.mean, model.mean_2])[band]
    return where, deviations, biar_covariance(model, where, where) + np.diag(white)


def slow_loglik(model, curve):
    if isinstance(model, aits.BIAR):
        return gaussian_loglik(*biar_system(model, curve)[1:])
    oracle = {aits.IARGamma: gamma_loglik, aits.IART: student_loglik}.get(type(model), dense_loglik)
    return oracle(model, curve)


def dense_ckp(curve, frequencies, sigma_y, sigma_t):
    lag = curve.time[:, None] - curve.time
    kernel = stats.norm.pdf(curve.mag[:, None] - curve.mag, scale=sigma_y)
    weight = (kernel - kernel.mean()) * (0.54 + 0.46 * np.cos(np.pi * lag / curve.span))
    periodic = (np.exp(-2 * (np.sin(np.pi * lag * f) / sigma_t) ** 2) for f in frequencies)
    return np.array([(weight * k).mean() for k in periodic]) / (np.sqrt(2 * np.pi) * sigma_t)


def assert_is_the_maximum(fit):
    """Check the optimum and its errors against SciPy on the slow likelihood."""
    model, curve = fit.model, fit.curve
    free = [k for k in model.parameters if fit.values.get(f"{k}_err", 0) > 0]
    best, errors = np.array([[fit.values[k], fit.values[f"{k}_err"]] for k in free]).T

    def deviance(z):
        return -slow_loglik(
            replace(model, **dict(zip(free, best + z * errors, strict=True))), curve
        )

    assert fit.status == "ok"
    assert not fit.at_bound
    assert fit.loglik == pytest.approx(-deviance(0 * best), abs=1e-6)  # SciPy's gamma limits it
    points = fit.n_used - model.conditioned_points
    assert fit.bic == pytest.approx(len(free) * np.log(points) - 2 * fit.loglik)
    found = minimize(deviance, 0 * best + 0.5, method="BFGS", jac="3-point")
    assert -found.fun < fit.loglik + 1e-6
    steps = 0.01 * np.eye(len(free))
    hessian = [
        [deviance(a + b) - deviance(a - b) - deviance(b - a) + deviance(-a - b) for a in steps]
        for b in steps
    ]
    np.testing.assert_allclose(np.diag(np.linalg.inv(np.divide(hessian, 4e-4))), 1, rtol=0.02)
