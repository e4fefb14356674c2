"""The files that paths, folders and globs stand for."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from aits_jax.data.hats import catalogue_files, properties_of
from aits_jax.errors import InputError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
TABLE_SUFFIXES = (".parquet", ".csv", ".ecsv", ".fits")  # that results are written in
NO_CURVES = (".md", ".html", ".png", ".pdf", ".npz")
HEADER_BYTES = 2**17


def find_files(paths: Paths) -> tuple[list[Path], list[Path]]:
    """The files, each once, and what was passed over in the folders."""
    files: dict[str, Path] = {}
    passed: list[Path] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(given).expanduser()
        matches = (
            [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))
        )
        found = [file for file in matches if not file.is_dir()]
        found = found or [file for folder in matches for file in _files_under(folder, passed)]
        if not found:
            raise InputError(f"found no file at {given}")
        for file in found:
            files.setdefault(os.path.abspath(file), file)
    return list(files.values()), passed


def _files_under(folder: Path, passed: list[Path]) -> list[Path]:
    """Folders within are entered if they are partitions (`band=g`) or have no curves beside."""
    if properties_of(folder):
        try:
            return catalogue_files(folder)
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"cannot list the HATS catalogue {folder}: {error}") from None
    entries = sorted(path for path in folder.iterdir() if path.name[0] not in "._")
    inner = {path for path in entries if path.is_dir()}
    curves = {path for path in entries if path not in inner and _may_hold_curves(path)}
    files = []
    for path in entries:
        if path in curves:
            files.append(path)
        elif path in inner and ("=" in path.name or not curves):
            files += _files_under(path, passed)
        else:
            passed.append(path)
    return files


def _may_hold_curves(path: Path) -> bool:
    is_other = path.suffix.lower() in NO_CURVES or path.stem.lower() in ("readme", "index")
    return not (is_other or holds_results(path))


def holds_results(path: Path) -> bool:
    """Whether this is a result table of ours, by the names in its header or Parquet's footer."""
    if path.suffix.lower() not in TABLE_SUFFIXES or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        if path.suffix.lower() == ".parquet":
            file.seek(max(path.stat().st_size - HEADER_BYTES, 0))
        names = file.read(HEADER_BYTES)
    return b"n_dropped" in names and b"aits" in names.lower()
