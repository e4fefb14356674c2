"""Tests whose null distribution is simulated, curve by curve."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from aits_jax.compute.devices import Machine, Progress, run_jobs
from aits_jax.data.arrays import as_count
from aits_jax.data.curve import LightCurve
from aits_jax.data.curve_result import CurveResult, only_row
from aits_jax.data.points import OK, flag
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


def run_test(
    data: LightCurve | Survey,
    survey: Survey,
    status: np.ndarray,
    null: str,
    sampler: Callable[[int], Sampler],
    draws: int,
    seed: int,
    machine: Machine,
    progress: Progress,
) -> Any:
    """Every curve starts from the same seed, so that its result does not depend on the others."""
    draws, seed = as_count("draws", draws, 19, 10**6), as_count("seed", seed, 0)
    rows, usable = np.full((3, len(survey)), np.nan), np.flatnonzero(status == OK)

    def work(index: int) -> tuple[float, float, np.ndarray]:
        at_once = min(max(POINTS_AT_ONCE // survey.points.counts[index], 1), ROUND)
        return _sequential(sampler(index), draws, at_once, seed)

    for done, found in enumerate(run_jobs(work, usable.tolist(), machine), 1):
        statistic, pvalue, simulated = found
        rows[:, usable[done - 1]] = statistic, pvalue, len(simulated)
        if progress:
            progress(done / len(usable))
    flag(status, np.isnan(rows[0]), "the likelihood is not finite")
    columns = {"statistic": rows[0], "pvalue": np.where(status == OK, rows[1], np.nan)}
    columns |= {
        "draws": np.nan_to_num(rows[2]).astype(int),
        "null": np.full(len(survey), null, object),
    }
    if isinstance(data, LightCurve):
        data.require(status)
        return HypothesisTest(data, only_row(columns), simulated)
    return survey.table(survey.points, status, columns)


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
