"""Commands and their options. JAX loads only once a command runs, so that help is instant."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from aits_jax import __version__
from aits_jax.cli.interrupts import unwinding_on_ctrl_c
from aits_jax.cli.model_options import Fitting, Simulating
from aits_jax.cli.options import (
    Band,
    Classifier,
    Column,
    Cuts,
    Device,
    Draws,
    Fap,
    FeatureSet,
    Inputs,
    Jitter,
    Keep,
    MaxFrequency,
    MaxPeriod,
    MinPeriod,
    Output,
    Overwrite,
    Passband,
    Restart,
    Scheduler,
    Workers,
)
from aits_jax.compute.cache import keep_compilations
from aits_jax.errors import InputError, MissingExtra

app = typer.Typer(
    help="Irregular autoregressive models and correntropy periodograms for light curves.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _run(action: str, /, *arguments: Any, **options: Any) -> None:
    """Import a module of this package only now, and call its function with the options given."""
    from aits_jax.pipeline.workers import is_cpu, keep_off_gpus

    module, name = action.split(".")
    work = getattr(import_module(f"aits_jax.cli.{module}"), name)
    if "context" in options:
        options |= options.pop("context").obj
    options = {key: value for key, value in options.items() if value is not None}
    if is_cpu(options.get("device")) or options.keys() & {"workers", "scheduler"}:
        keep_off_gpus()
    keep_compilations()
    with unwinding_on_ctrl_c():
        work(*arguments, **options)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"aits-jax {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The figure. [default: aits-demo.png]")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Find a bundled star's period, fit its residuals, and save a figure."""
    _run("demo.run_demo", **locals())


