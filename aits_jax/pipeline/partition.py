"""A verb on one partition of a survey. Local runs, Dask workers and `map_partitions` all use it."""

from time import monotonic
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

import aits_jax
from aits_jax.compute.devices import find_machine
from aits_jax.data.columns import find_columns
from aits_jax.data.kept import Keep
from aits_jax.data.pairs import two_bands
from aits_jax.data.raw import raw_rows, with_bands
from aits_jax.data.reading import Columns
from aits_jax.data.survey import Survey
from aits_jax.errors import choose
from aits_jax.models.registry import model_class

# Whether each takes curves one by one, and not whole objects.
VERBS = {
    "analyze": False,
    "fit": True,
    "sample_posterior": True,
    "find_period": False,
    "frequencies": False,
    "features": False,
    "classify": False,
}


class Job(NamedTuple):
    verb: str
    options: dict[str, Any]
    device: Any = None
    threads: int | None = None  # on a CPU; by default, one for each core

    @property
    def pairs_bands(self) -> bool:
        """Whether a row of results is of two bands together."""
        return VERBS[self.verb] and model_class(self.options.get("model", "iar")).n_bands > 1

    def as_one_of_many(self) -> "Job":
        """So that a partition of a few curves gets the numbers that it would among the rest."""
        shared = {"side_by_side": True} if VERBS[self.verb] else {}
        return self._replace(options=shared | self.options)

    def on_survey(self, survey: Survey) -> pd.DataFrame:
        machine = find_machine(self.device)
        if self.threads and machine.is_cpu:
            machine = machine._replace(workers=self.threads)
        return getattr(aits_jax, self.verb)(survey, device=machine, **self.options)

    def on_rows(self, rows: pa.Table, unit: Any) -> tuple[pd.DataFrame, float]:
        """The results for raw rows, and the seconds that they took.

        A verb refuses a band that its survey lacks, but a partition may well lack one.
        """
        start, band = monotonic(), self.options.get("band")
        if band is not None and self.pairs_bands:
            rows = with_bands(rows, two_bands({}, band))
        survey = Survey.from_raw(rows, unit)
        if band is not None and not self.pairs_bands:
            survey = survey[survey.bands.isin(list(map(str, np.ravel(band)))).to_numpy()]
        return self.on_survey(survey), monotonic() - start


def checked_verb(verb: str) -> str:
    return choose("verb", verb, {name: name for name in VERBS})


def on_partition(
    frame: pd.DataFrame,
    verb: str = "analyze",
    *,
    columns: Columns = None,
    keep: Keep = None,
    **options: Any,
) -> pd.DataFrame:
    """A verb's table for one partition of a Dask or LSDB frame, for `map_partitions`.

    The partition is long or nested, and must hold each of its objects whole. Each result has the
    index of its object's first row. No rows give an empty table with the same columns and types.
    """
    found = find_columns(frame, columns, keep)
    rows, unit = raw_rows(found, 0 if found.row is None else found.row)
    job = Job(checked_verb(verb), options, options.pop("device", None), threads=1)
    table = job.as_one_of_many().on_rows(rows, unit)[0]
    table.attrs["time_system"] = found.time_system
    ids = rows["id"].to_pandas(types_mapper=pd.ArrowDtype)
    firsts = np.flatnonzero(~ids.duplicated())
    where = firsts[pd.Index(ids[firsts]).get_indexer(table["id"].astype(ids.dtype))]
    table.index = frame.index[where if found.row is None else found.row[where]]
    # pandas cannot tell an index from a column of the same name.
    return table.drop(columns=table.columns.intersection(table.index.names))
