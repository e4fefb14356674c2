"""The one filter and smoother, against dense algebra."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.linalg import block_diag, expm
from scipy.stats import multivariate_normal, norm

import aits_jax as aits
from aits_jax.models import kalman
from aits_jax.models.series import Rows, Series


def test_whitening_in_blocks_is_a_cholesky_solve_in_each_lane():
    rng = np.random.default_rng(0)
    time, variance = np.sort(rng.uniform(0, 50, 12)), rng.uniform(0, 0.1, 12)
    columns, tau = rng.normal(size=(2, 3, 12)), np.array([3.0, 20.0])
    rows = Rows(np.diff(time, prepend=time[0]), None, variance, np.arange(12) < 11)

    @jax.jit
    def in_two_blocks(model):
        first = model.whiten(columns[..., :6], jax.tree.map(lambda x: x[:6], rows))
        return first, model.whiten(columns[..., 6:], jax.tree.map(lambda x: x[6:], rows), first[2])

    with aits.float64():
        first, last = jax.device_get(in_two_blocks(aits.CIAR(tau, 2, frequency=0.1, jitter=0.3)))
    whitened = np.concatenate([first.columns, last.columns], -1)
    lag = abs(time[:11] - time[:11, None])
    for lane in range(2):
        process = 4 * np.exp(-lag / tau[lane]) * np.cos(0.2 * np.pi * lag)
        root = np.linalg.cholesky(process + np.diag(variance[:11] + 0.09))
        expected = np.linalg.solve(root, columns[lane, :, :11].T).T
        np.testing.assert_allclose(whitened[lane], np.pad(expected, ((0, 0), (0, 1))), atol=1e-12)
        total = first.log_determinant[lane] + last.log_determinant[lane]
        np.testing.assert_allclose(total, 2 * np.log(root.diagonal()).sum())


class ThreeBands(aits.GaussianModel):
    """A turning pair beside a smooth pair. The second band sees both, and the others one part."""

    gain = aits.Parameter("Of the third band", 1.7, fitted=False)
    mean_3 = replace(aits.IAR.declared["mean"], band=2)
    jitter_2 = replace(aits.IAR.declared["jitter"], band=1)
    n_bands = 3

    def covariance(self):
        return [[self.sigma**2 if i == j else 0 for j in range(4)] for i in range(4)]

    def transition(self, gap):
        x = gap / self.tau
        kept, cos, sin = jnp.exp(-x), jnp.cos(gap), jnp.sin(gap)
        matrix = [
            [kept * cos, -kept * sin, 0, 0],
            [kept * sin, kept * cos, 0, 0],
            [0, 0, kept * (1 + x), kept * x],
            [0, 0, -kept * x, kept * (1 - x)],
        ]
        return aits.Transition.stationary(matrix, self.covariance())

    def loading(self, band):
        return [(1, 0, 0, 0), (0.5, -0.3, 1, 0), (0, 0, self.gain, 0)][band]


def dense_three_bands(model, time, band):
    """The process' covariance, from the exponential of the drift."""
    rate = 1 / model.tau
    drift = block_diag([[-rate, -1], [1, -rate]], [[0, rate], [-rate, -2 * rate]])
    loadings = np.array([model.loading(k) for k in band])
    lag = time[:, None] - time
    later = np.einsum("ia,ijab,jb->ij", loadings, expm(abs(lag)[..., None, None] * drift), loadings)
    return model.sigma**2 * np.where(lag >= 0, later, later.T)


@jax.jit
def every_use(model, rows, horizon):
    return {
        "loglik": model.score(Series(rows)).value,
        "whitened": model.whiten(rows.value[None], rows)[:2],
        "one_step": model.one_step(rows),
        "smoothed": model.smoothed(rows),
        "left_out": model.left_out(rows),
        "ahead": model.ahead(rows, horizon),
    }


