"""Find the id, time, value, error and band columns of a pandas, Arrow or astropy table."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aits_jax.data.arrays import as_floats, with_labelled_unit
from aits_jax.errors import InputError

ROLES = ("id", "time", "mag", "magerr", "band")

# Best first. Names are compared in lower case, without punctuation or a bracketed unit.
USUAL_NAMES = {
    "id": "id objectid objid oid sourceid starid targetid diaobjectid object star source target "
    "name objectname starname sourcename targetname",
    "time": "time bjd bjdtdb btjd hjd hmjd mjd jd t midpointmjdtai obsmjd obstime mjdobs epoch "
    "date datetime",
    "mag": "mag magnitude magpsf psfmag m pdcsapflux flux psfflux sapflux value y",
    "band": "band filter filtercode passband bandpass filterid filt fid f",
}
ERROR_NAMES = "{0}err {0}error {0}unc {0}sigma e{0} d{0} err{0} sigma{0}"
PLAIN_ERROR_NAMES = "err error sigma sig unc uncertainty e dy yerr"
# Ignoring such a column would silently pool stars or bands, or lose the errors.
LOOKALIKES = {
    "id": r"^(obj|star|source|target|tic|kic|kep|gaia|lc|curve).*(id|name|no|number)$|^ident",
    "magerr": r"^(?!time|[bhm]?jd|ra|dec|pos).*(err|sig|unc)|^[ed].*(mag|flux)|^mer",
    "band": r"band|filt",
}
# Archives' columns that are zero or false for a good measurement.
QUALITY_FLAGS = ("catflags", "sapquality", "rejectedbyphotometry")


def simplify(name: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"[(\[].*[)\]]", "", str(name))).lower()


def is_usual(role: str, name: str) -> bool:
    return simplify(name) in USUAL_NAMES[role].split()


def match_names(names: list[str], chosen: Mapping[str, str | None] | None) -> dict[str, str]:
    """The column name for each role that has one, and for a quality flag ("flag")."""
    chosen = dict(chosen or {})
    available = f"The columns are {', '.join(names)}"
    for role, name in chosen.items():
        if role not in ROLES:
            raise InputError(f"columns can name {', '.join(ROLES)}; got {role!r}")
        if name is not None and str(name) not in names:
            raise InputError(f"there is no column {name!r} for {role}. {available}")
    matched = {role: str(name) for role, name in chosen.items() if name is not None}
    for role in ROLES:
        if role in chosen and (role in matched or role in LOOKALIKES):
            continue
        spare = [name for name in names if name not in matched.values()]
        if name := _usual_name(role, spare, matched):
            matched[role] = name
            continue
        option = f"columns={{'{role}': NAME}} or --column {role}=NAME"
        if role not in LOOKALIKES:
            raise InputError(f"found no {role} column. {available}; name it with {option}")
        for name in spare:
            if re.search(LOOKALIKES[role], simplify(name)):
                if "flux" in simplify(name) and "flux" not in simplify(matched["mag"]):
                    raise InputError(
                        f"{matched['mag']!r} has no errors, and {name!r} is a flux's. Use the "
                        "fluxes with columns={'mag': NAME} or --column mag=NAME, or do without "
                        "errors with {'magerr': None} or --column magerr="
                    )
                raise InputError(
                    f"is {name!r} the {role} column? Say which is with {option}; "
                    f"if none is, give {{'{role}': None}} or --column {role}="
                )
    flags = [name for name in names if simplify(name) in QUALITY_FLAGS]
    return matched | ({"flag": flags[0]} if flags else {})


def _usual_name(role: str, names: list[str], matched: dict[str, str]) -> str | None:
    if role == "magerr":
        value = simplify(matched["mag"])
        stems = [value, "flux"] if "flux" in value else [value, "mag", "m"]
        asas = [value.replace("mag", "mer")]  # ASAS pairs MAG_0 with MER_0
        usual = asas + " ".join([*map(ERROR_NAMES.format, stems), PLAIN_ERROR_NAMES]).split()
    else:
        usual = USUAL_NAMES[role].split()
    for wanted in usual:
        found = [name for name in names if simplify(name) == wanted]
        if len(found) > 1:
            raise InputError(f"several columns could be {role}: {', '.join(found)}")
        if found:
            return found[0]
    return None


def find_columns(table: Any, chosen: Mapping[str, str | None] | None = None) -> dict[str, Any]:
    """Constructor arguments from a long table (a row per point) or a nested one (per object)."""
    columns = _unnest(_columns_of(table))
    names = match_names(list(columns), chosen)
    values = {role: columns[name] for role, name in names.items()}
    for role in values.keys() & {"time", "mag", "magerr"}:
        values[role] = with_labelled_unit(names[role], values[role])
    if "flag" in values:
        values["good"] = ~(np.abs(as_floats(names["flag"], values.pop("flag"))) > 0)
    return values | {"is_flux": "flux" in simplify(names["mag"])}


def _columns_of(table: Any) -> dict[str, Any]:
    if isinstance(table, pd.DataFrame):
        if any(name is not None and name not in table for name in table.index.names):
            table = table.reset_index()
        if table.columns.has_duplicates:
            raise InputError(f"the table repeats a column name: {list(table.columns)}")
        return {str(name): _arrow_if_nested(table[name]) for name in table.columns}
    if hasattr(table, "__arrow_c_stream__"):
        table = pa.table(table)
        return dict(zip(table.column_names, table.columns, strict=True))
    names = getattr(table, "colnames", None) or getattr(
        getattr(table, "dtype", None), "names", None
    )
    if names is None and not isinstance(table, Mapping):
        raise InputError(f"expected a pandas, Arrow or astropy table; got {type(table).__name__}")
    return {str(name): table[name] for name in names or table}


def _arrow_if_nested(column: pd.Series) -> Any:
    if hasattr(column.dtype, "pyarrow_dtype"):
        return pa.array(column)
    present = column.dropna() if column.dtype == object else []
    if len(present) and isinstance(present.iloc[0], list | dict | np.ndarray):  # type: ignore[union-attr]
        return pa.array(column, from_pandas=True)
    return column


def _is_arrow(column: Any, *kinds: type) -> bool:
    return isinstance(column, pa.Array | pa.ChunkedArray) and isinstance(column.type, kinds)


def _unnest(columns: dict[str, Any]) -> dict[str, Any]:
    """Flatten lists of structs, structs of lists and plain lists until times are plain numbers."""
    if any(_is_arrow(column, pa.StructType) for column in columns.values()):
        fields: dict[str, Any] = {}
        for column in columns.values():
            if _is_arrow(column, pa.StructType):
                fields |= zip((field.name for field in column.type), column.flatten(), strict=True)
        outer = {k: column for k, column in columns.items() if not _is_arrow(column, pa.StructType)}
        return _unnest(outer | fields)
    kinds = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
    lists = {name: column for name, column in columns.items() if _is_arrow(column, *kinds)}
    if not lists or (
        any(is_usual("mag", name) for name in columns.keys() - lists)
        and not any(
            is_usual("mag", name) or pa.types.is_nested(column.type.value_type)
            for name, column in lists.items()
        )
    ):
        return columns
    lengths = [pc.list_value_length(column).fill_null(0).to_numpy() for column in lists.values()]
    if any(not np.array_equal(other, lengths[0]) for other in lengths):
        raise InputError(f"the nested columns {', '.join(lists)} differ in length within a row")
    # An object without points keeps one empty row, so that it still gets a status.
    parent = np.repeat(np.arange(len(lengths[0])), np.maximum(lengths[0], 1))
    empty = lengths[0][parent] == 0
    position = pa.array(np.cumsum(~empty) - 1, mask=empty)
    flat = {
        name: pc.list_flatten(column).take(position)
        if name in lists
        else (column if hasattr(column, "take") else np.asarray(column)).take(parent)
        for name, column in columns.items()
    }
    if not any(is_usual("id", name) for name in flat):
        flat["id"] = parent
    return _unnest(flat)
