"""The thesis' chain on one bundled star."""

from pathlib import Path

from matplotlib.figure import Figure

import aits_jax as aits
from aits_jax.cli.saving import IMAGES, save_figure
from aits_jax.data.writing import check_destination

STAR = "dmcep"
FIGURE = Path("aits-demo.png")


def run_demo(overwrite: bool, output: Path | None = None) -> None:
    path = check_destination(output or FIGURE, overwrite or output is None, IMAGES)

    curve = aits.example(STAR)
    print(f"A double-mode Cepheid: {curve}\n")
    found = aits.find_period(curve)
    print(found, end="\n\n", flush=True)
    harmonic = aits.harmonic_fit(curve, found.frequency)
    print(harmonic, end="\n\nOn its residuals:\n\n", flush=True)
    iar = aits.fit(harmonic.residual_curve, "iar")
    print(iar, end="\n\n", flush=True)
    ciar = aits.fit(harmonic.residual_curve, "ciar", max_frequency=1)
    print(ciar, end="\n\n")
    best, other = sorted((iar, ciar), key=lambda fit: fit.bic)
    print(f"{best.model.name} has the lower BIC, by {other.bic - best.bic:.1f}.")
    if best is ciar:
        print(
            f"The residuals oscillate with a period of {1 / ciar.frequency:.4f} d: a second mode."
        )

    figure = Figure(figsize=(11, 6.5), layout="constrained")
    axes = figure.subplots(2, 2).ravel()
    for result, ax in zip((curve, found.periodogram, harmonic, best), axes, strict=True):
        result.plot(ax)
    left = axes[-1].dataLim.x0
    axes[-1].set(ylabel="residual magnitude", xlim=(left + 125, left + 165))  # the densest weeks
    save_figure(figure, path, {"verb": "demo", "options": {"star": STAR}})
    print(f"Saved {path}")
