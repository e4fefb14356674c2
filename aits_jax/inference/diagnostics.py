"""The thesis' diagnostics, and the test of CIAR against IAR."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from aits_jax.compute.batching import MANY_CURVES
from aits_jax.compute.devices import DeviceLike, Machine, Progress, find_machine
from aits_jax.data.arrays import as_count, as_positive
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import Curve, Points, flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import choose
from aits_jax.inference.fitting import fit_points
from aits_jax.inference.monte_carlo import DRAWS, Outcome, Sampler, Simulation, run_test
from aits_jax.models.gaussian import IAR
from aits_jax.spectra.fourier import plain_fit, series_design
from aits_jax.spectra.given_frequencies import frequency_of_each

FEWEST_SPARE = 8  # points beyond the parameters of the null's mean
# The share of the alternative's variance held white. IAR needs some, or one noisy close pair
# would rule out any correlation. CIAR needs more, to see a weak but coherent oscillation.
WHITE_SHARES = {"iar": 0.25, "ciar": 0.7}


def misspecification_test(
    data: LightCurve | Survey,
    frequency: Any,
    model: str = "iar",
    *,
    harmonics: int = 4,
    max_frequency: Any = None,
    draws: int = DRAWS,
    seed: int = 0,
    band: str | None = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Any:
    """Does `model` ("iar" or "ciar") find correlation in the residuals of the harmonic fit?

    The null is that harmonic model plus white noise, so a small `pvalue` says that the period is
    wrong or the model incomplete. `frequency` is as in `harmonic_fit`. CIAR searches up to
    `max_frequency`: by default 1.5 times the frequency, and at least 0.5 per day.
    """
    survey, harmonics = as_survey(data, band), as_count("harmonics", harmonics, 1)
    status = survey.points.screen(2 * harmonics + 2 + FEWEST_SPARE)
    frequencies = frequency_of_each(data, survey, frequency, status)
    top = None if max_frequency is None else as_positive("max_frequency", max_frequency, "1/d")
    simulation = Simulation(draws, seed, find_machine(device), progress)
    points = replace(survey.points, status=status)
    outcome = against_harmonic_model(points, frequencies, harmonics, simulation, model, top)
    return outcome.result(data, survey)


def permutation_test(
    data: LightCurve | Survey,
    model: str = "iar",
    *,
    max_frequency: Any = 0.5,
    draws: int = DRAWS,
    seed: int = 0,
    band: str | None = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Any:
    """Does `model` ("iar" or "ciar") find more correlation than in shuffles of the values?

    The null is white noise, so a small `pvalue` says that the values are correlated.
    """
    survey, top = as_survey(data, band), as_positive("max_frequency", max_frequency, "1/d")
    simulation = Simulation(draws, seed, find_machine(device), progress)
    return against_white_noise(survey.points, simulation, model, top).result(data, survey)


def ciar_test(
    data: LightCurve | Survey,
    *,
    jitter: bool | None = None,
    max_frequency: Any = 0.5,
    draws: int = DRAWS,
    seed: int = 0,
    band: str | None = None,
    device: DeviceLike = None,
    progress: Progress = None,
) -> Any:
    """The bootstrap likelihood-ratio test of CIAR against IAR, with the options of `fit`.

    The null is the fitted IAR, so a small `pvalue` says that the curve oscillates. Unlike BIC, it
    allows for the search over frequency.
    """
    survey, top = as_survey(data, band), as_positive("max_frequency", max_frequency, "1/d")
    simulation = Simulation(draws, seed, find_machine(device), progress)
    options = {"jitter": jitter, "max_frequency": top}
    nulls = _fit(survey.points, "iar", simulation.machine, options)
    return against_iar(survey.points, nulls, options, simulation).result(data, survey)


def against_harmonic_model(
    points: Points,
    frequencies: np.ndarray,
    harmonics: int,
    simulation: Simulation,
    model: str = "iar",
    max_frequency: float | None = None,
) -> Outcome:
    """The stage behind `misspecification_test`."""
    model = choose("model", model, {name: name for name in WHITE_SHARES})

    def sampler(index: int) -> Sampler:
        curve, frequency = points.curve(index), frequencies[index]
        elapsed = curve[0] - curve[0].mean()
        design = series_design(elapsed * frequency, harmonics, elapsed / np.ptp(elapsed))
        top = max_frequency or max(1.5 * frequency, 0.5)
        return _shuffler(curve, design, model, top, simulation.machine)

    status = points.screen(2 * harmonics + 2 + FEWEST_SPARE)
    return run_test(points, status, "the harmonic model plus white noise", sampler, simulation)


def against_white_noise(
    points: Points, simulation: Simulation, model: str = "iar", max_frequency: float = 0.5
) -> Outcome:
    """The stage behind `permutation_test`."""
    model = choose("model", model, {name: name for name in WHITE_SHARES})

    def sampler(index: int) -> Sampler:
        constant = np.ones((1, points.counts[index]))
        return _shuffler(points.curve(index), constant, model, max_frequency, simulation.machine)

    return run_test(points, points.screen(FEWEST_SPARE), "white noise", sampler, simulation)


def against_iar(
    points: Points, nulls: Mapping[str, Any], options: Mapping[str, Any], simulation: Simulation
) -> Outcome:
    """The stage behind `ciar_test`. `nulls` has the columns of IAR fits made with `options`."""
    status = points.screen(FEWEST_SPARE)
    flag(status, np.isnan(np.asarray(nulls["loglik"])), "the likelihood is not finite")
    estimates = {name: np.asarray(nulls[name]) for name in IAR.parameter_names() if name in nulls}

    def sampler(index: int) -> Sampler:
        null = IAR(**{name: column[index] for name, column in estimates.items()})
        curve = points.curve(index)

        def sample(rng: np.random.Generator, count: int, with_data: bool) -> np.ndarray:
            copies = Survey.of_points(Points.of([curve] * count))
            drawn = null.simulate(copies, seed=int(rng.integers(2**62))).points
            if with_data:
                drawn = replace(drawn, mag=np.r_[curve[1], drawn.mag[len(curve[1]) :]])
            iar, ciar = (_fit(drawn, name, simulation.machine, options) for name in ("iar", "ciar"))
            return np.maximum(2 * (ciar["loglik"] - iar["loglik"]), 0)

        return sample

    return run_test(points, status, "the fitted IAR", sampler, simulation)


def _shuffler(
    curve: Curve, design: np.ndarray, model: str, max_frequency: float, machine: Machine
) -> Sampler:
    """Shuffled residuals go through the null's fit again, since fitting itself correlates them."""
    time, mag, magerr = curve
    centred = mag - mag.mean()
    variance = plain_fit(design, centred).residuals.var() + 1e-24 * centred.var()
    root_weight = (magerr**2 + max(variance - np.mean(magerr**2), 1e-6 * variance)) ** -0.5
    null = plain_fit(design, centred, root_weight)
    basis = null.regression.covariance_root() @ (null.is_used[:, None] * design * root_weight)
    residuals, errors = null.residuals * root_weight, np.full(len(time), WHITE_SHARES[model] ** 0.5)
    options = {"jitter": False, "max_frequency": max_frequency}

    def sample(rng: np.random.Generator, count: int, with_data: bool) -> np.ndarray:
        rows = rng.permuted(np.tile(residuals, (count, 1)), axis=1)
        rows[: int(with_data)] = residuals
        rows -= rows @ basis.T @ basis
        rows /= rows.std(1, keepdims=True) + 1e-300
        fits = _fit(Points.of([(time, row, errors) for row in rows]), model, machine, options)
        return np.maximum(2 * fits["loglik"] + len(time) * (np.log(2 * np.pi) + 1), 0)

    return sample


def _fit(
    points: Points, model: str, machine: Machine, options: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    return fit_points(points, model, machine, side_by_side=len(points) >= MANY_CURVES, **options)
