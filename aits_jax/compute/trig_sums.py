"""Sums of strength * exp(2 pi i f x) over points x, for every f of an even grid, by one FFT.

This is a type-1 non-uniform FFT. Each point is spread over eight cells with a Kaiser-Bessel kernel,
whose transform is divided out afterwards. Phases are reduced in float64 and all else is float32,
which leaves errors near 1e-6 of the sum of the strengths' sizes.
"""

from functools import cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from aits_jax.compute.elementary import cos_sin, horner

SUPPORT = 8
OVERSAMPLING = 1.6
SHAPE = 0.98 * np.pi * SUPPORT * (1 - 0.5 / OVERSAMPLING)
DEGREE = 7


class Tile(NamedTuple):
    """The frequencies first + step * arange(width). `width` is static and a multiple of 10."""

    first: Array
    step: Array
    width: int

    @property
    def cells(self) -> int:
        return round(OVERSAMPLING * self.width)


def trig_sums(x: Array, strength: Array, tile: Tile) -> Array:
    """The complex sums, [width]."""
    return transform(spread(empty_grid(tile), x, strength, tile), tile)


def empty_grid(tile: Tile) -> Array:
    """Real and imaginary parts interleaved, so that spreading a point is one vector addition."""
    return jnp.zeros(2 * (tile.cells + SUPPORT), np.float32)


def spread(grid: Array, x: Array, strength: Array, tile: Tile) -> Array:
    """Add points with real strengths to a grid."""
    cos, sin = cos_sin((tile.first + tile.step * (tile.width // 2)) * x, np.float32)
    # The forward FFT has a minus sign, and a point's first cell lies three to its left.
    turns = -tile.step * x - (SUPPORT // 2 - 1) / tile.cells
    position = (turns - jnp.floor(turns)) * tile.cells
    cell = jnp.floor(position)
    offset = (2 * (position - cell) - 1).astype(np.float32)
    cell = cell.astype(np.int32)
    # Alternating the cells' signs moves the tile to the middle of the FFT's output, in one piece.
    signed = jnp.where(cell & 1, -strength, strength).astype(np.float32)
    real, imaginary = signed * cos, signed * sin
    is_real = np.arange(2 * SUPPORT) % 2 == 0
    updates = horner(_kernel_pieces()[:, None], offset[:, None]) * jnp.where(
        is_real, real[:, None], imaginary[:, None]
    )
    return lax.scatter_add(
        grid,
        2 * cell[:, None],
        updates,
        lax.ScatterDimensionNumbers((1,), (), (0,)),
        mode="promise_in_bounds",
    )


def transform(grid: Array, tile: Tile) -> Array:
    """The sums over all the points spread on `grid`."""
    # The last cells lie past the end of the circle.
    pairs = grid.at[: 2 * SUPPORT].add(grid[-2 * SUPPORT :]).reshape(-1, 2)[: tile.cells]
    spectrum = jnp.fft.fft(lax.complex(pairs[:, 0], pairs[:, 1]))
    return spectrum[(tile.cells - tile.width) // 2 :][: tile.width] * _correction(tile)


@cache
def _kernel_pieces() -> np.ndarray:
    """For each cell that a point reaches, its signed weight as a polynomial in the offset."""
    offset = np.cos(np.pi * (np.arange(32) + 0.5) / 32)
    distance = np.arange(SUPPORT) - (SUPPORT // 2 - 1) - (offset[:, None] + 1) / 2
    weight = np.i0(SHAPE * np.sqrt(1 - (2 * distance / SUPPORT) ** 2)) / np.i0(SHAPE)
    pieces = np.polynomial.polynomial.polyfit(offset, weight * (-1) ** np.arange(SUPPORT), DEGREE)
    return np.repeat(pieces, 2, axis=1).astype(np.float32)


def _correction(tile: Tile) -> Array:
    """One over the kernel's Fourier transform."""
    index = jnp.arange(tile.width, dtype=np.float32) - tile.width // 2
    return jnp.exp(horner(_log_correction(), (index * (2 / tile.width)) ** 2))


@cache
def _log_correction() -> list[float]:
    """A polynomial in the squared distance from the tile's centre: small, so exact in float32."""
    squared = np.linspace(0, 1, 64)
    root = np.sqrt(SHAPE**2 - squared * (np.pi * SUPPORT / (2 * OVERSAMPLING)) ** 2)
    correction = np.i0(SHAPE) * root / (SUPPORT * np.sinh(root))
    return np.polynomial.polynomial.polyfit(squared, np.log(correction), 6).tolist()
