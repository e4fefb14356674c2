"""The simulated tests hold their level, and see what they should."""

import numpy as np
import pytest
from scipy import stats

import aits_jax as aits
from aits_jax.inference.diagnostics import WHITE_SHARES
from aits_jax.inference.monte_carlo import _sequential
from tests.oracles import gaussian_loglik, random_curve


def periodic_curves(count, second=0.0):
    rng = np.random.default_rng(0)
    for _ in range(count):
        time, magerr = aits.mixture_times(60, (3, 0.5), seed=rng), rng.uniform(0.1, 0.5, 60)
        signal = 5 * np.sin(2 * np.pi * time / 7) + second * np.sin(2 * np.pi * time / 3.1)
        yield aits.LightCurve(time, rng.normal(signal, magerr), magerr)


def test_stopping_early_leaves_p_values_uniform():
    def sample(rng, count, with_data):
        return rng.random(count)

    p = np.array([_sequential(sample, 255, 64, seed)[1] for seed in range(4000)])
    for level in (0.02, 0.05, 0.2, 0.5):
        assert (p <= level).mean() == pytest.approx(level, abs=3 * (level / 4000) ** 0.5)


def test_misspecification_holds_its_level_and_sees_a_second_signal():
    right = aits.misspecification_test(
        aits.Survey.from_curves(periodic_curves(150)), 1 / 7, draws=63
    )
    assert stats.binomtest((right.pvalue < 0.1).sum(), 150, 0.1).pvalue > 0.01
    assert set(right.null) == {"the harmonic model plus white noise"}
    wrong = aits.Survey.from_curves(periodic_curves(8, second=1.5))
    for model in ("iar", "ciar"):
        assert (aits.misspecification_test(wrong, 1 / 7, model, draws=63).pvalue < 0.05).all()


def test_the_statistic_is_the_likelihood_ratio():
    curve = random_curve(1, errors=False)
    time, mag, _ = curve.points.curve(0)
    z, lag, ones = stats.zscore(mag), abs(time[:, None] - time), np.ones(len(time))

    def loglik(tau, sigma):
        matrix = sigma**2 * np.exp(-lag / tau) + WHITE_SHARES["iar"] * np.eye(len(z))
        weights = np.linalg.solve(matrix, ones)
        return gaussian_loglik(z - weights @ z / weights.sum(), matrix)

    best = max(
        loglik(tau, sigma)
        for tau in np.geomspace(2, 100, 25)
        for sigma in np.linspace(0.5, 1.3, 17)
    )
    found = aits.permutation_test(curve, draws=63)
    assert found.statistic == pytest.approx(2 * (best - stats.norm.logpdf(z).sum()), abs=0.1)
    assert (found.pvalue, found.draws) == (1 / 64, 63)
    assert "white noise" in repr(found)
    assert found.plot().get_title() == "p ≤ 0.016"


def test_a_result_does_not_depend_on_its_batch():
    curves = [*periodic_curves(3), aits.LightCurve([1, 2, 3], [1, 3, 2])]
    table = aits.misspecification_test(aits.Survey.from_curves(curves), 1 / 7, draws=63)
    assert table.pvalue[2] == aits.misspecification_test(curves[2], 1 / 7, draws=63).pvalue
    assert table.status[3].startswith("fewer than")
    assert np.isnan(table.pvalue[3])


def test_ciar_against_iar():
    models = [aits.IAR(8.0, 0.7)] * 20 + [aits.CIAR(8.0, 0.7, frequency=0.3)] * 3
    survey = aits.Survey.from_curves(random_curve(k, model=model) for k, model in enumerate(models))
    table = aits.ciar_test(survey, draws=63)
    assert (table.pvalue[:20] < 0.05).sum() <= 3
    assert (table.pvalue[20:] < 0.05).all()
    ratio = 2 * (aits.fit(survey, "ciar").loglik - aits.fit(survey).loglik)
    np.testing.assert_allclose(table.statistic, ratio, atol=1e-3)
