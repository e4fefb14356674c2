"""Light curves from files."""

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from aits_jax.data.columns import ROLES, find_columns, is_usual
from aits_jax.data.curve import LightCurve
from aits_jax.data.survey import Survey
from aits_jax.data.text import parse_text
from aits_jax.errors import InputError

PathLike = str | os.PathLike[str]
Columns = Mapping[str, Any] | None

PARQUET = (".parquet", ".parq", ".pq")
FITS = (".fits", ".fit")


def read(
    path: PathLike, *, id: Any = None, band: str | None = None, columns: Columns = None
) -> LightCurve:
    """One light curve from a file. If it holds several, choose with `id` and `band`."""
    return read_survey(path, band=band, columns=columns).select(id=id).only_curve()


def read_survey(
    paths: PathLike | Iterable[PathLike], *, band: str | None = None, columns: Columns = None
) -> Survey:
    """Every light curve in Parquet, CSV, whitespace, ECSV or FITS files, folders or globs.

    Columns are found by their usual names; `columns={"time": "hjd"}` names them instead, and in a
    file without a header they count from 1. A file without an id column is named after itself.
    """
    files = find_files(paths)
    chosen = {role: None if name is None else str(name) for role, name in (columns or {}).items()}
    stems = [file.stem for file in files]
    names = stems if len(set(stems)) == len(stems) else [str(file) for file in files]
    surveys = [_read_file(file, name, chosen) for file, name in zip(files, names, strict=True)]
    survey = surveys[0] if len(surveys) == 1 else Survey.concatenate(surveys)
    return survey.select(band=band)


def find_files(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """The files that paths, folders and globs stand for, each once."""
    files: list[Path] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(given).expanduser()
        if path.is_dir():
            matches = [file for file in path.iterdir() if file.name[0] not in "._"]
        else:
            matches = [path] if path.exists() else list(map(Path, glob.glob(str(path))))
        found = sorted(file for file in matches if not file.is_dir())
        if not found:
            raise InputError(f"found no file at {given}")
        files += found
    return list(dict.fromkeys(files))


def _read_file(path: Path, name: str, chosen: dict[str, str | None]) -> Survey:
    try:
        if path.suffix.lower() in PARQUET:
            table = _read_parquet(path)
        elif path.suffix.lower() in (".ecsv", *FITS):
            table = read_astropy(path)
        else:
            table, names = parse_text(path.read_text(encoding="utf-8-sig"), chosen)
            chosen = {role: names.get(role) for role in ROLES}
        columns = find_columns(table, chosen)
        return Survey(id=columns.pop("id", name), **columns)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; decompress it, or save it as UTF-8") from None
    except (ValueError, OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: {error}") from None


def _read_parquet(path: Path) -> Any:
    file = pq.ParquetFile(path)
    # astropy keeps units and Time columns in metadata that only it reads.
    by_astropy = b"table_meta_yaml" in (file.schema_arrow.metadata or {})
    return read_astropy(path) if by_astropy else file.read()


def read_astropy(path: Path) -> Any:
    from astropy.table import Table  # a slow import that most files do not need

    if path.suffix.lower() not in FITS:
        return Table.read(
            path, format="parquet" if path.suffix.lower() in PARQUET else "ascii.ecsv"
        )
    options = {"format": "fits", "hdu": 1, "unit_parse_strict": "silent"}
    table = Table.read(path, **options)
    # A Time is stored as pairs of numbers. Other times stay as their archive counts them.
    paired = any(is_usual("time", name) and table[name].ndim == 2 for name in table.colnames)
    return Table.read(path, astropy_native=True, **options) if paired else table
