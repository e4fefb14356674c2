"""Likelihoods, predictions and simulations against dense algebra, celerite2 and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.time import Time
from scipy import linalg, stats

import aits_jax as aits
from tests import oracles
from tests.oracles import JULIAN, random_curve


def random_model(seed):
    rng = np.random.default_rng(seed)
    common = {
        "tau": 10 ** rng.uniform(-1, 3),
        "sigma": rng.uniform(0.3, 2),
        "mean": rng.uniform(14, 16),
        "jitter": rng.choice([0, 0.2]),
    }
    return aits.CIAR(frequency=rng.uniform(0, 0.5), **common) if seed % 2 else aits.IAR(**common)


@pytest.fixture(params=range(12))
def case(request):
    model = random_model(request.param)
    return model, random_curve(request.param, errors=request.param % 3 > 0, model=model)


def test_likelihood_matches_cholesky(case):
    model, curve = case
    assert model.log_likelihood(curve) == pytest.approx(oracles.dense_loglik(*case), abs=1e-9)


def test_likelihood_matches_celerite2(case):
    celerite2 = pytest.importorskip("celerite2")
    model, curve = case
    angular = 2 * np.pi * getattr(model, "frequency", 0.0)
    term = celerite2.terms.ComplexTerm(a=model.sigma**2, b=0.0, c=1 / model.tau, d=angular)
    time, mag, magerr = curve.points.curve(0)
    process = celerite2.GaussianProcess(term, mean=model.mean)
    process.compute(time - time[0], diag=magerr**2 + model.jitter**2)
    assert model.log_likelihood(curve) == pytest.approx(process.log_likelihood(mag), abs=1e-8)


def test_interpolation_and_forecast_match_cholesky(case):
    model, curve = case
    rng = np.random.default_rng(0)
    anywhere = np.r_[rng.uniform(JULIAN - 30, curve.time.max() + 30, 40), curve.time[:5]]
    later = curve.time.max() + np.array([7.0, 0.0, 0.3, 900.0])
    for time, verb in ((anywhere, model.interpolate), (later, model.forecast)):
        mean, variance = oracles.dense_conditional(model, curve, time)
        found = verb(curve, time, level=0.9)
        np.testing.assert_allclose([found.mean, found.std**2], [mean, variance], rtol=0, atol=1e-9)
        np.testing.assert_allclose(
            found.upper - found.mean, stats.norm.ppf(0.95) * found.std, atol=1e-12
        )


def test_residuals_are_whitened_values_in_the_callers_order(case):
    model, curve = case
    order = np.argsort(curve.time)
    matrix = oracles.covariance(model, curve.time, curve.time) + oracles.noise(model, curve)
    factor = linalg.cholesky(matrix[np.ix_(order, order)], lower=True)
    white = linalg.solve_triangular(factor, curve.mag[order] - model.mean, lower=True)
    np.testing.assert_allclose(model.residuals(curve)[order], white, atol=1e-9)
    np.testing.assert_allclose(model.predict(curve).std[order], np.diag(factor), atol=1e-9)


def test_repeated_times_with_errors_are_exact():
    curve = aits.LightCurve(JULIAN + np.array([0, 1, 1, 1, 4.0]), [1, 2, 2.4, 1.9, 0], 0.2)
    model = aits.CIAR(tau=3, frequency=0.1, mean=1)
    assert len(curve) == 5
    assert model.log_likelihood(curve) == pytest.approx(
        oracles.dense_loglik(model, curve), abs=1e-9
    )


@pytest.mark.parametrize("c", [0.2, 3.0])
def test_ciar_with_c_follows_the_published_recursion(c):
    model = aits.CIAR(tau=9, sigma=0.8, frequency=0.17, c=c)
    curve = model.simulate(aits.mixture_times(40, (15, 2), seed=1), 0.1, seed=1)
    later = curve.time[-1] + 2.5
    whole = oracles.recursion_covariance(model, np.r_[curve.time, later])
    matrix, cross = whole[:-1, :-1] + oracles.noise(model, curve), whole[-1, :-1]
    expected = oracles.gaussian_loglik(curve.mag, matrix)
    assert model.log_likelihood(curve) == pytest.approx(expected, abs=1e-9)
    weights, forecast = np.linalg.solve(matrix, cross), model.forecast(curve, later)
    assert forecast.mean[0] == pytest.approx(weights @ curve.mag, abs=1e-9)
    assert forecast.std[0] ** 2 == pytest.approx(whole[-1, -1] - weights @ cross, abs=1e-9)
    with pytest.raises(aits.InputError, match="cannot interpolate"):
        model.interpolate(curve, later)


@pytest.mark.parametrize(("sigma", "mu"), [(1, 1), (5, 0.3), (0.05, 2)])
def test_gamma_matches_scipy(sigma, mu):
    model = aits.IARGamma(tau=9.5, sigma=sigma, mu=mu)
    curve = random_curve(3, errors=False, model=model)
    assert model.log_likelihood(curve) == pytest.approx(
        oracles.gamma_loglik(model, curve), rel=1e-9
    )
    order = np.argsort(curve.time)
    time, mag = curve.time[order], curve.mag[order]
    law = oracles.gamma_law(model, mag[:-1], np.diff(time))
    residuals = model.residuals(curve)[order]
    assert np.isnan(residuals[0])
    np.testing.assert_allclose(residuals[1:], (mag[1:] - law.mean()) / law.std(), atol=1e-9)
    forecast = model.forecast(curve, time[-1] + np.array([1.0, 30.0]))
    ahead = oracles.gamma_law(model, mag[-1], np.array([1.0, 30.0]))
    np.testing.assert_allclose([forecast.lower, forecast.upper], ahead.interval(0.95), rtol=1e-9)


def test_gamma_refuses_values_that_are_not_positive():
    curve = aits.LightCurve(np.arange(9.0), [1, 2, 0, 3, 2, 1, 2, 3, 4])
    for call in (aits.IARGamma(tau=2).log_likelihood, lambda c: aits.fit(c, "gamma")):
        with pytest.raises(aits.InputError, match="above zero"):
            call(curve)


def test_padding_changes_nothing():
    curves = [random_curve(n, n) for n in (3, 64, 65, 17)]
    survey, tau = aits.Survey.from_curves(curves), np.array([2.0, 5, 9, 30])
    for model in (aits.CIAR(tau, frequency=0.2, mean=15), aits.IARGamma(tau, sigma=4)):
        alone = [
            oracles.slow_loglik(replace(model, tau=t), c) for t, c in zip(tau, curves, strict=True)
        ]
        np.testing.assert_allclose(model.log_likelihood(survey), alone, rtol=1e-10)


@pytest.mark.parametrize(
    "model", [aits.IAR(4, 2, 10, jitter=0.5), aits.CIAR(6, 2, 10, frequency=0.2, c=2.5)]
)
def test_gaussian_simulations_have_the_models_covariance(model):
    time, runs = np.array([0, 0.5, 2, 2.1, 7]), 12_000
    cadence = aits.Survey(
        np.tile(time, runs), np.zeros(5 * runs), 0.3, offsets=5 * np.arange(runs + 1)
    )
    draws = model.simulate(cadence, seed=0).mag.reshape(runs, 5)
    as_ciar = aits.CIAR(**model.parameters)
    expected = oracles.recursion_covariance(as_ciar, time) + np.eye(5) * (0.09 + model.jitter**2)
    np.testing.assert_allclose(draws.mean(0), 10, atol=0.1)
    np.testing.assert_allclose(np.cov(draws.T), expected, atol=0.3)
    assert abs(np.corrcoef(draws[:-1, -1], draws[1:, 0])[0, 1]) < 0.04


@pytest.mark.parametrize("sigma", [0.5, 2.5])
def test_gamma_simulations_follow_the_conditional_law(sigma):
    model = aits.IARGamma.from_phi(0.9, sigma=sigma)
    curve = model.simulate(aits.mixture_times(4000, seed=0), seed=0)
    uniform = oracles.gamma_law(model, curve.mag[:-1], np.diff(curve.time)).cdf(curve.mag[1:])
    assert stats.kstest(uniform, "uniform").pvalue > 0.001


def test_a_seed_repeats_a_simulation():
    model, time = aits.IAR(3), np.arange(20.0)
    first, again, other = (model.simulate(time, seed=seed).mag for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()


def test_phi_converts_both_ways():
    assert aits.IAR.from_phi(0.9).tau == pytest.approx(-1 / np.log(0.9), rel=1e-15)
    model = aits.CIAR.from_phi(-0.6, 0.3, sigma=2)
    assert (model.phi_r, model.phi_i, model.sigma) == pytest.approx((-0.6, 0.3, 2), rel=1e-14)
    assert aits.CIAR.from_phi(-0.9).frequency == 0.5


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: aits.IAR(tau=-1), "tau must be above zero"),
        (lambda: aits.IAR(1, jitter=-1), "jitter must be zero or more"),
        (lambda: aits.IAR.from_phi(-0.5), "between 0 and 1"),
        (lambda: aits.CIAR.from_phi(0.9, 0.9), "between 0 and 1"),
        (lambda: aits.IAR(1).forecast(random_curve(0), 5.0), "not offsets"),
        (lambda: aits.IAR(1).predict(random_curve(0), level=95), "level"),
        (lambda: aits.IAR(1).log_likelihood(np.ones(3)), "expected a LightCurve"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(aits.InputError, match=message):
        build()


def test_cadences():
    gaps = np.diff(aits.mixture_times(40_000, seed=0))
    assert gaps.mean() == pytest.approx(0.15 * 130 + 0.85 * 6.5, rel=0.05)
    assert (gaps > 100).mean() == pytest.approx(0.15 * np.exp(-100 / 130), rel=0.06)
    year, day = np.divmod(aits.seasonal_times(60, seed=0), 365)
    assert np.bincount(year.astype(int)).tolist() == [12] * 5
    assert np.histogram(day, [180, 210, 240, 270])[0].tolist() == [30, 0, 30]


def test_dates_are_put_on_the_curves_own_scale():
    model, julian = aits.IAR(8, mean=15), random_curve(0)
    when, date = JULIAN + 20, Time(JULIAN + 20, format="jd")
    modified = aits.LightCurve(julian.time - 2400000.5, julian.mag, julian.magerr)
    for curve in (julian, modified):
        for given in (date, date.datetime64, [date.datetime]):
            assert model.interpolate(curve, given).mean == pytest.approx(
                model.interpolate(julian, when).mean
            )
    with pytest.raises(aits.InputError, match="neither JD nor MJD"):
        model.interpolate(aits.LightCurve(julian.time - 2450000, julian.mag), date)
