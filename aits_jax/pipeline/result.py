"""One object's analysis, and its conclusions in plain words."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from aits_jax.data.arrays import as_positive
from aits_jax.data.curve import LightCurve
from aits_jax.data.curve_result import CurveResult
from aits_jax.data.points import OK
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError
from aits_jax.harmonics.result import HarmonicFit
from aits_jax.inference.monte_carlo import is_least_pvalue
from aits_jax.inference.result import Fit
from aits_jax.models.base import Model
from aits_jax.models.gaussian import CIAR, IAR
from aits_jax.models.prediction import Prediction
from aits_jax.pipeline.evidence import LEVEL, is_gain_beyond_chance
from aits_jax.pipeline.panels import plot_analysis
from aits_jax.pipeline.residuals import Modelled
from aits_jax.pipeline.sentences import conclusions
from aits_jax.plots.panels import Figure
from aits_jax.spectra.periodograms import Periodogram, periodogram

FEWEST_CYCLES = 1.0  # within tau and half the span, for an oscillation to deserve the name


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(CurveResult):
    """One row of `analyze`'s table: each column is an attribute, and `values` has them all."""

    curve: LightCurve
    values: dict[str, Any]
    _modelled: Modelled
    options: dict[str, Any]  # of `analyze`
    all_bands: Survey | None = None  # where `curve` is the fullest of several

    @cached_property
    def harmonic(self) -> HarmonicFit | None:
        """The harmonic fit to the curve less its outliers; None if there are too few points."""
        return self._modelled.fit_of_first()

    @cached_property
    def periodogram(self) -> Periodogram:
        """The correntropy periodogram over the range that was searched."""
        limits = {name: self.options[name] for name in ("min_period", "max_period")}
        return periodogram(self.curve, "ckp", **limits)

    @property
    def iar(self) -> Fit | None:
        return self._fit("iar_", IAR)

    @property
    def ciar(self) -> Fit | None:
        return self._fit("ciar_", CIAR)

    def columns_of(self, prefix: str) -> dict[str, Any]:
        """The columns whose names start with "iar_" or "ciar_", as `aits.fit` names them."""
        return {k.removeprefix(prefix): v for k, v in self.values.items() if k.startswith(prefix)}

    @property
    def fitted_times(self) -> np.ndarray:
        """The times that IAR and CIAR saw, in order."""
        return self._modelled.left.points.time

    def _fit(self, prefix: str, kind: type[Model]) -> Fit | None:
        row = self.columns_of(prefix)
        if np.isnan(row["loglik"]):
            return None
        model = kind(**{name: row[name] for name in kind.parameter_names() if name in row})
        return Fit(model, self._modelled.left[0], OK, row)

    @property
    def prefers_ciar(self) -> bool:
        """Whether CIAR beats IAR, by the test or, where that cannot tell, by its likelihood."""
        pvalue = self.ciar_pvalue
        if re.search(r"\bC?IAR:", self.notes):  # a fit failed
            return False
        cannot_tell = np.isnan(pvalue) or is_least_pvalue(pvalue, self.options["draws"])
        highest = as_positive("max_frequency", self.options["max_frequency"], "1/d")
        gain = self.ciar_loglik - self.iar_loglik
        is_clear = is_gain_beyond_chance(gain, self.fitted_times, highest)
        return bool(pvalue < LEVEL or (cannot_tell and is_clear))

    @property
    def oscillates(self) -> bool:
        """Whether CIAR beats IAR, with an oscillation that lasts, and repeats within the span."""
        cycles = self.ciar_frequency * min(self.ciar_tau, self.curve.span / 2)
        return self.prefers_ciar and bool(cycles >= FEWEST_CYCLES)

    @property
    def process(self) -> Fit | None:
        """The CIAR fit if the data oscillate, and else the IAR fit."""
        return self.ciar if self.oscillates else self.iar

    def forecast(self, time: Any, level: float = 0.95) -> Prediction:
        """The `process` from the last observation on, plus the harmonic model if it is periodic."""
        if not (process := self.process):
            raise InputError(f"there is no fit to forecast from: {self.notes}")
        ahead = process.forecast(time, level)
        if not (self.on_residuals and self.harmonic):
            return ahead
        wave = self.harmonic.predict(ahead.time)
        return replace(ahead, **{k: getattr(ahead, k) + wave for k in ("mean", "lower", "upper")})

    def conclusions(self) -> list[str]:
        """What the numbers say, a sentence or two for each step."""
        return conclusions(self)

    def plot(self, **style: Any) -> Figure:  # type: ignore[override]
        """The curve, periodogram, residuals and forecast, and the fold if there is a period."""
        return plot_analysis(self, **style)

    def _lines(self) -> list[str]:
        return [f"Analysis of {self.n_used} points ({self.n_dropped} dropped)", *self.conclusions()]
