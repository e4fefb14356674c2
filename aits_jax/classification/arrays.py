"""Fitted predictors as plain arrays, which need no scikit-learn to run."""

from collections.abc import Callable

import numpy as np

Arrays = dict[str, np.ndarray]
ROWS_AT_ONCE = 1024


def quadratic(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    return ((x @ arrays["square"] + arrays["linear"]) * x).sum(1, keepdims=True)


def trees(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """The sum of one leaf of each tree. A leaf's children are itself."""
    # Trees were grown on single precision, and their thresholds lie between such values.
    x, node = x.astype(np.float32), np.tile(arrays["roots"], (len(x), 1))
    for _ in range(len(arrays["value"])):
        right = np.take_along_axis(x, arrays["feature"][node], 1) > arrays["threshold"][node]
        node, before = arrays["children"][node, right.astype(int)], node
        if (node == before).all():
            break
    return arrays["value"][node].sum(1, keepdims=True)


def votes(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """The log odds of `trees` that sum to a share."""
    share = trees(arrays, x)
    return np.log((share + 0.01) / (1.01 - share))


def _network(activation: Callable[[np.ndarray], np.ndarray]) -> Callable[..., np.ndarray]:
    def run(arrays: Arrays, x: np.ndarray) -> np.ndarray:
        """The mean output of the networks on each array's leading axis."""
        for layer in range(len(arrays) // 2):
            x = (activation(x) if layer else x) @ arrays[f"weights{layer}"] + arrays[f"bias{layer}"]
        return x.mean(0)

    return run


def logistic(x: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(x / 2)) / 2


KINDS = {
    "quadratic": quadratic,
    "trees": trees,
    "votes": votes,
    "logistic network": _network(logistic),
    "relu network": _network(lambda x: np.maximum(x, 0)),
}


def evaluate(kind: str, arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """[row, output]."""
    blocks = np.array_split(x, len(x) // ROWS_AT_ONCE + 1)
    return np.concatenate([KINDS[kind](arrays, block) for block in blocks])
