"""Two bands of one object, interleaved in time with their epochs paired."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from aits_jax.data.arrays import as_number
from aits_jax.data.curve import LightCurve, require_curve
from aits_jax.data.declaration import all_systems
from aits_jax.data.labels import as_labels, listing
from aits_jax.data.points import OK, Points, flag, offsets_of
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError

# By default two points are one visit if this close, in days, and this many times as far from the
# next. Others keep their own times, which the model can use as they are.
TOLERANCE = 0.1
ISOLATION = 10
FEWEST_PER_BAND = 4


class BandPair:
    """Two light curves of one object. It unpacks to `first` and `second`.

    A point and its nearest neighbour in the other band count as simultaneous if they are within
    `tolerance` days. By default that is 0.1, for points that stand well apart from the rest.
    Points with no partner are used at their own times.
    """

    first: LightCurve
    second: LightCurve
    interleaved: LightCurve  # in the caller's order, the first band's points come first

    def __init__(self, first: LightCurve, second: LightCurve, tolerance: Any = None) -> None:
        for curve in (first, second):
            require_curve(curve)
        self.first, self.second = first, second
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(curve.points, name) for curve in self])
            for name in ("time", "mag", "magerr")
        }
        place = np.arange(len(first) + len(second))
        rows = [
            curve.in_time_order(part) for curve, part in zip(self, self.split(place), strict=True)
        ]
        points = Points(
            **columns,
            rows=np.concatenate(rows),
            offsets=np.array([0, len(place)]),
            n_dropped=np.array([self.n_dropped]),
            status=np.array([OK], dtype=object),
            band=(place >= len(first)).astype(np.int8),
        )
        self.interleaved = LightCurve.from_points(
            _paired(points, tolerance), self.id, self.band, first.photometry
        )

    @classmethod
    def from_parts(
        cls, first: LightCurve, second: LightCurve, interleaved: LightCurve
    ) -> "BandPair":
        pair = object.__new__(cls)
        pair.first, pair.second, pair.interleaved = first, second, interleaved
        return pair

    @classmethod
    def from_interleaved(cls, whole: LightCurve) -> "BandPair":
        """One object of `pair_survey`, at its paired times. Dropped rows count as the first's."""
        points, curves = whole.points, []
        assert points.band is not None
        for band, name in enumerate(str(whole.band).split("+", 1)):
            own = replace(points.keep(points.band == band), band=None)
            own = replace(own, n_dropped=points.n_dropped * (1 - band))
            curves.append(LightCurve.from_points(own, whole.id, name, whole.photometry))
        return cls(curves[0], curves[1], tolerance=0)

    def with_values(self, mag: Any) -> "BandPair":
        """The same times and errors around other values, given in the caller's order."""
        curves = zip((*self, self.interleaved), (*self.split(mag), mag), strict=True)
        return self.from_parts(
            *(c.with_points(replace(c.points, mag=c.in_time_order(part))) for c, part in curves)
        )

    def split(self, values: Any) -> tuple[Any, Any]:
        return values[: len(self.first)], values[len(self.first) :]

    def __iter__(self) -> Iterator[LightCurve]:
        return iter((self.first, self.second))

    def __getitem__(self, index: int) -> LightCurve:
        return (self.first, self.second)[index]

    @property
    def id(self) -> Any:
        return self.first.id if self.first.id == self.second.id else None

    @property
    def band(self) -> str | None:
        return f"{self.first.band}+{self.second.band}" if all(c.band for c in self) else None

    @property
    def time_system(self) -> str:
        return all_systems(curve.time_system for curve in self)

    @property
    def n_used(self) -> int:
        return self.first.n_used + self.second.n_used

    @property
    def n_dropped(self) -> int:
        return self.first.n_dropped + self.second.n_dropped

    @property
    def n_paired(self) -> int:
        return int(count_pairs(self.interleaved.points)[0])

    def __repr__(self) -> str:
        return f"BandPair({self.first!r}, {self.second!r}, {self.n_paired} epochs paired)"


def as_pair(data: Any, tolerance: Any = None) -> BandPair:
    """`data` itself if it is a BandPair and no other tolerance is asked for."""
    if isinstance(data, BandPair) and tolerance is None:
        return data
    if isinstance(data, BandPair) or (isinstance(data, tuple | list) and len(data) == 2):
        return BandPair(data[0], data[1], tolerance)
    raise InputError(
        "BIAR takes two bands of one object: a pair of LightCurves, such as (g, r), or a Survey "
        f"with both bands. Got {type(data).__name__}"
    )


