"""The compiled fit of one chunk of curves, from raw dates to the optimum and its curvature."""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import Batch, map_groups
from aits_jax.compute.kernels import Kernel
from aits_jax.compute.linear import namespace_of
from aits_jax.compute.newton import Box, Optimum, maximise
from aits_jax.inference.space import Constraints, Plan, Space, standardise
from aits_jax.inference.starts import choose_starts
from aits_jax.models.base import Score
from aits_jax.models.series import Series, rows_of

CACHED_TRIALS = 1024  # as many filters as a CPU's first-level cache holds
UNFINISHED = -1  # as a solution's `converged`
# In log-likelihood, by the number of optional parameters: chance gives more to one curve in twenty.
SIGNIFICANT_GAIN = {1: 1.353, 2: 2.115}


class Solution(NamedTuple):
    """Standardised results, with lanes on the last axis. Derivatives are in search coordinates."""

    x: Any
    at_bound: Any
    curvature: Any
    shift_gradient: Any
    shift: Any
    shift_variance: Any
    loglik: Any
    converged: Any
    centre: Any  # of each band that is scaled
    spread: Any

    @staticmethod
    def n_rows(plan: Plan) -> int:
        n_scales = plan.model.n_bands if plan.model.scales_bands_apart else 1
        return len(plan.free) * (3 + len(plan.free)) + 4 + 2 * n_scales

    def stacked(self) -> Array:
        """As one matrix, because each array that leaves a kernel costs a transfer."""
        return jnp.concatenate([field.reshape(-1, self.x.shape[-1]) for field in self])

    @classmethod
    def unstacked(cls, rows: np.ndarray, plan: Plan) -> "Solution":
        size = len(plan.free)
        square, rest = rows[: size * (3 + size)], rows[size * (3 + size) :]
        blocks = square.reshape(3 + size, size, rows.shape[1])
        centre, spread = rest[4:].reshape(2, len(rest[4:]) // 2, rows.shape[1])
        x, at_bound, curvature, slope = blocks[0], blocks[1] > 0, blocks[2:-1], blocks[-1]
        return cls._make((x, at_bound, curvature, slope, *rest[:4], centre, spread))

    def parameters(self, plan: Plan) -> dict[str, np.ndarray]:
        """The searched parameters, in the caller's units."""
        values = {}
        for (name, own), x in zip(plan.searched.items(), self.x, strict=True):
            origin, unit = own.origin_and_unit(self.centre, self.spread)
            values[name] = origin + unit * own.coordinate.decode(namespace_of(x), x)
        return values


@partial(Kernel, quick_compilation=True)
def fit_chunk(packed: Batch, constraints: Constraints, *, plan: Plan) -> Array:
    def solve(batch: Batch) -> Array:
        return fit_group(batch, constraints, plan).stacked()

    return map_groups(solve, packed, Solution.n_rows(plan))


def fit_group(
    batch: Batch,
    constraints: Constraints,
    plan: Plan,
    likelihood: Callable[[Any, Series], Score] | None = None,
) -> Solution:
    """A `likelihood` of a model and a series is maximised in place of the model's own."""
    rows, scales = standardise(rows_of(batch), plan.model)
    series = Series(rows, batch.counts.max(), plan.stride)
    space = Space(plan, scales, constraints)
    box = space.box()

    def own_score(x: Array, series: Series = series) -> Score:
        dtype = series.rows.value.dtype
        parameters = {name: value.astype(dtype) for name, value in space.decode(x).items()}
        return plan.model.unchecked(**parameters).score(series, plan.fit_mean)

    def score(x: Array) -> Score:
        if likelihood:
            return likelihood(plan.model.unchecked(**space.decode(x)), series)
        return own_score(x)

    def rank(grid: Array) -> Array:
        rough = series.astype(np.float32) if plan.model.ranks_in_float32 else series
        return in_blocks(lambda x: own_score(x, rough).value, grid, plan)

    def objective(x: Array) -> tuple[Array, Array]:
        if not plan.optional:
            return score(x)[:2]
        # Zero is a model of its own, and any other value must earn its place.
        is_used = box.uses_optional(x[:, 0])
        is_affordable = batch.counts >= plan.fewest_points + len(plan.optional)
        price = jnp.where(is_affordable, SIGNIFICANT_GAIN[len(plan.optional)], 1e3)
        value, shift, _ = score(jnp.where(plan.is_optional[:, None, None] & ~is_used, 0, x))
        return value - is_used * price, shift

    optimum = maximise(objective, *choose_starts(space, series, rank), box, constraints.stragglers)
    x, final = _settle_on_bounds(score, optimum, box, plan)
    reported, slope = space.as_reported(x)
    unit = optimum.probe.unit * slope
    return Solution(
        x=reported,
        at_bound=(x <= box.lower) | (x >= box.upper),
        curvature=optimum.probe.curvature / (unit[:, None] * unit),
        shift_gradient=optimum.probe.byproduct_gradient / unit,
        shift=final.shift,
        shift_variance=final.shift_variance,
        loglik=final.value,
        converged=jnp.where(optimum.finished, optimum.converged, UNFINISHED),
        centre=scales.centre,
        spread=scales.spread,
    )


def in_blocks(function: Callable[[Array], Array], points: Array, plan: Plan) -> Array:
    """`function` of points [coordinate, candidate, lane], as many at a time as the cache holds."""
    size, count, lanes = points.shape
    n_blocks = 1 if plan.stride > 1 else ceil(count * lanes / CACHED_TRIALS)
    block = ceil(count / n_blocks)
    points = jnp.pad(points, ((0, 0), (0, -count % block), (0, 0)), mode="edge")
    blocks = points.reshape(size, -1, block, lanes).swapaxes(0, 1)
    return lax.map(function, blocks).reshape(-1, lanes)[:count]


def _settle_on_bounds(
    score: Callable[[Array], Score], optimum: Optimum, box: Box, plan: Plan
) -> tuple[Array, Score]:
    """Move each coordinate in turn to a bound, if that is as good. Newton stops short of those."""
    probe = optimum.probe
    room = jnp.minimum(optimum.x - box.lower, box.upper - optimum.x) / probe.unit
    firm = (jnp.diagonal(probe.curvature).T > 1) & (room > 0.1)
    firm |= plan.is_optional[:, None] & ((optimum.x == 0) | (len(plan.optional) == 1))

    def settle(coordinate: Array, state: tuple[Array, Score]) -> tuple[Array, Score]:
        x = state[0][:, None]
        moved = jnp.concatenate([box.lower[:, None], box.upper[:, None], x], axis=1)
        moving = (jnp.arange(len(x)) == coordinate)[:, None] & ~firm
        trials = jnp.where(moving[:, None], moved, x)
        scores = score(trials)
        choice = (scores.value >= scores.value[-1] - plan.as_good).argmax(0)[None]
        chosen = Score(*(jnp.take_along_axis(column, choice, axis=0)[0] for column in scores))
        return jnp.take_along_axis(trials, choice[None], axis=1)[:, 0], chosen

    # One pass gives the final score. More are needed only if some lane could reach a bound.
    size, blank = len(firm), Score(*[probe.value] * 3)
    return lax.fori_loop(jnp.where(firm.all(), size - 1, 0), size, settle, (optimum.x, blank))
