import jax
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

import aits_jax as aits
from tests.oracles import JULIAN, assert_is_the_maximum, biar_covariance, biar_system, slow_loglik

MODEL = aits.BIAR(tau=9.0, sigma=0.5, mean=17.0, frequency=-0.04, rho=0.7, sigma_2=2.0, mean_2=3.0)


def random_pair(seed, n=60, errors=(0.1, 0.3), model=MODEL):
    """Shuffled bands that share about half of their epochs."""
    rng = np.random.default_rng(seed)
    epochs = JULIAN + np.cumsum(0.2 + rng.exponential(2, n))
    times = tuple(rng.permutation(epochs)[: 3 * n // 4] for _ in range(2))
    return model.simulate(times, errors, seed=seed)


def long_table(pairs):
    return pd.concat(
        pd.DataFrame({"id": f"s{i}", "band": b, "time": c.time, "mag": c.mag, "magerr": c.magerr})
        for i, pair in enumerate(pairs)
        for b, c in zip("gr", pair, strict=True)
    )


@pytest.mark.parametrize("errors", [None, (0.1, 0.3), (None, 0.2)])
@pytest.mark.parametrize("seed", range(3))
def test_likelihood_matches_dense_algebra(seed, errors):
    rng = np.random.default_rng(seed)
    model = aits.BIAR(
        *(np.exp(rng.normal(2)), 0.6, 17.1, rng.uniform(-0.5, 0.5), rng.uniform(-0.95, 0.95), 1.5),
        mean_2=2.5,
        jitter_2=0.1 * seed,
    )
    pair = random_pair(seed, errors=errors)
    assert model.log_likelihood(pair) == pytest.approx(slow_loglik(model, pair), rel=1e-9)


def test_predictions_match_dense_algebra():
    pair = random_pair(0)
    where, deviations, matrix = biar_system(MODEL, pair)
    last = where[0].max()
    for verb, time in (
        (MODEL.interpolate, np.r_[JULIAN - 3, pair[0].time[:4], JULIAN + 20.3, last + 1]),
        (MODEL.forecast, last + np.array([0, 0.5, 30])),
    ):
        for band, found in enumerate(verb(pair, time)):
            cross = biar_covariance(MODEL, where, (time, np.full(len(time), band)))
            weights = linalg.solve(matrix, cross)
            mean, variance = (17, 3)[band], MODEL.covariance()[band][band]
            np.testing.assert_allclose(found.mean, mean + deviations @ weights, atol=1e-9)
            np.testing.assert_allclose(found.std**2, variance - (cross * weights).sum(0), atol=1e-9)
    order = np.lexsort(where[::-1])
    root = linalg.cholesky(matrix[np.ix_(order, order)], lower=True)
    white = linalg.solve_triangular(root, deviations[order], lower=True)
    np.testing.assert_allclose(np.concatenate(MODEL.residuals(pair))[order], white, atol=1e-9)


def test_simulations_follow_the_likelihood():
    for residuals in MODEL.residuals(random_pair(1, 4000)):
        assert stats.kstest(residuals, "norm").pvalue > 0.01
    survey = aits.Survey.from_frame(long_table([random_pair(0, 2)] * 300))
    drawn = np.column_stack([curve.mag[0] for curve in MODEL.simulate(survey, seed=0)]).reshape(
        -1, 2
    )
    np.testing.assert_allclose(drawn.mean(0), [17, 3], atol=0.4)
    np.testing.assert_allclose(drawn.std(0), [0.51, 2.02], rtol=0.15)


def test_it_can_be_traced():
    pair = random_pair(0)
    with aits.float64():
        slope = jax.jit(jax.grad(lambda model, pair: model.log_likelihood(pair)))(MODEL, pair)
        shifted = jax.jit(lambda a: MODEL.log_likelihood(pair, [a + 0 * c.time for c in pair]))(1.0)
    for name, value in MODEL.parameters.items():
        if "jitter" not in name:
            up, down = (aits.BIAR(**MODEL.parameters | {name: value + h}) for h in (1e-6, -1e-6))
            expected = (slow_loglik(up, pair) - slow_loglik(down, pair)) / 2e-6
            assert float(getattr(slope, name)) == pytest.approx(expected, rel=1e-5)
    raised = aits.BIAR(**MODEL.parameters | {"mean": 18, "mean_2": 4})
    assert float(shifted) == pytest.approx(slow_loglik(raised, pair))


def test_epochs_pair_within_the_tolerance_and_no_point_is_lost():
    g = aits.LightCurve([0.0, 10.0, 20.04, 30.0, 40.0], [1, 2, 3, 4, 5])
    r = aits.LightCurve([0.02, 10.3, 20.0, 35.0], [6, 7, 8, 9])
    assert [aits.BandPair(g, r, limit).n_paired for limit in (None, 0, 0.03, 0.5)] == [2, 0, 1, 3]
    moved = (
        aits.LightCurve([0.01, 10.0, 20.02, 30.0, 40.0], g.mag),
        aits.LightCurve([0.01, 10.3, 20.02, 35.0], r.mag),
    )
    assert MODEL.log_likelihood((g, r)) == pytest.approx(slow_loglik(MODEL, moved))
    assert MODEL.log_likelihood(aits.BandPair(g, r, 0)) == pytest.approx(slow_loglik(MODEL, (g, r)))
    # Bands that alternate every few minutes are not one visit.
    dense = (aits.LightCurve(np.arange(9) / 200 + k / 400, np.arange(9)) for k in (0, 1))
    assert aits.BandPair(*dense).n_paired == 0


@pytest.mark.parametrize("held", [{}, {"frequency": 0, "mean_2": 3}])
def test_fit_is_the_maximum(held):
    fit = aits.fit(tuple(random_pair(2, 90)), "biar", **held)
    assert_is_the_maximum(fit)
    assert fit.n_used == 134
    assert len(fit.plot().lines) == 4
    plt.close("all")


def test_a_survey_gives_a_row_per_object():
    pairs = [random_pair(seed, 200) for seed in range(7)]
    frame = long_table(pairs).sample(frac=1, random_state=0).sort_values("id")
    frame = frame[(frame.id != "s3") | (frame.band == "g")]
    survey = aits.Survey.from_frame(frame)
    table = aits.fit(survey, "biar")
    assert table.status.tolist() == ["ok"] * 3 + ["band r: no usable points"] + ["ok"] * 3
    assert set(table.band) == {"g+r"}
    for name in ("tau", "rho", "frequency", "sigma_2"):
        assert table[name].median() == pytest.approx(getattr(MODEL, name), rel=0.2)
    assert table.loglik[0] == pytest.approx(aits.fit(pairs[0], "biar").loglik, abs=1e-6)
    assert table.n_paired[0] == len(np.intersect1d(pairs[0][0].time, pairs[0][1].time))
    assert MODEL.log_likelihood(survey)[1] == pytest.approx(MODEL.log_likelihood(pairs[1]))
    swapped = aits.fit(survey, "biar", band="r,g")
    np.testing.assert_allclose(swapped.frequency, -table.frequency, rtol=1e-3)
    assert list(aits.fit(survey[:0], "biar")) == list(table)


def test_refusals():
    pair = random_pair(0)
    three = long_table([pair]).assign(band=lambda frame: np.resize(list("gri"), len(frame)))
    with pytest.raises(aits.InputError, match=r"two bands.*g.*i.*r"):
        aits.fit(aits.Survey.from_frame(three), "biar")
    with pytest.raises(aits.InputError, match="two bands of one object"):
        aits.fit(pair[0], "biar")
    with pytest.raises(aits.InputError, match="expected a LightCurve"):
        aits.fit(pair, "iar")
    with pytest.raises(aits.InputError, match="rho must be"):
        aits.BIAR(3, rho=1)
    late = aits.LightCurve(pair[1].time + 2400000.5, pair[1].mag, pair[1].magerr)
    with pytest.raises(aits.InputError, match="do not overlap"):
        aits.fit((pair[0], late), "biar")
    with pytest.raises(aits.InputError, match="no band 'x'"):
        aits.fit(aits.Survey.from_frame(three), "biar", band="g,x")
    with pytest.raises(aits.InputError, match="with a band column"):
        aits.fit(aits.Survey.from_frame(three.drop(columns="band")), "biar")


def test_a_row_of_totals_is_not_a_third_band():
    frame = long_table([(aits.example("cvnovag"), aits.example("cvnovar"))])
    totalled = pd.concat(
        [frame, pd.DataFrame({"id": ["Total"], "band": "", "time": 7e6, "mag": 99.0})]
    )
    clean, found = (aits.fit(aits.Survey.from_frame(x), "biar") for x in (frame, totalled))
    assert found.loglik[0] == clean.loglik[0]
