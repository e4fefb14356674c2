import pickle

import astropy.units as u
import numpy as np
import pandas as pd
import pytest

import aits_jax as aits
from tests.oracles import (
    CATALOGUES,
    assert_is_the_maximum,
    needs_catalogues,
    random_curve,
)

CASES = {
    "iar": (aits.IAR(8, 0.7, 15), {}),
    "iar with jitter": (aits.IAR(30, 0.7, 15, jitter=0.4), {"jitter": True}),
    "iar, phi only": (aits.IAR(8), {"sigma": 1, "mean": 0}),
    "iar, mean only": (aits.IAR(8, 1, 3), {"sigma": 1, "tau": 8}),
    "ciar": (aits.CIAR(12, 0.7, 15, frequency=0.31), {"model": "ciar"}),
    "gamma": (aits.IARGamma(9.5, 1.2, 0.8), {"model": "gamma"}),
}


@pytest.mark.parametrize("name", CASES)
def test_optimum_and_errors_match_scipy_on_the_slow_likelihood(name):
    truth, options = CASES[name]
    curve = random_curve(5, 120, truth.uses_errors, truth)
    fit = aits.fit(curve, **options)
    assert_is_the_maximum(fit)
    assert fit.phi_err == pytest.approx(fit.phi * fit.tau_err / fit.tau**2)


def test_ciar_finds_the_highest_of_many_peaks():
    pytest.importorskip("celerite2")
    from validation.exhaustive import exhaustive_loglik

    for seed, phi in enumerate([0.9999 * np.exp(2.1j), -0.99, 0.5j, 0.999 * np.exp(0.4j)]):
        curve = random_curve(seed, 80, model=aits.CIAR.from_phi(phi))
        assert aits.fit(curve, "ciar").loglik > exhaustive_loglik(curve, phi_only=False) - 0.01


def test_max_frequency_widens_the_search():
    curve = random_curve(0, 200, model=aits.CIAR(tau=200, frequency=1.8))
    assert aits.fit(curve, "ciar").frequency <= 0.5
    assert aits.fit(curve, "ciar", max_frequency=3).frequency == pytest.approx(1.8, abs=0.005)


def test_units_of_time_and_brightness_do_not_matter():
    curve = random_curve(1, 100)
    days = aits.fit(curve)
    seconds = aits.fit(aits.LightCurve(curve.time * 86400, curve.mag * 1e-15, curve.magerr * 1e-15))
    assert seconds.tau / 86400 == pytest.approx(days.tau, rel=1e-5)
    assert seconds.sigma_err * 1e15 == pytest.approx(days.sigma_err, rel=1e-4)
    assert seconds.loglik + 100 * np.log(1e-15) == pytest.approx(days.loglik, abs=1e-6)
    assert aits.fit(curve, tau=48 * u.hour, sigma=1).tau == 2


def test_there_is_no_floor_on_phi():
    star = aits.example("clcep")
    residuals = aits.harmonic_fit(aits.LightCurve(star.time, star.mag), 0.060033386).residuals
    fit = aits.fit(aits.LightCurve(star.time, residuals / residuals.std(ddof=1)), sigma=1, mean=0)
    assert fit.phi < 1e-40
    scale = -np.log(fit.phi) / 500  # of the times, which makes phi about 1e-217
    faster = aits.fit(aits.LightCurve(fit.curve.time * scale, fit.curve.mag), sigma=1, mean=0)
    assert faster.phi_err / faster.phi == pytest.approx(faster.tau_err / faster.tau**2)


def test_bounds_are_flagged():
    alternating = aits.LightCurve(np.arange(50.0), np.resize([1.0, -1.0], 50) + np.arange(50) % 3)
    fit = aits.fit(alternating)
    assert (fit.at_bound, fit.bound) == (True, "tau")
    assert np.isnan(fit.tau_err)
    assert fit.sigma == pytest.approx(alternating.mag.std(), rel=1e-4)
    quiet = aits.LightCurve(alternating.time, alternating.mag, 5.0)
    assert "sigma" in aits.fit(quiet).bound
    assert "at a bound" in repr(fit)


