"""One object's light curve in one band."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from aits_jax.data.arrays import Photometry, as_days, is_calendar
from aits_jax.data.cleaning import EARLIEST_DATE, clean, plain_columns
from aits_jax.data.columns import find_columns
from aits_jax.data.declaration import UNKNOWN
from aits_jax.data.kept import Keep
from aits_jax.data.labels import as_labels, listing
from aits_jax.data.points import OK, Points
from aits_jax.errors import InputError
from aits_jax.plots.panels import Axes, plot_curve


class LightCurve:
    """Times in days, values (magnitudes or fluxes) and optional 1-sigma errors.

    Rows that are masked, not finite, sentinels, without a usable error, or False in `good` are
    dropped and counted in `n_dropped`. The rest stay in the caller's order in `time`, `mag` and
    `magerr`, as do residuals and predictions; `rows` gives their positions in the input.
    Values without a unit are magnitudes unless `is_flux`, which plots, the search and the
    classifier heed.
    """

    points: Points
    id: Any
    band: str | None
    photometry: Photometry
    columns: Mapping[str, str] = {}  # the name of each role's column, if it came from a table
    kept: Mapping[str, Any] = {}  # the object's value in each column of `keep`
    time_system = UNKNOWN  # such as "barycentric TDB", if its archive or column says

    def __init__(
        self,
        time: Any,
        mag: Any,
        magerr: Any = None,
        *,
        good: Any = None,
        band: Any = None,
        id: Any = None,
        is_flux: bool = False,
    ) -> None:
        self.points = clean(plain_columns(time, mag, magerr, good))
        self.id = _only("id", id)
        self.band = None if band is None else str(_only("band", band))
        self.photometry = Photometry.of(mag, is_flux)
        self.require(self.points.status)

    @classmethod
    def from_frame(
        cls, table: Any, columns: Mapping[str, str | None] | None = None, keep: Keep = None
    ) -> "LightCurve":
        """From a pandas, Arrow or astropy table of one object in one band."""
        found = find_columns(table, columns, keep)
        if found.row is not None and found.row.any() and "id" not in found.values:
            raise InputError("this nested table holds several objects; use Survey.from_frame")
        curve = cls(**found.values)
        curve.columns, curve.time_system = found.names, found.time_system
        curve.kept = {
            k: next(iter(v.drop_null()[:1].to_pylist()), None) for k, v in found.kept.items()
        }
        return curve

    @classmethod
    def from_points(
        cls, points: Points, id: Any, band: str | None, photometry: Photometry
    ) -> "LightCurve":
        """Wrap one curve that has been checked already."""
        curve = object.__new__(cls)
        curve.points, curve.id, curve.band, curve.photometry = points, id, band, photometry
        return curve

    def with_points(self, points: Points) -> "LightCurve":
        """The same object, band and unit around other checked points."""
        curve = self.from_points(points, self.id, self.band, self.photometry)
        curve.kept, curve.time_system = self.kept, self.time_system
        return curve

    def require(self, status: np.ndarray) -> None:
        """Raise what would be this curve's status in a batch."""
        if status[0] != OK:
            name = "the light curve" if self.id is None else f"light curve {self.id}"
            raise InputError(
                f"cannot use {name}: {status[0]} ({self.n_used} rows used, "
                f"{self.n_dropped} dropped)"
            )

    def on_own_axis(self, name: str, times: Any) -> np.ndarray:
        """Finite times as this curve counts them: a `Time` or date becomes JD or MJD to match."""
        days = as_days(name, times)
        if not np.isfinite(days).all():
            raise InputError(f"{name} must be finite; entry {np.argmin(np.isfinite(days))} is not")
        start = self.points.time[0]
        if not is_calendar(times) or EARLIEST_DATE < start < 100_000:
            return days
        if 2_300_000 < start < 2_500_000:
            return days + 2_400_000.5
        raise InputError(
            f"{name} is a date, but the curve's times (from {start:g}) are neither JD nor MJD. "
            "Give plain numbers on the curve's own scale"
        )

    def in_caller_order(self, by_time: Any) -> Any:
        """Values given per point in time order, rearranged to match `time`."""
        return by_time[self._caller_order]

    def in_time_order(self, values: Any) -> Any:
        """The inverse of `in_caller_order`."""
        return values[self._caller_order.argsort()]

    @cached_property
    def _caller_order(self) -> np.ndarray:
        return self.points.rows.argsort()

    def _column(self, by_time: np.ndarray) -> np.ndarray:
        column = self.in_caller_order(by_time)
        if isinstance(column, np.ndarray):  # not when JAX is tracing the curve
            column.flags.writeable = False  # an edit here would not reach the checked points
        return column

    @cached_property
    def time(self) -> np.ndarray:
        return self._column(self.points.time)

    @cached_property
    def mag(self) -> np.ndarray:
        return self._column(self.points.mag)

    @cached_property
    def magerr(self) -> np.ndarray | None:
        return self._column(self.points.magerr) if self.points.magerr.any() else None

    @cached_property
    def rows(self) -> np.ndarray:
        return self._column(self.points.rows)

    @property
    def unit(self) -> Any:
        return self.photometry.unit

    @property
    def span(self) -> float:
        return float(self.points.spans[0])

    @property
    def n_used(self) -> int:
        return len(self.points.time)

    @property
    def n_dropped(self) -> int:
        return int(self.points.n_dropped[0])

    def __len__(self) -> int:
        return self.n_used

    def __repr__(self) -> str:
        names = "".join(f"{label}, " for label in (self.id, self.band) if label is not None)
        errors = "no errors" if self.magerr is None else "with errors"
        return (
            f"LightCurve({names}{self.n_used} points over {self.span:.6g} d, {errors}, "
            f"{self.n_dropped} dropped)"
        )

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Draw on `ax` or on new axes. `style` holds matplotlib's `color`, `label` and the like."""
        return plot_curve(self, ax, **style)


def _only(name: str, labels: Any) -> Any:
    if labels is None or isinstance(labels, str | int):
        return labels
    distinct = as_labels(name, labels).unique()
    if len(distinct) > 1:
        raise InputError(
            f"a LightCurve holds one object in one band, but {name} has {listing(distinct)}. "
            "Select one, or use a Survey"
        )
    return distinct[0].as_py() if len(distinct) else None


def require_curve(curve: Any) -> None:
    """Refuse anything but a LightCurve, with directions."""
    if not isinstance(curve, LightCurve):
        remedy = (
            "Take one curve with survey[i]"
            if hasattr(curve, "offsets")
            else "Use aits.LightCurve(time, mag, magerr), aits.read(path) or, for a table of many, "
            "aits.Survey.from_frame(table)"
        )
        if isinstance(curve, tuple) or hasattr(curve, "interleaved"):
            remedy += '. Two bands of one object take model="biar"'
        raise InputError(f"expected a LightCurve, got {type(curve).__name__}. {remedy}")
    if curve.points.time.dtype != np.float64:
        raise InputError(
            "JAX has rounded this curve to float32. Put `with aits.float64():` around the "
            "outermost JAX call that receives it"
        )
