"""The harmonic model and a correlated noise, fitted together.

The noise's parameters maximise the restricted likelihood, in which the coefficients are integrated
out. A fit to the residuals would miss the part of the noise that the series has absorbed.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import Batch, Layout, map_curves
from aits_jax.compute.devices import Progress
from aits_jax.compute.kernels import Kernel
from aits_jax.compute.regression import least_squares, products_of, regress
from aits_jax.data.points import OK
from aits_jax.harmonics.design import Form, Terms, design_of, standardise
from aits_jax.inference.fitting import columns_of
from aits_jax.inference.kernel import Solution, fit_group
from aits_jax.inference.space import Constraints, Plan
from aits_jax.inference.task import Task
from aits_jax.models.base import Score
from aits_jax.models.series import Rows, Series, rows_of

BLOCK = 32  # points that are whitened at a time
FLAT = 1e-12  # a prior's precision
# In spans. The mean takes up any slower noise, so that the likelihood would set no limit.
LONGEST_TAU = 2.0
FALSE_ALARM = 0.2


def fit_noise(
    task: Task, terms: Terms, form: Form, progress: Progress = None
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The noise's columns, as from `fit`, and the whitened products that `fit_series` takes."""
    size, plan = 2 * form.harmonics * terms.frequency.shape[1] + 3, task.plan
    blank = np.full(Solution.n_rows(plan), np.nan), np.full((size, size), np.nan)
    rows, products = map_curves(
        lambda batch, own: _fit_noise.launch(batch, own, task.constraints, plan=plan, form=form),
        task.points,
        task.machine,
        terms,
        blank=blank,
        which=np.flatnonzero(task.status == OK),
        layout=Layout(plan.bytes_per_point + 64 * size, 1024 * size * (size + BLOCK)),
        progress=progress,
    )
    return columns_of(task, Solution.unstacked(rows.T, plan)), products


@partial(Kernel, quick_compilation=True)
def _fit_noise(
    batch: Batch, terms: Terms, constraints: Constraints, *, plan: Plan, form: Form
) -> tuple[Array, Array]:
    curves, rows = standardise(batch, terms), rows_of(batch)
    columns = design_of(curves, terms.frequency, form)
    size = columns.shape[1] - 1
    plain = least_squares(products_of(columns * jnp.sqrt(curves.weight)[:, None]), size)
    # Neither of these changes the likelihood, but they keep it accurate and guide its first grid.
    orthonormal = plain.covariance_root().transpose(2, 0, 1) @ columns[:, :size]
    residuals = curves.value - (plain.rows[:, -1].T[:, None] @ orthonormal)[:, 0]

    def restricted(model: Any, series: Series) -> Score:
        both = jnp.concatenate([orthonormal, series.rows.value.T[:, None]], 1)
        products, log_determinant = _whitened_products(model, both, series.rows, series.used)
        found = regress(products, jnp.full((size, 1, 1), FLAT))
        constant = series.n_observed * np.log(2 * np.pi) + size * np.log(FLAT)
        value = -(log_determinant + found.left.T + constant) / 2 - found.occam.sum(0).T
        if {"tau", "frequency"} <= set(plan.free):
            value -= _price_of_oscillation(model, series, size, constraints.max_frequency)
        return Score(value, 0 * value, 0 * value)

    if "tau" in plan.free:
        shortest = jnp.where(rows.gap > 0, rows.gap, np.inf).min(0)
        taus = shortest / 30, LONGEST_TAU * rows.gap.sum(0)
        constraints = constraints._replace(limits={"tau": taus})
    left = batch._replace(value=residuals.T * curves.spread)
    solution = fit_group(left, constraints, plan, restricted)
    fitted = {name: value[None] for name, value in solution.parameters(plan).items()}
    model = plan.model.unchecked(**constraints.fixed | fitted)
    products = _whitened_products(model, columns, rows, batch.counts.max())[0][..., 0]
    return solution.stacked().T, (products * curves.spread**2).T


def _price_of_oscillation(model: Any, series: Series, size: int, max_frequency: Any) -> Array:
    """In log-likelihood: what the best of many frequencies gains by chance, rising from 0 at 0.

    Without it, a few points are explained as an oscillation, and the errors come out too small.
    """
    span, spare = series.rows.gap.sum(0), series.n_observed - size
    by_chance = jnp.log1p(span * max_frequency / FALSE_ALARM) * spare / jnp.maximum(spare - 5, 1)
    return by_chance * jnp.tanh((2 * np.pi * model.frequency * model.tau) ** 2)


def _whitened_products(model: Any, columns: Array, rows: Rows, used: Any) -> tuple[Array, Array]:
    """[column, column, lane, candidate] and ln det C, for parameters [candidate, lane]."""
    lanes = jnp.broadcast_shapes(*map(jnp.shape, jax.tree.leaves(model)))
    size = columns.shape[1]

    def add(index: Array, carry: Any) -> Any:
        belief, products, log_determinant = carry
        block = lax.dynamic_slice_in_dim(columns, index * BLOCK, BLOCK, 2)
        own = jax.tree.map(
            lambda x: lax.dynamic_slice_in_dim(x, index * BLOCK, BLOCK)[:, None], rows
        )
        found = model.whiten(jnp.broadcast_to(block, (*lanes, size, BLOCK)), own, belief)
        return (
            found.belief,
            products + products_of(found.columns),
            log_determinant + found.log_determinant,
        )

    zero = jnp.zeros((size, size, *lanes[::-1])), jnp.zeros(lanes)
    start = model.first_belief((*lanes, size)), *zero
    return lax.fori_loop(0, (used + BLOCK - 1) // BLOCK, add, start)[1:]
