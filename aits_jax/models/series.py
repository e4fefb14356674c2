"""A curve as filters read it."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from aits_jax.compute.batching import Batch
from aits_jax.compute.kernels import sweep

Carry = TypeVar("Carry")


class Rows(NamedTuple):
    """Arrays with time on the leading axis, or one row of them. The first gap is zero.

    Several bands are interleaved, and `band` is then the index of each row's.
    """

    gap: Any
    value: Any
    variance: Any = None
    observed: Any = None
    band: Any = None


class Series(NamedTuple):
    """Rows, and how far and in what strides to read them (see `compute.kernels.sweep`)."""

    rows: Rows
    used: Array | None = None
    stride: int = 1
    total: Array | None = None  # of observed rows, if that is known

    def fold(self, step: Callable[[Carry, Rows], Carry], carry: Carry, whole: bool) -> Carry:
        return sweep(step, carry, self.rows, self.used, self.stride, whole)

    @property
    def n_observed(self) -> Array:
        """The number of observed rows of each curve."""
        if self.total is not None:
            return self.total
        return self.rows.observed.sum(0, dtype=self.rows.value.dtype)

    def zero_like(self, parameters: Any) -> Array:
        """Zeros in the shape that one row and these parameters broadcast to."""
        shapes = [jnp.shape(leaf) for leaf in jax.tree.leaves(parameters)]
        value = self.rows.value
        return jnp.zeros(jnp.broadcast_shapes(value.shape[1:], *shapes), value.dtype)

    def astype(self, dtype: type) -> "Series":
        gap, value, variance = (column.astype(dtype) for column in self.rows[:3])
        return self._replace(rows=self.rows._replace(gap=gap, value=value, variance=variance))


def rows_of(batch: Batch) -> Rows:
    """Gaps from float64 dates, with harmless zeros in the padding."""
    time, observed = batch.time, jnp.asarray(batch.mask)
    columns = jnp.diff(time, axis=0, prepend=time[:1]), batch.value, batch.error**2
    gap, value, variance = (jnp.where(observed, column, 0) for column in columns)
    band = None if batch.band is None else jnp.where(observed, batch.band, 0).astype(np.int32)
    return Rows(gap, value, variance, observed, band)
