"""Files in, a verb, a table out."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import Progress

import aits_jax
from aits_jax.compute.cache import keep_compilations
from aits_jax.data.points import OK
from aits_jax.data.reading import find_files, read_survey
from aits_jax.data.results import SUFFIXES, check_destination, write_results
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError

ROWS_BESIDE_A_FILE = 10
SHOWN = (
    "id band n_used n_dropped label rrab_score is_rrab model "
    "n_paired tau tau_err tau_lo tau_hi tau_rest phi sigma mean sigma_2 "
    "mean_2 mu nu rho jitter jitter_2 period period_err frequency fap periodic spurious period_2 "
    "second_period multiperiodic loglik bound r_hat ess_bulk status"
)


def run_verb(
    verb: str,
    options: dict[str, Any],
    inputs: list[str],
    columns: list[str],
    output: Path | None,
    overwrite: bool,
) -> None:
    work, files = getattr(aits_jax, verb), find_files(inputs)
    if output is not None:
        check_output(output, files, overwrite)
    options = {name: value for name, value in options.items() if value is not None}
    survey, table = on_files(work, files, columns, options)
    units = {"time": "d", "frequency": "1/d", "mag": str(survey.unit or "as in the input")}
    table.attrs = {"verb": verb, "options": options, "units": units}
    if output is not None:
        write_results(table, output, overwrite=overwrite)
    print(_readable(table if output is None else table.head(ROWS_BESIDE_A_FILE), verb))
    tally = "; ".join(f"{n} {status}" for status, n in table.status.value_counts().items())
    print(
        f"{len(table)} row{'s' * (len(table) != 1)}"
        + (f" in {output}" if output else "")
        + f": {tally}",
        file=sys.stderr,
    )
    if not (table.status == OK).any() and table.get("r_hat", pd.Series()).isna().all():
        raise InputError("no curve gave a result")


def check_output(
    output: Path, inputs: list[Path], overwrite: bool, suffixes: tuple[str, ...] = SUFFIXES
) -> None:
    if output.exists() and any(file.exists() and output.samefile(file) for file in inputs):
        raise InputError(f"{output} is one of the inputs; choose another output")
    check_destination(output, overwrite, suffixes)


def on_files(
    work: Callable[..., Any], files: list[Path], columns: list[str], options: dict[str, Any]
) -> tuple[Survey, Any]:
    """The survey in the files, and what `work` makes of it under a progress bar."""
    survey = read_survey(files, columns=dict(map(_column_choice, columns)))
    keep_compilations()
    with Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task(f"{len(survey)} curves", total=1)
        return survey, work(
            survey, progress=lambda done: bar.update(task, completed=done), **options
        )


def _column_choice(text: str) -> tuple[str, str | None]:
    role, equals, name = text.partition("=")
    if not equals:
        raise InputError(f"--column takes ROLE=NAME, such as time=hjd; got {text!r}")
    return role, name or None


def _readable(table: pd.DataFrame, verb: str) -> str:
    """The main columns; the file has them all."""
    shown = (
        table if verb == "features" else table[[name for name in SHOWN.split() if name in table]]
    )
    formats = {
        "period": "{:.8g}",
        "loglik": "{:.2f}",
        "period_err": "{:.2g}",
        "tau_err": "{:.2g}",
        "fap": "{:.2g}",
    }
    cells = {
        name: [
            formats.get(name, "{:.5g}").format(value) if isinstance(value, float) else inert(value)
            for value in column
        ]
        for name, column in shown.items()
    }
    return pd.DataFrame({k: v for k, v in cells.items() if any(v)}).to_string(index=False)


def inert(value: Any) -> str:
    """Text that cannot steer a terminal."""
    return str(value) if str(value).isprintable() else repr(value)
