"""Which page the input calls for, and the data that it needs."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.data.arrays import as_count
from aits_jax.data.columns import require_kept
from aits_jax.data.curve import LightCurve
from aits_jax.data.kept import Keep, names_to_keep
from aits_jax.data.paths import PathLike, find_files, holds_results
from aits_jax.data.raw import joined
from aits_jax.data.reading import Columns, Source
from aits_jax.data.results import read_results, units_with
from aits_jax.data.survey import Survey, as_survey
from aits_jax.data.writing import check_destination, whole_or_absent
from aits_jax.errors import InputError, choose
from aits_jax.pipeline.analysis import OneObject, analyze
from aits_jax.pipeline.evidence import has_period
from aits_jax.pipeline.result import Analysis
from aits_jax.pipeline.running import finished_run
from aits_jax.reports.rendering import RANKINGS, ranked, star_page, survey_page

SUFFIXES = (".html", ".htm")
MOST_FOLDS = 500
VERBS = ("analyze", "classify")
NOT_OF_ANALYZE = ("cuts", "columns", "keep")  # among the options that a table records


def report(
    data: Any,
    output: PathLike,
    *,
    results: pd.DataFrame | PathLike | None = None,
    id: Any = None,
    top: int = 24,
    rank: str = "score",
    columns: Columns = None,
    keep: Keep = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> None:
    """Write an HTML page about an Analysis, or about curves or files with `analyze`'s `options`.

    One object, or the one chosen by `id`, gets a star's page. Otherwise the page has a table, a
    period-amplitude diagram and the folds of the `top` objects, ranked by RRab "score" or by "fap".
    `results` is these objects' table from `analyze` or `classify`, or its file, if it exists.
    The columns in `keep`, such as ["ra", "dec"], are shown too.
    """
    top, rank = as_count("top", top, 0, MOST_FOLDS), choose("rank", rank, {k: k for k in RANKINGS})
    options = {name: value for name, value in options.items() if value is not None}
    inputs, curves = [], data.curve if isinstance(data, Analysis) else data
    if not isinstance(curves, LightCurve | Survey):
        inputs = find_files(data)[0]
        curves = [file for file in inputs if not holds_results(file)]
        if results is None:
            results = min(set(inputs) - set(curves), default=None)
    inputs += [Path(results)] if isinstance(results, str | Path) else []
    path = check_destination(output, overwrite, SUFFIXES, inputs)
    table = None if results is None else _checked_results(results)
    stored = {} if table is None else table.attrs.get("options", {})
    keep = names_to_keep(keep or stored.get("keep"))
    if isinstance(curves, list):
        columns = columns or stored.get("columns")
        curves = Source(curves, columns, keep) if curves else Survey.from_curves([])
    else:
        curves = as_survey(curves)
        keep = keep or (list(curves.kept) if table is None else [])
    ids = [id] if id is not None else _first_ids(curves)
    if table is not None:
        options = _options_of(table, options, is_star=len(ids) == 1)

    if len(ids) == 1:
        analysis = data if isinstance(data, Analysis) else _star(curves, ids[0], options)
        page = star_page(analysis, keep, _about(curves, analysis.options))
    else:
        table = ranked(_analyzed(curves, options, progress) if table is None else table, rank)
        require_kept(keep, table)
        best = table[has_period(table)].head(top)
        folded = _with_ids(curves, best.id.tolist()).select(band=options.get("band"))
        if ids:
            _require_same_curves(best, folded)
        page = survey_page(table, best, folded, rank, keep, _about(curves, options) | table.attrs)
    with whole_or_absent(path) as partial:
        partial.write_text(page, encoding="utf-8")


def _star(curves: Survey | Source, id: Any, options: dict[str, Any]) -> Analysis:
    star = _with_ids(curves, [id])
    if not len(star):
        raise InputError(f"no curve has id {id!r}")
    return analyze(OneObject(star), **options)


def _checked_results(results: pd.DataFrame | PathLike) -> pd.DataFrame:
    table = results if isinstance(results, pd.DataFrame) else read_results(results)
    if not {"id", "status", "period", "label", "rrab_score"} <= set(table):
        raise InputError(f"results must be a table from {' or '.join(VERBS)}")
    return table


def _require_same_curves(rows: pd.DataFrame, curves: Survey) -> None:
    """Or they would be folded at other stars' periods. A row counts every band, or only one."""
    summary = curves.summary()
    sizes = (summary.n_used + summary.n_dropped).groupby(summary.id.map(str)).agg(list)
    counted = dict(zip(rows.id.map(str), rows.n_used + rows.n_dropped, strict=True))
    wrong = [star for star, own in sizes.items() if counted[star] not in (sum(own), *own)]
    for star in wrong[:1] if len(sizes) else list(counted)[:1]:
        raise InputError(f"the results are of other curves: id {star} is absent or differs")


def _options_of(table: pd.DataFrame, given: dict[str, Any], is_star: bool) -> dict[str, Any]:
    """A star's page repeats its row's analysis, so it takes that row's options."""
    if not is_star and (unused := given.keys() - {"band", "device"}):
        raise InputError(f"the results are already computed, so {min(unused)} cannot apply")
    stored = table.attrs.get("options", {})
    return {name: value for name, value in stored.items() if name not in NOT_OF_ANALYZE} | given


def _first_ids(curves: Survey | Source) -> list[Any]:
    """Enough of the distinct ids to tell one object from several."""
    if isinstance(curves, Survey):
        return curves.ids.unique().tolist()
    seen: set[Any] = set()
    for rows, _ in curves.pieces():
        seen.update(rows["id"].unique()[:2].cast(pa.large_string()).to_pylist())
        if len(seen) > 1:
            break
    return list(seen)


def _with_ids(curves: Survey | Source, ids: list[Any]) -> Survey:
    texts = pa.array([str(each) for each in ids], pa.large_string())
    if isinstance(curves, Survey):
        return curves[curves.ids.map(str).isin(texts.to_pylist()).to_numpy()]
    parts = []
    for rows, _ in curves.pieces():
        distinct = rows["id"].unique()
        wanted = distinct.filter(pc.is_in(distinct.cast(pa.large_string()), texts))
        parts.append(rows.filter(pc.is_in(rows["id"], wanted)))
    survey = Survey.from_raw(joined(parts), curves.unit)
    survey.time_system = curves.time_system
    return survey


def _analyzed(curves: Survey | Source, options: dict[str, Any], progress: bool) -> pd.DataFrame:
    if isinstance(curves, Survey):
        return analyze(curves, **options)
    with finished_run("analyze", curves, options, progress=progress) as run:
        return pd.concat(run.parts(), ignore_index=True)


def _about(curves: Survey | Source, options: dict[str, Any]) -> dict[str, Any]:
    about = {"options": options, "units": units_with(curves.unit), "columns": curves.columns}
    return about | {"time_system": curves.time_system}
