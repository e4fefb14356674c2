"""From the fit's starting points to a mixture that covers every peak of the posterior."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.bayes.mixture import Mixture, per_lane, roots
from aits_jax.bayes.target import FARTHEST, Target
from aits_jax.compute.newton import Box, maximise
from aits_jax.inference.kernel import in_blocks
from aits_jax.inference.starts import choose_starts

SPARE_COMPONENTS = 2  # copies of the highest peak, which spread out to follow its shape
FLATTEST = 0.25  # curvature, in units
ROUNDS = 10
MOST_POINTS = 2048  # in each round
# Of proposals, this share comes from the wide law, and this one evenly from every component.
WIDE_SHARE, EVEN_SHARE = 0.1, 0.1


def approximate(target: Target, keys: Array) -> tuple[Mixture, Mixture]:
    """A mixture fitted to the posterior, and a more cautious one to propose from."""
    peaks = _laplace(*_climb(target, _starts(target)))
    wide = _wide(target, peaks)
    keys = jax.vmap(lambda key: jax.random.split(key, ROUNDS + 1), out_axes=1)(keys)
    # Copies of one peak must start apart, or they would stay together.
    nudge = per_lane(jax.random.normal, keys[0], peaks.centre.shape[:2]) / 2
    mixture = peaks._replace(centre=peaks.place(nudge)).joined(wide, 0.05)

    def proposal(mixture: Mixture) -> Mixture:
        weight = (1 - EVEN_SHARE) * mixture.weight + EVEN_SHARE / len(mixture.weight)
        return mixture._replace(weight=weight).joined(wide, WIDE_SHARE)

    def refine(mixture: Mixture, keys: Array) -> tuple[Mixture, None]:
        proposing = proposal(mixture)
        z = proposing.draw(keys, min(128 * len(target.axes) ** 2, MOST_POINTS))
        ratio = _log_density(target, z) - jnp.log(proposing.terms(z).sum(1))
        return mixture.refitted(z, jax.nn.softmax(ratio, axis=0)), None

    mixture = lax.scan(refine, mixture, keys[1:])[0]
    return mixture, proposal(mixture)


def _log_density(target: Target, z: Array) -> Array:
    return in_blocks(lambda block: target.density(block).value, z, target.space.plan)


def _starts(target: Target) -> Array:
    """[coordinate, start, lane]: the fit's, ranked by the posterior, and the priors' own centre."""
    space = target.space

    def values_at(x: Array) -> dict[str, Array]:
        scales = {name: space.origin_and_unit(name) for name in space.plan.free}
        decoded = space.decode(x)
        return {name: origin + unit * decoded[name] for name, (origin, unit) in scales.items()}

    def rank(grid: Array) -> Array:
        z = target.encode(values_at(grid))
        # Height times width is about the mass, which does not depend on the coordinates.
        return _log_density(target, z) + jnp.log(target.units(z).prod(0))

    starts, deserving = choose_starts(space, target.series, rank)
    number = np.arange(len(starts) + SPARE_COMPONENTS)[:, None]
    index = jnp.where(number < deserving, number, 0)
    values = values_at(jnp.take_along_axis(starts, index[:, None], 0).swapaxes(0, 1))
    for name, _, (*_, typical), *_ in target.axes:
        if typical is not None:
            name, typical = ("tau", -1 / jnp.log(typical)) if name == "phi" else (name, typical)
            values[name] = values[name].at[-1].set(typical)
    return target.encode(values)


def _climb(target: Target, starts: Array) -> tuple[Array, Array, Array, Array]:
    """Each start's maximum: its height, place, curvature and units, with the starts' axes."""
    size, count, lanes = starts.shape

    def objective(x: Array) -> tuple[Array, Array]:
        value = _log_density(target, x.reshape(size, -1, lanes)).reshape(x.shape[1:])
        return value, jnp.zeros_like(value)

    def units(x: Array) -> Array:
        return target.units(x.reshape(starts.shape)).reshape(size, -1)

    flat = starts.reshape(size, -1)
    reach = FARTHEST + jnp.abs(flat)
    probe = maximise(objective, flat[None], jnp.ones((), int), Box(-reach, reach, units)).probe
    found = probe.value, probe.x, probe.curvature, probe.unit
    return jax.tree.map(lambda x: x.reshape(*x.shape[:-1], count, lanes), found)


def _laplace(height: Array, z: Array, curvature: Array, unit: Array) -> Mixture:
    identity = _diagonal(np.ones(len(z)))
    inverse = roots(curvature + FLATTEST * identity)[1]
    covariance = (inverse[:, :, None] * inverse[:, None]).sum(0)
    # Where the climb ended off a maximum, the coordinates are taken as independent.
    independent = identity / (FLATTEST + jnp.abs(jnp.nan_to_num(curvature, posinf=0, neginf=0)))
    covariance = jnp.where(jnp.isfinite(covariance).all((0, 1)), covariance, independent)
    root, inverse = roots(covariance * unit[:, None] * unit)
    weight = jax.nn.softmax(height + jnp.log(jnp.diagonal(root).prod(-1)), axis=0) + 1e-3
    return Mixture(weight / weight.sum(0), z, root, inverse)


def _wide(target: Target, peaks: Mixture) -> Mixture:
    """One law that reaches across the priors, for whatever the starts have missed."""
    best = peaks.select(peaks.weight.argmax(0)[None])
    has_many_peaks = np.array([bool(axis.parameter.width) for axis in target.axes])
    centre = jnp.where(has_many_peaks[:, None, None], 0, best.centre)
    widths = np.where(has_many_peaks, 1.6, 2.5)
    ones = jnp.ones_like(best.weight)
    return Mixture(ones, centre, ones * _diagonal(widths), ones * _diagonal(1 / widths))


def _diagonal(entries: np.ndarray) -> np.ndarray:
    return np.diag(entries)[..., None, None]
