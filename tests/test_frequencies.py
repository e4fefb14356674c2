"""Prewhitening against a slow twin, on stars and noise, and through the pipeline."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares
from typer.testing import CliRunner

import aits_jax as aits
from aits_jax.cli import main
from aits_jax.compute.batching import side_by_side
from aits_jax.modes import prewhitening
from aits_jax.modes.combinations import combination_names
from aits_jax.modes.frequencies import default_highest
from validation.modes import CADENCES, nightly, noise_of

EVEN = 2_458_000 + 0.02 * np.arange(500)
MODES = np.array([[7.31, 0.3, 0.4], [9.47, 0.1, -2.0], [14.62, 0.05, 1.0], [16.78, 0.02, 2.5]])
STRICT = 1e-6  # a fap at which no seed gives a frequency too many


def waves(time, modes):
    frequency, amplitude, phase = np.reshape(modes, (-1, 3)).T
    return np.sin(2 * np.pi * np.outer(time - time.min(), frequency) + phase) @ amplitude


def star(time=EVEN, modes=MODES, noise=0.005, seed=0, **labels):
    """Its noise is bounded, so that no point is an outlier."""
    scatter = np.random.default_rng(seed).uniform(-1.7, 1.7, len(time))
    return aits.LightCurve(time, 12 + waves(time, modes) + noise * scatter, noise, **labels)


def slow_prewhitening(curve, count):
    """Rows of frequency, amplitude and phase, their errors for white noise, and the residuals."""
    time, value = curve.time - curve.time.min(), curve.mag
    grid = np.arange(1, 200) / 8 + np.arange(10)[:, None] / 80
    kernel, best = np.exp(-2j * np.pi * np.outer(grid, time)), np.array([value.mean()])

    def left(x):
        return value - x[0] - waves(time, x[1:])

    for _ in range(count):
        sums = 2 * kernel @ left(best) / len(time)
        peak = abs(sums).argmax()
        start = np.r_[best, grid.flat[peak], abs(sums[peak]), np.angle(1j * sums[peak])]
        fit = least_squares(left, start, xtol=1e-14, ftol=1e-14, gtol=1e-14)
        best = fit.x
    errors = np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac))) * fit.fun.std()
    best[3::3] = np.angle(np.exp(1j * best[3::3]))
    return best[1:].reshape(-1, 3), errors[1:].reshape(-1, 3), fit.fun


@pytest.fixture(scope="module")
def found():
    return aits.frequencies(star(), fap=STRICT)


def test_it_agrees_with_direct_sums_and_scipy(found):
    expected, errors, residuals = slow_prewhitening(found.curve, len(MODES))
    ours = found.table[["frequency", "amplitude", "phase"]].to_numpy()
    assert (abs(ours - expected) < 0.01 * errors).all()
    assert (abs(ours - MODES) < 5 * errors).all()
    own_errors = found.table[["frequency_err", "amplitude_err", "phase_err"]]
    np.testing.assert_allclose(own_errors, errors, rtol=0.35)  # ours come from the local noise
    np.testing.assert_allclose(found.residuals, residuals, atol=1e-5)
    assert found.combination.tolist() == ["", "", "2f1", "f1+f2"]
    assert (found.epoch, found.truncated, found.blended.any()) == (EVEN[0], False, False)


def test_snr_is_the_amplitude_over_the_mean_residual_amplitude_nearby(found):
    box = found.frequency[0] + np.arange(-75, 76) / 3 / found.curve.span
    sums = np.exp(2j * np.pi * np.outer(box, EVEN - EVEN[0])) @ found.residuals
    assert found.snr[0] == pytest.approx(found.amplitude[0] / abs(2 * sums / 500).mean(), 0.02)


def test_the_phase_is_that_of_harmonic_fit():
    curve = star(modes=MODES[:1])
    own = aits.frequencies(curve, fap=STRICT)
    series = aits.harmonic_fit(curve, own.frequency[0], harmonics=1, trend=False)
    assert own.epoch == series.epoch
    assert own.phase[0] == pytest.approx(series.phase_1, abs=1e-3)


def test_a_result_prints_predicts_and_plots(found):
    assert "4 frequencies" in str(found)
    assert "f1+f2" in str(found)
    later = EVEN + 3.003
    truth = 12 + waves(np.r_[EVEN[0], later], MODES)[1:]
    np.testing.assert_allclose(found.predict(later), truth, atol=0.01)
    np.testing.assert_array_equal(found.residual_curve.mag, found.residuals)
    peak = found.spectrum.loc[found.spectrum.amplitude.idxmax()]
    np.testing.assert_allclose(peak, [7.31, 0.3, 0], atol=0.015)
    ax = found.plot(color="k", label="mine")
    assert [text.get_text() for text in ax.texts] == ["f1", "f2", "2f1", "f1+f2"]
    plt.close(ax.figure)


def test_order_offset_and_unit_change_nothing(found):
    order = np.random.default_rng(0).permutation(len(EVEN))
    flux = 1e6 * (found.curve.mag - 12)
    ppm = aits.frequencies(aits.LightCurve(EVEN[order], flux[order], 5e3, is_flux=True), fap=STRICT)
    np.testing.assert_allclose(ppm.frequency, found.frequency, rtol=1e-8)
    np.testing.assert_allclose(ppm.residuals, 1e6 * found.residuals[order], atol=1)


def test_exact_values_without_errors_give_no_frequency_from_rounding():
    exact = aits.frequencies(aits.LightCurve(EVEN, waves(EVEN, MODES)))
    np.testing.assert_allclose(exact.table[["frequency", "amplitude", "phase"]], MODES, atol=1e-6)


def test_outliers_and_red_noise_do_not_hide_a_weak_mode():
    rng, clean = np.random.default_rng(0), star(modes=[19.3, 0.02, 0])
    spoiled = clean.mag + 0.005 * rng.normal(size=500).cumsum() + (np.arange(500) % 50 == 7)
    spoiled[3] = 1e9
    weak = aits.frequencies(aits.LightCurve(EVEN, spoiled, 0.005, is_flux=True), fap=STRICT)
    np.testing.assert_allclose(weak.frequency, [19.3], atol=0.02)


def test_a_close_triplet_is_split_and_an_unresolved_pair_is_not():
    triplet = [[8.0, 0.1, 0], [8.25, 0.09, 2], [8.5, 0.11, 4]]
    split = aits.frequencies(star(modes=triplet), fap=STRICT)
    np.testing.assert_allclose(np.sort(split.frequency), [8, 8.25, 8.5], atol=0.005)
    pair = aits.frequencies(star(modes=[[8.0, 0.1, 0], [8.07, 0.05, 1]]), fap=STRICT)
    assert pair.blended.tolist() == [True]


def test_daily_aliases_are_not_listed():
    rng, right = np.random.default_rng(0), 0
    for seed in range(10):
        modes = np.c_[rng.uniform(2, 12, 4), [0.1, 0.08, 0.07, 0.05], rng.uniform(0, 6, 4)]
        own = aits.frequencies(star(nightly(rng, 200, 400), modes, seed=seed), max_frequency=15)
        right += len(own) == 4 and np.allclose(own.frequency, modes[:, 0], atol=1e-3)
    assert right >= 8


@pytest.mark.parametrize("colour", ["white", "outliers", "red"])
def test_noise_has_no_frequencies(colour):
    rng = np.random.default_rng(0)
    times = [draw(rng)[:500] for draw in CADENCES.values() for _ in range(6)]
    curves = [aits.LightCurve(time, *noise_of(rng, time, colour)) for time in times]
    table = aits.frequencies(aits.Survey.from_curves(curves))
    assert (table.status == "ok").all()
    assert table.id[table["rank"] > 0].nunique() <= 2


def test_the_options_limit_the_search(found):
    two = aits.frequencies(found.curve, max_count=2)
    assert (len(two), two.truncated) == (2, True)
    weak = star(modes=[*MODES, [3.3, 0.004, 0]])
    assert [len(aits.frequencies(weak, snr=least)) for least in (6, 20)] == [5, 4]
    inner = aits.frequencies(found.curve, min_frequency=9, max_frequency=15, fap=STRICT)
    np.testing.assert_allclose(inner.frequency, MODES[1:3, 0], atol=0.02)


def test_curves_side_by_side_outgrow_their_slots_and_keep_their_own_answers(monkeypatch):
    """As on a GPU, where one call takes many curves."""
    curves = [star(EVEN[:256], MODES[:1]), star(EVEN[:200], MODES, seed=1)]
    limits = {"min_frequency": 0.2, "max_frequency": 24, "fap": STRICT}
    expected = [aits.frequencies(curve, **limits).frequency for curve in curves]
    monkeypatch.setattr(prewhitening, "SLOTS", (2, 10))
    batch = side_by_side(aits.Survey.from_curves(curves).points)
    plan = prewhitening.Plan(*np.outer([12, 0.3, EVEN[0], 0.2, 24, np.log(STRICT), 0, 9], [1, 1]))
    with aits.float64():
        modes = prewhitening.prewhiten(batch, plan)
    for lane, alone in enumerate(expected):
        own = modes.frequency[lane, np.isfinite(modes.amplitude[lane])]
        np.testing.assert_allclose(np.sort(own), alone, atol=1e-5)


def test_combinations_are_named_and_chance_matches_are_rare():
    cycles = np.array([400.3, 517.9, 800.6, 117.6, 1318.5, 282.7, 655.5])
    names = combination_names(cycles, np.full(7, 0.01), 0.5 ** np.arange(7))
    assert names == ["", "", "2f1", "f2-f1", "2f1+f2", "2f1-f2", ""]
    dense = np.random.default_rng(0).uniform(100, 600, (20, 60))
    errors, amplitudes = np.geomspace(0.002, 0.08, 60), np.geomspace(40, 1, 60)
    assert np.mean([np.array(combination_names(f, errors, amplitudes)) != "" for f in dense]) < 0.03


def test_the_default_range_follows_the_sampling():
    rng = np.random.default_rng(0)
    assert default_highest(EVEN + rng.normal(0, 5e-5, 500)) == pytest.approx(24.97, abs=0.005)
    assert default_highest(np.sort(rng.choice(EVEN, 100))) == pytest.approx(24.97, abs=0.005)
    assert default_highest(np.add.outer(nightly(rng, 200, 400), [0, 1e-6]).ravel()) == 50
    assert default_highest(np.sort(rng.uniform(0, 1, 2000))) > 1000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_frequency": 5, "max_frequency": 2}, "must be below"),
        ({"min_frequency": 30}, "narrower than"),
        ({"max_frequency": 1e9}, "lower max_frequency"),
        ({"max_count": 101}, "from 1 to 100"),
        ({"fap": 0}, "between 0 and 1"),
        ({"snr": -1}, "above zero"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(aits.InputError, match=message):
        aits.frequencies(star(), **options)


@pytest.fixture(scope="module")
def frame():
    curves = [
        star(EVEN[:50] - 1, id="two bands", band="r"),
        star(id="two bands", band="g"),
        star(modes=[], id="noise", band="g"),
        star(EVEN[:5], id="short", band="g"),
    ]
    columns = [{"id": c.id, "band": c.band, "time": c.time, "mag": c.mag} for c in curves]
    table = pd.concat(map(pd.DataFrame, columns))
    return table.assign(magerr=0.005, period=table.id.str.len())


def test_a_survey_shows_every_object(frame, found):
    table = aits.frequencies(aits.Survey.from_frame(frame, keep="period"), fap=STRICT)
    assert table["rank"].tolist() == [1, 2, 3, 4, 0, 0]
    assert table.status.tolist() == ["ok"] * 5 + ["fewer than 12 usable points"]
    assert table.period_input.tolist() == [9] * 4 + [5, 5]
    own = table[:4]
    assert (set(own.band), set(own.epoch)) == ({"g"}, {EVEN[0] - 1})
    np.testing.assert_allclose(own.frequency, found.frequency)
    turned = own.phase + 2 * np.pi * own.frequency - found.phase
    np.testing.assert_allclose(np.exp(1j * turned.to_numpy()), 1, atol=1e-6)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "fits"])
def test_the_command_writes_the_same_table(frame, suffix, tmp_path):
    frame.to_parquet(source := tmp_path / "stars.parquet")
    output = tmp_path / f"found.{suffix}"
    arguments = ["frequencies", source, "--keep", "period", "--fap", STRICT, "-o", output]
    done = CliRunner().invoke(main.app, list(map(str, arguments)), catch_exceptions=False)
    assert "f1+f2" in done.output
    expected = aits.frequencies(aits.read_survey(source, keep="period"), fap=STRICT)
    pd.testing.assert_frame_equal(aits.read_results(output), expected)
