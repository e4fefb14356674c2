"""The draws against quadrature of slow likelihoods, and the sampler's parts."""

from functools import partial
from types import SimpleNamespace

import arviz
import jax
import numpy as np
import pytest
from numpyro import distributions as dist
from scipy import signal, stats

import aits_jax as aits
from aits_jax.bayes import diagnostics, hamiltonian, mixture
from tests.oracles import JULIAN, random_curve, slow_loglik


def gaussian_grid(curve, tau, sigma, frequency=0.0, jitter=0.0):
    """The log density on a grid, with the default prior of the mean as a constant covariance."""
    tau, sigma, frequency, jitter = (
        np.asarray(x)[..., None, None] for x in (tau, sigma, frequency, jitter)
    )
    lag = np.abs(curve.time[:, None] - curve.time)
    matrix = sigma**2 * np.exp(-lag / tau) * np.cos(2 * np.pi * frequency * lag)
    matrix = matrix + np.eye(len(lag)) * (curve.magerr**2 + jitter**2) + 100 * curve.mag.var()
    centred = curve.mag - curve.mag.mean()
    solved = np.linalg.solve(matrix, centred[:, None])[..., 0]
    return -(np.linalg.slogdet(matrix)[1] + solved @ centred) / 2


def default_axes(curve, taus, sigmas):
    """Cell edges in probability of the default priors, so that the likelihood is the weight."""
    tau = stats.loguniform(np.diff(np.sort(curve.time)).min() / 10, 10 * curve.span)
    sigma = stats.lognorm(2, scale=curve.mag.std())
    return {
        "tau": (tau, np.linspace(0, 1, taus)),
        "sigma": (sigma, sigma.cdf(curve.mag.std() * np.geomspace(0.1, 30, sigmas))),
    }


def assert_matches_quadrature(posterior, axes, log_likelihood):
    """`axes` gives each parameter's prior, and cell edges as its cumulative probabilities."""
    centres = [prior.ppf((edges[1:] + edges[:-1]) / 2) for prior, edges in axes.values()]
    grid = np.meshgrid(*centres, indexing="ij")
    height = np.array(
        [log_likelihood(**dict(zip(axes, row, strict=True))) for row in zip(*grid, strict=True)]
    )
    mass = np.exp(height - height.max())
    for cells in np.meshgrid(*(np.diff(edges) for _, edges in axes.values()), indexing="ij"):
        mass *= cells
    assert posterior.status == "ok"
    for index, (name, (prior, edges)) in enumerate(axes.items()):
        marginal = np.moveaxis(mass, index, 0).reshape(len(edges) - 1, -1).sum(1) / mass.sum()
        drawn = (posterior.draws[name].reshape(-1, 1) < prior.ppf(edges[1:])).mean(0)
        # The largest distance between the cumulative laws; 4,000 independent draws give 0.014.
        assert np.abs(drawn - np.cumsum(marginal)).max() < 0.035, name
    return mass / mass.sum()


@pytest.mark.parametrize(("seed", "tau"), [(0, 8.0), (1, 0.3), (2, 500.0)])
def test_iar_matches_quadrature(seed, tau):
    curve = random_curve(seed, 30, model=aits.IAR(tau, 0.7, 15))
    assert_matches_quadrature(
        aits.sample_posterior(curve, jitter=False),
        default_axes(curve, 80, 80),
        lambda **at: gaussian_grid(curve, **at),
    )


def test_jitter_matches_quadrature():
    curve = random_curve(3, 30, model=aits.IAR(30, 0.7, 15, jitter=0.3))
    axes = default_axes(curve, 35, 35)
    axes["sigma"] = axes["sigma"][0], np.linspace(0, 1, 70)
    axes["jitter"] = stats.halfnorm(0, curve.mag.std()), np.linspace(0, 1, 30)
    posterior = aits.sample_posterior(curve)
    assert_matches_quadrature(posterior, axes, lambda **at: gaussian_grid(curve, **at))


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_ciar_weighs_two_peaks_as_quadrature_does(seed):
    """Visits about three days apart barely tell 0.1 a day from its aliases."""
    rng = np.random.default_rng(4)
    time = JULIAN + 3 * np.arange(24) + rng.normal(0, 0.06, 24)
    curve = aits.CIAR(60, 1, 15, 0.1).simulate(time, 0.2, seed=4)
    axes = default_axes(curve, 20, 22) | {
        "frequency": (stats.uniform(0, 0.3), np.linspace(0, 1, 241))
    }
    posterior = aits.sample_posterior(curve, "ciar", max_frequency=0.3, seed=seed, jitter=False)
    mass = assert_matches_quadrature(posterior, axes, lambda **at: gaussian_grid(curve, **at))
    by_frequency = mass.sum((0, 1))
    lower = by_frequency[:133].sum()
    assert 0.1 < lower < 0.9
    assert by_frequency[110:155].sum() < 0.01  # the valley that no short step crosses
    each_chain = (posterior.draws["frequency"] < 1 / 6).mean(1)
    np.testing.assert_allclose(each_chain, lower, atol=0.07)


