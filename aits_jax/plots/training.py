"""How a classifier did on the folds that it had not seen."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from aits_jax.plots.panels import DATA, MODEL, SPECTRUM, add_legend

MOST_FEATURES = 15


def plot_training(
    about: Mapping[str, Any],
    stars: pd.DataFrame,
    by_threshold: Sequence[np.ndarray],
    importance: pd.Series,
) -> Figure:
    """`by_threshold` holds thresholds, and the precision, recall and F1 at each."""
    figure = Figure(figsize=(11, 8), layout="constrained")
    (sweep, roc), (scores, ranks) = figure.subplots(2, 2)
    truth = (stars.label == about["positive"]).to_numpy()

    threshold, *lines = by_threshold
    for name, line, colour in zip(
        ("precision", "recall", "F1"), lines, (SPECTRUM, DATA, MODEL), strict=True
    ):
        sweep.plot(threshold, line, color=colour, label=name)
    sweep.set(xlabel="threshold", title=f"{about['family']}: F1 {about['metrics']['f1']:.3f}")
    roc.plot(*roc_curve(truth, stars.score)[:2], color=SPECTRUM)
    roc.set(
        xlabel="false positive rate", ylabel="recall", title=f"AUC {about['metrics']['auc']:.4f}"
    )
    for name, rows, colour in ((about["positive"], truth, MODEL), ("the rest", ~truth, DATA)):
        scores.hist(
            stars.score[rows],
            np.linspace(0, 1, 26),
            histtype="step",
            log=True,
            color=colour,
            label=f" {name}",
        )
    scores.set(xlabel="score", ylabel="stars")
    for ax in (sweep, scores):
        ax.axvline(about["threshold"], color="grey", linestyle=":")
        add_legend(ax)
    top = importance[:MOST_FEATURES][::-1]
    ranks.barh(top.index, top, color=SPECTRUM)
    ranks.set(xlabel="importance")
    return figure
