"""Frequency grids, sized and refused before anything is allocated."""

from typing import Any, NamedTuple

import numpy as np

from aits_jax.data.arrays import as_positive, in_unit
from aits_jax.data.points import Points
from aits_jax.errors import InputError

MIN_PERIOD = 0.02
MAX_PERIOD = 1000.0
OVERSAMPLE = 5.0
MOST_FREQUENCIES = 10**8
TOO_LONG = "span too long for min_period: are the times in days?"


class Grid(NamedTuple):
    """The frequencies first + step * arange(size), in cycles per day."""

    first: float
    step: float
    size: int

    def at(self, index: Any) -> Any:
        return self.first + self.step * index

    def frequencies(self) -> np.ndarray:
        return np.linspace(self.first, self.at(self.size - 1), self.size)


class PeriodRange(NamedTuple):
    """Periods in days, and grid points per peak width. Without `longest`, the span decides."""

    shortest: Any  # one number, or one per curve
    longest: float | None
    oversample: float

    @classmethod
    def checked(
        cls, points: Points, min_period: Any, max_period: Any, oversample: Any
    ) -> "PeriodRange":
        """The range of each curve."""
        shortest = as_positive("min_period", MIN_PERIOD if min_period is None else min_period, "d")
        longest = None if max_period is None else as_positive("max_period", max_period, "d")
        limit = longest or MAX_PERIOD
        if shortest >= limit:
            raise InputError(f"min_period ({shortest:g} d) must be below max_period ({limit:g} d)")
        # Under even sampling, every period below two steps is an exact alias of a longer one.
        nyquist = 2 * points.lattice_steps() if min_period is None else np.zeros(len(points))
        oversample = as_positive("oversample", OVERSAMPLE if oversample is None else oversample)
        return cls(np.where(nyquist < limit, nyquist, 0).clip(shortest), longest, oversample)

    def covering(self, curves: Any) -> "PeriodRange":
        """One range for the given curves."""
        return self._replace(shortest=float(np.min(self.shortest[curves])))

    def _longest(self, span: Any) -> Any:
        return self.longest or np.clip(span, self.shortest, MAX_PERIOD)

    def _step(self, span: Any) -> Any:
        return 1 / (self.oversample * np.maximum(span, self.shortest))

    def size(self, span: Any) -> Any:
        """How many frequencies a curve of each span needs."""
        return np.floor((1 / self.shortest - 1 / self._longest(span)) / self._step(span)) + 1

    def too_long(self, span: Any) -> Any:
        return self.size(span) > MOST_FREQUENCIES

    def grid(self, span: float) -> Grid:
        if self._longest(span) <= self.shortest:
            raise InputError(f"the span ({span:g} d) is not above min_period ({self.shortest:g} d)")
        if self.too_long(span):
            raise InputError(
                f"periods from {self.shortest:g} d over a span of {span:g} d need "
                f"{self.size(span):.3g} frequencies, above the limit of {MOST_FREQUENCIES:.0e}. "
                "Raise min_period, or check that the times are in days"
            )
        return Grid(1 / float(self._longest(span)), float(self._step(span)), int(self.size(span)))


def checked_frequencies(frequency: Any) -> np.ndarray:
    values = in_unit("frequency", frequency, "1/d")
    if not 0 < len(values) <= MOST_FREQUENCIES or not 0 <= values.min() <= values.max() < np.inf:
        raise InputError(
            f"frequency must hold 1 to {MOST_FREQUENCIES:.0e} finite values of 0 or more"
        )
    return values


def as_even_grid(frequencies: np.ndarray, span: float) -> Grid | None:
    """The even grid that these frequencies form, to 1e-7 turns over the span, if they do."""
    size = len(frequencies)
    if size < 2:
        return None
    grid = Grid(frequencies[0], (frequencies[-1] - frequencies[0]) / (size - 1), size)
    offset = grid.frequencies()
    offset -= frequencies
    return grid if max(offset.max(), -offset.min()) * span < 1e-7 else None
