"""The default search and its significance, on signals that its training did not draw."""

import numpy as np
import pytest
from scipy import linalg, special

import aits_jax as aits
from aits_jax.compute.devices import find_machine
from aits_jax.search import evidence
from aits_jax.search.design import ORDER, map_pooled
from aits_jax.search.noise import Noise
from aits_jax.search.pooling import Pooled
from aits_jax.search.spurious import spurious_cause
from aits_jax.search.surrogates import surrogate
from aits_jax.spectra import whole
from tests.oracles import JULIAN


def bump(phase, centre, width):
    return np.exp(-0.5 * (((phase - centre + 0.5) % 1 - 0.5) / width) ** 2)


SHAPES = {
    "sine": lambda x: np.sin(2 * np.pi * x) / 2,
    "sawtooth": lambda x: x % 1,
    "algol": lambda x: bump(x, 0, 0.02) + 0.4 * bump(x, 0.5, 0.02),
    "eccentric": lambda x: bump(x, 0, 0.02) + bump(x, 0.43, 0.02),
    "pulse": lambda x: -bump(x, 0, 0.05),
}


def nights(seed, n=200, span=700):
    rng = np.random.default_rng(seed)
    return JULIAN + np.sort(rng.integers(0, span, n) + rng.uniform(-0.15, 0.15, n))


def star(shape, period, seed=0, noise=0.04, extra=0.0, **options):
    time = nights(seed, **options)
    mag = 15 + SHAPES[shape]((time - JULIAN) / period) + extra
    return aits.LightCurve(time, np.random.default_rng(seed).normal(mag, noise), noise)


def is_hit(found, period, span=700):
    return abs(1 / found - 1 / period) < 1 / span


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_is_found_at_any_period(shape):
    periods = np.array([0.0313, 0.171, 0.312, 0.613, 2.37, 17.3, 141.0])
    table = aits.find_period(
        aits.Survey.from_curves(star(shape, p, k) for k, p in enumerate(periods))
    )
    assert is_hit(table.period, periods).all()
    assert table.periodic.all()
    # A jump has no slope from which to work out an error.
    assert shape == "sawtooth" or (abs(table.period - periods) < 5 * table.period_err).all()


@pytest.mark.parametrize(
    ("name", "frequency"),
    [("clcep", 0.060033386), ("dmcep", 0.7410152), ("dscut", 14.88558646), ("eb", 1.510571586 / 2)],
)
def test_published_stars(name, frequency):
    found = aits.find_period(aits.example(name))
    assert abs(found.frequency - frequency) < 0.3 / found.curve.span
    assert found.periodic
    assert "periodic    yes" in repr(found)


def test_period_errors_are_calibrated():
    survey = aits.Survey.from_curves(star("sine", 1.7, seed, 0.1, n=80) for seed in range(100))
    table = aits.find_period(survey, min_period=1)
    assert ((table.period - 1.7) / table.period_err).std() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("shape", ["sine", "algol"])
def test_outliers_trends_and_wander_do_not_move_the_period(shape):
    time, rng = nights(3, n=300), np.random.default_rng(0)
    wander = aits.IAR(300, 1.5).simulate(time, seed=1).mag
    for extra in (rng.normal(0, 5, 300) * (rng.random(300) < 0.03), (time - JULIAN) / 50, wander):
        found = aits.find_period(star(shape, 1.37, 3, extra=extra, n=300), min_period=0.2)
        assert is_hit(found.period, 1.37)
        assert found.periodic


def test_units_direction_and_company_change_nothing():
    curve = star("algol", 0.9)
    alone = aits.find_period(curve, min_period=0.2)
    flux = aits.LightCurve(
        curve.time - JULIAN, -1e-14 * curve.mag, 1e-14 * curve.magerr, is_flux=True
    )
    together = aits.Survey.from_curves([star("sine", 3, n=50), curve, star("sine", 5, n=600)])
    for found in (
        aits.find_period(flux, min_period=0.2),
        aits.find_period(together, min_period=0.2).iloc[1],
    ):
        assert found.period == pytest.approx(alone.period, rel=1e-8)
        assert found.log10_fap == pytest.approx(alone.log10_fap, rel=1e-4)


@pytest.mark.parametrize("together", [False, True])
def test_bands_are_combined(together):
    rng, time = np.random.default_rng(0), nights(0, 60)
    time = np.repeat(time, 4) + np.tile(np.arange(4) / 1000, 60) if together else time
    band = np.arange(len(time)) % 4
    mag = rng.normal(14 + 2 * band + (1 + band / 2) * SHAPES["sine"](time / 0.613), 0.03)
    survey = aits.Survey(
        [*time, 5.0], [*mag, 9.0], 0.03, id="a", band=[*np.array(list("griz"))[band], "u"]
    )
    row = aits.find_period(survey, min_period=0.2).iloc[0]
    assert (row.band, row.n_used, row.n_dropped) == ("g,r,i,z", len(time), 1)
    assert is_hit(row.period, 0.613)
    assert row.periodic
    assert aits.find_period(survey, band=["g", "i"], min_period=0.2).band[0] == "g,i"


