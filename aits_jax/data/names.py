"""Which archive a table is from, and which of its columns are id, time, value, error and band."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar

from aits_jax.data.archives import ANY_TABLE, ARCHIVES
from aits_jax.data.barycentre import CORRECTABLE
from aits_jax.data.declaration import UNKNOWN, Archive, Conversion, Value
from aits_jax.data.pooling import could_be_ids
from aits_jax.data.quality import PLACEHOLDER, Flag, nonzero
from aits_jax.errors import InputError

T = TypeVar("T")
ROLES = ("id", "time", "mag", "magerr", "band", "flag")
Chosen = Mapping[str, str | None]
Rule = tuple[Flag, list[str]]  # a flag, and its columns as the table spells them
# The share of the rows in which a column holds something that these rules do not reject.
Share = Callable[[str, list[Rule]], float]

ERROR_NAMES = "{0}err {0}error {0}unc {0}sigma e{0} d{0} err{0} sigma{0}"
PLAIN_ERROR_NAMES = "err error sigma sig unc uncertainty e dy yerr"
# Ignoring such a column would silently pool stars or bands, or lose the errors.
LOOKALIKES = {
    "id": r"^(obj|star|source|target|tic|kic|kep|gaia|lc|curve).*(id|name|no|number)$|^ident",
    "magerr": r"^(?!time|[bhm]?jd|ra|dec|pos).*(err|sig|unc)|^[ed].*(mag|flux)|^mer",
    "band": r"band|filt",
}
# Beside a column of dates, one of these holds the time of day.
CLOCK_NAME = (
    r"(obs|start|mid)?(ut[c1]?|gmt|time|clock|hours?|hms|hhmm(ss)?)"
    r"(ut[c1]?|time|ofday|obs|start|mid)?"
)
BAND_MAGNITUDE = r"[ubvrigzyjhk]s?mag|mag[ubvrigzyjhk]s?"  # such as VizieR's Vmag
ASAS_APERTURE = r"mag\d"  # it lists the best first
LEAST_SHARE = {"time": 0.9}  # of a rival's rows; for the other roles it is half
VAGUE = ("epoch", "y", "value", "f", "e", "sig", "sigma")  # these displace only an empty column
ANY_PREFIX = "|".join(archive.prefix for archive in ARCHIVES if archive.prefix)


@lru_cache(4096)
def simplify(name: str) -> str:
    """In lower case, without punctuation or a bracketed unit."""
    return re.sub(r"[\W_]", "", re.sub(r"[(\[].*[)\]]", "", str(name))).lower()


def usual_names(role: str, archive: Archive = ANY_TABLE) -> list[str]:
    spellings = {
        "id": archive.id,
        "time": " ".join(archive.times),
        "mag": " ".join(value.name for value in archive.values),
        "band": archive.band,
    }[role].split()
    return [simplify(name.format(band)) for band in archive.bands or [""] for name in spellings]


@cache
def _known_names(role: str) -> set[str]:
    every = (name for archive in (*ARCHIVES, ANY_TABLE) for name in usual_names(role, archive))
    return {name for name in every if not name.isdigit()}


@lru_cache(4096)
def is_usual(role: str, name: str) -> bool:
    """Whether any archive has such a name for the role."""
    spellings = simplify(name), simplify(re.sub(f"^({ANY_PREFIX})", "", name))
    return not _known_names(role).isdisjoint(spellings)


class Spellings:
    """A table's names, looked up as an archive's declaration spells them."""

    def __init__(self, names: Iterable[str], archive: Archive, band: str = "") -> None:
        self.band, self.simple = band, dict[str, list[str]]()
        for name in sorted(names, key=lambda name: bool(re.match(archive.prefix, name))):
            short = re.sub(f"^({archive.prefix})", "", name) if archive.prefix else name
            if short == name or simplify(short) not in self.simple:
                self.simple.setdefault(simplify(short), []).append(name)

    def every(self, spellings: str) -> list[str]:
        wanted = map(simplify, spellings.replace("{}", self.band).split())
        return [name for each in wanted for name in self.simple.get(each, ())]

    def first(self, spellings: str) -> str:
        return next(iter(self.every(spellings)), "")

    def rules(self, flags: Iterable[Flag]) -> list[Rule]:
        found = ((flag, list(map(self.first, flag.names))) for flag in flags)
        return [(flag, names) for flag, names in found if all(names)]


def recognise(names: Iterable[str], header: str = "") -> Archive:
    """The first archive that the header names, or else the first whose marks the table has."""
    named = _named_by(header)
    return _marked(tuple(names))[0] if named is None else ARCHIVES[named]


@lru_cache(16)
def _named_by(header: str) -> int | None:
    """That archive's place in the list."""
    for place, archive in enumerate(ARCHIVES):
        if archive.header and re.search(archive.header, header, re.IGNORECASE | re.MULTILINE):
            return place
    return None


