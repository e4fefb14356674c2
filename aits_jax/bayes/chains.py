"""The compiled sampler: every chain of every curve in a chunk, side by side.

Each cycle picks the mixture component that the chain is in, and takes one step of NumPyro's NUTS
in that component's standard coordinates. Then come a few jumps among independent proposals, each of
which gives a draw. Both moves leave the posterior exactly unchanged. NUTS explores what the mixture
fits badly, and the jumps weigh separate peaks.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpyro.infer import hmc_util

from aits_jax.bayes.keys import key_of
from aits_jax.bayes.mixture import Mixture, per_lane, pick, standard_shape
from aits_jax.bayes.peaks import approximate
from aits_jax.bayes.priors import Prior
from aits_jax.bayes.target import Target, make_target
from aits_jax.compute.batching import Batch
from aits_jax.compute.kernels import LIGHT_OPTIMISATION, Kernel
from aits_jax.inference.space import Constraints, Plan
from aits_jax.models.parameters import Facts

# Standard coordinates need only short paths, and the longest of a chunk sets everyone's pace.
TREE_DEPTH = 2
TARGET_ACCEPTANCE = 0.85
JUMPS = 4  # in each cycle
# Gradients are differences, which are more lanes of one small filter. Any smooth force keeps
# Hamiltonian Monte Carlo exact, so their error costs only a little acceptance.
DIFFERENCE = 1e-5
# In standard coordinates. A path that touches a steep wall then bounces, and is not flung away.
STRONGEST_FORCE = 8.0


class Lengths(NamedTuple):
    chains: int
    warmup: int
    draws: int


class Chains(NamedTuple):
    """Arrays [lane, chain, draw], and the facts that the default priors were scaled to."""

    parameters: dict[str, Any]
    statistics: dict[str, Any]
    facts: Facts


@partial(Kernel, quick_compilation=True, extra=LIGHT_OPTIMISATION)
def sample_chunk(
    batch: Batch,
    constraints: Constraints,
    priors: dict[str, Prior],
    seeds: Array,
    *,
    plan: Plan,
    lengths: Lengths,
) -> Chains:
    target, facts = make_target(batch, constraints, priors, plan)
    keys = jax.vmap(lambda seed: jax.random.split(key_of(seed)), out_axes=1)(seeds)
    mixture, proposal = approximate(target, keys[0])
    warmup, cycles = (-(-count // JUMPS) for count in (lengths.warmup, lengths.draws))
    start_adapting, adapt = hmc_util.dual_averaging()

    def iterate(state: tuple[Array, Any], step: Array) -> tuple[tuple[Array, Any], Any]:
        z, adaptation = state
        own = jax.vmap(lambda key: jax.random.split(jax.random.fold_in(key, step), 4), out_axes=1)
        local_keys, nuts_keys, proposal_keys, jump_keys = own(keys[1])
        warming = step < warmup
        step_size = jnp.exp(jnp.where(warming, adaptation[0], adaptation[1]))
        z, statistics = _nuts_step(target, mixture, z, step_size, local_keys, nuts_keys)
        adapted = adapt(TARGET_ACCEPTANCE - statistics["acceptance_rate"].mean(0), adaptation)
        adaptation = jax.tree.map(partial(jnp.where, warming), adapted, adaptation)
        z, mean, height = _jumps(target, proposal, z, proposal_keys, jump_keys)
        diverging = statistics["diverging"] & (np.arange(JUMPS) == 0)[:, None, None]
        return (z[-1], adaptation), (z, mean, {"diverging": diverging, "lp": height})

    lanes = jnp.zeros(len(seeds))
    adaptation = jax.tree.map(lambda x: x + lanes.astype(x.dtype), start_adapting(jnp.zeros(())))
    start = proposal.draw(keys[1], lengths.chains), adaptation
    record = lax.scan(iterate, start, jnp.arange(warmup + cycles))[1]
    z, mean, statistics = jax.tree.map(
        lambda x: x[warmup:].reshape(-1, *x.shape[2:])[: lengths.draws], record
    )
    parameters = target.values(z.swapaxes(0, 1)) | (
        {"mean": mean} if target.space.plan.fit_mean else {}
    )
    return jax.tree.map(jnp.transpose, Chains(parameters, statistics, facts))


def _nuts_step(
    target: Target, mixture: Mixture, z: Array, step_size: Array, local_keys: Array, keys: Array
) -> tuple[Array, dict[str, Array]]:
    """From points [coordinate, chain, lane].

    The component is drawn given the point, so the point then moves on the posterior times the
    component's share of the mixture.
    """
    size, chains, lanes = z.shape
    normal = per_lane(jax.random.normal, local_keys, (size + 1, chains))
    local = mixture.select(pick(mixture.terms(z), jax.scipy.special.ndtr(normal[0])))
    stencil = DIFFERENCE * np.eye(size + 1)[1:, :, None, None]

    def potential_and_gradient(flat: Array) -> tuple[Array, Array]:
        white = flat.T.reshape(size, 1, chains, lanes) + stencil
        points = local.place(white)
        share = standard_shape(white) / mixture.terms(points).sum(-2)
        potential = -(target.density(points).value + jnp.log(share)).reshape(size + 1, -1)
        gradient = (potential[1:] - potential[0]) / DIFFERENCE
        gradient *= jnp.minimum(STRONGEST_FORCE * lax.rsqrt(sum(x * x for x in gradient)), 1)
        return potential[0], gradient.T

    white, momentum = (x.reshape(size, -1).T for x in (local.whiten(z), normal[1:]))
    kinetic = hmc_util.euclidean_kinetic_energy
    potential = _for_one_chain(jax.make_jaxpr(potential_and_gradient)(white))
    start, leapfrog = hmc_util.velocity_verlet(potential, kinetic)

    def one_chain(white: Array, momentum: Array, step_size: Array, key: Array) -> Any:
        state, masses = start(white, momentum), jnp.ones(size)
        return hmc_util.build_tree(
            leapfrog, kinetic, state, masses, step_size, key, max_tree_depth=TREE_DEPTH
        )

    tree = jax.vmap(one_chain)(
        white,
        momentum,
        jnp.tile(step_size, chains),
        jax.vmap(lambda key: jax.random.split(key, chains), out_axes=1)(keys).ravel(),
    )
    statistics = {
        "diverging": tree.diverging,
        "acceptance_rate": tree.sum_accept_probs / tree.num_proposals,
    }
    statistics = {name: value.reshape(chains, lanes) for name, value in statistics.items()}
    return local.place(tree.z_proposal.T.reshape(z.shape)), statistics


def _for_one_chain(together: Any) -> Callable[[Array], Array]:
    """A potential of one point, which under `vmap` computes every chain's in one filter.

    `vmap` by itself would put the chains on the filter's first axis, where nothing vectorises. A
    batching rule cannot close over traced values, so `together` is a jaxpr and its constants.
    """

    @jax.custom_batching.custom_vmap
    def with_gradient(point: Array, constants: Any) -> tuple[Array, Array]:
        return point[0] * jnp.nan, point * jnp.nan  # only its shapes are ever used

    @with_gradient.def_vmap
    def _(size: int, batched: Any, points: Array, constants: Any) -> Any:
        return tuple(jax.core.eval_jaxpr(together.jaxpr, constants, points)), (True, True)

    potential = jax.custom_vjp(lambda *given: with_gradient(*given)[0])
    potential.defvjp(with_gradient, lambda gradient, cotangent: (cotangent * gradient, None))
    return lambda point: potential(point, list(together.consts))


def _jumps(
    target: Target, proposal: Mixture, z: Array, proposal_keys: Array, keys: Array
) -> tuple[Array, Array, Array]:
    """Independent multiple-try Metropolis: after each jump the point, the mean and the log density.

    Proposals do not depend on the chain, so one pass of the filter serves all the jumps.
    """
    size, chains, lanes = z.shape
    tries = 2 * size - 1
    fresh = proposal.draw(proposal_keys, chains * JUMPS * tries).reshape(size, chains, -1, lanes)
    candidates = jnp.concatenate([z[:, :, None], fresh], axis=2)
    density = target.density(candidates)
    ratio = density.value - jnp.log(proposal.terms(candidates).sum(-2))
    weights = jnp.exp(ratio - ratio.max(1, keepdims=True))
    normal = per_lane(jax.random.normal, keys, (3, chains, JUMPS))
    uniform = jax.scipy.special.ndtr(normal[:2])

    offered = weights[:, 1:].reshape(chains, JUMPS, tries, lanes)
    picked = pick(offered, uniform[0]) + 1 + tries * np.arange(JUMPS)[:, None]
    total, own = offered.sum(2), jnp.take_along_axis(weights, picked, 1)
    index, weight, path = jnp.zeros((chains, lanes), int), weights[:, 0], []
    for jump in range(JUMPS):
        moves = uniform[1, :, jump] * (total[:, jump] - own[:, jump] + weight) < total[:, jump]
        index = jnp.where(moves, picked[:, jump], index)
        weight = jnp.where(moves, own[:, jump], weight)
        path.append(index)
    every = jnp.concatenate([candidates, jnp.stack(density)])
    reached = jnp.moveaxis(jnp.take_along_axis(every, jnp.stack(path, 1)[None], 2), 2, 0)
    height, mean, std = reached[:, size:].swapaxes(0, 1)
    return reached[:, :size], mean + std * normal[2].swapaxes(0, 1), height
