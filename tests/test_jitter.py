"""By default a fit allows white noise beyond the errors, and reports it only where it is needed."""

import numpy as np
import pytest

import aits_jax as aits
from aits_jax.inference.kernel import SIGNIFICANT_GAIN
from tests.oracles import (
    CATALOGUES,
    assert_is_the_maximum,
    dense_loglik,
    needs_catalogues,
    random_curve,
    slow_loglik,
)
from validation.jitter import TAU, nightly_walks, valid_agn, with_errors_scaled


@pytest.fixture(scope="module")
def honest():
    return nightly_walks()[:400]


@pytest.fixture(scope="module")
def understated(honest):
    return with_errors_scaled(honest[:40], 0.5)


def test_understated_errors_do_not_shorten_tau(understated):
    assert aits.fit(understated, jitter=False).tau.median() < TAU / 10
    fits = aits.fit(understated)
    assert fits.tau.between(TAU / 3, 3 * TAU).all()
    assert fits.jitter.mean() == pytest.approx(0.04 * np.sqrt(0.75), rel=0.1)


def test_every_verb_has_that_default(understated):
    curve, expected = understated[0], aits.fit(understated[0])
    posterior = aits.sample_posterior(curve)
    assert posterior.status == "ok"
    assert posterior.tau_lo < expected.tau < posterior.tau_hi
    assert posterior.jitter == pytest.approx(expected.jitter, rel=0.05)
    assert aits.fit(curve, "ciar").jitter == pytest.approx(expected.jitter, rel=0.05)
    row = aits.analyze(understated[:1], min_period=2, draws=0).iloc[0]
    assert row.iar_tau == pytest.approx(expected.tau, rel=0.1)


def test_honest_errors_mostly_give_the_fit_without_jitter(honest):
    fits, plain = aits.fit(honest), aits.fit(honest, jitter=False)
    zero = fits.jitter == 0
    assert 0.9 < zero.mean() < 0.99
    assert (fits.jitter_err[zero] == 0).all()
    assert fits.bound[zero].equals(plain.bound[zero])
    for name in ("tau", "tau_err", "sigma", "sigma_err", "mean", "mean_err", "loglik", "bic"):
        np.testing.assert_allclose(fits[name][zero], plain[name][zero], rtol=5e-3)
    assert np.log(fits.tau).std() < 1.02 * np.log(plain.tau).std()


def test_a_posterior_samples_jitter_even_where_the_fit_has_none(honest):
    curve = honest[int(aits.fit(honest).jitter.argmin())]
    assert aits.sample_posterior(curve).draws["jitter"].std() > 0
    assert "jitter" not in aits.sample_posterior(curve, jitter=False).draws


@pytest.mark.parametrize("model", ["iar", "ciar"])
def test_the_default_is_the_better_of_the_two_plain_fits(model):
    rng = np.random.default_rng(0)
    truths = [
        aits.CIAR(rng.uniform(3, 60), frequency=rng.uniform(0, 0.3) * (model == "ciar"), jitter=j)
        for j in rng.choice([0, 0.1, 0.3, 1], 64)
    ]
    curves = [random_curve(k, 40 + k, k % 4 > 0, truth) for k, truth in enumerate(truths)]
    survey, price = aits.Survey.from_curves(curves), SIGNIFICANT_GAIN[1]
    fits, without, free = (aits.fit(survey, model, jitter=j) for j in (None, False, True))
    used = fits.jitter > 0
    assert 10 < used.sum() < 54
    shortfall = np.maximum(without.loglik, free.loglik - price) - (fits.loglik - price * used)
    assert (shortfall < 0.01).mean() > 0.95
    assert shortfall.max() < 1.5
    np.testing.assert_allclose(fits.bic[used], (free.bic + 2 * (free.loglik - fits.loglik))[used])
    kind = {"iar": aits.IAR, "ciar": aits.CIAR}[model]
    for curve, row in zip(curves, fits.to_dict("records"), strict=True):
        reported = kind(**{name: row[name] for name in kind.parameter_names() if name in row})
        assert row["loglik"] == pytest.approx(dense_loglik(reported, curve), abs=1e-6)


def test_a_reported_jitter_and_its_errors_match_scipy():
    fit = aits.fit(random_curve(5, 120, model=aits.IAR(30, 0.7, 15, jitter=0.4)))
    assert fit.jitter > 0
    assert_is_the_maximum(fit)


def test_only_the_noisy_band_of_two_gets_much_jitter():
    times = random_curve(0, 150).time, random_curve(1, 150).time
    pair = aits.BIAR(40, rho=0.7, jitter_2=0.6).simulate(times, magerr=0.1, seed=0)
    fit = aits.fit(pair, "biar")
    assert fit.jitter < 0.1
    assert fit.jitter_2 == pytest.approx(0.6, abs=0.12)
    assert fit.loglik == pytest.approx(slow_loglik(fit.model, fit.curve), abs=1e-6)
    assert fit.loglik == pytest.approx(aits.fit(pair, "biar", jitter=True).loglik, abs=0.01)


def test_the_default_fits_every_curve_and_option_that_no_jitter_does():
    curve = random_curve(0, 100, model=aits.IAR(8, jitter=0.7))
    shortest = aits.LightCurve(curve.time[:5], curve.mag[:5], curve.magerr[:5])
    assert aits.fit(shortest).jitter == 0
    assert aits.fit(curve, tau=8, sigma=1, mean=0).jitter == pytest.approx(0.7, abs=0.2)
    alone = aits.sample_posterior(curve, tau=8, sigma=1, mean=0)
    assert alone.jitter_lo < 0.7 < alone.jitter_hi
    assert aits.fit(curve, jitter=0.25).jitter == 0.25
    assert "jitter" not in aits.fit(aits.Survey.from_curves([curve]), "t")


@needs_catalogues
def test_few_real_agn_get_far_too_short_a_tau():
    survey, published = valid_agn(CATALOGUES)
    ratio = aits.fit(survey).tau / published
    assert (ratio < 1 / 3).sum() <= 3
    assert (ratio < 1 / 10).sum() <= 1
