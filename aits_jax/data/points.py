"""Checked points of many curves, end to end: the only form of data that kernels receive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

OK = "ok"
Curve = tuple[np.ndarray, np.ndarray, np.ndarray]  # times, values and errors


@dataclass(frozen=True, eq=False)
class Points:
    """Curve `i` is `offsets[i]:offsets[i + 1]` of the flat arrays, finite and sorted by time.

    `magerr` is zero throughout a curve without errors. `rows` holds each point's row in the input.
    `n_dropped` and `status` have one entry per curve. Curves that interleave bands have
    `band`, the index of each point's band.
    """

    time: np.ndarray
    mag: np.ndarray
    magerr: np.ndarray
    rows: np.ndarray
    offsets: np.ndarray
    n_dropped: np.ndarray
    status: np.ndarray
    band: np.ndarray | None = None

    @classmethod
    def of(cls, curves: Sequence[Sequence[np.ndarray]]) -> "Points":
        """From each curve's sorted, finite times, values, errors and perhaps bands."""
        time, mag, magerr, *band = (np.concatenate(each) for each in zip(*curves, strict=True))
        offsets, size = offsets_of(np.array([len(curve[0]) for curve in curves])), len(curves)
        rows, status = np.arange(len(time)), np.full(size, OK, object)
        return cls(time, mag, magerr, rows, offsets, np.zeros(size, int), status, *band)

    def __len__(self) -> int:
        return len(self.status)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    def per_curve(self, reducer: np.ufunc, values: np.ndarray, empty: float = 0.0) -> np.ndarray:
        """`values` reduced over each curve; `empty` where a curve has no points."""
        filled = self.counts > 0
        reduced = np.full(len(self), empty, dtype=np.float64)
        reduced[filled] = reducer.reduceat(values, self.offsets[:-1][filled])
        return reduced

    def per_point(self, values: np.ndarray) -> np.ndarray:
        """Each curve's value, repeated for its points."""
        return np.repeat(values, self.counts)

    @cached_property
    def spans(self) -> np.ndarray:
        filled = self.counts > 0
        spans = np.zeros(len(self))
        spans[filled] = (
            self.time[self.offsets[1:][filled] - 1] - self.time[self.offsets[:-1][filled]]
        )
        return spans

    @property
    def has_errors(self) -> np.ndarray:
        if self.band is not None:  # one band may have errors and the other none
            return self.per_curve(np.maximum, self.magerr) > 0
        present = self.counts > 0
        present[present] = self.magerr[self.offsets[:-1][present]] > 0
        return present

    @cached_property
    def mag_range(self) -> tuple[np.ndarray, np.ndarray]:
        return self.per_curve(np.minimum, self.mag), self.per_curve(np.maximum, self.mag)

    def lattice_steps(self) -> np.ndarray:
        """The step of each evenly sampled curve, holes allowed; zero for the others."""
        gaps = np.where(self.follows(), np.diff(self.time, prepend=0.0), 0)
        steps = self.per_curve(np.minimum, np.where(gaps > 0, gaps, np.inf))
        multiples = gaps / self.per_point(steps)
        # Barycentric corrections bend a spacecraft's lattice by about 1e-4 of a step.
        on_lattice = (gaps > 0) & (np.abs(multiples - np.round(multiples)) < 2e-3)
        on, total = (self.per_curve(np.add, x.astype(np.int64)) for x in (on_lattice, gaps > 0))
        return np.where((on >= 0.9 * total) & (total >= 4), steps, 0)

    def screen(self, fewest: int) -> np.ndarray:
        """Each curve's status for a method that needs `fewest` points which vary over time."""
        low, high = self.mag_range
        status = self.status.copy()
        flag(status, self.counts < fewest, f"fewer than {fewest} usable points")
        flag(status, self.spans == 0, "all points have the same time")
        flag(status, high - low <= 1e-14 * np.abs(high), "all values are equal")
        return status

    def curve(self, index: int | np.integer) -> Curve:
        """Time, value and error of one curve, without copying."""
        part = slice(self.offsets[index], self.offsets[index + 1])
        return self.time[part], self.mag[part], self.magerr[part]

    def take(self, curves: np.ndarray) -> "Points":
        """The given curves, in the given order."""
        counts = self.counts[curves]
        offsets = offsets_of(counts)
        shift = np.repeat(self.offsets[curves] - offsets[:-1], counts)
        return replace(
            self.at(np.arange(offsets[-1]) + shift, offsets),
            n_dropped=self.n_dropped[curves],
            status=self.status[curves],
        )

    def keep(self, kept: np.ndarray) -> "Points":
        """Only the points marked in `kept`; the others are counted as dropped."""
        if kept.all():
            return self
        dropped = np.diff(np.searchsorted(np.flatnonzero(~kept), self.offsets))
        return replace(
            self.at(kept, offsets_of(self.counts - dropped)), n_dropped=self.n_dropped + dropped
        )

    def sorted_by_time(self) -> "Points":
        """Each curve in time order, ties in input order."""
        backwards = self.follows() & (np.diff(self.time, prepend=0.0) < 0)
        if not backwards.any():
            return self
        unsorted = self.per_curve(np.logical_or, backwards) > 0
        moved = np.flatnonzero(self.per_point(unsorted))
        curve = np.repeat(np.arange(unsorted.sum()), self.counts[unsorted])
        order = np.arange(len(self.time))
        # NumPy orders complex numbers by real, then imaginary part, far sooner than lexsort.
        order[moved] = moved[np.argsort(curve + 1j * self.time[moved], kind="stable")]
        return self.at(order, self.offsets)

    def with_repeats_averaged(self) -> "Points":
        """Points without errors that share a time, replaced by their mean."""
        repeated = self.follows() & (self.magerr == 0)
        repeated[1:] &= self.time[1:] == self.time[:-1]
        if not repeated.any():
            return self
        starts = np.flatnonzero(~repeated)
        mean = np.add.reduceat(self.mag, starts) / np.diff(starts, append=len(self.mag))
        return replace(self.keep(~repeated), mag=mean)

    def without_errors(self) -> "Points":
        """The same curves as a method that ignores errors must see them."""
        if not self.has_errors.any():
            return self
        return replace(self, magerr=np.zeros_like(self.magerr)).with_repeats_averaged()

    def follows(self) -> np.ndarray:
        """True for every point but the first of its curve."""
        follows = np.ones(len(self.time), dtype=bool)
        follows[self.offsets[:-1][self.counts > 0]] = False
        return follows

    def at(self, index: np.ndarray, offsets: np.ndarray) -> "Points":
        """The points at `index`, divided into curves by `offsets`."""
        names = ["time", "mag", "magerr", "rows"] + ["band"] * (self.band is not None)
        flat = {name: getattr(self, name)[index] for name in names}
        return replace(self, offsets=offsets, **flat)


def offsets_of(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def flag(status: np.ndarray, failed: np.ndarray, reason: str) -> None:
    """Give `reason` to the failed curves that had no fault so far."""
    if failed.any():
        status[failed & (status == OK)] = reason
