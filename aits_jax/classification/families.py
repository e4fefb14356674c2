"""The thesis' families of classifier in scikit-learn, and each one's fit as plain arrays."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import NuSVC
from sklearn.tree import DecisionTreeClassifier

from aits_jax.classification.arrays import Arrays

TREES = 500
STEPS = 3000  # of a network's descent, however many rows there are


class Family(NamedTuple):
    """`make` takes the labels and a seed; `export` takes `members` fits from different seeds."""

    make: Callable[[np.ndarray, int], Any]
    kind: str
    export: Callable[..., Arrays]
    members: int = 1

    def fit(self, x: np.ndarray, y: np.ndarray, seed: int, **parameters: Any) -> list[Any]:
        with warnings.catch_warnings():
            # Networks stop after a set number of steps, which is what keeps them smooth.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return [
                self.make(y, seed + k).set_params(**parameters).fit(x, y)
                for k in range(self.members)
            ]


def _linear(fit: Any) -> Arrays:
    return {"square": np.zeros((fit.coef_.size,) * 2), "linear": fit.coef_[0]}


def _svm(fit: Any) -> Arrays:
    """The kernel (x.v / n + 1)^2 makes the decision a quadratic form."""
    vectors, dual = fit.support_vectors_ / fit.n_features_in_, fit.dual_coef_[0]
    return {"square": (vectors.T * dual) @ vectors, "linear": 2 * dual @ vectors}


def _joined(trees: Sequence[Any], values: Sequence[np.ndarray]) -> Arrays:
    roots, children = np.cumsum([0] + [tree.node_count for tree in trees])[:-1], []
    for root, tree in zip(roots, trees, strict=True):
        pair = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(pair < 0, np.arange(tree.node_count)[:, None], pair))
    return {
        "roots": roots.astype(np.int32),
        "children": np.concatenate(children).astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "value": np.concatenate(values),
    }


def _forest(fit: Any) -> Arrays:
    trees = [each.tree_ for each in getattr(fit, "estimators_", [fit])]
    return _joined(trees, [tree.value[:, 0, 1] / len(trees) for tree in trees])


def _boosting(fit: Any) -> Arrays:
    trees = [each.tree_ for each in fit.estimators_[:, 0]]
    return _joined(trees, [fit.learning_rate * tree.value[:, 0, 0] for tree in trees])


def _adaboost(fit: Any) -> Arrays:
    trees, weights = [each.tree_ for each in fit.estimators_], fit.estimator_weights_
    shares = zip(trees, weights / weights.sum(), strict=False)
    return _joined(trees, [share * tree.value[:, 0].argmax(1) for tree, share in shares])


def _networks(*fits: Any) -> Arrays:
    arrays = {}
    for layer in range(len(fits[0].coefs_)):
        arrays[f"weights{layer}"] = np.stack([fit.coefs_[layer] for fit in fits])
        arrays[f"bias{layer}"] = np.stack([fit.intercepts_[layer][None] for fit in fits])
    return arrays


def _network(sizes: tuple[int, ...], activation: str, rate: float, members: int = 1) -> Family:
    def make(y: np.ndarray, seed: int) -> Any:
        batch = min(len(y), 200)
        epochs = min(max(STEPS * batch // len(y), 20), 500)
        options = {"batch_size": batch, "max_iter": epochs, "n_iter_no_change": epochs}
        return MLPClassifier(
            sizes, activation, alpha=0.02, learning_rate_init=rate, random_state=seed, **options
        )

    return Family(make, f"{activation} network", _networks, members)


FAMILIES = {
    "logistic": Family(
        lambda y, seed: LogisticRegression(C=1e3, max_iter=1000), "quadratic", _linear
    ),
    "lasso": Family(
        lambda y, seed: SGDClassifier(
            "log_loss", penalty="l1", alpha=1e-3, tol=None, max_iter=200, random_state=seed
        ),
        "quadratic",
        _linear,
    ),
    "cart": Family(
        lambda y, seed: DecisionTreeClassifier(min_samples_leaf=7, random_state=seed),
        "votes",
        _forest,
    ),
    "forest": Family(
        lambda y, seed: RandomForestClassifier(TREES, random_state=seed), "votes", _forest
    ),
    "boosting": Family(
        lambda y, seed: GradientBoostingClassifier(
            loss="exponential",
            n_estimators=TREES,
            subsample=0.5,
            max_features="sqrt",
            random_state=seed,
        ),
        "trees",
        _boosting,
    ),
    "adaboost": Family(
        lambda y, seed: AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=6, min_samples_leaf=7, max_features="sqrt"),
            n_estimators=TREES,
            learning_rate=0.5,  # Breiman's weights
            random_state=seed,
        ),
        "votes",
        _adaboost,
    ),
    "svm": Family(
        lambda y, seed: NuSVC(
            nu=min(0.1, y.mean(), 1 - y.mean()), kernel="poly", degree=2, gamma="auto", coef0=1
        ),
        "quadratic",
        _svm,
    ),
    "neural": _network((10,), "logistic", 1e-2),
    "deep": _network((10,) * 5, "relu", 3e-3),
    "networks": _network((48, 48), "relu", 2e-3, members=3),
}
