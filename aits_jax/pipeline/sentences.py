"""An analysis in plain words, which claim no more than its numbers show."""

from typing import TYPE_CHECKING

import numpy as np

from aits_jax.classification.classify import SHIPPED
from aits_jax.inference.monte_carlo import is_least_pvalue, pvalue_text
from aits_jax.inference.time_scale import TimeScale, judge_time_scale, typical_gap
from aits_jax.pipeline.evidence import LEVEL, NO_PERIOD, WEAK_LEVEL, scatters_less_than_errors

if TYPE_CHECKING:
    from aits_jax.pipeline.result import Analysis

NEAR_MISS_FAP = 0.1
NOTABLE_TREND = 0.5  # its change over the span, as a share of the harmonic model's amplitude
CLEAR_ERRORS = 2  # a jitter is mentioned if it is this many standard errors above zero
# The shipped classifiers' periodic classes, with generous limits on their periods in days.
PERIODS = {
    "RRab": (0.25, 1.3),
    "RRc/RRd": (0.15, 0.7),
    "Cepheid": (0.2, 300),
    "delta Scuti": (0, 0.4),
    "eclipsing binary": (0, np.inf),
    "long-period": (10, np.inf),
    "other periodic": (0, np.inf),
}
SUSPICIONS = {
    "window": "it may come from the pattern of the observations",
    "range's edge": "it lies at the edge of the range searched, so the true period may be outside",
}


def conclusions(row: "Analysis") -> list[str]:
    """A paragraph for each step that has something to say."""
    steps = _on_period, _on_class, _on_shape, _on_correlation, _on_oscillation, _on_jitter
    paragraphs = [" ".join(step(row)) for step in steps]
    notes = [f"There is no result for the {note}." for note in row.notes.split("; ") if note]
    return [*filter(None, paragraphs), *notes]


def _on_period(row: "Analysis") -> list[str]:
    fap = f"{row.fap:.2g}" if row.fap > 1e-300 else f"1e{row.log10_fap:.0f}"
    chance = f"The false-alarm probability against red noise is {fap}."
    if not row.periodic:
        said = [f"No period is significant at the level of {row.options['fap']:g}.", chance]
        repeats = row.r2 > 0.8 and not _notable_trend(row)
        if row.fap < NEAR_MISS_FAP and repeats and 2 < row.curve.span / row.period < 12:
            said.append(
                "The curve repeats closely over a few cycles, but smooth noise can do that too, so "
                "only a longer span can decide."
            )
        return said
    doubts = []
    if row.fap >= LEVEL:
        doubts.append("That passes the level that was chosen, but it is weak evidence.")
    if row.spurious:
        cause = SUSPICIONS.get(row.spurious, f"it may come from the {row.spurious}")
        doubts.append(f"Beware: {cause}.")
    claim = "may be" if doubts else "is"
    if row.probability < 0.5 and row.period_2 > 0:
        doubts.append(
            f"The choice of period is uncertain: the next best is {row.period_2:.6g} days."
        )
    period = _days(row.period, row.period_err, 8)
    return [f"The object {claim} periodic, with a period of {period}.", chance, *doubts]


def _on_class(row: "Analysis") -> list[str]:
    if not row.label:
        return []
    who = f"The {row.model} classifier"
    verdict = f"{who} labels it {row.label}."
    if row.label == NO_PERIOD and row.periodic:
        verdict = f"{who} recognises no class of periodic star in it, despite that period."
    elif row.label in PERIODS and not row.periodic:
        verdict = f"{who} suggests {row.label}, which is doubtful without a significant period."
    elif row.label in PERIODS and not PERIODS[row.label][0] < row.period < PERIODS[row.label][1]:
        verdict = f"{who} suggests {row.label}, which is doubtful at that period."
    elif row.label in PERIODS and (row.spurious or row.fap >= LEVEL):
        verdict = f"{who} suggests {row.label}, which is as doubtful as that period."
    # A user's own classifier may have been trained to find any class.
    sought = "RRab" if row.model in SHIPPED else "the class that was sought"
    short = f", which is too low to call it {sought}" * (row.rrab_score >= 0.5 and not row.is_rrab)
    score = "RRab score" if row.model in SHIPPED else f"score for {sought}"
    return [verdict, f"Its {score} is {row.rrab_score:.3f}{short}."]


def _on_shape(row: "Analysis") -> list[str]:
    if not row.on_residuals:
        return []
    clipped = f", without its outliers and repeats ({row.n_clipped})" * (row.n_clipped > 0)
    trend = _notable_trend(row)
    helped = f", with a linear trend of {_roughly(trend)} {_unit(row)} over the span," * (trend > 0)
    said = [
        f"The cycle spans {_roughly(row.amplitude, 3)} {_unit(row)}, and the harmonic model"
        f"{helped} explains {row.r2:.1%} of the variance{clipped}."
    ]
    if row.label == "eclipsing binary" and row.r2 < 0.9:
        said.append(
            "A few harmonics cannot follow narrow eclipses, so the residuals and forecast may "
            "mislead. More harmonics would help."
        )
    return said


