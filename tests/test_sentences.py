"""The conclusions against the numbers, over synthetic rows that cover every kind of outcome."""

import itertools
import re
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import aits_jax as aits
from aits_jax.cli import tables
from aits_jax.pipeline.evidence import is_gain_beyond_chance

PERIOD, SPAN, GAP = 0.54321, 400.0, 2.0
PERIODIC_CLASSES = ["RRab", "RRc/RRd", "Cepheid", "long-period", "eclipsing binary"]


@pytest.fixture(scope="module")
def noise():
    time = np.arange(0, SPAN + 1, GAP) + np.random.default_rng(0).uniform(0, 0.01, 201)
    return aits.analyze(aits.IAR(10, 0.3).simulate(time, seed=2), draws=0, min_period=5)


def said(analysis, options=None, **values):
    """What would be concluded from these numbers."""
    values = analysis.values | {"period": PERIOD, "ciar_loglik": 0, "iar_loglik": 0} | values
    row = replace(analysis, values=values, options=analysis.options | (options or {}))
    sentences = row.conclusions()
    assert all(each[0].isupper() and each.endswith(".") for each in sentences)
    text = " ".join(sentences)
    assert not re.search(r"\b(nan|inf|None)\b|  ", text)
    return text


def grid(**axes):
    return [dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values())]


def test_only_a_significant_period_is_offered_and_the_class_defers_to_it(noise):
    for row in grid(
        fap=[0.0, 1e-9, 0.009, 0.03, 0.3, 1.0],
        level=[1e-12, 0.01, 0.5],
        period=[PERIOD, 100 + PERIOD],
        period_err=[1e-6, np.nan],
        r2=[0.1, 0.95],
        spurious=["", "solar day", "window", "range's edge"],
        probability=[0.2, 0.9],
        label=["", "non-periodic", *PERIODIC_CLASSES],
    ):
        fap, level, label = row["fap"], row.pop("level"), row["label"]
        periodic, is_rrab = fap < level, label == "RRab"
        more = {"periodic": periodic, "on_residuals": periodic, "log10_fap": -400.0}
        text = said(noise, {"fap": level}, **row, **more, is_rrab=is_rrab, rrab_score=0.7)
        assert (str(row["period"]) in text) == periodic != ("No period is significant" in text)
        assert ("is periodic" in text) == (periodic and fap < 0.01 and not row["spurious"])
        assert ("Beware" in text) == (periodic and bool(row["spurious"]))
        assert ("next best" in text) == (periodic and row["probability"] < 0.5)
        assert not (fap >= 0.1 and re.search("real|repeats closely", text))
        impossible = ["long-period"] if row["period"] < 1 else ["RRab", "RRc/RRd"]
        suits = ["non-periodic"] if not periodic else set(PERIODIC_CLASSES) - set(impossible)
        is_sure = not periodic or "is periodic" in text
        assert ("labels it" in text) == (label in suits and is_sure)
        assert ("too low to call it RRab" in text) == (bool(label) and not is_rrab)


def test_a_users_own_classes_are_not_called_rr_lyrae(noise):
    text = said(noise, model="mine.npz", label="QSO", is_rrab=True, rrab_score=0.9)
    assert "labels it QSO" in text
    assert "RRab" not in text


@pytest.mark.parametrize("draws", [19, 63, 99, 100, 255, 9999])
def test_the_least_pvalue_that_the_draws_allow_is_never_called_no_correlation(draws, noise):
    for beaten_by, on_residuals in itertools.product([0, 1, 2, 10, draws], [False, True]):
        pvalue = (1 + beaten_by) / (1 + draws)
        text = said(noise, {"draws": draws}, iar_pvalue=pvalue, on_residuals=on_residuals)
        assert ("are correlated" in text) == (pvalue < 0.01)
        assert ("no significant correlation" in text) == (pvalue >= 0.05 and beaten_by > 0)
        assert ("at least 100 draws" in text) == (draws < 100 and not beaten_by)
        assert ("p \N{LESS-THAN OR EQUAL TO}" in text) == (not beaten_by)
        assert ("time scale" in text) == (pvalue < 0.01 or not beaten_by)


FITS = grid(
    tau=[0.01, 1.5, 12.3, 123.0, 4e5],
    relative_error=[0.1, 0.4, 0.8, 30, np.nan],
    bound=["", "jitter", "tau", "sigma jitter"],
)


def fit_columns(prefix, tau, relative_error, bound):
    """The columns, and whether the time scale is a measurement."""
    columns = {"tau": tau, "tau_err": tau * relative_error, "bound": bound}
    columns["poorly_constrained"] = tau > SPAN / 10
    is_measured = GAP < tau < SPAN / 10 and relative_error < 0.5 and bound in ("", "jitter")
    return {prefix + name: value for name, value in columns.items()}, is_measured


def test_a_time_scale_is_a_fact_only_where_it_was_measured(noise):
    for fit in FITS:
        columns, is_measured = fit_columns("iar_", **fit)
        text = said(noise, {"draws": 255}, iar_pvalue=1 / 256, **columns)
        assert ("gives a time scale of 12.3 \N{PLUS-MINUS SIGN}" in text) == is_measured
        assert bool(re.search("cannot measure|suggests a time scale .*, but", text)) != is_measured
        assert not ("tau" in fit["bound"] and re.search(r"time scale \w+ \d", text))