def test_a_long_tau_is_flagged_and_redshift_shortens_it():
    fit = aits.fit(aits.example("agn"), redshift=1.0)
    assert fit.tau_rest == fit.tau / 2
    assert not aits.fit(random_curve(0, 200)).poorly_constrained
    assert aits.fit(aits.LightCurve(np.arange(40.0), np.arange(40.0) ** 2)).poorly_constrained


def test_published_fit_of_the_galaxy():
    star = aits.example("agn")
    standard = aits.LightCurve(star.time, (star.mag - star.mag.mean()) / star.mag.std(ddof=1))
    assert aits.fit(standard, sigma=1, mean=0, jitter=False).phi == pytest.approx(0.9863, abs=0.003)


def test_bad_curves_get_a_status_and_change_no_other():
    good = [random_curve(seed, 20 + 9 * seed) for seed in range(9)]
    frames = [
        pd.DataFrame({"id": f"good{k}", "time": c.time, "mag": c.mag, "magerr": c.magerr})
        for k, c in enumerate(good)
    ]
    bad = {
        "no usable points": ([1, 2, 3], [np.nan] * 3),
        "fewer than 5 usable points": ([1, 2], [1, 2]),
        "all values are equal": (range(9), [3.0] * 9),
        "all points have the same time": ([1] * 9, range(9)),
        "the likelihood is not finite": (range(9), np.arange(9) * 1e300),
    }
    for status, (time, mag) in bad.items():
        frames.insert(2, pd.DataFrame({"id": status, "time": time, "mag": mag, "magerr": 0.1}))
    table = aits.fit(aits.Survey.from_frame(pd.concat(frames))).set_index("id")
    assert table.index.tolist() == [frame.id[0] for frame in frames]
    assert table.status[list(bad)].tolist() == list(bad)
    assert table.tau[list(bad)].isna().all()
    for k, curve in enumerate(good):
        alone, row = aits.fit(curve), table.loc[f"good{k}"]
        for name in ("tau", "tau_err", "sigma", "mean", "mean_err", "loglik"):
            assert row[name] == pytest.approx(getattr(alone, name), rel=1e-5, nan_ok=True)


def test_an_empty_survey_gives_the_same_columns():
    survey = aits.Survey.from_curves([random_curve(0)])
    assert aits.fit(survey[:0]).dtypes.equals(aits.fit(survey).dtypes)


def test_gamma_ignores_errors_and_averages_repeats():
    curve = random_curve(2, errors=False, model=aits.IARGamma(9))
    rows = np.r_[np.arange(60), 0]
    fit = aits.fit(aits.LightCurve(curve.time[rows], curve.mag[rows], 0.1), "gamma")
    assert (fit.n_used, fit.n_dropped, fit.used_errors) == (60, 1, False)
    assert fit.loglik == pytest.approx(aits.fit(curve, "gamma").loglik)


def test_a_fit_pickles_and_predicts():
    curve = random_curve(0)
    fit = pickle.loads(pickle.dumps(aits.fit(curve)))
    assert fit.model.log_likelihood(curve) == pytest.approx(fit.loglik)
    assert fit.forecast(curve.time.max() + 1e4).mean[0] == pytest.approx(fit.mean)
    assert fit.residuals.std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "arma"}, "model must be one of iar, ciar, gamma"),
        ({"model": "gamma", "jitter": True}, "no jitter"),
        ({"frequency": 0.1}, "no parameter 'frequency'"),
        ({"sigma": -1}, "above zero"),
        ({"phi": 0.5, "tau": 1}, "only one"),
        ({"device": "tpu"}, "no device 'tpu'"),
        ({"redshift": [1, 2]}, "one per curve"),
        ({"model": "ciar", "max_frequency": 1e9}, "span too long"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(aits.InputError, match=message):
        aits.fit(random_curve(0), **options)


@needs_catalogues
def test_ciar_is_never_below_iar_on_real_stars():
    survey = aits.read_survey(CATALOGUES / "crts_south" / "curves.parquet")[::60]
    iar, ciar = aits.fit(survey), aits.fit(survey, "ciar")
    assert (ciar.status == "ok").all()
    assert (ciar.loglik > iar.loglik - 1e-3).all()
