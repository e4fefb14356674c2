"""Maximum likelihood for one curve or a survey."""

from typing import Any

import numpy as np

from aits_jax.compute.batching import CPU_LANES, MANY_CURVES, Batch, Layout, stream_curves
from aits_jax.compute.devices import DeviceLike, Machine, Progress
from aits_jax.data.curve_result import only_row
from aits_jax.data.points import OK, Points, flag
from aits_jax.inference.estimates import estimates
from aits_jax.inference.kernel import UNFINISHED, Solution, fit_chunk
from aits_jax.inference.result import Fit
from aits_jax.inference.task import Data, Task, make_task, points_task
from aits_jax.models.base import Model
from aits_jax.models.registry import model_class

STRAGGLERS = 1 / 32  # of a chunk


def fit(
    data: Data,
    model: str | type[Model] = "iar",
    *,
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
    """Fit "iar", "ciar", "gamma", "t" or "biar". A curve gives a `Fit`; a Survey, a table.

    `model` may also be a class of your own. Name any of its parameters to hold that fixed, as in
    `sigma=1, mean=0`, or `phi=` for tau. CIAR and BIAR search up to `max_frequency` cycles per day.
    `redshift`, one number or one per row, adds `tau_rest`.

    The Gaussian models allow white noise beyond the errors, whose standard deviation is `jitter`.
    By default it is 0 unless it improves the fit significantly. `jitter=True` fits it in any case,
    `jitter=False` leaves it out, and a number fixes it.

    BIAR takes two curves, or a Survey and `band="g,r"`. It pairs epochs within `tolerance` days, as
    `BandPair` describes.

    Eight curves or more are fitted `side_by_side`, which rounds differently from one at a time. Set
    it for the pieces of a larger survey, so that the small ones agree with the rest.
    """
    task = make_task(data, model, fixed, jitter, max_frequency, redshift, band, tolerance, device)
    if side_by_side is None:
        side_by_side = (task.status == OK).sum() >= MANY_CURVES
    columns = columns_of(task, _solve(task, side_by_side, progress))
    if task.one is None:
        return task.survey.table(task.points, task.status, columns)
    return only_fit(task, columns)


def only_fit(task: Task, columns: dict[str, np.ndarray]) -> Fit:
    """The result of a task for one curve."""
    status, held = task.status, task.constraints.fixed
    if not np.isfinite(columns["loglik"][0]):
        task.require_usable()
    row, kind = only_row(columns), task.plan.model
    fitted = kind(**held | {name: row[name] for name in kind.parameter_names() if name in row})
    return Fit(fitted, task.one, status[0], row)


def fit_points(
    points: Points,
    model: str | type[Model],
    machine: Machine,
    *,
    side_by_side: bool = True,
    jitter: Any = None,
    max_frequency: Any = 0.5,
    **fixed: Any,
) -> dict[str, np.ndarray]:
    """The stage for other verbs: each curve's `status`, and the columns of `fit`.

    The caller fixes `side_by_side`, so that it compiles one kernel however many curves there are.
    """
    task = points_task(points, model_class(model), fixed, jitter, max_frequency, machine, [None])
    return {"status": task.status} | columns_of(task, _solve(task, side_by_side, None))


def columns_of(task: Task, solution: Solution) -> dict[str, np.ndarray]:
    """The estimates. Curves for which the search fails are flagged in the task's status."""
    flag(task.status, ~np.isfinite(solution.loglik), "the likelihood is not finite")
    flag(task.status, solution.converged == 0, "the search did not converge")
    found = estimates(solution, task.points, task.plan, task.constraints.fixed)
    columns = task.about_the_data() | found
    columns = {k: v for k, v in columns.items() if k.removesuffix("_err") not in task.unasked}
    if task.time_dilation is not None:
        for end in ("", "_err"):
            columns[f"tau_rest{end}"] = columns[f"tau{end}"] / task.time_dilation
    return columns


def _solve(task: Task, side_by_side: bool, progress: Progress) -> Solution:
    """The kernel's results for every curve; NaN for those that cannot be fitted."""
    points, plan, machine = task.points, task.plan, task.machine
    rows = np.full((Solution.n_rows(plan), len(points)), np.nan)
    usable, done = np.flatnonzero(task.status == OK), 0
    layout = Layout(plan.bytes_per_point, cpu_lanes=CPU_LANES if side_by_side else 1, grouped=True)

    def solve(curves: np.ndarray, share_left: float) -> np.ndarray:
        """Fill in the rows of these curves, and return those that were left unfinished."""
        nonlocal done

        def kernel(batch: Batch) -> np.ndarray:
            lanes = batch.counts.shape[1]
            stragglers = int(share_left * lanes) if len(curves) > 2 * lanes else 0
            return fit_chunk(batch, task.constraints._replace(stragglers=stragglers), plan=plan).T

        unfinished = [curves[:0]]
        for own, found in stream_curves(kernel, points, machine, which=curves, layout=layout):
            rows[:, own] = found.T
            unfinished.append(own[Solution.unstacked(found.T, plan).converged == UNFINISHED])
            done += len(own) - len(unfinished[-1])
            if progress:
                progress(done / len(usable))
        return np.concatenate(unfinished)

    # Among a GPU's thousands of lanes a few need ten times the usual steps, so those go together.
    solve(solve(usable, 0 if machine.is_cpu else STRAGGLERS), 0)
    rows[:, ~np.isfinite(rows).all(0)] = np.nan
    return Solution.unstacked(rows, plan)
