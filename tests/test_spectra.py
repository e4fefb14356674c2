import astropy.units as u
import numpy as np
import pytest
from astropy.timeseries import LombScargle

import aits_jax as aits
from aits_jax.compute.devices import find_machine
from aits_jax.spectra.ckp import CKP
from aits_jax.spectra.ckp_sums import ckp_factored
from tests.oracles import CATALOGUES, JULIAN, dense_ckp, needs_catalogues

CADENCES = {
    "uniform": lambda rng, n: JULIAN + rng.uniform(0, 900, n),
    "nightly": lambda rng, n: JULIAN + rng.integers(0, 900, n) + rng.normal(0, 0.01, n),
    "clustered, negative": lambda rng, n: rng.choice([-700, -350, 5], n) + rng.normal(0, 1.5, n),
}


def star(cadence="uniform", n=70, amplitude=1.0, seed=0, frequency=1.7):
    rng = np.random.default_rng(seed)
    time, magerr = CADENCES[cadence](rng, n), rng.uniform(0.05, 0.3, n)
    signal = amplitude * np.sin(2 * np.pi * frequency * (time - JULIAN))
    return aits.LightCurve(time, 15 + signal + rng.normal(0, magerr), magerr)


def spot_checks(power, count=150):
    """The peak, both ends, the seams between tiles, and places at random."""
    seams = np.arange(0, len(power), 6400)[:10, None] + [-1, 0]
    anywhere = np.random.default_rng(0).integers(len(power), size=count)
    return np.r_[power.argmax(), power.argmin(), seams.ravel(), anywhere]


@pytest.mark.parametrize("amplitude", [0, 1])
@pytest.mark.parametrize("cadence", CADENCES)
def test_gls_matches_astropy_everywhere(cadence, amplitude):
    curve = star(cadence, amplitude=amplitude)
    found = aits.periodogram(curve, "gls", min_period=0.2)
    reference = LombScargle(curve.time - curve.time[0], curve.mag, curve.magerr)
    expected = reference.power(found.frequency, method="cython")
    assert np.abs(found.power - expected).max() < 1e-4 * expected.max()
    direct = aits.periodogram(curve, "gls", frequency=found.frequency[::37], direct=True)
    np.testing.assert_allclose(direct.power, expected[::37], atol=1e-7)


@pytest.mark.parametrize("kernels", [{}, {"sigma_y": 0.05, "sigma_t": 0.1}])
@pytest.mark.parametrize("amplitude", [0, 1])
@pytest.mark.parametrize("cadence", CADENCES)
def test_ckp_matches_its_definition(cadence, amplitude, kernels):
    curve = star(cadence, amplitude=amplitude)
    found = aits.periodogram(curve, "ckp", min_period=0.1, **kernels)
    where = spot_checks(found.power)
    expected = dense_ckp(curve, found.frequency[where], found.sigma_y, found.sigma_t)
    assert np.abs(found.power[where] - expected).max() < 1e-4 * expected.max()
    direct = aits.periodogram(curve, "ckp", frequency=found.frequency[where], **kernels)
    np.testing.assert_allclose(direct.power, expected, atol=1e-9 * expected.max())


@pytest.mark.parametrize("amplitude", [0, 1])
def test_long_curves_factor_the_kernel_and_agree_with_direct_sums(amplitude):
    curve = star("nightly", 3000, amplitude)
    mag = curve.mag.copy()
    mag[0] = 5000  # an outlier must not cost a bump for every sigma_y on the way to it
    curve, frequency = aits.LightCurve(curve.time, mag), np.linspace(0.9, 1.8, 5000)
    tiling = CKP(*curve.points.curve(0)).tiling(len(frequency), find_machine())
    assert tiling.kernel == ckp_factored.launch
    found = aits.periodogram(curve, frequency=frequency).power
    where = np.r_[spot_checks(found, 60), 550:560]  # and around one cycle per day
    expected = aits.periodogram(curve, frequency=frequency[where]).power
    assert np.abs(found[where] - expected).max() < 1e-4 * expected.max()