@app.command()
def analyze(
    inputs: Inputs,
    output: Output = None,
    overwrite: Overwrite = False,
    band: Band = None,
    column: Column = None,
    keep: Keep = None,
    min_period: MinPeriod = None,
    max_period: MaxPeriod = None,
    fap: Fap = 0.01,
    harmonics: Annotated[int, typer.Option(help="Of the harmonic model.")] = 4,
    clip: Annotated[bool, typer.Option(help="Leave outliers out of the fits.")] = True,
    jitter: Jitter = None,
    max_frequency: MaxFrequency = 0.5,
    draws: Draws = 255,
    seed: Annotated[int, typer.Option(help="Of the tests.")] = 0,
    model: Classifier = None,
    passband: Passband = None,
    device: Device = None,
    restart: Restart = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Period, harmonic fit, IAR and CIAR with their tests, and class: a row per object."""
    _run("tables.run_verb", "analyze", **locals())


@app.command()
def report(
    inputs: Inputs,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page.")] = Path("report.html"),
    overwrite: Overwrite = False,
    results: Annotated[
        Path | None, typer.Option(help="These curves' table from aits analyze, to save redoing it.")
    ] = None,
    id: Annotated[str | None, typer.Option(help="Make this one object's page.")] = None,
    top: Annotated[int, typer.Option(help="How many candidates' folds to draw.")] = 24,
    rank: Annotated[str, typer.Option(help="By RRab score, or by fap.")] = "score",
    band: Band = None,
    column: Column = None,
    keep: Keep = None,
    min_period: MinPeriod = None,
    max_period: MaxPeriod = None,
    jitter: Jitter = None,
    max_frequency: Annotated[float | None, typer.Option(help="As in aits analyze.")] = None,
    draws: Annotated[int | None, typer.Option(help="As in aits analyze.")] = None,
    model: Classifier = None,
    passband: Passband = None,
    device: Device = None,
) -> None:
    """Write one self-contained HTML page about a star or a survey."""
    _run("outputs.run_report", **locals())


@app.command(cls=Fitting)
def fit(
    context: typer.Context,
    inputs: Inputs,
    model: str = "iar",
    output: Output = None,
    overwrite: Overwrite = False,
    band: Annotated[
        str | None, typer.Option(help="Use only this band; for biar, two: g,r.")
    ] = None,
    column: Column = None,
    keep: Keep = None,
    jitter: Jitter = None,
    max_frequency: MaxFrequency = 0.5,
    tolerance: Annotated[
        float | None, typer.Option(help="biar pairs epochs this close, in days.")
    ] = None,
    redshift: Annotated[float | None, typer.Option(help="Add the rest-frame tau.")] = None,
    bayes: Annotated[
        bool, typer.Option("--bayes", help="Give posterior medians and intervals.")
    ] = False,
    draws: Annotated[
        int | None, typer.Option(help="With --bayes: per chain. [default: 1000]")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="With --bayes. [default: 0]")] = None,
    keep_draws: Annotated[
        Path | None, typer.Option(help="With --bayes: a new folder for each row's NetCDF file.")
    ] = None,
    device: Device = None,
    restart: Restart = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit a model by maximum likelihood, or sample its posterior: a row per object and band."""
    if not bayes and any(value is not None for value in (draws, seed, keep_draws)):
        raise InputError("--draws, --seed and --keep-draws need --bayes")
    _run("tables.run_verb", "sample_posterior" if bayes else "fit", **locals() | {"bayes": None})


@app.command()
def period(
    inputs: Inputs,
    method: Annotated[
        str | None,
        typer.Option(
            help="auto, or one periodogram's highest peak: ckp, gls, ls, mhaov, string, "
            "correntropy or correlation. [default: auto]"
        ),
    ] = None,
    output: Output = None,
    overwrite: Overwrite = False,
    band: Annotated[
        str | None,
        typer.Option(help="Use only this band. [default: all; with --method, the fullest]"),
    ] = None,
    column: Column = None,
    keep: Keep = None,
    min_period: MinPeriod = None,
    max_period: MaxPeriod = None,
    oversample: Annotated[float | None, typer.Option(help="Grid points per 1 / span.")] = None,
    fap: Fap = 0.01,
    null: Annotated[
        str, typer.Option(help="The noise to test against: red, white or bootstrap.")
    ] = "red",
    block: Annotated[
        float | None, typer.Option(help="For bootstrap, in days. [default: 0.997]")
    ] = None,
    draws: Annotated[int | None, typer.Option(help="For bootstrap. [default: 200]")] = None,
    seed: Annotated[int | None, typer.Option(help="For bootstrap. [default: 0]")] = None,
    second: Annotated[bool, typer.Option("--second", help="Also seek a second period.")] = False,
    tune: Annotated[
        bool, typer.Option("--tune", help="Choose a method's peak by information potential.")
    ] = False,
    harmonics: Annotated[int | None, typer.Option(help="For mhaov. [default: 3]")] = None,
    slot: Annotated[
        float | None, typer.Option(help="For correntropy and correlation, in days.")
    ] = None,
    sigma_y: Annotated[
        float | None, typer.Option(help="For ckp and correntropy: the kernel in magnitude.")
    ] = None,
    sigma_t: Annotated[float | None, typer.Option(help="The CKP's kernel in phase.")] = None,
    device: Device = None,
    restart: Restart = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find each object's period, and whether it has one: a row per object."""
    _run("tables.run_verb", "find_period", **locals())


@app.command()
def frequencies(
    inputs: Inputs,
    output: Output = None,
    overwrite: Overwrite = False,
    band: Annotated[
        str | None, typer.Option(help="Use only this band. [default: each object's fullest]")
    ] = None,
    column: Column = None,
    keep: Keep = None,
    min_frequency: Annotated[
        float | None, typer.Option(help="Per day. [default: 1 / span]")
    ] = None,
    max_frequency: Annotated[
        float | None,
        typer.Option(help="Per day. [default: Nyquist's if the times are even, else 50 or more]"),
    ] = None,
    fap: Annotated[
        float | None,
        typer.Option(help="A peak's highest false-alarm probability. [default: 0.001]"),
    ] = None,
    snr: Annotated[
        float | None, typer.Option(help="Its least signal-to-noise ratio, in place of that rule.")
    ] = None,
    max_count: Annotated[int, typer.Option(help="The most frequencies of one object.")] = 100,
    device: Device = None,
    restart: Restart = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find every significant frequency by prewhitening: a row per object and frequency."""
    _run("tables.run_verb", "frequencies", **locals())


@app.command()
def features(
    inputs: Inputs,
    set: FeatureSet = "all",
    output: Output = None,
    overwrite: Overwrite = False,
    cuts: Cuts = False,
    band: Band = None,
    column: Column = None,
    keep: Keep = None,
    device: Device = None,
    restart: Restart = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Compute the classifier's features: a row per object."""
    _run("tables.run_verb", "features", **locals())


@app.command()
def classify(
    inputs: Inputs,
    model: Classifier = None,
    passband: Passband = None,
    output: Output = None,
    overwrite: Overwrite = False,
    cuts: Cuts = False,
    band: Band = None,
    column: Column = None,
    keep: Keep = None,
    device: Device = None,
    restart: Restart = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Give each object an RRab score and a class."""
    _run("tables.run_verb", "classify", **locals() | {"cuts": cuts or None})


@app.command()
def train(
    inputs: Inputs,
    labels: Annotated[Path, typer.Option(help="A table with columns id and label.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The model (.npz); its plots go beside it.")
    ],
    overwrite: Overwrite = False,
    set: FeatureSet = "shape",
    family: Annotated[
        str,
        typer.Option(
            help="logistic, lasso, cart, forest, boosting, adaboost, svm, neural, deep or "
            "networks. Several, with commas, or all: the best is kept."
        ),
    ] = "adaboost",
    positive: Annotated[str, typer.Option(help="The label to score.")] = "RRab",
    select: Annotated[int | None, typer.Option(help="Keep this many features, by rank.")] = None,
    folds: Annotated[int, typer.Option(help="Of the cross-validation.")] = 5,
    seed: int = 0,
    cuts: Cuts = False,
    band: Band = None,
    column: Column = None,
    device: Device = None,
) -> None:
    """Train and cross-validate a classifier on labelled curves."""
    _run("outputs.run_training", **locals())


@app.command(cls=Simulating)
def simulate(
    context: typer.Context,
    output: Annotated[Path, typer.Option("--output", "-o", help=".parquet, .csv, .ecsv or .fits.")],
    curves: Annotated[int, typer.Option("--curves", "-n")] = 100,
    points: Annotated[int, typer.Option(help="In each curve.")] = 200,
    model: str = "iar",
    span: Annotated[float, typer.Option(help="In days.")] = 1000.0,
    magerr: Annotated[float | None, typer.Option(help="For iar and ciar. [default: 0.02]")] = None,
    period: Annotated[float | None, typer.Option(help="Add a sawtooth, in days.")] = None,
    amplitude: Annotated[float | None, typer.Option(help="Of the sawtooth. [default: 0.8]")] = None,
    seed: int = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write a survey of simulated curves, of any size."""
    _run("outputs.run_simulation", **locals())


def main() -> None:
    """Exit with 0 on success, 2 for bad input or options, 1 for a failure and 130 on Ctrl-C."""
    gc.set_threshold(50_000)  # at the default, collecting takes a fifth of the imports and tracing
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (InputError, MissingExtra, OSError, MemoryError) as error:
        print(f"aits: {str(error) or 'out of memory'}", file=sys.stderr)
        code = 2 if isinstance(error, InputError | MissingExtra) else 1
    except SystemExit as end:
        code = int(end.code or 0)
    with suppress(OSError):
        sys.stdout.flush()
    # A normal exit would wait for partitions that are still being computed, and then unload JAX.
    os._exit(code)
