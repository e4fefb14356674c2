"""Each object's RRab score and label, from a shipped model or the user's own."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.classification.features import feature_names, feature_table
from aits_jax.classification.stored import Classifier, read_classifier
from aits_jax.compute.devices import DeviceLike, Machine, Progress, find_machine
from aits_jax.data.curve import LightCurve
from aits_jax.data.curve_result import CurveResult
from aits_jax.data.paths import PathLike
from aits_jax.data.points import OK, flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import InputError, choose
from aits_jax.plots.panels import Axes
from aits_jax.search.default import RankingStage, first_rankings
from aits_jax.spectra.folding import fold

SHIPPED = {name: Path(__file__).with_name("shipped") / f"{name}.npz" for name in ("optical", "ks")}
# Whole words of a band's name. "Kp" is Kepler's, and "Hp" Hipparcos'.
KS = re.compile(r"(?<![a-z])k(s|short)?(mag)?(?![a-z])", re.IGNORECASE)
OTHER_INFRARED = re.compile(
    r"(?<![a-z])([jh](mag)?|(w|i|ch)[1-4]|irac\d?|\d\.\d|f1[1-6]\dw)(?![a-z])", re.IGNORECASE
)
NO_MODEL = "no shipped model is for this band: choose one with passband"


@dataclass(frozen=True, eq=False, repr=False)
class Classification(CurveResult):
    """One row of `classify`'s table."""

    curve: LightCurve
    values: dict[str, Any]

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        shown = fold(self.curve, period=self.period) if self.period > 0 else self.curve
        return shown.plot(ax, **style)

    def _lines(self) -> list[str]:
        return [
            f"{self.label}: score {self.rrab_score:.3f}, period {self.period:.7g} d "
            f"({self.model} model)"
        ]


@cache
def shipped(passband: str) -> Classifier:
    return read_classifier(SHIPPED[passband])


def classify(
    data: LightCurve | Survey,
    model: Classifier | PathLike | None = None,
    *,
    passband: str | None = None,
    cuts: bool | None = None,
    band: Any = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Any:
    """A LightCurve gives a `Classification`; a Survey, a row per object.

    Without a `model` from `train`, a shipped one is picked by `passband` ("optical" or "ks") or
    by the band's name. `cuts` applies the thesis' cuts; by default, if the model's training did.
    """
    table = class_table(
        as_survey(data, band), model, passband, cuts, find_machine(device), progress
    )
    if isinstance(data, Survey):
        return table
    data.require(table.status.to_numpy())
    return Classification(data, table.loc[:, "rrab_score":"model"].to_dict("records")[0])


def class_table(
    survey: Survey,
    model: Classifier | PathLike | None,
    passband: str | None,
    cuts: bool | None,
    machine: Machine,
    progress: Progress = None,
    rank: RankingStage = first_rankings,
) -> pd.DataFrame:
    """The stage behind `classify`."""
    if model is None:
        survey, used = _by_passband(survey, passband)
        models = {name: shipped(name) for name in SHIPPED}
    elif passband is not None:
        raise InputError("passband picks a shipped model; give it or a model, not both")
    else:
        name = "trained" if isinstance(model, Classifier) else Path(model).name
        models = {name: model if isinstance(model, Classifier) else read_classifier(model)}
        used = np.full(survey.object_numbers().max(initial=-1) + 1, name, object)
    about = next(iter(models.values())).about
    names, cuts = (
        feature_names(about["features"]),
        about.get("cuts", False) if cuts is None else cuts,
    )
    table = feature_table(survey.without_kept(), names, cuts, machine, progress, rank)

    score, label = np.full(len(table), np.nan), np.full(len(table), "", object)
    for name, classifier in models.items():
        rows = (table.status == OK).to_numpy() & (used == name)
        score[rows], label[rows] = classifier.predict(
            table.loc[rows, classifier.about["features"]].to_numpy()
        )
    period = 10**table.log_period if "log_period" in table else 1 / table.get("f1", np.nan * score)
    columns = {
        "rrab_score": score,
        "is_rrab": label == about["positive"],
        "label": label.astype(str),
    }
    columns |= {"period": np.asarray(period), "model": used.astype(str)}
    texts = {
        name: pd.Series(columns[name], dtype=table.status.dtype) for name in ("label", "model")
    }
    return survey.with_kept(table.drop(columns=names).assign(**columns | texts))


def _by_passband(survey: Survey, passband: str | None) -> tuple[Survey, np.ndarray]:
    """Each object's bands of the passband in which it has more points, and that passband."""
    number, bands = survey.object_numbers(), survey.bands
    size, points = number.max(initial=-1) + 1, survey.points
    is_ks, other = (
        bands.map({k: bool(rule.search(k)) for k in bands.unique()}).to_numpy(bool)
        for rule in (KS, OTHER_INFRARED)
    )
    counts = [np.bincount(number, points.counts * each, size) for each in (is_ks, ~is_ks & ~other)]
    if passband is None:
        wants_ks = counts[0] > counts[1]
    else:
        wants_ks = np.full(size, choose("passband", passband, SHIPPED) == SHIPPED["ks"])
    suits = np.where(wants_ks[number], is_ks, ~is_ks & ~other)
    if passband is not None:  # the user knows better than the names
        suits |= (np.bincount(number, suits, size) == 0)[number]
    status = points.status.copy()
    flag(status, ~suits, NO_MODEL)
    return survey.with_points(replace(points, status=status)), np.where(
        wants_ks, "ks", "optical"
    ).astype(object)
