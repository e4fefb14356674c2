"""Tests whose null distribution is simulated, curve by curve."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.devices import Machine, Progress, run_jobs
from aits_jax.data.arrays import as_count
from aits_jax.data.curve import LightCurve
from aits_jax.data.curve_result import CurveResult, only_row
from aits_jax.data.points import OK, Points, flag
from aits_jax.data.survey import Survey
from aits_jax.plots.panels import Axes, plot_null, set_title

DRAWS = 255
ROUND = 64  # curves fitted in one call
POINTS_AT_ONCE = 2**22
TIE = 1e-6
ENOUGH = 20  # draws at or above the observed statistic

# From a generator and a number of draws, that many statistics. Told True, the first is the data's.
Sampler = Callable[[np.random.Generator, int, bool], np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class HypothesisTest(CurveResult):
    """`pvalue` is the chance, under the `null`, of a `statistic` at least this large.

    The statistic is twice a log-likelihood ratio, and `simulated` holds its `draws` under the null.
    """

    curve: LightCurve
    values: dict[str, Any]
    simulated: np.ndarray

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        ax = plot_null(self.simulated, self.statistic, self.null, ax, **style)
        set_title(ax, self.id, self.band, pvalue_text(self.pvalue, self.draws))
        return ax

    def _lines(self) -> list[str]:
        is_least = bool(self.simulated.max() < self.statistic)
        return [
            f"Test of {self.n_used} points against the null: {self.null}",
            f"statistic  {self.statistic:.4g}",
            f"pvalue     {self.pvalue:.3g} from {self.draws} draws"
            + " (the least that these draws can give)" * is_least,
        ]


def is_least_pvalue(pvalue: float, draws: int) -> bool:
    """Whether the data beat every simulation, so that `pvalue` is only an upper limit."""
    return bool(draws and pvalue * (draws + 1) < 1.5)


def pvalue_text(pvalue: float, draws: int) -> str:
    sign = "\N{LESS-THAN OR EQUAL TO}" if is_least_pvalue(pvalue, draws) else "="
    return f"p {sign} {pvalue:.2g}"


class Simulation(NamedTuple):
    """How a null distribution is drawn."""

    draws: Any
    seed: Any
    machine: Machine
    progress: Progress = None


class Outcome(NamedTuple):
    """A test of each curve. Only the draws of the last are kept, for a result of one curve."""

    status: np.ndarray
    columns: dict[str, np.ndarray]
    simulated: np.ndarray

    def result(self, data: LightCurve | Survey, survey: Survey) -> Any:
        if isinstance(data, Survey):
            return survey.table(survey.points, self.status, self.columns)
        data.require(self.status)
        return HypothesisTest(data, only_row(self.columns), self.simulated)


def run_test(
    points: Points,
    status: np.ndarray,
    null: str,
    sampler: Callable[[int], Sampler],
    simulation: Simulation,
) -> Outcome:
    """Every curve starts from the same seed, so that its result does not depend on the others."""
    draws = as_count("draws", simulation.draws, 19, 10**6)
    seed = as_count("seed", simulation.seed, 0)
    statistics, pvalues = np.full((2, len(points)), np.nan)
    counts, simulated = np.zeros(len(points), int), np.empty(0)
    usable = np.flatnonzero(status == OK).tolist()

    def work(index: int) -> tuple[float, float, np.ndarray]:
        at_once = min(max(POINTS_AT_ONCE // points.counts[index], 1), ROUND)
        return _sequential(sampler(index), draws, at_once, seed)

    for done, found in enumerate(run_jobs(work, usable, simulation.machine), 1):
        index = usable[done - 1]
        statistics[index], pvalues[index], simulated = found
        counts[index] = len(simulated)
        if simulation.progress:
            simulation.progress(done / len(usable))
    flag(status, np.isnan(statistics), "the likelihood is not finite")
    pvalues[status != OK] = np.nan
    columns = {"statistic": statistics, "pvalue": pvalues, "draws": counts}
    return Outcome(status, columns | {"null": np.full(len(points), null, object)}, simulated)


def _sequential(
    sample: Sampler, draws: int, at_once: int, seed: int
) -> tuple[float, float, np.ndarray]:
    """Drawing stops once the p-value is plainly large; this estimate of it then stays valid."""
    rng, values = np.random.default_rng(seed), np.empty(0)
    while True:
        values = np.r_[values, sample(rng, at_once, not len(values))][: draws + 1]
        # A draw that failed counts against the data, as does one that ties to within rounding.
        above = np.flatnonzero(~(values[1:] < values[0] - TIE)) + 1
        if len(above) >= ENOUGH:
            return float(values[0]), ENOUGH / int(above[ENOUGH - 1]), values[1:]
        if len(values) > draws:
            return float(values[0]), (1 + len(above)) / len(values), values[1:]
