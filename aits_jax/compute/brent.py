"""Brent's bounded minimiser (1973), for many one-dimensional problems at once."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

GOLDEN = (3 - 5**0.5) / 2
ROUNDING = 2.0**-26


class _State(NamedTuple):
    low: Array
    high: Array
    best: Array  # these three are rows of position and value
    second: Array
    third: Array
    step: Array
    earlier_step: Array
    trial: Array
    running: Array


def minimise(
    objective: Callable[[Array], Array], low: Array, high: Array, tolerance: float
) -> tuple[Array, Array]:
    """Each lane's minimum and its value, by the same steps as R's `optimize`."""

    def advance(state: _State) -> _State:
        # One call site, so that one copy of the objective is compiled.
        value = jnp.nan_to_num(objective(state.trial), nan=jnp.finfo(low.dtype).max)
        moved = _propose(_record(state, jnp.stack([state.trial, value])), tolerance)
        return jax.tree.map(lambda new, old: jnp.where(state.running, new, old), moved, state)

    first, zero = low + GOLDEN * (high - low), jnp.zeros_like(low)
    unknown = jnp.stack([first, zero + jnp.inf])
    start = _State(low, high, unknown, unknown, unknown, zero, zero, first, zero == 0)
    best = lax.while_loop(lambda state: state.running.any(), advance, start).best
    return best[0], best[1]


def _record(state: _State, point: Array) -> _State:
    """Narrow the bracket, and keep the three lowest points."""
    fresh = state.best[1] == jnp.inf
    best, second, third = (jnp.where(fresh, point, old) for old in state[2:5])
    is_best = point[1] <= best[1]
    is_second = (point[1] <= second[1]) | (second[0] == best[0])
    is_third = (point[1] <= third[1]) | (third[0] == best[0]) | (third[0] == second[0])
    edge, raises_low = jnp.where(is_best, best[0], point[0]), is_best != (point[0] < best[0])
    return state._replace(
        low=jnp.where(raises_low & ~fresh, edge, state.low),
        high=jnp.where(raises_low | fresh, state.high, edge),
        best=jnp.where(is_best, point, best),
        second=jnp.where(is_best, best, jnp.where(is_second, point, second)),
        third=jnp.where(is_best | is_second, second, jnp.where(is_third, point, third)),
    )


def _propose(state: _State, tolerance: float) -> _State:
    """The vertex of the parabola through the three points if it is safe, else a golden section."""
    (x, at_x), (w, at_w), (v, at_v) = state.best, state.second, state.third
    middle, least = (state.low + state.high) / 2, ROUNDING * jnp.abs(x) + tolerance / 3
    near, far = (x - w) * (at_x - at_v), (x - v) * (at_x - at_w)
    rise, bend = (x - v) * far - (x - w) * near, 2 * (far - near)
    rise, bend = jnp.where(bend > 0, -rise, rise), jnp.abs(bend)
    parabolic = (
        (jnp.abs(state.earlier_step) > least)
        # Two equal points make `bend` zero, but a fused multiply-add would leave rounding there.
        & (w != v)
        & (jnp.abs(rise) < jnp.abs(bend * state.earlier_step / 2))
        & (rise > bend * (state.low - x))
        & (rise < bend * (state.high - x))
    )
    vertex = x + rise / bend
    crowded = (vertex - state.low < 2 * least) | (state.high - vertex < 2 * least)
    inward = jnp.where(x < middle, least, -least)
    larger_part = jnp.where(x < middle, state.high, state.low) - x
    step = jnp.where(parabolic, jnp.where(crowded, inward, rise / bend), GOLDEN * larger_part)
    return state._replace(
        step=step,
        earlier_step=jnp.where(parabolic, state.step, larger_part),
        trial=x + jnp.where(jnp.abs(step) >= least, step, jnp.where(step > 0, least, -least)),
        running=jnp.abs(x - middle) > 2 * least - (state.high - state.low) / 2,
    )
