"""The arrays of a light curve or survey from any table, read as its archive is declared."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.data import pooling
from aits_jax.data.archives import ANY_TABLE
from aits_jax.data.arrays import as_days, as_floats, days_and_coarseness, unit_of
from aits_jax.data.barycentre import CORRECTABLE, Sky, barycentric_shift, directions, on_sky
from aits_jax.data.conversions import error_in_magnitudes
from aits_jax.data.declaration import BARYCENTRIC_TDB, TAI, UNKNOWN, UTC, Archive, all_systems
from aits_jax.data.kept import Keep, kept_column, names_to_keep
from aits_jax.data.labels import as_labels, from_text
from aits_jax.data.names import Chosen, Plan, Rule, Spellings, plan_reading, simplify, usual_names
from aits_jax.data.neighbours import Aliases, Sightings, with_gaps_filled
from aits_jax.data.nesting import EMPTY, ROW, columns_of, flattened, is_nested, with_one_nest
from aits_jax.data.table import LINE, Cells
from aits_jax.data.written import matches, without_missing
from aits_jax.errors import InputError


class Found(NamedTuple):
    values: dict[str, Any]  # arguments of LightCurve or Survey
    names: dict[str, str]  # the column used for each role
    # For a nested table, each point's row in it, and the rows that stand for no point.
    row: np.ndarray | None
    empty: np.ndarray | None
    time_system: str = UNKNOWN
    kept: dict[str, pa.Array] = {}  # noqa: RUF012
    sightings: Sightings | None = None  # if one star may have several ids

    def under(self, aliases: Aliases) -> "Found":
        return self._replace(values=self.values | {"id": aliases.applied(self.values["id"])})


class Context(NamedTuple):
    """What is known of a table besides its columns."""

    header: str = ""  # the file's name, comments and keywords, a line each
    separator: str = ""  # of a text file


def header_of(table: Any) -> str:
    keywords = table.meta.items() if hasattr(table, "colnames") else ()
    return "\n".join(f"{key} = {value}" for key, value in keywords)


def find_columns(table: Any, chosen: Chosen | None = None, keep: Keep = None) -> Found:
    """From a whole table, long (a row per point) or nested (a row per object)."""
    found = find_in_piece(table, chosen or {}, names_to_keep(keep), Context(header_of(table)), {})
    require_kept(keep, found.kept)
    return found.under(Aliases.among([found.sightings])) if found.sightings else found


def require_kept(keep: Keep, present: Any) -> None:
    for name in names_to_keep(keep):
        if name not in present:
            raise InputError(f"there is no column {name!r} to keep")


def find_in_piece(
    table: Any, chosen: Chosen, keep: Sequence[str], context: Context, shares: dict[str, float]
) -> Found:
    """From part of a file. `shares` remembers how full its columns were in the first part."""
    given_time = chosen.get("time")
    columns, chosen = with_one_nest(columns_of(table), chosen)
    outer = _outer_id(columns)
    columns = flattened(columns, (outer | dict(chosen)).get("id"))
    row, empty = columns.pop(ROW, None), columns.pop(EMPTY, None)
    cells = Cells(columns, context.separator)

    def share(name: str, rules: list[Rule]) -> float:
        if name not in shares:
            usable = cells.present(name) & ~_rejected(cells, rules)
            usable &= not cells.holds_clock_times(name)  # those say nothing without their dates
            usable = usable if empty is None else usable[~empty]
            shares[name] = usable.mean() if len(usable) else 1.0
        return shares[name]

    names = [name for name, column in columns.items() if name != LINE and not is_nested(column)]
    plans = plan_reading(names, outer | dict(chosen), context.header, share)
    plans = [_with_clock(cells, each) for each in plans]
    plan = plans[0]
    cells.labelling = [plan.roles[role] for role in ("id", "band") if role in plan.roles]
    sky = _positions(cells, plan, context.header)
    # Times that the user names are used as they are, unless the name also chose a nested table.
    correctable = None if given_time and given_time == chosen["time"] else sky
    bands, systems = zip(*(_read(cells, each, correctable) for each in plans), strict=True)
    if "id" not in chosen and "id" in plan.roles:
        bands[0]["id"] = _settled_ids(bands[0]["id"], plan.archive, sky)
    if "id" not in chosen and row is None:
        _refuse_pooling(cells, plan, bands[0], sky)

    found = Found(bands[0], _names_used(plans), row, empty, systems[0])
    found = found._replace(
        kept={k: kept_column(cells, own) for k in keep if (own := _own(k, names))}
    )
    is_own_id = simplify(plan.roles.get("id", "")) in usual_names("id", plan.archive)
    if plan.archive.joined_within and is_own_id and "id" not in chosen and sky is not None:
        ids = as_labels("id", found.values["id"])
        found = found._replace(sightings=Sightings.of(ids, *sky, plan.archive.joined_within))
    return _interleaved(found, bands, [each.band for each in plans]) if plan.band else found


def _own(wanted: str, names: list[str]) -> str | None:
    """The table's spelling of a name to keep."""
    return (
        wanted if wanted in names else next((k for k in names if k.lower() == wanted.lower()), None)
    )


