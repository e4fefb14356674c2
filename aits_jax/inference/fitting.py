"""Maximum likelihood for one curve or a survey."""

from math import ceil, log2
from typing import Any

import numpy as np

from aits_jax.compute.batching import Chunk, Packer, plan_chunks
from aits_jax.compute.devices import DeviceLike, Machine, Progress, find_machine, run_jobs
from aits_jax.data.arrays import as_number, as_positive, in_unit
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import OK, Points, flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import InputError, choose
from aits_jax.inference.estimates import estimates
from aits_jax.inference.kernel import Solution, fit_chunk
from aits_jax.inference.result import Fit
from aits_jax.inference.space import IN_VALUE_UNITS, Plan
from aits_jax.inference.starts import PEAK_OVERSAMPLING
from aits_jax.models.base import UNITS, Model, checked_parameter
from aits_jax.models.gamma import IARGamma
from aits_jax.models.gaussian import CIAR, IAR
from aits_jax.spectra.grid import MOST_FREQUENCIES

MODELS: dict[str, type[Model]] = {"iar": IAR, "ciar": CIAR, "gamma": IARGamma}
# Unless asked for, these keep the value that leaves them out of the model.
NEUTRAL = {"jitter": 0.0, "c": 1.0}
# A GPU returns to the host to test a loop's end, so it tests once in this many rows.
GPU_STRIDE = 32


def fit(
    data: LightCurve | Survey,
    model: str = "iar",
    *,
    jitter: Any = False,
    max_frequency: Any = 0.5,
    redshift: Any = None,
    band: str | None = None,
    device: DeviceLike = None,
    progress: Progress = None,
    **fixed: Any,
) -> Any:
    """Fit "iar", "ciar" or "gamma". A LightCurve gives a `Fit`; a Survey, a row per curve.

    Name a parameter to hold it fixed: `sigma=1, mean=0`, `tau=` or `phi=`, CIAR's `frequency=` and
    `c=`, Gamma's `mu=`. `jitter=True` fits extra white noise, and a number fixes its standard
    deviation. CIAR searches up to `max_frequency` cycles per day. `redshift`, one number or one per
    curve, adds `tau_rest`.
    """
    survey = as_survey(data, band)
    kind = choose("model", model, MODELS)
    machine = find_machine(device)
    top = as_positive("max_frequency", max_frequency, "1/d")
    jitter = (bool(jitter) or None) if isinstance(jitter, bool | np.bool_) else jitter
    plan, held = _make_plan(kind, fixed, jitter, top, survey.unit, machine)
    stretch = None if redshift is None else _time_dilation(redshift, len(survey))

    points = kind.usable(survey.points)
    status = points.screen(len(plan.free) + plan.fit_mean + kind.conditioned_points + 2)
    if "frequency" in plan.free:
        too_wide = PEAK_OVERSAMPLING * top * points.spans > MOST_FREQUENCIES
        flag(status, too_wide, "span too long for max_frequency: are the times in days?")
    if isinstance(data, LightCurve):
        data.require(status)

    solution = _solve(points, np.flatnonzero(status == OK), plan, held, top, machine, progress)
    flag(status, ~np.isfinite(solution.loglik), "the likelihood is not finite")
    flag(status, solution.converged == 0, "the search did not converge")
    columns = estimates(solution, points, plan, held)
    if jitter is None:
        columns = {name: column for name, column in columns.items() if "jitter" not in name}
    columns.pop("c_err", None)
    if stretch is not None:
        columns |= {f"tau_rest{end}": columns[f"tau{end}"] / stretch for end in ("", "_err")}
    if isinstance(data, Survey):
        return survey.table(points, status, columns)

    if not np.isfinite(solution.loglik[0]):
        data.require(status)
    row = {name: column.item() for name, column in columns.items()}
    fitted = kind(**held | {name: row[name] for name in kind.parameter_names() if name in row})
    return Fit(fitted, fitted.prepared(data), status[0], row)


def _make_plan(
    kind: type[Model],
    given: dict[str, Any],
    jitter: Any,
    max_frequency: float,
    unit: Any,
    machine: Machine,
) -> tuple[Plan, dict[str, float]]:
    """What to compile, and the values of the parameters that are held."""
    names = kind.parameter_names()
    given = {name: value for name, value in given.items() if value is not None}
    fit_jitter = jitter is True
    if jitter is not None and "jitter" not in names:
        raise InputError(f"{kind.name} has no exact filter under white noise, so takes no jitter")
    if jitter is not None and not fit_jitter:
        given["jitter"] = jitter
    if "phi" in given:
        if "tau" in given:
            raise InputError("phi and tau say the same thing; fix only one")
        # As in the results, this is the size of CIAR's complex phi.
        given["tau"] = IAR.from_phi(as_number("phi", given.pop("phi"))).tau
    for name in given.keys() - names:
        raise InputError(f"{kind.name} has no parameter {name!r}; it has {', '.join(names)}")
    held = {k: v for k, v in NEUTRAL.items() if k in names and not (k == "jitter" and fit_jitter)}
    for name, value in given.items():
        wanted = unit if name in IN_VALUE_UNITS else UNITS.get(name)
        held[name] = checked_parameter(name, as_number(name, value, wanted))

    # In the order in which they settle on a bound: without sigma, the rest mean nothing.
    free = [name for name in ("sigma", "tau", "frequency", "jitter", "mu") if name in names]
    levels = min(max(7 + ceil(log2(2 * max_frequency)), 7), 11)
    plan = Plan(
        model=kind,
        free=tuple(name for name in free if name not in held) or ("tau",),
        fit_mean="mean" in names and "mean" not in held,
        frequency_levels=levels if "frequency" in names else 0,
        stride=1 if machine.is_cpu else GPU_STRIDE,
    )
    return plan, held


def _time_dilation(redshift: Any, size: int) -> np.ndarray:
    z = in_unit("redshift", redshift, None)
    if len(z) not in (1, size) or (z <= -1).any():
        raise InputError(f"redshift must be above -1: one number, or one per curve ({size})")
    return 1 + z


def _solve(
    points: Points,
    curves: np.ndarray,
    plan: Plan,
    held: dict[str, float],
    max_frequency: float,
    machine: Machine,
    progress: Progress,
) -> Solution:
    """The kernel's results for every curve; NaN for those not among `curves`."""

    packer = Packer()

    def work(chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        return chunk.curves, fit_chunk(packer.pack(points, chunk), held, max_frequency, plan=plan)

    rows = np.full((Solution.n_rows(plan), len(points)), np.nan)
    done = 0
    # The kernel's working memory; a search in frequency adds a periodogram and a large grid.
    chunks = plan_chunks(points.counts, curves, machine, 1024 if "frequency" in plan.free else 128)
    for where, part in run_jobs(work, chunks, machine):
        rows[:, where] = part[:, : len(where)]
        done += len(where)
        if progress:
            progress(done / len(curves))
    rows[:, ~np.isfinite(rows).all(0)] = np.nan
    return Solution.unstacked(rows, plan)
