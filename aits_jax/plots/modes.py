"""The amplitude spectrum of a star with many frequencies."""

from typing import Any

import numpy as np

from aits_jax.plots.panels import (
    DATA,
    MODEL,
    MOST_VERTICES,
    SPECTRUM,
    Axes,
    Curve,
    add_legend,
    axes,
    over,
    set_title,
)

MOST_LABELS = 12


def plot_frequencies(
    curve: Curve, spectrum: Any, terms: Any, ax: Axes | None = None, **style: Any
) -> Axes:
    """`spectrum` and `terms` are tables. Amplitudes span decades, so their axis is logarithmic."""
    ax = axes(ax)
    if len(terms):  # the rest of the range holds only noise
        spectrum = spectrum[spectrum.frequency <= max(1.5 * terms.frequency.max(), 50 / curve.span)]
    starts = np.arange(0, len(spectrum), max(len(spectrum) // MOST_VERTICES, 1))
    frequency = spectrum.frequency.to_numpy()[starts]
    before, after = np.maximum.reduceat(spectrum[["amplitude", "residual"]].to_numpy(), starts).T
    ax.plot(
        frequency,
        before,
        **over({"color": SPECTRUM, "alpha": 0.45, "linewidth": 0.6, "label": "data"}, style),
    )
    ax.plot(frequency, after, color=DATA, linewidth=0.6, label="residuals")

    is_combination = terms.combination != ""
    kinds = (
        ("independent", "o", terms[~is_combination]),
        ("combination", "s", terms[is_combination]),
    )
    for label, marker, own in kinds:
        if len(own):
            fill = "full" if marker == "o" else "none"
            dots: Any = {"color": MODEL, "markersize": 4, "fillstyle": fill, "label": label}
            ax.plot(own.frequency, own.amplitude, marker, **dots)
    for term in terms.head(MOST_LABELS).itertuples():
        place: Any = {
            "xytext": (0, 5),
            "textcoords": "offset points",
            "ha": "center",
            "rotation": 90,
        }
        name = term.combination or f"f{term.rank}"
        ax.annotate(name, (term.frequency, term.amplitude), fontsize="x-small", **place)

    unit = f" ({curve.unit})" if curve.unit is not None and str(curve.unit) else ""
    ax.set(xlabel="frequency (1/d)", yscale="log", xlim=(0, frequency[-1]))
    ax.set_ylabel(f"amplitude{unit if curve.photometry.is_flux else ' (mag)'}", parse_math=False)
    low, high = (
        max(np.median(after) / 2, 1e-6 * before.max()),
        max([before.max(), *terms.amplitude]),
    )
    ax.set_ylim(low, high * (high / low) ** 0.25)
    set_title(ax, curve.id, curve.band)
    add_legend(ax, loc="upper right", ncols=4)
    return ax
