"""The harmonic fit of one curve."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from aits_jax.compute.batching import Batch
from aits_jax.data.curve import LightCurve
from aits_jax.data.curve_result import CurveResult
from aits_jax.harmonics.descriptors import prefix_of
from aits_jax.harmonics.design import LINE, Terms, wave_columns
from aits_jax.harmonics.series import Series
from aits_jax.harmonics.table import column_names, table_rows
from aits_jax.inference.result import Fit
from aits_jax.plots.panels import Axes, draw_model
from aits_jax.spectra.folding import Fold


@dataclass(frozen=True, eq=False, repr=False)
class HarmonicFit(CurveResult):
    """mag = mean + slope t + sum_k amplitudes[k - 1] sin(2 pi k frequency t + phases[k - 1]).

    t counts days from `epoch`. Each column of `harmonic_fit`'s table is an attribute. With several
    frequencies, `amplitudes`, `phases` and their errors have a row for each of `frequencies`.
    `noise` is the `Fit` of the correlated noise, if there is one.
    """

    curve: LightCurve
    _terms: Terms  # these two are a batch of one
    _series: Series
    noise: Fit | None = None

    @cached_property
    def values(self) -> dict[str, Any]:  # type: ignore[override]
        with np.errstate(all="ignore"):
            row = table_rows(batch_of(self.curve), self._terms, self._series, self.harmonics)[0][0]
        names = column_names(len(self.frequencies), self.harmonics)
        values = dict(zip(names, row.tolist(), strict=True))
        values["shrunk"] = values["shrunk"] > 0
        return values | noise_columns(self.noise.values if self.noise else {})

    @property
    def frequencies(self) -> np.ndarray:
        return self._terms.frequency[0]

    @property
    def period(self) -> float:
        """Of the first frequency."""
        return float(1 / self.frequencies[0])

    @property
    def harmonics(self) -> int:
        return (len(self.coefficients) - LINE) // (2 * len(self.frequencies))

    @property
    def coefficients(self) -> np.ndarray:
        """The mean, the slope, and then those of cos and sin for each harmonic in turn."""
        return self._series.coefficients[0]

    @property
    def covariance(self) -> np.ndarray:
        """Of the `coefficients`."""
        return self._series.deviations[0].T @ self._series.deviations[0]

    @property
    def amplitudes(self) -> np.ndarray:
        return self._by_harmonic("amplitude_{}")

    @property
    def amplitudes_err(self) -> np.ndarray:
        return self._by_harmonic("amplitude_{}_err")

    @property
    def phases(self) -> np.ndarray:
        return self._by_harmonic("phase_{}")

    @property
    def phases_err(self) -> np.ndarray:
        return self._by_harmonic("phase_{}_err")

    def _by_harmonic(self, pattern: str) -> np.ndarray:
        rows = [
            [self.values[prefix_of(number) + pattern.format(k + 1)] for k in range(self.harmonics)]
            for number in range(len(self.frequencies))
        ]
        return np.array(rows if len(rows) > 1 else rows[0])

    def predict(self, time: Any) -> np.ndarray:
        """The line and the series at any times, without the correlated noise."""
        elapsed = self.curve.on_own_axis("time", time) - self._terms.epoch[0]
        waves = wave_columns(elapsed[None], self._terms.frequency, self.harmonics)[0]
        return (
            self.coefficients[0] + self.coefficients[1] * elapsed + self.coefficients[LINE:] @ waves
        )

    @property
    def residuals(self) -> np.ndarray:
        """Values less the model, in the order of `curve.time`."""
        return self.residual_curve.mag

    @property
    def residual_curve(self) -> LightCurve:
        """The residuals with their times and errors, ready for `aits.fit`."""
        return self._less(self.predict(self.curve.points.time))

    @property
    def detrended_curve(self) -> LightCurve:
        """The curve with the line tilted flat about the middle of the span."""
        return self._less(self.slope * (self.curve.points.time - self._middle))

    def _less(self, model: np.ndarray) -> LightCurve:
        points = self.curve.points
        return self.curve.with_points(replace(points, mag=points.mag - model))

    @property
    def _middle(self) -> float:
        return self.curve.points.time[0] + self.curve.span / 2

    def cycle(self, phase: Any) -> np.ndarray:
        """The first frequency's series at phases from 0 to 1, about the line's middle value."""
        waves = wave_columns(np.array(phase, float, ndmin=2), np.ones((1, 1)), self.harmonics)[0]
        level = self.mean + self.slope * (self._middle - self.epoch)
        return level + self.coefficients[LINE:][: len(waves)] @ waves

    def fold(self) -> Fold:
        return Fold(self.curve, self.frequency, self.epoch)

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """The fold and the series of the first frequency, less the slope and any others."""
        time = self.curve.points.time
        others = self.predict(time) - self.cycle((time - self.epoch) * self.frequency)
        ax = Fold(self._less(others), self.frequency, self.epoch).plot(ax, **style)
        phase = np.linspace(0, 2, 401)
        draw_model(ax, phase, self.cycle(phase), style.get("color"))
        return ax

    def _lines(self) -> list[str]:
        def shown(*names: str, digits: str = ".4g") -> str:
            pairs = ((self.values[name], self.values[f"{name}_err"]) for name in names)
            return ", ".join(f"{value:{digits}} +- {error:.2g}" for value, error in pairs)

        lines = [
            f"Harmonic fit to {len(self.curve)} points at a period of {self.period:.8g} d",
            f"epoch       {self.epoch:.12g}",
            f"mean        {shown('mean', digits='.6g')}",
            f"slope       {shown('slope', digits='.3g')} per day",
            f"amplitude   {shown('amplitude')} from peak to trough",
        ]
        for number, frequency in enumerate(self.frequencies):
            own, orders = prefix_of(number), range(1, self.harmonics + 1)
            lines += [f"and at a period of {1 / frequency:.8g} d"] * bool(number)
            lines += [
                f"amplitudes  {shown(*(f'{own}amplitude_{k}' for k in orders))}",
                f"phases      {shown(*(f'{own}phase_{k}' for k in orders), digits='.3f')}",
                f"maximum     {shown(f'{own}time_of_maximum', digits='.5f')}",
            ]
            for k in orders[1:3]:
                lines += [f"r{k}1, phi{k}1  {shown(f'{own}r{k}1', f'{own}phi{k}1', digits='.3f')}"]
        lines += [f"r2          {self.r2:.4f}, residual rms {self.rms:.4g}"]
        if self.shrunk:
            lines += ["note: the points cover the cycle poorly, so the coefficients were shrunk"]
        return lines + (repr(self.noise).splitlines() if self.noise else [])


def batch_of(curve: LightCurve) -> Batch:
    """The curve as the one lane of a batch."""
    points = curve.points
    return Batch(points.time[:, None], points.mag[:, None], points.magerr[:, None], points.counts)


def noise_columns(columns: dict[str, Any]) -> dict[str, Any]:
    """From those of `fit`. The series has the mean."""
    return {f"noise_{name}": own for name, own in columns.items() if not name.startswith("mean")}
