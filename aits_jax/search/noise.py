"""The red-noise null: an IAR process, or a smoother one, plus white noise."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from aits_jax.compute.batching import Batch, PerPoint, curve_kernel, map_curves
from aits_jax.compute.devices import Machine
from aits_jax.compute.elementary import decay
from aits_jax.data.points import Points
from aits_jax.inference.fitting import fit_points
from aits_jax.models.gaussian import IAR, GaussianModel
from aits_jax.models.kalman import Matrix, Transition, diagonal
from aits_jax.models.parameters import Parameter
from aits_jax.models.series import rows_of
from aits_jax.search.pooling import Pooled


class SmoothWalk(GaussianModel):
    """The Matern 3/2 process: covariance sigma^2 (1 + lag / tau) exp(-lag / tau).

    The state's second part is the slope times tau.
    """

    name = "smooth walk"

    def covariance(self) -> Matrix:
        return diagonal(self.sigma**2, self.sigma**2)

    def transition(self, gap: Any) -> Transition:
        x = gap * (1 / self.tau)
        kept, lost = decay(x)
        renewed, both, scale = lost * (2 - lost), 2 * x * kept * kept, self.sigma**2
        # The first noise is of third order in x, so a series keeps it from cancelling.
        series = x**3 * (4 / 3 - x * (2 - 1.6 * x))
        noise = jnp.where(x < 0.02, series, renewed - both * (1 + x)), renewed + both * (1 - x)
        matrix = (kept * (1 + x), kept * x), (-kept * x, kept * (1 - x))
        return Transition(matrix, ((scale * noise[0],), (scale * both * x, scale * noise[1])))


class EitherWalk(SmoothWalk):
    """A `SmoothWalk` where `smooth` is one, and else an IAR, so that one kernel serves both."""

    smooth: Any = Parameter("One for a smooth walk", 0.0, fitted=False)

    def transition(self, gap: Any) -> Transition:
        rough = IAR.unchecked(tau=self.tau, sigma=self.sigma).transition(gap)
        padded = Transition(((rough.matrix[0][0], 0), (0, 0)), diagonal(rough.noise[0][0], 0))
        return jax.tree.map(partial(jnp.where, self.smooth > 0), super().transition(gap), padded)


class Noise(NamedTuple):
    """`EitherWalk`'s parameters."""

    tau: Any
    sigma: Any
    mean: Any
    jitter: Any
    smooth: Any = 0.0

    def model(self) -> EitherWalk:
        return EitherWalk.unchecked(**self._asdict())


WHITE = Noise(1.0, 0.0, 0.0, 1.0)
RESOLVED = 3.0  # mean gaps; a shorter tau leaves no way to tell rough from smooth
SMOOTH_MARGIN = 2.0  # in log-likelihood


def fit_noise(curves: Sequence[Pooled], machine: Machine) -> list[Noise]:
    """The maximum-likelihood noise of each curve's values; white where there is no maximum.

    Against an IAR, a periodic model would win on any smoother curve, by smoothness alone.
    """
    points = Points.of([(curve.time, curve.value, curve.error) for curve in curves])

    def fitted(points: Points, model: type[GaussianModel]) -> np.ndarray:
        # A search fits anything from one curve to hundreds, and is to compile only one kernel.
        wide = not machine.is_cpu
        found = fit_points(points, model, machine, side_by_side=wide, jitter=True)
        return np.column_stack([found[name] for name in (*Noise._fields[:-1], "loglik")])

    rows = fitted(points, IAR)
    noises = [Noise(*row[:-1]) if np.isfinite(row).all() else WHITE for row in rows]
    resolved = rows[:, 0] * points.counts > RESOLVED * points.spans
    keys = np.flatnonzero(resolved & (rows[:, 1] ** 2 > 0.1 * rows[:, 3] ** 2))
    if len(keys):
        for key, row in zip(keys, fitted(points.take(keys), SmoothWalk), strict=True):
            if row[-1] > rows[key, -1] + SMOOTH_MARGIN:
                noises[key] = Noise._make([*row[:-1], 1.0])
    return noises


def red_parts(
    curves: Sequence[Pooled], noises: Sequence[Noise], machine: Machine
) -> list[np.ndarray]:
    """The expected value of each curve's IAR process at its own times."""
    points = Points.of([(curve.time, curve.value, curve.error) for curve in curves])
    red = map_curves(smooth_noise, points, machine, Noise(*np.transpose(noises)))
    return np.split(red, points.offsets[1:-1])


@curve_kernel
def smooth_noise(curve: Batch, noise: Noise) -> PerPoint:
    return PerPoint(noise.model().smoothed(rows_of(curve))[0])
