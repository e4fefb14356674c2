"""The thesis' diagnostics, and the test of CIAR against IAR."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from aits_jax.compute.devices import DeviceLike, Progress, find_machine
from aits_jax.data.arrays import as_count, as_positive
from aits_jax.data.curve import LightCurve
from aits_jax.data.points import flag
from aits_jax.data.survey import Survey, as_survey
from aits_jax.errors import choose
from aits_jax.inference.fitting import fit
from aits_jax.inference.monte_carlo import DRAWS, Sampler, run_test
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
    share = choose("model", model, WHITE_SHARES)
    top = None if max_frequency is None else as_positive("max_frequency", max_frequency, "1/d")

    def sampler(index: int) -> Sampler:
        time, f = survey.points.curve(index)[0], frequencies[index]
        elapsed = time - time.mean()
        design = series_design(elapsed * f, harmonics, elapsed / np.ptp(time))
        fitted = partial(
            fit, model=model, jitter=False, max_frequency=top or max(1.5 * f, 0.5), device=device
        )
        return _shuffler(*survey.points.curve(index), design, fitted, share)

    null = "the harmonic model plus white noise"
    return run_test(
        data, survey, status, null, sampler, draws, seed, find_machine(device), progress
    )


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
    survey, share = as_survey(data, band), choose("model", model, WHITE_SHARES)
    top = as_positive("max_frequency", max_frequency, "1/d")
    fitted = partial(fit, model=model, jitter=False, max_frequency=top, device=device)

    def sampler(index: int) -> Sampler:
        constant = np.ones((1, survey.points.counts[index]))
        return _shuffler(*survey.points.curve(index), constant, fitted, share)

    status = survey.points.screen(FEWEST_SPARE)
    return run_test(
        data, survey, status, "white noise", sampler, draws, seed, find_machine(device), progress
    )


def _shuffler(
    time: np.ndarray,
    mag: np.ndarray,
    magerr: np.ndarray,
    design: np.ndarray,
    fitted: Callable[..., Any],
    white_share: float,
) -> Sampler:
    """Shuffled residuals go through the null's fit again, since fitting itself correlates them."""
    centred = mag - mag.mean()
    variance = plain_fit(design, centred).residuals.var() + 1e-24 * centred.var()
    root_weight = (magerr**2 + max(variance - np.mean(magerr**2), 1e-6 * variance)) ** -0.5
    null = plain_fit(design, centred, root_weight)
    basis = null.regression.covariance_root() @ (null.is_used[:, None] * design * root_weight)
    residuals, errors = null.residuals * root_weight, np.full(len(time), white_share**0.5)

    def sample(rng: np.random.Generator, count: int, with_data: bool) -> np.ndarray:
        rows = rng.permuted(np.tile(residuals, (count, 1)), axis=1)
        rows[: int(with_data)] = residuals
        rows -= rows @ basis.T @ basis
        rows /= rows.std(1, keepdims=True) + 1e-300
        loglik = fitted(Survey.of_checked([(time, row, errors) for row in rows])).loglik.to_numpy()
        return np.maximum(2 * loglik + len(time) * (np.log(2 * np.pi) + 1), 0)

    return sample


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
    fitted = partial(fit, jitter=jitter, max_frequency=top, device=device)
    options = draws, seed, find_machine(device), progress
    return against_iar(data, survey, fitted(survey, "iar"), fitted, *options)


def against_iar(
    data: LightCurve | Survey, survey: Survey, nulls: Any, fitted: Callable[..., Any], *options: Any
) -> Any:
    """`ciar_test`, given the table of IAR fits. `options` are the last of `run_test`."""
    status = survey.points.screen(FEWEST_SPARE)
    flag(status, nulls.loglik.isna().to_numpy(), "the likelihood is not finite")

    def sampler(index: int) -> Sampler:
        row, curve = nulls.iloc[index], survey.points.curve(index)
        null = IAR(**{name: row[name] for name in IAR.parameter_names() if name in row})

        def sample(rng: np.random.Generator, count: int, with_data: bool) -> np.ndarray:
            batch = null.simulate(Survey.of_checked([curve] * count), seed=int(rng.integers(2**62)))
            values = batch.mag.reshape(count, -1).copy()
            values[: int(with_data)] = curve[1]
            batch = Survey.of_checked([(curve[0], each, curve[2]) for each in values])
            return np.maximum(
                2 * (fitted(batch, "ciar").loglik - fitted(batch, "iar").loglik), 0
            ).to_numpy()

        return sample

    return run_test(data, survey, status, "the fitted IAR", sampler, *options)