def _notable_trend(row: "Analysis") -> float:
    """The line's change over the span, or 0 if it is slight. `r2` counts what it explains too."""
    change = abs(row.slope) * row.curve.span
    return change if change > NOTABLE_TREND * row.amplitude else 0.0


def _on_correlation(row: "Analysis") -> list[str]:
    what = "The residuals" if row.on_residuals else "The values"
    pvalue, draws = row.iar_pvalue, row.options["draws"]
    if np.isnan(pvalue):
        return [f"{what} were not tested for correlation."]
    p = pvalue_text(pvalue, draws)
    if pvalue < LEVEL:
        said = [f"{what} are correlated ({p})."]
    elif is_least_pvalue(pvalue, draws):
        said = [
            f"{what} are more correlated than any of the {draws} simulations ({p}).",
            f"It takes at least {1 / LEVEL:.0f} draws to confirm that at the level of {LEVEL:g}.",
        ]
    elif pvalue < WEAK_LEVEL:
        return [f"{what} show only weak evidence of correlation ({p})."]
    else:
        kind = " of the kind that IAR describes" * row.prefers_ciar
        return [f"{what} show no significant correlation{kind} ({p})."]
    if row.oscillates:  # IAR is then the wrong model, and its time scale means little
        return said
    causes = "The cause may be a changing shape, a wrong period, or correlated errors."
    said.append(_on_time_scale(row))
    if "sigma" in row.iar_bound.split() and row.iar and scatters_less_than_errors(row.iar.curve):
        said.append(f"{what} scatter less than their errors, so the errors may be too large.")
    return [*said, *[causes] * row.on_residuals]


def _on_time_scale(row: "Analysis") -> str:
    time, model = row.fitted_times, "IAR, the damped random walk,"
    guess = f"{model} suggests a time scale near {_roughly(row.iar_tau)} days, but"
    return {
        TimeScale.MEASURED: f"{model} gives a time scale of {_days(row.iar_tau, row.iar_tau_err)}.",
        TimeScale.AT_A_BOUND: f"{model} cannot measure the time scale: its fit ended at a bound.",
        TimeScale.BELOW_CADENCE: f"{guess} that is less than the typical gap between points, "
        f"{_roughly(typical_gap(time))} days, so it is poorly measured.",
        TimeScale.BEYOND_SPAN: f"{guess} the span is too short to measure that, and it may be much "
        "longer.",
        TimeScale.IMPRECISE: f"{guess} the data hardly constrain it.",
    }[judge_time_scale(row.columns_of("iar_"), time)]


def _on_oscillation(row: "Analysis") -> list[str]:
    if not row.prefers_ciar:
        return []
    pvalue = row.ciar_pvalue
    by_gain = f"by {row.ciar_loglik - row.iar_loglik:.0f} in log-likelihood"
    grounds = pvalue_text(pvalue, row.options["draws"]) if pvalue < LEVEL else by_gain
    start = f"CIAR fits better than IAR ({grounds})"
    if not row.oscillates:
        return [f"{start}, but finds no lasting oscillation: the noise is of another shape."]
    if "frequency" in row.ciar_bound.split():
        return [
            f"{start}, but its frequency is the highest allowed. Raise max_frequency to find it."
        ]
    period = 1 / row.ciar_frequency
    said = [
        f"{start}, with an oscillation of {_days(period, row.ciar_frequency_err * period**2, 5)}."
    ]
    if judge_time_scale(row.columns_of("ciar_"), row.fitted_times) is TimeScale.MEASURED:
        said.append(f"It keeps its phase for {_days(row.ciar_tau, row.ciar_tau_err)}.")
    else:
        said.append("These data cannot tell how long it keeps its phase.")
    if row.on_residuals:
        said.append("It may be a second signal, or an alias of one.")
    elif not row.periodic:
        said.append("The period search does not confirm it as a strict period.")
    return said


def _on_jitter(row: "Analysis") -> list[str]:
    fit = row.columns_of("ciar_" if row.oscillates else "iar_")
    jitter, error = fit.get("jitter", 0), fit.get("jitter_err", 0)
    if not 0 < CLEAR_ERRORS * error < jitter:  # a held jitter has no error, and is no finding
        return []
    said = f"The fit includes white noise of {_roughly(jitter)} {_unit(row)}"
    if not fit["used_errors"]:
        return [f"{said}, in place of the errors that the curve lacks."]
    return [f"{said} beyond the errors, so they are too small or there are faster variations."]


def _unit(row: "Analysis") -> str:
    return str(row.curve.unit or ("flux units" if row.curve.photometry.is_flux else "mag"))


def _days(value: float, error: float, digits: int = 3) -> str:
    spread = f" \N{PLUS-MINUS SIGN} {_roughly(error)}" if 0 < error < np.inf else ""
    return f"{_roughly(value, digits)}{spread} days"


def _roughly(value: float, digits: int = 2) -> str:
    """Rounded, but 120 and not 1.2e+02."""
    return f"{float(f'{value:.{digits}g}'):.12g}"
