"""The commands whose output is not a table of results."""

from pathlib import Path
from typing import Any

import aits_jax as aits
from aits_jax.cli.tables import column_choices, inert, report_columns
from aits_jax.data.paths import find_files
from aits_jax.data.writing import check_destination
from aits_jax.pipeline.progress import Meter


def run_report(
    inputs: list[str], output: Path, column: list[str] | None = None, **options: Any
) -> None:
    aits.report(inputs, output, columns=column_choices(column), progress=True, **options)
    print(f"Saved {output}")


def run_simulation(output: Path, curves: int, points: int, **options: Any) -> None:
    aits.simulate_survey(output, curves, points, progress=True, **options)
    print(f"Saved {curves} curves of {points} points in {output}")


def run_training(
    inputs: list[str],
    labels: Path,
    output: Path,
    overwrite: bool,
    column: list[str] | None = None,
    **options: Any,
) -> None:
    from aits_jax.classification.stored import SUFFIXES
    from aits_jax.cli.saving import save_figure

    files = find_files(inputs)[0]
    output = output if output.suffix else output.with_name(output.name + SUFFIXES[0])
    figure = output.with_suffix(".png")
    for path, suffixes in ((output, SUFFIXES), (figure, (".png",))):
        check_destination(path, overwrite, suffixes, [*files, labels])
    survey = aits.read_survey(files, columns=column_choices(column))
    report_columns(survey.columns)
    with Meter(True, "curves", len(survey)) as meter:
        training = aits.train(
            survey, labels, progress=lambda done: meter.update(int(done * len(survey))), **options
        )
    training.classifier.save(output, overwrite=overwrite)
    save_figure(training.plot(), figure, {"verb": "train", "options": options})
    print(*map(inert, repr(training).split("\n")), f"Saved {output} and {figure}", sep="\n")
