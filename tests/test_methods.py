"""Each further periodogram and filter against its definition."""

import jax
import numpy as np
import pytest
from scipy import signal, stats

import aits_jax as aits
from aits_jax.search.peaks import flattened, harmonic_sums, highest_peaks
from aits_jax.search.tuning import potential_contrast
from aits_jax.spectra.grid import Grid
from aits_jax.spectra.whole import Power
from tests.test_batching import peaks_by_loop
from tests.test_spectra import CADENCES, spot_checks, star


def by_time(curve):
    time, mag, magerr = curve.points.curve(0)
    return time - time[0], mag, magerr


def classical(curve, frequencies):
    time, mag, _ = by_time(curve)
    scargle = signal.lombscargle(time, mag - mag.mean(), 2 * np.pi * frequencies)
    return scargle / (len(mag) * mag.var() / 2)


def analysis_of_variance(curve, frequencies, harmonics=3):
    time, mag, magerr = by_time(curve)
    total = (((mag - np.average(mag, weights=magerr**-2)) / magerr) ** 2).sum()
    ratios = []
    for frequency in frequencies:
        angle = 2 * np.pi * frequency * np.outer(time, np.arange(1, harmonics + 1))
        design = np.c_[np.ones(len(time)), np.cos(angle), np.sin(angle)] / magerr[:, None]
        left = ((design @ np.linalg.lstsq(design, mag / magerr)[0] - mag / magerr) ** 2).sum()
        ratios.append((total - left) / (2 * harmonics) / (left / (len(time) - 2 * harmonics - 1)))
    return np.array(ratios)


def string(curve, frequencies):
    time, mag, _ = by_time(curve)
    folds = [mag[np.argsort(time * frequency % 1)] for frequency in frequencies]
    steps = np.array([np.mean((fold - np.roll(fold, 1)) ** 2) for fold in folds])
    return 1 - steps / (2 * mag.var(ddof=1))


def slots(curve, slot, max_lag, sigma_y=None):
    time, mag, _ = by_time(curve)
    i, j = np.triu_indices(len(time))
    z = stats.zscore(mag)
    pair = stats.norm.pdf(mag[i] - mag[j], scale=sigma_y) if sigma_y else z[i] * z[j]
    number = np.round((time[j] - time[i]) / slot)
    filled = np.unique(number[number * slot <= max_lag])
    return filled * slot, np.array([pair[number == k].mean() for k in filled])


def slotted_spectrum(curve, frequencies, slot, sigma_y=None):
    lag, mean = slots(curve, slot, curve.span / 2, sigma_y)
    tapered = (mean - mean.mean()) * (0.54 + 0.46 * np.cos(2 * np.pi * lag / curve.span))
    lag, tapered = np.r_[-lag[:0:-1], lag], np.r_[tapered[:0:-1], tapered]
    return (np.exp(-2j * np.pi * np.outer(frequencies, lag)) @ tapered).real / len(mean)


@pytest.mark.parametrize(
    ("method", "options", "definition"),
    [
        ("ls", {}, classical),
        ("mhaov", {}, analysis_of_variance),
        ("mhaov", {"harmonics": 1}, analysis_of_variance),
        ("string", {}, string),
        ("correntropy", {"slot": 0.05, "sigma_y": 0.4}, slotted_spectrum),
        ("correlation", {"slot": 0.05}, slotted_spectrum),
    ],
)
@pytest.mark.parametrize("cadence", CADENCES)
def test_a_periodogram_matches_its_definition(cadence, method, options, definition):
    curve = star(cadence)
    found = aits.periodogram(curve, method, min_period=0.2, max_period=30, **options)
    where = spot_checks(found.power, 60)
    expected = definition(curve, found.frequency[where], **options)
    assert np.abs(found.power[where] - expected).max() < 1e-4 * expected.max()
    direct = aits.periodogram(curve, method, frequency=found.frequency[where], **options)
    np.testing.assert_allclose(direct.power, expected, atol=1e-5 * expected.max())


def test_analysis_of_variance_survives_aliased_harmonics():
    time = np.arange(120.0)
    curve = aits.LightCurve(time, np.sin(time) + np.cos(time**2), 0.1)
    power = aits.periodogram(curve, "mhaov", frequency=np.linspace(0, 1, 121)).power
    assert np.isfinite(power).all()
    assert power[0] < 1e-6
    assert power.argmax() in (19, 101)


def test_slotted_functions():
    curve = star("nightly")
    for found, sigma_y in (
        (aits.slotted_correntropy(curve, 0.25, 40, sigma_y=0.3), 0.3),
        (aits.slotted_correlation(curve, 0.25, 40), None),
    ):
        np.testing.assert_allclose((found.lag, found.value), slots(curve, 0.25, 40, sigma_y))
    assert found.pairs[0] >= len(curve)
    assert found.plot().get_xlabel() == "lag (d)"


