"""A curve, or all the bands of one object, folded at a frequency."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aits_jax.data.arrays import as_number, as_positive
from aits_jax.data.curve import LightCurve, require_curve
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError
from aits_jax.plots.panels import Axes, plot_fold, set_title


@dataclass(frozen=True, eq=False)
class Fold:
    """`phase`, from 0 to 1 and zero at `epoch`, for each entry of `curve.time`."""

    curve: LightCurve | Survey  # a Survey holds the bands of one object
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

    @property
    def bands(self) -> list["Fold"]:
        """The fold of each band that has points."""
        return [Fold(curve, self.frequency, self.epoch) for curve in _bands_of(self.curve)]

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Two cycles. With several bands, `color` may be a dict by band."""
        curves = _bands_of(self.curve)
        ax = plot_fold(curves, [band.phase for band in self.bands], ax, **style)
        band = curves[0].band if len(curves) == 1 else None
        set_title(ax, curves[0].id, band, f"period {self.period:.7g} d")
        return ax

    def __repr__(self) -> str:
        points = f"{len(self.mag)} points" + f" in {len(self.bands)} bands" * (len(self.bands) > 1)
        return f"Fold({points}, period {self.period:.8g} d, epoch {self.epoch})"


def fold(
    curve: LightCurve | Survey, frequency: Any = None, *, period: Any = None, epoch: Any = None
) -> Fold:
    """Fold at a `frequency` in cycles per day, or a `period`. Phase zero is the earliest time.

    A Survey must hold one object, whose bands then share that epoch.
    """
    if isinstance(curve, Survey):
        _require_one_object(curve)
    else:
        require_curve(curve)
    if (frequency is None) == (period is None):
        raise InputError("give either a frequency or a period")
    if frequency is None:
        frequency = 1 / as_positive("period", period, "d")
    if epoch is None:
        start = curve.points.time.min()
    else:
        start = as_number("epoch", _bands_of(curve)[0].on_own_axis("epoch", epoch))
    return Fold(curve, as_positive("frequency", frequency, "1/d"), float(start))


def fold_with_other_bands(curve: LightCurve, bands: Survey | None, frequency: float) -> Fold:
    """`curve` is among its object's `bands`. Fluxes and magnitudes cannot share a plot."""
    shown = curve if bands is None else bands[bands.fluxes == curve.photometry.is_flux]
    return Fold(shown, frequency, float(shown.points.time.min()))


def _bands_of(data: LightCurve | Survey) -> list[LightCurve]:
    return [curve for curve in data if len(curve)] if isinstance(data, Survey) else [data]


def _require_one_object(survey: Survey) -> None:
    if (objects := survey.ids.nunique(dropna=False)) > 1:
        raise InputError(
            f"a fold is of one object, but this Survey has {objects}. "
            "Take one with survey.select(id=...), or one curve with survey[i]"
        )
    if not len(survey.time):
        raise InputError("this Survey has no usable points to fold")
    if len(set(survey.fluxes[survey.points.counts > 0])) > 1:
        raise InputError("this object's bands mix fluxes and magnitudes; fold them one at a time")
