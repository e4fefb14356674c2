"""The period of each object, the runners-up, and whether there is a period at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.devices import DeviceLike, Machine, Progress, find_machine
from aits_jax.data.arrays import as_count, as_positive, as_probability
from aits_jax.data.curve import LightCurve
from aits_jax.data.curve_result import CurveResult, only_row
from aits_jax.data.points import OK
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import InputError, choose
from aits_jax.plots.panels import Axes
from aits_jax.search.default import RankingStage, default_search, first_rankings
from aits_jax.search.objects import Objects
from aits_jax.search.prewhitening import Second, second_periods
from aits_jax.search.ranker import N_ANSWERS, Ranking
from aits_jax.search.scope import Search
from aits_jax.search.second import describe_second, second_columns
from aits_jax.search.significance import against_red_noise, against_white_noise, log_fap, null_noise
from aits_jax.search.single import single_search
from aits_jax.search.spurious import SIDEREAL_DAY, spurious_cause
from aits_jax.search.surrogates import FEWEST_BLOCKS, block_starts, bootstrap_log_fap
from aits_jax.spectra.folding import Fold, fold
from aits_jax.spectra.methods import METHODS, Method, find_method, refuse_foreign_options
from aits_jax.spectra.periodograms import Periodogram, periodogram

NULLS = {"red": "red noise", "white": "white noise", "bootstrap": "block-bootstrap surrogates"}
DRAWS = 200
SECOND_NOT_SOUGHT = {"multiperiodic": None} | dict.fromkeys(
    ("second_period", "second_period_err", "second_fap", "amplitude_ratio"), np.nan
)


@dataclass(frozen=True, eq=False, repr=False)
class Period(CurveResult):
    """One row of `find_period`'s table. Periods are in days."""

    curve: LightCurve
    options: dict[str, Any]  # of `periodogram`
    null: str
    values: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        if name in SECOND_NOT_SOUGHT:
            return self.values.get(name, SECOND_NOT_SOUGHT[name])
        return super().__getattr__(name)

    @cached_property
    def periodogram(self) -> Periodogram:
        """The periodogram that was searched; after the default search, the CKP."""
        return periodogram(self.curve, **self.options)

    def fold(self) -> Fold:
        return fold(self.curve, self.frequency)

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        return self.fold().plot(ax, **style)

    def _lines(self) -> list[str]:
        fap = f"{self.fap:.2g}" if self.log10_fap > -300 else f"1e{self.log10_fap:.0f}"
        lines = [
            f"Period from {self.n_used} points ({self.n_dropped} dropped)",
            f"period      {self.period:.8g} +- {self.period_err:.2g} d (power {self.power:.3g})"
            if self.periodic
            else f"period      none; best candidate {self.period:.6g} d (power {self.power:.3g})",
            f"periodic    {'yes' if self.periodic else 'no'}: false-alarm probability {fap} "
            f"against {NULLS[self.null]}",
            f"runners-up  {self.period_2:.6g} d ({self.power_2:.3g}), "
            f"{self.period_3:.6g} d ({self.power_3:.3g})",
        ]
        if self.spurious:
            lines.append(f"suspect     of coming from the {self.spurious}")
        if self.multiperiodic is not None:
            lines.append(f"second      {describe_second(self)}")
        return lines


class Request(NamedTuple):
    """The checked options of `find_period`."""

    threshold: float  # of the false-alarm probability
    single: Method | None = None  # one periodogram, in place of the default search
    tune: bool = False
    null: str = "red"
    bootstrap: tuple[float, int, int] = (SIDEREAL_DAY, DRAWS, 0)  # block, draws and seed
    second: bool = False


