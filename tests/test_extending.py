"""A model defined here gets everything that the package's own have, with no other edit."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from typer.testing import CliRunner

import aits_jax as aits
from aits_jax.cli import main
from aits_jax.models.registry import MODELS


class Seasonal(aits.GaussianModel):
    """A damped random walk, and an oscillation of known period that decays as fast."""

    share = aits.Parameter("The oscillation's share", 0.5, valid=(0, 1), bounds=(1e-3, 0.999))
    cycle = aits.Parameter("Its period", 7.0, unit="d", valid=(0, np.inf), fitted=False)

    def covariance(self):
        waves = self.share * self.sigma**2
        return (waves,), (0, waves), (0, 0, self.sigma**2 - waves)

    def transition(self, gap):
        turn = np.float64(2 * np.pi)  # which must not upset the search's float32 stage
        kept, angle = jnp.exp(-gap / self.tau), turn * gap / self.cycle
        cos, sin = kept * jnp.cos(angle), kept * jnp.sin(angle)
        matrix = (cos, -sin, 0), (sin, cos, 0), (0, 0, kept)
        return aits.Transition.stationary(matrix, self.covariance())

    def loading(self, band):
        return 1, 0, 1


def dense(time, tau, sigma, share):
    lag = abs(time[:, None] - time)
    return sigma**2 * np.exp(-lag / tau) * (1 - share + share * np.cos(2 * np.pi * lag / 7))


def dense_loglik(tau, sigma, mean, share):
    root = np.linalg.cholesky(dense(TIME, tau, sigma, share) + NOISE)
    white = np.linalg.solve(root, CURVE.mag - mean)
    return -(white @ white + len(TIME) * np.log(2 * np.pi)) / 2 - np.log(root.diagonal()).sum()


RNG = np.random.default_rng(0)
TIME, NOISE = np.sort(RNG.uniform(0, 150, 90)), 0.01 * np.eye(90)
VALUES = 17 + np.linalg.cholesky(dense(TIME, 10, 1, 0.5) + NOISE) @ RNG.normal(size=90)
CURVE = aits.LightCurve(TIME, VALUES, np.full(90, 0.1))
NAMES = ["tau", "sigma", "mean", "share"]


@cache
def fitted():
    return aits.fit(CURVE, Seasonal, jitter=False)


@pytest.fixture
def registered():
    aits.register_model("seasonal", Seasonal)
    yield
    del MODELS["seasonal"]


def test_the_fit_and_its_errors_are_the_dense_likelihoods():
    fit = fitted()
    best, errors = (np.array([fit.values[k + end] for k in NAMES]) for end in ("", "_err"))
    limits = [(1, 100), (0.1, 10), (10, 20), (0.01, 0.99)]
    reference = minimize(lambda x: -dense_loglik(*x), [10, 1, 17, 0.5], bounds=limits)
    assert fit.status == "ok"
    assert fit.loglik == pytest.approx(dense_loglik(*best), abs=1e-8)
    assert fit.loglik == pytest.approx(-reference.fun, abs=1e-3)

    def bend(a, b):
        corners = [(i * j, best + i * a + j * b) for i in (-1, 1) for j in (-1, 1)]
        return -sum(sign * dense_loglik(*x) for sign, x in corners) / 4

    steps = np.diag(0.01 * errors)
    curvature = np.array([[bend(a, b) for a in steps] for b in steps]) / 0.01**2
    np.testing.assert_allclose(np.linalg.inv(curvature).diagonal(), 1, rtol=0.03)
    assert re.findall(r"^  (\w+) ", repr(fit), re.MULTILINE)[:5] == ["tau", "phi", *NAMES[1:]]
    assert "cycle_err" not in fit.values


@pytest.mark.parametrize(("verb", "time"), [("forecast", [151, 155]), ("interpolate", [-3, 70.5])])
def test_predictions_are_the_dense_conditionals(verb, time):
    fit = fitted()
    joint = dense(np.r_[TIME, time], fit.tau, fit.sigma, fit.share)
    gain = np.linalg.solve(joint[:90, :90] + NOISE, joint[:90, 90:]).T
    found = getattr(fit, verb)(time)
    np.testing.assert_allclose(found.mean, fit.mean + gain @ (VALUES - fit.mean))
    np.testing.assert_allclose(found.std**2, (joint[90:, 90:] - gain @ joint[:90, 90:]).diagonal())


def test_simulations_have_the_dense_covariance():
    time, count = np.array([0, 1, 3.5, 7]), 10_000
    template = aits.Survey.of_checked([(time, time, 0 * time)] * count)
    draws = Seasonal(10, share=0.7).simulate(template, seed=0).mag.reshape(count, 4)
    np.testing.assert_allclose(np.cov(draws.T), dense(time, 10, 1, 0.7), atol=0.08)


def test_the_posterior_is_the_dense_likelihood_times_the_declared_priors(registered, tmp_path):
    posterior = aits.sample_posterior(CURVE, Seasonal, sigma=1, mean=17, jitter=False)
    assert posterior.priors["share"] == "Uniform(0.001, 0.999)"
    log_tau, share = np.meshgrid(np.linspace(0.5, 4.5, 24), np.arange(0.02, 1, 0.04))
    mass = np.exp(np.vectorize(dense_loglik)(np.exp(log_tau), 1, 17, share))
    drawn = np.log(posterior.draws["tau"]), posterior.draws["share"]
    for draws, grid in zip(drawn, (log_tau, share), strict=True):
        mean = np.average(grid, weights=mass)
        std = np.average((grid - mean) ** 2, weights=mass) ** 0.5
        assert (draws.mean(), draws.std()) == pytest.approx((mean, std), abs=0.12 * std)
    posterior.save(tmp_path / "own.nc")
    assert type(aits.read_posterior(tmp_path / "own.nc").model) is Seasonal


def test_a_registered_model_has_command_options(registered, tmp_path):
    def run(command):
        return CliRunner().invoke(main.app, command.split(), catch_exceptions=False)

    listed = re.findall(r"--[\w-]+", run("fit --help").output)
    assert {"--share", "--cycle", "--nu", "--rho", "--mu", "--c", "--sigma-2"} <= {*listed}
    assert "No such option" in run("fit in.csv --shear 0.5").output
    pd.DataFrame({"time": TIME, "mag": VALUES, "magerr": 0.1}).to_csv(tmp_path / "in.csv")
    shown = run(f"fit {tmp_path}/in.csv --model seasonal --no-jitter --cycle 7").stdout
    assert "share" in shown
    assert f"{fitted().share:.5g}" in shown
    run(f"simulate -o {tmp_path}/out.parquet -n 1 --points 50 --model seasonal --share 0.25")
    assert aits.read_results(tmp_path / "out.parquet").attrs["options"]["share"] == 0.25


class ByRate(aits.GaussianModel):
    """IAR without a parameter called tau."""

    tau = None
    spare = aits.Parameter("Of no use", 1.0, fitted=False)
    rate = aits.Parameter(
        "Of decay",
        unit="1/d",
        valid=(0, np.inf),
        bounds=lambda curve: (0.01 / curve.span, 1 / curve.shortest_gap),
    )

    def covariance(self):
        return ((self.sigma**2,),)

    def transition(self, gap):
        _ = gap * self.spare  # in a loop that is compiled whole, an unused value aborts XLA
        return aits.Transition.stationary(((jnp.exp(-self.rate * gap),),), self.covariance())


def test_a_model_needs_no_tau():
    fit = aits.fit(CURVE, ByRate, jitter=False)
    reference = minimize(lambda x: -dense_loglik(*x, 0), [3, 1, 17], bounds=[(0.1, 100)] * 3)
    assert fit.loglik == pytest.approx(-reference.fun, abs=1e-3)
    assert 1 / fit.rate == pytest.approx(reference.x[0], rel=0.02)
    assert "tau" not in fit.values
    with pytest.raises(aits.InputError, match="has no tau"):
        aits.fit(CURVE, ByRate, redshift=1)


def declaring(**given):
    return type("Own", (aits.IAR,), {"own": aits.Parameter("Its own", 0.5, **given)})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Seasonal(10, share=1), "share must be strictly between zero and 1"),
        (lambda: aits.fit(CURVE, Seasonal(10)), "a name or a class"),
        (lambda: aits.fit(CURVE, aits.GaussianModel), "must define covariance and transition"),
        (lambda: aits.register_model("IAR", Seasonal), "package's own"),
        (lambda: declaring(), "needs bounds"),
        (lambda: declaring(valid=(0, 1), bounds=(0, 1)), "inside its valid range"),
        (lambda: declaring(bounds=(0, 1), role="lag"), "role must be"),
        (lambda: type("Own", (aits.IAR,), {"band": Seasonal.declared["share"]}), "another name"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(aits.InputError, match=message):
        call()


@pytest.mark.parametrize("valid", [(2, np.inf), (-np.inf, 3), (1, 5), (-np.inf, np.inf)])
def test_each_coordinate_rises_inverts_and_knows_its_slope(valid):
    encode, decode, slope = aits.Parameter("Any", valid=valid).coordinate
    x = np.linspace(-3, 3, 7)
    value = decode(np, x)
    assert ((valid[0] < value) & (value < valid[1]) & (slope(value) > 0)).all()
    np.testing.assert_allclose(encode(np, value), x, atol=1e-12)
    np.testing.assert_allclose((decode(np, x + 1e-6) - value) / 1e-6, slope(value), rtol=1e-5)


def test_only_a_models_own_file_names_its_parameters():
    package = Path(aits.__file__).parent
    naming = {
        (str(path.relative_to(package)), name)
        for path in package.rglob("*.py")
        for name in re.findall(r"\b(?:nu|rho|mu)\b", path.read_text(encoding="utf-8"))
        if path.parent.name != "compat"
    }
    assert naming - {("classification/families.py", "nu")} == {  # scikit-learn's own argument
        ("models/student.py", "nu"),
        ("models/bivariate.py", "rho"),
        ("models/gamma.py", "mu"),
    }


def test_help_needs_no_jax_and_models_need_no_numpyro():
    script = """