TAU = dist.LogNormal(2, 1), stats.lognorm(1, scale=np.exp(2))
SLOW_CASES = {
    "gamma": (aits.IARGamma(8, 1, 2), "mu", dist.Gamma(80, 40), stats.gamma(80, scale=1 / 40)),
    "t": (aits.IART(8, 1, 15, nu=4), "nu", dist.Uniform(2.5, 20), stats.uniform(2.5, 17.5)),
    "iar": (aits.IAR(8, 1, 15), "mean", dist.Laplace(15, 0.4), stats.laplace(15, 0.4)),
    "biar": (aits.BIAR(8, rho=0.6, frequency=0.02), "rho", dist.Beta(2, 2), stats.beta(2, 2)),
}


@pytest.mark.parametrize("name", SLOW_CASES)
def test_a_users_priors_match_quadrature(name):
    model, other, prior, same = SLOW_CASES[name]
    time = aits.mixture_times(20, seed=5)
    curve = model.simulate((time, time[::2]) if name == "biar" else time, seed=5, **errors(model))
    held = {k: v for k, v in model.parameters.items() if k not in ("tau", other) and k[0] != "j"}
    posterior = aits.sample_posterior(
        curve, name, priors={"tau": TAU[0], other: prior}, jitter=False, **held
    )
    assert set(posterior.priors) == {"tau", other}

    @np.vectorize
    def log_likelihood(**at):
        return slow_loglik(type(model)(**held, **at), curve)

    edges = stats.norm.cdf(np.linspace(-3.5, 3.5, 41))
    axes = {"tau": (TAU[1], edges), other: (same, edges)}
    assert_matches_quadrature(posterior, axes, log_likelihood)


def errors(model):
    return {"magerr": 0.2} if model.uses_errors else {}


def test_a_transformed_prior_keeps_its_limits():
    curve = random_curve(6, 40, model=aits.IAR(3, 1, 0))
    powers_of_ten = [dist.transforms.AffineTransform(0, np.log(10)), dist.transforms.ExpTransform()]
    prior = dist.TransformedDistribution(dist.Uniform(1, 2), powers_of_ten)
    posterior = aits.sample_posterior(curve, priors={"tau": prior}, sigma=1, mean=0, jitter=False)
    assert posterior.priors["tau"] == (
        "TransformedDistribution(Uniform(1, 2), [AffineTransform(0, 2.30259), ExpTransform()])"
    )
    assert_matches_quadrature(
        posterior,
        {"tau": (stats.loguniform(10, 100), np.linspace(0, 1, 400))},
        lambda tau: slow_loglik(aits.IAR(tau), curve),
    )


def test_a_frequency_prior_ends_where_the_search_does():
    curve = random_curve(0, 150, model=aits.CIAR(300, 1, 0, 0.8))
    options = {"priors": {"frequency": dist.Normal(0.2, 0.05)}, "tau": 300, "sigma": 1, "mean": 0}
    within, wider = (
        aits.sample_posterior(curve, "ciar", max_frequency=f, **options) for f in (0.5, 1)
    )
    assert within.priors["frequency"] == "Normal(0.2, 0.05) from 0 to 0.5"
    assert within.draws["frequency"].max() < 0.5
    assert wider.frequency == pytest.approx(0.8, abs=0.002)
    options["priors"] = {"frequency": dist.Normal(0.7, 0.05)}
    assert aits.sample_posterior(curve, "ciar", **options).frequency == pytest.approx(
        0.8, abs=0.002
    )


def test_a_prior_on_phi_carries_its_jacobian():
    curve = random_curve(6, 12, model=aits.IAR(3, 1, 0))
    posterior = aits.sample_posterior(
        curve, priors={"phi": dist.Beta(2, 3)}, sigma=1, mean=0, jitter=False
    )
    assert_matches_quadrature(
        posterior,
        {"phi": (stats.beta(2, 3), np.linspace(0, 1, 200))},
        lambda phi: slow_loglik(aits.IAR.from_phi(phi), curve),
    )


