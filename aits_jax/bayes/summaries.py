"""From draws to the columns of a table."""

from typing import Any

import numpy as np

from aits_jax.bayes.chains import Chains
from aits_jax.bayes.diagnostics import convergence
from aits_jax.inference.estimates import in_column_order, is_poorly_constrained
from aits_jax.inference.task import Task
from aits_jax.models.base import Model

LEVEL = 0.9
ENDS = ("", "_err", "_lo", "_hi")
ONE_SIGMA = 0.6826894921370859


def ordered(named: dict[str, Any], model: type[Model]) -> dict[str, Any]:
    return {name: named[name] for name in in_column_order(named, model)}


def _quantities(task: Task, curves: np.ndarray, parameters: dict[str, Any]) -> dict[str, Any]:
    """Every named quantity: an array [curve, chain, draw], or a number if it is fixed."""
    values = task.constraints.fixed | parameters
    values |= {k: value for k, (value, _) in task.plan.model.unchecked(**values).derived().items()}
    if task.time_dilation is not None:
        values["tau_rest"] = values["tau"] / task.time_dilation[curves, None, None]
    return ordered({k: v for k, v in values.items() if k not in task.unasked}, task.plan.model)


def named_draws(task: Task, curves: np.ndarray, parameters: dict[str, Any]) -> dict[str, Any]:
    """The quantities that vary from draw to draw."""
    found = _quantities(task, curves, parameters)
    return {name: value for name, value in found.items() if np.shape(value)[2:] > (1,)}


def blank_columns(task: Task, sampled: list[str]) -> dict[str, np.ndarray]:
    """A table's columns before any curve is sampled."""
    size = len(task.points)
    names = _quantities(task, np.arange(size), dict.fromkeys(sampled, 0.5))
    floats = [name + end for name in names for end in ENDS] + ["r_hat", "ess_bulk", "ess_tail"]
    return {name: np.full(size, np.nan) for name in floats} | {
        "divergences": np.zeros(size, np.int64),
        "poorly_constrained": np.zeros(size, bool),
        "used_errors": np.zeros(size, bool),
    }


def intervals(draws: np.ndarray, level: float) -> tuple[np.ndarray, ...]:
    """The median, half the central 68%, and the central interval, of draws [..., chain, draw]."""
    shares = (1 + np.array([0, -ONE_SIGMA, ONE_SIGMA, -level, level])) / 2
    flat = np.sort(draws.reshape(*draws.shape[:-2], -1))  # sorted first, it is much quicker
    median, below, above, low, high = np.quantile(flat, shares, axis=-1)
    return median, (above - below) / 2, low, high


def summarise(
    task: Task, curves: np.ndarray, found: Chains, named: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for name, value in _quantities(task, curves, found.parameters).items():
        draws = named.get(name, value + np.zeros((len(curves), 1, 1)))
        columns |= {name + end: x for end, x in zip(ENDS, intervals(draws, LEVEL), strict=True)}
    checks = convergence(np.stack(list(found.parameters.values())))
    return columns | {
        "r_hat": checks["r_hat"].max(0),
        "ess_bulk": checks["ess_bulk"].min(0),
        "ess_tail": checks["ess_tail"].min(0),
        "divergences": found.statistics["diverging"].sum((1, 2)),
        "poorly_constrained": is_poorly_constrained(columns, task.points.spans[curves]),
        "used_errors": task.points.has_errors[curves],
    }
