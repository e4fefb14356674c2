"""The Kalman filter and smoother for a small state whose first part is observed.

Vectors and matrices are tuples of arrays, so that every operation is elementwise and the arrays'
own axes (curves, trial parameters) are what the processor vectorises.
"""

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

Vector = tuple[Any, ...]
Matrix = tuple[Vector, ...]


class Transition(NamedTuple):
    """Across one gap: state <- matrix @ state + noise with these variances.

    `shared` is the covariance of a two-part state's noise, unless its parts are independent.
    """

    matrix: Matrix
    noise: Vector
    shared: Any = None


class Belief(NamedTuple):
    """The state's mean for each data column, and the lower triangle of its covariance."""

    means: tuple[Vector, ...]
    covariance: Matrix


class Innovation(NamedTuple):
    """Each column's prediction error, their variance, and its inverse (zero if unobserved)."""

    errors: Vector
    variance: Array
    weight: Array


class Smoothed(NamedTuple):
    """The observed part's moments; then C^-1 y and the diagonal of C^-1, for covariance C."""

    mean: Array
    variance: Array
    weighted_value: Array
    precision: Array


def dot(left: Iterable[Any], right: Iterable[Any]) -> Any:
    return reduce(add, (a * b for a, b in zip(left, right, strict=True)))


def initial_belief(variances: Vector, shared: Any, columns: int, zero: Array) -> Belief:
    """Mean zero and a covariance given as a `Transition`'s, every entry shaped like `zero`."""
    between = zero if shared is None else zero + shared
    covariance = tuple((*[between] * i, zero + variance) for i, variance in enumerate(variances))
    return Belief(((zero,) * len(variances),) * columns, covariance)


def predict(belief: Belief, transition: Transition) -> Belief:
    """m <- F m and P <- F P F' + Q."""
    matrix, indices = transition.matrix, range(len(transition.noise))
    full = [[belief.covariance[max(i, j)][min(i, j)] for j in indices] for i in indices]
    left = [[dot(row, column) for column in full] for row in matrix]
    covariance = tuple(
        (*(dot(left[i], matrix[j]) for j in range(i)), dot(left[i], matrix[i]) + noise)
        for i, noise in enumerate(transition.noise)
    )
    if transition.shared is not None:
        covariance = covariance[0], (covariance[1][0] + transition.shared, covariance[1][1])
    return Belief(tuple(tuple(dot(row, m) for row in matrix) for m in belief.means), covariance)


def correct(
    belief: Belief, values: Vector, noise: Array, observed: Array
) -> tuple[Belief, Innovation]:
    """Condition on one noisy value per column: m <- m + K e and P <- P - K S K'."""
    cross = [row[0] for row in belief.covariance]
    variance = jnp.where(observed, cross[0] + noise, 1)
    weight = observed.astype(variance.dtype) / variance
    errors = tuple(value - mean[0] for value, mean in zip(values, belief.means, strict=True))
    means = tuple(
        tuple(part + c * weight * error for part, c in zip(mean, cross, strict=True))
        for mean, error in zip(belief.means, errors, strict=True)
    )
    # For the observed part the subtraction is a product, which stays exact as the noise vanishes.
    remaining = jnp.where(observed, noise * weight, 1)
    covariance = tuple(
        (row[0] * remaining, *(row[j] - cross[i] * cross[j] * weight for j in range(1, i + 1)))
        for i, row in enumerate(belief.covariance)
    )
    return Belief(means, covariance), Innovation(errors, variance, weight)


def propagate(matrices: Matrix, shocks: Vector) -> Vector:
    """Each row's state, from state <- matrix @ state + shock and a start at zero."""

    def step(state: Vector, row: tuple[Matrix, Vector]) -> tuple[Vector, Vector]:
        state = tuple(dot(line, state) + shock for line, shock in zip(*row, strict=True))
        return state, state

    return lax.scan(step, (jnp.zeros(()),) * len(shocks), (matrices, shocks))[1]


def smooth(predicted: Belief, innovations: Innovation, transitions: Transition) -> Smoothed:
    """What every row says about each one, from one curve's filter record.

    This is the Bryson-Frazier form, which inverts nothing, so zero gaps and errors are safe.
    """
    size = len(transitions.noise)
    first = jnp.eye(size)[0]

    def step(later: tuple[Array, Array], row: Any) -> tuple[tuple[Array, Array], Any]:
        belief, innovation, transition = row
        cross = jnp.array([entry[0] for entry in belief.covariance])
        kept = jnp.eye(size) - jnp.outer(cross * innovation.weight, first)
        score = first * innovation.errors[0] * innovation.weight + kept.T @ later[0]
        information = jnp.outer(first, first) * innovation.weight + kept.T @ later[1] @ kept
        gain = cross * innovation.weight
        smoothed = Smoothed(
            belief.means[0][0] + cross @ score,
            cross[0] - cross @ information @ cross,
            innovation.errors[0] * innovation.weight - gain @ later[0],
            innovation.weight + gain @ later[1] @ gain,
        )
        matrix = jnp.array(transition.matrix)
        return (matrix.T @ score, matrix.T @ information @ matrix), smoothed

    nothing = jnp.zeros(size), jnp.zeros((size, size))
    record = jax.tree.map(jnp.asarray, (predicted, innovations, transitions))
    return lax.scan(step, nothing, record, reverse=True)[1]
