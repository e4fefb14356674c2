"""The one filter and smoother, against dense algebra."""

import jax
import numpy as np

import aits_jax as aits
from aits_jax.models.series import Rows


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
