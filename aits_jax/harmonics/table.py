"""The harmonic fits of many curves, as the columns of a table."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.batching import MANY_CURVES, Batch, Layout, PerPoint, map_curves
from aits_jax.compute.devices import Machine, Progress
from aits_jax.compute.kernels import Kernel
from aits_jax.compute.linear import namespace_of
from aits_jax.data.points import OK, Points
from aits_jax.harmonics.descriptors import describe, fold_range, prefix_of
from aits_jax.harmonics.design import LINE, Terms, wave_columns
from aits_jax.harmonics.series import Series, fit_series

HOST_VALUES = 2**19  # of the design, in one pass of NumPy: more would leave the cache
MOST_HOST_LANES = 256


class Form(NamedTuple):
    """What a harmonic model has, besides its frequencies."""

    harmonics: int
    trend: bool = True

    def n_coefficients(self, n_frequencies: Any) -> Any:
        return 2 * self.harmonics * n_frequencies + 1 + self.trend


class Measurements(NamedTuple):
    columns: dict[str, Any]
    residuals: Any = None  # these two have an entry for each point, if they were asked for
    is_in_eclipse: Any = None


def measure_curves(
    points: Points,
    status: np.ndarray,
    terms: Terms,
    form: Form,
    machine: Machine,
    *,
    noise: Any = None,
    per_point: bool = False,
    progress: Progress = None,
) -> Measurements:
    """NaN for a curve whose status is not ok. `noise` is a model with parameters for each curve."""
    which, size = np.flatnonzero(status == OK), form.n_coefficients(terms.frequency.shape[1])
    layout = Layout(bytes_per_point=64 * size, bytes_per_curve=2048 * size**2)
    kernel: Any = _compiled
    if noise is None and (machine.is_cpu or len(which) < MANY_CURVES):
        # NumPy finishes thousands of curves in the time that compiling would take.
        kernel, machine = on_host(_measure), machine._replace(is_cpu=True)
        # Results that feed further fits must round alike in any batch, so those go singly.
        lanes = HOST_VALUES // (size * (points.counts.max(initial=0) + size))
        lanes = 1 if per_point else max(min(lanes, len(which), MOST_HOST_LANES), 1)
        layout = layout._replace(cpu_lanes=1 << (int(lanes).bit_length() - 1), bytes_per_point=64)
    found = map_curves(
        kernel,
        points,
        machine,
        terms,
        noise,
        which=which,
        static={"form": form, "per_point": per_point},
        layout=layout,
        progress=progress,
    )
    names = column_names(terms.frequency.shape[1], form.harmonics)
    if found is None:
        nothing = np.full(len(points.time), np.nan)
        found = np.full((len(points), len(names)), np.nan), nothing, nothing
    columns = dict(zip(names, found[0].T, strict=True))
    columns |= given_columns(terms) | {"shrunk": columns["shrunk"] > 0}
    return Measurements(columns, found[1], found[2] > 0) if per_point else Measurements(columns)


def column_names(n_frequencies: int, harmonics: int) -> list[str]:
    """In the table's order, where the errors come last."""
    waves = [f"{name}_{k + 1}" for name in ("amplitude", "phase") for k in range(harmonics)]
    shape = ["time_of_maximum", "r21", "r31", "phi21", "phi31"]
    names = ["frequency", "mean", "slope", *waves, "r2", "rms", "amplitude", "epoch", *shape]
    for number in range(1, n_frequencies):
        names += [prefix_of(number) + name for name in ("frequency", *waves, *shape)]
    exact = ("r2", "rms", "epoch", "frequency")
    return [*names, "shrunk", *(f"{name}_err" for name in names if not name.endswith(exact))]


def given_columns(terms: Terms) -> dict[str, Any]:
    frequencies = {f"{prefix_of(k)}frequency": own for k, own in enumerate(terms.frequency.T)}
    return frequencies | {"epoch": terms.epoch}


def table_rows(batch: Batch, terms: Terms, series: Series, harmonics: int) -> Any:
    """[lane, column], in the order of `column_names`."""
    columns = given_columns(terms) | {"r2": series.r2, "rms": series.rms}
    for name, (value, error) in describe(batch, terms, series, harmonics).items():
        columns |= {name: value, f"{name}_err": error}
    columns["shrunk"] = series.is_shrunk * 1.0
    names = column_names(terms.frequency.shape[1], harmonics)
    return namespace_of(batch.time).stack([columns[name] for name in names], 1)


def _measure(batch: Batch, terms: Terms, noise: Any, *, form: Form, per_point: bool) -> Any:
    series = fit_series(batch, terms, *form, noise)
    rows = table_rows(batch, terms, series, form.harmonics)
    if not per_point:
        return (rows,)
    xp, fitted = namespace_of(batch.time), series.coefficients
    elapsed = batch.time.T - terms.epoch[:, None]
    waves = fitted[:, None, LINE:] @ wave_columns(elapsed, terms.frequency, form.harmonics)
    residuals = batch.value.T - (fitted[:, :1] + fitted[:, 1:LINE] * elapsed + waves[:, 0])
    _, eclipse, order = fold_range(batch, terms, series, form.harmonics)
    is_inside = xp.take_along_axis(eclipse.is_inside, xp.argsort(order, 1), 1)
    return rows, PerPoint(residuals), PerPoint(is_inside)


_compiled = partial(Kernel, quick_compilation=True)(_measure).launch


def on_host(function: Any) -> Any:
    """A kernel's function as NumPy should run it: without padding, and silent about NaN."""

    def run(batch: Batch, *arrays: Any, **static: Any) -> Any:
        longest = batch.counts.max()
        with np.errstate(all="ignore"):
            own = batch.map_columns(lambda column: np.asfortranarray(column[:longest]))
            return function(own, *arrays, **static)

    return run
