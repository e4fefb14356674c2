"""The Kalman filter and smoother, for a state of any size that is observed one value at a time.

Vectors and matrices are tuples of arrays, so that every operation is elementwise and the arrays'
own axes (curves, trial parameters) are what the processor vectorises. Entries that are a plain 0 or
1 cost nothing. Of a symmetric matrix only the lower triangle is read, and the rest may be left out.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from aits_jax.errors import InputError

Vector = Sequence[Any]
Matrix = Sequence[Vector]


class Transition(NamedTuple):
    """Across one gap: state <- matrix @ state + noise, where `noise` is the noise's covariance."""

    matrix: Matrix
    noise: Matrix

    @classmethod
    def stationary(cls, matrix: Matrix, covariance: Matrix) -> "Transition":
        """With the noise that keeps the state's covariance P as it is: P - F P F'.

        That cancels at gaps far shorter than the time scale, where a formula of its own is better.
        """
        if {len(matrix), *map(len, matrix)} != {len(covariance)}:
            raise InputError(
                f"the matrix must be square, and of the covariance's size ({len(covariance)})"
            )
        kept = _sandwich(matrix, covariance)
        return cls(matrix, _lower(len(kept), lambda i, j: covariance[i][j] - kept[i][j]))


class Loading(NamedTuple):
    """A row's value is `weights` @ state. `alone` says of each part whether no other has weight."""

    weights: Vector
    alone: Vector


class Belief(NamedTuple):
    """The state's mean for each data column, and its covariance."""

    means: Sequence[Vector]
    covariance: Matrix


class Innovation(NamedTuple):
    """Each column's prediction error, their variance, and its inverse (zero if unobserved)."""

    errors: Vector
    variance: Array
    weight: Array


class Smoothed(NamedTuple):
    """The process' moments at each row; then C^-1 y and the diagonal of C^-1, for covariance C."""

    mean: Array
    variance: Array
    weighted_value: Array
    precision: Array


def _is_plain(entry: Any, number: int | None = None) -> bool:
    """Whether it is a Python number (this one, if given), and so known while a kernel is traced."""
    return type(entry) in (bool, int, float) and number in (None, entry)


def _sum(terms: Iterable[Any]) -> Any:
    return reduce(add, [term for term in terms if not _is_plain(term, 0)] or [0.0])


def dot(left: Vector, right: Vector) -> Any:
    return _sum(
        b if _is_plain(a, 1) else a if _is_plain(b, 1) else a * b
        for a, b in zip(left, right, strict=True)
        if not (_is_plain(a, 0) or _is_plain(b, 0))
    )


def _lower(size: int, entry: Callable[[int, int], Any]) -> Matrix:
    return tuple(tuple(entry(i, j) for j in range(i + 1)) for i in range(size))


def _times(symmetric: Matrix, vector: Vector) -> Vector:
    return [dot(row, vector) for row in in_full(symmetric)]


def _sandwich(matrix: Matrix, symmetric: Matrix) -> Matrix:
    """F P F'."""
    left = [_times(symmetric, row) for row in matrix]
    return _lower(len(matrix), lambda i, j: dot(left[i], matrix[j]))


def in_full(symmetric: Matrix) -> Matrix:
    indices = range(len(symmetric))
    return [[symmetric[max(i, j)][min(i, j)] for j in indices] for i in indices]


def diagonal(*entries: Any) -> Matrix:
    return _lower(len(entries), lambda i, j: entries[i] if i == j else 0)


def by_band(options: Vector, band: Any) -> Any:
    """The option of each row's band. What all bands share stays as it is."""
    chosen = options[0]
    for index, option in enumerate(options[1:], 1):
        if option is not chosen and not (_is_plain(chosen) and _is_plain(option, chosen)):
            chosen = jnp.where(band == index, option, chosen)
    return chosen


def loading_of(per_band: Matrix, band: Any) -> Loading:
    """From each band's weights, those of each row."""
    weights = [[float(w) if _is_plain(w) else w for w in row] for row in per_band]
    used = [[not _is_plain(w, 0) for w in row] for row in weights]
    alone = [[is_used and sum(row) == 1 for is_used in row] for row in used]
    return Loading._make(
        [by_band(options, band) for options in zip(*rows, strict=True)] for rows in (weights, alone)
    )


def initial_belief(covariance: Matrix, columns: int, zero: Array) -> Belief:
    """Mean zero and this covariance, every entry shaped like `zero`."""
    size = len(covariance)
    entries = _lower(size, lambda i, j: (zero + covariance[i][j]).astype(zero.dtype))
    return Belief(((zero,) * size,) * columns, entries)


def predict(belief: Belief, transition: Transition) -> Belief:
    """m <- F m and P <- F P F' + Q."""
    matrix, noise = transition
    kept = _sandwich(matrix, belief.covariance)
    means = tuple(tuple(dot(row, mean) for row in matrix) for mean in belief.means)
    return Belief(means, _lower(len(kept), lambda i, j: _sum([kept[i][j], noise[i][j]])))