def test_information_potential_contrast():
    time, mag, _ = by_time(star())
    frequencies, size, expected = np.array([1.7, 0.85, 0.3]), 19, []

    def potential(values):
        return stats.norm.pdf(values[:, None] - values, scale=0.3).mean()

    def around(values, centre, half):
        return np.take(values, np.arange(centre - half, centre + half + 1), mode="wrap")

    for frequency in frequencies:
        fold = mag[np.argsort(time * frequency % 1)]
        smooth = np.array([around(fold, k, size // 2).mean() for k in range(len(fold))])
        near = [around(smooth, k, size) for k in range(len(fold))]
        extrema = [k for k, each in enumerate(near) if smooth[k] in (each.min(), each.max())]
        bins = [potential(around(fold, k, size // 2)) for k in extrema]
        expected.append(np.mean((np.array(bins) - potential(mag)) ** 2))
    np.testing.assert_allclose(potential_contrast(time, mag, frequencies, 0.3), expected, rtol=1e-4)


@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize("method", ["ls", "mhaov", "string", "correntropy", "correlation"])
def test_every_method_finds_a_sinusoid(method, tune):
    found = aits.find_period(star(n=120), method, min_period=0.4, max_period=1.1, tune=tune)
    assert found.frequency == pytest.approx(1.7, abs=2e-4)
    assert found.periodic


def power_on(device, values, grid):
    """As a CPU holds it, or padded as an accelerator does."""
    padded = np.pad(values, (0, 2**15 - len(values)))
    return Power(values if device == "cpu" else jax.device_put(padded), grid)


@pytest.mark.parametrize("device", ["cpu", "accelerator"])
@pytest.mark.parametrize(("harmonics", "finer"), [(1, 1), (6, 3), (8, 4)])
def test_peaks_of_harmonic_sums_are_those_of_a_loop(harmonics, finer, device):
    values = np.random.default_rng(0).exponential(size=20 * 1024 + 100).astype(np.float32)
    power = power_on(device, values, Grid(1e-3, 1e-3, len(values)))
    stretches = np.split(values, 1024 * np.arange(1, 20))
    flat = np.concatenate([[0], *(each / each.mean() for each in stretches)])
    whole, part = np.divmod(np.arange(finer * (len(flat) // harmonics - 1)), finer)
    frequency = 1e-3 * (whole + part / finer)
    orders = range(1, harmonics + 1)
    sums = sum(flat[k * whole + np.rint(k * part / finer).astype(int)] for k in orders)
    inside = (frequency > 0.1003) & (frequency < 1.2003)
    heights = np.r_[-1e3, (sums - np.log1p(frequency / 2))[inside], -1e3]
    place, height = peaks_by_loop(heights, 10, 2.5 * finer, 2, len(heights) - 3)
    limits = frequency[inside][[0, -1]] + [-1e-6, 1e-6]
    with aits.float64():
        summed = harmonic_sums(flattened(power), harmonics) if finer > 1 else flattened(power)
        found = highest_peaks(summed, 10, 2.5e-3, limits, knee=2.0)
    np.testing.assert_allclose(found[:, 0], limits[0] + (place - 1) * 1e-3 / finer, atol=2e-6)
    np.testing.assert_allclose(found[:, 1], height, rtol=1e-5)


@pytest.mark.parametrize("device", ["cpu", "accelerator"])
def test_the_limits_can_be_peaks(device):
    power = power_on(device, np.arange(500, dtype=np.float32), Grid(1.0, 1.0, 500))
    with aits.float64():
        assert highest_peaks(power, 3, 1.0).tolist() == [[500, 499]]
        assert highest_peaks(power, 3, 1.0, (7, 70.5)).tolist() == [[70, 69]]
        assert not len(highest_peaks(power, 3, 1.0, (600, 700)))


def test_variability_matches_its_formulas():
    time, mag = np.array([0, 0.01, 0.02, 1, 2, 2.01]), np.array([1.0, 1.4, 0.7, 1.1, 0.2, 0.5])
    magerr = np.array([0.1, 0.2, 0.1, 0.3, 0.2, 0.1])
    found = aits.variability(aits.LightCurve(time, mag, magerr))
    z = (mag - np.average(mag, weights=magerr**-2)) / magerr
    d = z * (6 / 5) ** 0.5
    products = np.array([d[0] * d[1], d[2] ** 2 - 1, d[3] ** 2 - 1, d[4] * d[5]])
    assert found.stetson_j == pytest.approx(np.mean(np.sign(products) * abs(products) ** 0.5))
    assert (found.chi2, found.chi2_pvalue) == pytest.approx((z @ z / 5, stats.chi2.sf(z @ z, 5)))
    assert found.variable
    with pytest.raises(aits.InputError, match="need errors"):
        aits.variability(aits.LightCurve(time, mag))


@pytest.mark.parametrize("gap", [0.01, 1])
def test_variability_is_calibrated(gap):
    rng, (size, count) = np.random.default_rng(0), (20_000, 40)
    time, magerr = np.cumsum(np.resize([1, gap], count)), rng.uniform(0.5, 1, size * count)
    offsets = count * np.arange(size + 1)
    table = aits.variability(
        aits.Survey(np.tile(time, size), rng.normal(0, magerr), magerr, offsets=offsets)
    )
    assert (table.chi2_pvalue < 0.01).mean() == pytest.approx(0.01, abs=0.003)
    assert 0.004 < (table.stetson_pvalue < 0.01).mean() < 0.015
    assert table.variable.mean() < 0.002
