"""What a user does with posteriors: tables, predictions, comparison and files."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import arviz
import h5py
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpyro import distributions as dist
from scipy import integrate, special, stats

import aits_jax as aits
from tests import oracles
from tests.oracles import random_curve

MODELS = {
    "iar": aits.IAR(8, 0.7, 15),
    "ciar": aits.CIAR(40, 0.7, 15, 0.11),
    "gamma": aits.IARGamma(8, 1, 2),
    "t": aits.IART(8, 0.7, 15, nu=4),
    "biar": aits.BIAR(8, rho=0.6, frequency=0.02, sigma_2=2, mean_2=5),
}


@cache
def sampled(name):
    model = MODELS[name]
    curve = random_curve(0, 60, model.uses_errors, None if name == "biar" else model)
    if name == "biar":
        curve = model.simulate((curve.time, curve.time[:45]), 0.2, seed=0)
    return aits.sample_posterior(curve, name)


def draw_at(posterior, chain, draw):
    drawn = {k: v[chain, draw] for k, v in posterior.draws.items()}
    return replace(posterior.model, **{k: drawn[k] for k in drawn.keys() & vars(posterior.model)})


@pytest.mark.parametrize("name", MODELS)
def test_every_model_is_summarised_and_covers_the_truth(name):
    posterior = sampled(name)
    summary = posterior.summary(level=0.998)
    assert posterior.status == "ok"
    assert {"tau", "phi", "sigma"} <= set(summary.index)
    for quantity, draws in posterior.draws.items():
        assert draws.shape == (4, 1000)
        row = [posterior.values[quantity + end] for end in ("_lo", "", "_hi")]
        np.testing.assert_allclose(row, np.quantile(draws, [0.05, 0.5, 0.95]))
        truth = MODELS[name].parameters.get(quantity, summary["median"][quantity])
        assert summary.lo[quantity] * ("jitter" not in quantity) <= truth < summary.hi[quantity]
    np.testing.assert_allclose(posterior.draws["phi"], np.exp(-1 / posterior.draws["tau"]))
    assert "4 chains of 1000 draws" in repr(posterior)


def test_the_seed_decides_the_draws():
    first = sampled("iar")
    again, other = (aits.sample_posterior(first.curve, seed=seed) for seed in (0, 1))
    np.testing.assert_equal(again.draws, first.draws)
    assert not np.isin(other.draws["tau"], first.draws["tau"]).any()


def test_default_priors_follow_the_units():
    first = sampled("iar")
    curve = first.curve
    scaled = aits.sample_posterior(
        aits.LightCurve(
            (curve.time - curve.time.min()) * 1e3, curve.mag / 1e15, curve.magerr / 1e15
        )
    )
    for name, factor in (("tau", 1e3), ("sigma", 1e-15), ("mean", 1e-15)):
        both = scaled.draws[name].ravel() / factor, first.draws[name].ravel()
        assert stats.ks_2samp(*both).statistic < 0.05


def test_short_chains_say_that_they_fail():
    posterior = aits.sample_posterior(sampled("iar").curve, draws=30, warmup=10)
    assert "too few effective draws" in posterior.status
    assert posterior.status in repr(posterior)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"jitter": dist.HalfNormal()}, "jitter": False}, "not sampled"),
        ({"priors": {"tau": 3}}, "tau=value"),
        ({"priors": {"tau": dist.Uniform(-2, -1)}}, "no mass"),
        ({"priors": {"tau": dist.Delta(3.0)}}, "tau=value"),
        ({"priors": {"tau": dist.FoldedDistribution(dist.Uniform(-1, 2))}}, "limits"),
        (
            {
                "priors": {
                    "tau": dist.TransformedDistribution(
                        dist.MixtureGeneral(
                            dist.Categorical(np.ones(2) / 2),
                            [dist.TruncatedNormal(1, 2, low=1), dist.TruncatedNormal(5, 3, low=4)],
                        ),
                        dist.transforms.AffineTransform(0, 9),
                    )
                }
            },
            "limits",
        ),
        ({"priors": {"tau": dist.Poisson(3)}}, "continuous"),
        ({"priors": {"tau": dist.LogNormal(), "phi": dist.Uniform()}}, "only one"),
        ({"priors": {"tau": dist.LogNormal()}, "tau": 3}, "not sampled"),
        ({"tau": 1, "sigma": 1, "mean": 0, "jitter": False}, "nothing to sample"),
        ({"draws": 1e3}, "whole number"),
        ({"draws": 10**7}, "at most"),
        ({"keep_draws": Path(__file__).parent}, "new or empty folder"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(aits.InputError, match=message):
        aits.sample_posterior(random_curve(0), **options)


def test_a_survey_gives_each_curves_own_posterior(tmp_path):
    curves = [random_curve(seed, 20 + seed) for seed in range(140)]
    survey = aits.Survey.from_curves([*curves, aits.LightCurve([1, 2, 3], [1, 2, 1])])
    table = aits.sample_posterior(survey, keep_draws=True, redshift=1)
    assert (table.status == "ok").tolist() == [True] * 140 + [False]
    assert table.posterior.iloc[-1] is None
    np.testing.assert_allclose(table.tau_rest_hi, table.tau_hi / 2)
    assert 0.8 < ((table.tau_lo < 8) & (table.tau_hi > 8)).mean() < 0.97
    for row in (0, 70, 139):
        alone, kept = aits.sample_posterior(curves[row]), table.posterior[row]
        np.testing.assert_array_equal(kept.curve.mag, curves[row].mag)
        assert kept.tau == table.tau[row]
        both = alone.draws["tau"].flat, kept.draws["tau"].flat
        assert stats.ks_2samp(*both, method="asymp").statistic < 0.05
    with pytest.raises(aits.InputError, match="cannot hold draws"):
        aits.write_results(table, tmp_path / "table.csv")
    aits.write_results(table.assign(posterior=0.5), tmp_path / "table.csv")
    assert (aits.read_results(tmp_path / "table.csv").posterior == 0.5).all()

    few = aits.sample_posterior(survey[-3:], keep_draws=tmp_path / "draws")
    assert few.file.tolist() == ["0.nc", "1.nc", ""]
    assert aits.read_posterior(tmp_path / "draws" / "1.nc").tau == few.tau[1]


@pytest.mark.parametrize("verb", ["forecast", "interpolate"])
def test_predictions_are_the_mixture_of_dense_conditionals(verb):
    posterior = sampled("ciar")
    time = posterior.curve.time.max() + np.array([0, 3, 400]) * (1 if verb == "forecast" else -1)
    found = getattr(posterior, verb)(time, level=0.8)
    models = [draw_at(posterior, *divmod(int(i), 1000)) for i in np.linspace(0, 3999, 400)]
    mean, variance = np.swapaxes(
        [oracles.dense_conditional(model, posterior.curve, time) for model in models], 0, 1
    )
    np.testing.assert_allclose(found.mean, mean.mean(0), rtol=1e-9)
    np.testing.assert_allclose(found.std**2, variance.mean(0) + mean.var(0), rtol=1e-7)
    below = [stats.norm.cdf(x, mean, variance**0.5).mean(0) for x in (found.lower, found.upper)]
    np.testing.assert_allclose(below, [[0.1] * 3, [0.9] * 3], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "law"), [("gamma", oracles.gamma_law), ("t", oracles.student_law)]
)
def test_forecasts_mix_the_models_own_laws(name, law):
    posterior = sampled(name)
    last = posterior.curve.time.argmax()
    found = posterior.forecast([posterior.curve.time[last] + 2])
    laws = law(posterior.models(400), posterior.curve.mag[last], 2)
    below = laws.cdf(found.lower).mean(), laws.cdf(found.upper).mean()
    np.testing.assert_allclose(below, [0.025, 0.975], atol=1e-4)


@pytest.mark.parametrize("name", ["iar", "ciar", "biar"])
def test_pointwise_densities_are_given_all_the_other_points(name):
    posterior = sampled(name)
    model, curve = draw_at(posterior, 2, 17), posterior.curve
    if name == "biar":
        _, deviations, matrix = oracles.biar_system(model, curve)
    else:
        deviations = curve.mag - model.mean
        matrix = oracles.covariance(model, curve.time, curve.time) + oracles.noise(model, curve)
    whole = oracles.gaussian_loglik(deviations, matrix)
    expected = [
        whole - oracles.gaussian_loglik(deviations[kept], matrix[kept][:, kept])
        for kept in ~np.eye(len(matrix), dtype=bool)
    ]
    np.testing.assert_allclose(posterior.pointwise_log_likelihood()[2, 17], expected, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "law"), [("gamma", oracles.gamma_law), ("t", oracles.student_law)]
)
def test_pointwise_densities_of_conditional_models(name, law):
    posterior = sampled(name)
    model, order = draw_at(posterior, 1, 5), posterior.curve.time.argsort()
    gap, mag = np.diff(posterior.curve.time[order]), posterior.curve.mag[order]

    def joint(value):
        onward = np.append(law(model, value[:-1], gap[1:]).pdf(mag[2:]), 1)
        return law(model, mag[:-1], gap).pdf(value) * onward

    limits = (1e-12 if name == "gamma" else -np.inf), np.inf
    total = integrate.quad_vec(lambda x: joint(np.full(59, x)), *limits, epsrel=1e-6)[0]
    expected = np.log(joint(mag[1:]) / total)[order[1:].argsort()]
    np.testing.assert_allclose(posterior.pointwise_log_likelihood()[1, 5], expected, atol=1e-4)


def test_loo_matches_refitting():
    curve = random_curve(1, 30)
    priors = {"tau": dist.LogNormal(2, 1), "sigma": dist.LogNormal(), "mean": dist.Normal(15, 1)}
    refitted = []
    for point, kept in enumerate(~np.eye(30, dtype=bool)):
        rest = aits.LightCurve(curve.time[kept], curve.mag[kept], curve.magerr[kept])
        posterior = aits.sample_posterior(rest, priors=priors, jitter=False)
        models = [draw_at(posterior, 0, draw) for draw in range(0, 1000, 2)]
        at = curve.time[[point]]
        mean, variance = np.hstack([oracles.dense_conditional(m, rest, at) for m in models])
        terms = stats.norm.logpdf(
            curve.mag[point], mean, np.hypot(variance**0.5, curve.magerr[point])
        )
        refitted.append(special.logsumexp(terms, b=1 / len(terms)))
    loo = aits.sample_posterior(curve, priors=priors, jitter=False).loo()
    np.testing.assert_allclose(loo.pointwise, refitted, atol=0.08)
    assert loo.elpd == pytest.approx(sum(refitted), abs=0.2)
    assert loo.n_unreliable == 0


def test_comparison_finds_the_oscillation():
    ciar = sampled("ciar")
    table = aits.compare(
        [aits.sample_posterior(ciar.curve, name) for name in ("iar", "t")] + [ciar]
    )
    assert table.index[0] == "CIAR"
    assert (table.difference > 2 * table.difference_se)[1:].all()
    earliest = ciar.loo().pointwise[ciar.curve.time.argmin()]
    assert table.elpd["CIAR"] == pytest.approx(ciar.loo().elpd - earliest)
    with pytest.raises(aits.InputError, match="different points"):
        aits.compare([ciar, sampled("iar")])


def test_arviz_reads_it(tmp_path):
    posterior = sampled("iar")
    posterior.save(tmp_path / "p.nc", log_likelihood=True)
    for data in (posterior.to_arviz(), arviz.from_netcdf(tmp_path / "p.nc")):
        summary = arviz.summary(data, round_to="none")
        np.testing.assert_allclose(
            summary["mean"][list(posterior.draws)], posterior.summary()["mean"]
        )
        assert data.log_likelihood["mag"].shape == (4, 1000, 60)
        assert data.sample_stats["diverging"].sum() == posterior.divergences


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_posterior_opens_whole(name, tmp_path):
    posterior = sampled(name)
    posterior.save(tmp_path / "p.nc")
    read = aits.read_posterior(tmp_path / "p.nc")
    assert repr(read) == repr(posterior)
    for field in ("draws", "sample_stats", "values", "priors", "residuals"):
        np.testing.assert_equal(getattr(read, field), getattr(posterior, field))
    with pytest.raises(aits.InputError, match="exists"):
        posterior.save(tmp_path / "p.nc")


def test_format_1_opens():
    """The file is `sample_posterior(example("clcep"), "ciar", draws=20, jitter=True)`."""
    read = aits.read_posterior(Path(__file__).parent / "recordings" / "posterior-1.nc")
    curve = aits.example("clcep")
    np.testing.assert_equal([read.curve.time, read.curve.mag], [curve.time, curve.mag])
    assert read.curve.id == curve.id
    assert read.tau == np.median(read.draws["tau"])
    assert read.priors["frequency"] == "Uniform(0, 0.5)"
    assert "too few effective draws" in read.status
    assert np.isfinite(read.forecast([curve.time.max() + 1]).upper).all()


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "p.nc"
    sampled("iar").save(path)
    with h5py.File(path, "r+") as file:
        file["posterior/tau"][:, :500] = 1
    with pytest.raises(aits.InputError, match="changed after sampling"):
        aits.read_posterior(path)
    with h5py.File(path, "r+") as file:
        file.attrs["aits"] = json.dumps({"format": 2, "package": "9"})
    with pytest.raises(aits.InputError, match="upgrade"):
        aits.read_posterior(path)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(aits.InputError, match="damaged"):
        aits.read_posterior(path)


def test_plots_show_every_draw():
    posterior = sampled("ciar")
    trace, pairs = posterior.plot_trace(), posterior.plot_pairs()
    (path,) = (ax for ax in trace.axes if ax.get_ylabel() == "mean")
    np.testing.assert_equal([x.get_ydata() for x in path.lines[:4]], list(posterior.draws["mean"]))
    assert sum(ax.get_visible() for ax in pairs.axes) == 15
    assert posterior.plot().yaxis_inverted()
    plt.close("all")


def test_the_command_writes_what_python_returns(tmp_path):
    curve = sampled("iar").curve
    frame = pd.DataFrame({"time": curve.time, "mag": curve.mag, "magerr": curve.magerr})
    frame.to_parquet(tmp_path / "star.parquet")
    arguments = ["fit", "star.parquet", "--bayes", "-o", "out.parquet", "--keep-draws", "draws"]
    subprocess.run([sys.executable, "-m", "aits_jax.cli", *arguments], cwd=tmp_path, check=True)
    row = aits.read_results(tmp_path / "out.parquet").iloc[0]
    assert row.tau_hi == sampled("iar").tau_hi
    np.testing.assert_equal(
        aits.read_posterior(tmp_path / "draws" / row.file).draws, sampled("iar").draws
    )


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['numpyro'] = None; from aits_jax.cli.main import main; main()"
    command = [sys.executable, "-c", script, "fit", "star.csv", "--bayes"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "extra 'bayes'" in done.stderr
