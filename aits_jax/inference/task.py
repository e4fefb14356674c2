"""The checked request that a fit and a posterior both start from."""

from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.devices import DeviceLike, Machine, find_machine
from aits_jax.data.arrays import as_positive, in_unit
from aits_jax.data.curve import LightCurve
from aits_jax.data.pairs import (
    FEWEST_PER_BAND,
    BandPair,
    as_pair,
    count_pairs,
    overlap_in_time,
    pair_survey,
)
from aits_jax.data.points import Points, flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import InputError
from aits_jax.inference.planning import held_parameters, make_plan
from aits_jax.inference.space import Constraints, Plan
from aits_jax.inference.starts import PEAK_OVERSAMPLING
from aits_jax.models.base import Model
from aits_jax.models.registry import model_class
from aits_jax.spectra.grid import MOST_FREQUENCIES

Data = LightCurve | Survey | BandPair | tuple[LightCurve, LightCurve]


class Task(NamedTuple):
    points: Points
    status: np.ndarray
    plan: Plan
    constraints: Constraints
    machine: Machine
    unasked: set[str]  # parameters that are out of the model, and so out of the results
    # Only a verb has the rest, for its results.
    survey: Any = None
    one: LightCurve | BandPair | None = None  # as the model reads it; None if a survey was given
    time_dilation: np.ndarray | None = None

    def require_usable(self) -> None:
        """For one curve, raise what would be its status in a batch."""
        if self.one is not None:
            whole = self.one.interleaved if isinstance(self.one, BandPair) else self.one
            whole.require(self.status)

    def curve_at(self, index: int) -> LightCurve | BandPair:
        """One row's data as the model reads it."""
        whole = self.survey.with_points(self.points)[index]
        return whole if self.points.band is None else BandPair.from_interleaved(whole)

    def about_the_data(self) -> dict[str, np.ndarray]:
        return {} if self.points.band is None else {"n_paired": count_pairs(self.points)}


def make_task(
    data: Data,
    model: str | type[Model],
    fixed: dict[str, Any],
    jitter: Any,
    max_frequency: Any,
    redshift: Any,
    band: Any,
    tolerance: Any,
    device: DeviceLike,
) -> Task:
    kind = model_class(model)
    one, survey = _curves_for(kind, data, band, tolerance)
    units = [curve.unit for curve in one] if isinstance(one, BandPair) else [survey.unit]
    machine = find_machine(device)
    task = points_task(survey.points, kind, fixed, jitter, max_frequency, machine, units)
    if redshift is not None and "tau" not in kind.declared:
        raise InputError(f"redshift gives the rest-frame tau, and {kind.name} has no tau")
    stretch = None if redshift is None else _time_dilation(redshift, len(survey))
    if isinstance(one, LightCurve) and task.points is not survey.points:
        one = one.with_points(task.points)
    task = task._replace(survey=survey, one=one, time_dilation=stretch)
    task.require_usable()
    return task


def points_task(
    points: Points,
    kind: type[Model],
    fixed: dict[str, Any],
    jitter: Any,
    max_frequency: Any,
    machine: Machine,
    units: list[Any],
) -> Task:
    top = as_positive("max_frequency", max_frequency, "1/d")
    by_default, jitters = jitter is None, kind.parameter_names("jitter")
    jitter = bool(jitters) if by_default else jitter
    jitter = (bool(jitter) or None) if isinstance(jitter, bool | np.bool_) else jitter
    held = held_parameters(kind, fixed, jitter, units)
    plan = make_plan(kind, held, top, machine.is_cpu, jitter_is_optional=by_default)
    unasked = {name for name in jitters if jitter is None and fixed.get(name) is None}

    points = kind.usable(points)
    status = points.screen(plan.fewest_points)
    if kind.n_bands > 1:
        flag(status, ~overlap_in_time(points), "bands do not overlap in time: is one JD, one MJD?")
    if plan.frequency_levels:
        too_wide = PEAK_OVERSAMPLING * top * points.spans > MOST_FREQUENCIES
        flag(status, too_wide, "span too long for max_frequency: are the times in days?")
    return Task(points, status, plan, Constraints(held, top, {}), machine, unasked)


def _curves_for(
    kind: type[Model], data: Any, band: Any, tolerance: Any
) -> tuple[LightCurve | BandPair | None, Survey]:
    """The one curve or pair, unless a survey was given, and a batch of what the model reads."""
    if kind.n_bands == 1:
        if tolerance is not None:
            raise InputError(f"tolerance pairs the epochs of BIAR's bands; {kind.name} has one")
        return None if isinstance(data, Survey) else data, as_survey(data, band)
    if kind.n_bands > 2:
        raise InputError(f"a fit takes one band or two; {kind.name} has {kind.n_bands}")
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
    if (z <= -1).any():
        raise InputError(f"redshift must be above -1; got {z.min():g}")
    if len(z) not in (1, size):
        raise InputError(f"redshift must be one number, or one per curve ({size})")
    return np.resize(1 + z, size)
