"""Posteriors for one curve or a survey."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpyro import distributions as dist

from aits_jax.bayes import diagnostics, summaries
from aits_jax.bayes.chains import Chains, Lengths, sample_chunk
from aits_jax.bayes.posterior import Posterior
from aits_jax.bayes.prior_checks import checked_priors
from aits_jax.bayes.priors import Prior, describe, describe_default
from aits_jax.bayes.storage import require_arviz
from aits_jax.compute.batching import HEAVY_CPU_LANES, Batch, Layout, stream_curves
from aits_jax.compute.devices import DeviceLike, Progress, host, run_jobs
from aits_jax.data.arrays import as_count
from aits_jax.data.points import OK
from aits_jax.errors import InputError
from aits_jax.inference.task import Data, Task, make_task
from aits_jax.models.base import Model

MOST_DRAWS = 10**7  # of one curve, warm-up included


def sample_posterior(
    data: Data,
    model: str | type[Model] = "iar",
    *,
    priors: Mapping[str, Any] | None = None,
    seed: int = 0,
    chains: int = 4,
    draws: int = 1000,
    warmup: int = 100,
    keep_draws: bool | str | Path = False,
    jitter: Any = None,
    max_frequency: Any = 0.5,
    redshift: Any = None,
    band: Any = None,
    tolerance: Any = None,
    side_by_side: bool | None = None,
    device: DeviceLike = None,
    progress: Progress = None,
    **fixed: Any,
) -> Any:
    """Sample a model's posterior. A curve gives a `Posterior`; a Survey, a table of summaries.

    `priors` maps parameters to NumPyro distributions, in days and the values' unit; the others keep
    their defaults. `draws` and `warmup` are per chain. For a Survey, `keep_draws=True` adds a
    column of `Posterior` objects, and the name of a new folder saves each there. A Gaussian model's
    jitter is sampled unless `jitter` is False or a number. The other arguments are as in `fit`.
    """
    lengths = _checked_lengths(seed=seed, chains=chains, warmup=warmup, draws=draws)
    options = redshift, band, tolerance, device
    task = make_task(data, model, fixed, jitter, max_frequency, *options)
    sampled = [k for k in task.plan.model.parameter_names() if k not in task.constraints.fixed]
    if not sampled:
        raise InputError("every parameter is fixed, so there is nothing to sample")
    chosen, top = checked_priors(priors, sampled, task.plan.model, task.constraints.max_frequency)
    if top > task.constraints.max_frequency:
        task = make_task(data, model, fixed, jitter, top, *options)
    task = _with_mean_placed(task._replace(plan=task.plan._replace(optional=())), chosen, sampled)
    folder = new_folder(keep_draws) if isinstance(keep_draws, str | Path) else None

    size, is_one = len(task.points), task.one is not None
    columns = task.about_the_data() | summaries.blank_columns(task, sampled)
    kept = np.full(size, "" if folder else None, dtype=object)
    described = {name: describe(prior) for name, prior in chosen.items()}
    done, total = 0, (task.status == OK).sum()
    side_by_side = total >= HEAVY_CPU_LANES if side_by_side is None else side_by_side
    for curves, found, named, summary in _sample(task, chosen, seed, lengths, side_by_side):
        for name, column in summary.items():
            columns[name][curves] = column
        for lane, curve in enumerate(curves):
            row = {name: column[curve].item() for name, column in columns.items()}
            task.status[curve] = diagnostics.verdict(row, chains, draws) or OK
            if is_one or keep_draws:
                kept[curve] = _posterior(task, described, found, named, lane, curve, row)
            if folder:
                kept[curve].save(folder / (name := f"{curve:0{len(str(size))}d}.nc"))
                kept[curve], posterior = name, kept[curve]
        done += len(curves)
        if progress:
            progress(done / total)
    if is_one:
        return posterior if folder else kept[0]
    table = task.survey.table(
        task.points, task.status, columns | ({"file": kept} if folder else {})
    )
    return table.assign(posterior=kept) if keep_draws and not folder else table


def _checked_lengths(**given: Any) -> Lengths:
    for name, fewest in (("seed", 0), ("chains", 1), ("warmup", 10), ("draws", 8)):
        as_count(name, given[name], fewest)
    lengths = Lengths(*(int(given[name]) for name in Lengths._fields))
    if lengths.chains * (lengths.warmup + lengths.draws) > MOST_DRAWS:
        raise InputError(f"chains times draws may be at most {MOST_DRAWS:,}, warm-up included")
    return lengths


def _with_mean_placed(task: Task, priors: dict[str, Prior], sampled: list[str]) -> Task:
    """The mean is integrated out only under a Normal prior, and if that leaves something."""
    is_normal = "mean" not in priors or type(priors["mean"].distribution) is dist.Normal
    if not task.plan.fit_mean or (is_normal and len(sampled) > 1):
        return task
    free = (*(name for name in task.plan.free if name in sampled), "mean")
    return task._replace(plan=task.plan._replace(free=free, fit_mean=False))


def new_folder(name: str | Path) -> Path:
    require_arviz()  # now, and not once the draws are made
    folder = Path(name).expanduser()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists; keep the draws in a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _sample(
    task: Task, priors: dict[str, Prior], seed: int, lengths: Lengths, side_by_side: bool
) -> Iterator[tuple[np.ndarray, Chains, dict[str, np.ndarray], dict[str, np.ndarray]]]:
    """For each chunk: its curves, their chains, every named quantity's draws, and the summaries."""
    points, machine, usable = task.points, task.machine, np.flatnonzero(task.status == OK)

    def seed_of(curve: int) -> int:
        # From the data, so that neighbours' draws are independent and a curve's place is no matter.
        digest = hashlib.blake2b(
            f"{seed} ".encode() + points.curve(curve)[1].tobytes(), digest_size=7
        )
        return int.from_bytes(digest.digest())

    def sample(batch: Batch, curves: np.ndarray) -> Chains:
        given = batch, task.constraints, priors, np.array([seed_of(curve) for curve in curves])
        return sample_chunk(*given, plan=task.plan, lengths=lengths)

    def summarised(curves: np.ndarray, found: Chains, start: int = 0) -> Any:
        lanes = slice(start, min(start + HEAVY_CPU_LANES, len(curves)))
        found = jax.tree.map(lambda x: np.ascontiguousarray(x[lanes]), found)
        named = summaries.named_draws(task, curves[lanes], found.parameters)
        return curves[lanes], found, named, summaries.summarise(task, curves[lanes], found, named)

    size = len(task.plan.free)
    bytes_per_curve = 16 * (size + 8) * lengths.chains * (lengths.warmup + lengths.draws)
    bytes_per_curve += 10**5 * size**2  # for fitting the mixture
    layout = Layout(
        task.plan.bytes_per_point, bytes_per_curve, HEAVY_CPU_LANES if side_by_side else 1
    )
    stream = partial(stream_curves, sample, points, which=usable, layout=layout)
    if machine.is_cpu:
        return (found for _, found in stream(machine, np.arange(len(points)), finish=summarised))
    # A GPU samples faster than one core summarises, so every core takes a part of each chunk.
    sampled = stream(machine._replace(workers=2), np.arange(len(points)))
    parts = (
        (*each, start) for each in sampled for start in range(0, len(each[0]), HEAVY_CPU_LANES)
    )
    return run_jobs(lambda part: summarised(*part), parts, host())


def _posterior(
    task: Task,
    given_priors: dict[str, str],
    found: Chains,
    named: dict[str, np.ndarray],
    lane: int,
    curve: int,
    row: dict[str, Any],
) -> Posterior:
    parameters, statistics, facts, named = jax.tree.map(lambda x: x[lane].copy(), (*found, named))
    model, best = task.plan.model, statistics["lp"].argmax()
    described = dict(given_priors)
    for name in parameters.keys() - {"tau" if name == "phi" else name for name in given_priors}:
        described[name] = describe_default(model.declared[name], facts)
    return Posterior(
        model=model(**task.constraints.fixed, **{k: v.flat[best] for k, v in parameters.items()}),
        curve=task.curve_at(curve) if task.one is None else task.one,
        status=task.status[curve],
        values=row,
        draws=summaries.ordered(named, model),
        priors=summaries.ordered(described, model),
        sample_stats=statistics,
    )