@pytest.mark.parametrize(("seed", "noise"), [(0, 0.3), (1, 0.01), (2, 0.0)])
def test_three_bands_of_a_state_of_four(seed, noise):
    rng = np.random.default_rng(seed)
    model = ThreeBands(rng.uniform(2, 6), 1.3, 5.0, mean_3=-2.0, jitter_2=noise)
    gap = rng.uniform(0.5, 2, 20) * (np.arange(20) % 5 > 0)  # some bands are simultaneous
    time, band = gap.cumsum(), (np.arange(20) + seed) % 3
    variance, seen = noise * rng.uniform(0, 1, 20), np.arange(20) != 7
    mean, value = np.array([5.0, 5.0, -2.0]), rng.normal(size=20)
    with aits.float64():
        rows = Rows(gap, value, variance, seen, band)
        found = jax.device_get(every_use(model, rows, np.array([1.5])))

    process = dense_three_bands(model, np.r_[time, [time[-1] + 1.5] * 3], np.r_[band, 0, 1, 2])
    known = np.flatnonzero(seen)
    total = process[np.ix_(known, known)] + np.diag((variance + (band == 1) * noise**2)[known])
    root, inverse, offset = (
        np.linalg.cholesky(total),
        np.linalg.inv(total),
        (value - mean[band])[seen],
    )
    close = partial(np.testing.assert_allclose, rtol=1e-8, atol=1e-10)
    close(found["loglik"], multivariate_normal(cov=total).logpdf(offset))
    close(found["whitened"][0][0, seen], np.linalg.solve(root, value[seen]))
    close(found["whitened"][1], np.linalg.slogdet(total)[1])
    close(found["one_step"][0][seen], value[seen] - root.diagonal() * np.linalg.solve(root, offset))
    close(found["one_step"][1][seen], root.diagonal() ** 2)
    precision = inverse.diagonal()
    close(found["left_out"][seen], norm.logpdf(inverse @ offset / precision, scale=precision**-0.5))
    gain = process[:, known] @ inverse
    moments = (
        mean[np.r_[band, 0, 1, 2]] + gain @ offset,
        (process - gain @ process[known]).diagonal(),
    )
    for smoothed, ahead, expected in zip(found["smoothed"], found["ahead"], moments, strict=True):
        close(np.r_[smoothed, ahead[:, 0]], expected)


def test_draws_of_three_bands_have_the_dense_covariance():
    gap, band, count = np.array([0, 0, 1, 0.5, 0, 2]), np.array([0, 1, 2, 1, 0, 2]), 20_000
    model, first = ThreeBands(3.0, 1.3), np.arange(6 * count) % 6 == 0
    with aits.float64():
        rows = Rows(np.tile(gap, count), None, 0.0, None, np.tile(band, count))
        draws = np.array(jax.jit(ThreeBands.draw)(model, jax.random.key(0), rows, first))
    expected = dense_three_bands(model, gap.cumsum(), band)
    scale = np.sqrt(expected.diagonal())
    assert abs((np.cov(draws.reshape(count, 6).T) - expected) / np.outer(scale, scale)).max() < 0.06


@pytest.mark.parametrize("band", [0, 2])
def test_the_update_is_exact_as_the_noise_vanishes(band):
    """Two values at one time differ by their errors alone, which a subtraction would round away."""
    rows = Rows(np.zeros(2), np.zeros(2), np.full(2, 1e-30), np.ones(2, bool), np.full(2, band))
    with aits.float64():
        variance = np.array(jax.jit(ThreeBands.one_step)(ThreeBands(3.0, 1.3), rows)[1])
    np.testing.assert_allclose(variance[1], 2e-30, rtol=1e-12)


def test_plain_zeros_and_ones_cost_nothing():
    def step(entry):
        belief = kalman.initial_belief(kalman.diagonal(1, 1, 1), 1, entry)
        return kalman.predict(
            belief, kalman.Transition(np.eye(3).tolist(), kalman.diagonal(0, 0, 0))
        )

    assert "mul" not in str(jax.make_jaxpr(step)(0.0))
