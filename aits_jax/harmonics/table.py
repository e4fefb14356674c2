"""The harmonic fits of many curves, as the columns of a table."""

from typing import Any, NamedTuple

import numpy as np

from aits_jax.compute.batching import MANY_CURVES, Batch, Layout, PerPoint, map_curves
from aits_jax.compute.devices import Machine, Progress
from aits_jax.compute.kernels import Kernel
from aits_jax.compute.linear import namespace_of
from aits_jax.data.points import OK, Points
from aits_jax.harmonics.descriptors import describe, prefix_of
from aits_jax.harmonics.design import Form, Terms
from aits_jax.harmonics.series import Series, fit_series

HOST_VALUES = 2**19  # of the design, in one pass of NumPy: more would leave the cache
MOST_HOST_LANES = 256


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
    whitened: Any = None,
    per_point: bool = False,
    progress: Progress = None,
) -> Measurements:
    """NaN for a curve whose status is not ok. `whitened` is as in `fit_series`."""
    which, size = np.flatnonzero(status == OK), form.n_coefficients(terms.frequency.shape[1])
    layout = Layout(bytes_per_point=64 * size, bytes_per_curve=2048 * size**2)
    kernel: Any = _measure_compiled
    if machine.is_cpu or len(which) < MANY_CURVES:
        # NumPy finishes thousands of curves in the time that compiling would take.
        kernel, machine = _measure_on_host, machine._replace(is_cpu=True)
        # Results that feed further fits must round alike in any batch, so those go singly.
        lanes = HOST_VALUES // (size * (points.counts.max(initial=0) + size))
        lanes = 1 if per_point else max(min(lanes, len(which), MOST_HOST_LANES), 1)
        layout = layout._replace(cpu_lanes=1 << (int(lanes).bit_length() - 1), bytes_per_point=64)
    found = map_curves(
        kernel,
        points,
        machine,
        terms,
        whitened,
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


def table_rows(batch: Batch, terms: Terms, series: Series, harmonics: int) -> tuple[Any, Any]:
    """[lane, column] in the order of `column_names`, and which points lie in eclipses."""
    measured, is_in_eclipse = describe(batch, terms, series, harmonics)
    columns = given_columns(terms) | {"r2": series.r2, "shrunk": series.is_shrunk * 1.0}
    columns["rms"] = ((series.residuals**2).sum(1) / batch.counts) ** 0.5
    for name, (value, error) in measured.items():
        columns |= {name: value, f"{name}_err": error}
    names = column_names(terms.frequency.shape[1], harmonics)
    return namespace_of(batch.time).array([columns[name] for name in names]).T, is_in_eclipse


def _measure(batch: Batch, terms: Terms, whitened: Any, *, form: Form, per_point: bool) -> Any:
    series = fit_series(batch, terms, form, whitened)
    rows, is_in_eclipse = table_rows(batch, terms, series, form.harmonics)
    return (rows, PerPoint(series.residuals), PerPoint(is_in_eclipse)) if per_point else (rows,)


_measure_compiled = Kernel(_measure, quick_compilation=True).launch


def _measure_on_host(batch: Batch, terms: Terms, whitened: Any, **static: Any) -> Any:
    """As NumPy should run it: without padding, and silent about NaN."""
    longest = batch.counts.max()
    with np.errstate(all="ignore"):
        own = batch.map_columns(lambda column: np.asfortranarray(column[:longest]))
        return _measure(own, terms, whitened, **static)
