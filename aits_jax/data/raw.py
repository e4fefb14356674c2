"""Rows in common types and units, but unchecked: a curve can be checked only once it is whole."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from aits_jax.data.arrays import Photometry
from aits_jax.data.cleaning import plain_columns
from aits_jax.data.columns import Found
from aits_jax.data.kept import KEPT
from aits_jax.data.labels import common_type, label_column, number_labels


def raw_rows(found: Found, default_id: Any) -> tuple[pa.Table, Any]:
    """The rows, and the unit of their values."""
    values = found.values
    plain = plain_columns(*map(values.get, ("time", "mag", "magerr", "good")))
    size, photometry = len(plain.time), Photometry.of(values["mag"], values["is_flux"])
    columns = {
        "id": label_column("id", values.get("id", default_id), size),
        "band": band_column(values.get("band"), size),
        "time": plain.time,
        "mag": plain.mag,
        "magerr": plain.magerr,
        "is_coarse": pa.repeat(plain.is_coarse, size),
        "is_flux": pa.repeat(bool(photometry.is_flux), size),
        "is_empty": pa.repeat(False, size) if found.empty is None else found.empty,
    }
    columns |= {KEPT + name: column for name, column in found.kept.items()}
    return pa.table(columns), photometry.unit


def no_points(kept: dict[str, pa.DataType]) -> Found:
    """What stands for the curve of a file that has none."""
    values = {"time": [np.nan], "mag": [np.nan], "is_flux": False}
    blanks = {name: pa.nulls(1, kind) for name, kind in kept.items()}
    return Found(values, {}, None, np.array([True]), kept=blanks)


def band_column(bands: Any, size: int) -> pa.Array:
    labels = label_column("band", "" if bands is None else bands, size)
    return labels.cast(pa.large_string()).fill_null("")


def with_bands(rows: pa.Table, bands: Sequence[str]) -> pa.Table:
    """The first object gets an empty curve in each of these bands that no row has."""
    present, blank = rows["band"].unique().to_pylist(), {"time": np.nan, "is_empty": True}
    firsts = rows.slice(0, 1).to_pylist()
    added = [
        row | blank | {"band": name} for row in firsts for name in bands if name not in present
    ]
    return pa.concat_tables([rows, pa.Table.from_pylist(added, rows.schema)]) if added else rows


def with_id_type(rows: pa.Table, kind: pa.DataType) -> pa.Table:
    return rows.set_column(0, "id", rows["id"].cast(kind))


def joined(parts: Sequence[pa.Table]) -> pa.Table:
    kind = common_type([part["id"] for part in parts])
    return pa.concat_tables([with_id_type(part, kind) for part in parts])


def curve_numbers(ids: pa.Array, bands: pa.Array) -> np.ndarray:
    """0, 1, 2... for the distinct pairs of id and band, in order of first appearance."""
    curve, band = number_labels(ids), number_labels(bands)
    return pd.factorize(curve * (band.max() + 1) + band)[0] if band.any() else curve
