"""The host's plain Fourier fit, against the singular value decomposition."""

import numpy as np
import pytest

from aits_jax.spectra.fourier import plain_fit, residuals_at, series_design


@pytest.mark.parametrize("covered", [7.0, 0.8, 0.6, 0.4, 0.2])
def test_a_fit_keeps_its_digits_however_little_of_the_cycle_is_covered(covered):
    rng = np.random.default_rng(0)
    turns, values, root_weight = covered * rng.random(40), rng.normal(size=40), 1 + rng.random(40)
    design = series_design(turns, 4)
    inverse = np.linalg.pinv((design * root_weight).T)
    expected = inverse @ (values * root_weight)
    fit = plain_fit(design, values, root_weight)
    np.testing.assert_allclose(fit.coefficients, expected, atol=1e-8 * abs(expected).max())
    np.testing.assert_allclose(fit.residuals, values - expected @ design, atol=1e-7)
    variances = (fit.regression.covariance_root() ** 2).sum(0)
    np.testing.assert_allclose(variances, (inverse**2).sum(1), rtol=1e-7)


def test_an_aliased_harmonic_is_left_out_alone_or_among_other_frequencies():
    time, values = np.arange(30.0), np.random.default_rng(0).normal(size=30)
    frequencies = np.array([0.137, 0.25, 1.0, 0.005])
    design = series_design(0.25 * time, 4)
    fit = plain_fit(design, values)
    assert fit.is_used.tolist() == [True] * 4 + [False] * 5
    expected = np.linalg.lstsq(design[:4].T, values)[0]
    np.testing.assert_allclose(fit.coefficients, np.r_[expected, np.zeros(5)], rtol=1e-10)
    for frequency, row in zip(frequencies, residuals_at(time, values, frequencies, 4), strict=True):
        design = series_design(frequency * time, 4).T
        np.testing.assert_allclose(
            row, values - design @ np.linalg.lstsq(design, values, 1e-12)[0], atol=1e-5
        )