@lru_cache(256)
def _marked(names: tuple[str, ...]) -> tuple[Archive, list[str]]:
    """With the columns that show it."""
    for archive in ARCHIVES:
        spelled = Spellings(names, archive)
        for mark in archive.marks:
            if all(found := list(map(spelled.first, mark.split()))):
                return archive, found
    return ANY_TABLE, []


class Plan(NamedTuple):
    """How to read one band, or all of them if they share their columns."""

    archive: Archive
    band: str  # if the bands are side by side
    roles: dict[str, str]  # with "flux" and "fluxerr" if the errors come from those
    is_flux: bool
    conversion: tuple[Conversion, list[str]] | None
    rules: list[Rule]
    time_system: str
    position: list[str]  # the columns of right ascension and declination, or none
    clocks: list[str]  # the columns that could hold a date's time of day
    suspects: list[str]  # unknown columns that could tell objects apart
    looked_at: set[str]
    # The columns that have rivals, each with the share of usable rows that puts it beyond doubt.
    contested: list[tuple[str, list[Rule], float]]


def plan_reading(
    names: list[str], chosen: Chosen | None, header: str = "", share: Share | None = None
) -> list[Plan]:
    """A plan for each band that has columns of its own, or else one for the whole table."""
    chosen = {role: None if name is None else str(name) for role, name in (chosen or {}).items()}
    for role, name in chosen.items():
        if role not in ROLES:
            raise InputError(f"columns can name {', '.join(ROLES)}; got {role!r}")
        if name is not None and name not in names:
            raise InputError(f"there is no column {name!r} for {role}. {_available(names)}")
    arguments = tuple(names), tuple(chosen.items()), _named_by(header)
    plans = _plans_by_name(*arguments)
    contested = (each for plan in plans for each in plan.contested)
    if share and any(share(name, rules) < least for name, rules, least in contested):
        return _plans(*arguments, share)
    return plans


@lru_cache(256)
def _plans_by_name(*arguments: Any) -> list[Plan]:
    """A folder's thousands of files usually have the same columns."""
    return _plans(*arguments)


def _plans(
    all_names: tuple[str, ...],
    choices: tuple[tuple[str, str | None], ...],
    named: int | None,
    share: Share | None = None,
) -> list[Plan]:
    names, chosen = list(all_names), dict(choices)
    archive, marks = _marked(all_names) if named is None else (ARCHIVES[named], [])
    values = " ".join(value.name for value in archive.values)
    bands = [
        band
        for band in archive.bands
        if (own := Spellings(names, archive, band).every(values))
        and chosen.get("mag") in (*own, None)
    ]
    planners = (_Planner(names, chosen, archive, band, share) for band in bands or [""])
    return [planner.plan(marks) for planner in planners]


def match_names(names: list[str], chosen: Chosen | None) -> dict[str, str]:
    """The column for each role that has one, going by the names alone."""
    return plan_reading(names, chosen)[0].roles


def needed_names(
    names: list[str], chosen: Chosen | None, header: str = "", keep: Iterable[str] = ()
) -> list[str]:
    """The columns that reading may look at."""
    needed = set().union(*(plan.looked_at for plan in plan_reading(names, chosen, header)))
    return [name for name in names if name in needed or name.lower() in map(str.lower, keep)]


def _available(names: list[str]) -> str:
    return f"The columns are {', '.join(names)}"