def test_the_answer_stays_in_range():
    for low, high in ((0.5, 0.8), (1.001, 30), (0.8999, 0.9001)):
        found = aits.find_period(star("algol", 0.9), min_period=low, max_period=high)
        periods = np.array([found.period, found.period_2, found.period_3])
        assert not ((periods < low * (1 - 1e-9)) | (periods > high * (1 + 1e-9))).any()


def test_red_noise_fools_only_the_white_null():
    noise = aits.Survey.from_curves(
        aits.IAR(tau, 1.0).simulate(nights(seed, 100), 0.3, seed=seed)
        for seed, tau in enumerate(np.geomspace(0.01, 500, 300))
    )
    fap = aits.find_period(noise, min_period=0.7).fap
    assert (fap < 0.01).mean() <= 0.02
    assert 0.15 < (fap < 0.5).mean() < 0.6
    assert aits.find_period(noise[-20:], min_period=0.7, null="white").periodic.mean() > 0.7
    assert not aits.find_period(aits.example("agn")).periodic


def test_smooth_noise_is_not_periodic_and_hides_no_period():
    time, rng = np.arange(480) * 0.05, np.random.default_rng(0)
    lag = abs(time[:, None] - time)
    walks = rng.multivariate_normal(
        0 * time, (1 + lag) * np.exp(-lag) + 1e-4 * np.eye(480), 12, method="cholesky"
    )
    curves = [*walks, np.exp(-((time - 12) ** 2) / 18) + rng.normal(0, 0.005, 480)]
    curves.append(walks[0] + 0.25 * np.sin(2 * np.pi * time / 0.93))
    table = aits.find_period(aits.Survey.from_curves(aits.LightCurve(time, y) for y in curves))
    assert table.periodic.tolist() == [False] * 13 + [True]
    assert is_hit(table.period[13], 0.93, 24)


@pytest.mark.parametrize("smooth", [0.0, 1.0])
def test_evidence_matches_dense_algebra(smooth):
    curve, noise, frequency = (
        Pooled.of([star("sawtooth", 2.1, noise=0.1, n=150).points.curve(0)]),
        Noise(9.0, 0.5, 0.0, 0.3, smooth),
        1 / 2.1,
    )
    lanes = np.full((1, 4), frequency), Noise(*np.tile(noise, (4, 1)).T[:, None])
    found = map_pooled(evidence.weigh, [curve], find_machine(), *lanes)[0]

    time, size = curve.time, len(curve.time)
    lag = abs(time[:, None] - time) / 9
    covariance = 0.25 * (1 + smooth * lag) * np.exp(-lag) + np.diag(0.09 + curve.error**2)
    waves = np.cos(
        2 * np.pi * (frequency * np.outer(time, ORDER) - np.resize([0, 0.25], len(ORDER)))
    )
    level = np.c_[np.ones(size), time / time[-1]]
    free = linalg.null_space(level.T)

    def restricted(matrix):
        """The likelihood of contrasts free of offset and slope, its scale integrated out."""
        reduced, contrasts = free.T @ matrix @ free, free.T @ curve.value
        squares = contrasts @ np.linalg.solve(reduced, contrasts)
        return -(size - 2) / 2 * np.log(squares) - np.linalg.slogdet(reduced)[1] / 2

    strength = np.diag(waves.T @ np.linalg.solve(covariance, waves))
    both = [
        restricted(covariance + waves * (each / strength) @ waves.T)
        for each in evidence.VARIANCES.T
    ]
    expected = special.logsumexp(both + evidence.LOG_PRIOR) - restricted(covariance)
    # The priors' peaks differ a little in width, and only the likeliest's is reported.
    width = np.log((2 * np.pi) ** 0.5 * found.width[0])
    assert found.signal[0] - found.noise[0] - width == pytest.approx(expected, abs=0.1)
    assert expected > 10


