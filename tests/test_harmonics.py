"""Harmonic fits against dense algebra and simulated truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import aits_jax as aits
from aits_jax.compute.devices import host
from validation import harmonics as simulations

F = 1.7


def sawtooth(turns):
    """As an RRab: it brightens by 0.9 in a seventh of the cycle."""
    return np.interp(turns % 1, [0, 1 / 7, 1], [0.45, -0.45, 0.45])


def waves(turns, harmonics):
    angle = 2 * np.pi * np.outer(turns, np.arange(1, harmonics + 1))
    return np.stack([np.cos(angle), np.sin(angle)], 2).reshape(len(turns), -1)


def star(size, seed=0, shape=sawtooth, noise=0.02, **labels):
    rng = np.random.default_rng(seed)
    time, error = 58_000 + np.sort(rng.uniform(0, 900, size)), noise * rng.uniform(0.7, 1.4, size)
    return aits.LightCurve(time, 17 + shape(F * time) + rng.normal(0, error), error, **labels)


def only(curve, kept):
    return aits.LightCurve(curve.time[kept], curve.mag[kept], curve.magerr[kept])


def cycle_error(fit):
    phase = np.arange(200) / 200
    return np.sqrt(np.mean((fit.cycle(phase) - 17 - sawtooth(phase + F * fit.epoch)) ** 2))


@pytest.mark.parametrize("frequencies", [[F], [F, 2.28]])
def test_a_well_sampled_curve_gets_plain_least_squares(frequencies):
    curve = star(150)
    fit, elapsed = aits.harmonic_fit(curve, frequencies), curve.time - curve.time[0]
    design = np.column_stack([elapsed**0, elapsed, *(waves(f * elapsed, 4) for f in frequencies)])
    weighted = design / curve.magerr[:, None]
    expected = np.linalg.lstsq(weighted, curve.mag / curve.magerr)[0]
    assert not fit.shrunk
    np.testing.assert_allclose(fit.coefficients, expected, atol=1e-10)
    np.testing.assert_allclose(fit.residuals, curve.mag - design @ expected, atol=1e-10)
    amplitudes = np.hypot(expected[2::2], expected[3::2])
    np.testing.assert_allclose(fit.amplitudes.ravel(), amplitudes, atol=1e-10)
    ratio = fit.covariance / np.linalg.inv(weighted.T @ weighted)
    np.testing.assert_allclose(ratio, ratio[0, 0], rtol=1e-6)
    assert ("f2_amplitude_1_err" in fit.values) == (len(frequencies) == 2)


@pytest.mark.parametrize("is_flux", [False, True])
def test_the_published_numbers_follow_their_definitions(is_flux):
    amplitudes, phases = np.array([0.3, 0.12, 0.06]), np.array([0.4, 3.0, -0.5])
    time = star(200).time

    def series(time_since):
        return np.sin(2 * np.pi * F * np.outer(time_since, [1, 2, 3]) + phases) @ amplitudes

    fit = aits.harmonic_fit(aits.LightCurve(time, 9 + series(time - time[0]), is_flux=is_flux), F)
    assert [fit.r21, fit.r31, fit.phi21] == pytest.approx([0.4, 0.2, 3.0 - 0.8])
    assert fit.phi31 == pytest.approx(-0.5 - 1.2 + 2 * np.pi)
    grid = np.linspace(0, 1 / F, 100_000)
    brightest = grid[(series(grid) * (1 if is_flux else -1)).argmax()]
    assert fit.time_of_maximum - fit.epoch == pytest.approx(brightest, abs=1e-5)
    # The manual's conversion to the cosine series of OGLE's catalogues.
    cosine = phases - np.pi / 2
    assert (fit.phi21 + np.pi / 2) % (2 * np.pi) == pytest.approx(cosine[1] - 2 * cosine[0])
    assert (fit.phi31 + np.pi) % (2 * np.pi) == pytest.approx(cosine[2] - 3 * cosine[0])
    assert np.isnan(aits.harmonic_fit(fit.curve, F, 2).r31)


def test_twelve_points_give_the_cycle():
    errors = [cycle_error(aits.harmonic_fit(star(12, seed), F)) for seed in range(60)]
    assert np.median(errors) < 0.1
    assert max(errors) < 0.4


@pytest.mark.parametrize("size", [60, 1000])
def test_the_series_stays_tame_inside_a_gap(size):
    curve = star(size)
    for start in np.arange(6) / 6:
        fit = aits.harmonic_fit(only(curve, (F * curve.time + start) % 1 > 1 / 3), F)
        assert fit.shrunk
        assert cycle_error(fit) < 0.3


@pytest.mark.parametrize(("points", "stated_share"), [(15, 1), (200, 1), (200, 0.5)])
def test_errors_cover_two_thirds_under_white_noise(points, stated_share):
    survey, truth = simulations.simulated(aits.IAR(1, 1e-9), points, stated_share, 500)
    shares = simulations.coverage(aits.harmonic_fit(survey, F), truth)
    assert 0.65 < shares.mean() < 0.72
    assert shares.between(0.55, 0.8).all()


def test_bands_share_an_epoch_and_a_late_night_keeps_its_mean():
    g, r = star(80, 1, id="a", band="g"), star(80, 2, id="a", band="r")
    night = 58_800 + np.linspace(0, 0.7, 80)
    i = aits.LightCurve(night, 17 + sawtooth(F * night), 0.02, id="a", band="i")
    survey = aits.Survey.from_curves([g, r, i, other := star(80, 3, id="b")])
    table = aits.harmonic_fit(survey, F)
    assert table.epoch.tolist() == [min(g.time[0], r.time[0])] * 3 + [other.time[0]]
    assert np.ptp(table.phase_1[:3]) < 0.1
    assert table["mean"].sub(17).abs().max() < 0.1
    for row, curve in zip(table.itertuples(), (g, r), strict=False):  # the changelog's conversion
        alone, shift = aits.harmonic_fit(curve, F), curve.time[0] - row.epoch
        assert np.cos(row.phase_2 + 4 * np.pi * F * shift - alone.phase_2) == pytest.approx(1)
        assert row.mean + row.slope * shift == pytest.approx(alone.mean)


def test_a_batch_agrees_with_its_curves_on_the_host_and_in_a_kernel():
    curves = [star(size, size) for size in (12, 14, 25, 40, 90, 300, 7)]
    curves += [binary(400), aits.LightCurve(star(50).time, star(50).mag)]
    survey = aits.Survey.from_curves(curves)
    table = aits.harmonic_fit(survey, F)
    assert table.status[6] == "fewer than 11 usable points"
    for index in table.index[table.status == "ok"]:
        alone = aits.harmonic_fit(survey[index], F).to_frame().set_axis([index])
        pd.testing.assert_frame_equal(alone, table.loc[[index]], check_dtype=False, rtol=1e-7)
    like_a_gpu = host()._replace(is_cpu=False)
    pd.testing.assert_frame_equal(aits.harmonic_fit(survey, F, device=like_a_gpu), table, rtol=1e-7)


def binary(size, seed=0):
    def eclipses(turns):
        primary, secondary = (abs((turns + shift) % 1 - 0.5) / 0.015 for shift in (0, 0.5))
        return 0.8 * np.clip(1.3 - primary, 0, 1) + 0.2 * np.clip(1 - secondary, 0, 1)

    return star(size, seed, eclipses)


def test_amplitude_is_an_eclipses_depth_but_not_an_outliers():
    for seed in range(5):
        fit = aits.harmonic_fit(binary(600, seed), F)
        assert fit.amplitude == pytest.approx(0.8, abs=0.05)
        flux = aits.LightCurve(fit.curve.time, 20 - fit.curve.mag, fit.curve.magerr, is_flux=True)
        assert aits.harmonic_fit(flux, F).amplitude == pytest.approx(fit.amplitude)
        quiet = star(600, seed, lambda turns: 0.02 * np.sin(2 * np.pi * turns))
        spoiled = aits.LightCurve(quiet.time, quiet.mag + (np.arange(600) % 100 == 0), quiet.magerr)
        assert aits.harmonic_fit(spoiled, F).amplitude < 0.2


def test_noise_and_series_maximise_the_restricted_likelihood():
    plain = star(120, 4, lambda turns: 0.3 * np.sin(2 * np.pi * turns))
    wander = aits.IAR(25, 0.08).simulate(plain.time, seed=2).mag
    curve = aits.LightCurve(plain.time, plain.mag + wander, plain.magerr)
    fit, elapsed = aits.harmonic_fit(curve, F, noise="iar"), curve.time - curve.time[0]
    design = np.column_stack([elapsed**0, elapsed, waves(F * elapsed, 4)])

    def generalised_least_squares(tau, sigma):
        noise = sigma**2 * np.exp(-abs(elapsed[:, None] - elapsed) / tau)
        inverse = np.linalg.inv(noise + np.diag(curve.magerr**2 + fit.noise.jitter**2))
        covariance = np.linalg.inv(design.T @ inverse @ design)
        coefficients = covariance @ design.T @ inverse @ curve.mag
        left = curve.mag - design @ coefficients
        logs = np.linalg.slogdet(inverse)[1] + np.linalg.slogdet(covariance)[1]
        return left @ inverse @ left - logs, coefficients, covariance

    best = minimize(lambda x: generalised_least_squares(*np.exp(x))[0], np.log([25, 0.08]))
    deviance, coefficients, covariance = generalised_least_squares(fit.noise_tau, fit.noise_sigma)
    assert deviance < best.fun + 1e-3
    np.testing.assert_allclose(fit.coefficients, coefficients, atol=1e-8)
    np.testing.assert_allclose(np.diag(fit.covariance), np.diag(covariance), rtol=0.1)
    np.testing.assert_array_equal(fit.noise.curve.mag, fit.residuals)
    assert fit.mean_err > 1.5 * aits.harmonic_fit(curve, F).mean_err

    table = aits.harmonic_fit(aits.Survey.from_curves([curve, star(13)]), F, noise="iar")
    assert table.status.tolist() == ["ok", "fewer than 15 usable points"]
    assert table.loc[0, list(fit.values)].to_dict() == pytest.approx(fit.values, nan_ok=True)


def test_errors_cover_two_thirds_under_red_noise():
    survey, truth = simulations.simulated(aits.IAR(30, 0.05), 40, 1, 200)
    assert (
        0.62 < simulations.coverage(aits.harmonic_fit(survey, F, noise="iar"), truth).mean() < 0.73
    )


def test_a_survey_takes_several_frequencies_for_all_or_from_a_table():
    survey = aits.Survey.from_curves(
        [star(60, 1, id="a"), star(60, 2, id="b"), star(60, 3, id="c")]
    )
    both = aits.harmonic_fit(survey, [[F, 2.28]], 2)
    listed = pd.DataFrame({"id": ["b", "a", "b"], "frequency": [F, F, 2.28]})
    table = aits.harmonic_fit(survey, listed, 2)
    assert table.status.tolist() == ["ok", "ok", "no positive frequency given"]
    pd.testing.assert_series_equal(table.iloc[1], both.iloc[1])
    assert table.amplitude_1[0] == pytest.approx(aits.harmonic_fit(survey[0], F, 2).amplitude_1)
    assert table.loc[0, ["f2_frequency", "f2_amplitude_1", "f2_phase_1"]].isna().all()
    with pytest.raises(aits.InputError, match=r"\[\[f1, f2\]\]"):
        aits.harmonic_fit(survey, [F, 2.28])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frequency": []}, "at least one"),
        ({"frequency": [F, -1]}, "frequency"),
        ({"noise": "gamma"}, "iar, ciar"),
        ({"noise": aits.BIAR}, "one band"),
        ({"jitter": True}, "noise="),
        ({"frequency": np.arange(1, 200)}, "at most 500"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(aits.InputError, match=message):
        aits.harmonic_fit(star(60), **{"frequency": F} | options)


def test_any_sampling_gives_finite_numbers_near_the_data():
    rng = np.random.default_rng(5)
    for _ in range(150):
        harmonics = rng.choice([1, 4, 12, 40])
        size, scale = 2 * harmonics + 3 + rng.choice([0, 5, 200]), 10.0 ** rng.integers(-17, 9)
        time = np.round(rng.uniform(0, 10.0 ** rng.integers(1, 4), size), rng.choice([0, 6]))
        error = scale * 10 ** rng.normal(-1, rng.choice([0, 0.2, 2]), size)
        curve = aits.LightCurve(time, scale * rng.normal(5, 1, size), error)
        fit = aits.harmonic_fit(curve, rng.choice([1, 0.5, 0.25, 1e-5, 1.0027, F]), harmonics)
        assert np.isfinite([fit.mean_err, fit.amplitude, fit.r2]).all()
        assert abs(fit.cycle(np.arange(50) / 50) - 5 * scale).max() < 20 * scale


def test_a_listed_harmonic_takes_nothing_from_its_fundamental():
    curve = star(300)
    alone, listed = (aits.harmonic_fit(curve, f) for f in (F, [F, 2 * F + 2e-5, 3 * F - 4e-5]))
    assert [listed.r21, listed.r31] == pytest.approx([alone.r21, alone.r31], rel=0.05)
    assert listed.f2_amplitude_1 == 0


def test_a_series_of_frequencies_is_matched_by_id():
    survey = aits.Survey.from_curves([star(60, 1, id="a"), star(60, 2, id="b")])
    assert aits.harmonic_fit(survey, pd.Series({"b": 2, "a": F})).frequency.tolist() == [F, 2]


@pytest.mark.parametrize("size", [14, 200])
def test_another_epoch_describes_the_same_curve(size):
    curve = star(size)
    usual, moved = aits.harmonic_fit(curve, F), aits.harmonic_fit(curve, F, epoch=59_500.25)
    np.testing.assert_allclose(moved.residuals, usual.residuals, atol=1e-8)
    assert [moved.phi21, moved.phi21_err] == pytest.approx([usual.phi21, usual.phi21_err])
    assert 0 <= moved.time_of_maximum - 59_500.25 < 1 / F
    table = aits.harmonic_fit(aits.Survey.from_curves([curve]), F, epoch=59_500.25)
    assert table.phase_1[0] == pytest.approx(moved.phase_1)


def test_a_shallow_eclipse_is_found_by_averaging():
    def dip(turns):
        return 0.04 * (turns % 1 < 0.04)

    depths = [aits.harmonic_fit(star(800, seed, dip), F).amplitude for seed in range(9)]
    assert np.median(depths) == pytest.approx(0.04, rel=0.25)
    flat = [aits.harmonic_fit(star(800, seed, np.zeros_like), F).amplitude for seed in range(40)]
    assert max(flat) < 0.015


def test_a_band_on_another_scale_of_time_keeps_its_own_epoch():
    g = star(60, id="a", band="g")
    r = aits.LightCurve(g.time + 2_400_000.5, g.mag, g.magerr, id="a", band="r")
    table = aits.harmonic_fit(aits.Survey.from_curves([g, r]), F)
    assert table.epoch.tolist() == [g.time[0], r.time[0]]
    assert table["mean"][1] == pytest.approx(table["mean"][0])
