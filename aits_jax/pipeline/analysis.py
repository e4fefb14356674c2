"""The whole chain: period, harmonic model, what correlation it leaves, and class."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aits_jax.classification.classify import class_table
from aits_jax.classification.stored import Classifier
from aits_jax.compute.devices import DeviceLike, Machine, Progress, find_machine
from aits_jax.data.arrays import as_count, as_probability
from aits_jax.data.curve import LightCurve
from aits_jax.data.curve_result import LEADING_COLUMNS
from aits_jax.data.paths import PathLike
from aits_jax.data.points import OK, offsets_of
from aits_jax.data.survey import Survey, as_survey
from aits_jax.harmonics.design import Form
from aits_jax.harmonics.preparing import earliest_times
from aits_jax.inference.diagnostics import against_harmonic_model, against_iar, against_white_noise
from aits_jax.inference.fitting import fit_points
from aits_jax.inference.monte_carlo import DRAWS, TIE, Outcome, Simulation
from aits_jax.pipeline.residuals import Modelled, model_curves
from aits_jax.pipeline.result import Analysis
from aits_jax.search.default import SharedRankings
from aits_jax.search.objects import Objects, fullest_curves
from aits_jax.search.period import Request, period_columns
from aits_jax.spectra.methods import METHODS

OBJECTS_AT_ONCE = 256
MOST_TESTED_POINTS = 20_000  # each test fits the curve up to `draws` times
TOO_LONG_TO_TEST = f"skipped above {MOST_TESTED_POINTS:,} points"


class Options(NamedTuple):
    min_period: Any
    max_period: Any
    fap: float
    harmonics: int
    clip: bool
    jitter: bool | None
    max_frequency: Any
    draws: int
    seed: int
    model: Any
    passband: str | None


class OneObject(NamedTuple):
    """A survey of one object, which is to give an `Analysis` and not a table."""

    bands: Survey


def analyze(
    data: LightCurve | Survey | OneObject,
    *,
    min_period: Any = None,
    max_period: Any = None,
    fap: float = 0.01,
    harmonics: int = 4,
    clip: bool = True,
    jitter: bool | None = None,
    max_frequency: Any = 0.5,
    draws: int = DRAWS,
    seed: int = 0,
    model: Classifier | PathLike | None = None,
    passband: str | None = None,
    band: Any = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Any:
    """Every step for each object. A LightCurve gives an `Analysis`; a Survey, a row per object.

    The columns of `find_period` and `classify` use every band. The fullest band then loses its
    outliers (unless `clip=False`) and gets a `harmonic_fit`. IAR and CIAR are fitted to the
    residuals, or to the curve itself if it is not periodic, and tested with up to `draws`
    simulations; `draws=0` skips the tests. The other options are those verbs' own.
    """
    harmonics = as_count("harmonics", harmonics, 1, 50)
    draws = draws and as_count("draws", draws, 19, 10**6)
    fits = harmonics, clip, jitter, max_frequency, draws, seed
    options = Options(min_period, max_period, fap, *fits, model, passband)
    machine = find_machine(device)
    if isinstance(data, OneObject | LightCurve):
        survey = as_survey(data.bands if isinstance(data, OneObject) else data, band)
        # The tests fit side by side, and one curve would otherwise compile both kernels.
        table, modelled = _analyze(survey, options, machine, side_by_side=draws > 0)
        curve = survey[_fullest(survey)[0]] if isinstance(data, OneObject) else data
        curve.require(table.status.to_numpy())
        row, bands = table.to_dict("records")[0], survey if len(survey) > 1 else None
        return Analysis(curve, row, modelled, options._asdict() | {"band": band}, bands)

    survey = as_survey(data, band)
    number, tables = survey.object_numbers(), []
    order, bounds = np.argsort(number, kind="stable"), offsets_of(np.bincount(number))
    for start in range(0, max(len(bounds) - 1, 1), OBJECTS_AT_ONCE):
        stop = bounds[min(start + OBJECTS_AT_ONCE, len(bounds) - 1)]
        tables.append(_analyze(survey[order[bounds[start] : stop]], options, machine)[0])
        if progress and len(survey):
            progress(stop / len(survey))
    return pd.concat(tables, ignore_index=True).assign(id=survey.ids[order[bounds[:-1]]].array)


def _fullest(survey: Survey) -> np.ndarray:
    return fullest_curves(survey, METHODS["gls"].screen(survey.points))


def _analyze(
    survey: Survey, options: Options, machine: Machine, side_by_side: bool = True
) -> tuple[pd.DataFrame, Modelled]:
    if len(survey):
        _analyze(survey[:0], options, machine)  # a bad option is refused before any work
    with_kept, survey = survey.with_kept, survey.without_kept()
    grid = {"min_period": options.min_period, "max_period": options.max_period, "oversample": None}
    objects, rank = Objects(survey, None, None, grid), SharedRankings()
    request = Request(as_probability("fap", options.fap))
    periods = objects.table(period_columns(objects, request, machine, rank=rank))
    classes = class_table(survey, options.model, options.passband, None, machine, rank=rank)
    chosen = _fullest(survey)
    fullest, epoch = survey[chosen], earliest_times(survey)[chosen]
    fullest = fullest.with_points(replace(fullest.points, status=periods.status.to_numpy(object)))
    modelled = model_curves(fullest, periods, epoch, Form(options.harmonics), options.clip, machine)
    held = {"jitter": options.jitter, "max_frequency": options.max_frequency}

    def fit_table(model: str) -> pd.DataFrame:
        left = modelled.left
        columns = fit_points(left.points, model, machine, side_by_side=side_by_side, **held)
        return left.table(left.points, columns.pop("status"), columns)

    iar, ciar = fit_table("iar"), fit_table("ciar")
    iar_test, ciar_test = _tests(modelled, periods, iar, ciar, held, options, machine)

    steps = {"harmonic fit": modelled.harmonic, "IAR": iar, "CIAR": ciar}
    steps |= {"IAR test": iar_test, "CIAR test": ciar_test, "class": classes}
    parts = [
        periods,
        classes[["rrab_score", "is_rrab", "label", "model"]],
        modelled.harmonic.drop(columns=[*LEADING_COLUMNS, "frequency"]),
        iar.drop(columns=[*LEADING_COLUMNS]).assign(pvalue=iar_test.pvalue).add_prefix("iar_"),
        ciar.drop(columns=[*LEADING_COLUMNS]).assign(pvalue=ciar_test.pvalue).add_prefix("ciar_"),
    ]
    table = pd.concat(parts, axis=1).assign(notes=_notes(periods.status, steps))
    return with_kept(table), modelled


def _tests(
    modelled: Modelled,
    periods: pd.DataFrame,
    iar: pd.DataFrame,
    ciar: pd.DataFrame,
    held: dict[str, Any],
    options: Options,
    machine: Machine,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tables with a `status` and a `pvalue`: IAR against white noise, and CIAR against IAR."""
    too_long = (modelled.left.points.counts > MOST_TESTED_POINTS) & bool(options.draws)
    blank = pd.DataFrame({"status": np.where(too_long, TOO_LONG_TO_TEST, OK), "pvalue": np.nan})
    tested = ~too_long & (iar.status == OK).to_numpy() & bool(options.draws)
    on_residuals, cleaned = modelled.is_residual, modelled.cleaned
    simulation = Simulation(options.draws or DRAWS, options.seed, machine)
    first, second = blank.astype({"status": object}), blank.astype({"status": object})

    def store(table: pd.DataFrame, rows: np.ndarray, found: Outcome) -> None:
        table.loc[rows, "status"], table.loc[rows, "pvalue"] = found.status, found.columns["pvalue"]

    rows = tested & on_residuals
    curves, frequency = cleaned[rows].points, periods.frequency[rows].to_numpy()
    store(first, rows, against_harmonic_model(curves, frequency, options.harmonics, simulation))
    rows = tested & ~on_residuals
    store(first, rows, against_white_noise(cleaned[rows].points, simulation))
    # Where CIAR has gained nothing, every simulation would do as well.
    level = tested & (2 * (ciar.loglik - iar.loglik) < TIE).to_numpy()
    second.loc[level, "pvalue"], tested = 1.0, tested & ~level
    store(second, tested, against_iar(modelled.left[tested].points, iar[tested], held, simulation))
    return first, second


def _notes(status: pd.Series, steps: dict[str, pd.DataFrame]) -> pd.Series:
    """For each object with a period, why a later step gave nothing."""
    statuses = zip(*(table.status for table in steps.values()), strict=True)
    notes = [
        "; ".join(f"{step}: {why}" for step, why in zip(steps, row, strict=True) if why != OK)
        for row in statuses
    ]
    return pd.Series(notes, dtype=status.dtype).where(status == OK, "")
