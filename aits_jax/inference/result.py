"""The maximum-likelihood fit of one curve."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from aits_jax.data.curve_result import CurveResult
from aits_jax.data.pairs import BandPair
from aits_jax.data.points import OK
from aits_jax.inference.time_scale import time_scale_text
from aits_jax.models.base import Model
from aits_jax.models.parameters import VALUES
from aits_jax.models.prediction import Prediction
from aits_jax.plots.panels import MOST_VERTICES, Axes, plot_process, set_title

UNIT_LABELS = {"1/d": "per day", VALUES: "", None: ""}


@dataclass(frozen=True, eq=False, repr=False)
class Fit(CurveResult):
    """The fitted `model` and the `curve` it saw. Each table column is an attribute.

    BIAR's residuals and predictions are pairs, with an entry for each band.
    """

    model: Model
    curve: Any  # a LightCurve or, for BIAR, a BandPair
    status: str
    values: dict[str, Any]

    _plotted_times = MOST_VERTICES

    @cached_property
    def residuals(self) -> np.ndarray:
        """Standardised one-step errors, in the order of `curve.time`."""
        return self.model.residuals(self.curve)

    def predict(self, level: float = 0.95) -> Prediction:
        """Each measurement as predicted from the earlier ones."""
        return self.model.predict(self.curve, level)

    def forecast(self, time: Any, level: float = 0.95) -> Prediction:
        """The process at times from the last observation on."""
        return self.model.forecast(self.curve, time, level)

    def interpolate(self, time: Any, level: float = 0.95) -> Prediction:
        """The process at any times, given the whole curve."""
        return self.model.interpolate(self.curve, time, level)

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """The process with its 95% band or, if it cannot be interpolated, one-step predictions."""
        is_pair = isinstance(self.curve, BandPair)
        known = (self.curve.interleaved if is_pair else self.curve).points.time
        if self.model.interpolates:
            count = self._plotted_times
            even = np.linspace(known[0], known[-1], 2 * count)
            name = "process"
            shown: Any = self.interpolate(np.union1d(even, known[:: len(known) // count + 1]))
        else:
            name, shown = "one-step prediction", self.predict()
        curves, shown = (list(self.curve), shown) if is_pair else ([self.curve], [shown])
        ax = plot_process(curves, shown, name, ax, **style)
        title = [self.model.name]
        if "tau" in self.values:
            title[0] += f" with \N{GREEK SMALL LETTER TAU} {time_scale_text(self.values, known)}"
        if "frequency" in self.values:
            title.append(f"{self.frequency:.4g} per day")
        for own in self.model.parameter_names(role=""):
            if self.model.declared[own].fitted:
                title.append(f"{own} = {self.values[own]:.3g}")
        set_title(ax, self.id, self.band, *title)
        return ax

    def _unit_label(self, name: str) -> str:
        own = self.model.declared.get(name.removesuffix("_rest"))
        return UNIT_LABELS.get(own.unit, str(own.unit)) if own else ""

    def _lines(self) -> list[str]:
        pairs = f", {self.n_paired} epochs paired" if "n_paired" in self.values else ""
        lines = [f"{self.model.name} fit to {self.n_used} points ({self.n_dropped} dropped{pairs})"]
        for name, value in self.values.items():
            error = self.values.get(f"{name}_err")
            if error is not None:
                spread = (
                    "(fixed)" if error == 0 and value else f"+- {error:.2g}" if error > 0 else ""
                )
                lines.append(f"{name:<9} {value:<12.6g} {spread} {self._unit_label(name)}")
        lines.append(f"loglik    {self.loglik:.3f}   bic {self.bic:.3f}")
        return lines + [note.strip() for note in self.notes()]

    def notes(self) -> list[str]:
        notes = {
            self.status: self.status != OK,
            f"at a bound: {self.values.get('bound')}": self.values.get("at_bound"),
            "tau is over a tenth of the span, so poorly constrained": self.poorly_constrained,
            "measurement errors were not used": not self.used_errors,
        }
        return [f"  note: {note}" for note, applies in notes.items() if applies]
