import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize_scalar

import aits_jax as aits
from aits_jax.compute.brent import minimise
from aits_jax.compute.elementary import cos_sin, decay, logarithm
from aits_jax.compute.newton import Box, maximise
from aits_jax.compute.trig_sums import Tile, trig_sums
from aits_jax.compute.variates import gamma_randomness, gamma_variate


@pytest.fixture(autouse=True)
def _float64():
    with aits.float64():
        yield


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_elementary_functions_match_numpy(dtype):
    x = np.geomspace(1e-14, 1e14, 5001).astype(dtype)
    exact, eps = x.astype(np.float64), np.finfo(dtype).eps
    np.testing.assert_allclose(jax.jit(decay)(x)[1], -np.expm1(-exact), rtol=8 * eps)
    np.testing.assert_allclose(jax.jit(logarithm)(x), np.log(exact), rtol=4 * eps, atol=4 * eps)
    turns = np.linspace(-1, 1, 4001).astype(dtype)
    angle = 2 * np.pi * turns.astype(np.float64)
    np.testing.assert_allclose(
        jax.jit(cos_sin)(turns), [np.cos(angle), np.sin(angle)], atol=16 * eps
    )


def test_elementary_derivatives_and_edges():
    x = np.array([1e-9, 0.3, 0.5, 1.0, 7.0])
    np.testing.assert_allclose(jax.vmap(jax.grad(lambda x: decay(x)[1]))(x), np.exp(-x), rtol=1e-12)
    np.testing.assert_allclose(jax.vmap(jax.grad(logarithm))(x), 1 / x, rtol=1e-12)
    slope = jax.vmap(jax.grad(lambda turns: cos_sin(turns)[1]))(x)
    np.testing.assert_allclose(slope, 2 * np.pi * np.cos(2 * np.pi * x), atol=1e-12)
    assert decay(jnp.array([0.0, np.inf]))[1].tolist() == [0, 1]
    assert np.isnan(decay(jnp.array(np.nan))[1])
    assert np.isnan(logarithm(jnp.array([0.0, -1.0, np.nan]))).all()


@pytest.mark.parametrize("seed", range(4))
def test_trig_sums_match_direct_sums(seed):
    rng = np.random.default_rng(seed)
    x, strength = rng.uniform(-3000, 3000, 50), rng.normal(size=50)
    x[0] = 1e-30  # its position rounds up to the end of the grid
    first, step = rng.uniform(0, 40), 10 ** rng.uniform(-5, -1)
    exact = np.exp(2j * np.pi * np.outer(first + step * np.arange(640), x)) @ strength
    sums = trig_sums(jnp.asarray(x), jnp.asarray(strength), Tile(first, step, 640))
    assert np.abs(sums - exact).max() < 3e-6 * np.abs(strength).sum()


def test_newton_finds_interior_bounded_and_saddle_started_maxima():
    # Lane 0 is free. Lane 1 is stopped by a bound. Lane 2 starts on the saddle at y = 0.
    def objective(x):
        value = -((x[0] - 2) ** 2) - (x[1] ** 2 - 1) ** 2 - 0.5 * (x[0] - 2) * (x[1] ** 2 - 1)
        return value, value

    starts = jnp.array([[[-3.0, 0.0, 2.0], [2.5, 0.7, 0.0]]])
    lower, upper = jnp.array([[-5.0] * 3, [0.0] * 3]), jnp.array([[5.0, 1.0, 5.0], [5.0] * 3])
    found = maximise(objective, starts, jnp.ones(3, int), Box(lower, upper, jnp.ones_like))
    np.testing.assert_allclose(found.x, [[2, 1, 2], [1, 1.25**0.5, 1]], atol=1e-4)
    assert found.converged.all()


@pytest.mark.parametrize("shape", [0.05, 1.0, 3.7, 1e5])
def test_gamma_variates_have_the_gamma_law_and_its_derivative(shape):
    randomness = gamma_randomness(jax.random.key(0), 20_000)
    draws, slopes = jax.vmap(jax.value_and_grad(gamma_variate), (None, 0))(
        jnp.array(shape), randomness
    )
    assert stats.kstest(np.asarray(draws), stats.gamma(shape).cdf).pvalue > 0.001
    assert float(slopes.mean()) == pytest.approx(1, abs=0.06)


def test_brent_takes_scipys_steps_in_every_lane():
    def valley(x, centre, rate):
        return (x - centre) ** 2 * (1 + rate * x) + x / (1 + rate)

    shapes, zero = np.random.default_rng(0).uniform([-0.1, 0], [1.3, 9], (200, 2)), jnp.zeros(200)
    found = minimise(lambda x: valley(x, *shapes.T), zero, zero + 1, 1e-4)[0]
    options = {"bounds": (0, 1), "options": {"xatol": 1e-4}}
    expected = [minimize_scalar(valley, args=tuple(shape), **options).x for shape in shapes]
    np.testing.assert_allclose(found, expected, atol=1e-9)
