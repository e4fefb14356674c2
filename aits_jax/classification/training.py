"""From labelled curves to a classifier, with its cross-validated figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.classification.estimators import RRLyraeClassifier, by_threshold
from aits_jax.classification.families import FAMILIES
from aits_jax.classification.features import feature_names, feature_table
from aits_jax.classification.labels import labels_for
from aits_jax.classification.stored import Classifier
from aits_jax.compute.devices import DeviceLike, Progress, find_machine
from aits_jax.data.arrays import as_count
from aits_jax.data.paths import PathLike
from aits_jax.data.points import OK
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import choose
from aits_jax.plots.panels import Figure


@dataclass(frozen=True, eq=False)
class Training:
    """The best family's `classifier`, every family's `metrics`, and the features' `importance`.

    `stars` has each labelled star's status, label, and score from the fold that left it out.
    """

    classifier: Classifier
    metrics: pd.DataFrame
    importance: pd.Series
    stars: pd.DataFrame

    def plot(self) -> Figure:
        from aits_jax.plots.training import plot_training  # which loads matplotlib

        stars, about = self.stars.dropna(subset="score"), self.classifier.about
        sweep = by_threshold((stars.label == about["positive"]).to_numpy(), stars.score)
        return plot_training(about, stars, sweep, self.importance)

    def __repr__(self) -> str:
        used, about = self.stars.status == OK, self.classifier.about
        reasons = "".join(
            f"; {n} {why}" for why, n in self.stars.status[~used].value_counts().items()
        )
        positives = (self.stars.label[used] == about["positive"]).sum()
        return (
            f"{used.sum()} stars, {positives} of them {about['positive']}{reasons}\n\n"
            f"Cross-validated:\n{self.metrics.round(4).to_string()}\n\n"
            f"Most important features:\n{self.importance.head(12).round(3).to_string()}\n\n"
            f"{self.classifier}"
        )


def train(
    survey: Survey,
    labels: PathLike | pd.DataFrame | pd.Series | Mapping[Any, Any],
    *,
    set: str | Sequence[str] = "shape",
    family: str | Sequence[str] = "adaboost",
    positive: Any = "RRab",
    select: int | None = None,
    folds: int = 5,
    cuts: bool = False,
    seed: int = 0,
    band: Any = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Training:
    """Cross-validate each `family` ("all" compares them), and keep the one with the best F1.

    `labels` is a table or file with `id` and `label` columns, or a mapping from ids. Stars without
    a label are left out. `select` keeps that many features, by rank.
    """
    names, wanted = (
        feature_names(set),
        family.split(",") if isinstance(family, str) else list(family),
    )
    wanted = list(FAMILIES) if wanted == ["all"] else [name.strip().lower() for name in wanted]
    for name in wanted:
        choose("family", name, FAMILIES)
    options: dict[str, Any] = {
        "folds": as_count("folds", folds, 2),
        "random_state": as_count("seed", seed, 0),
    }
    options |= {} if select is None else {"select": as_count("select", select, 1, len(names))}
    survey = as_survey(survey, band)
    known = labels_for(survey, labels, str(positive))
    survey = survey[known.notna().to_numpy()]
    table = feature_table(survey, names, cuts, find_machine(device), progress)
    label = known.dropna().groupby(survey.object_numbers()).first().to_numpy()
    used = (table.status == OK).to_numpy()
    fits = {
        name: RRLyraeClassifier(name, str(positive), **options).fit(
            table.loc[used, names], label[used]
        )
        for name in wanted
    }
    metrics = pd.DataFrame(
        {k: fit.metrics_ | {"threshold": fit.threshold_} for k, fit in fits.items()}
    ).T
    best = fits[metrics.f1.idxmax()]
    stars = table[["id", "band", "status"]].assign(label=label, score=np.nan)
    stars.loc[used, "score"] = best.scores_
    importance = pd.Series(best.feature_importances_, names).sort_values(ascending=False)
    classifier = replace(best.classifier_, about=best.classifier_.about | {"cuts": cuts})
    return Training(classifier, metrics, importance, stars)
