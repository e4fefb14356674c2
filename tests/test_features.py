"""Cleaning and every feature, against formulas written out plainly."""

import numpy as np
import pandas as pd
import pytest
from astropy.timeseries import LombScargle
from scipy import interpolate, stats

import aits_jax as aits
from aits_jax.classification.features import SETS
from aits_jax.classification.spline import fold_spline
from tests.oracles import JULIAN

PERIOD = 0.57


def rrab(phase):
    return np.interp(phase % 1, [0, 0.17, 0.7, 1], [0.4, -0.45, 0.3, 0.4])


def star(seed=0, n=120, noise=0.06, shape=rrab, period=PERIOD, span=200, **labels):
    rng = np.random.default_rng(seed)
    time, magerr = np.sort(rng.uniform(0, span, n)), noise * rng.uniform(0.7, 1.3, n)
    return aits.LightCurve(
        JULIAN + time, rng.normal(15 + shape(time / period), magerr), magerr, **labels
    )


@pytest.fixture(scope="module")
def case():
    """The cleaned columns, and the features of the raw curve."""
    time, mag, magerr = aits.clean(star()).points.curve(0)
    return time - time[0], mag, magerr, aits.features(star())


def mad(values):
    return stats.median_abs_deviation(values)


def waves(time, frequency, harmonics=4):
    angle = 2 * np.pi * frequency * np.outer(time, np.arange(1, harmonics + 1))
    return np.c_[np.sin(angle), np.cos(angle)]


def regress(mag, magerr, *columns):
    design = np.column_stack([np.ones(len(mag)), *columns])
    fitted = np.linalg.lstsq(design / magerr[:, None], mag / magerr)[0]
    return fitted, mag - design @ fitted


def top_peak(time, mag, magerr):
    grid = np.arange(1, int(50 * time[-1]) + 1) / (10 * time[-1])
    power = LombScargle(time, mag, magerr).power(grid, method="cython")
    return grid[power.argmax()], power.max()


def harmonic_model(time, mag, magerr):
    left, expected = mag - np.polyval(np.polyfit(time, mag, 1), time), {}
    for i in (1, 2, 3):
        expected[f"f{i}"], expected[f"P{i}"] = top_peak(time, left, magerr)
        left = regress(left, magerr, waves(time, expected[f"f{i}"]))[1]
        expected |= {f"var{i}": left.var(), f"mse{i}": np.average(left**2, weights=magerr**-2)}
    f = [expected[f"f{i}"] for i in (1, 2, 3)]
    fitted, left = regress(mag, magerr, time, *(waves(time, each) for each in f))
    expected |= {"var4": left.var(), "mse4": np.average(left**2, weights=magerr**-2)}
    expected |= {
        "intercept": fitted[0],
        "slope": fitted[1],
        "scatter_res_raw": mad(left) / mad(mag),
    }
    for i, j in np.ndindex(3, 4):
        a, b = fitted[2 + 8 * i + j], fitted[6 + 8 * i + j]
        angle = np.arctan2(b, a) - (j + 1) * f[i] / f[0] * np.arctan2(fitted[6], fitted[2])
        expected[f"A{i + 1}{j + 1}"] = np.hypot(a, b)
        expected[f"phi{i + 1}{j + 1}"] = (angle + np.pi) % (2 * np.pi) - np.pi
    for i in (2, 3):
        expected[f"freq_amplitude_ratio_{i}1"] = expected[f"A{i}1"] / expected["A11"]
        expected[f"freq_frequency_ratio_{i}1"] = f[i - 1] / f[0]
    return expected | {"freq_rrd": float(any(abs(each / f[0] - 0.746) < 0.0035 for each in f[1:]))}


