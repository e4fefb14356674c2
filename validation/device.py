"""Run every verb on a device, compare its results with the CPU's, and time it.

python -m validation.device                    (on the GPU)
python -m validation.device --device cpu       (to try the command on a machine without one)
"""

import argparse
import multiprocessing
import os
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from time import perf_counter
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np

import aits_jax as aits
from aits_jax.compute.devices import find_machine
from aits_jax.compute.kernels import Kernel
from validation.verbs import COMPARED, VERBS, Verb

CPU_SHARE = 1 / 64  # of the curves that a GPU is given


class Call(NamedTuple):
    kernel: str
    start: float
    stop: float


@contextmanager
def recorded_calls() -> Iterator[list[Call]]:
    """Every kernel call, from handing over its arguments until its results are ready."""
    calls, original = [], Kernel.launch

    def recording(kernel: Kernel, *arrays: Any, **static: Any) -> Any:
        start = perf_counter()
        result = jax.block_until_ready(original(kernel, *arrays, **static))
        calls.append(Call(kernel.name, start, perf_counter()))
        return result

    with mock.patch.object(Kernel, "launch", recording):
        yield calls


def busy_seconds(calls: list[Call]) -> float:
    """The time during which at least one of the calls was under way."""
    total, reached = 0.0, -np.inf
    for call in sorted(calls, key=lambda call: call.start):
        total += max(call.stop - max(call.start, reached), 0)
        reached = max(reached, call.stop)
    return total


def measured(verb: Verb, survey: aits.Survey, device: Any) -> list[np.ndarray]:
    with jax.default_device(device):
        result = verb.run(survey)
    return [np.asarray(measure.of(result), float)[:COMPARED] for measure in verb.measures]


def on_the_cpu(name: str, survey: aits.Survey) -> list[np.ndarray]:
    return measured(VERBS[name], survey, "cpu")


def first_objects(survey: aits.Survey) -> aits.Survey:
    return survey[survey.object_numbers() < COMPARED]


def hide_gpus() -> None:
    jax.config.update("jax_platforms", "cpu")


def differences(found: list[np.ndarray], expected: list[np.ndarray]) -> list[float]:
    """The largest for each measure. A missing value on either side is an infinite difference."""
    gaps = (np.abs(ours - theirs) for ours, theirs in zip(found, expected, strict=True))
    return [np.nan_to_num(gap, nan=np.inf, posinf=np.inf).max() for gap in gaps]


def report(name: str, survey: aits.Survey, device: Any, expected: Future) -> bool:
    """Time one verb, print its row, and say whether it agrees with the CPU."""
    verb = VERBS[name]
    with recorded_calls() as calls:
        start = perf_counter()
        found = measured(verb, survey, device)
        seconds = perf_counter() - start
    gaps = list(zip(verb.measures, differences(found, expected.result()), strict=True))
    measure, gap = max(gaps, key=lambda pair: pair[1] / pair[0].tolerance)
    agrees = gap <= measure.tolerance
    print(
        f"{name:26}{len(survey):8,}{len(survey) / seconds:12,.1f}"
        f"{1 - busy_seconds(calls) / seconds:7.0%}{gap:12.1e}{measure.tolerance:11.0e}"
        f"  {measure.name}{'' if agrees else '  DIFFERS'}",
        flush=True,
    )
    return agrees


def check(names: list[str], device: Any, share: float) -> list[str]:
    """The verbs whose results differ from the CPU's."""
    with jax.default_device("cpu"):
        surveys = {k: VERBS[k].curves(max(int(VERBS[k].size * share), COMPARED)) for k in names}
    # Compiling takes most of the time, so the verbs first run side by side. Each is timed alone.
    workers, spawn = max((os.cpu_count() or 1) // 2, 1), multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(workers, spawn, hide_gpus) as cpus,
        ThreadPoolExecutor(workers) as pool,
    ):
        expected = {k: cpus.submit(on_the_cpu, k, first_objects(surveys[k])) for k in names}
        list(pool.map(lambda name: measured(VERBS[name], surveys[name], device), names))
    print(f"{'':26}{'curves':>8}{'a second':>12}{'host':>7}{'from CPU':>12}{'tolerance':>11}  in")
    return [name for name in names if not report(name, surveys[name], device, expected[name])]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="gpu", help="gpu, gpu:1 or cpu")
    parser.add_argument("--only", nargs="+", choices=VERBS, default=list(VERBS), metavar="VERB")
    options, start = parser.parse_args(arguments), perf_counter()
    try:
        machine = find_machine(options.device)
    except aits.InputError as error:
        sys.exit(str(error))
    print(
        f"{machine.device.device_kind}, {os.cpu_count()} cores, JAX {jax.__version__}", flush=True
    )
    differing = check(options.only, machine.device, CPU_SHARE if machine.is_cpu else 1)
    print(f"{perf_counter() - start:.0f} s in all")
    if differing:
        sys.exit(f"these differ from the CPU's results: {', '.join(differing)}")


if __name__ == "__main__":
    main()
