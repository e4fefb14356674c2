"""Three ways to sum w_ij K(f lag_ij) over pairs, w being the centred, windowed magnitude kernel.

K is a cosine series, sum_k c_k cos(2 pi k f lag). So the whole periodogram is one trig sum, over
points at k lag_ij of strength c_k w_ij, and takes one FFT (`ckp_pairs`). Long curves have too many
pairs, and factor w instead (`ckp_factored`). `ckp_direct` takes any frequencies.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.elementary import cos_sin, decay
from aits_jax.compute.kernels import Kernel
from aits_jax.compute.trig_sums import Tile, empty_grid, spread, transform, trig_sums

HAMMING = (0.54, 0.46)
BUMP_SPACING = 0.55  # in units of sigma_y; bumps then rebuild the Gaussian to 2e-7


class CKPInputs(NamedTuple):
    """Times from zero and values in units of sigma_y, both padded; K's cosine series."""

    time: Any
    value: Any
    count: Any
    span: Any
    potential: Any
    series: Any
    n_harmonics: Any
    n_bumps: Any


def _n_blocks(curve: CKPInputs, size: int) -> Array:
    return (curve.count * (curve.count - 1) // 2 + size - 1) // size


def _pairs(curve: CKPInputs, block: Array, size: int) -> tuple[Array, Array]:
    """Lag and weight of a block of the pairs i < j; the weight is doubled to count j < i."""
    pair = (block * size + jnp.arange(size)).astype(np.float64)
    later = jnp.floor((1 + jnp.sqrt(1 + 8 * pair)) / 2)
    i, j = (index.astype(np.uint32) for index in (pair - later * (later - 1) / 2, later))
    lag, difference = (
        column.at[j].get(mode="clip") - column.at[i].get(mode="clip")
        for column in (curve.time, curve.value)
    )
    window = HAMMING[0] + HAMMING[1] * cos_sin(lag / (2 * curve.span))[0]
    centred = decay(difference**2 / 2)[0] - curve.potential
    return lag, jnp.where(later < curve.count, 2 * centred * window, 0)


def _diagonal(curve: CKPInputs) -> Array:
    return curve.count * (1 - curve.potential)


@Kernel
def ckp_pairs(curves: CKPInputs, first: Array, step: Array, *, width: int, block: int) -> Array:
    # Loop counts stay outside vmap, which would otherwise copy every grid at every step.
    n_blocks, n_harmonics = _n_blocks(curves, block).max(), curves.n_harmonics.max()

    def tile_power(curve: CKPInputs, first: Array, step: Array) -> Array:
        tile = Tile(first, step, width)

        def add_block(index: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            lag, weight = _pairs(curve, index, block)

            def add_harmonic(k: Array, grid: Array) -> Array:
                coefficient = jnp.where(k <= curve.n_harmonics, curve.series[k], 0)
                return spread(grid, k * lag, coefficient * weight, tile)

            return lax.fori_loop(1, n_harmonics + 1, add_harmonic, state[0]), state[1] + weight

        grid, weights = lax.fori_loop(0, n_blocks, add_block, (empty_grid(tile), jnp.zeros(block)))
        constant = _diagonal(curve) + curve.series[0] * weights.sum()
        return transform(grid, tile).real + constant.astype(np.float32)

    return jax.vmap(tile_power)(curves, first, step)


@Kernel
def ckp_factored(curves: CKPInputs, first: Array, step: Array, *, width: int) -> Array:
    """G is a sum over bumps u of u_i u_j, and the window one over three tapers.

    So each term of the cosine series is a sum of squared trig sums over single points. Bumps are
    centred first, since G and IP would otherwise cancel in float32: that leaves the cross term
    g_i + g_j, where g is the sum of each centred bump times its mean.
    """

    def tile_power(row: tuple[CKPInputs, Array, Array]) -> Array:
        curve, tile = row[0], Tile(*row[1:], width)
        real = jnp.arange(len(curve.time)) < curve.count
        cos, sin = cos_sin(curve.time / (2 * curve.span))
        tapers = real * jnp.stack([1 + 0 * cos, cos, sin]) * np.sqrt(HAMMING)[[0, 1, 1], None]

        def quadratic(left: Array, right: Array | None = None) -> Array:
            """The sum over pairs of left_i right_j W K."""
            sides = [tapers * side for side in (left, right) if side is not None]

            def add_harmonic(k: Array, power: Array) -> Array:
                sums = [jax.vmap(lambda s: trig_sums(k * curve.time, s, tile))(s) for s in sides]
                return power + curve.series[k] * sum((sums[0] * sums[-1].conj()).real)

            constant = curve.series[0] * sides[0].sum(1) @ sides[-1].sum(1)
            return lax.fori_loop(1, curve.n_harmonics + 1, add_harmonic, jnp.full(width, constant))

        def add_bump(index: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            height = (BUMP_SPACING * np.sqrt(2 / np.pi)) ** 0.5
            bump = real * height * decay((curve.value - index * BUMP_SPACING) ** 2)[0]
            mean = bump.sum() / curve.count
            return state[0] + quadratic(bump - mean), state[1] + mean * (bump - mean)

        start = jnp.zeros(width), jnp.zeros_like(curve.time)
        power, cross = lax.fori_loop(0, curve.n_bumps, add_bump, start)
        return power + 2 * quadratic(cross, jnp.ones_like(cross))

    return lax.map(tile_power, (curves, first, step))


@Kernel
def ckp_direct(curve: CKPInputs, sigma_t: Array, frequency: Array, *, block: int = 256) -> Array:
    def add_block(index: Array, total: Array) -> Array:
        lag, weight = _pairs(curve, index, block)
        sin = cos_sin(lag[:, None] * frequency / 2)[1]
        return total + weight @ decay(2 * (sin / sigma_t) ** 2)[0]

    start = jnp.full(len(frequency), _diagonal(curve))
    return lax.fori_loop(0, _n_blocks(curve, block), add_block, start)
