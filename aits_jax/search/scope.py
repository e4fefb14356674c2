"""One object's search: its curve, and the frequencies open to it."""

from typing import NamedTuple

import numpy as np

from aits_jax.search.peaks import highest_peaks
from aits_jax.search.pooling import Pooled
from aits_jax.spectra.grid import MOST_FREQUENCIES, Grid
from aits_jax.spectra.whole import Power

# Per day. Faster stars are nearly sinusoidal, so need neither the CKP nor harmonics beyond this.
SHAPED_FREQUENCY = 20.0
KNEE = 2.0  # per day


class Search(NamedTuple):
    """A curve, the frequencies between which its answer must lie, and its periodograms' step."""

    curve: Pooled
    lowest: float
    highest: float
    step: float

    @classmethod
    def on(cls, curve: Pooled, grid: Grid, shortest_period: float) -> "Search":
        return cls(curve, grid.first, 1 / shortest_period, grid.step)

    def with_relative_errors(self) -> "Search":
        return self._replace(curve=self.curve.with_relative_errors())

    def grid(self, highest: float = np.inf) -> Grid:
        size = (max(min(highest, self.highest) - self.lowest, 0)) // self.step + 1
        return Grid(self.lowest, self.step, int(size))

    def grid_with_harmonics(self) -> Grid:
        """From one step above zero, and past the range where an eclipse's harmonics would lie."""
        top = max(self.highest, min(8 * self.highest, SHAPED_FREQUENCY))
        return Grid(self.step, self.step, min(int(top / self.step), MOST_FREQUENCIES) + 1)

    def log_prior(self, frequency: np.ndarray) -> np.ndarray:
        """The density of a signal's frequency: even for slow stars, and even in log for fast."""
        total = np.log((self.highest + KNEE + 1 / self.curve.span) / (self.lowest + KNEE))
        return -np.log((frequency + KNEE) * float(total))

    def peaks(
        self, power: Power, count: int, width: float = 1, knee: float | None = None
    ) -> np.ndarray:
        """The frequencies of the `highest_peaks` within the range, `width` / span apart."""
        limits = self.lowest, self.highest
        return highest_peaks(power, count, width / self.curve.span, limits, knee)[:, 0]