def pair_survey(
    survey: Survey, bands: Any = None, tolerance: Any = None
) -> tuple[Survey, np.ndarray]:
    """One interleaved curve per object, and the place in `survey` of each of its points."""
    names = two_bands(survey.fullest_counts(), bands)
    number, points = survey.object_numbers(), survey.points
    band = np.select([survey.bands == name for name in names], [0, 1], -1)
    curves = np.flatnonzero(band >= 0)
    curves = curves[np.argsort(2 * number[curves] + band[curves], kind="stable")]
    firsts = np.unique(number, return_index=True)[1]

    status = np.full(len(firsts), OK, dtype=object)
    screened = points.screen(FEWEST_PER_BAND)
    for index, name in enumerate(names):
        own = np.full(len(firsts), "no usable points", dtype=object)
        own[number[band == index]] = screened[band == index]
        for reason in set(own) - {OK}:
            flag(status, own == reason, f"band {name}: {reason}")

    def per_object(values: np.ndarray) -> np.ndarray:
        return np.bincount(number[curves], values[curves], len(firsts)).astype(np.int64)

    taken = replace(points, rows=np.arange(len(points.time))).take(curves)
    merged = replace(
        taken,
        offsets=offsets_of(per_object(points.counts)),
        n_dropped=per_object(points.n_dropped),
        status=status,
        band=taken.per_point(band[curves].astype(np.int8)),
    )
    merged = _paired(merged, tolerance)
    return survey.with_curves(merged, firsts, "+".join(names)), merged.rows


def count_pairs(points: Points) -> np.ndarray:
    """The number of epochs that each interleaved curve has in both bands."""
    return points.per_curve(np.add, (_separations(points) == 0).astype(int)).astype(np.int64)


def overlap_in_time(points: Points) -> np.ndarray:
    """Whether each interleaved curve changes band more than once."""
    return points.per_curve(np.add, np.isfinite(_separations(points)).astype(int)) > 1


def two_bands(counts: Mapping[str, int], bands: Any) -> list[str]:
    """BIAR's two bands, given the most points that any curve has in each that is present."""
    present = sorted(counts)
    # A row of units or totals is read as a curve of its own, which must not count as a band.
    filled = [name for name in present if counts[name] >= FEWEST_PER_BAND]
    default = filled if len(filled) == 2 else present or ["", "2"]
    if isinstance(bands, str):
        bands = [name.strip() for name in bands.split(",")]
    names = default if bands is None else [str(name) for name in bands]
    here = f"The bands here are: {listing(as_labels('band', present)) or 'none'}"
    if present == [""]:
        raise InputError(
            "BIAR needs two bands, and these data name none. Put both in one table, with a band "
            "column and the same id"
        )
    if absent := [name for name in names if present and name not in present]:
        raise InputError(f"there is no band {absent[0]!r}. {here}")
    if len(names) != 2 or names[0] == names[1]:
        raise InputError(f'BIAR needs two bands, named like band="g,r" or --band g,r. {here}')
    return names


def _separations(points: Points) -> np.ndarray:
    """Each point's time since the one before, if that is of the other band; else infinity."""
    assert points.band is not None
    switched = points.follows() & (points.band != np.roll(points.band, 1))
    return np.where(switched, np.diff(points.time, prepend=0.0), np.inf)


def _paired(points: Points, tolerance: Any) -> Points:
    """In time order, with the two points of each pair at their mean time, first band first."""
    limit = TOLERANCE if tolerance is None else as_number("tolerance", tolerance, "d")
    if limit < 0:
        raise InputError(f"tolerance must be zero or more; got {tolerance}")
    ordered = points.sorted_by_time()
    apart = _separations(ordered)
    paired = (apart <= limit) & (apart < np.roll(apart, 1)) & (apart <= np.roll(apart, -1))
    if tolerance is None:
        gaps = np.where(ordered.follows(), np.diff(ordered.time, prepend=0.0), np.inf)
        paired &= ISOLATION * apart <= np.minimum(np.roll(gaps, 1), np.roll(gaps, -1))
    later = np.flatnonzero(paired)
    time, order = ordered.time.copy(), np.arange(len(apart))
    time[later] = time[later - 1] = (time[later] + time[later - 1]) / 2
    assert ordered.band is not None
    backwards = later[ordered.band[later - 1] == 1]
    order[backwards], order[backwards - 1] = backwards - 1, backwards
    return replace(ordered, time=time).at(order, ordered.offsets)
