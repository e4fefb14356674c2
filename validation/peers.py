"""The peers' side of each benchmark row: seconds per curve, on the first of the same curves."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.optimize import minimize

import aits_jax as aits
from validation.workloads import FREQUENCIES

PATIENCE = 4.0  # a run of a tenth of a second needs many repeats on a shared machine


class Timing(NamedTuple):
    seconds: float
    loglik: np.ndarray | None = None  # where the peer maximises the same likelihood


class MissingPeer(Exception):
    pass


def best_of(runs: int, call: Callable[[], Any], patience: float = 0) -> tuple[float, Any]:
    """The least time of `runs` calls, and of more until `patience` seconds have passed."""
    times: list[float] = []
    while len(times) < runs or sum(times) < patience:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def r_iar(function: str, count: int, survey: aits.Survey, r_library: str) -> Timing:
    if not shutil.which("Rscript"):
        raise MissingPeer("Rscript is not on the PATH")
    part = survey[:count]
    ids = np.repeat(np.arange(len(part)), part.points.counts)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "curves.csv"
        columns = {"id": ids, "time": part.time, "mag": part.mag, "magerr": part.magerr}
        pd.DataFrame(columns).to_csv(path, index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), function, path, r_library]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise MissingPeer(f"R could not run iAR 1.2.0: {done.stderr.strip().splitlines()[0]}")
    seconds, *objective = map(float, done.stdout.split())
    # R adds the first point's density, Gamma(1, 1); we condition on that point.
    conditional = part.mag[part.offsets[:-1]] - objective
    return Timing(seconds / len(part), conditional if function == "IARgamma" else None)


def celerite(survey: aits.Survey, r_library: str) -> Timing:
    """As its tutorial does it: one process object, recomputed inside L-BFGS-B."""
    from celerite2 import GaussianProcess
    from celerite2.terms import RealTerm

    def fit(time: np.ndarray, mag: np.ndarray, magerr: np.ndarray) -> float:
        process = GaussianProcess(RealTerm(a=1.0, c=1.0))

        def deviance(x: np.ndarray) -> float:
            process.kernel, process.mean = RealTerm(a=np.exp(2 * x[1]), c=np.exp(-x[0])), x[2]
            process.compute(time, yerr=magerr, quiet=True, check_sorted=False)
            return -process.log_likelihood(mag)

        start = [np.log(3 * np.median(np.diff(time))), np.log(mag.std()), mag.mean()]
        bounds = [(-7, 12), (-7, 7), (None, None)]
        return -minimize(deviance, start, method="L-BFGS-B", bounds=bounds).fun

    curves = [survey.points.curve(index) for index in range(min(200, len(survey)))]
    seconds, loglik = best_of(3, lambda: [fit(*curve) for curve in curves], PATIENCE)
    return Timing(seconds / len(curves), np.array(loglik))


def direct_ckp(survey: aits.Survey, r_library: str) -> Timing:
    """The definition under jit: each pair once, weights ready, scaled from 100 frequencies."""
    curve, sigma_t = survey[0], 0.5
    i, j = np.triu_indices(len(curve), 1)
    lag = curve.time[j] - curve.time[i]
    kernel = np.exp(-2 * ((curve.mag[i] - curve.mag[j]) / curve.mag.std()) ** 2)
    weight = (kernel - kernel.mean()) * (0.54 + 0.46 * np.cos(np.pi * lag / curve.span))

    @jax.jit
    def power(lag: jax.Array, weight: jax.Array, frequencies: jax.Array) -> jax.Array:
        def at(f: jax.Array) -> jax.Array:
            return (weight * jnp.exp(-2 * (jnp.sin(np.pi * f * lag) / sigma_t) ** 2)).sum()

        return jax.lax.map(at, frequencies)

    with aits.float64():
        seconds, _ = best_of(4, lambda: power(lag, weight, FREQUENCIES[::1000]).block_until_ready())
    return Timing(1000 * seconds)


def nifty(survey: aits.Survey, r_library: str) -> Timing:
    from nifty_ls import lombscargle

    grid = {"fmin": FREQUENCIES[0], "fmax": FREQUENCIES[-1], "Nf": len(FREQUENCIES)}
    curves = [survey.points.curve(index) for index in range(min(200, len(survey)))]
    seconds, _ = best_of(
        3, lambda: [lombscargle(*c, **grid, nthreads=1).power[0] for c in curves], PATIENCE
    )
    return Timing(seconds / len(curves))


# For each row of work: the peer's name, the target ratio, and its timer.
PEERS = {
    "phi": ("R IARloglik", partial(r_iar, "IARloglik", 3000)),
    "errors": ("R IARkalman", partial(r_iar, "IARkalman", 1000)),
    "iar": ("celerite2", celerite),
    "ciar": ("R CIARkalman", partial(r_iar, "CIARkalman", 50)),
    "gamma": ("R IARgamma", partial(r_iar, "IARgamma", 100)),
    "ckp": ("direct sum", direct_ckp),
    "gls": ("nifty-ls", nifty),
}
