"""Simulation-based calibration: where the truth ranks among the draws, under fixed priors.

python -m validation.calibration
"""

import argparse

import jax
import numpy as np
from numpyro import distributions as dist
from scipy import stats

import aits_jax as aits
from aits_jax.models.registry import MODELS
from validation.workloads import cadence

SHARED = {"tau": dist.LogNormal(np.log(10), 1), "sigma": dist.LogNormal(0, 0.5)}
MEAN, JITTER = dist.Normal(15, 1), dist.HalfNormal(0.3)
# The model, and a prior for everything that is sampled.
CASES = {
    "iar": ("iar", SHARED | {"mean": MEAN}),
    "gamma": ("gamma", SHARED | {"mu": dist.LogNormal(0.5, 0.3)}),
    "ciar": ("ciar", SHARED | {"mean": MEAN, "frequency": dist.Uniform(0, 0.5)}),
    "jitter": ("iar", SHARED | {"mean": MEAN, "jitter": JITTER}),
    "t": ("t", SHARED | {"mean": MEAN, "nu": dist.LogUniform(2.5, 30)}),
}
BINS = 20


def ranks(case: str, size: int, seed: int) -> tuple[dict[str, np.ndarray], float]:
    """The share of each curve's draws below the truth, and the share of posteriors that pass."""
    model, priors = CASES[case]
    with aits.float64():
        keys = jax.random.split(jax.random.key(seed), len(priors))
        truth = {
            name: np.asarray(prior.sample(key, (size,)))
            for (name, prior), key in zip(priors.items(), keys, strict=True)
        }
    template = cadence(size, MODELS[model].uses_errors, counts=(30, 300))
    survey = MODELS[model](**truth).simulate(template, seed=seed + 1)
    table = aits.sample_posterior(
        survey, model, priors=priors, jitter="jitter" in priors, keep_draws=True
    )
    draws = {name: np.array([p.draws[name].ravel() for p in table.posterior]) for name in truth}
    shares = {name: (draws[name] < truth[name][:, None]).mean(1) for name in truth}
    return shares, (table.status == "ok").mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--curves", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    options = parser.parse_args()
    print(f"{'':8}{'status ok':>10}  {'parameter':10}{'90% covers':>11}{'p of uniform ranks':>20}")
    for case in options.only:
        shares, passed = ranks(case, options.curves, options.seed)
        for name, share in shares.items():
            covered = ((share > 0.05) & (share < 0.95)).mean()
            p = stats.chisquare(np.histogram(share, BINS, (0, 1))[0]).pvalue
            print(f"{case:8}{passed:10.1%}  {name:10}{covered:11.1%}{p:20.2f}", flush=True)


if __name__ == "__main__":
    main()