def test_gls_on_even_sampling_is_finite_at_zero_and_nyquist():
    rng = np.random.default_rng(0)
    time = np.arange(100.0)
    curve = aits.LightCurve(time, np.cos(np.pi * time) + rng.normal(0, 0.5, 100))
    power = aits.periodogram(curve, "gls", frequency=np.linspace(0, 1, 201)).power
    assert power[[0, 200]].tolist() == [0, 0]
    assert power[100] == pytest.approx(np.corrcoef(curve.mag, np.cos(np.pi * time))[0, 1] ** 2)
    assert ((power >= 0) & (power <= 1)).all()


@pytest.mark.parametrize("method", ["ckp", "gls"])
def test_a_surveys_rows_are_the_single_periodograms(method):
    flat = aits.LightCurve(np.arange(9.0), np.ones(9))
    curves = [star(n=90), flat, star("nightly", 20), star(n=600, seed=1)]
    together = aits.periodogram(aits.Survey.from_curves(curves), method, min_period=0.3)
    assert together.status.tolist() == ["ok", "all values are equal", "ok", "ok"]
    assert np.isnan(together.power[1]).all()
    for row in (0, 2, 3):
        alone = aits.periodogram(curves[row], method, frequency=together.frequency).power
        np.testing.assert_allclose(together.power[row], alone, atol=2e-5 * alone.max())


def test_window_function():
    curve = star("nightly")
    found = aits.window_function(curve, min_period=0.7)
    waves = np.exp(2j * np.pi * np.outer(found.frequency, curve.time - JULIAN))
    np.testing.assert_allclose(found.power, np.abs(waves.mean(1)) ** 2, atol=1e-5)
    assert found.best_period == pytest.approx(1, abs=1e-3)


