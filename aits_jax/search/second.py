"""The verb for a second period, and the columns that it shares with `find_period`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aits_jax.compute.devices import DeviceLike, Progress, find_machine
from aits_jax.data.arrays import as_probability
from aits_jax.data.curve import LightCurve
from aits_jax.data.curve_result import CurveResult, only_row
from aits_jax.data.survey import Survey
from aits_jax.harmonics.fitting import harmonic_fit
from aits_jax.plots.panels import Axes
from aits_jax.search.objects import Objects
from aits_jax.search.prewhitening import Second, second_periods
from aits_jax.spectra.folding import fold
from aits_jax.spectra.given_frequencies import frequency_of_each

# In amplitude, against the first. A quarter of OGLE's single-mode Cepheids have some weaker signal.
WEAKEST_MODE = 0.08


@dataclass(frozen=True, eq=False, repr=False)
class SecondPeriod(CurveResult):
    """One row of `second_period`'s table. `frequency` is the first."""

    curve: LightCurve
    values: dict[str, Any]

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """What the first frequency's harmonics leave, folded at the second period."""
        left = harmonic_fit(self.curve, self.frequency).residual_curve
        return fold(left, period=self.second_period).plot(ax, **style)

    def _lines(self) -> list[str]:
        return [f"Second period, against red noise: {describe_second(self)}"]


def describe_second(result: Any) -> str:
    return (
        f"{'yes' if result.multiperiodic else 'no'}: {result.second_period:.8g} d, "
        f"{result.amplitude_ratio:.2g} as strong, false-alarm probability {result.second_fap:.2g}"
    )


def second_period(
    data: LightCurve | Survey,
    frequency: Any,
    *,
    min_period: Any = None,
    max_period: Any = None,
    oversample: float | None = None,
    fap: float = 0.01,
    band: Any = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Any:
    """The strongest signal left by prewhitening at `frequency`, with the options of `find_period`.

    The null is one periodic signal plus red noise. For a Survey, `frequency` is one number, one per
    object, or the table from `find_period`.
    """
    threshold, machine = as_probability("fap", fap), find_machine(device)
    grid = {"min_period": min_period, "max_period": max_period, "oversample": oversample}
    objects = Objects(data, band, None, grid)
    first = frequency_of_each(data, objects.survey[objects.fullest], frequency, objects.status)
    seconds = np.full((len(objects), len(Second._fields)), np.nan)
    for rows in objects.batches(progress):
        seconds[rows] = second_periods(objects.searches(rows), first[rows].tolist(), machine)
    columns = {"frequency": first} | second_columns(seconds, threshold)
    if isinstance(data, Survey):
        return objects.table(columns)
    return SecondPeriod(data, only_row(columns))


def second_columns(seconds: np.ndarray, threshold: float) -> dict[str, np.ndarray]:
    frequency, error, ratio, log_faps = seconds.T
    return {
        "second_period": 1 / frequency,
        "second_period_err": error / frequency**2,
        "second_fap": np.exp(log_faps),
        "amplitude_ratio": ratio,
        "multiperiodic": (log_faps < np.log(threshold)) & (ratio >= WEAKEST_MODE),
    }
