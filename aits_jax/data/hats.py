"""The data files of a HATS catalogue, as its own metadata list them."""

import re
from pathlib import Path

import pyarrow.csv

PROPERTIES = ("collection.properties", "hats.properties", "properties")
PIXELS_PER_FOLDER = 10_000


def properties_of(folder: Path) -> dict[str, str]:
    """Empty unless the folder is a HATS catalogue or a collection of them."""
    for path in (folder / name for name in PROPERTIES):
        if path.is_file():
            lines = path.read_text(encoding="utf-8", errors="replace")
            found = dict(re.findall(r"(?m)^(\w+) *= *(.*?)\s*$", lines))
            return found if {"dataproduct_type", "hats_primary_table_url"} & found.keys() else {}
    return {}


def catalogue_files(folder: Path) -> list[Path]:
    """No files for a margin, which repeats its catalogue's rows, nor for an index or a map."""
    about = properties_of(folder)
    if "dataproduct_type" not in about and "hats_primary_table_url" in about:  # a collection
        primary = folder / Path(about["hats_primary_table_url"]).name
        return catalogue_files(primary) if primary.is_dir() and primary != folder else []
    if about.get("dataproduct_type") not in ("object", "source"):
        return []
    files = []
    for pixel in pyarrow.csv.read_csv(folder / "partition_info.csv").to_pylist():
        order, number = pixel["Norder"], pixel["Npix"]
        name = f"Npix={number}{about.get('hats_npix_suffix', '.parquet')}"
        path = folder / f"dataset/Norder={order}/Dir={number - number % PIXELS_PER_FOLDER}" / name
        files += sorted(path.glob("[!._]*")) if path.is_dir() else [path]
    return files
