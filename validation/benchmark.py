"""Throughput beside the peers, scaling to two cores, and peak memory.

python -m validation.benchmark --r-library FOLDER
"""

import argparse
import multiprocessing
import os
import resource
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import jax
import numpy as np

import aits_jax as aits
from validation.peers import PATIENCE, PEERS, MissingPeer, best_of
from validation.workloads import FREQUENCIES, WORK


def in_new_process(cores: int, function: Any, *arguments: Any) -> Any:
    """Pinned before JAX starts, with nothing compiled. R inherits the cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, os.sched_setaffinity, (0, allowed)) as pool:
        return pool.submit(function, *arguments).result()


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def time_ours(key: str, survey: aits.Survey) -> tuple[float, float, np.ndarray]:
    """Seconds per curve when warm, seconds of compilation, and the results."""
    compiling = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, seconds, **_: compiling.append(seconds * event.endswith(COMPILE_EVENTS))
    )
    first, _ = best_of(1, lambda: WORK[key].run(survey))
    warm, results = best_of(1 if first > 15 else 3, lambda: WORK[key].run(survey), PATIENCE)
    return warm / len(survey), sum(compiling), results


COMPILE_EVENTS = ("backend_compile_duration", "jaxpr_to_mlir_module_duration")


def one_core_row(key: str, survey: aits.Survey, r_library: str) -> tuple[float, str, str]:
    seconds, compiling, results = time_ours(key, survey)
    name, timer = PEERS[key]
    ours = f"{WORK[key].name:27}{1e3 * seconds:9.4f}{compiling:9.1f}  {name:13}"
    try:
        peer = timer(survey, r_library)
    except (MissingPeer, ImportError) as error:
        return seconds, f"{ours}{'-':>11}{'-':>8}", f"{name} not timed: {error}"
    note = ""
    if peer.loglik is not None:
        gain = results[: len(peer.loglik)] - peer.loglik
        note = (
            f"log-likelihood, ours less {name}'s, on {len(gain)} curves: "
            f"least {gain.min():.2g}, median {np.median(gain):.2g}, most {gain.max():.2g}"
        )
    return (
        seconds,
        f"{ours}{1e3 * peer.seconds:11.3f}{peer.seconds / seconds:7.1f}x",
        note,
    )


def peak_memory(task: str) -> str:
    n = 50_000 if task == "ckp" else 1_000_000
    curve = aits.IAR(10).simulate(aits.mixture_times(n, (0.15, 0.02), seed=0), 0.2, seed=0)
    if task == "ckp":
        seconds, _ = best_of(1, lambda: aits.periodogram(curve, frequency=FREQUENCIES))
    else:
        positive = aits.LightCurve(curve.time, curve.mag + 10, curve.magerr)
        seconds, _ = best_of(1, lambda: aits.fit(positive, task))
    peak = peak_gigabytes()
    return f"{task} of one curve of {n:,} points: {peak:.2f} GB at most, {seconds:.1f} s, cold"


def compare_with_peers(keys: list[str], size: int, r_library: str) -> None:
    print(
        f"{'per curve, one core':27}{'ours ms':>9}{'compile s':>10} {'peer':13}{'peer ms':>11}"
        f"{'ratio':>8}{'2 cores':>9}"
    )
    notes = []
    for key in keys:
        survey = in_new_process(2, simulate, key, size)
        one, row, note = in_new_process(1, one_core_row, key, survey, r_library)
        two = in_new_process(2, time_ours, key, survey)[0]
        print(f"{row}{one / two:8.2f}x", flush=True)
        notes += [note] if note else []
    print("", *notes, sep="\n")


def simulate(key: str, size: int) -> aits.Survey:
    return WORK[key].curves(size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--curves", type=int, default=10_000)
    parser.add_argument("--r-library", default="", help="folder that holds R's iAR 1.2.0")
    parser.add_argument("--only", nargs="+", choices=[*WORK, "memory"], default=[*WORK, "memory"])
    options = parser.parse_args()
    keys = [key for key in options.only if key in WORK]
    print(f"JAX {jax.__version__}")
    compare_with_peers(keys, options.curves, options.r_library)
    for task in ("iar", "ciar", "gamma", "ckp") if "memory" in options.only else ():
        print(in_new_process(2, peak_memory, task), flush=True)


if __name__ == "__main__":
    main()
