"""The red-noise null: an IAR process plus white noise, fitted to pooled curves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from aits_jax.compute.batching import Padded
from aits_jax.compute.devices import Machine
from aits_jax.data.survey import Survey
from aits_jax.inference.fitting import fit
from aits_jax.models.gaussian import IAR
from aits_jax.models.series import rows_of
from aits_jax.search.design import each_object, object_kernel
from aits_jax.search.pooling import Columns, Pooled


class Noise(NamedTuple):
    """`IAR`'s parameters, in its order."""

    tau: Any
    sigma: Any
    mean: Any
    jitter: Any

    def model(self) -> IAR:
        return IAR.unchecked(**self._asdict())


WHITE = Noise(1.0, 0.0, 0.0, 1.0)


def fit_noise(curves: Sequence[Pooled], machine: Machine) -> list[Noise]:
    """The maximum-likelihood noise of each curve's values; white where there is no maximum."""
    batch = Survey.of_checked([(curve.time, curve.value, curve.error) for curve in curves])
    rows = fit(batch, jitter=True, device=machine.device)[list(Noise._fields)].to_numpy()
    return [Noise(*row) if np.isfinite(row).all() else WHITE for row in rows]


def red_parts(
    curves: Sequence[Pooled], noises: Sequence[Noise], machine: Machine
) -> list[np.ndarray]:
    """The expected value of each curve's IAR process at its own times."""
    calls: list[Any] = [
        ((curve.columns(curve.error, smallest=512), noise), {})
        for curve, noise in zip(curves, noises, strict=True)
    ]
    smoothed = each_object(smooth_noise, calls, machine)
    return [red[: len(curve.time)] for red, curve in zip(smoothed, curves, strict=True)]


@object_kernel
def smooth_noise(curve: Columns, noise: Noise) -> Array:
    rows = rows_of(Padded(curve.time, curve.value, curve.error, curve.count))
    return noise.model().smoothed(rows)[0]
