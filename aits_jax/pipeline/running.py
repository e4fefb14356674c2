"""A verb over files of any size, into one table, resuming where it was cut short."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from aits_jax.compute.batching import MANY_CURVES
from aits_jax.data.kept import Keep
from aits_jax.data.labels import listing, whole
from aits_jax.data.pairs import two_bands
from aits_jax.data.paths import PathLike, Paths
from aits_jax.data.reading import Columns, Source
from aits_jax.data.results import kept_names, units_with
from aits_jax.data.survey import Survey
from aits_jax.data.writing import check_destination, write_parts
from aits_jax.errors import InputError
from aits_jax.pipeline.checkpoint import Checkpoint, checkpoint_in, folder_for, report_damage
from aits_jax.pipeline.draws import DIGEST, DrawsFolder
from aits_jax.pipeline.feeds import Feed, Ordered
from aits_jax.pipeline.fingerprints import file_digests, write_stamps
from aits_jax.pipeline.partition import VERBS, Job, checked_verb
from aits_jax.pipeline.progress import Meter
from aits_jax.pipeline.record import Request, describe_inputs
from aits_jax.pipeline.scheduling import results_in_order
from aits_jax.pipeline.sorting import Sorted
from aits_jax.pipeline.workers import check_workers, start_workers


@dataclass(frozen=True)
class Run:
    """A finished run's table, a part at a time, and its metadata."""

    about: dict[str, Any]
    checkpoint: Checkpoint
    lacks_an_id: bool

    def parts(self) -> Iterator[pd.DataFrame]:
        for table in self.checkpoint.tables():
            ids = whole(table["id"])
            part = table.drop_columns(list({"id", DIGEST} & set(table.column_names))).to_pandas()
            # Integers with a gap anywhere need the nullable type throughout.
            nullable = self.lacks_an_id and pa.types.is_integer(ids.type)
            part.insert(0, "id", ids.to_pandas(types_mapper=pd.ArrowDtype if nullable else None))
            part.attrs = {"time_system": self.about["time_system"]}
            yield part

    def statuses(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for table in self.checkpoint.tables():
            counts.update(table["status"].to_pylist())
        return counts


def run_survey(
    verb: str,
    paths: Paths,
    output: PathLike,
    *,
    columns: Columns = None,
    keep: Keep = None,
    overwrite: bool = False,
    restart: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
    **options: Any,
) -> Counter[str]:
    """Stream files through a verb into `output`, and return the count of each status.

    `verb` is "analyze", "fit", "sample_posterior", "find_period", "frequencies", "features" or
    "classify", and `options` are its own. A run that was cut short resumes, unless `restart`
    discards it. `workers` starts a local Dask cluster; `scheduler` is the address, or the `Client`,
    of a running one. `columns` and `keep` are those of `read_survey`.
    """
    source = Source(paths, columns, keep)
    given = output, overwrite, restart, workers, scheduler, progress
    with finished_run(verb, source, options, *given) as run:
        return run.statuses()


@contextmanager
def finished_run(
    verb: str,
    source: Source,
    options: dict[str, Any],
    output: PathLike | None = None,
    overwrite: bool = False,
    restart: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
) -> Iterator[Run]:
    """Without an output the results are temporary, and a run cannot be resumed."""
    verb, options = checked_verb(verb), {k: v for k, v in options.items() if v is not None}
    check_workers(workers, scheduler)
    device, inputs = options.pop("device", None), source.files + _model_files(verb, options)
    device = device or ("cpu" if workers else None)
    path = None if output is None else check_destination(output, overwrite, inputs=inputs)
    # A cluster's devices are not this machine's.
    _try_options(verb, options, device if workers is None and scheduler is None else "cpu")
    reading = {"columns": source.chosen, "keep": source.keep}
    recorded = options | {name: given for name, given in reading.items() if given}
    stamps, digests = write_stamps(inputs), file_digests(inputs)
    described = describe_inputs(inputs, digests)
    request = Request(verb, recorded, described, source.names, partial(_has_id_column, source))

    with ExitStack() as stack:
        folder = folder_for(path) if path else Path(stack.enter_context(TemporaryDirectory()))
        checkpoint = stack.enter_context(checkpoint_in(folder, request, restart))
        draws = DrawsFolder.taken_from(options, checkpoint)
        report_damage(checkpoint.n_discarded, "parts of the table")
        is_pair = Job(verb, options).pairs_bands
        with Meter(progress, "rows read") as meter:
            feed: Feed = Ordered.of(source, meter) or Sorted(
                source, checkpoint.store, VERBS[verb] and not is_pair, meter
            )
        if not feed.size:
            raise InputError("the input has no rows")
        if is_pair or "band" in options:
            options["band"] = _checked_bands(feed, source, options.get("band"), is_pair)
        if progress and checkpoint.done:
            print(f"Resuming after {checkpoint.done:,} of {feed.size:,}", file=sys.stderr)
        job = Job(verb, options, device)
        job = job.as_one_of_many() if feed.size >= MANY_CURVES else job
        with (
            start_workers(workers, scheduler, device) as pool,
            Meter(progress, "objects", feed.size, checkpoint.done) as meter,
        ):
            for wanted in checkpoint.missing(feed.size):
                for table, groups in results_in_order(job, feed, source, wanted, pool):
                    table.loc[:, "status"] = source.with_faults(table.id, table.status)
                    table = draws.saved(table, groups) if draws else table
                    checkpoint.add(_as_arrow(table, source), groups)
                    meter.update(checkpoint.done)
                checkpoint.save()
        if write_stamps(inputs) != stamps and file_digests(inputs) != digests:
            checkpoint.discard()  # nothing tells which rows came from which contents
            raise InputError("the input changed while it was being read; run again")

        about = {"verb": verb, "options": recorded, "units": units_with(source.unit)}
        about |= {"columns": source.columns, "time_system": source.time_system}
        about |= {"device": device} if device else {}
        run = Run(about, checkpoint, feed.lacks_an_id)
        if path:
            write_parts(run.parts, check_destination(path, overwrite), about, folder)
        if draws:
            draws.finish()
        yield run


def _as_arrow(table: pd.DataFrame, source: Source) -> pa.Table:
    """Kept text is declared as text, since a partition in which it is all gaps does not show it."""
    texts = [name for name, kind in source.kept_types.items() if kind == pa.large_string()]
    typed = table.astype(dict.fromkeys(kept_names(table, texts), "string"))
    return pa.Table.from_pandas(typed, preserve_index=False)


def _model_files(verb: str, options: dict[str, Any]) -> list[Path]:
    """A classifier is an input too."""
    model = options.get("model") if verb in ("analyze", "classify") else None
    if not isinstance(model, str | Path | None):
        raise InputError("model must be a file here; save the classifier first")
    return [Path(model)] if model and Path(model).is_file() else []


def _has_id_column(source: Source, place: int) -> bool:
    alone = Source(source.files[place], source.chosen)
    with suppress(InputError):
        next(alone.pieces())
    return "id" in alone.columns


def _try_options(verb: str, options: dict[str, Any], device: Any) -> None:
    """On no curves, so that a bad option is refused before any reading."""
    if np.ndim(options.get("redshift", 0)):
        raise InputError("redshift must be one number here; divide tau by each object's 1 + z")
    harmless = {name: value for name, value in options.items() if name != "keep_draws"}
    Job(verb, harmless, device).on_survey(Survey.from_curves([]))


def _checked_bands(feed: Feed, source: Source, band: Any, is_pair: bool) -> Any:
    """No one partition can tell whether a band is absent, or which two BIAR should take."""
    wanted = band.split(",") if is_pair and isinstance(band, str) else np.ravel(band).tolist()
    wanted, counts = {str(name).strip() for name in wanted}, Counter[str]()
    for block in feed.blocks(0):
        if band is None:
            counts |= Survey.from_raw(block.rows, source.unit).fullest_counts()
        counts |= Counter(block.rows["band"].unique().to_pylist())
        if band is not None and (wanted <= counts.keys() if is_pair else wanted & counts.keys()):
            break
    if is_pair:
        return two_bands(counts, band)
    if not wanted & counts.keys():
        known = listing(pa.array(counts.keys())) or "none"
        raise InputError(f"no curve has band {band!r}; there are: {known}")
    return band
