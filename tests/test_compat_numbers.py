"""The original's numbers where it is right, and dense algebra's where it is not."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import linalg, stats

import aits_jax as aits
from aits_jax import compat
from aits_jax.compat.stream import Stream
from tests.oracles import gaussian_loglik
from validation import cases, published, rules

RECORDED = json.loads(
    gzip.decompress((Path(__file__).parent / "recordings" / "iar-0.1.0.json.gz").read_bytes())
)
# The series of the manual's table of corrections.
T = np.array([0, 1, 3, 3.5, 7, 8])
Y = np.array([0.5, -0.2, 1.1, 0.9, -0.7, 0.3])
Y2 = np.array([0.1, 0.4, 0.8, 1.2, -1, -0.4])
ERRORS = np.array([0.1, 0.5, 0.2, 0.8, 0.1, 0.3])


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["call"])
def test_recorded_case(case):
    assert rules.difference(case) <= rules.TOLERANCES[case["rule"]]


def test_the_rules_notice_a_wrong_value():
    for case in {(case["call"], case["rule"]): case for case in RECORDED}.values():
        value = case["value"]
        if isinstance(value, dict):
            key = "ll" if "ll" in value else next(iter(value))
            wrong = value | {key: np.subtract(value[key], 1e-3 * np.abs(value[key]).max() + 1e-5)}
        else:
            wrong = np.multiply(value, 1.00001)
        assert rules.difference(case | {"value": wrong}) > rules.TOLERANCES[case["rule"]]


def test_the_authors_published_example():
    compat.set_seed(6714)
    st = compat.gentime(300)
    y = compat.IAR_sample(0.9, 300, st).series
    assert round(compat.IAR_loglik(y, st).phi, 6) == 0.898135


def deviance(y, covariance):
    """The original's Kalman objective, by Cholesky."""
    size = len(y) - 1
    return -(2 * gaussian_loglik(y[:-1], covariance[:-1, :-1]) + size * np.log(2 * np.pi)) / len(y)


def test_mistake_1_each_value_has_its_own_error():
    original = 0.440465781627
    ours = compat.IAR_phi_kalman(0.8, Y, ERRORS, T)
    assert ours == pytest.approx(deviance(Y, 0.8 ** abs(T[:, None] - T) + np.diag(ERRORS**2)))
    assert ours == pytest.approx(0.472485895)
    assert compat.IAR_phi_kalman(0.8, Y, np.roll(ERRORS, -1), T) == pytest.approx(original)


def test_mistake_2_forecasts_are_conditional_moments():
    original = {"forecast": [0.273942039, 0.197733889], "Lambda": [0.751300369, 0.407620443]}
    expected = {"forecast": [0.1736633, 0.0280651], "Lambda": [0.868377, 0.9074762]}
    args = {"phi.R": -0.6, "phi.I": 0.3, "y1": Y, "st": T, "n.ahead": [0.5, 2]}
    ours, dense = rules.call(compat, "CIAR.forecast", args), rules.dense_forecast(args)
    for name, value in original.items():
        np.testing.assert_allclose(ours[name], dense[name])
        np.testing.assert_allclose(ours[name], expected[name], atol=1e-7)
        assert not np.allclose(ours[name], value, atol=0.05)


def test_mistake_3_biar_predicts_with_its_likelihoods_filter():
    original = [-0.509520056476, -0.633566853376]
    states = rules.dense_biar([0.7, 0.2], T, np.cov(Y, Y2))
    seen = states[:-2, :-2] + 0.3**2 * np.eye(10)
    dense = states[-2:, :-2] @ linalg.solve(seen, np.column_stack([Y, Y2]).ravel()[:-2])
    ours = compat.BIAR_fit([0.7, 0.2], Y, Y2, T, 0.3, 0.3).fitted[:, -1]
    np.testing.assert_allclose(ours, dense)
    np.testing.assert_allclose(ours - original, [0.1100, -0.0539], atol=1e-4)


def test_mistake_4_fits_reach_the_optimum():
    case = next(case for case in RECORDED if case["call"] == "CIAR.kalman")
    assert case["value"]["ll"] == pytest.approx(1.15134, abs=1e-5)
    y, t = np.array(case["args"]["y"]), np.array(case["args"]["t"])
    ours = compat.CIAR_kalman(y, t)
    dense = [deviance(y, np.exp(-rate * abs(t[:, None] - t))) for rate in np.geomspace(1, 690, 400)]
    assert ours.ll == pytest.approx(min(dense), abs=1e-5)
    assert (round(ours.ll, 4), round(np.log10(ours.phiR))) == (0.9702, -81)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        # The original returns phi 0.99993 and NaN, then 5.07e15, then NA.
        (lambda: compat.IAR_loglik(Y, T[::-1]), "sT: row 2 .* earlier"),
        (lambda: compat.IAR_phi_kalman(0.8, Y, 0, [0, 1, 1, 3, 4, 5]), "t: row 3 .* repeats"),
        (lambda: compat.IAR_phi_loglik(0.8, np.where(T == 3, np.nan, Y), T), "y: row 3 .* missing"),
    ],
)
def test_mistake_5_bad_rows_are_errors(call, message):
    with pytest.raises(aits.InputError, match=message):
        call()


