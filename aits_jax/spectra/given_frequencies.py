"""The frequencies that a caller gives for a curve, or for each curve of a survey."""

from typing import Any

import numpy as np
import pandas as pd

from aits_jax.data.arrays import as_positive, in_unit
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import flag
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError


def frequencies_of_one(frequency: Any) -> np.ndarray:
    if isinstance(frequency, pd.DataFrame):
        raise InputError("for one curve give frequencies as numbers, such as table.frequency")
    each = frequency if isinstance(frequency, list | tuple) or np.ndim(frequency) else [frequency]
    if not len(each):
        raise InputError("frequency is empty; give at least one")
    return np.array([as_positive("frequency", one, "1/d") for one in each])


def frequencies_of_each(frequency: Any, survey: Survey) -> np.ndarray:
    """[curve, frequency]. NaN fills the row of a curve that has fewer than the others."""
    if isinstance(frequency, pd.Series) and _is_by_id(frequency.index, survey):
        frequency = pd.DataFrame({"id": frequency.index, "frequency": frequency.to_numpy()})
    if isinstance(frequency, pd.DataFrame):
        return _from_table(frequency, survey)
    if isinstance(frequency, list | tuple) and len({np.size(row) for row in frequency}) > 1:
        raise InputError("each row of frequency must be as long as the others; fill it with NaN")
    if np.ndim(frequency) == 2:
        rows = np.array([in_unit("frequency", row, "1/d") for row in frequency])
    else:
        rows = in_unit("frequency", frequency, "1/d")[:, None]
    if len(rows) not in (1, len(survey)) or not rows.shape[1]:
        raise InputError(
            f"frequency must be one number, one per curve ({len(survey)}) or find_period's table. "
            "For harmonic_fit, several for every curve go in a row of their own: [[f1, f2]]"
        )
    return np.resize(rows, (len(survey), rows.shape[1]))


def _is_by_id(index: pd.Index, survey: Survey) -> bool:
    """Whether a Series is labelled by object, and is not in the curves' order already."""
    is_labelled = index.name == "id" or (index.dtype.kind == "O" and survey.ids.isin(index).any())
    return bool(is_labelled) and index.tolist() != survey.ids.tolist()


def _from_table(table: pd.DataFrame, survey: Survey) -> np.ndarray:
    """An object's rows give its frequencies, in order."""
    if not {"id", "frequency"} <= set(table):
        raise InputError("a table of frequencies needs the columns id and frequency")
    table = table.drop_duplicates(["id", "frequency"])
    table = table.assign(place=table.groupby("id", dropna=False).cumcount())
    wide = table.pivot(index="id", columns="place", values="frequency").reindex(survey.ids)
    return (
        wide.to_numpy(float, na_value=np.nan) if len(table) else np.full((len(survey), 1), np.nan)
    )


def frequency_of_each(
    data: LightCurve | Survey, survey: Survey, frequency: Any, status: np.ndarray
) -> np.ndarray:
    """For a verb that takes one frequency for each curve. A curve with none is flagged."""
    if isinstance(data, LightCurve):
        frequency = as_positive("frequency", frequency, "1/d")
    frequencies = frequencies_of_each(frequency, survey)
    if frequencies.shape[1] > 1:
        raise InputError("give one frequency for each curve, not several")
    flag(status, ~((frequencies > 0) & (frequencies < np.inf))[:, 0], "no positive frequency given")
    return frequencies[:, 0]
