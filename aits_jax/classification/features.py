"""Features by name or by set, for one curve or a survey."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.classification import harmonic_model, residuals, shape, statistics
from aits_jax.classification.cleaning import FEWEST_POINTS, clean_points
from aits_jax.classification.magnitudes import as_magnitudes
from aits_jax.compute.devices import DeviceLike, Machine, Progress, find_machine
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import InputError
from aits_jax.search.default import RankingStage, first_rankings
from aits_jax.search.objects import Objects
from aits_jax.spectra.methods import METHODS

THESIS = harmonic_model.NAMES + statistics.NAMES
SETS = {
    "thesis": THESIS,
    "thesis12": (
        *("f1", "phi12", "phi13", "A11", "p2p_scatter_2praw", "P1", "R1", "skew", "A12", "A13"),
        *("phi14", "p2p_scatter_pfold_over_mad"),
    ),
    "shape": shape.NAMES,
    "all": THESIS + residuals.NAMES + shape.NAMES,
}
DEFAULT_GRID = dict.fromkeys(("min_period", "max_period", "oversample"))


def feature_names(wanted: str | Sequence[str]) -> list[str]:
    """From a set's name, or features' names in a list or separated by commas."""
    given = [name.strip() for name in wanted.split(",")] if isinstance(wanted, str) else wanted
    names = list(dict.fromkeys(each for name in given for each in SETS.get(name, [name])))
    for name in names or [""]:
        if name not in SETS["all"]:
            raise InputError(
                f"there is no feature or set {name!r}. The sets are {', '.join(SETS)}, and "
                "docs/features.md lists the features"
            )
    return names


def features(
    data: LightCurve | Survey,
    set: str | Sequence[str] = "all",
    *,
    cuts: bool = False,
    band: Any = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Any:
    """The features of a `set` ("thesis", "thesis12", "shape" or "all"), or those named in a list.

    A LightCurve gives a pandas Series; a Survey, a row per object. With `cuts`, stars that the
    thesis rejects get the reason as their status.
    """
    names = feature_names(set)
    table = feature_table(as_survey(data, band), names, cuts, find_machine(device), progress)
    if isinstance(data, Survey):
        return table
    data.require(table.status.to_numpy())
    return pd.Series(table[names].to_numpy()[0], names, name=data.id)


def feature_table(
    survey: Survey,
    names: list[str],
    cuts: bool,
    machine: Machine,
    progress: Progress = None,
    rank: RankingStage = first_rankings,
) -> pd.DataFrame:
    """The stage behind `features`."""
    single = None if any(name in shape.NAMES for name in names) else METHODS["gls"]
    objects = Objects(as_magnitudes(survey), None, single, DEFAULT_GRID)
    flag(
        objects.status, objects.n_used < FEWEST_POINTS, f"fewer than {FEWEST_POINTS} usable points"
    )
    values = np.full((len(objects), len(names)), np.nan)
    for rows in objects.batches(progress):
        found: dict[int, dict[str, float]] = {row: {} for row in rows}
        # A ratio of two spreads that are both zero is missing, not an error.
        with np.errstate(divide="ignore", invalid="ignore"):
            if cuts or not all(name in shape.NAMES for name in names):
                found = _thesis_features(objects, rows, names, cuts, machine)
            if single is None and found:
                searches = objects.searches(found)
                shapes = shape.shape_features(searches, rank(searches, machine), machine)
                for own, more in zip(found.values(), shapes, strict=True):
                    own |= more
        for row, own in found.items():
            values[row] = [own[name] for name in names]
    values[np.isinf(values)] = np.nan
    return objects.table(dict(zip(names, values.T, strict=True)))


def _thesis_features(
    objects: Objects, rows: np.ndarray, names: list[str], cuts: bool, machine: Machine
) -> dict[int, dict[str, float]]:
    """For the rows that survive cleaning, whose counts and statuses it updates."""
    survey = objects.survey[objects.fullest[rows]]
    points, folds = clean_points(survey, cuts, machine)
    objects.status[rows], clipped = points.status, survey.points.counts - points.counts
    objects.n_used[rows] -= clipped
    objects.n_dropped[rows] += clipped
    keys = sorted(folds)
    curves, parts = [points.curve(key) for key in keys], []
    if keys and any(name in harmonic_model.NAMES for name in names):
        parts.append(harmonic_model.harmonic_features(curves, machine))
    if any(name in statistics.NAMES for name in names):
        parts.append([statistics.statistics(points.curve(key), folds[key]) for key in keys])
    if keys and any(name in residuals.NAMES for name in names):
        parts.append(
            residuals.residual_features(curves, [folds[k].frequency for k in keys], machine)
        )
    return {
        rows[key]: {name: value for part in parts for name, value in part[place].items()}
        for place, key in enumerate(keys)
    }
