"""A curve folded at a frequency."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from aits_jax.data.arrays import as_number, as_positive
from aits_jax.data.curve import LightCurve, require_curve
from aits_jax.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Fold:
    """`phase`, from 0 to 1 and zero at `epoch`, for each entry of `curve.time`."""

    curve: LightCurve
    frequency: float
    epoch: float

    @property
    def period(self) -> float:
        return 1 / self.frequency

    @property
    def phase(self) -> np.ndarray:
        return ((self.curve.time - self.epoch) * self.frequency) % 1

    @property
    def mag(self) -> np.ndarray:
        return self.curve.mag

    @property
    def magerr(self) -> np.ndarray | None:
        return self.curve.magerr

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from aits_jax.plots.panels import plot_fold

        return plot_fold(self, ax)

    def __repr__(self) -> str:
        return f"Fold({len(self.curve)} points, period {self.period:.8g} d, epoch {self.epoch})"


def fold(
    curve: LightCurve, frequency: Any = None, *, period: Any = None, epoch: Any = None
) -> Fold:
    """Fold at a `frequency` in cycles per day, or a `period`. Phase zero is the earliest time."""
    require_curve(curve)
    if (frequency is None) == (period is None):
        raise InputError("give either a frequency or a period")
    if frequency is None:
        frequency = 1 / as_positive("period", period, "d")
    start = (
        curve.points.time[0]
        if epoch is None
        else as_number("epoch", curve.on_own_axis("epoch", epoch))
    )
    return Fold(curve, as_positive("frequency", frequency, "1/d"), float(start))
