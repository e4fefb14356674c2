"""Spectra that are one plain trig sum: the spectral window, and transforms of other sequences."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import capacity_for
from aits_jax.compute.devices import Machine
from aits_jax.compute.elementary import cos_sin
from aits_jax.compute.kernels import Kernel, sweep
from aits_jax.compute.trig_sums import Tile, trig_sums
from aits_jax.spectra.tiles import Spectrum, Tiling, padded_to, rows_for, width_for

CACHED_TILES = 4  # vmapped together on a CPU; more would leave its second-level cache


class Sums(Spectrum):
    """|sum of strength exp(2 pi i f x)|^2, or the sum's real part if `cosines`."""

    def __init__(self, x: np.ndarray, strength: np.ndarray, cosines: bool = False) -> None:
        self.columns, self.cosines = (x, strength), cosines

    def tiling(self, size: int, machine: Machine) -> Tiling:
        return point_tiling(sum_tiles, len(self.columns[0]), machine, cosines=self.cosines)

    def direct_block(self, frequency: np.ndarray) -> np.ndarray:
        count = len(self.columns[0])
        return sum_direct(self.inputs(capacity_for(count)), count, frequency, cosines=self.cosines)

    def inputs(self, capacity: int) -> np.ndarray:
        return padded_to(capacity, *self.columns)


class Window(Sums):
    """The power of the sampling alone, |mean of exp(2 pi i f t)|^2."""

    def __init__(self, time: np.ndarray, mag: np.ndarray, magerr: np.ndarray) -> None:
        super().__init__(time - (time[0] + time[-1]) / 2, np.full(len(time), 1 / len(time)))


def point_tiling(kernel: Kernel, count: int, machine: Machine, **static: object) -> Tiling:
    """The shape for a kernel that spreads each of `count` points a few times."""
    capacity = capacity_for(count)
    width = width_for(3 * capacity)
    options = static | {"together": CACHED_TILES if machine.is_cpu else 0}
    return Tiling(kernel.launch, capacity, width, rows_for(width), tuple(options.items()))


def map_tiles(
    function: Callable[..., Array], inputs: Array, first: Array, step: Array, together: int
) -> Array:
    return lax.map(
        lambda row: function(*row), (inputs, first, step), batch_size=together or len(step)
    )


def _result(real: Array, imaginary: Array, cosines: bool) -> Array:
    return real if cosines else real * real + imaginary * imaginary


@Kernel
def sum_tiles(
    inputs: Array, first: Array, step: Array, *, width: int, together: int, cosines: bool
) -> Array:
    def tile_sums(columns: Array, first: Array, step: Array) -> Array:
        sums = trig_sums(columns[0], columns[1], Tile(first, step, width))
        return _result(sums.real, sums.imag, cosines)

    return map_tiles(tile_sums, inputs, first, step, together)


@Kernel
def sum_direct(columns: Array, count: Array, frequency: Array, *, cosines: bool) -> Array:
    def add(sums: Array, row: tuple[Array, Array]) -> Array:
        return sums + row[1] * jnp.stack(cos_sin(row[0] * frequency))

    cos, sin = sweep(add, jnp.zeros((2, len(frequency))), tuple(columns), count, 1)
    return _result(cos, sin, cosines)