def test_mistake_6_the_biar_filter_is_stable():
    original = 10026.57
    compat.set_seed(1)
    t = compat.gentime(300, 15, 2)
    y1, y2 = compat.BIAR_sample(300, t, 0.95, 0.3).y
    args = {"x": [0.95, 0.3], "y1": y1, "y2": y2, "t": t, "yerr1": 0.2, "yerr2": 0.2}
    ours = rules.call(compat, "BIAR.phi.kalman", args)
    assert ours == pytest.approx(rules.dense_biar_objective(args), rel=1e-10)
    assert ours == pytest.approx(-610.18, abs=0.01)
    assert rules.is_unstable({"call": "BIAR.phi.kalman", "args": args, "value": original})


def test_tied_times_with_errors_and_one_error_for_all():
    t = np.array([0, 1, 1, 3, 4, 5.0])
    dense = deviance(Y, 0.8 ** abs(t[:, None] - t) + 0.09 * np.eye(6))
    assert compat.IAR_phi_kalman(0.8, Y, 0.3, t) == pytest.approx(dense)
    assert compat.IAR_loglik(Y, t, 0.3) == compat.IAR_loglik(Y, t, np.full(6, 0.3))


@pytest.mark.parametrize("phi", [0, 1e-30, 0.5, 0.999999])
def test_iar_sample_is_the_symmetric_root_in_any_order(phi):
    t = np.random.default_rng(0).permutation(aits.mixture_times(80, seed=1))
    values, vectors = linalg.eigh(phi ** abs(t[:, None] - t))
    compat.set_seed(3)
    (stream := Stream()).seed(3)
    expected = vectors * np.sqrt(values) @ vectors.T @ stream.normal(80)
    np.testing.assert_allclose(compat.IAR_sample(phi, 80, t).series, expected, atol=1e-9)


def test_gamma_objective_stays_exact_at_huge_shapes():
    t = np.cumsum(np.full(50, 1e-4))
    model = aits.IARGamma.from_phi(0.9999, mu=0.01)
    curve = model.simulate(t, seed=0)
    expected = curve.mag[0] - model.log_likelihood(curve)
    assert compat.IAR_phi_gamma([0.9999, 0.01, 1], curve.mag, t) == pytest.approx(
        expected, rel=1e-9
    )


def test_ciar_test_is_its_definition():
    t, m, _ = compat.dmcep.to_numpy().T
    logs = []
    for k in (*range(-19, 0), *range(1, 20)):
        residuals = compat.harmonicfit(compat.dmcep, 0.7410152 * (1 + 0.025 * k)).res
        logs.append(np.log(abs(compat.CIAR_kalman(cases.standardised(residuals), t).phiR)))
    test = compat.CIAR_Test(m, t, 0.7410152, -0.05)
    np.testing.assert_allclose(test.norm, [np.mean(logs), np.std(logs, ddof=1)], rtol=1e-4)
    assert test.pvalue == pytest.approx(stats.norm.cdf(np.log(0.05), *test.norm))


def test_wrong_frequencies_that_the_sampling_aliases():
    t = np.arange(60.0)
    file = np.column_stack([t, np.cumsum(np.random.default_rng(0).normal(size=60))])
    residuals = (compat.harmonicfit(file, 0.25 + k / 160).res for k in range(-19, 20) if k)
    logs = np.log([compat.IAR_loglik(cases.standardised(r), t).phi for r in residuals])
    test = compat.IAR_Test(file[:, 1], t, 0.25, 0.5, plot=False)
    np.testing.assert_allclose(test.norm, [logs.mean(), logs.std(ddof=1)], rtol=1e-6)


def test_a_published_cell_agrees_and_a_wrong_one_does_not():
    survey = published.simulate(
        aits.IART.from_phi(0.9), "130, 6.5", 100, 500, np.random.default_rng(0)
    )
    estimates = aits.fit(survey, "t", nu=3, mean=0).phi.to_numpy()
    assert published.agrees(".895 .025", estimates)
    assert not published.agrees(".885 .025", estimates)
    assert not published.agrees(".895 .035", estimates)
