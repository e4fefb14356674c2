"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Inputs = Annotated[
    list[str],
    typer.Argument(help="Files, folders or globs: Parquet, text, FITS, ECSV, VOTable or IPAC."),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write .parquet, .csv, .ecsv or .fits.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]
Column = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=NAME",
        help="Name the id, time, mag, magerr, band or flag column (its position, if there is "
        "no header). An empty NAME means there is none. May be repeated.",
    ),
]
Keep = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAMES",
        help="Carry these columns of each object into the results, such as ra,dec.",
        callback=lambda texts: [name for text in texts or () for name in text.split(",")] or None,
    ),
]
Device = Annotated[str | None, typer.Option(help="cpu, gpu or gpu:N. [default: JAX's own]")]
Band = Annotated[str | None, typer.Option(help="Use only this band.")]
Cuts = Annotated[bool, typer.Option("--cuts", help="Reject the stars that the thesis would.")]
FeatureSet = Annotated[
    str, typer.Option(help="thesis, thesis12, shape or all; or features' names, with commas.")
]
Restart = Annotated[
    bool, typer.Option("--restart", help="Discard this output's unfinished run, and start again.")
]
Workers = Annotated[
    int | None, typer.Option(help="Start a local Dask cluster of this many one-core workers.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Join a running Dask cluster.")
]
MinPeriod = Annotated[float | None, typer.Option(help="In days. [default: 0.02]")]
MaxPeriod = Annotated[float | None, typer.Option(help="In days. [default: 1000, cut to the span]")]
Fap = Annotated[float, typer.Option(help="Periodic means a false-alarm probability below this.")]
Jitter = Annotated[
    bool | None,
    typer.Option(
        "--jitter/--no-jitter",
        help="Fit white noise beyond the errors. [default: for iar, ciar and biar]",
    ),
]
MaxFrequency = Annotated[float, typer.Option(help="The fastest oscillation fitted, per day.")]
Classifier = Annotated[Path | None, typer.Option(help="From aits train. [default: a shipped one]")]
Passband = Annotated[
    str | None, typer.Option(help="optical or ks. [default: from the band's name]")
]
Draws = Annotated[int, typer.Option(help="Simulations for each test; 0 skips the tests.")]
