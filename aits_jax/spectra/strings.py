"""String length: how smoothly the values run when sorted by phase.

Each frequency needs a sort, which NumPy vectorises on a CPU and XLA does not.
"""

import numpy as np

from aits_jax.compute.devices import Machine
from aits_jax.spectra.tiles import Spectrum, Tiling

WIDTH = 6400
VALUES_AT_ONCE = 2**15  # so that the keys stay in cache
LOW_BITS = np.uint64(2**32 - 1)


class StringLength(Spectrum):
    """1 - L, where L is the Lafler-Kinman statistic scaled to be 1 on average for noise."""

    def __init__(self, time: np.ndarray, mag: np.ndarray, magerr: np.ndarray) -> None:
        self.time, self.value = time - time[0], (mag - mag.mean()) / mag.std(ddof=1)

    def tiling(self, size: int, machine: Machine) -> Tiling:
        return Tiling(string_tiles, len(self.time), WIDTH, 1, vmapped=False)

    def inputs(self, capacity: int) -> np.ndarray:
        return np.stack([self.time, self.value])

    def direct_block(self, frequency: np.ndarray) -> np.ndarray:
        ordered = self.value[np.argsort(np.outer(frequency, self.time) % 1, kind="stable")]
        return _smoothness(ordered)


def _smoothness(ordered: np.ndarray) -> np.ndarray:
    """Around a closed loop, squared steps sum to twice the squares less twice these products."""
    count = ordered.shape[1]
    products = np.vecdot(ordered[:, 1:], ordered[:, :-1]) + ordered[:, 0] * ordered[:, -1]
    return (1 + products) / count


def string_tiles(inputs: np.ndarray, first: np.ndarray, step: np.ndarray, width: int) -> np.ndarray:
    """Phases are 64-bit fractions of a turn, whose low half is replaced by the point's position."""
    (time, value), power = inputs[0], np.empty((1, width), np.float32)
    start, stride = ((time * f[0] % 1 * 2.0**63).astype(np.uint64) << 1 for f in (first, step))
    rows = max(VALUES_AT_ONCE // len(time), 1)
    phases = start + stride * np.arange(rows, dtype=np.uint64)[:, None]
    position, value = np.arange(len(time), dtype=np.uint64), value.astype(np.float32)
    for at in range(0, width, rows):
        keys = phases[: width - at] & ~LOW_BITS
        keys |= position
        keys.sort()
        keys &= LOW_BITS
        power[0, at : at + rows] = _smoothness(value.take(keys.view(np.int64), mode="wrap"))
        phases += stride * np.uint64(rows)
    return power