def test_bootstrap():
    options = {"min_period": 0.5, "null": "bootstrap", "draws": 60}
    both = aits.Survey.from_curves([star("sine", 1.7, noise=0.3), star("sine", 1.7, noise=30)])
    assert aits.find_period(both, **options).periodic.tolist() == [True, False]
    with pytest.raises(aits.InputError, match="blocks"):
        aits.find_period(both[0], block=300, **options)
    time = (np.arange(20)[:, None] * 3 + [0, 0.01, 0.03]).ravel()
    curve = Pooled(time, np.arange(60.0), np.ones(60), np.zeros(60))
    shuffled = surrogate(curve, 1.0, np.random.default_rng(0))
    np.testing.assert_allclose(np.diff(shuffled.time), np.diff(time))
    assert (np.diff(shuffled.value.reshape(20, 3)) == 1).all()
    assert sorted(shuffled.value) == list(range(60)) != list(shuffled.value)


def test_second_periods():
    found = aits.find_period(aits.example("dmcep"), second=True)
    assert found.multiperiodic
    assert 1 / found.second_period == pytest.approx(0.5433353, abs=0.3 / found.curve.span)
    given = aits.second_period(found.curve, found.frequency, min_period=1.5)
    assert given.second_period == pytest.approx(found.second_period, rel=1e-4)
    assert "1.84" in given.plot().get_title()
    time = nights(0) - JULIAN
    growing = time / 2000 * np.sin(2 * np.pi * time / 1.37)
    other = 0.1 * np.sin(2 * np.pi * time / 0.41)
    survey = aits.Survey.from_curves(
        star("sine", 1.37, extra=extra) for extra in (0, growing, other)
    )
    table = aits.find_period(survey, second=True, min_period=0.2)
    assert table.multiperiodic.tolist() == [False, False, True]
    assert is_hit(table.second_period[2], 0.41)
    assert table.amplitude_ratio[2] == pytest.approx(0.2, abs=0.03)


def test_spurious_periods():
    time = nights(0, span=3000)
    named = {
        1.0: "solar day",
        0.99727 / 2: "sidereal day",
        29.53: "lunar month",
        360: "year",
        0.57: "",
    }
    assert {period: spurious_cause(time, 1 / period) for period in named} == named
    assert spurious_cause(7 * np.round(time / 7), 1 / 7) == "window"
    assert spurious_cause(np.arange(0, 27, 0.01), 1 / 25) == ""
    assert aits.find_period(star("sine", 29.53), min_period=2).spurious == "lunar month"


@pytest.mark.parametrize(
    "mag",
    [np.arange(40.0), np.r_[np.zeros(39), 1], np.arange(40) % 2, np.r_[np.zeros(20), np.ones(20)]],
    ids=["line", "one spike", "two levels", "step"],
)
def test_degenerate_curves_get_an_answer(mag):
    time = np.cumsum(np.random.default_rng(0).exponential(2, 40))
    curve = aits.LightCurve(time, time if mag[-1] == 39 else mag)
    for found in (
        aits.find_period(curve, second=True),
        aits.find_period(aits.LightCurve(time[-5:], mag[-5:] + time[:5] ** 2)),
    ):
        assert found.period > 0
        assert not found.periodic


def test_bad_rows_and_options():
    time = nights(0, 30)
    survey = aits.Survey(
        np.r_[time, time - 2_400_000.5, time[:3]],
        np.sin(np.arange(63) ** 2),
        id=[1] * 60 + [2] * 3,
        band=["g"] * 30 + ["r"] * 33,
    )
    table = aits.find_period(survey)
    assert table.status.tolist() == [
        "bands are centuries apart: is one JD, one MJD?",
        "fewer than 5 usable points",
    ]
    assert not table.periodic.any()
    assert aits.find_period(survey[:0]).dtypes.equals(table.dtypes)
    for options, message in [
        ({"fap": 5}, "between 0 and 1"),
        ({"null": "pink"}, "red, white, bootstrap"),
        ({"method": "pdm"}, "auto, ckp"),
        ({"tune": True}, "name a method"),
        ({"draws": 100}, "bootstrap"),
        ({"harmonics": 2}, "mhaov"),
        ({"method": "mhaov", "harmonics": 50}, "1 to 8"),
    ]:
        with pytest.raises(aits.InputError, match=message):
            aits.find_period(survey, **options)


def test_a_long_span_needs_no_more_frequencies_than_its_range(monkeypatch):
    sizes, tiled_power = [], whole.tiled_power

    def recording(curves, *rest):
        curves = list(curves)
        sizes.extend(grid.size for _, _, grid in curves)
        assert max(sizes) < 10**5
        return tiled_power(curves, *rest)

    monkeypatch.setattr(whole, "tiled_power", recording)
    rng = np.random.default_rng(0)
    time = rng.uniform(0, 3e7, 200)
    curve = aits.LightCurve(time, rng.normal(np.sin(2 * np.pi * time / 123_456), 0.2), 0.2)
    found = aits.find_period(curve, min_period=5e4, max_period=1e6)
    assert found.period == pytest.approx(123_456, rel=1e-3)
    assert len(sizes) >= 3
