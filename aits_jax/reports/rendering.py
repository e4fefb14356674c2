"""Results as HTML. The templates escape every value, and a page loads nothing from outside."""

import json
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from io import BytesIO
from itertools import chain
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aits_jax.data.points import OK
from aits_jax.data.results import kept_names
from aits_jax.data.survey import Survey
from aits_jax.data.writing import stamped
from aits_jax.errors import InputError
from aits_jax.pipeline.evidence import without_false_periods
from aits_jax.pipeline.panels import PANELS, layout_of
from aits_jax.pipeline.result import Analysis
from aits_jax.plots.panels import add_legend
from aits_jax.search.objects import fullest_curves
from aits_jax.spectra.folding import Fold, fold_with_other_bands

MOST_ROWS = 5000
IN_FULL = ("period", "period_2", "period_3", "frequency")
# The column, whether its smallest value is the best, and its name in a sentence.
RANKINGS = {
    "score": ("rrab_score", False, "RRab score"),
    "fap": ("log10_fap", True, "false-alarm probability"),
}
TABLE = (
    "id band n_used period log10_fap periodic spurious amplitude label rrab_score iar_tau "
    "iar_tau_err iar_jitter iar_bound iar_pvalue ciar_pvalue status notes"
)
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("aits_jax.reports"),
    autoescape=True,
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)


class Cell(NamedTuple):
    text: str
    number: str | None = None  # in full, to sort by


def star_page(analysis: Analysis, keep: list[str], about: dict[str, Any]) -> str:
    layout = layout_of(analysis)
    wide = {left for left, right in layout if left == right}
    images = {
        name: _image(partial(PANELS[name], analysis), (10.8, 3.2) if name in wide else (5.4, 3.6))
        for name in dict.fromkeys(chain(*layout))
    }
    table = pd.DataFrame([analysis.values])
    kept = kept_names(table, keep)
    row = without_false_periods(table, kept).to_dict("records")[0]
    values = {name: _cell(name, value, kept).text for name, value in row.items()}
    return _render("star.html", about, analysis=analysis, images=images, wide=wide, values=values)


def ranked(table: pd.DataFrame, rank: str) -> pd.DataFrame:
    name, ascending, _ = RANKINGS[rank]
    if name not in table:
        raise InputError(f"these results have no {name} to rank by; it comes from analyze")
    return table.sort_values(name, ascending=ascending, kind="stable")


def survey_page(
    table: pd.DataFrame,
    best: pd.DataFrame,
    curves: Survey,
    rank: str,
    keep: list[str],
    about: dict[str, Any],
) -> str:
    """`table` is ranked, and `curves` holds those of its `best` rows."""
    fullest = curves[fullest_curves(curves, curves.points.status)]
    by_id, folds = {str(curve.id): curve for curve in fullest if len(curve) > 1}, []
    for row in best.itertuples():
        if curve := by_id.get(str(row.id)):
            folded = fold_with_other_bands(curve, curves.select(id=curve.id), 1 / row.period)
            has_legend = len(folded.bands) > 1
            image = _image(partial(_small_fold, folded), (3.5, 2.3), fitted=has_legend)
            band = None if has_legend else curve.band
            folds.append({"row": row, "band": band, "image": image})
    kept = kept_names(table, keep)
    wanted = dict.fromkeys(["id", *kept, *TABLE.split()])
    names = [name for name in wanted if name in table and (table[name] != "").any()]
    shown = without_false_periods(table.head(MOST_ROWS), kept)[names]
    counts = {"objects": len(table), "analysed": (table.status == OK).sum()}
    counts |= {"periodic": table.periodic.sum()} if "periodic" in table else {}
    has_diagram = {"amplitude", "periodic", "label"} <= set(table)
    return _render(
        "survey.html",
        about,
        counts=counts | {"RRab": table.is_rrab.sum()},
        diagram=has_diagram and _image(partial(_period_amplitude_diagram, table), (10.8, 4.8)),
        folds=folds,
        unfolded=len(best) - len(folds),
        names=names,
        rows=[
            list(map(partial(_cell, kept=kept), names, row))
            for row in shown.itertuples(index=False)
        ],
        ranking=RANKINGS[rank][2],
    )


def _period_amplitude_diagram(table: pd.DataFrame, ax: Axes) -> None:
    """The periodic objects of `analyze`'s table, by label."""
    shown = table[table.periodic & (table.amplitude > 0)]
    size = float(np.clip(600 / max(len(shown), 1) ** 0.6, 2, 30))
    for colour, (label, stars) in enumerate(shown.groupby(shown.label.replace("", "unlabelled"))):
        style: dict[str, Any] = {"color": f"C{colour % 10}", "marker": "o^sDv"[colour % 5]}
        name = f"{label} ({len(stars)})"
        ax.scatter(stars.period, stars.amplitude, size, label=name, linewidths=0, **style)
    ax.set(xlabel="period (d)", ylabel="amplitude, peak to trough")
    if len(shown):
        ax.set(xscale="log", yscale="log")
        add_legend(ax, loc="upper left", bbox_to_anchor=(1, 1))


def _small_fold(folded: Fold, ax: Axes) -> None:
    folded.plot(ax).set(title="", xticks=[0, 0.5, 1, 1.5, 2])
    ax.locator_params(axis="y", nbins=4)
    if not ax.get_legend():
        ax.figure.subplots_adjust(0.22, 0.2, 0.96, 0.96)


def _cell(name: str, value: Any, kept: list[str]) -> Cell:
    if pd.isna(value):
        return Cell("")
    if isinstance(value, bool | np.bool_):
        return Cell("yes" if value else "no")
    if isinstance(value, float):
        digits = 10 if name in kept else 8 if name in IN_FULL else 4
        return Cell(f"{value:.{digits}g}", repr(float(value)))
    is_count = isinstance(value, int | np.integer) and name != "id"
    return Cell(str(value), str(value) if is_count else None)


def _image(draw: Callable[[Axes], object], size: tuple[float, float], fitted: bool = True) -> str:
    """A layout that is not `fitted` to its labels takes half the time."""
    figure = Figure(figsize=size, layout="constrained" if fitted else None)
    draw(figure.add_subplot())
    figure.savefig(image := BytesIO(), format="png", dpi=130 if fitted else 100)
    return "data:image/png;base64," + b64encode(image.getvalue()).decode()


def _render(template: str, about: dict[str, Any], **content: Any) -> str:
    script = TEMPLATES.get_template("table.js").render()
    digest = b64encode(sha256(script.encode()).digest()).decode()
    page = TEMPLATES.get_template(template)
    return page.render(about=json.loads(stamped(about)), script=script, digest=digest, **content)
