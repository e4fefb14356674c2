"""A table of labels, matched to a survey's curves by id."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from aits_jax.data.formats import ASTROPY_FORMATS, PARQUET, read_astropy
from aits_jax.data.labels import OURS, as_labels
from aits_jax.data.names import simplify, usual_names
from aits_jax.data.results import read_results
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError

WHOLE = re.compile(r"^(\d{1,15})\.0$")  # one blank makes pandas save a column's integers so
NAMES = {"id": usual_names("id"), "label": ["label", "class", "type", "vartype"]}


def labels_for(survey: Survey, labels: Any, positive: str) -> pd.Series:
    """Each curve's label as text, or missing. Spellings that differ only in case are one label."""
    if isinstance(labels, Mapping | pd.Series):
        labels = pd.Series(labels).rename_axis("id").reset_index(name="label")
    table = labels if isinstance(labels, pd.DataFrame) else _read(Path(labels).expanduser())
    if table.index.name is not None and table.index.name not in table:
        table = table.reset_index()
    simple, columns = {simplify(name): name for name in table}, {}
    for role, usual in NAMES.items():
        found = [simple[name] for name in usual if name in simple]
        if not found:
            raise InputError(
                f"the labels need a column {role!r}; they have {', '.join(map(str, table))}"
            )
        columns[role] = _text(as_labels(role, table[found[0]]).to_pylist())
    known = pd.DataFrame(columns).dropna()
    if known.empty:
        raise InputError("no row of the labels has both an id and a label")
    spelling = {label.lower(): label for label in known.label[::-1]} | {positive.lower(): positive}
    known = known.assign(label=[spelling[label.lower()] for label in known.label]).drop_duplicates()
    for star in known.id[known.id.duplicated()][:1]:
        raise InputError(
            f"star {star} has several labels: {', '.join(known.label[known.id == star])}"
        )
    matched = _text(survey.ids.tolist()).map(known.set_index("id").label)
    if matched.isna().all():
        raise InputError(
            f"no id of the labels (such as {known.id[:3].tolist()}) is an id of the curves "
            f"(such as {survey.ids[:3].tolist()})"
        )
    return matched


def _text(values: list[Any]) -> pd.Series:
    return pd.Series(
        [None if pd.isna(v) else WHOLE.sub(r"\1", str(v).strip()) or None for v in values],
        dtype=object,
    )


def _names_columns(line: str) -> bool:
    words = {simplify(word) for word in re.split(r"[\s,;|]+", line)}
    return all(words.intersection(usual) for usual in NAMES.values())


def _read(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise InputError(f"found no file {path}")
    try:
        if path.suffix.lower() in PARQUET:
            return pd.read_parquet(path)
        if path.suffix.lower() in ASTROPY_FORMATS:
            table = read_astropy(path)
            table.convert_bytestring_to_unicode()
            return table.to_pandas()
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        if lines and OURS in lines[0].split(","):
            return read_results(path)
        start = next((k for k, line in enumerate(lines) if _names_columns(line)), 0)
        rows = [line.lstrip("# ") for line in lines[start : start + 1]]
        rows += [line for line in lines[start + 1 :] if line.strip(" \t,;") and line[0] != "#"]
        separator = next((mark for mark in ",;\t|" if rows and mark in rows[0]), r"\s+")
        options = {"sep": separator, "dtype": str, "keep_default_na": False, "index_col": False}
        return pd.read_csv(io.StringIO("\n".join(rows)), **options)
    except (ValueError, OSError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
