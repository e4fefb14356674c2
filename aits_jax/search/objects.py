"""A survey's objects, each with its usable bands and its range of frequencies."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.compute.devices import Progress
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import OK, flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.harmonics.preparing import LONGEST_WAIT
from aits_jax.search.pooling import VISIT_LENGTH, Pooled
from aits_jax.search.scope import Search
from aits_jax.spectra.grid import TOO_LONG, PeriodRange
from aits_jax.spectra.methods import METHODS, Method

MOST_BANDS = 24
OBJECTS_AT_ONCE = 256
POINTS_AT_ONCE = 2**20


def fullest_curves(survey: Survey, status: np.ndarray) -> np.ndarray:
    """For each object, the position of its usable curve with the most points."""
    number = survey.object_numbers()
    order = np.lexsort((-survey.points.counts, status != OK, number))
    return order[np.flatnonzero(np.diff(number[order], prepend=-1))]


class Objects:
    """One row per object, in order of first appearance.

    A row holds every usable band or, for a single `method`, only the fullest.
    """

    def __init__(
        self, data: LightCurve | Survey, band: Any, method: Method | None, grid: dict[str, Any]
    ) -> None:
        self.survey = survey = as_survey(data, band)
        points, number = survey.points, survey.object_numbers()
        combine, status = method is None, (method or METHODS["gls"]).screen(points)
        self.fullest = fullest_curves(survey, status)
        used = np.isin(np.arange(len(survey)), self.fullest) | (combine & (status == OK))
        grouped = np.argsort(number, kind="stable")
        grouped = grouped[used[grouped]]
        self._members, self._bounds = (
            grouped,
            np.searchsorted(number[grouped], np.arange(len(self) + 1)),
        )

        self.status = status[self.fullest]
        self.n_used = self._per_object(np.add, points.counts)
        left_out = np.bincount(number, ~used * (points.counts + points.n_dropped), len(self))
        self.n_dropped = self._per_object(np.add, points.n_dropped) + combine * left_out.astype(int)
        starts = points.per_curve(np.minimum, points.time)
        ends = self._per_object(np.maximum, starts + points.spans)
        self.spans = ends - self._per_object(np.minimum, starts)
        periods = PeriodRange.checked(points, **grid)
        self.periods = periods._replace(shortest=self._per_object(np.minimum, periods.shortest))
        if isinstance(data, LightCurve):
            data.require(self.status)
            self.periods.covering(0).grid(data.span)  # raises with the figures
        flag(self.status, np.diff(self._bounds) > MOST_BANDS, f"more than {MOST_BANDS} bands")
        apart = self.spans - self._per_object(np.maximum, points.spans) > LONGEST_WAIT
        flag(self.status, apart, "bands are centuries apart: is one JD, one MJD?")
        flag(self.status, self.spans <= self.periods.shortest, "the span is not above min_period")
        flag(self.status, self.periods.too_long(self.spans), TOO_LONG)

    def __len__(self) -> int:
        return len(self.fullest)

    def _per_object(self, reducer: np.ufunc, per_curve: np.ndarray) -> np.ndarray:
        return reducer.reduceat(per_curve[self._members], self._bounds[:-1])

    def _curves(self, row: int) -> np.ndarray:
        return self._members[self._bounds[row] : self._bounds[row + 1]]

    def searches(self, rows: Iterable[int]) -> list[Search]:
        return list(map(self._search, rows))

    def _search(self, row: int) -> Search:
        bands = []
        for index in self._curves(row):
            time, mag, magerr = self.survey.points.curve(index)
            bands.append((time, -mag if self.survey.fluxes[index] else mag, magerr))
        periods = self.periods.covering(row)
        curve = Pooled.of(bands, min(VISIT_LENGTH, periods.shortest / 5))
        return Search.on(curve, periods.grid(self.spans[row]), periods.shortest)

    def batches(self, progress: Progress) -> Iterator[np.ndarray]:
        """Usable rows, few enough at a time to bound memory."""
        rows = np.flatnonzero(self.status == OK)
        rows = rows[np.argsort(self.n_used[rows], kind="stable")]
        load = np.cumsum(np.maximum(self.n_used[rows], POINTS_AT_ONCE // OBJECTS_AT_ONCE))
        done = 0
        for batch in np.split(rows, np.flatnonzero(np.diff((load - 1) // POINTS_AT_ONCE)) + 1):
            if len(batch):
                yield batch
                done += len(batch)
                if progress:
                    progress(done / len(rows))

    def table(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        """`band` lists the bands used."""
        names, leaders = self.survey.bands.to_numpy(), self.survey[self.fullest]
        bands = np.array([",".join(names[self._curves(row)]) for row in range(len(self))], object)
        used = replace(leaders.points, n_dropped=self.n_dropped)
        return leaders.table(used, self.status, {"n_used": self.n_used, "band": bands} | columns)
