"""Curves and labels in; a classifier, its figures and a plot out."""

from pathlib import Path
from typing import Any

from aits_jax.classification.stored import SUFFIXES
from aits_jax.classification.training import train
from aits_jax.cli.tables import check_output, inert, on_files
from aits_jax.data.reading import find_files
from aits_jax.data.results import whole_or_absent


def run_training(
    options: dict[str, Any],
    inputs: list[str],
    labels: Path,
    columns: list[str],
    output: Path,
    overwrite: bool,
) -> None:
    files = find_files(inputs)
    output = output if output.suffix else output.with_name(output.name + SUFFIXES[0])
    figure = output.with_suffix(".png")
    for path, suffixes in ((output, SUFFIXES), (figure, (".png",))):
        check_output(path, [*files, labels], overwrite, suffixes)
    training = on_files(train, files, columns, options | {"labels": labels})[1]
    training.classifier.save(output, overwrite=overwrite)
    with whole_or_absent(figure) as partial:
        training.plot().savefig(partial, format="png", dpi=120)
    print(*map(inert, repr(training).split("\n")), f"Saved {output} and {figure}", sep="\n")
