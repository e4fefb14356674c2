"""Effective draws per second beside tinygp with NumPyro, and memory over a large survey.

python -m validation.posterior_speed
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np
import numpyro
from numpyro import distributions as dist
from numpyro.infer import MCMC, NUTS
from tinygp import GaussianProcess
from tinygp.kernels import quasisep

import aits_jax as aits
from aits_jax.bayes.diagnostics import convergence
from validation.benchmark import in_new_process, peak_gigabytes
from validation.workloads import draw

CHAINS, PEER_WARMUP, DRAWS = 4, 500, 1000
ALONE = 3  # curves sampled one at a time, after the one that compiles
# Whether the mass matrix is dense, and whether the whole run is jitted.
PEERS = {
    "MCMC.run, defaults": (False, False),
    "MCMC.run, dense mass": (True, False),
    "under jit, defaults": (False, True),
    "under jit, dense mass": (True, True),
}
Sampler = Callable[[aits.Survey], np.ndarray]


def curves(model: str, size: int) -> aits.Survey:
    return draw(model.upper(), True, counts=(300, 300))(size)


def peer_model(model: str, time: Any, mag: Any, magerr: Any) -> None:
    """Our default priors."""
    spread, span = mag.std(), time[-1] - time[0]
    tau = numpyro.sample("tau", dist.LogUniform((time[1:] - time[:-1]).min() / 10, 10 * span))
    sigma = numpyro.sample("sigma", dist.LogNormal(jax.numpy.log(spread), 2))
    mean = numpyro.sample("mean", dist.Normal(mag.mean(), 10 * spread))
    kernel = quasisep.Exp(tau, sigma)
    if model == "ciar":
        kernel = kernel * quasisep.Cosine(1 / numpyro.sample("frequency", dist.Uniform(0, 0.5)))
    process = GaussianProcess(kernel, time, diag=magerr**2, mean=mean, assume_sorted=True)
    numpyro.sample("mag", process.numpyro_dist(), obs=mag)


def columns_of(survey: aits.Survey) -> list[np.ndarray]:
    shape = (len(survey), -1) if len(survey) > 1 else -1
    return [x.reshape(shape) for x in (survey.time, survey.mag, survey.magerr)]


def peer_sampler(model: str, dense: bool, jitted: bool, cores: int) -> Sampler:
    """`MCMC.run` traces its loop again at every call, unless the whole run is put under `jit`."""
    jax.config.update("jax_enable_x64", True)
    kernel = NUTS(partial(peer_model, model), dense_mass=dense)
    lengths = {"num_warmup": PEER_WARMUP, "num_samples": DRAWS, "progress_bar": False}
    mcmc = MCMC(
        kernel, num_chains=CHAINS, chain_method="sequential", jit_model_args=True, **lengths
    )

    def plain(survey: aits.Survey) -> np.ndarray:
        mcmc.run(jax.random.key(0), *columns_of(survey))
        return np.stack(list(mcmc.get_samples(group_by_chain=True).values()))

    @jax.jit
    def chain(key: Any, *columns: Any) -> Any:
        mcmc = MCMC(NUTS(partial(peer_model, model), dense_mass=dense), **lengths)
        mcmc.run(key, *columns)
        return jax.numpy.stack(list(mcmc.get_samples().values()))

    def threaded(survey: aits.Survey) -> np.ndarray:
        run = jax.vmap(chain, (None, 0, 0, 0)) if len(survey) > 1 else chain
        keys = jax.random.split(jax.random.key(0), CHAINS)
        with ThreadPoolExecutor(cores) as pool:
            return np.stack(
                list(pool.map(lambda k: np.array(run(k, *columns_of(survey))), keys)), -2
            )

    return lambda survey: convergence((threaded if jitted else plain)(survey))["ess_bulk"].min(-1)


def rates(model: str, side: str, cores: int, survey: aits.Survey, vmap: int) -> list[float]:
    """The worst parameter's effective draws per second: first call, one curve, and in a batch."""

    def ours(part: aits.Survey) -> np.ndarray:
        return aits.sample_posterior(part, model, jitter=False).ess_bulk.to_numpy()

    def rate(part: aits.Survey) -> float:
        start = time.perf_counter()
        return sample(part).sum() / (time.perf_counter() - start)

    sample = ours if side == "ours" else peer_sampler(model, *PEERS[side], cores)
    first, *later = (rate(survey[index : index + 1]) for index in range(1 + ALONE))
    alone = float(np.median(later))
    if side == "ours":  # the batch's compilation is counted for us, and not for the peer
        return [first, alone, rate(survey)]
    batches = [rate(survey[:vmap]) for _ in range(2)] if vmap and PEERS[side][1] else []
    return [first, alone, max([alone, *batches])]


def memory(survey: aits.Survey) -> None:
    marks = [0.1, 0.25, 0.5, 1.0]

    def report(done: float) -> None:
        if done >= marks[0]:
            peak = peak_gigabytes()
            print(f"after {marks.pop(0) * len(survey):6,.0f} curves: {peak:.2f} GB at most")

    start = time.perf_counter()
    table = aits.sample_posterior(survey, progress=report)
    print(f"{time.perf_counter() - start:.0f} s; {(table.status == 'ok').mean():.2%} pass")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", choices=["iar", "ciar"], default="iar")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--memory", action="store_true", help="10,000 curves, without the peer")
    parser.add_argument("--vmap", type=int, default=0, help="try the peer on this many at once")
    options = parser.parse_args()
    survey = curves(options.model, 10_000 if options.memory else 1000)
    if options.memory:
        return in_new_process(options.cores, memory, survey)
    print(
        f"JAX {jax.__version__}, {options.cores} cores. Effective draws per second, and our ratio"
    )
    print(f"{'':22}{'first call':>20}{'one curve':>20}{'batch':>20}")
    ours = None
    for side in ("ours", *PEERS):
        job = options.model, side, options.cores, survey, options.vmap
        found = in_new_process(options.cores, rates, *job)
        ours = ours or found
        cells = (f"{x:11,.1f}{mine / x:8.1f}x" for x, mine in zip(found, ours, strict=True))
        print(f"{side:22}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
