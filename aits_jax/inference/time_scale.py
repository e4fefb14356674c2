"""Whether a fit has measured its time scale: the judgement that sentences and titles share."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

import numpy as np

LARGEST_RELATIVE_ERROR = 0.5  # of a time scale that counts as measured


class TimeScale(Enum):
    MEASURED = auto()
    AT_A_BOUND = auto()
    BELOW_CADENCE = auto()
    BEYOND_SPAN = auto()
    IMPRECISE = auto()


def judge_time_scale(fit: Mapping[str, Any], time: np.ndarray) -> TimeScale:
    """`fit` is a row of `aits.fit` or of a posterior, for a curve with these sorted times."""
    if {"tau", "sigma"} & set(fit.get("bound", "").split()):
        return TimeScale.AT_A_BOUND
    if fit["poorly_constrained"]:
        return TimeScale.BEYOND_SPAN
    if fit["tau"] < typical_gap(time):
        return TimeScale.BELOW_CADENCE
    is_precise = fit["tau_err"] <= LARGEST_RELATIVE_ERROR * fit["tau"]
    return TimeScale.MEASURED if is_precise else TimeScale.IMPRECISE


def typical_gap(time: np.ndarray) -> float:
    return float(np.median(np.diff(np.unique(time))))


def time_scale_text(fit: Mapping[str, Any], time: np.ndarray) -> str:
    """What follows "tau" in a title."""
    value = f"{fit['tau']:.3g} d"
    if fit["tau_err"] == 0:
        return f"fixed at {value}"
    return {
        TimeScale.MEASURED: f"= {fit['tau']:.3g} \N{PLUS-MINUS SIGN} {fit['tau_err']:.2g} d",
        TimeScale.AT_A_BOUND: "not measured (at a bound)",
        TimeScale.BELOW_CADENCE: f"near {value} (below the cadence)",
        TimeScale.BEYOND_SPAN: f"near {value} (long for this span)",
        TimeScale.IMPRECISE: f"near {value} (hardly constrained)",
    }[judge_time_scale(fit, time)]
