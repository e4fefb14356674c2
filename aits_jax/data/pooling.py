"""Signs that the rows which would make one curve are of several objects."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from aits_jax.errors import InputError

# Patterns for simplified names.
NUMBERING = r"(id|no|nr|num|number|name|idx|index)"
REPLICATES = rf"(rep(l|licate|lication)?|sim(ul|ulation)?|reali[sz]ation|series){NUMBERING}?"
OBJECTS = (
    r"(run|trial|draw|iter(ation)?|seed|sample|subject|case|instance|experiment|model|chain|curve"
    r"|lc|lightcurve|obj|stellar|designation|seqn|[ekt]p?ic|gaia|agn|qso|quasar|galaxy)"
    rf"{NUMBERING}?"
)
NUMBERED = rf".*{NUMBERING}"
# One star's rows are divided by these too.
CIRCUMSTANCES = (
    r"cam|tel|inst|obs|site|facility|survey|origin|ref|author|detector|chip|ccd|sys|mission|archive"
    r"|reduction|version|plate|quad|aper|exp|sector|quarter|campaign|season|night|year|flag|qual|grade|mask|note|comment"
    r"|method|mode|comp|chart|airmass|seeing|fwhm|sky|snr|limit|program|image|frame|visit|cadence"
    r"|station|sensor|spectrograph|setup|pipeline|prop|provenance|paper|bibcode|user|pier|time"
    r"|^(lab|who|catalog|catalogue|fold|split)$|^(q|rc|p|rf|cand|transit|solution)id$|err|mag|flux"
)
FEW_PER_STAR = r"dataset|field|tile"  # one star has a few of these, but not many
NAME = r"^(?!(?i:true|false|yes|no)$)(?:.*[A-DF-Za-df-z]|\d{7,}(?:\.0)?$)"
FEWEST_ROWS = 5  # in what could be a light curve of its own
MANY_SERIES = 10  # more than the instruments that usually watch one star
OVERLAP = 1.5  # the series' summed spans over the whole span
NEIGHBOUR = np.radians(5 / 3600)  # further than this from the usual position is another star
ADVICE = (
    "Name the id with columns={'id': NAME} or --column id=NAME; if all rows are of one object, "
    "give {'id': None} or --column id="
)


def could_be_ids(simple: Mapping[str, str], has_id: bool, is_known: bool) -> list[str]:
    """Which of these unused names to look into, given their simplified spellings."""
    clear = REPLICATES if has_id else f"{REPLICATES}|{OBJECTS}"
    vague = "(?!)" if has_id else NUMBERED if is_known else ".+"
    return [
        name
        for name, short in simple.items()
        if re.fullmatch(clear, short)
        or (re.fullmatch(vague, short) and not re.search(CIRCUMSTANCES, short))
    ]


def could_be_series(label: np.ndarray) -> bool:
    """Whether most rows share their label with a few others. Labels are numbered from 0."""
    sizes = np.bincount(label[label >= 0])
    return len(sizes) > 1 and sizes[sizes >= FEWEST_ROWS].sum() >= 0.8 * sizes.sum()


def refuse_divided(points: pd.DataFrame, name: str, short: str, labels: pd.Series) -> None:
    """Refuse a column whose labels divide the curves into what look like objects.

    `points` has the columns curve, time, mag and label, which is a position in `labels` or -1.
    `short` is the simplified `name`.
    """
    points = points[points.label >= 0].dropna()
    series, curves = points.groupby(["curve", "label"], sort=False), points.groupby("curve")
    if series.ngroups <= curves.ngroups or not could_be_series(series.ngroup().to_numpy()):
        return
    spans = [(each.time.max() - each.time.min()).sum() for each in (series, curves)]
    if re.fullmatch(REPLICATES, short) or (
        spans[0] >= OVERLAP * spans[1]
        and not _are_levels(points)
        and (re.fullmatch(OBJECTS, short) or _are_objects(points, short, labels))
    ):
        raise InputError(
            f"is {name!r} the id column? It divides the rows into {points.label.nunique()} "
            f"series, which would be pooled. {ADVICE}. If they are filters, name it as the band"
        )


def _are_objects(points: pd.DataFrame, short: str, labels: pd.Series) -> bool:
    """Whether series that overlap in time are laid out as objects are, or differ as objects do."""
    sizes, label = points.groupby(["curve", "label"]).size(), points.label.to_numpy()
    count, is_numbered = points.label.nunique(), re.fullmatch(NUMBERED, short)
    if count < MANY_SERIES and re.search(FEW_PER_STAR, short):
        return False
    in_blocks = np.count_nonzero(np.diff(label)) < len(sizes)
    by_time = label[points.time.to_numpy().argsort(kind="stable")]
    in_turn = (by_time[count:] == by_time[:-count]).all()  # as the positions of a dither are
    repeats = [points.duplicated(["curve", "time", *more]).mean() for more in ([], ["label"])]
    # Other numbers, such as counts of pixels, may follow the brightness of a single star.
    numbers = pd.to_numeric(labels, errors="coerce")
    are_counted = numbers.min() in (0, 1) and numbers.max() <= len(labels)
    are_names = labels.astype(str).str.contains(NAME).mean() > 0.5
    are_alike = 2 * sizes.min() > sizes.max()
    return bool(
        in_blocks
        or (count > 2 and sizes.nunique() == 1 and not in_turn)
        or (is_numbered and count >= MANY_SERIES and not re.search(FEW_PER_STAR, short))
        or (repeats[0] - repeats[1] > 0.4 and are_alike)
        or (
            (is_numbered or ((are_names or are_counted) and (are_alike or count > 3)))
            and _disagree(points)
        )
    )


def _are_levels(points: pd.DataFrame) -> bool:
    """Whether the labels only cut one range of brightness into parts, such as high and low."""
    ranges = points.groupby("label").mag.agg(["min", "max"]).sort_values("min")
    low, high = ranges.to_numpy().T
    gaps = low[1:] - high[:-1]
    return bool((gaps >= 0).all() and np.median(gaps) < 0.4 * np.median(high - low))


def _disagree(points: pd.DataFrame) -> bool:
    """Whether points of two series differ by more than points of one that lie further apart."""

    def steps(*keys: str) -> pd.DataFrame:
        step = points.sort_values([*keys, "time"]).diff().abs()
        return step[(step[list(keys)] == 0).all(axis=1)]

    across, within = steps("curve").query("label > 0"), steps("curve", "label")
    lag = across.time.median()
    near, far = across.mag[across.time <= lag], within.mag[within.time >= lag]
    if min(len(near), len(far)) < FEWEST_ROWS:
        return False
    chance = np.exp(2.5 * np.sqrt(1 / len(near) + 1 / len(far)))  # three standard errors
    return bool(near.mean() > 1.1 * chance * far.mean())


def refuse_restarts(curve: np.ndarray, time: np.ndarray, mag: np.ndarray) -> None:
    """Refuse series that are stacked with no label at all."""
    restarts = np.count_nonzero(np.diff(time) < 0)
    if not 0 < restarts < len(time) / FEWEST_ROWS:
        return
    run = np.r_[0, np.cumsum(np.diff(time) < 0)]
    points = pd.DataFrame({"curve": curve, "time": time, "mag": mag, "run": run}).dropna()
    points = points.drop_duplicates(["curve", "time", "run"])
    points = points.drop_duplicates(["curve", "time", "mag"])
    if points.duplicated(["curve", "time"]).mean() > 0.4 or _are_many_alike(points):
        raise InputError(f"the times start again, as if several objects were stacked. {ADVICE}")


def _are_many_alike(points: pd.DataFrame) -> bool:
    """Whether a curve has many runs of much the same length, and each covers most of its span."""
    runs, curves = points.groupby(["curve", "run"]).time, points.groupby("curve").time
    if runs.ngroups < MANY_SERIES * max(curves.ngroups, 1):
        return False
    spans = [(each.max() - each.min()).mean() for each in (runs, curves)]
    sizes = runs.size()
    return bool(
        sizes.min() >= FEWEST_ROWS
        and 2 * sizes.min() > sizes.max()
        and 2 * spans[0] > spans[1]
        and not _are_levels(points.rename(columns={"run": "label"}))
    )


def refuse_neighbours(towards: np.ndarray, time: np.ndarray) -> None:
    """Refuse a cone search that caught several stars, given each row's unit vector."""
    known = np.isfinite(towards[:, 0]) & np.isfinite(time)
    towards, time = towards[known], time[known]
    if not len(towards):
        return
    # The median itself can lie halfway between two stars.
    usual = towards[np.linalg.norm(towards - np.median(towards, 0), axis=1).argmin()]
    if (np.linalg.norm(towards - usual, axis=1) > NEIGHBOUR).mean() <= 0.1:
        return
    # An asteroid or a nearby star moves on, whereas fixed stars keep their places throughout.
    places = pd.Series(time).groupby(list(np.round(towards / NEIGHBOUR).T))
    if (places.max() - places.min()).sum() >= OVERLAP * np.ptp(time):
        raise InputError(
            "the rows lie more than 5 arcseconds apart on the sky, so they are of several "
            f"objects. {ADVICE}"
        )