def expected(belief: Belief, loading: Loading) -> tuple[Any, Any]:
    """Mean and variance of the process in the first column."""
    cross = _times(belief.covariance, loading.weights)
    return dot(loading.weights, belief.means[0]), dot(loading.weights, cross)


def correct(
    belief: Belief, loading: Loading, values: Vector, noise: Array, observed: Array
) -> tuple[Belief, Innovation]:
    """Condition on one noisy value per column: m <- m + K e and P <- P - K S K'."""
    weights, alone = loading
    cross = _times(belief.covariance, weights)
    variance = jnp.where(observed, dot(weights, cross) + noise, 1)
    weight = observed.astype(variance.dtype) / variance
    errors = tuple(y - dot(weights, mean) for y, mean in zip(values, belief.means, strict=True))
    means = tuple(
        tuple(part + c * weight * error for part, c in zip(mean, cross, strict=True))
        for mean, error in zip(belief.means, errors, strict=True)
    )
    remaining = jnp.where(observed, noise * weight, 1)

    def entry(i: int, j: int) -> Any:
        # For a part observed alone the subtraction is a product, exact as the noise vanishes.
        before, is_seen = belief.covariance[i][j], alone[i] | alone[j]
        if is_seen is True:
            return before * remaining
        reduced = before - cross[i] * cross[j] * weight
        return reduced if is_seen is False else jnp.where(is_seen, before * remaining, reduced)

    return Belief(means, _lower(len(cross), entry)), Innovation(errors, variance, weight)


def scan(
    step: Callable[..., Any], carry: Any, rows: Any, like: Array, reverse: bool = False
) -> Any:
    """`lax.scan`, but plain numbers in `rows` stay plain, and arrays are broadcast with `like`."""
    leaves, tree = jax.tree.flatten(rows)
    arrays = {
        k: jnp.broadcast_arrays(leaf, like)[0]
        for k, leaf in enumerate(leaves)
        if not _is_plain(leaf)
    }

    def with_plain(carry: Any, row: dict[int, Array]) -> Any:
        entries = [row.get(k, leaf) for k, leaf in enumerate(leaves)]
        return step(carry, jax.tree.unflatten(tree, entries))

    return lax.scan(with_plain, carry, arrays, reverse=reverse)


def propagate(matrices: Matrix, shocks: Vector) -> Vector:
    """Each row's state, from state <- matrix @ state + shock and a start at zero."""

    def step(state: Vector, row: tuple[Matrix, Vector]) -> tuple[Vector, Vector]:
        state = tuple(dot(line, state) + shock for line, shock in zip(*row, strict=True))
        return state, state

    return scan(step, (jnp.zeros(()),) * len(shocks), (matrices, shocks), shocks[0])[1]


def standard_deviation(variance: Any) -> Array:
    """The floor keeps the derivative finite at zero gaps and without noise."""
    return jnp.sqrt(jnp.maximum(variance, 1e-300))


def correlated(covariance: Matrix, normals: Vector) -> Vector:
    """Independent unit `normals`, given this covariance, which may be singular."""
    left, shocks = [list(row) for row in covariance], [0.0] * len(normals)
    for j, normal in enumerate(normals):
        own = normal * standard_deviation(left[j][j])
        inverse = 1 / jnp.where(left[j][j] > 0, left[j][j], 1)
        shocks[j] += own
        for i in range(j + 1, len(normals)):
            slope = left[i][j] * inverse
            shocks[i] += slope * own
            for k in range(j + 1, i + 1):
                left[i][k] -= slope * left[k][j]
    return shocks


def smooth(
    predicted: Belief, innovations: Innovation, matrices: Matrix, weights: Vector
) -> Smoothed:
    """What every row says about each one, from one curve's filter record.

    This is the Bryson-Frazier form, which inverts nothing, so zero gaps and errors are safe.
    """
    size = len(weights)

    def step(later: tuple[Array, Array], row: Any) -> tuple[tuple[Array, Array], Any]:
        belief, (errors, _, weight), matrix, weights = row
        cross = jnp.array(_times(belief.covariance, weights))
        loading, matrix, gain = jnp.array(weights), jnp.array(matrix), cross * weight
        kept = jnp.eye(size) - jnp.outer(gain, loading)
        score = loading * errors[0] * weight + kept.T @ later[0]
        information = jnp.outer(loading, loading) * weight + kept.T @ later[1] @ kept
        smoothed = Smoothed(
            dot(weights, belief.means[0]) + cross @ score,
            dot(weights, list(cross)) - cross @ information @ cross,
            errors[0] * weight - gain @ later[0],
            weight + gain @ later[1] @ gain,
        )
        return (matrix.T @ score, matrix.T @ information @ matrix), smoothed

    nothing = jnp.zeros(size), jnp.zeros((size, size))
    record = predicted, innovations, matrices, weights
    return scan(step, nothing, record, innovations.weight, reverse=True)[1]
