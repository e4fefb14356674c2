"""Models defined by the law of each value given the previous one, which need no filter."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array, lax, nn

from aits_jax.compute.elementary import decay
from aits_jax.data.points import Points
from aits_jax.models.base import Model, Score
from aits_jax.models.series import Rows, Series

NODE_STEP = 0.4
NODES = NODE_STEP * np.arange(-48, 48)[:, None]


def _nodes_about_two_peaks(centre: Array, width: Array) -> tuple[Array, Array]:
    """Places and weights of the trapezoid rule in the sum of asinh((x - centre) / width).

    The nodes crowd at each peak, however narrow, and still reach heavy tails. The first peak's
    exp(asinh) is the root of a quadratic.
    """
    ratio, offset = width[0] / width[1], (centre[0] - centre[1]) / width[1]
    rising, falling = np.exp(NODES) + ratio, np.exp(-NODES) + ratio
    root = jnp.abs(offset) + jnp.sqrt(offset**2 + rising * falling)
    grown = jnp.where(offset > 0, rising / root, root / falling)
    x = centre[0] + width[0] * (grown - 1 / grown) / 2
    first, second = (lax.rsqrt(w**2 + (x - c) ** 2) for c, w in zip(centre, width, strict=True))
    return x, NODE_STEP / (first + second)


class ConditionalModel(Model):
    """A subclass supplies `expected` and `log_density`. Both also work on NumPy arrays."""

    uses_errors = False
    conditioned_points = 1
    is_positive: ClassVar[bool] = False

    @abstractmethod
    def expected(self, previous: Any, kept: Any) -> Any:
        """The mean of a value, given the previous one and phi^gap."""

    @abstractmethod
    def log_density(self, value: Any, mean: Any, variance: Any) -> Any:
        """Without the part that `log_constant` gives."""

    def log_constant(self) -> Any:
        """The part of the log density that is the same at every step."""
        return 0.0

    def moments(self, previous: Any, row: Rows) -> tuple[Any, Any]:
        kept, lost = decay(row.gap * (1 / self.tau))
        return self.expected(previous, kept), self.sigma**2 * lost * (2 - lost)

    @classmethod
    def usable(cls, points: Points) -> Points:
        return replace(points.without_errors(), status=points.status.copy())

    def _sum_over_steps(
        self, series: Series, terms: Callable[..., tuple[Array, ...]], count: int
    ) -> tuple[Array, ...]:
        """Sums of `terms(value, mean, variance)` over every point but the first."""

        def step(carry: tuple[Array, Any], row: Rows) -> tuple[Array, Any]:
            previous, totals = carry
            # Padding and the first row get harmless inputs, or their gradients would be NaN.
            live = row.observed & ~jnp.isnan(previous)
            before, value, gap = (jnp.where(live, x, 1) for x in (previous, row.value, row.gap))
            added = terms(value, *self.moments(before, row._replace(gap=gap)))
            totals = tuple(t + jnp.where(live, a, 0) for t, a in zip(totals, added, strict=True))
            return row.value, totals

        rows = series.rows if self.uses_errors else series.rows._replace(variance=None)
        start = jnp.full_like(rows.value[0], np.nan), (series.zero_like(self),) * count
        return series._replace(rows=rows).fold(step, start, self.is_built_in())[1]

    def score(self, series: Series, fit_mean: bool = False) -> Score:
        (total,) = self._sum_over_steps(series, lambda *step: (self.log_density(*step),), 1)
        zero = jnp.zeros_like(total)
        return Score(total + (series.n_observed - 1) * self.log_constant(), zero, zero)

    def plain_score(self, value: np.ndarray, later: Rows) -> float:
        """`score` of one curve in NumPy, which answers before a call to JAX could.

        `later` holds the rows after the first.
        """
        densities = self.log_density(value[1:], *self.moments(value[:-1], later))
        return float(np.add.reduce(densities) + len(densities) * self.log_constant())

    def left_out(self, rows: Rows) -> Array:
        """The step into a value times the step out of it, normalised by quadrature."""
        previous, following, next_gap = (
            jnp.roll(rows.value, 1),
            *(jnp.roll(column, -1) for column in (rows.value, rows.gap)),
        )
        mean, variance = self.moments(previous, rows)
        added, next_variance = self.moments(0.0, Rows(next_gap, None))
        kept = decay(next_gap / self.tau)[0]

        def joint(value: Array) -> Array:
            onward = self.log_density(following, added + kept * value, next_variance)
            return self.log_density(value, mean, variance) + jnp.where(next_gap > 0, onward, 0)

        # Each neighbour points to a peak.
        ahead = jnp.stack([mean, variance**0.5])
        behind = jnp.stack([following - added, next_variance**0.5]) / kept
        informative = (next_gap > 0) & (kept > 1e-6) & ((behind[0] > 0) | (not self.is_positive))
        centre, width = jnp.stack([ahead, jnp.where(informative, behind, ahead)], axis=1)
        if self.is_positive:
            centre, width = jnp.log(centre), jnp.minimum(width / centre, 1)
        x, weight = _nodes_about_two_peaks(centre, width / 2)
        terms = joint(jnp.exp(x)) + x if self.is_positive else joint(x)
        in_range = (abs(x) < 600) | (not self.is_positive)
        terms = jnp.where(jnp.isfinite(terms) & in_range, terms, -np.inf)
        return joint(rows.value) - nn.logsumexp(terms, 0, weight)

    def one_step(self, rows: Rows) -> tuple[Array, Array]:
        previous = jnp.roll(rows.value, 1).at[0].set(np.nan)
        return self.moments(previous, rows._replace(gap=rows.gap.at[0].set(np.nan)))

    def ahead(self, rows: Rows, horizon: Array) -> tuple[Array, Array]:
        return self.moments(rows.value[rows.observed.sum() - 1], Rows(horizon, None))
