"""One curve's frequencies: their table, the model that they make, and what it leaves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from aits_jax.compute.batching import Batch, capacity_for, curve_kernel, map_curves
from aits_jax.compute.devices import host
from aits_jax.compute.trig_sums import Tile, trig_sums
from aits_jax.data.curve import LightCurve
from aits_jax.data.curve_result import CurveResult
from aits_jax.modes.sinusoids import weights_for
from aits_jax.plots.modes import plot_frequencies
from aits_jax.plots.panels import Axes

# The columns that differ from row to row, each with the format in which it is printed, if it is.
TERM_COLUMNS = {
    "rank": "f{}",
    "frequency": "{:.8g}",
    "frequency_err": "{:.2g}",
    "amplitude": "{:.5g}",
    "amplitude_err": "{:.2g}",
    "phase": "{:.3f}",
    "phase_err": "{:.2g}",
    "snr": "{:.1f}",
    "combination": "{}",
    "blended": "{}",
    "period": None,
}
OVERSAMPLE = 8
WIDTH = 102_400


@dataclass(frozen=True, eq=False, repr=False)
class Frequencies(CurveResult):
    """mean + sum of amplitude sin(2 pi frequency (time - epoch) + phase), the strongest first.

    Each column of `table` is an attribute: an array, or one value if it describes the whole curve.
    """

    curve: LightCurve
    _rows: pd.DataFrame

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each frequency, and so none for noise."""
        return self._rows[self._rows["rank"] > 0]

    @cached_property
    def values(self) -> dict[str, Any]:  # type: ignore[override]
        once = {
            k: self._rows[k].iloc[0].item() for k in ("mean", "truncated", "epoch", "max_frequency")
        }
        return {name: self.table[name].to_numpy() for name in TERM_COLUMNS} | once

    def to_frame(self) -> pd.DataFrame:
        """This curve's rows of a survey's table."""
        return self._rows.copy()

    def __len__(self) -> int:
        return len(self.table)

    def predict(self, time: Any) -> np.ndarray:
        """The model at any times."""
        elapsed = self.curve.on_own_axis("time", time) - self.epoch
        model = np.full(elapsed.shape, self.mean)
        for frequency, amplitude, phase in zip(
            self.frequency, self.amplitude, self.phase, strict=True
        ):
            model += amplitude * np.sin(2 * np.pi * frequency * elapsed + phase)
        return model

    @cached_property
    def residuals(self) -> np.ndarray:
        """The values less the model, in the order of `curve.time`."""
        return self.curve.mag - self.predict(self.curve.time)

    @cached_property
    def residual_curve(self) -> LightCurve:
        """The residuals with their times and errors, as for a fit of IAR."""
        left = self.curve.in_time_order(self.residuals)
        return self.curve.with_points(replace(self.curve.points, mag=left))

    @cached_property
    def spectrum(self) -> pd.DataFrame:
        """The `amplitude` of the values, and of the `residual`s, at each `frequency` of a grid."""
        step, points = 1 / (OVERSAMPLE * self.curve.span), self.curve.points
        frequency = np.arange(0, self.max_frequency, step)
        left = np.zeros((1, capacity_for(self.n_used)))
        left[0, : self.n_used] = self.residual_curve.points.mag
        usual = np.quantile(abs(self.residuals), 0.9) or 1.0
        settings = (np.array([[first, step, usual]]) for first in frequency[::WIDTH])
        tiles = [map_curves(_amplitudes, points, host(), left, each)[0] for each in settings]
        before, after = np.hstack(tiles)[:, : len(frequency)]
        return pd.DataFrame({"frequency": frequency, "amplitude": before, "residual": after})

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """The amplitude spectrum before and after prewhitening, with the frequencies marked."""
        return plot_frequencies(self.curve, self.spectrum, self.table, ax, **style)

    def _lines(self) -> list[str]:
        count = f"{len(self) or 'No significant'} frequenc{'y' if len(self) == 1 else 'ies'}"
        heading = (
            f"{count} up to {self.max_frequency:.4g} per day, from {self.n_used} points "
            f"({self.n_dropped} dropped)"
        )
        if not len(self):
            return [heading]
        formats = {name: form.format for name, form in TERM_COLUMNS.items() if form}
        shown = self.table[list(formats)].assign(blended=np.where(self.blended, "yes", ""))
        rows = shown.to_string(index=False, formatters=formats)
        scatter = f"residual scatter {self.residuals.std():.3g}"
        ending = f"mean {self.mean:.6g}, epoch {self.epoch:.12g}, {scatter}"
        cut = ["The search stopped at a limit, so there may be more."] * self.truncated
        return [heading, *rows.splitlines(), ending, *cut]


@curve_kernel
def _amplitudes(curve: Batch, residuals: Array, settings: Array) -> Array:
    """One tile of the values' spectrum and of the residuals', under the weights of the fit."""
    first, step, scatter = settings
    weight = weights_for(curve._replace(error=curve.error / scatter), residuals / scatter)
    time, tile = curve.time - curve.time[0], Tile(first, step, WIDTH)
    both = curve.value, residuals
    return jnp.stack([2 * abs(trig_sums(time, weight * (x - weight @ x), tile)) for x in both])