class _Planner:
    def __init__(
        self, names: list[str], chosen: Chosen, archive: Archive, band: str, share: Share | None
    ) -> None:
        self.names, self.chosen, self.archive, self.share = names, chosen, archive, share
        self.spelled = Spellings(names, archive, band)
        self.declarations = [ANY_TABLE] if archive is ANY_TABLE else [archive, ANY_TABLE]
        self.roles = {role: name for role, name in chosen.items() if name is not None}
        self.ignored = self.spelled.every(archive.ignored)
        self.looked_at = set(self.roles.values())
        self.contested: list[tuple[str, list[Rule], float]] = []

    def plan(self, marks: list[str]) -> Plan:
        archive, spelled, roles = self.archive, self.spelled, self.roles
        self._settle("id", spelled.every(f"{archive.id} {ANY_TABLE.id}"))
        systems = self._by_name((k, v) for each in self.declarations for k, v in each.times.items())
        self._settle("time", list(systems))
        values = self._values()
        self._settle("mag", list(values), values)
        value = values.get(roles["mag"], Value(roles["mag"]))
        self._settle_errors(value)
        if not spelled.band:
            self._settle("band", spelled.every(f"{archive.band} {ANY_TABLE.band}"))
        if camera := archive.band_by_camera and spelled.first(archive.band_by_camera.name):
            self.looked_at.add(camera)
            if "band" not in roles and "band" not in self.chosen:
                roles["camera"] = camera
        for name, rival in values.items():  # in case the data favour another
            if name not in self.ignored and "mag" not in self.chosen:
                self.looked_at.update(self._errors(name, rival), self._flux_pair(name, rival))
                self.looked_at.update(*(names for _, names in spelled.rules(rival.flags)))
                self.looked_at.update(*(names for _, names in self._conversions(rival)))

        conversion = None if "mag" in self.chosen else next(self._conversions(value), None)
        is_flux = value.is_flux or "flux" in simplify(roles["mag"])
        rules, system = self._rules(value), systems.get(roles["time"]) or UNKNOWN
        # A position corrects times, joins ids and shows the neighbours in a cone search.
        is_placed = system in CORRECTABLE or archive.joined_within or "id" not in roles
        position = list(map(spelled.first, archive.position)) if is_placed else []
        self.looked_at.update(position if all(position) else [], *(names for _, names in rules))
        clocks = [k for k in self._spare(self.names) if re.fullmatch(CLOCK_NAME, simplify(k))]
        self.looked_at.update(clocks)
        unused = {name: simplify(name) for name in self.names if name not in self.looked_at}
        suspects = [] if "id" in self.chosen else could_be_ids(unused, "id" in roles, bool(marks))
        return Plan(
            archive,
            spelled.band,
            roles,
            conversion[0].is_flux if conversion else is_flux,
            conversion,
            rules,
            system,
            position if all(position) else [],
            clocks,
            suspects,
            self.looked_at.union(suspects, marks),
            self.contested,
        )

    def _by_name(self, declared: Iterable[tuple[str, T]]) -> dict[str, T]:
        """What is first declared of each column that is present, best column first."""
        found: dict[str, T] = {}
        for spellings, about in declared:
            for name in self.spelled.every(spellings):
                found.setdefault(name, about)
        return found

    def _values(self) -> dict[str, Value]:
        values = self._by_name((v.name, v) for each in self.declarations for v in each.values)
        for name in self.names:
            short = simplify(name)
            if re.fullmatch(ASAS_APERTURE, short) and self.spelled.first(f"mer{short[3:]}"):
                return values | {name: Value(name, f"mer{short[3:]}")}
        in_bands = [name for name in self.names if re.fullmatch(BAND_MAGNITUDE, simplify(name))]
        return values or {name: Value(name) for name in in_bands if len(in_bands) == 1}

    def _spare(self, names: Iterable[str]) -> list[str]:
        taken = (*self.roles.values(), *self.ignored)
        return [name for name in dict.fromkeys(names) if name not in taken]

    def _settle(self, role: str, names: list[str], values: Mapping[str, Value] = {}) -> None:
        """Take the best of these columns, unless the user has chosen."""
        if role in self.roles or (role in self.chosen and role in LOOKALIKES):
            return
        names = self._spare(names)
        self.looked_at.update(names)
        if not names:
            self._refuse_if_unclear(role)
            return
        name = self._fullest(role, names, values) if len(names) > 1 else names[0]
        if len(twins := [other for other in names if simplify(other) == simplify(name)]) > 1:
            raise InputError(f"several columns could be {role}: {', '.join(twins)}")
        self.roles[role] = name

    def _fullest(self, role: str, names: list[str], values: Mapping[str, Value]) -> str:
        """The first of the names that is not mostly empty where a later one is full."""

        def rules(name: str) -> list[Rule]:
            own = self.spelled.rules(values[name].flags) if values else []
            return own if role in ("id", "band") else [*own, (PLACEHOLDER, [name])]

        def share(name: str) -> float:
            return self.share(name, rules(name)) if self.share else 1.0

        for place, name in enumerate(names):
            least = values[name].least_share if values else LEAST_SHARE.get(role, 0.5)
            own = share(name)
            self.contested.append((name, rules(name), least))
            rivals = [k for k in names[place + 1 :] if not (own and simplify(k) in VAGUE)]
            if own >= least or all(own >= least * share(rival) for rival in rivals):
                break
        return name

    def _errors(self, name: str, value: Value) -> list[str]:
        short = simplify(name)
        stems = [short, "flux"] if "flux" in short or value.is_flux else [short, "mag", "m"]
        usual = [value.error, short.replace("mag", "mer"), *map(ERROR_NAMES.format, stems)]
        found = self.spelled.every(" ".join([*usual, PLAIN_ERROR_NAMES]))
        return [error for error in found if error != name]

    def _flux_pair(self, name: str, value: Value) -> list[str]:
        """The flux and its error from which a magnitude can take an error."""
        flux = self.spelled.first(value.flux[0] or simplify(name).replace("mag", "flux"))
        if not flux or flux == name:
            return []
        errors = self._spare(self._errors(flux, Value(flux, value.flux[1], is_flux=True)))
        return [flux, errors[0]] if errors else []

    def _settle_errors(self, value: Value) -> None:
        name = self.roles["mag"]
        errors, pair = self._spare(self._errors(name, value)), self._flux_pair(name, value)
        self.looked_at.update(pair)
        if not pair or "magerr" in self.chosen:
            self._settle("magerr", errors)
            return
        rivals = list(dict.fromkeys([*errors, pair[1]]))
        if errors and self._fullest("magerr", rivals, {}) in errors:
            self._settle("magerr", errors)
        else:
            self.roles |= {"flux": pair[0], "fluxerr": pair[1]}

    def _conversions(self, value: Value) -> Iterator[tuple[Conversion, list[str]]]:
        for conversion in value.conversions:
            if all(needed := list(map(self.spelled.first, conversion.needed))):
                yield conversion, [*needed, *map(self.spelled.first, conversion.optional)]

    def _rules(self, value: Value) -> list[Rule]:
        if "flag" in self.chosen:
            name = self.roles.pop("flag", None)
            return [] if name is None else [(nonzero(name)[0], [name])]
        own = self.archive.bands.get(self.spelled.band, ())
        flags = (*value.flags, *own, *(flag for each in self.declarations for flag in each.flags))
        return self.spelled.rules(dict.fromkeys(flags))

    def _refuse_if_unclear(self, role: str) -> None:
        option = f"columns={{'{role}': NAME}} or --column {role}=NAME"
        if role not in LOOKALIKES:
            raise InputError(
                f"found no {role} column. {_available(self.names)}; name it with {option}"
            )
        own = [value.name for value in self.archive.values if self.archive is not ANY_TABLE]
        if role == "magerr" and self.roles["mag"] in self.spelled.every(" ".join(own)):
            return  # an archive's errors would have had a known name
        for name in self._spare(self.names):
            if re.search(LOOKALIKES[role], simplify(name)):
                if "flux" in simplify(name) and "flux" not in simplify(self.roles.get("mag", "")):
                    raise InputError(
                        f"{self.roles.get('mag')!r} has no errors, and {name!r} is a flux's. Use "
                        "the fluxes with columns={'mag': NAME} or --column mag=NAME, or do without "
                        "errors with {'magerr': None} or --column magerr="
                    )
                raise InputError(
                    f"is {name!r} the {role} column? Say which is with {option}; "
                    f"if none is, give {{'{role}': None}} or --column {role}="
                )
