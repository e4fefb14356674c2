"""The compiled sampler: every chain of every curve in a chunk, side by side.

Each cycle takes one short Hamiltonian step, and then a few jumps among independent proposals, each
of which gives a draw. Both moves leave the posterior exactly unchanged. The step explores what the
mixture fits badly, and the jumps weigh separate peaks.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.bayes.hamiltonian import adapted, hamiltonian_step
from aits_jax.bayes.mixture import Mixture, per_lane, pick
from aits_jax.bayes.peaks import approximate
from aits_jax.bayes.priors import Prior
from aits_jax.bayes.target import Target, make_target
from aits_jax.compute.batching import Batch
from aits_jax.compute.kernels import LIGHT_OPTIMISATION, Kernel
from aits_jax.inference.space import Constraints, Plan
from aits_jax.models.parameters import Facts

JUMPS = 4  # in each cycle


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
    keys = jax.vmap(lambda seed: jax.random.split(jax.random.key(seed)), out_axes=1)(seeds)
    mixture, proposal = approximate(target, keys[0])
    warmup, cycles = (-(-count // JUMPS) for count in (lengths.warmup, lengths.draws))

    def iterate(state: tuple[Array, Array], cycle: Array) -> tuple[tuple[Array, Array], Any]:
        z, step_size = state
        step_keys, proposal_keys, jump_keys = jax.vmap(
            lambda key: jax.random.split(jax.random.fold_in(key, cycle), 3), out_axes=1
        )(keys[1])
        moved = hamiltonian_step(target, mixture, z, step_size, step_keys)
        tuned = adapted(step_size, moved.acceptance, cycle)
        step_size = jnp.where(cycle < warmup, tuned, step_size)
        z, mean, height = _jumps(target, proposal, moved.z, proposal_keys, jump_keys)
        diverging = moved.diverging & (np.arange(JUMPS) == 0)[:, None, None]
        return (z[-1], step_size), (z, mean, {"diverging": diverging, "lp": height})

    start = proposal.draw(keys[1], lengths.chains), jnp.ones(len(seeds))
    record = lax.scan(iterate, start, jnp.arange(warmup + cycles))[1]
    z, mean, statistics = jax.tree.map(
        lambda x: x[warmup:].reshape(-1, *x.shape[2:])[: lengths.draws], record
    )
    parameters = target.values(z.swapaxes(0, 1)) | (
        {"mean": mean} if target.space.plan.fit_mean else {}
    )
    return jax.tree.map(jnp.transpose, Chains(parameters, statistics, facts))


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
