"""The one regression, on the host and in a kernel, against dense algebra."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import multivariate_normal

import aits_jax as aits
from aits_jax.compute.regression import harmonic_columns, least_squares, products_of, regress


def run(function, compiled, *arrays):
    with aits.float64():
        if compiled:
            return jax.device_get(jax.jit(function)(*map(jnp.asarray, arrays)))
        return function(*arrays)


@pytest.mark.parametrize("compiled", [False, True])
def test_nested_models_match_dense_algebra(compiled):
    rng = np.random.default_rng(1)
    columns, precision = rng.normal(size=(3, 6, 20)), rng.uniform(0.1, 5, (5, 3))

    def solve(columns, precision):
        found = regress(products_of(columns), precision)
        return found.coefficients(), found.covariance_root(), found.explained, found.occam

    coefficients, root, explained, occam = run(solve, compiled, columns, precision)
    for lane in range(3):
        design, values, prior = columns[lane, :5].T, columns[lane, 5], precision[:, lane]
        covariance = np.linalg.inv(design.T @ design + np.diag(prior))
        np.testing.assert_allclose(coefficients[:, lane], covariance @ design.T @ values)
        np.testing.assert_allclose(root[..., lane].T @ root[..., lane], covariance)
        for k in range(1, 6):
            marginal = np.eye(20) + design[:, :k] / prior[:k] @ design[:, :k].T
            left = values @ values - explained[:k, lane].sum()
            evidence = -left / 2 - occam[:k, lane].sum() - 10 * np.log(2 * np.pi)
            assert evidence == pytest.approx(multivariate_normal(cov=marginal).logpdf(values))


@pytest.mark.parametrize("compiled", [False, True])
def test_an_aliased_harmonic_is_left_out(compiled):
    turns = np.arange(40) / 4  # the third harmonic repeats the first, and the fourth is constant
    values = 2 + 3 * np.cos(2 * np.pi * turns) - np.sin(2 * np.pi * turns)

    def solve(turns, values):
        xp = jnp if compiled else np
        columns = xp.vstack([turns * 0 + 1, harmonic_columns(turns, 4), values])
        return least_squares(products_of(columns), 9).coefficients()

    np.testing.assert_allclose(run(solve, compiled, turns, values), [2, 3, -1, *[0] * 6], atol=1e-9)
