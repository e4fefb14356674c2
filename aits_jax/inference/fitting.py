"""Maximum likelihood for one curve or a survey."""

from typing import Any

import numpy as np

from aits_jax.compute.batching import Chunk, Packer, plan_chunks
from aits_jax.compute.devices import DeviceLike, Machine, Progress, find_machine, run_jobs
from aits_jax.data.arrays import as_positive, in_unit
from aits_jax.data.curve import LightCurve
from aits_jax.data.pairs import FEWEST_PER_BAND, BandPair, as_pair, count_pairs, pair_survey
from aits_jax.data.points import OK, Points, flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import InputError, choose
from aits_jax.inference.estimates import estimates
from aits_jax.inference.kernel import Solution, fit_chunk
from aits_jax.inference.planning import held_parameters, make_plan
from aits_jax.inference.result import Fit
from aits_jax.inference.space import Constraints, Plan
from aits_jax.inference.starts import PEAK_OVERSAMPLING
from aits_jax.models.base import Model
from aits_jax.models.bivariate import BIAR
from aits_jax.models.gamma import IARGamma
from aits_jax.models.gaussian import CIAR, IAR
from aits_jax.models.student import IART
from aits_jax.spectra.grid import MOST_FREQUENCIES

MODELS: dict[str, type[Model]] = {
    "iar": IAR,
    "ciar": CIAR,
    "gamma": IARGamma,
    "t": IART,
    "biar": BIAR,
}


def fit(
    data: LightCurve | Survey | BandPair | tuple[LightCurve, LightCurve],
    model: str = "iar",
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
    kind = choose("model", model, MODELS)
    one, survey = _curves_for(kind, data, band, tolerance)
    machine = find_machine(device)
    top = as_positive("max_frequency", max_frequency, "1/d")
    jitter = (bool(jitter) or None) if isinstance(jitter, bool | np.bool_) else jitter
    units = [curve.unit for curve in one] if isinstance(one, BandPair) else [survey.unit]
    held = held_parameters(kind, fixed, jitter, units)
    plan = make_plan(kind, held, top, machine.is_cpu)
    stretch = None if redshift is None else _time_dilation(redshift, len(survey))

    points = kind.usable(survey.points)
    status = points.screen(len(plan.free) + plan.fit_mean + kind.conditioned_points + 2)
    if "frequency" in plan.free:
        too_wide = PEAK_OVERSAMPLING * top * points.spans > MOST_FREQUENCIES
        flag(status, too_wide, "span too long for max_frequency: are the times in days?")
    named = one.interleaved if isinstance(one, BandPair) else one
    if named is not None:
        named.require(status)

    constraints = Constraints(held, top, {})
    solution = solve(points, np.flatnonzero(status == OK), plan, constraints, machine, progress)
    flag(status, ~np.isfinite(solution.loglik), "the likelihood is not finite")
    flag(status, solution.converged == 0, "the search did not converge")
    columns = estimates(solution, points, plan, held)
    if jitter is None:
        columns = {k: v for k, v in columns.items() if "jitter" not in k or k in fixed}
    columns.pop("c_err", None)
    if kind.n_bands > 1:
        columns = {"n_paired": count_pairs(points)} | columns
    if stretch is not None:
        columns |= {f"tau_rest{end}": columns[f"tau{end}"] / stretch for end in ("", "_err")}
    if named is None:
        return survey.table(points, status, columns)

    if not np.isfinite(solution.loglik[0]):
        named.require(status)
    row = {name: column.item() for name, column in columns.items()}
    fitted = kind(**held | {name: row[name] for name in kind.parameter_names() if name in row})
    return Fit(fitted, one if isinstance(one, BandPair) else fitted.prepared(named), status[0], row)


def _curves_for(
    kind: type[Model], data: Any, band: Any, tolerance: Any
) -> tuple[LightCurve | BandPair | None, Survey]:
    """The one curve or pair, unless a survey was given, and a batch of what the model reads."""
    if kind.n_bands == 1:
        if tolerance is not None:
            raise InputError(f"tolerance pairs the epochs of BIAR's bands; {kind.name} has one")
        return None if isinstance(data, Survey) else data, as_survey(data, band)
    if isinstance(data, Survey):
        return None, pair_survey(data, band, tolerance)[0]
    if band is not None:
        raise InputError("band chooses among a Survey's bands; these two curves are the bands")
    pair = as_pair(data, tolerance)
    for curve in pair:
        curve.require(curve.points.screen(FEWEST_PER_BAND))
    return pair, as_survey(pair.interleaved).with_points(pair.interleaved.points)


def _time_dilation(redshift: Any, size: int) -> np.ndarray:
    z = in_unit("redshift", redshift, None)
    if len(z) not in (1, size) or (z <= -1).any():
        raise InputError(f"redshift must be above -1: one number, or one per curve ({size})")
    return 1 + z


def solve(
    points: Points,
    curves: np.ndarray,
    plan: Plan,
    constraints: Constraints,
    machine: Machine,
    progress: Progress = None,
) -> Solution:
    """The kernel's results for every curve; NaN for those not among `curves`."""

    packer = Packer()

    def work(chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        return chunk.curves, fit_chunk(packer.pack(points, chunk), constraints, plan=plan)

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
