"""The generalised and classical Lomb-Scargle periodograms, from trig sums."""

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
from aits_jax.spectra.sums import map_tiles, point_tiling
from aits_jax.spectra.tiles import Spectrum, Tiling, padded_to

# The sine's and cosine's covariance has determinant 1/4 where phases are spread evenly. Where it is
# far less (a day, under nightly sampling), float32 is not enough and direct sums step in.
WELL_CONDITIONED = 0.02


class GLS(Spectrum):
    """The share of the weighted variance that a sinusoid plus a constant explains, from 0 to 1."""

    floating = True
    may_need_direct = True

    def __init__(self, time: np.ndarray, mag: np.ndarray, magerr: np.ndarray) -> None:
        weight = (magerr.min() / magerr) ** 2 if magerr[0] else np.ones_like(time)
        weight /= weight.sum()
        value = mag - weight @ mag
        value /= np.sqrt(weight @ value**2)
        self.columns = time - (time[0] + time[-1]) / 2, weight, weight * value

    def tiling(self, size: int, machine: Machine) -> Tiling:
        return point_tiling(gls_tiles, len(self.columns[0]), machine, floating=self.floating)

    def inputs(self, capacity: int) -> np.ndarray:
        return padded_to(capacity, *self.columns)

    def direct_block(self, frequency: np.ndarray) -> np.ndarray:
        count = len(self.columns[0])
        return gls_direct(
            self.inputs(capacity_for(count)), count, frequency, floating=self.floating
        )


class LombScargle(GLS):
    """The classical periodogram: no weights, and the sample mean in place of a fitted constant."""

    floating = False

    def __init__(self, time: np.ndarray, mag: np.ndarray, magerr: np.ndarray) -> None:
        super().__init__(time, mag, np.zeros_like(time))


def _explained(cc: Array, ss: Array, cs: Array, yc: Array, ys: Array) -> tuple[Array, Array]:
    """The power, and the determinant it was divided by, from covariances of cosine, sine and y."""
    determinant = cc * ss - cs * cs
    return (ss * yc * yc + cc * ys * ys - 2 * cs * yc * ys) / determinant, determinant


@Kernel
def gls_tiles(
    inputs: Array, first: Array, step: Array, *, width: int, together: int, floating: bool
) -> Array:
    """The power on each tile, or -1 where it needs direct sums."""

    def tile_power(columns: Array, first: Array, step: Array) -> Array:
        time, weight, weighted = columns
        x, strength = jnp.stack([time, time, 2 * time]), jnp.stack([weighted, weight, weight])
        y, once, twice = jax.vmap(partial(trig_sums, tile=Tile(first, step, width)))(x, strength)
        c, s = floating * once.real, floating * once.imag
        power, determinant = _explained(
            (1 + twice.real) / 2 - c * c,
            (1 - twice.real) / 2 - s * s,
            twice.imag / 2 - c * s,
            y.real,
            y.imag,
        )
        return jnp.where(determinant > WELL_CONDITIONED, jnp.clip(power, 0, 1), -1)

    return map_tiles(tile_power, inputs, first, step, together)


@Kernel
def gls_direct(columns: Array, count: Array, frequency: Array, *, floating: bool) -> Array:
    origin = columns[0, columns[1].argmax()]

    def add(sums: Any, row: Any) -> Any:
        time, weight, weighted = row
        # Phases count from one of the points, so that sums stay exact where all phases agree.
        cos, s = cos_sin((time - origin) * frequency)
        c = cos - floating
        terms = (c, s, c * c, s * s, c * s)
        added = (*(weight * term for term in terms), weighted * c, weighted * s)
        return tuple(total + term for total, term in zip(sums, added, strict=True))

    c, s, cc, ss, cs, yc, ys = sweep(
        add, (jnp.zeros_like(frequency),) * 7, tuple(columns), count, 1
    )
    if floating:
        cc, ss, cs = cc - c * c, ss - s * s, cs - c * s
    power, determinant = _explained(cc, ss, cs, yc, ys)
    # On even sampling the sine or the cosine can vanish, or both.
    trace = cc + ss
    power = jnp.where(determinant > 1e-13 * trace**2, power, (yc * yc + ys * ys) / trace)
    return jnp.where(trace > 1e-16, jnp.clip(power, 0, 1), 0)
