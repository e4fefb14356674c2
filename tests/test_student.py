import jax
import numpy as np
import pytest
from scipy import stats

import aits_jax as aits
from tests.oracles import assert_is_the_maximum, random_curve, student_law, student_loglik

MODEL = aits.IART(tau=9.0, sigma=0.4, mean=17.0, nu=4.0)


@pytest.mark.parametrize("seed", range(5))
def test_likelihood_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    model = aits.IART(*np.exp(rng.normal(size=2)), rng.normal(17), rng.uniform(2.1, 60))
    curve = random_curve(seed, errors=False, model=MODEL)
    assert model.log_likelihood(curve) == pytest.approx(student_loglik(model, curve), rel=1e-10)


def test_gradient_matches_differences():
    curve = random_curve(0, errors=False, model=MODEL)
    with aits.float64():
        gradient = jax.grad(lambda model: model.log_likelihood(curve))(MODEL)
    for name, value in MODEL.parameters.items():
        up, down = (aits.IART(**MODEL.parameters | {name: value + h}) for h in (1e-6, -1e-6))
        slope = (student_loglik(up, curve) - student_loglik(down, curve)) / 2e-6
        assert float(getattr(gradient, name)) == pytest.approx(slope, rel=1e-5)


def test_steps_are_student_t():
    curve = MODEL.simulate(aits.mixture_times(5000, (15, 2), seed=0), seed=1)
    law = student_law(MODEL, curve.mag[:-1], np.diff(curve.time))
    assert stats.kstest(law.cdf(curve.mag[1:]), "uniform").pvalue > 0.01
    predicted = MODEL.predict(curve, level=0.8)
    np.testing.assert_allclose(predicted.upper[1:], law.ppf(0.9), rtol=1e-9)
    ahead = MODEL.forecast(curve, curve.time[-1] + 3)
    assert ahead.lower[0] == pytest.approx(student_law(MODEL, curve.mag[-1], 3).ppf(0.025))


@pytest.mark.parametrize("held", [{}, {"nu": 3}, {"mean": 17, "sigma": 0.4, "nu": 4}])
def test_fit_is_the_maximum(held):
    assert_is_the_maximum(aits.fit(random_curve(3, 200, False, MODEL), "t", **held))


def test_a_batch_recovers_the_parameters_and_ignores_errors():
    cadence = aits.Survey.from_curves([random_curve(seed, 300) for seed in range(64)])
    drawn = MODEL.simulate(cadence, seed=0)
    table = aits.fit(aits.Survey(drawn.time, drawn.mag, 0.1, offsets=drawn.offsets), "t")
    assert (table.status == "ok").all()
    assert not table.used_errors.any()
    for name, value in MODEL.parameters.items():
        assert table[name].median() == pytest.approx(value, rel=0.1)


def test_refusals():
    curve = random_curve(0)
    with pytest.raises(aits.InputError, match="takes no jitter"):
        aits.fit(curve, "t", jitter=True)
    with pytest.raises(aits.InputError, match="nu must be above 2"):
        aits.fit(curve, "t", nu=2)
    with pytest.raises(aits.InputError, match="cannot interpolate"):
        MODEL.interpolate(curve, curve.time)


def test_the_fit_finds_the_heavy_tailed_peak_of_noisy_close_pairs():
    rng = np.random.default_rng(0)
    time = np.cumsum(rng.exponential(5, 200))
    time = np.r_[time, time[::8] + 0.002]
    curve = aits.IAR(300, 1).simulate(time, 0.15, seed=0)
    profile = [aits.fit(curve, "t", tau=tau).loglik for tau in np.geomspace(1e-3, 1e4, 15)]
    assert aits.fit(curve, "t").loglik >= max(profile) - 1e-6
