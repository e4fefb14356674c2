"""Signs that the rows which would make one curve are of several objects."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from aits_jax.errors import InputError

# Patterns for simplified names.
REPLICATES = r"(rep(l|licate|lication)?|sim(ul|ulation)?|reali[sz]ation|series)(id|no|num|number)?"
NUMBERED = (
    r"run|trial|draw|iter(ation)?|seed|sample|group|subject|unit|case|designation|seqn|[ekt]p?ic"
    r"|.*(id|no|num|number|name)"
)
# One star's rows are divided by these too.
CIRCUMSTANCES = (
    r"cam|tel|inst|obs|site|facility|survey|origin|dataset|ref|author|detector|chip|ccd|field|tile"
    r"|quad|aper|exp|sector|quarter|campaign|season|night|year|flag|qual|grade|mask|note|comment"
    r"|method|mode|comp|chart|airmass|seeing|fwhm|sky|snr|limit|program|image|frame|visit|cadence"
    r"|^(q|rc|p|rf|cand|transit|solution)id$|err|mag|flux"
)
NAME = r"^(?!(?i:true|false|yes|no)$)(?:.*[A-DF-Za-df-z]|\d{7,}(?:\.0)?$)"
FEWEST_ROWS = 5  # in what could be a light curve of its own
OVERLAP = 1.5  # the series' summed spans over the whole span
NEIGHBOUR = np.radians(5 / 3600)  # further than this from the usual position is another star
ADVICE = (
    "Name the id with columns={'id': NAME} or --column id=NAME; if all rows are of one object, "
    "give {'id': None} or --column id="
)


def could_be_ids(simple: Mapping[str, str], has_id: bool, is_known: bool) -> list[str]:
    """Which of these unused names to look into, given their simplified spellings."""
    pattern = REPLICATES if has_id else f"{REPLICATES}|{NUMBERED}" if is_known else ".+"
    return [
        name
        for name, short in simple.items()
        if re.fullmatch(pattern, short) and not re.search(CIRCUMSTANCES, short)
    ]


def refuse_divided(points: pd.DataFrame, name: str, short: str, labels: pd.Series) -> None:
    """Refuse a column whose labels divide the curves into what look like objects.

    `points` has the columns curve, time and mag. `short` is the simplified `name`.
    """
    points = points.assign(label=pd.factorize(labels)[0])[labels.notna()].dropna()
    series = points.groupby(["curve", "label"], sort=False)
    sizes, curves = series.size(), points.groupby("curve")
    if len(sizes) <= curves.ngroups or sizes[sizes >= FEWEST_ROWS].sum() < 0.8 * len(points):
        return
    spans = [(each.time.max() - each.time.min()).sum() for each in (series, curves)]
    if not re.fullmatch(REPLICATES, short):
        if spans[0] < OVERLAP * spans[1]:
            return
        in_blocks = np.count_nonzero(np.diff(points.label)) < len(sizes)
        repeats = [points.duplicated(["curve", "time", *more]).mean() for more in ([], ["label"])]
        are_alike = 2 * sizes.min() > sizes.max()
        # Other numbers, such as errors or counts, may follow the brightness of a single star.
        are_names = labels.drop_duplicates().astype(str).str.contains(NAME).mean() > 0.5
        scatter = [(points.mag - each.mag.transform("mean")).var() for each in (series, curves)]
        if not (
            re.fullmatch(NUMBERED, short)
            or in_blocks
            or (len(sizes) > 2 and sizes.nunique() == 1)
            or (repeats[0] - repeats[1] > 0.4 and are_alike)
            or (are_names and (are_alike or len(sizes) > 3) and scatter[0] < scatter[1] / 2)
        ):
            return
    raise InputError(
        f"is {name!r} the id column? It divides the rows into {points.label.nunique()} series, "
        f"which would be pooled. {ADVICE}"
    )


def refuse_restarts(curve: np.ndarray, time: np.ndarray, mag: np.ndarray) -> None:
    """Refuse series that are stacked with no label at all, and run through the same times."""
    restarts = np.count_nonzero(np.diff(time) < 0)
    if not 0 < restarts < len(time) / FEWEST_ROWS:
        return
    run = np.r_[0, np.cumsum(np.diff(time) < 0)]
    points = pd.DataFrame({"curve": curve, "time": time, "mag": mag, "run": run}).dropna()
    points = points.drop_duplicates(["curve", "time", "run"])
    if points.drop_duplicates(["curve", "time", "mag"]).duplicated(["curve", "time"]).mean() > 0.4:
        raise InputError(
            f"the times start again {restarts} times and repeat with other values, as if several "
            f"objects were stacked. {ADVICE}"
        )


def refuse_neighbours(towards: np.ndarray) -> None:
    """Refuse a cone search that caught several stars, given each row's unit vector."""
    towards = towards[np.isfinite(towards[:, 0])]
    apart = np.linalg.norm(towards - np.median(towards, 0), axis=1) if len(towards) else np.zeros(1)
    if (apart > NEIGHBOUR).mean() > 0.1:
        raise InputError(
            "the rows lie more than 5 arcseconds apart on the sky, so they are of several "
            f"objects. {ADVICE}"
        )
