"""Commands and their options. JAX loads only once a command runs, so that help is instant."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from aits_jax import __version__
from aits_jax.errors import InputError, MissingExtra

app = typer.Typer(
    help="Irregular autoregressive models and correntropy periodograms for light curves.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Inputs = Annotated[
    list[str],
    typer.Argument(help="Files, folders or globs: Parquet, CSV, whitespace tables, ECSV or FITS."),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write .parquet, .csv, .ecsv or .fits.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]
Column = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=NAME",
        help="Name the id, time, mag, magerr or band column (its position, if there is no "
        "header). An empty NAME means there is none. May be repeated.",
    ),
]
Device = Annotated[str | None, typer.Option(help="cpu, gpu or gpu:N. [default: JAX's own]")]
Band = Annotated[str | None, typer.Option(help="Use only this band.")]
Cuts = Annotated[bool, typer.Option("--cuts", help="Reject the stars that the thesis would.")]
FeatureSet = Annotated[
    str, typer.Option(help="thesis, thesis12, shape or all; or features' names, with commas.")
]
Held = Annotated[float | None, typer.Option(help="Hold this parameter fixed.")]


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
    from aits_jax.cli.demo import run_demo

    run_demo(output, overwrite)


@app.command()
def fit(
    inputs: Inputs,
    model: Annotated[str, typer.Option(help="iar, ciar, gamma, t or biar.")] = "iar",
    output: Output = None,
    overwrite: Overwrite = False,
    band: Annotated[
        str | None, typer.Option(help="Use only this band; for biar, two: g,r.")
    ] = None,
    column: Column = None,
    jitter: Annotated[bool, typer.Option("--jitter", help="Fit extra white noise.")] = False,
    max_frequency: Annotated[
        float, typer.Option(help="For ciar and biar, in cycles per day.")
    ] = 0.5,
    tolerance: Annotated[
        float | None, typer.Option(help="biar pairs epochs this close, in days.")
    ] = None,
    redshift: Annotated[float | None, typer.Option(help="Add the rest-frame tau.")] = None,
    tau: Held = None,
    phi: Held = None,
    sigma: Held = None,
    mean: Held = None,
    frequency: Held = None,
    c: Held = None,
    mu: Held = None,
    nu: Held = None,
    rho: Held = None,
    sigma_2: Held = None,
    mean_2: Held = None,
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
) -> None:
    """Fit a model by maximum likelihood, or sample its posterior: a row per object and band."""
    from aits_jax.cli.tables import run_verb

    held = {"tau": tau, "phi": phi, "sigma": sigma, "mean": mean, "frequency": frequency}
    held |= {"c": c, "mu": mu, "nu": nu, "rho": rho, "sigma_2": sigma_2, "mean_2": mean_2}
    options = {"model": model, "jitter": jitter, "max_frequency": max_frequency}
    options |= held | {"redshift": redshift, "tolerance": tolerance, "band": band, "device": device}
    sampling = {"draws": draws, "seed": seed, "keep_draws": keep_draws and str(keep_draws)}
    if not bayes and any(value is not None for value in sampling.values()):
        raise InputError("--draws, --seed and --keep-draws need --bayes")
    run_verb(
        "sample_posterior" if bayes else "fit",
        options | sampling,
        inputs,
        column or [],
        output,
        overwrite,
    )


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
    min_period: Annotated[float | None, typer.Option(help="In days. [default: 0.02]")] = None,
    max_period: Annotated[
        float | None, typer.Option(help="In days. [default: 1000, cut to the span]")
    ] = None,
    oversample: Annotated[float | None, typer.Option(help="Grid points per 1 / span.")] = None,
    fap: Annotated[
        float, typer.Option(help="Periodic means a false-alarm probability below this.")
    ] = 0.01,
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
) -> None:
    """Find each object's period, and whether it has one: a row per object."""
    from aits_jax.cli.tables import run_verb

    grid = {"min_period": min_period, "max_period": max_period, "oversample": oversample}
    options = {"method": method, "sigma_y": sigma_y, "sigma_t": sigma_t, "band": band}
    options |= {"fap": fap, "null": null, "block": block, "draws": draws, "seed": seed}
    options |= grid | {"second": second, "tune": tune, "harmonics": harmonics, "slot": slot}
    options |= {"device": device}
    run_verb("find_period", options, inputs, column or [], output, overwrite)


@app.command()
def features(
    inputs: Inputs,
    set: FeatureSet = "all",
    output: Output = None,
    overwrite: Overwrite = False,
    cuts: Cuts = False,
    band: Band = None,
    column: Column = None,
    device: Device = None,
) -> None:
    """Compute the classifier's features: a row per object."""
    from aits_jax.cli.tables import run_verb

    options = {"set": set, "cuts": cuts, "band": band, "device": device}
    run_verb("features", options, inputs, column or [], output, overwrite)


@app.command()
def classify(
    inputs: Inputs,
    model: Annotated[
        Path | None, typer.Option(help="From aits train. [default: a shipped one]")
    ] = None,
    passband: Annotated[
        str | None, typer.Option(help="optical or ks. [default: from the band's name]")
    ] = None,
    output: Output = None,
    overwrite: Overwrite = False,
    cuts: Cuts = False,
    band: Band = None,
    column: Column = None,
    device: Device = None,
) -> None:
    """Give each object an RRab score and a class."""
    from aits_jax.cli.tables import run_verb

    options = {"model": model and str(model), "passband": passband, "cuts": cuts or None}
    run_verb(
        "classify",
        options | {"band": band, "device": device},
        inputs,
        column or [],
        output,
        overwrite,
    )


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
    from aits_jax.cli.training import run_training

    options = {"set": set, "family": family, "positive": positive, "select": select, "folds": folds}
    options |= {"seed": seed, "cuts": cuts, "band": band, "device": device}
    run_training(options, inputs, labels, column or [], output, overwrite)


def main() -> None:
    """Exit with 0 on success, 2 for bad input or options, and 1 for a failure."""
    try:
        app()
    except (InputError, MissingExtra, OSError) as error:
        print(f"aits: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, OSError) else 2)