def test_what_a_trend_explains_is_not_credited_to_the_period(noise):
    for drift, periodic in itertools.product([0, -0.01, -0.3, 0.3], [False, True]):
        row = {"slope": drift / SPAN, "amplitude": 0.1, "r2": 0.9, "period": 100, "fap": 0.05}
        text = said(noise, **row, periodic=periodic, on_residuals=periodic)
        is_slight = abs(drift) < 0.05
        assert ("trend of 0.3 mag over the span, explains 90" in text) == (periodic > is_slight)
        assert ("repeats closely" in text) == (is_slight and not periodic)


@pytest.mark.parametrize("error", [0.01, 2])
def test_errors_that_hide_a_correlation_are_named_as_the_cause(error, noise):
    curve = aits.LightCurve(noise.curve.time, noise.curve.mag, error)
    text = said(aits.analyze(curve, draws=0, min_period=5), {"draws": 255}, iar_pvalue=1 / 256)
    assert ("errors may be too large" in text) == (error == 2) == ("cannot measure" in text)


def test_a_plots_title_qualifies_its_time_scale(noise):
    for fit in FITS[::7]:
        columns, is_measured = fit_columns("", **fit)
        ax = replace(noise.iar, values=noise.iar.values | columns).plot()
        assert ("=" in ax.get_title()) == is_measured != ("(" in ax.get_title())
        plt.close("all")


def test_an_oscillation_needs_evidence_and_cycles(noise):
    tests = [(0, np.nan), (63, 1 / 64), (63, 0.5), (255, 1 / 256), (255, 0.02)]
    for fit, (draws, pvalue), gain, frequency in itertools.product(
        FITS[::3], tests, [0, 8, 30], [0, 0.001, 0.2, 0.5]
    ):
        columns, is_measured = fit_columns("ciar_", **fit)
        columns["ciar_bound"] += " frequency" * (frequency in (0, 0.5))
        columns |= {"ciar_frequency": frequency, "ciar_pvalue": pvalue, "ciar_loglik": gain}
        text = said(noise, {"draws": draws}, iar_pvalue=0.6 if draws else np.nan, **columns)
        is_better = pvalue < 0.01 or (gain > 10 and (not draws or pvalue == 1 / 64))
        oscillates = is_better and frequency == 0.2 and fit["tau"] > 5
        assert ("CIAR fits better" in text) == is_better
        assert ("an oscillation of 5" in text) == oscillates == ("does not confirm" in text)
        assert ("keeps its phase for" in text) == (oscillates and is_measured)
        assert not (is_better and "no significant correlation (" in text)


@pytest.mark.parametrize("size", [8, 20, 50])
def test_without_its_test_ciar_is_seldom_preferred_for_sparse_white_noise(size):
    """A margin of 10 in BIC would be passed by 60%, 15% and 2% of these curves."""
    rng = np.random.default_rng(size)
    times = np.sort(rng.uniform(0, 1500, (300, size)))
    curves = [aits.LightCurve(time, rng.normal(16, 0.2, size), 0.01) for time in times]
    survey = aits.Survey.from_curves(curves)
    gains = aits.fit(survey, "ciar").loglik - aits.fit(survey).loglik
    assert sum(map(is_gain_beyond_chance, gains, times, itertools.repeat(0.5))) <= 3


def test_white_noise_is_mentioned_only_where_it_was_clearly_found(noise):
    for jitter, error, used in itertools.product(
        [0, 0.031], [0, 0.002, 0.02, np.nan], [True, False]
    ):
        text = said(noise, iar_jitter=jitter, iar_jitter_err=error, iar_used_errors=used)
        is_found = jitter > 0 and error == 0.002
        assert ("white noise of 0.031 mag" in text) == is_found == ("white noise" in text)
        assert ("beyond the errors" in text) == (is_found and used)


def test_a_folds_caption_says_when_its_period_is_suspect(noise, tmp_path):
    table = pd.DataFrame([noise.values] * 2).assign(id=[0, 1], periodic=True, spurious=["", "year"])
    curves = aits.Survey.from_curves([noise.curve] * 2).numbered()
    aits.report(curves, tmp_path / "a.html", results=table)
    captions = re.findall("(?s)<figcaption>.*?</figcaption>", (tmp_path / "a.html").read_text())
    assert ["(suspect: year)" in caption for caption in captions] == [False, True]


def test_no_page_figure_or_printed_table_offers_a_false_period(noise, tmp_path):
    assert not noise.periodic
    row = replace(noise, values=noise.values | {"period": 7.654321, "probability": 0.9876})
    table = pd.DataFrame([row.values]).assign(id=1)
    aits.report(row, tmp_path / "star.html")
    aits.report(aits.Survey.from_curves([]), tmp_path / "survey.html", results=table)
    texts = [re.sub('src=".*?"', "", page.read_text()) for page in tmp_path.iterdir()]
    titles = [ax.get_title() for ax in row.plot().axes]
    plt.close("all")
    assert "no significant period" in titles
    for text in (*texts, *titles, repr(row), tables._readable(table, "analyze")):
        assert not re.search(r"7\.654|0\.9876", text)
    assert "7.654321" in tables._readable(table.assign(periodic=True), "analyze")