def _outer_id(columns: dict[str, Any]) -> dict[str, str | None]:
    """A nested table's row is one object, whatever ids its cross-matches bring with them."""
    outer = [name for name, column in columns.items() if not is_nested(column)]
    usual = Spellings(outer, ANY_TABLE).first(ANY_TABLE.id) if len(outer) < len(columns) else ""
    return {"id": usual} if usual else {}


def _with_clock(cells: Cells, plan: Plan) -> Plan:
    """Bare dates take their time of day from another column, if there is one."""
    clocks = sorted(plan.clocks, key=lambda name: not cells.holds_clock_times(name))
    if not clocks or cells.bare_dates(plan.roles["time"]) is None:
        return plan
    return plan._replace(roles=plan.roles | {"clock": clocks[0]})


def _read(cells: Cells, plan: Plan, sky: Sky | None) -> tuple[dict[str, Any], str]:
    """One plan's arguments for a LightCurve, and their time system."""
    roles = plan.roles
    cells.measured = [name for role, name in roles.items() if role not in ("id", "band", "camera")]
    values: dict[str, Any]
    values = {role: cells.labels(roles[role]) for role in ("id", "band") if role in roles}
    values |= {role: cells.quantity(roles[role]) for role in ("mag", "magerr") if role in roles}
    if "clock" in roles:
        time = cells.bare_dates(roles["time"]) + cells.times_of_day(roles["clock"])
    else:
        time = cells.times(roles["time"])
    values["time"], system = _corrected(time, plan.time_system, sky)
    if "camera" in roles and (cameras := plan.archive.band_by_camera):
        names = as_labels("band", cells.columns[roles["camera"]]).cast(pa.string())
        first = matches(names, cameras.pattern)
        values["band"] = pa.array(cameras.bands).take(np.where(first, 0, 1))
    if "fluxerr" in roles:
        values["magerr"] = error_in_magnitudes(
            *(cells.quantity(roles[k]) for k in ("flux", "fluxerr"))
        )
    if plan.conversion:
        conversion, names = plan.conversion
        mag = as_floats("mag", values["mag"])
        error = as_floats("magerr", values.get("magerr", 0 * mag))
        values["mag"], values["magerr"] = conversion.apply(cells, mag, error, *names)
    if plan.rules:
        values["good"] = ~_rejected(cells, plan.rules)
    return values | {"is_flux": plan.is_flux}, system


def _settled_ids(ids: Any, archive: Archive, sky: Sky | None) -> Any:
    """One id for the rows of one object, where its archive does not see to that."""
    if not (archive.id_ignores_case or archive.adopted_within):
        return ids
    ids = as_labels("id", ids)
    if archive.id_ignores_case and not pa.types.is_integer(ids.type):
        spellings = ids.unique().sort()
        return spellings.take(pc.index_in(pc.utf8_upper(ids), pc.utf8_upper(spellings)))
    if not pa.types.is_integer(ids.type):
        ids = from_text(without_missing(ids))
    if sky is not None and 0 < ids.null_count < len(ids):
        return with_gaps_filled(ids, directions(*sky), archive.adopted_within)
    return ids


def _rejected(cells: Cells, rules: list[Rule]) -> Any:
    return np.any([flag.rejects(cells, *names) for flag, names in rules], axis=0)


