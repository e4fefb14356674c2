"""Many small bounded maximisations at once: a trust-region Newton method with restarts.

Each problem is a lane, the last axis of every array. Lanes move through their own starting points
independently inside one loop, so a lane's answer does not depend on its neighbours.

Derivatives are central differences. Their points are more lanes of the objective, so the whole
search compiles one copy of a filter, where automatic second derivatives would compile a far larger
one that runs no faster.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

STEP = 1e-3  # of a coordinate's unit
# A start has converged when its next step promises less than this. A long step that promises
# little may be leaving a plateau, so it has a stricter limit than a short one.
SHORT_STEP, TOLERANCE, PLATEAU_TOLERANCE = 0.02, 1e-4, 2e-6
LARGEST_RADIUS = 4.0
MOST_STEPS = 60  # per start
FIRST_USE = 0.3  # where a search tries an optional coordinate

# Maps points [coordinate, candidate, lane] to values [candidate, lane] and a by-product like them.
Objective = Callable[[Array], tuple[Array, Array]]


class Box(NamedTuple):
    """Bounds [coordinate, lane], and the distance over which the objective is roughly quadratic.

    The objective must be smooth a little beyond the bounds. The `optional` coordinates are the
    exception: all at zero, they make a separate problem, which no search enters or leaves.
    """

    lower: Array
    upper: Array
    unit: Callable[[Array], Array]
    optional: tuple[int, ...] = ()

    def uses_optional(self, x: Array) -> Array:
        """For points [coordinate, ...]."""
        return (x[np.array(self.optional, int)] > 0).any(0)

    def around(self, x: Array) -> "Box":
        """The box of a search that is at `x`."""
        lowest = jnp.where(self.uses_optional(x), 2 * STEP, 0)
        return self._replace(lower=self.with_optional(self.lower, lowest))

    def with_optional(self, x: Array, value: Any) -> Array:
        return jnp.where(np.isin(np.arange(len(x)), self.optional)[:, None], value, x)


class Probe(NamedTuple):
    """The objective around `x`. Derivatives are with respect to x / unit."""

    x: Array
    unit: Array
    value: Array
    gradient: Array
    curvature: Array  # minus the Hessian
    byproduct_gradient: Array


class Optimum(NamedTuple):
    probe: Probe
    x: Array  # the probe's, after a last small step
    converged: Array
    finished: Any = True  # false in a straggler, whose search was cut short


class _Search(NamedTuple):
    start: Array
    steps: Array
    radius: Array
    trial: Array
    promised: Array
    current: Probe
    best: Optimum


def maximise(
    objective: Objective, starts: Array, n_starts: Array, box: Box, stragglers: Any = 0
) -> Optimum:
    """The best maximum from the first `n_starts` of `starts` [start, coordinate, lane].

    If the best leaves the optional coordinates at zero, one more search from there tries them.
    Every step costs all the lanes, so the search ends once only `stragglers` are still going.
    """

    n_searches = n_starts + bool(box.optional)

    def advance(search: _Search) -> _Search:
        own, uses_optional = box.around(search.trial), box.uses_optional(search.trial)
        probe = _probe(objective, search.trial, box)
        fresh = search.steps == 0
        rise = probe.value - search.current.value
        accepted = fresh | (rise > 0)
        current = _where(accepted, probe, search.current)
        moved = jnp.abs((search.trial - search.current.x) / search.current.unit).max(0)
        agreement = rise / search.promised
        radius = jnp.where(agreement > 0.6, jnp.maximum(search.radius, 2 * moved), search.radius)
        radius = jnp.where(agreement > 0.1, jnp.minimum(radius, LARGEST_RADIUS), 0.35 * moved)
        radius = jnp.where(fresh, 1.0, radius)

        step, promised, interior = _newton_step(current, radius, own)
        short = jnp.abs(step).max(0) < SHORT_STEP
        converged = (promised < jnp.where(short, TOLERANCE, PLATEAU_TOLERANCE)) | (radius < 1e-6)
        # Towards an asymptote Newton's steps fall short, and rise by more than they promise.
        stretch = jnp.where(~fresh & ~converged & (agreement > 1.15) & (moved > 0.2), 2.0, 1.0)
        trial = jnp.clip(current.x + stretch * step * current.unit, own.lower, own.upper)
        # Give up on a start that cannot beat the best so far, or that is heading for it.
        best = search.best.probe
        returning = jnp.abs((trial - best.x) / best.unit).max(0) < 0.3
        returning &= uses_optional == box.uses_optional(best.x)
        hopeless = interior & (current.value + 4 * promised + 0.5 < best.value)
        # Optional coordinates seldom pay, and little is lost if a narrow win of theirs is missed.
        hopeless |= uses_optional & (current.value + 2 * promised < best.value)
        hopeless |= returning & (current.value < best.value)
        finished = converged | hopeless | (search.steps >= MOST_STEPS) | jnp.isnan(promised)
        polished = jnp.where(converged & short, trial, current.x)

        running = search.start < n_searches
        improved = running & finished & (current.value > best.value)
        start = search.start + (running & finished)
        following = jnp.take_along_axis(starts, start[None, None], axis=0, mode="clip")[0]
        leader = _where(improved, Optimum(current, polished, converged, None), search.best)
        if box.optional:
            following = jnp.where(
                start < n_starts, following, box.with_optional(leader.x, FIRST_USE)
            )
            start += (start == n_starts) & box.uses_optional(leader.x)
        return _Search(
            start=start,
            steps=jnp.where(finished, 0, search.steps + 1),
            radius=radius,
            trial=jnp.where(finished, following, trial),
            promised=promised,
            current=current,
            best=leader,
        )

    x, zero = starts[0], jnp.zeros(starts.shape[-1])
    nowhere = Probe(x, x * 0 + 1, zero - jnp.inf, x * 0, x[:, None] * x * 0, x * 0)
    count = zero.astype(np.int32)
    search = _Search(
        count, count, zero + 1, x, zero + 1, nowhere, Optimum(nowhere, x, zero > 0, None)
    )
    search = lax.while_loop(lambda s: (s.start < n_searches).sum() > stragglers, advance, search)
    return search.best._replace(finished=search.start >= n_searches)


def _where(condition: Array, chosen: Any, other: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, other)


def _probe(objective: Objective, x: Array, box: Box) -> Probe:
    """Differences along each axis, and along the diagonal of each pair of axes.

    Strongly correlated coordinates need both ends of their diagonal. An optional one does not.
    """
    size, unit = len(x), box.unit(x)
    pairs = list(combinations(range(size), 2))
    diagonals = [(i, j, 1) for i, j in pairs]
    diagonals += [(i, j, -1) for i, j in pairs if not {i, j} & {*box.optional}]
    axes = np.eye(size)
    offsets = [
        np.zeros(size),
        *axes,
        *-axes,
        *(end * (axes[i] + axes[j]) for i, j, end in diagonals),
    ]
    value, byproduct = objective(
        x[:, None] + STEP * np.transpose(offsets)[..., None] * unit[:, None]
    )

    def slope(of: Array) -> Array:
        return (of[1:][:size] - of[1 + size :][:size]) / (2 * STEP)

    fall = (value[0] - value[1:]) / STEP**2
    along = {1: fall[:size], -1: fall[size : 2 * size]}
    terms: dict[tuple[int, int], list[Array]] = {pair: [] for pair in pairs}
    for (i, j, end), both in zip(diagonals, fall[2 * size :], strict=True):
        terms[i, j].append(both - along[end][i] - along[end][j])
    curvature = {(i, i): along[1][i] + along[-1][i] for i in range(size)}
    for (i, j), ends in terms.items():
        curvature[i, j] = curvature[j, i] = (ends[0] + ends[-1]) / 2
    matrix = jnp.array([[curvature[i, j] for j in range(size)] for i in range(size)])
    return Probe(x, unit, value[0], slope(value), matrix, slope(byproduct))


def _newton_step(probe: Probe, radius: Array, box: Box) -> tuple[Array, Array, Array]:
    """A step in units within `radius`, the rise it promises, and whether it is the plain step."""
    identity = np.eye(len(probe.x))[:, :, None]
    at_lower, at_upper = probe.x <= box.lower, probe.x >= box.upper
    # At a point of symmetry, such as zero frequency, only the curvature shows the way up.
    upward = jnp.where(at_lower | ((probe.gradient >= 0) & ~at_upper), 1.0, -1.0)
    convexity = jnp.maximum(-(probe.curvature * identity).sum(1), 0)
    pull = probe.gradient + upward * convexity * radius / 2
    free = ~((at_lower & (pull <= 0)) | (at_upper & (pull >= 0)))
    pull = jnp.where(free, pull, 0)
    matrix = jnp.where(free[:, None] & free, probe.curvature, identity)

    # The plain step and ever more damped ones, solved together; the first that fits is taken.
    damping = np.array([0, 0.01, 0.1, 1])[:, None] * jnp.abs(pull).max(0) / radius
    steps, concave = _solve(matrix[:, :, None] + identity[..., None] * damping, pull[:, None])
    lengths = jnp.abs(steps).max(0)
    step = steps[:, -1]
    for k in (2, 1, 0):
        step = jnp.where(concave[k] & (lengths[k] <= 2 * radius), steps[:, k], step)
    step = step * jnp.minimum(1, radius / jnp.abs(step).max(0))
    bent = (step[:, None] * matrix * step).sum((0, 1))
    rise = (step * pull).sum(0)
    return step, jnp.maximum(rise - bent / 2, rise / 2), concave[0] & (lengths[0] <= radius)


def _solve(matrix: Array, vector: Array) -> tuple[Array, Array]:
    """Gauss-Jordan elimination with pivots made positive, and whether they all were."""
    size = len(matrix)
    vector = jnp.broadcast_to(vector, matrix.shape[1:])
    rows = jnp.concatenate([matrix, vector[:, None]], axis=1)
    concave = jnp.ones(matrix.shape[2:], dtype=bool)
    for i in range(size):
        concave &= rows[i, i] > 0
        scaled = rows[i] / (jnp.abs(rows[i, i]) + 1e-12)
        is_pivot = (np.arange(size) == i)[:, None, None, None]
        rows = jnp.where(is_pivot, scaled, rows - rows[:, i][:, None] * scaled)
    return rows[:, -1], concave