def test_the_grid_covers_the_range_and_takes_units():
    curve = star()
    found = aits.periodogram(curve, "gls")
    assert found.period[[0, -1]] == pytest.approx([curve.span, 0.02], rel=1e-4)
    hours = aits.periodogram(curve, "gls", min_period=6 * u.hour, max_period=48 * u.hour)
    assert hours.period[[0, -1]] == pytest.approx([2, 0.25], rel=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_period": 1e-9}, "above the limit"),
        ({"min_period": 5, "max_period": 1}, "must be below"),
        ({"min_period": 950}, "not above min_period"),
        ({"method": "bls"}, "must be one of"),
        ({"method": "gls", "sigma_t": 0.3}, "an option of method 'ckp'"),
        ({"sigma_t": 1e-4}, "at least"),
        ({"frequency": [1, np.nan]}, "finite"),
        ({"frequency": [1], "min_period": 1}, "either"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(aits.InputError, match=message):
        aits.periodogram(star(), **options)


def test_harmonic_fit_recovers_an_exact_signal():
    time = np.random.default_rng(0).permutation(star().time)
    t = time - time.min()
    mag = (
        12
        + 1e-3 * t
        + 0.5 * np.sin(2 * np.pi * 1.7 * t + 1)
        + 0.2 * np.sin(4 * np.pi * 1.7 * t - 2)
    )
    curve = aits.LightCurve(time, mag, star().magerr)
    fit = aits.harmonic_fit(curve, 1.7, 2)
    found = [fit.mean, fit.slope, *fit.amplitudes, *fit.phases, fit.r2]
    np.testing.assert_allclose(found, [12, 1e-3, 0.5, 0.2, 1, -2, 1], atol=1e-9)
    np.testing.assert_allclose(fit.predict(time), mag, atol=1e-9)
    assert aits.harmonic_fit(curve, 1.7, trend=False).slope == 0
    table = aits.harmonic_fit(aits.Survey.from_curves([curve, curve]), [1.7, np.nan], 2)
    assert table.amplitude_2[0] == pytest.approx(0.2)
    assert table.status[1] == "no positive frequency given"


def test_harmonic_fit_weights_by_inverse_variance():
    curve = star()
    fit = aits.harmonic_fit(curve, 1.7, 1, trend=False)
    reference = LombScargle(curve.time - JULIAN, curve.mag, curve.magerr)
    np.testing.assert_allclose(
        fit.residuals, curve.mag - reference.model(curve.time - JULIAN, 1.7), atol=1e-9
    )
    assert fit.r2 == pytest.approx(reference.power(1.7))


def test_fold():
    curve = aits.LightCurve(JULIAN + np.array([2.5, 0, 1]), [1, 2, 3])
    assert aits.fold(curve, 0.5).phase.tolist() == [0.25, 0, 0.5]
    assert aits.fold(curve, period=48 * u.hour, epoch=JULIAN + 1).phase.tolist() == [0.75, 0.5, 0]


@pytest.mark.parametrize(
    ("name", "frequency"), [("clcep", 0.060033386), ("dmcep", 0.7410152), ("dscut", 14.88558646)]
)
@pytest.mark.parametrize("method", ["ckp", "gls"])
def test_published_periods_are_found(name, frequency, method):
    curve = aits.example(name)
    found = aits.find_period(curve, method)
    assert abs(found.frequency - frequency) < 0.1 / curve.span
    assert found.power == pytest.approx(found.periodogram.power.max(), rel=0.05)
    assert found.power >= found.power_2 >= found.power_3
    assert abs(1 / found.period_2 - found.frequency) > 0.5 / curve.span


def test_period_errors_are_calibrated():
    survey = aits.Survey.from_curves([star(seed=seed) for seed in range(200)])
    table = aits.find_period(survey, "gls", min_period=0.5)
    assert ((table.period - 1 / 1.7) / table.period_err).std() == pytest.approx(1, abs=0.15)


def test_refinement_stays_in_range():
    assert aits.find_period(star(), "gls", min_period=1 / 1.6999).period >= 1 / 1.6999


def test_one_row_per_object_from_its_fullest_band():
    short, full = star(n=30, frequency=0.9), star(n=60)
    columns = [np.r_[getattr(short, k), getattr(full, k), 0.0:9.0] for k in ("time", "mag")]
    columns[0][-1] = 1e9  # seconds, or a typing slip: no grid could cover it
    survey = aits.Survey(*columns, id=["a"] * 90 + ["b"] * 9, band=["g"] * 30 + ["r"] * 69)
    table = aits.find_period(survey, "gls")
    assert table[["id", "band", "n_used"]].values.tolist() == [["a", "r", 60], ["b", "r", 9]]
    assert table.frequency[0] == pytest.approx(1.7, abs=1e-3)
    assert "span too long" in table.status[1]
    assert aits.find_period(survey, "gls", band="g").frequency[0] == pytest.approx(0.9, abs=1e-3)


@needs_catalogues
@pytest.mark.parametrize("method", ["ckp", "gls"])
def test_fast_matches_direct_on_real_sampling(method):
    survey = aits.read_survey(CATALOGUES / "sdss_s82_rrl" / "curves.parquet", band="g")[::60]
    fast = aits.periodogram(survey, method, min_period=0.3)
    direct = aits.periodogram(survey, method, frequency=fast.frequency[::3], direct=True)
    assert (np.abs(fast.power[:, ::3] - direct.power).max(1) < 1e-4 * fast.power.max(1)).all()


@pytest.mark.parametrize("method", ["ckp", "gls"])
def test_even_sampling_is_not_searched_for_its_exact_aliases(method):
    time = np.delete(np.arange(200.0), np.s_[40:70])
    mag = np.sin(2 * np.pi * time / 8.17) + np.random.default_rng(0).normal(0, 0.1, len(time))
    even = aits.LightCurve(JULIAN + time * (1 + 1e-7 * time), mag)
    table = aits.find_period(aits.Survey.from_curves([even, star("nightly")]), method)
    assert table.period[0] == pytest.approx(8.17, rel=0.002)
    assert table.period[1] < 2
    assert aits.periodogram(even, method).period.min() == pytest.approx(2, rel=0.01)


def test_an_aliased_harmonic_takes_nothing_from_the_fundamental():
    time = np.arange(100.0)
    fit = aits.harmonic_fit(aits.LightCurve(time, np.sin(np.pi * time / 2 + 0.3)), 0.25)
    np.testing.assert_allclose(fit.amplitudes, [1, 0, 0, 0], atol=1e-9)


def test_harmonic_fit_takes_the_table_of_periods():
    stars = [star(frequency=0.9), star(seed=1), star(frequency=0.9, seed=2)]
    columns = (np.concatenate([getattr(c, k) for c in stars]) for k in ("time", "mag"))
    survey = aits.Survey(*columns, id=np.repeat([5, 3, 5], 70), band=np.repeat(list("ggr"), 70))
    table = aits.harmonic_fit(survey, aits.find_period(survey, "gls", min_period=0.5))
    np.testing.assert_allclose(table.frequency, [0.9, 1.7, 0.9], atol=1e-3)
