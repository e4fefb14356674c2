"""The two searches behind the fits: R's own for phi alone, and the core's for the rest."""

from functools import partial
from math import exp, log

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compat.published import Problem, unpacked
from aits_jax.compute.batching import Batch
from aits_jax.compute.brent import minimise
from aits_jax.compute.devices import call_on_cpu
from aits_jax.compute.kernels import Kernel
from aits_jax.errors import InputError
from aits_jax.inference.kernel import Solution, fit_chunk
from aits_jax.inference.planning import make_plan
from aits_jax.inference.space import Constraints
from aits_jax.inference.starts import PEAK_OVERSAMPLING
from aits_jax.models.base import Model
from aits_jax.models.series import Rows
from aits_jax.spectra.grid import MOST_FREQUENCIES

TOLERANCE = 2.0**-13  # that of R's `optimize`: the fourth root of the rounding unit
# Results are given as phi, which a float64 can hold between 1e-300 and 1 - 1e-14.
SHORTEST_TAU, LONGEST_TAU = -1 / log(1e-300), 1e14
HIGHEST_FREQUENCY = 0.5


def brent_search(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Phi and the objective there, for each column of values in the problem."""
    phi, lowest = problem.run(brent_kernel)
    return phi, problem.offset - problem.slope * lowest


@partial(Kernel, quick_compilation=True)
def brent_kernel(
    rows: Rows, numbers: Array, *, model: type[Model], names: tuple[str, ...]
) -> Array:
    series, held = unpacked(rows, numbers, names)

    def objective(phi: Array) -> Array:
        return -model.unchecked(tau=-1 / jnp.log(phi), **held).score(series).value

    zero = series.zero_like(())
    return jnp.stack(minimise(objective, zero, zero + 1, TOLERANCE)).reshape(2, -1)


def global_search(
    model: type[Model],
    held: dict[str, float],
    data: Batch,
    limits: dict[str, tuple[float, float]] | None = None,
    largest_phi: float | None = None,
) -> dict[str, np.ndarray]:
    """The best `phi` and other free parameters for each column of values, within the limits."""
    time, lanes = data.time[: data.counts], data.value.size // len(data.time)
    gaps = time[1:] - time[:-1]
    if not gaps.any():
        raise InputError("the times must not all be equal")
    plan = make_plan(model, held, HIGHEST_FREQUENCY, is_cpu=True)._replace(as_good=0.0)
    if (
        plan.frequency_levels
        and PEAK_OVERSAMPLING * HIGHEST_FREQUENCY * gaps.sum() > MOST_FREQUENCIES
    ):
        raise InputError(f"the times span {gaps.sum():g} units, too many to search: use days")
    taus = (
        min(max(float(gaps[gaps > 0].min()) / 30, SHORTEST_TAU), 1.0),
        LONGEST_TAU if largest_phi is None else -1 / log(largest_phi),
    )
    constraints = Constraints(held, HIGHEST_FREQUENCY, {"tau": taus} | (limits or {}))

    def as_group(column: np.ndarray) -> np.ndarray:
        column = np.reshape(column, (1, len(column), -1))
        return column if column.shape[2] == lanes else column.repeat(lanes, 2)

    group = jax.tree.map(as_group, data._replace(counts=None))
    group = group._replace(counts=np.full((1, lanes), data.counts))
    solution = Solution.unstacked(call_on_cpu(fit_chunk, group, constraints, plan=plan), plan)
    if not np.isfinite(solution.loglik).all():
        raise InputError("the likelihood of these values is not finite: check their scale")
    found = solution.parameters(plan)
    return found | {"phi": np.minimum(np.exp(-1 / found["tau"]), largest_phi or exp(-1e-14))}
