"""Multi-harmonic analysis of variance: the F statistic of a weighted Fourier series.

Every product of two harmonics is a harmonic, so the normal equations need only the weights' trig
sums up to twice the highest order, and the values' up to that order.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compute.batching import capacity_for
from aits_jax.compute.devices import Machine
from aits_jax.compute.elementary import cos_sin
from aits_jax.compute.kernels import Kernel, sweep
from aits_jax.compute.trig_sums import Tile, trig_sums
from aits_jax.spectra.gls import GLS
from aits_jax.spectra.sums import map_tiles, point_tiling
from aits_jax.spectra.tiles import Tiling

HARMONICS = 3
MOST_HARMONICS = 8
# Below this share left of a column, or of the values, float32 sums are not enough.
WELL_CONDITIONED = 0.02
DEPENDENT = 1e-9


class MHAOV(GLS):
    """With one harmonic, a rising function of the generalised Lomb-Scargle power."""

    def __init__(
        self, time: np.ndarray, mag: np.ndarray, magerr: np.ndarray, harmonics: int = HARMONICS
    ) -> None:
        super().__init__(time, mag, magerr)
        self.harmonics = harmonics
        self.scale = (len(time) - 2 * harmonics - 1) / (2 * harmonics)

    def tiling(self, size: int, machine: Machine) -> Tiling:
        return point_tiling(mhaov_tiles, len(self.columns[0]), machine, harmonics=self.harmonics)

    def direct_block(self, frequency: np.ndarray) -> np.ndarray:
        count = len(self.columns[0])
        inputs = self.inputs(capacity_for(count))
        return self.scale * mhaov_direct(inputs, count, frequency, harmonics=self.harmonics)


def _odds(weights: list[Array], values: list[Array]) -> tuple[Array, Array]:
    """Explained over unexplained variance, and the least share left of a column or of the values.

    The sums of harmonics 1, 2... are complex. In the basis exp(2 pi i k f t) the normal matrix is
    Toeplitz, and Levinson's recursion orthogonalises it, as Schwarzenberg-Czerny's does.
    """
    # Each row holds one polynomial's inner products with the powers, and then with the values.
    right = [*(value.conj() for value in values[::-1]), 0 * values[0], *values]
    forward: list[Array] = [1 + 0 * values[0]]
    norm, explained = 1 + 0 * values[0].real, _squared(right[0])
    for order in range(1, len(right)):
        overlap = sum(a * w for a, w in zip(forward, weights, strict=False))
        reflection = jnp.where(norm > DEPENDENT, -overlap / norm, 0)
        mirrored = [reflection * a.conj() for a in forward[::-1]]
        inner = (a + b for a, b in zip(forward, mirrored[1:], strict=False))
        forward = [mirrored[0], *inner, forward[-1]]
        norm = norm * (1 - _squared(reflection))
        projection = sum(a * y for a, y in zip(forward, right[: order + 1], strict=True))
        explained += jnp.where(norm > DEPENDENT, _squared(projection) / norm, 0)
    left = jnp.maximum(1 - explained, 1e-15)
    return explained / left, jnp.minimum(norm, left)


def _squared(z: Any) -> Array:
    return z.real**2 + z.imag**2


def _orders(harmonics: int) -> tuple[np.ndarray, np.ndarray]:
    """The order of each sum, and which of a curve's columns is summed."""
    order = np.r_[1 : 2 * harmonics + 1, 1 : harmonics + 1]
    return order[:, None], np.repeat([1, 2], [2 * harmonics, harmonics])


@Kernel
def mhaov_tiles(
    inputs: Array, first: Array, step: Array, *, width: int, together: int, harmonics: int
) -> Array:
    """The odds on each tile, or -1 where they need direct sums."""
    order, column = _orders(harmonics)

    def tile_odds(columns: Array, first: Array, step: Array) -> Array:
        summed = jax.vmap(partial(trig_sums, tile=Tile(first, step, width)))
        sums = list(summed(order * columns[0], columns[column]))
        odds, share = _odds(sums[: 2 * harmonics], sums[2 * harmonics :])
        return jnp.where(share > WELL_CONDITIONED, odds, -1)

    return map_tiles(tile_odds, inputs, first, step, together and 1)


@Kernel
def mhaov_direct(columns: Array, count: Array, frequency: Array, *, harmonics: int) -> Array:
    order, column = _orders(harmonics)

    def add(sums: Array, row: Array) -> Array:
        return sums + row[column, None] * jnp.stack(cos_sin(order * (row[0] * frequency)))

    cos, sin = sweep(add, jnp.zeros((2, len(order), len(frequency))), columns.T, count, 1)
    sums = list(jax.lax.complex(cos, sin))
    return _odds(sums[: 2 * harmonics], sums[2 * harmonics :])[0]
