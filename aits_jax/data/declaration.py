"""What can be said about an archive's tables. The archives themselves are in `archives`.

A string of names lists spellings of one column, best first, with spaces between them. They are
compared as `names.simplify` leaves them. In a table with bands side by side, {} is the band.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from aits_jax.data.quality import Flag

UNKNOWN = "unknown"
UTC, TAI, TCB = "uncorrected UTC", "uncorrected TAI", "TCB"
HELIOCENTRIC, BARYCENTRIC = "heliocentric", "barycentric"
BARYCENTRIC_TDB, BARYCENTRIC_TCB = "barycentric TDB", "barycentric TCB"


def all_systems(systems: Iterable[str]) -> str:
    """The distinct time systems, with commas between them."""
    return ", ".join(sorted({each for some in systems for each in some.split(", ") if each}))


class Conversion(NamedTuple):
    """`apply(cells, values, errors, *names)` gets the `needed` columns, then the `optional`."""

    apply: Callable[..., tuple[Any, Any]]
    meaning: str
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()  # an absent one is ""
    is_flux: bool = False


class Value(NamedTuple):
    """A column of brightness. It needs no `error` if that has a usual name."""

    name: str
    error: str = ""
    flux: tuple[str, str] = ("", "")  # a flux and its error, for magnitudes that have none
    conversions: tuple[Conversion, ...] = ()  # the first whose columns are present applies
    flags: tuple[Flag, ...] = ()
    is_flux: bool = False  # needed only if its name does not say so
    least_share: float = 0.5  # of the rows that a later value has; with fewer, that one is used


class Cameras(NamedTuple):
    """The cameras in column `name` that match `pattern` have one band, and the rest another."""

    name: str
    pattern: str
    bands: tuple[str, str]


class Archive(NamedTuple):
    """A table is this archive's if it has all the names in one of `marks`, or else by `header`.

    A role that the archive does not declare, or whose columns are absent, goes by the usual names.
    """

    name: str
    marks: tuple[str, ...] = ()
    header: str = ""  # a pattern, sought in the file's name, comments and keywords
    prefix: str = ""  # a pattern for what brokers put before the names
    id: str = ""
    times: Mapping[str, str] = {}  # names, and their time system
    values: tuple[Value, ...] = ()
    band: str = ""
    band_by_camera: Cameras | None = None  # for a table without a band column
    bands: Mapping[str, tuple[Flag, ...]] = {}  # those side by side, each with its own flags
    flags: tuple[Flag, ...] = ()
    ignored: str = ""  # columns that only look like an id, an error or a band
    position: tuple[str, str] = (
        "ra objra coord_ra ra_deg RAJ2000 RA_ICRS raMean",
        "dec objdec coord_dec decl dec_deg DEJ2000 DE_ICRS decMean",
    )
    header_position: str = ""  # a pattern with the groups ra and dec, in degrees
    joined_within: float = 0.0  # arcseconds, if the archive gives one star several ids
    adopted_within: float = 0.0  # arcseconds, if its ids are from a match that some rows miss
    id_ignores_case: bool = False  # if observers type the names
    nest: str = ""  # a pattern for the best of several nested tables
    has_more_columns: bool = False  # after time, value and error, in a file without a header
