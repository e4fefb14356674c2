"""Many light curves of unequal length."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.data.arrays import Photometry, in_unit
from aits_jax.data.cleaning import Plain, clean, plain_columns
from aits_jax.data.columns import find_columns
from aits_jax.data.curve import LightCurve, require_curve
from aits_jax.data.declaration import UNKNOWN, all_systems
from aits_jax.data.kept import Keep, of_each_curve, with_columns
from aits_jax.data.labels import as_labels, label_column, listing, number_labels, to_pandas, whole
from aits_jax.data.points import Points, flag, offsets_of
from aits_jax.data.raw import band_column, curve_numbers, raw_rows
from aits_jax.errors import InputError


class Survey:
    """One curve per object and band, in order of first appearance, held as flat arrays.

    Give either `offsets` (curve `i` is rows `offsets[i]:offsets[i + 1]`; `id` and `band` then have
    one entry per curve) or an `id` and optional `band` per row. Rows are checked as in
    `LightCurve`, but a curve that fails gets a `status` instead of raising.
    """

    points: Points
    photometry: Photometry
    fluxes: np.ndarray  # whether each curve is one, since files can differ
    columns: Mapping[str, str] = {}  # the name of each role's column, if it came from a table
    kept: Mapping[str, pa.Array] = {}  # the columns of `keep`, with a value for each curve
    time_system = UNKNOWN  # such as "barycentric TDB"; several if its files differ
    _ids: pa.Array
    _bands: pa.Array

    def __init__(
        self,
        time: Any,
        mag: Any,
        magerr: Any = None,
        *,
        id: Any = None,
        band: Any = None,
        offsets: Any = None,
        good: Any = None,
        is_flux: bool = False,
    ) -> None:
        size = len(time) if offsets is None else len(offsets) - 1
        default = 0 if offsets is None else np.arange(size)
        ids = label_column("id", default if id is None else id, size)
        plain = plain_columns(time, mag, magerr, good)
        self._fill(plain, ids, band_column(band, size), offsets)
        self.photometry = Photometry.of(mag, is_flux)
        self.fluxes = np.full(len(self), self.photometry.is_flux)

    def _fill(self, plain: Plain, ids: pa.Array, bands: pa.Array, offsets: Any = None) -> Any:
        """Set the points and labels. Returns each row's curve, if there are no offsets."""
        if offsets is None:
            curve = curve_numbers(ids, bands)
            counts, order, first_rows = _group(curve)
            ids, bands = ids.take(first_rows), bands.take(first_rows)
        else:
            curve, counts, order = None, _counts_from(offsets), None
        self.points, self._ids, self._bands = clean(plain, counts, order), ids, bands
        flag(self.points.status, ids.is_null().to_numpy(zero_copy_only=False), "missing id")
        return curve

    @classmethod
    def from_raw(cls, rows: pa.Table, unit: Any) -> "Survey":
        """From the rows of `data.raw`."""
        survey, names = object.__new__(cls), (*Plain._fields, "is_flux", "is_empty")
        *plain, is_flux, is_empty = (rows[name].to_numpy() for name in names)
        curve = survey._fill(Plain(*plain), whole(rows["id"]), whole(rows["band"]))
        points, size = survey.points, len(survey)
        survey.kept = of_each_curve(rows, curve, survey.object_numbers)
        points.n_dropped[:] -= np.bincount(curve[is_empty], minlength=size)
        n_fluxes = np.bincount(curve[is_flux], minlength=size)
        survey.fluxes, survey.photometry = n_fluxes > 0, Photometry(unit, is_flux.all().item())
        if survey.fluxes.any():
            mixed = survey.fluxes & (n_fluxes < np.bincount(curve))
            flag(points.status, mixed, "its files mix fluxes and magnitudes")
        return survey

    @classmethod
    def from_frame(
        cls, table: Any, columns: Mapping[str, str | None] | None = None, keep: Keep = None
    ) -> "Survey":
        """From a long or nested pandas, Arrow or astropy table.

        Columns are found by their usual names; `columns={"time": "hjd"}` names them instead.
        Those in `keep`, such as ["ra", "dec"], are carried into every table of results.
        """
        found = find_columns(table, columns, keep)
        survey = cls.from_raw(*raw_rows(found, 0 if found.row is None else found.row))
        survey.columns, survey.time_system = found.names, found.time_system
        return survey

    @classmethod
    def from_curves(cls, curves: Iterable[LightCurve]) -> "Survey":
        """From light curves. Those without an id are numbered by position."""
        curves = list(curves)
        if not curves:
            return cls([], [], offsets=[0])
        for curve in curves:
            require_curve(curve)
        ids = [index if curve.id is None else curve.id for index, curve in enumerate(curves)]
        return cls._joined(curves, ids, [curve.band or "" for curve in curves])

    @classmethod
    def of_checked(cls, curves: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> "Survey":
        """Numbered curves from sorted, finite times, values and errors, all of which are kept."""
        return cls.of_points(Points.of(curves))

    @classmethod
    def of_points(cls, points: Points) -> "Survey":
        size = len(points)
        bands = pa.repeat(pa.scalar("", pa.large_string()), size)
        return cls._of(points, pa.array(np.arange(size)), bands, Photometry(None, False))

    @classmethod
    def concatenate(cls, surveys: list["Survey"]) -> "Survey":
        """The curves of several surveys, end to end."""
        ids = [label for survey in surveys for label in survey._ids.to_pylist()]
        return cls._joined(surveys, ids, [band for survey in surveys for band in survey.bands])

    @classmethod
    def _joined(cls, parts: list[Any], ids: list[Any], bands: list[str]) -> "Survey":
        fields = ("time", "mag", "magerr", "rows", "n_dropped", "status", "counts")
        joined = {k: np.concatenate([getattr(part.points, k) for part in parts]) for k in fields}
        points = Points(offsets=offsets_of(joined.pop("counts")), **joined)
        unit = next((part.unit for part in parts if part.unit is not None), None)
        if any(part.unit is not None and part.unit != unit for part in parts):
            scales = [
                in_unit("mag", 1 if part.unit is None else 1 * part.unit, unit)[0] for part in parts
            ]
            scale = np.repeat(scales, [len(part.points.mag) for part in parts])
            points = replace(points, mag=points.mag * scale, magerr=points.magerr * scale)
        photometry = Photometry(unit, all(part.photometry.is_flux for part in parts))
        fluxes = np.hstack([getattr(part, "fluxes", part.photometry.is_flux) for part in parts])
        survey = cls._of(
            points, as_labels("id", ids), pa.array(bands, pa.large_string()), photometry, fluxes
        )
        survey.time_system = all_systems(part.time_system for part in parts)
        for name in dict.fromkeys(name for part in parts for name in part.kept):
            own = [part.kept.get(name) for part in parts]
            cells = [
                cell
                for part, each in zip(parts, own, strict=True)
                for cell in (
                    each.to_pylist() if isinstance(each, pa.Array) else [each] * len(part.points)
                )
            ]
            survey.kept = {**survey.kept, name: pa.array(cells)}
        return survey

    @classmethod
    def _of(
        cls,
        points: Points,
        ids: pa.Array,
        bands: pa.Array,
        photometry: Photometry,
        fluxes: Any = None,
    ) -> "Survey":
        survey = object.__new__(cls)
        survey.points, survey._ids, survey._bands, survey.photometry = (
            points,
            ids,
            bands,
            photometry,
        )
        survey.fluxes = np.full(len(points), photometry.is_flux) if fluxes is None else fluxes
        return survey

    def _derived(self, points: Points, curves: np.ndarray | None = None) -> "Survey":
        """Other checked points, under all that is known of these `curves` (by default, all)."""
        survey = self._of(points, self._ids, self._bands, self.photometry, self.fluxes)
        survey.kept, survey.time_system = self.kept, self.time_system
        if curves is not None:
            survey._ids, survey._bands = self._ids.take(curves), self._bands.take(curves)
            survey.fluxes = self.fluxes[curves]
            survey.kept = {name: column.take(curves) for name, column in self.kept.items()}
        return survey

    def with_points(self, points: Points, photometry: Photometry | None = None) -> "Survey":
        """The same objects and bands around other checked points, by default in the same unit."""
        survey = self._derived(points)
        if photometry:
            survey.photometry, survey.fluxes = photometry, np.full(len(self), photometry.is_flux)
        return survey

    def numbered(self) -> "Survey":
        """Each curve as an object of its own, with its position for an id."""
        survey = self.without_kept()
        survey._ids = pa.array(np.arange(len(self)))
        return survey

    def with_curves(self, points: Points, curves: np.ndarray, band: str) -> "Survey":
        """Other checked points, under the ids of these `curves` and one name of a band."""
        survey = self._derived(points, curves)
        survey._bands = pa.repeat(pa.scalar(band, pa.large_string()), len(curves))
        return survey

    def without_kept(self) -> "Survey":
        """For the steps of a verb that builds its table from others', and ends in `with_kept`."""
        survey = self._derived(self.points)
        survey.kept = {}
        return survey

    def with_kept(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with a row per curve or per object, given the kept columns and time system."""
        table.attrs["time_system"] = self.time_system
        if not self.kept or len(table) == len(self):
            return with_columns(table, self.kept)
        firsts = np.unique(self.object_numbers(), return_index=True)[1]
        return with_columns(table, {name: own.take(firsts) for name, own in self.kept.items()})

    @property
    def unit(self) -> Any:
        return self.photometry.unit

    @property
    def ids(self) -> pd.Series:
        """Each curve's object id."""
        return to_pandas(self._ids)

    @property
    def bands(self) -> pd.Series:
        """Each curve's band; empty text if none was given."""
        return to_pandas(self._bands)

    @property
    def time(self) -> np.ndarray:
        return _read_only(self.points.time)

    @property
    def mag(self) -> np.ndarray:
        return _read_only(self.points.mag)

    @property
    def magerr(self) -> np.ndarray:
        """Zero throughout a curve without errors."""
        return _read_only(self.points.magerr)

    @property
    def offsets(self) -> np.ndarray:
        return _read_only(self.points.offsets)

    def object_numbers(self) -> np.ndarray:
        """For each curve, its object's position in order of first appearance."""
        return number_labels(self._ids)

    def fullest_counts(self) -> dict[str, int]:
        """For each band, the most points that a curve has in it."""
        return pd.Series(self.points.counts).groupby(self.bands).max().to_dict()

    def summary(self) -> pd.DataFrame:
        """`id`, `band`, `status`, `n_used` and `n_dropped` of each curve."""
        return self.table(self.points, self.points.status, {})

    def table(self, used: Points, status: np.ndarray, columns: Mapping[str, Any]) -> pd.DataFrame:
        """A row per curve: the summary of the points that a method used, then its `columns`."""
        leading = {"status": status, "n_used": used.counts, "n_dropped": used.n_dropped}
        # Through Arrow, text has the same type in an empty table as in a full one.
        typed = {
            name: pa.array(column, pa.large_string()).to_pandas()
            if column.dtype == object
            else column
            for name, column in (leading | dict(columns)).items()
        }
        return self.with_kept(pd.DataFrame({"id": self.ids, "band": self.bands} | typed))

    def select(self, *, id: Any = None, band: Any = None) -> "Survey":
        """The curves with this id and band; each may be a list."""
        survey = self
        for name, wanted in (("id", id), ("band", band)):
            if wanted is not None and len(survey):
                labels = survey._ids if name == "id" else survey._bands
                texts = [str(label) for label in np.atleast_1d(np.array(wanted, dtype=object))]
                equal = pc.is_in(labels.cast(pa.large_string()), pa.array(texts, pa.large_string()))
                if not pc.any(equal).as_py():
                    known = listing(labels) or "none"
                    raise InputError(f"no curve has {name} {wanted!r}; there are: {known}")
                survey = survey[equal.to_numpy(zero_copy_only=False)]
        return survey

    def only_curve(self) -> LightCurve:
        """The survey's one curve; an error that lists the choices if it has several."""
        for name, labels in (("id", self._ids), ("band", self._bands)):
            if len(labels.unique()) > 1:
                raise InputError(
                    f"there are several curves: choose one with {name}= among {listing(labels)}, "
                    "or use read_survey"
                )
        if len(self) != 1:
            raise InputError(f"expected one light curve, found {len(self)}")
        curve = self[0]
        curve.require(curve.points.status)
        return curve

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: Any) -> Any:
        """A LightCurve for a position; a Survey for a slice, a mask or several positions."""
        if isinstance(index, int | np.integer):
            position = range(len(self))[index]
            labels = self._ids[position].as_py(), self._bands[position].as_py() or None
            curve = LightCurve.from_points(
                self.points.take(np.array([position])),
                *labels,
                self.photometry._replace(is_flux=bool(self.fluxes[position])),
            )
            curve.kept = {name: column[position].as_py() for name, column in self.kept.items()}
            curve.time_system = self.time_system
            return curve
        if isinstance(index, str):
            raise InputError(f"index a Survey by position, or use survey.select(id={index!r})")
        curves = np.arange(len(self))[index]
        return self._derived(self.points.take(curves), curves)

    def __iter__(self) -> Iterator[LightCurve]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return (
            f"Survey({len(self)} curves of {len(self._ids.unique())} objects, "
            f"{len(self.time)} points, {self.points.n_dropped.sum()} dropped)"
        )


def as_survey(data: LightCurve | Survey, band: str | None = None) -> Survey:
    """A curve as a batch of one, so that verbs have one code path."""
    survey = data if isinstance(data, Survey) else Survey.from_curves([data])
    return survey.select(band=band)


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def _counts_from(offsets: Any) -> np.ndarray:
    offsets = np.asarray(offsets)
    counts = np.diff(offsets.astype(np.int64))
    if offsets.dtype.kind not in "iu" or offsets.ndim != 1 or offsets[0] or (counts < 0).any():
        raise InputError("offsets must be integers that start at 0 and never decrease")
    return counts


def _group(curve: np.ndarray) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """Rows per curve, the order that makes each curve contiguous, and each curve's first row."""
    counts = np.bincount(curve)
    starts = offsets_of(counts)[:-1]
    if (curve[1:] >= curve[:-1]).all():
        return counts, None, starts
    order = np.argsort(curve, kind="stable")
    return counts, order, order[starts]