def of_values(time, mag, magerr):
    flux, median, frequency = 10 ** (-0.4 * mag), np.median(mag), top_peak(time, mag, magerr)[0]
    once, twice = (pd.Series(mag, time * frequency / k % 1).sort_index() for k in (1, 2))
    slopes, last, tail = (
        np.diff(twice) / np.diff(twice.index),
        np.diff(mag[-30:]),
        round(0.03 * len(mag)),
    )
    left = [abs(regress(mag, magerr, waves(time, frequency / k))[1]) for k in (1, 2)]

    def between(width):
        return stats.iqr(flux, rng=(50 - width / 2, 50 + width / 2))

    return {
        f"flux_percentile_ratio_mid{k}": between(k) / between(90) for k in (20, 35, 50, 65, 80)
    } | {
        "skew": stats.skew(mag),
        "small_kurtosis": stats.kurtosis(mag, bias=False),
        "std": stats.tstd(mag),
        "median_absolute_deviation": mad(mag),
        "max_slope": max(abs(np.diff(mag) / np.diff(time))),
        "amplitude": max(mag) - min(mag),
        "median_buffer_range_percentage": np.mean(abs(mag - median) < (max(mag) - min(mag)) / 10),
        "pair_slope_trend": sum(last > 0) / sum(last < 0),
        "percent_amplitude": max(abs(flux - np.median(flux))) / np.median(flux),
        "percent_difference_flux_percentile": between(90) / np.median(flux),
        "gskew": sum(median - np.median(end) for end in (sorted(mag)[:tail], sorted(mag)[-tail:])),
        "p2p_scatter_over_mad": np.mean(abs(np.diff(mag))) / mad(mag),
        "p2p_scatter_2praw": sum(np.diff(twice) ** 2) / sum(np.diff(mag) ** 2),
        "p2p_scatter_pfold_over_mad": np.mean(abs(np.diff(once))) / mad(mag),
        "medperc90_2p_p": np.quantile(left[1], 0.9) / np.quantile(left[0], 0.9),
        "fold2P_slope_10percentile": np.quantile(slopes, 0.1),
        "fold2P_slope_90percentile": np.quantile(slopes, 0.9),
    }


def of_extrema(time, mag, magerr):
    frequency, x = top_peak(time, mag, magerr)[0], np.arange(0, 4, 1e-4)

    def turning_points(y):
        found = [x[x < 1][y[x < 1].argmax()]]
        for sign in (-1, 1, -1):
            ahead = (x > found[-1]) & (x < found[-1] + 1)
            found.append(x[ahead][(sign * y[ahead]).argmax()])
        return np.diff(found), np.interp(found, x, y)

    fitted = regress(mag, magerr, waves(time, frequency / 2, 8))[0]
    steps, levels = turning_points(waves(x, 0.5, 8) @ fitted[1:])
    expected = {"freq_model_max_delta_mags": abs(levels[0] - levels[2])}
    expected |= {"freq_model_min_delta_mags": abs(levels[1] - levels[3])}
    expected |= {"freq_model_phi1_phi2": steps[0] / steps[1]}
    steps, levels = turning_points(fold_spline(time * frequency % 1, mag)(x % 2))
    return expected | {
        "R1": steps[0] / steps[1],
        "R2": (levels[0] - levels[1]) / (levels[2] - levels[1]),
    }


def test_every_feature_of_the_thesis(case):
    *columns, found = case
    exact, gridded = harmonic_model(*columns) | of_values(*columns), of_extrema(*columns)
    assert sorted(exact | gridded) == sorted(SETS["thesis"])
    assert found[list(exact)].to_dict() == pytest.approx(exact, rel=1e-4, abs=1e-7)
    assert found[list(gridded)].to_dict() == pytest.approx(gridded, rel=0.02, abs=1e-3)
    assert 0.3 < found.R1 < 0.8


