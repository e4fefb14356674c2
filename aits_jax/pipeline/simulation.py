"""Surveys of simulated curves, written a part at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.data.arrays import as_count, as_number, as_positive
from aits_jax.data.cleaning import MOST_POINTS
from aits_jax.data.paths import PathLike
from aits_jax.data.results import units_with
from aits_jax.data.survey import Survey
from aits_jax.data.writing import check_destination, write_parts
from aits_jax.errors import InputError
from aits_jax.inference.planning import held_parameters
from aits_jax.models.base import Model
from aits_jax.models.registry import model_class, name_of
from aits_jax.pipeline.progress import Meter

POINTS_AT_ONCE = 2**19
FIRST_DAY = 60_000.0  # MJD
MAGERR, AMPLITUDE = 0.02, 0.8
RISE = 0.15  # of a cycle, as in an RRab


def simulate_survey(
    output: PathLike,
    curves: int = 100,
    points: int = 200,
    model: str | type[Model] = "iar",
    *,
    span: Any = 1000.0,
    magerr: float | None = None,
    period: Any = None,
    amplitude: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: bool = False,
    **parameters: Any,
) -> None:
    """Write a long table of `curves` curves, each at `points` random times within `span` days.

    `parameters` are those of the `model`, which must have one band. A `period` adds a sawtooth of
    this `amplitude` (0.8), at a random phase in each curve.
    """
    path = check_destination(output, overwrite)
    curves, points = as_count("curves", curves, 1), as_count("points", points, 2, MOST_POINTS)
    kind = model_class(model)
    if kind.n_bands > 1:
        raise InputError(f"model must be one of a single band; {kind.name} has {kind.n_bands}")
    given = held_parameters(kind, parameters, parameters.pop("jitter", None), [None])
    usual = {name: own.example for name, own in kind.declared.items() if own.example is not None}
    for name, own in kind.declared.items():
        if own.default is None and name not in usual | given:
            raise InputError(f"{kind.name} needs a value for {name}")
    process = kind(**usual | given)
    if magerr and not kind.uses_errors:
        raise InputError(f"{kind.name} has no measurement errors; leave magerr out")
    magerr = as_number("magerr", MAGERR * kind.uses_errors if magerr is None else magerr)
    if magerr < 0:
        raise InputError(f"magerr must be zero or more; got {magerr}")
    span, seed = as_positive("span", span, "d"), as_count("seed", seed, 0)
    period = None if period is None else as_positive("period", period, "d")
    if amplitude is not None and period is None:
        raise InputError("amplitude is that of the sawtooth, which needs a period")
    amplitude = as_number("amplitude", AMPLITUDE if amplitude is None else amplitude)
    at_once = max(POINTS_AT_ONCE // points, 1)

    def parts() -> Iterator[pd.DataFrame]:
        rng = np.random.default_rng(seed)
        with Meter(progress, "curves", curves) as meter:
            for first in range(0, curves, at_once):
                count = min(at_once, curves - first)
                elapsed = rng.exponential(size=(count, points + 1)).cumsum(1)
                time = FIRST_DAY + span * elapsed[:, :-1] / elapsed[:, -1:]
                same = np.full(points, magerr)
                template = Survey.of_checked([(row, same, same) for row in time])
                mag = process.simulate(template, seed=int(rng.integers(2**62))).mag
                if period:
                    phase = (time / period + rng.random((count, 1))).ravel() % 1
                    mag = mag + amplitude * np.interp(phase, [0, RISE, 1], [0.5, -0.5, 0.5])
                ids = np.arange(first, first + count).repeat(points)
                errors = {"magerr": magerr} if magerr else {}
                yield pd.DataFrame({"id": ids, "time": time.ravel(), "mag": mag} | errors)
                meter.update(first + count)

    options = {"curves": curves, "points": points, "model": name_of(kind), "span": span}
    options |= {"magerr": magerr, "seed": seed}
    options |= {"period": period, "amplitude": amplitude} if period else {}
    about = {"verb": "simulate", "options": options | process.parameters}
    write_parts(parts, path, about | {"units": units_with("mag")})