def test_the_mean_that_is_integrated_out_has_its_exact_law():
    curve = random_curve(7, 40)
    posterior = aits.sample_posterior(curve)
    models = posterior.models()
    lag = np.abs(curve.time[:, None] - curve.time)
    matrix = models.sigma[:, None, None] ** 2 * np.exp(-lag / models.tau[:, None, None])
    matrix += models.jitter[:, None, None] ** 2 * np.eye(40)
    weights = np.linalg.solve(matrix + np.diag(curve.magerr**2), np.ones((40, 1)))[..., 0]
    precision = weights.sum(1) + 1 / (100 * curve.mag.var())
    expected = curve.mag.mean() + weights @ (curve.mag - curve.mag.mean()) / precision
    assert stats.kstest((models.mean - expected) * precision**0.5, "norm").pvalue > 0.001


@pytest.mark.parametrize(("memory", "offset"), [(0, 0), (0.9, 0), (-0.4, 0), (0.5, 1)])
def test_diagnostics_match_arviz(memory, offset):
    rng = np.random.default_rng(0)
    draws = signal.lfilter([1], [1, -memory], rng.standard_t(3, (4, 1000))).round(1)
    draws[0] += offset
    found = diagnostics.convergence(draws)
    assert found["r_hat"] == pytest.approx(float(arviz.rhat(draws)), abs=1e-6)
    assert found["ess_bulk"] == pytest.approx(float(arviz.ess(draws)), rel=0.02)
    tail = arviz.ess(draws, method="tail", prob=(0.05, 0.95))
    assert found["ess_tail"] == pytest.approx(float(tail), rel=0.02)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, ""),
        ({"r_hat": 1.02}, "R-hat above 1.01"),
        ({"r_hat": np.nan}, "R-hat above 1.01"),
        ({"ess_tail": 399}, "too few effective draws"),
        ({"divergences": 11}, "divergent steps"),
    ],
)
def test_each_check_can_fail(change, reason):
    row = {"r_hat": 1.0, "ess_bulk": 3000, "ess_tail": 3000, "divergences": 10}
    assert diagnostics.verdict(row | change, 4, 1000) == reason


def test_the_hamiltonian_step_alone_keeps_a_law_that_the_mixture_fits_badly():
    """The jumps would hide a fault here. The law is of a log-gamma and a normal that follows it."""
    rng, count = np.random.default_rng(0), 4000

    def density(z):
        value = 2 * z[0] - jax.numpy.exp(z[0]) - (z[1] - z[0]) ** 2 / 2
        return SimpleNamespace(value=value)

    with aits.float64():
        target, first = SimpleNamespace(density=density), np.log(rng.gamma(2, size=count))
        start = z = np.array([first, first + rng.normal(size=count)])[..., None]
        centres, covariances = np.array([[-1.0, 2], [1, 0]]), np.eye(2)[..., None] * [0.5, 2]
        poor = mixture.Mixture.of(np.ones((2, 1)), centres[..., None], covariances[..., None])
        step = jax.jit(partial(hamiltonian.hamiltonian_step, target))
        for key in jax.random.split(jax.random.key(0), (60, 1)):
            z, acceptance, _ = jax.device_get(step(poor, z, 0.7, key))
    assert 0.3 < acceptance.mean() < 0.95
    assert abs(np.corrcoef(start[0, :, 0], z[0, :, 0])[0, 1]) < 0.1
    assert stats.kstest(np.exp(z[0, :, 0]), stats.gamma(2).cdf).pvalue > 1e-4
    assert stats.kstest((z[1] - z[0])[:, 0], "norm").pvalue > 1e-4


@pytest.mark.parametrize("size", [1, 2, 5])
def test_the_mixture_is_a_sum_of_student_laws(size):
    rng = np.random.default_rng(size)
    factors, centres = rng.normal(size=(2, size, size + 1)), rng.normal(size=(2, size))
    shapes = factors @ factors.swapaxes(1, 2)
    laws = [stats.multivariate_t(*at, mixture.FREEDOM) for at in zip(centres, shapes, strict=True)]
    with aits.float64():
        both = mixture.Mixture.of(
            np.array([[3.0], [1.0]]), centres.T[..., None], shapes.T[..., None]
        )
        z = both.draw(jax.random.split(jax.random.key(0), 1), 5000)
        z, terms = np.array(z)[..., 0].T, np.array(both.terms(z))[..., 0]
    np.testing.assert_allclose(terms.T, [0.75 * laws[0].pdf(z), 0.25 * laws[1].pdf(z)], rtol=1e-9)
    reference = np.r_[laws[0].rvs(7500, rng), laws[1].rvs(2500, rng)].reshape(-1, size)
    assert stats.ks_2samp(z.sum(1), reference.sum(1)).pvalue > 0.001