def test_residual_features(case):
    time, mag, magerr, found = case
    level, frequency = (
        mag - np.polyval(np.polyfit(time, mag, 1), time),
        top_peak(time, mag, magerr)[0],
    )
    left = [
        regress(level, 1 + 0 * mag, waves(time, frequency * (1 + k / 40)))[1]
        for k in range(-19, 20)
    ]
    survey = aits.Survey.from_curves(
        aits.LightCurve(time, each / stats.tstd(each)) for each in left
    )
    iar, ciar = (aits.fit(survey, model, sigma=1, mean=0) for model in ("iar", "ciar"))
    assert (found.iar_phi, found.ciar_phi_r, found.ciar_phi_i) == pytest.approx(
        (iar.phi[19], ciar.phi_r[19], ciar.phi_i[19]), abs=1e-4
    )
    rotation = np.log(abs(np.cos(2 * np.pi * ciar.frequency)))
    for name, logs in (("iar_pvalue", -1 / iar.tau), ("ciar_pvalue", rotation - 1 / ciar.tau)):
        expected = stats.norm.cdf(logs[19], logs.drop(19).mean(), logs.drop(19).std())
        assert found[name] == pytest.approx(expected, abs=1e-3)


def test_shape_features_recover_a_known_fold():
    sizes, angles = np.array([0.3, 0.14, 0.08, 0.04]), np.array([0.0, -1.4, -3.0, 1.7])

    def shape(phase):
        return np.cos(2 * np.pi * np.outer(phase + 0.3, np.arange(1, 5)) + angles) @ sizes

    curve = star(n=500, noise=0.01, shape=shape)
    fold, shares = shape(np.arange(2000) / 2000), sizes / np.linalg.norm(sizes)
    expected = {f"share_{k}": share for k, share in enumerate(shares, 1)} | {
        "log_period": np.log10(PERIOD),
        "log_fap": -6,
        "explained": 1,
        "log_amplitude": np.log10(np.ptp(fold)),
        "rise": (fold.argmin() - fold.argmax()) % 2000 / 2000,
        "faint_share": np.mean(fold > fold.min() + np.ptp(fold) / 2),
        "fold_skew": stats.skew(fold),
        "value_skew": stats.skew(curve.mag),
        "value_kurtosis": np.log(stats.kurtosis(curve.mag, fisher=False)),
    }
    for k, j in ((2, 1), (3, 1), (4, 2)):
        angle = angles[k - 1] - k / j * angles[j - 1]
        expected |= {
            f"cos_{k}{j}": shares[k - 1] * np.cos(angle),
            f"sin_{k}{j}": shares[k - 1] * np.sin(angle),
        }
    assert aits.features(curve, "shape").to_dict() == pytest.approx(expected, abs=0.04)


def test_shape_features_ignore_brightness_error_size_and_fluxes():
    curve = star()
    expected, flux = aits.features(curve, "shape"), 10 ** (-0.4 * curve.mag)
    for other in (
        aits.LightCurve(curve.time, curve.mag + 5, curve.magerr * 20),
        aits.LightCurve(curve.time, curve.mag - 15, curve.magerr / 20),
        aits.LightCurve(curve.time, flux, flux * curve.magerr, is_flux=True),
    ):
        np.testing.assert_allclose(aits.features(other, "shape"), expected, atol=1e-5)


def test_the_spline_is_a_smoothing_spline():
    rng = np.random.default_rng(0)
    phase = np.sort(rng.random(20))  # few enough for every point to be a knot
    mag, x = rng.normal(rrab(phase), 0.05), np.r_[phase, phase + 1]
    found = fold_spline(phase, mag)
    # At the minimum, each residual is the penalty times the jump in the third derivative there.
    jumps = found(x[1:-1] + 1e-5, 3) - found(x[1:-1] - 1e-5, 3)
    penalty = np.median((np.tile(mag, 2) - found(x))[1:-1] / jumps)
    expected = interpolate.make_smoothing_spline(x, np.tile(mag, 2), lam=penalty)
    np.testing.assert_allclose(found(x), expected(x), atol=1e-5)


@pytest.mark.parametrize("n", [20, 60, 300])
def test_the_spline_is_as_smooth_as_rs(n):
    r = pytest.importorskip("rpy2.robjects")
    rng = np.random.default_rng(n)
    phase = rng.random(n)
    mag, x = rng.normal(rrab(phase), 0.05), np.r_[phase, phase + 1]
    smooth = r.r("function(x, y) predict(smooth.spline(x, y, spar = 0.8), x)$y")
    expected = np.array(smooth(r.FloatVector(x), r.FloatVector(np.tile(mag, 2))))
    np.testing.assert_allclose(fold_spline(phase, mag)(x), expected, atol=2e-3)