def find_period(
    data: LightCurve | Survey,
    method: str | None = None,
    *,
    min_period: Any = None,
    max_period: Any = None,
    oversample: float | None = None,
    fap: float = 0.01,
    null: str = "red",
    block: Any = None,
    draws: int | None = None,
    seed: int | None = None,
    second: bool = False,
    tune: bool = False,
    sigma_y: Any = None,
    sigma_t: float | None = None,
    harmonics: int | None = None,
    slot: Any = None,
    band: str | Sequence[str] | None = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Any:
    """Each object's period. A LightCurve gives a `Period`; a Survey, a row per object.

    The default search ("auto") ranks robust fits at many candidates, and combines bands. Any method
    of `periodogram`, whose options these are, instead takes that periodogram's highest peak in the
    fullest band; `tune` then chooses among ten peaks by information potential.

    `periodic` says that the false-alarm probability is below `fap`. The `null` is "red" (a fitted
    IAR plus white noise), "white", or "bootstrap" (`draws` shuffles of blocks of `block` days).
    `second` also seeks a second period, by prewhitening.
    """
    name = "auto" if sigma_y is None and sigma_t is None else "ckp"
    unit = (data if isinstance(data, LightCurve) else as_survey(data)).unit
    name = choose("method", name if method is None else method, {k: k for k in ("auto", *METHODS)})
    own = {"sigma_y": sigma_y, "sigma_t": sigma_t, "harmonics": harmonics, "slot": slot}
    grid = {"min_period": min_period, "max_period": max_period, "oversample": oversample}
    single = None if name == "auto" else find_method(name, unit, **own)
    if single is None:
        refuse_foreign_options(name, (), own)
        if tune:
            raise InputError("tune chooses among one periodogram's peaks; name a method with it")
    threshold, null = as_probability("fap", fap), choose("null", null, {k: k for k in NULLS})
    bootstrap, machine = _bootstrap_options(null, block, draws, seed), find_machine(device)
    objects = Objects(data, band, single, grid)
    request = Request(threshold, single, tune, null, bootstrap, second)
    columns = period_columns(objects, request, machine, progress)
    if isinstance(data, Survey):
        return objects.table(columns)
    data.require(objects.status)
    options = {"method": name if single else "ckp", "device": device} | grid | own
    return Period(data, options, null, only_row(columns))


def period_columns(
    objects: Objects,
    request: Request,
    machine: Machine,
    progress: Progress = None,
    rank: RankingStage = first_rankings,
) -> dict[str, np.ndarray]:
    """The stage behind `find_period`."""
    threshold, single, tune, null, bootstrap, second = request
    answers = np.full((len(Ranking._fields), N_ANSWERS, len(objects)), np.nan)
    log_faps, spurious = np.full(len(objects), np.nan), np.full(len(objects), "", object)
    seconds = np.full((len(objects), len(Second._fields)), np.nan)
    for rows in objects.batches(progress):
        searches = objects.searches(rows)
        if single:
            curves = [objects.survey.points.curve(k) for k in objects.fullest[rows]]
            rankings, red = single_search(searches, curves, single, tune, machine), None
        else:
            rankings, red = default_search(searches, rank(searches, machine), machine)
        log_faps[rows] = _log_faps(null, searches, rankings, red, bootstrap, machine)
        if second:
            seconds[rows] = second_periods(
                searches, [each.frequency[0] for each in rankings], machine
            )
        for row, search, ranking in zip(rows, searches, rankings, strict=True):
            answers[:, : len(ranking.frequency), row] = ranking
            spurious[row] = _suspicion(search, ranking.frequency[0])
    untested = np.isnan(log_faps) & (objects.status == OK)
    objects.status[untested] = f"fewer than {FEWEST_BLOCKS} blocks to shuffle: shorten block"

    columns = _columns(Ranking(*answers), log_faps, threshold, spurious)
    if second:
        columns |= second_columns(seconds, threshold)
        columns["multiperiodic"] &= columns["periodic"]
    return columns


def _suspicion(search: Search, frequency: float) -> str:
    to_edge = min(frequency - search.lowest, search.highest - frequency) * search.curve.span
    return spurious_cause(search.curve.time, frequency) or (
        "range's edge" if to_edge < 0.02 else ""
    )


def _bootstrap_options(null: str, block: Any, draws: Any, seed: Any) -> tuple[float, int, int]:
    if null != "bootstrap" and any(option is not None for option in (block, draws, seed)):
        raise InputError("block, draws and seed are options of null 'bootstrap'")
    return (
        as_positive("block", SIDEREAL_DAY if block is None else block, "d"),
        as_count("draws", DRAWS if draws is None else draws, 50, 10**5),
        as_count("seed", seed or 0, 0),
    )


def _log_faps(
    null: str,
    searches: list[Search],
    rankings: list[Ranking],
    red: list[float] | None,
    bootstrap: tuple[float, int, int],
    machine: Machine,
) -> list[float]:
    """`red` holds the log Bayes factors against red noise, if the search has them already."""
    if null == "bootstrap":
        return [
            bootstrap_log_fap(search, *bootstrap, machine)
            if len(block_starts(search.curve.time, bootstrap[0])) >= FEWEST_BLOCKS
            else np.nan
            for search in searches
        ]
    best = [ranking.frequency[:1] for ranking in rankings]
    if null == "white":
        return list(map(log_fap, against_white_noise(searches, best, machine)))
    if red is None:
        trials = against_red_noise(searches, best, null_noise(searches, machine), machine)
        red = [each.log_factor[0] for each in trials]
    return list(map(log_fap, red))


def _columns(
    answers: Ranking, log_faps: np.ndarray, threshold: float, spurious: np.ndarray
) -> dict[str, np.ndarray]:
    frequency, error, power, probability = answers
    columns = {
        "period": 1 / frequency[0],
        "period_err": error[0] / frequency[0] ** 2,
        "frequency": frequency[0],
        "fap": np.exp(log_faps),
        "log10_fap": log_faps / np.log(10),
        "periodic": log_faps < np.log(threshold),
        "spurious": spurious,
        "power": power[0],
        "probability": probability[0],
    }
    for rank in range(1, N_ANSWERS):
        columns |= {f"period_{rank + 1}": 1 / frequency[rank], f"power_{rank + 1}": power[rank]}
    return columns
