"""The periodic model's columns inside a kernel, and how such kernels are run over objects."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compute.batching import Batch, Layout, map_curves
from aits_jax.compute.devices import Machine
from aits_jax.compute.kernels import Kernel
from aits_jax.compute.regression import harmonic_columns
from aits_jax.data.points import Points
from aits_jax.search.pooling import Pooled

HARMONICS = 16
ORDER = np.repeat(np.arange(1, HARMONICS + 1), 2)  # of each periodic column


def design(block: Batch, half_span: Array, frequency: Array, offsets: int) -> Array:
    """Each band's offset, a slope, then cos and sin of each harmonic: [lane, column, point]."""
    level = jnp.concatenate(
        [block.band == np.arange(offsets)[:, None], block.time[None] / half_span]
    )
    waves = harmonic_columns(frequency[:, None] * block.time, HARMONICS)
    return jnp.concatenate([jnp.broadcast_to(level, (len(frequency), *level.shape)), waves], 1)


def map_pooled(kernel: Kernel, curves: Sequence[Pooled], machine: Machine, *per_curve: Any) -> Any:
    """The result for each curve of a kernel that builds the `design`."""
    points = Points.of([(curve.time, curve.value, curve.error, curve.band) for curve in curves])
    static = {"offsets": np.array([curve.n_offsets for curve in curves])}
    # These kernels go by blocks, so one capacity serves nearly all curves at no cost.
    layout = Layout(smallest_capacity=4096)
    found = map_curves(kernel, points, machine, *per_curve, static=static, layout=layout)
    return [found._make(row) for row in zip(*found, strict=True)]