import sys
from aits_jax.cli.main import app
app(["--help"], standalone_mode=False)
assert "jax" not in sys.modules
import aits_jax.models.registry
assert "numpyro" not in sys.modules
"""
    root = Path(aits.__file__).parents[1]
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, cwd=root)


class Walk(aits.GaussianModel):
    tau = None

    def covariance(self):
        return [[100 * self.sigma**2]]

    def transition(self, gap):
        return aits.Transition([[1]], [[self.sigma**2 * gap]])


def test_a_model_with_only_sigma_to_search():
    curve = Walk(sigma=0.05).simulate(np.arange(200.0), magerr=0.01, seed=0)
    assert aits.fit(curve, Walk, jitter=False).sigma == pytest.approx(0.05, rel=0.25)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ({"covariance": lambda self: 1.0}, "list of rows"),
        ({"transition": lambda self, gap: [[1]]}, "aits.Transition"),
        ({"loading": lambda self, band: [1, 1]}, "state of 1"),
        ({"transition": lambda self, gap: aits.Transition.stationary([[2]], [[1]])}, "grow"),
        ({"transition": lambda self, gap: aits.Transition.stationary([[1, 0]], [[1]])}, "square"),
    ],
)
def test_a_slip_in_the_mathematics_is_named(slip, message):
    with pytest.raises(aits.InputError, match=message):
        aits.fit(aits.example("agn"), type("Slipped", (Walk,), slip))
