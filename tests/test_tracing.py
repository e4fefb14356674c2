"""Under a caller's jit, grad and vmap, Julian dates give the right number or an error."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import aits_jax as aits
from tests.oracles import random_curve, slow_loglik

MODELS = [
    aits.IAR(tau=8.0, sigma=0.7, mean=15.0, jitter=0.1),
    aits.CIAR(tau=8.0, sigma=0.7, mean=15.0, frequency=0.2, jitter=0.1),
    aits.IARGamma(tau=8.0, sigma=1.7, mu=0.9),
]


@pytest.fixture(params=MODELS, ids=lambda model: model.name)
def case(request):
    return request.param, random_curve(0, errors=request.param.uses_errors, model=request.param)


def test_jit_is_right_with_the_curve_closed_over_or_passed(case):
    model, curve = case
    with aits.float64():
        closed = jax.jit(lambda m: m.log_likelihood(curve))(model)
        passed = jax.jit(lambda m, c: m.log_likelihood(c))(model, curve)
        np.testing.assert_allclose([closed, passed], slow_loglik(*case), rtol=1e-10)


def test_gradients_match_finite_differences(case):
    model, curve = case
    with aits.float64():
        gradient = jax.device_get(jax.grad(lambda m: m.log_likelihood(curve))(model))
    for name, value in model.parameters.items():
        up, down = (
            replace(model, **{name: value + h}).log_likelihood(curve) for h in (1e-6, -1e-6)
        )
        assert getattr(gradient, name) == pytest.approx((up - down) / 2e-6, rel=1e-5, abs=1e-6)


def test_vmap_over_parameters_and_curves(case):
    model, curve = case
    taus = np.array([1.0, 8.0, 50.0])
    curves = [curve, random_curve(1, errors=model.uses_errors, model=model)]
    with aits.float64():
        by_tau = jax.vmap(lambda tau: replace(model, tau=tau).log_likelihood(curve))(taus)
        by_curve = jax.vmap(model.log_likelihood)(jax.tree.map(lambda *x: np.stack(x), *curves))
        np.testing.assert_allclose(
            by_tau, [slow_loglik(replace(model, tau=t), curve) for t in taus]
        )
        np.testing.assert_allclose(by_curve, [slow_loglik(model, c) for c in curves])


def test_simulate_under_vmap_and_grad(case):
    model, curve = case
    with aits.float64():
        draws = jax.vmap(lambda seed: model.simulate(curve.time, seed=seed).mag)(jnp.arange(2))
        np.testing.assert_allclose(draws[1], model.simulate(curve.time, seed=1).mag, rtol=1e-9)
        slope = jax.grad(lambda m: m.simulate(curve.time, seed=0).mag.var())(model)
        assert all(np.isfinite(leaf) for leaf in jax.tree.leaves(slope))
        assert slope.sigma > 0


def test_a_traced_trend_is_subtracted_in_the_callers_order():
    model, curve = MODELS[0], random_curve(0)
    shape = np.sin(curve.time)
    with aits.float64():
        value = jax.jit(lambda a: model.log_likelihood(curve, trend=a * shape))(0.3)
    shifted = aits.LightCurve(curve.time, curve.mag - 0.3 * shape, curve.magerr)
    assert float(value) == pytest.approx(slow_loglik(model, shifted), abs=1e-9)


def _inner_context(model, curve):
    with aits.float64():
        return model.log_likelihood(curve)


@pytest.mark.parametrize(
    "call",
    [
        lambda m, c: jax.jit(lambda m: m.log_likelihood(c))(m),
        lambda m, c: jax.jit(m.log_likelihood)(c),
        lambda m, c: jax.jit(lambda: m.log_likelihood(c))(),
        lambda m, c: jax.grad(lambda m: m.log_likelihood(c))(m),
        lambda m, c: jax.vmap(lambda tau: aits.IAR(tau).log_likelihood(c))(np.ones(2)),
        lambda m, c: jax.jit(lambda c: _inner_context(m, c))(c),
        lambda m, c: jax.grad(lambda m: _inner_context(m, c))(m),
        lambda m, c: m.log_likelihood(jax.device_put(c)),
        lambda m, c: aits.fit(jax.device_put(c)),
        lambda m, c: jax.jit(lambda t: m.log_likelihood(aits.LightCurve(t, c.mag)))(c.time),
        lambda m, c: m.log_likelihood(aits.LightCurve(jnp.asarray(c.time), c.mag)),
    ],
)
def test_float32_is_an_error_never_a_number(call, monkeypatch):
    # A kept kernel is not traced, so it computes a constant's likelihood in float64 after all.
    monkeypatch.setattr("aits_jax.compute.cache._folder", None)
    with pytest.raises(aits.InputError, match=r"float64|traced"):
        call(MODELS[0], random_curve(0))


def test_plain_calls_return_numpy_and_leave_jax_as_it_was(case):
    model, curve = case
    assert isinstance(model.log_likelihood(curve), np.float64)
    assert jnp.ones(1).dtype == np.float32
