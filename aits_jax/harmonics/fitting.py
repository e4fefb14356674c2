"""The verb `harmonic_fit`."""

from dataclasses import replace
from typing import Any

import numpy as np

from aits_jax.compute.devices import DeviceLike, Progress, find_machine
from aits_jax.data.arrays import as_count, as_number, is_calendar
from aits_jax.data.curve import LightCurve, require_curve
from aits_jax.data.points import OK
from aits_jax.data.survey import Survey
from aits_jax.errors import InputError, choose
from aits_jax.harmonics.design import Form, Terms
from aits_jax.harmonics.noise import fit_noise
from aits_jax.harmonics.preparing import MOST_WAVES, earliest_times, faint_sign, screen, terms_of
from aits_jax.harmonics.result import HarmonicFit, batch_of, noise_columns
from aits_jax.harmonics.series import fit_series
from aits_jax.harmonics.table import measure_curves
from aits_jax.inference.fitting import only_fit
from aits_jax.inference.task import Task, make_task
from aits_jax.models.base import Model
from aits_jax.models.gaussian import GaussianModel
from aits_jax.models.registry import MODELS
from aits_jax.spectra.given_frequencies import frequencies_of_each, frequencies_of_one


def harmonic_fit(
    data: LightCurve | Survey,
    frequency: Any,
    harmonics: int = 4,
    *,
    trend: bool = True,
    epoch: Any = None,
    noise: str | type[Model] | None = None,
    jitter: Any = None,
    max_frequency: Any = None,
    band: str | None = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Any:
    """Fit `harmonics` harmonics of `frequency` (cycles per day), with a line unless `trend=False`.

    A LightCurve takes one frequency or a list of them, and gives a `HarmonicFit`. A Survey gives a
    row per object and band, and an object's bands share one epoch. It takes one frequency, one per
    curve, several for all as `[[f1, f2]]`, or the table from `find_period` or `frequencies`.

    Phases count from `epoch`, which by default is the object's earliest time.

    The standard errors take the residuals as white noise, unless `noise` is "iar" or "ciar". That
    process is then fitted together with the series, with `jitter` and `max_frequency` as in `fit`.

    Where the points cover the cycle poorly, the coefficients are shrunk towards zero.
    """
    if trend not in (True, False):
        raise InputError(f"trend must be True or False; got {trend!r}")
    form = Form(as_count("harmonics", harmonics, 1, MOST_WAVES), bool(trend))
    if isinstance(data, Survey):
        data = data.select(band=band)
        terms = terms_of(data, frequencies_of_each(frequency, data), earliest_times(data))
    else:
        require_curve(data)
        if band is not None and data.band != str(band):
            raise InputError(f"no curve has band {band!r}; this one's is {data.band!r}")
        frequencies = frequencies_of_one(frequency)[None]
        start = data.points.time[:1]
        terms = Terms(frequencies, start, start, faint_sign(data.photometry.is_flux))
    if epoch is not None:
        given = data.on_own_axis("epoch", epoch) if isinstance(data, LightCurve) else epoch
        terms = terms._replace(epoch=np.full_like(terms.start, _as_epoch(given)))
    if noise not in (None, "white"):
        task = _noise_task(data, noise, jitter, max_frequency, device)
        return _with_noise(task, terms, form, progress)
    if jitter is not None or max_frequency is not None:
        raise InputError('jitter and max_frequency are options of noise="iar" or "ciar"')

    status = screen(data.points, terms, form)
    if isinstance(data, LightCurve):
        data.require(status)
        return fit_curve(data, terms, form)
    found = measure_curves(
        data.points, status, terms, form, find_machine(device), progress=progress
    )
    return data.table(data.points, status, found.columns)


def _as_epoch(given: Any) -> float:
    if is_calendar(given):
        raise InputError("for a Survey, epoch is a plain number on its curves' scale of time")
    return as_number("epoch", given, "d")


def fit_curve(curve: LightCurve, terms: Terms, form: Form, whitened: Any = None) -> HarmonicFit:
    with np.errstate(all="ignore"):
        return HarmonicFit(curve, terms, fit_series(batch_of(curve), terms, form, whitened))


def _noise_task(data: Any, noise: Any, jitter: Any, max_frequency: Any, device: Any) -> Task:
    known = {name: model for name, model in MODELS.items() if _can_whiten(model)}
    model = noise if isinstance(noise, type) else choose("noise", noise, known)
    if not _can_whiten(model):
        raise InputError(f"noise must be a Gaussian model of one band; {model.__name__} is not")
    top = 0.5 if max_frequency is None else max_frequency
    return make_task(data, model, {"mean": 0}, jitter, top, None, None, None, device)


def _can_whiten(model: Any) -> bool:
    return issubclass(model, GaussianModel) and model.n_bands == 1


def _with_noise(task: Task, terms: Terms, form: Form, progress: Progress) -> Any:
    # The noise needs points of its own, beyond those that the coefficients use up.
    status = screen(task.points, terms, form, len(task.plan.free) + 2)
    task.status[status != OK] = status[status != OK]
    task.require_usable()
    noise, whitened = fit_noise(task, terms, form, progress)
    if isinstance(task.one, LightCurve):
        process = only_fit(task, noise)
        found = fit_curve(task.one, terms, form, whitened)
        return replace(found, noise=replace(process, curve=found.residual_curve))
    is_fitted = np.where(np.isfinite(noise["loglik"]), OK, "")
    measured = measure_curves(task.points, is_fitted, terms, form, task.machine, whitened=whitened)
    return task.survey.table(task.points, task.status, measured.columns | noise_columns(noise))
