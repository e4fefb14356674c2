"""scikit-learn estimators: curves to features, and features to classes."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from aits_jax.classification.arrays import evaluate, logistic
from aits_jax.classification.families import FAMILIES
from aits_jax.classification.features import feature_names, feature_table
from aits_jax.classification.stored import Classifier, standardised
from aits_jax.compute.devices import DeviceLike, find_machine
from aits_jax.data.arrays import as_count
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError, choose

POSITIVE = "RRab"


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """A row of `aits.features` for each LightCurve of a list or Survey; NaN if it is rejected."""

    def __init__(
        self, set: str | Sequence[str] = "thesis", cuts: bool = False, device: DeviceLike = None
    ) -> None:
        self.set, self.cuts, self.device = set, cuts, device

    def fit(self, X: Any, y: Any = None) -> Self:
        self.names_ = feature_names(self.set)
        return self

    def transform(self, X: Any) -> Any:
        survey = (X if isinstance(X, Survey) else Survey.from_curves(X)).numbered()
        names = feature_names(self.set)
        return feature_table(survey, names, self.cuts, find_machine(self.device))[names]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(feature_names(self.set), object)


class RRLyraeClassifier(ClassifierMixin, BaseEstimator):
    """One class against the rest, calibrated and thresholded for the best F1 on `folds` folds.

    `positive` defaults to "RRab", or to the later of two classes. `select` keeps that many
    features, by rank of importance. `parameters` go to the family's scikit-learn estimator.

    After `fit`: `threshold_`, `metrics_`, the held-out `scores_`, `feature_importances_`, and
    `classifier_`, which can be saved and given to `aits.classify`.
    """

    def __init__(
        self,
        family: str = "adaboost",
        positive: Any = None,
        select: int | None = None,
        folds: int = 5,
        parameters: dict[str, Any] | None = None,
        random_state: int = 0,
    ) -> None:
        self.family, self.positive, self.select = family, positive, select
        self.folds, self.parameters, self.random_state = folds, parameters, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows that share a group, such as one star's, stay in one fold."""
        x, y = validate_data(self, X, y, ensure_all_finite="allow-nan", dtype=np.float64)
        check_classification_targets(y)
        family, self.classes_ = choose("family", self.family, FAMILIES), np.unique(y)
        positive, groups = (
            self._positive(),
            np.arange(len(y)) if groups is None else np.asarray(groups),
        )
        truth, folds = y == positive, as_count("folds", self.folds, 2)
        if min(len(np.unique(groups[side])) for side in (truth, ~truth)) < folds:
            raise InputError(
                f"{folds} folds need at least {folds} stars of {positive!r}, and of the rest"
            )

        raw, splitter = (
            np.empty(len(y)),
            StratifiedGroupKFold(folds, shuffle=True, random_state=self.random_state),
        )
        for train, test in splitter.split(x, truth, groups):
            # Features are chosen inside each fold, or the figures would flatter the choice.
            kept, scaling, scorer = self._fit_scorer(x[train], truth[train])
            raw[test] = evaluate(family.kind, scorer, standardised(scaling, x[test][:, kept]))[:, 0]
        platt = LogisticRegression(C=100).fit(raw[:, None], truth)
        calibration = [platt.coef_.item(), platt.intercept_.item()]
        self.scores_ = logistic(calibration[0] * raw + calibration[1])
        self.threshold_, self.metrics_ = _best_threshold(truth, self.scores_)

        self.feature_importances_ = _importances(x, truth, self.random_state)
        self.support_, scaling, scorer = self._fit_scorer(x, truth)
        others, namer = np.unique(y[~truth]), {}
        if len(others) > 1:
            rest = (
                standardised(scaling, x[~truth][:, self.support_]),
                np.searchsorted(others, y[~truth]),
            )
            namer = FAMILIES["networks"].export(*FAMILIES["networks"].fit(*rest, self.random_state))
        names = getattr(self, "feature_names_in_", np.arange(x.shape[1]).astype(str))
        about = {
            "family": self.family,
            "kind": family.kind,
            "features": names[self.support_].tolist(),
        }
        about |= {"positive": positive, "others": others.tolist(), "calibration": calibration}
        about |= {"threshold": self.threshold_, "metrics": self.metrics_}
        self.classifier_ = Classifier(about, scaling, scorer, namer)
        return self

    def _positive(self) -> Any:
        classes = self.classes_.tolist()
        wanted = self.positive
        if wanted is None:
            wanted = (
                classes[-1] if len(classes) == 2 and not isinstance(classes[0], str) else POSITIVE
            )
        if wanted not in classes:
            raise InputError(
                f"no star has the label {wanted!r}. Name the class to score with positive= or "
                f"--positive, among: {', '.join(map(str, classes[:20]))}"
            )
        return classes[classes.index(wanted)]

    def _fit_scorer(self, x: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, Any, Any]:
        kept = np.arange(x.shape[1])
        if self.select is not None:
            ranked = np.argsort(-_importances(x, truth, self.random_state), kind="stable")
            kept = ranked[: as_count("select", self.select, 1, x.shape[1])]
        family, scaling = FAMILIES[self.family.lower()], _scaling(x[:, kept])
        fits = family.fit(
            standardised(scaling, x[:, kept]), truth, self.random_state, **self.parameters or {}
        )
        return kept, scaling, family.export(*fits)

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, ensure_all_finite="allow-nan", dtype=np.float64)
        return x[:, self.support_]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row with no features at all, such as a rejected star's, scores zero."""
        x = self._checked(X)
        score, others = self.classifier_.probabilities(x)
        score[np.isnan(x).all(1)] = 0
        place = self.classes_.tolist().index(self.classifier_.about["positive"])
        return np.insert(others * (1 - score)[:, None], place, score, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """The positive class above `threshold_`, and otherwise the likeliest of the rest."""
        chances = self.predict_proba(X)
        place = self.classes_.tolist().index(self.classifier_.about["positive"])
        chances[:, place] = np.where(chances[:, place] > self.threshold_, 2, -1)
        return self.classes_[chances.argmax(1)]


def _scaling(x: np.ndarray) -> dict[str, np.ndarray]:
    filled = np.where(np.isnan(x).all(0), 0, x)
    low, centre, high = np.nanpercentile(filled, [10, 50, 90], axis=0)
    scale = np.where(high > low, (high - low) / 2.56, np.nanstd(filled, axis=0))
    return {"centre": centre, "scale": np.where(scale > 0, scale, 1)}


def _importances(x: np.ndarray, truth: np.ndarray, seed: int) -> np.ndarray:
    """A forest's Gini gain, so that every family ranks features alike."""
    forest = RandomForestClassifier(100, max_samples=min(len(x), 3000), random_state=seed)
    return forest.fit(standardised(_scaling(x), x), truth).feature_importances_


def by_threshold(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distinct scores, and the precision, recall and F1 of accepting each and all above it."""
    precision, recall, lowest = precision_recall_curve(truth, scores)
    precision, recall = precision[:-1], recall[:-1]
    return lowest, precision, recall, 2 * precision * recall / (precision + recall + 1e-300)


def _best_threshold(truth: np.ndarray, scores: np.ndarray) -> tuple[float, dict[str, float]]:
    lowest, precision, recall, f1 = by_threshold(truth, scores)
    best = int(f1.argmax())
    metrics = {"precision": precision[best], "recall": recall[best], "f1": f1[best]}
    metrics["auc"] = roc_auc_score(truth, scores)
    between = (lowest[best] + (lowest[best - 1] if best else 0)) / 2
    return float(between), {name: float(value) for name, value in metrics.items()}
