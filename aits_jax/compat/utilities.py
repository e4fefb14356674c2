"""Harmonic fits and folds."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.compat import arguments
from aits_jax.compat.results import RList
from aits_jax.compute.elementary import special
from aits_jax.errors import InputError
from aits_jax.spectra.fourier import PlainFit, detrended, plain_fit


def harmonicfit(
    file: Any,
    f1: Any,
    nham: Any = 4,
    weights: Any = None,
    print: Any = False,
    *,
    remove_trend: Any = True,
) -> RList:
    """Remove a line, then fit a constant and `nham` harmonics of the frequency `f1`.

    `weights` multiply the squared residuals. The result has the residuals `res`, their times `t`,
    the adjusted `R2` and `MSE`.
    """
    time, y = arguments.table("file", file, 2)
    frequency, harmonics = (
        arguments.number("f1", f1, 0, ends="()", unit="1/d"),
        arguments.count("nham", nham, 1),
    )
    weights, show = arguments.plain(weights), arguments.flag("print", print)
    weights = np.ones(len(y)) if weights is None else arguments.vector("weights", weights, len(y))
    arguments.refuse_rows("weights", weights < 0, "is negative")
    used, terms = np.count_nonzero(weights), 2 * harmonics + 1
    if used <= terms:
        raise InputError(f"{harmonics} harmonics need over {terms} points; file has {used} to use")
    arguments.variance("file's value column", y)

    y = detrended(time, y) if arguments.flag("remove_trend", remove_trend) else y
    level = weights @ y / weights.sum()
    fit = plain_fit(_design(time, frequency, harmonics), y - level, np.sqrt(weights))
    left, freedom = weights @ fit.residuals**2, used - fit.is_used.sum()
    r2 = float(1 - left / (weights @ (y - level) ** 2) * (used - 1) / freedom)
    if show:
        fit.coefficients[0] += level
        sys.stdout.write(f"{_summary(fit, left, freedom)}\nAdjusted R-squared: {r2:.4f}\n")
    mse = float(left / (used - terms))
    fields = {"res": fit.residuals, "t": time.copy(), "R2": r2, "MSE": mse}
    return RList("harmonicfit", fields)


def _design(time: np.ndarray, frequency: float, harmonics: int) -> np.ndarray:
    """A constant and the harmonics, sines first, and with angles rounded as in R.

    On Julian dates that rounding moves the residuals in their eighth digit.
    """
    angles = np.outer(2 * np.pi * np.arange(1, harmonics + 1) * frequency, time)
    design = np.ones((1 + 2 * harmonics, len(time)))
    design[1::2], design[2::2] = np.sin(angles), np.cos(angles)
    return design


def _summary(fit: PlainFit, left: float, freedom: int) -> str:
    """As R's `summary.lm`."""
    used = fit.is_used
    waves = [f"{wave}{k + 1}" for k in range(len(used) // 2) for wave in ("sin", "cos")]
    names, estimate = np.array(["(Intercept)", *waves])[used], fit.coefficients[used]
    error = np.sqrt(left / freedom * (fit.regression.covariance_root() ** 2).sum(0))[used]
    columns = {"Estimate": estimate, "Std. Error": error, "t value": estimate / error}
    columns["Pr(>|t|)"] = 2 * special().stdtr(freedom, -np.abs(estimate / error))
    return (
        f"Coefficients:\n{pd.DataFrame(columns, names).to_string(float_format='{:.5g}'.format)}\n\n"
        f"Residual standard error: {np.sqrt(left / freedom):.4g} on {freedom} degrees of freedom"
    )


def folded(file: Any, f1: Any) -> dict[str, np.ndarray]:
    """Two cycles: `fold`, counted from the first row's time, `m` and `merr`."""
    time, m, *errors = arguments.table("file", file, 3)
    merr = errors[0] if errors else np.zeros(len(m))
    arguments.refuse_rows("file's error column", merr < 0, "is negative")
    phase = (time - time[:1]) * arguments.number("f1", f1, 0, ends="()", unit="1/d") % 1
    return {"fold": np.r_[phase, phase + 1], "m": np.tile(m, 2), "merr": np.tile(merr, 2)}


def foldlc(file: Any, f1: Any) -> Any:
    """A figure of two cycles at the frequency `f1`. Its `.data` has `fold`, `m` and `merr`."""
    from aits_jax.plots.figures import two_cycles

    return two_cycles(pd.DataFrame(folded(file, f1)))
