"""The generalised Lomb-Scargle periodogram, and the spectral window, from trig sums."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.batching import capacity_for
from aits_jax.compute.devices import Machine
from aits_jax.compute.elementary import cos_sin
from aits_jax.compute.kernels import Kernel, sweep
from aits_jax.compute.trig_sums import Tile, trig_sums
from aits_jax.spectra.grid import Grid
from aits_jax.spectra.tiles import Spectrum, Tiling, padded_to, rows_for, width_for

# The sine's and cosine's covariance has determinant 1/4 where phases are spread evenly. Where it is
# far less (a day, under nightly sampling), float32 is not enough and direct sums step in.
WELL_CONDITIONED = 0.02
CACHED_TILES = 4  # vmapped together on a CPU; more would leave its second-level cache


class GLS(Spectrum):
    """The share of the weighted variance that a sinusoid plus a constant explains, from 0 to 1."""

    def __init__(self, time: np.ndarray, mag: np.ndarray, magerr: np.ndarray) -> None:
        weight = (magerr.min() / magerr) ** 2 if magerr[0] else np.ones_like(time)
        weight /= weight.sum()
        value = mag - weight @ mag
        value /= np.sqrt(weight @ value**2)
        self.columns = time - (time[0] + time[-1]) / 2, weight, weight * value

    def tiling(self, size: int, machine: Machine) -> Tiling:
        capacity = capacity_for(len(self.columns[0]))
        width = width_for(3 * capacity)
        return Tiling(
            gls_tiles,
            capacity,
            width,
            rows_for(width),
            (("together", CACHED_TILES if machine.is_cpu else 0),),
        )

    def inputs(self, capacity: int) -> np.ndarray:
        return padded_to(capacity, *self.columns)

    def direct_sums(self, frequency: np.ndarray) -> np.ndarray:
        count = len(self.columns[0])
        return gls_direct(self.inputs(capacity_for(count)), count, frequency)

    def direct_block(self, frequency: np.ndarray) -> np.ndarray:
        return self.direct_sums(frequency)[0]

    def finish(self, tile: np.ndarray, grid: Grid) -> np.ndarray:
        if tile.min() >= 0:
            return tile
        power, doubtful = tile.copy(), np.flatnonzero(tile < 0)
        power[doubtful] = self.direct(grid.at(doubtful))
        return power


class Window(GLS):
    """The power of the sampling alone, |mean of exp(2 pi i f t)|^2."""

    def __init__(self, time: np.ndarray, mag: np.ndarray, magerr: np.ndarray) -> None:
        super().__init__(time, time, np.zeros_like(time))

    def tiling(self, size: int, machine: Machine) -> Tiling:
        tiling = super().tiling(size, machine)
        return tiling._replace(options=(*tiling.options, ("window", True)))

    def direct_block(self, frequency: np.ndarray) -> np.ndarray:
        return self.direct_sums(frequency)[1]


def _explained(cc: Array, ss: Array, cs: Array, yc: Array, ys: Array) -> tuple[Array, Array]:
    """The power, and the determinant it was divided by, from covariances of cosine, sine and y."""
    determinant = cc * ss - cs * cs
    return (ss * yc * yc + cc * ys * ys - 2 * cs * yc * ys) / determinant, determinant


@Kernel
def gls_tiles(
    inputs: Array, first: Array, step: Array, *, width: int, together: int, window: bool = False
) -> Array:
    """The power on each tile, or -1 where it needs direct sums."""

    def tile_power(columns: Array, first: Array, step: Array) -> Array:
        time, weight, weighted = columns
        x, strength = jnp.stack([time, time, 2 * time]), jnp.stack([weighted, weight, weight])
        y, once, twice = jax.vmap(partial(trig_sums, tile=Tile(first, step, width)))(x, strength)
        c, s = once.real, once.imag
        if window:
            return c * c + s * s
        power, determinant = _explained(
            (1 + twice.real) / 2 - c * c,
            (1 - twice.real) / 2 - s * s,
            twice.imag / 2 - c * s,
            y.real,
            y.imag,
        )
        return jnp.where(determinant > WELL_CONDITIONED, jnp.clip(power, 0, 1), -1)

    return lax.map(
        lambda row: tile_power(*row), (inputs, first, step), batch_size=together or len(step)
    )


@Kernel
def gls_direct(columns: Array, count: Array, frequency: Array) -> Array:
    """The GLS power and the window's, [2, frequency]."""
    origin = columns[0, columns[1].argmax()]

    def add(sums: Any, row: Any) -> Any:
        time, weight, weighted = row
        # Phases count from one of the points, so that sums stay exact where all phases agree.
        cos, s = cos_sin((time - origin) * frequency)
        c = cos - 1
        terms = (c, s, c * c, s * s, c * s)
        added = (*(weight * term for term in terms), weighted * c, weighted * s)
        return tuple(total + term for total, term in zip(sums, added, strict=True))

    c, s, cc, ss, cs, yc, ys = sweep(
        add, (jnp.zeros_like(frequency),) * 7, tuple(columns), count, 1
    )
    cc, ss, cs = cc - c * c, ss - s * s, cs - c * s
    power, determinant = _explained(cc, ss, cs, yc, ys)
    # On even sampling the sine or the cosine can vanish, or both.
    trace = cc + ss
    power = jnp.where(determinant > 1e-13 * trace**2, power, (yc * yc + ys * ys) / trace)
    return jnp.stack([jnp.where(trace > 1e-16, jnp.clip(power, 0, 1), 0), (1 + c) ** 2 + s * s])
