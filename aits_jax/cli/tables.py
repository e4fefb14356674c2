"""Files in, a verb, a table out."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

import aits_jax
from aits_jax.data.labels import as_labels, listing
from aits_jax.data.points import OK
from aits_jax.data.reading import Source
from aits_jax.data.results import kept_names
from aits_jax.errors import InputError
from aits_jax.inference.estimates import in_column_order
from aits_jax.models.registry import model_class
from aits_jax.pipeline.checkpoint import folder_for
from aits_jax.pipeline.evidence import without_false_periods
from aits_jax.pipeline.running import finished_run

ROWS_BESIDE_A_FILE = 10
MOST_STATUSES = 6
FIT_START = "n_paired tau tau_err tau_lo tau_hi tau_rest phi"
FIT_END = "loglik bound r_hat ess_bulk"
# Between the counts and the status. The file has every column, and a verb not named here shows all.
SHOWN = {
    "find_period": "period period_err frequency fap periodic spurious period_2 second_period "
    "multiperiodic",
    "frequencies": "rank frequency frequency_err amplitude phase snr combination blended",
    "classify": "label rrab_score is_rrab model period",
    "analyze": "period fap periodic spurious amplitude label rrab_score iar_tau iar_tau_err "
    "iar_jitter iar_bound iar_pvalue ciar_pvalue notes",
}
FORMATS = {"period": "{:.8g}", "loglik": "{:.2f}"}
TWO_DIGITS = ("_err", "fap", "_pvalue")


def run_verb(
    verb: str,
    inputs: list[str],
    column: list[str] | None = None,
    keep: list[str] | None = None,
    output: Path | None = None,
    overwrite: bool = False,
    restart: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> None:
    getattr(aits_jax, verb)  # a missing extra is named before any file is sought
    source = Source(inputs, column_choices(column), keep)
    running = output, overwrite, restart, workers, scheduler
    with _told_to_resume(output), finished_run(verb, source, options, *running, True) as run:
        statuses, sampled = run.statuses(), False
        report_columns(source.columns)
        print(f"Time system: {run.about['time_system']}", file=sys.stderr)
        if unread := [*map(str, source.passed_over), *source.faults]:
            print(f"Not read: {inert(listing(as_labels('path', unread)))}", file=sys.stderr)
        for index, part in enumerate(run.parts()):
            sampled |= "r_hat" in part and part.r_hat.notna().any()
            if output is None or not index:
                shown = part.head(ROWS_BESIDE_A_FILE) if output else part
                print(_readable(shown, verb, source.keep, options.get("model", "iar")))
            if output and (sampled or statuses[OK]):
                break
    tally = [f"{n} {inert(status)}" for status, n in statuses.most_common(MOST_STATUSES)]
    tally += ["and others"] * (len(statuses) > MOST_STATUSES)
    rows, place = statuses.total(), f" in {output}" if output else ""
    print(f"{rows} row{'s' * (rows != 1)}{place}: {'; '.join(tally)}", file=sys.stderr)
    if not (statuses[OK] or sampled):
        raise InputError("no curve gave a result")


@contextmanager
def _told_to_resume(output: Path | None) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, OSError, MemoryError):
        if output and folder_for(output).exists():
            print("Cut short. The same command resumes from here.", file=sys.stderr)
        raise


def column_choices(texts: list[str] | None) -> dict[str, str | None]:
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"--column takes ROLE=NAME, such as time=hjd; got {text!r}")
    return {role: name or None for role, _, name in (text.partition("=") for text in texts or ())}


def report_columns(columns: Any) -> None:
    named = "; ".join(f"{role} = {name}" for role, name in columns.items())
    print(f"Columns used: {inert(named)}", file=sys.stderr)


def _readable(table: pd.DataFrame, verb: str, keep: Sequence[str] = (), model: Any = "iar") -> str:
    kept = kept_names(table, keep)
    if verb in ("analyze", "classify"):
        table = without_false_periods(table, kept)
    if shown := _shown_columns(verb, model):
        names = ["id", *kept, "band", "n_used", "n_dropped", *shown, "status"]
        table = table[[name for name in dict.fromkeys(names) if name in table]]
    precise = [*kept, "frequency"] if verb == "frequencies" else kept
    cells = {name: _cells(name, column, name in precise) for name, column in table.items()}
    widths = {name: max(len(name), *map(len, texts)) for name, texts in cells.items() if any(texts)}
    columns = [[text.rjust(width) for text in (k, *cells[k])] for k, width in widths.items()]
    return "\n".join(map(" ".join, zip(*columns, strict=True)))


def _shown_columns(verb: str, model: Any) -> list[str]:
    if verb not in ("fit", "sample_posterior"):
        return SHOWN.get(verb, "").split()
    kind = model_class(model)
    fitted = in_column_order([name for name, own in kind.declared.items() if own.fitted], kind)
    return [*FIT_START.split(), *fitted, *FIT_END.split()]


def _cells(name: str, column: pd.Series, is_precise: bool) -> list[str]:
    usual = FORMATS.get(name, "{:.2g}" if name.endswith(TWO_DIGITS) else "{:.5g}")
    form = "{:.10g}" if is_precise else usual  # a position or a mode needs its digits
    show = form.format if column.dtype.kind == "f" else inert
    return ["" if pd.isna(value) else show(value) for value in column.tolist()]


def inert(value: Any) -> str:
    """Text that cannot steer a terminal."""
    return str(value) if str(value).isprintable() else repr(value)