def test_cleaning_drops_wild_errors_and_outliers():
    curve = star(shape=lambda x: 0.3 * np.sin(2 * np.pi * x))
    mag, magerr = curve.mag.copy(), curve.magerr.copy()
    mag[5], magerr[9] = mag[5] + 1, 3
    cleaned = aits.clean(aits.LightCurve(curve.time, mag, magerr))
    assert not {5, 9} & set(cleaned.rows)
    assert cleaned.n_dropped <= 3


def test_cleaning_spares_a_sharp_peak():
    assert max(aits.clean(star(seed, 55, 0.01)).n_dropped for seed in range(8)) <= 3


def test_each_cut_names_its_reason():
    def sine(x):
        return np.sin(2 * np.pi * x)

    rng = np.random.default_rng(1)
    gapped, noisy = (
        star(n=200),
        star(
            shape=lambda x: (
                0.55 * sine(x)
                + 0.7 * np.sign(rng.normal(size=len(x))) * (np.arange(len(x)) % 3 > 0)
            ),
            n=400,
        ),
    )
    seen = (gapped.time - JULIAN) / PERIOD % 1 < 0.7
    curves = {
        "ok": star(),
        "Stetson J is below": star(shape=np.zeros_like),
        "Stetson J needs": aits.LightCurve(gapped.time, gapped.mag),
        "the GLS peak": star(shape=lambda x: rng.normal(size=len(x))),
        "50 points": star(n=50),
        "the fold's scatter": noisy,
        "a gap in phase": aits.LightCurve(gapped.time[seen], gapped.mag[seen], 0.06),
    }
    survey = aits.Survey.from_curves(curves.values())
    table = aits.features(survey, "thesis12", cuts=True)
    assert [
        status[: len(start)] for start, status in zip(curves, table.status, strict=True)
    ] == list(curves)
    assert table.f1.notna().tolist() == [True] + [False] * 6
    assert (aits.features(survey, "thesis12").status == "ok").all()


def test_fluxes_are_never_taken_for_magnitudes():
    curve = star()
    flux = 10 ** (-0.4 * (curve.mag - 15))
    for values in (1e4 * flux, 1e-15 * flux, flux / np.median(flux)):
        with pytest.raises(aits.InputError, match="look like fluxes"):
            aits.features(aits.LightCurve(curve.time, values))
    with pytest.raises(aits.InputError, match="reference flux"):
        aits.features(aits.LightCurve(curve.time, flux - 1, is_flux=True))
    with pytest.raises(aits.InputError, match="no feature or set 'colour'"):
        aits.features(curve, "f1,colour")


def test_apertures():
    rng, rows = np.random.default_rng(0), []
    for number, mean in enumerate(np.linspace(12, 16, 60)):
        # Bright stars do best in the wide aperture; star 5's narrow errors are too good to be true.
        errors = {"narrow": 0.001 if number == 5 else 0.03, "wide": 0.03 * 2 ** (mean - 14)}
        for name, error in errors.items():
            rows += [(number, name, time, rng.normal(mean, error), error) for time in range(10)]
    survey = aits.Survey.from_frame(
        pd.DataFrame(rows, columns=["id", "band", "time", "mag", "magerr"])
    )
    least, dense = (
        aits.choose_aperture(survey, method).bands.tolist() for method in ("minerror", "kdc")
    )
    assert least == ["wide"] * 5 + ["narrow"] + ["wide"] * 24 + ["narrow"] * 30
    assert dense[:27] + dense[33:] == ["wide"] * 27 + ["narrow"] * 27
    fitted = aits.ApertureSelector().fit(survey)
    assert fitted.transform([survey.select(id=5), survey.select(id=50)]).bands.tolist() == [
        "wide",
        "narrow",
    ]
