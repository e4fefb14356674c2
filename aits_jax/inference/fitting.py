"""Maximum likelihood for one curve or a survey."""

from typing import Any

import numpy as np

from aits_jax.compute.batching import Chunk, Packer, plan_chunks
from aits_jax.compute.devices import DeviceLike, Progress, run_jobs
from aits_jax.data.points import OK, flag
from aits_jax.inference.estimates import estimates
from aits_jax.inference.kernel import Solution, fit_chunk
from aits_jax.inference.result import Fit
from aits_jax.inference.task import Data, Task, make_task
from aits_jax.models.base import Model


def fit(
    data: Data,
    model: str | type[Model] = "iar",
    *,
    jitter: Any = False,
    max_frequency: Any = 0.5,
    redshift: Any = None,
    band: Any = None,
    tolerance: Any = None,
    device: DeviceLike = None,
    progress: Progress = None,
    **fixed: Any,
) -> Any:
    """Fit "iar", "ciar", "gamma", "t" or "biar". A curve gives a `Fit`; a Survey, a table.

    Name a parameter to hold it fixed: `sigma=1, mean=0`, `tau=` or `phi=`, CIAR's `frequency=` and
    `c=`, Gamma's `mu=`, IAR-t's `nu=`. `jitter=True` fits extra white noise, and a number fixes its
    standard deviation. CIAR and BIAR search up to `max_frequency` cycles per day. `redshift`, one
    number or one per row, adds `tau_rest`.

    BIAR takes two curves, or a Survey and `band="g,r"`. It pairs epochs within `tolerance` days, as
    `BandPair` describes.
    """
    task = make_task(data, model, fixed, jitter, max_frequency, redshift, band, tolerance, device)
    solution, status, held = _solve(task, progress), task.status, task.constraints.fixed
    flag(status, ~np.isfinite(solution.loglik), "the likelihood is not finite")
    flag(status, solution.converged == 0, "the search did not converge")
    columns = task.about_the_data() | estimates(solution, task.points, task.plan, held)
    columns = {k: v for k, v in columns.items() if k.removesuffix("_err") not in task.unasked}
    columns.pop("c_err", None)
    if task.time_dilation is not None:
        for end in ("", "_err"):
            columns[f"tau_rest{end}"] = columns[f"tau{end}"] / task.time_dilation
    if task.one is None:
        return task.survey.table(task.points, status, columns)

    if not np.isfinite(solution.loglik[0]):
        task.require_usable()
    row, kind = {name: column.item() for name, column in columns.items()}, task.plan.model
    fitted = kind(**held | {name: row[name] for name in kind.parameter_names() if name in row})
    return Fit(fitted, task.one, status[0], row)


def _solve(task: Task, progress: Progress) -> Solution:
    """The kernel's results for every curve; NaN for those that cannot be fitted."""
    packer, plan = Packer(), task.plan

    def work(chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        return chunk.curves, fit_chunk(packer.pack(task.points, chunk), task.constraints, plan=plan)

    rows = np.full((Solution.n_rows(plan), len(task.points)), np.nan)
    curves, done = np.flatnonzero(task.status == OK), 0
    chunks = plan_chunks(task.points.counts, curves, task.machine, plan.bytes_per_point)
    for where, part in run_jobs(work, chunks, task.machine):
        rows[:, where] = part[:, : len(where)]
        done += len(where)
        if progress:
            progress(done / len(curves))
    rows[:, ~np.isfinite(rows).all(0)] = np.nan
    return Solution.unstacked(rows, plan)