def _positions(cells: Cells, plan: Plan, header: str) -> Sky | None:
    """Where each row's object is, if the table says so and it matters."""
    if plan.position:
        try:
            ra, dec = map(cells.degrees, plan.position)
        except InputError:  # such as hours, minutes and seconds
            return None
        lost = ~on_sky(ra, dec)
        if lost.any():
            ra[lost], dec[lost] = np.nan, np.nan
            ra, dec = (np.where(lost, cells.first(angle), angle) for angle in (ra, dec))
        return ra, dec
    pattern = plan.archive.header_position
    if pattern and (given := re.search(pattern, header)):
        size = len(cells.columns[plan.roles["time"]])
        return np.full(size, float(given["ra"])), np.full(size, float(given["dec"]))
    return None


def _corrected(time: Any, system: str, sky: Sky | None) -> tuple[Any, str]:
    if system not in CORRECTABLE or sky is None:
        return time, system
    if hasattr(time, "jd1"):  # a Time knows its scale, and one in TDB may be corrected already
        system = {"utc": UTC, "tai": TAI}.get(time.scale, UNKNOWN)
        if system == UNKNOWN:
            return time, system
    days, is_coarse = days_and_coarseness("time", time)
    if is_coarse:  # these are still to be judged as float32
        return time, system
    shift = barycentric_shift(days, system, directions(*sky))
    left = np.isnan(shift) & (days > 0)
    if left.any() and np.isnan(shift).all():
        return time, system
    return days + np.nan_to_num(shift), all_systems([BARYCENTRIC_TDB, system if left.any() else ""])


def _refuse_pooling(cells: Cells, plan: Plan, values: dict[str, Any], sky: Sky | None) -> None:
    if "id" not in values and sky is not None:
        pooling.refuse_neighbours(directions(*sky), as_days("time", values["time"]))
    divisions = {
        name: distinct
        for name in plan.suspects
        if (distinct := cells.distinct(name)) and pooling.could_be_series(distinct[0])
    }
    is_unlabelled = "id" not in values and plan.archive is ANY_TABLE
    if not (divisions or is_unlabelled):
        return
    time = as_days("time", values["time"])
    if not divisions and not (time[1:] < time[:-1]).any():
        return
    mag, curve = as_floats("mag", values["mag"]), cells.curves(len(time))
    if len(time) != len(mag):  # the checks at entry will say so
        return
    for name, (places, labels) in divisions.items():
        if len(places) == len(time):
            points = pd.DataFrame({"curve": curve, "time": time, "mag": mag, "label": places})
            pooling.refuse_divided(points, name, simplify(name), labels)
    if is_unlabelled:
        pooling.refuse_restarts(curve, time, mag)


def _names_used(plans: list[Plan]) -> dict[str, str]:
    used: dict[str, list[str]] = {}
    for plan in plans:
        names = dict(plan.roles)
        if "fluxerr" in names:
            names["magerr"] = f"{names.pop('fluxerr')} / {names.pop('flux')}"
        if "clock" in names:
            names["time"] += f" + {names.pop('clock')}"
        if "camera" in names:
            names["band"] = names.pop("camera")
        if plan.conversion:
            names["mag"] += f" with {' and '.join(filter(None, plan.conversion[1]))}"
        if plan.rules:
            names["flag"] = " + ".join(dict.fromkeys(own[0] for _, own in plan.rules))
        for role, name in names.items():
            used.setdefault(role, []).append(name)
    return {role: ", ".join(dict.fromkeys(names)) for role, names in used.items()}


def _interleaved(found: Found, bands: Sequence[dict[str, Any]], names: list[str]) -> Found:
    """Each row's bands one after another, so that an object's rows stay together."""
    size = len(bands[0]["time"])
    origin = np.repeat(np.arange(size), len(bands))

    def woven(columns: Any) -> np.ndarray:
        return np.column_stack([np.broadcast_to(column, size) for column in columns]).ravel()

    values = {
        "time": woven(as_days("time", band["time"]) for band in bands),
        "good": woven(band.get("good", True) for band in bands),
        "band": pa.array(names).take(np.tile(np.arange(len(names)), size)),
        "is_flux": bands[0]["is_flux"],
    }
    for role in ("mag", "magerr"):
        column = woven(as_floats(role, band.get(role, np.nan)) for band in bands)
        unit = unit_of(bands[0].get(role))
        values[role] = column * unit if unit is not None and unit.is_equivalent("mag") else column
    if "id" in found.values:
        values["id"] = as_labels("id", found.values["id"]).take(origin)
    return found._replace(
        values=values,
        row=None if found.row is None else found.row[origin],
        empty=None if found.empty is None else found.empty[origin],
        kept={name: column.take(origin) for name, column in found.kept.items()},
    )
