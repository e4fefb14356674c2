import shutil

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import aits_jax as aits
from aits_jax.search import default

OPTIONS = {"draws": 127}
IDS = ["<b>x</b>", "=1+1", "</script><script>document.title='run'</script>", "007", "short"]


def sawtooth(time, period):
    return 0.8 * np.interp(time / period % 1, [0, 0.15, 1], [0.5, -0.5, 0.5])


@pytest.fixture(scope="module")
def survey():
    """An RRab with an outlier, one with a second signal, red noise, white noise, and a stub."""
    rng = np.random.default_rng(3)
    time = np.sort(rng.uniform(58000, 58300, 150))
    signals = [
        sawtooth(time, 0.55) + 2 * (np.arange(150) == 70),
        sawtooth(time, 0.61) + 0.06 * np.sin(2 * np.pi * 0.31 * time),
        aits.IAR(20, 0.3).simulate(time, seed=1).mag,
        0 * time,
    ]
    curves = [
        aits.LightCurve(time, 16 + signal + rng.normal(0, 0.02, 150), 0.02, id=name)
        for name, signal in zip(IDS, signals, strict=False)
    ]
    return aits.Survey.from_curves([*curves, aits.LightCurve([1, 2], [3, 4], id="short")])


@pytest.fixture(scope="module")
def table(survey):
    return aits.analyze(survey, **OPTIONS)


def test_each_step_finds_what_was_put_in(table):
    assert table.id.tolist() == IDS
    assert table.status.tolist() == ["ok"] * 4 + ["fewer than 5 usable points"]
    assert table.on_residuals.tolist() == table.is_rrab.tolist() == [True] * 2 + [False] * 3
    np.testing.assert_allclose(table.period[:2], [0.55, 0.61], rtol=1e-4)
    np.testing.assert_allclose(table.amplitude[:2], 0.8, rtol=0.1)
    assert table.n_clipped[0] >= 1
    assert table.rms[0] < 0.04
    assert table.ciar_frequency[1] == pytest.approx(0.31, abs=0.003)
    assert (table.ciar_pvalue < 0.01).tolist() == [False, True, False, False, False]
    assert table.iar_pvalue[2] < 0.01 < min(table.iar_pvalue[[0, 3]])
    assert 7 < table.iar_tau[2] < 60


def test_it_agrees_with_the_separate_verbs_but_ranks_once(survey, monkeypatch):
    ranked, real = [], default.fitted_candidates
    monkeypatch.setattr(default, "fitted_candidates", lambda s, m: ranked.extend(s) or real(s, m))
    table = aits.analyze(survey, clip=False, **OPTIONS)
    together = len(ranked)
    for part in (
        aits.find_period(survey),
        aits.classify(survey).drop(columns=["period", "status"]),
    ):
        pd.testing.assert_frame_equal(table[part.columns], part, rtol=1e-4, atol=1e-6)
    assert together == len(ranked) - together - 4
    harmonic = aits.harmonic_fit(survey[1], table.frequency[1])
    np.testing.assert_allclose(
        table.loc[1, "amplitude_1":"amplitude_4"].tolist(), harmonic.amplitudes
    )
    for row, curve in ((1, harmonic.residual_curve), (2, survey[2])):
        assert table.iar_loglik[row] == pytest.approx(aits.fit(curve).loglik)
        assert table.ciar_pvalue[row] == aits.ciar_test(curve, **OPTIONS).pvalue
    assert table.iar_pvalue[3] == aits.permutation_test(survey[3], **OPTIONS).pvalue
    test = aits.misspecification_test(survey[0], table.frequency[0], **OPTIONS)
    assert table.iar_pvalue[0] == test.pvalue


def test_a_row_does_not_depend_on_its_neighbours(survey):
    many = survey[[0, 1, 2, 3] * 4].numbered()
    rows = [
        aits.analyze(part, draws=0).drop(columns="id")
        for part in (many, many[[2] + [0] * 7].numbered())
    ]
    pd.testing.assert_series_equal(
        rows[0].loc[2], rows[1].loc[0], check_exact=True, check_names=False
    )


def test_one_curve_gets_its_row_and_plain_words(survey, table):
    one = aits.analyze(survey[1], **OPTIONS)
    row = table[1:2].reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.DataFrame([one.values]), row, rtol=1e-4, check_dtype=False)
    assert "period of 0.61" in repr(one)
    assert "oscillation of 3.2" in repr(one)
    time = np.linspace(58300, 58302, 50)
    truth = 16 + sawtooth(time, 0.61) + 0.06 * np.sin(2 * np.pi * 0.31 * time)
    assert np.std(one.forecast(time).mean - truth) < 0.04
    assert len(one.plot().axes) == 5
    plt.close("all")
    assert "No period is significant" in repr(aits.analyze(survey[3], draws=0))


def test_a_step_that_fails_leaves_a_note(survey):
    curve = survey[0]
    few = aits.analyze(aits.LightCurve(curve.time[:9], curve.mag[:9], 0.02), draws=0)
    assert "harmonic fit: fewer than 11" in few.notes
    assert "class: fewer than 15" in few.notes
    assert few.harmonic is None
    assert np.isfinite(few.iar_loglik)


@pytest.fixture(scope="module")
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        faults = []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        yield page
        assert not faults


def drawn(page):
    return page.evaluate("[...document.images].filter(i => i.naturalWidth > 100).length")


def test_a_surveys_page_sorts_and_keeps_text_as_text(page, survey, table, tmp_path):
    aits.write_results(table, tmp_path / "table.csv")
    aits.report(survey, tmp_path / "a.html", results=tmp_path / "table.csv", top=3)
    page.goto((tmp_path / "a.html").as_uri())
    assert (page.title(), drawn(page)) == ("Survey report", 3)
    ids = page.locator("tbody tr:visible td:first-child")
    assert ids.all_inner_texts() == table.sort_values("rrab_score", ascending=False).id.tolist()
    for ascending in (True, False):
        page.get_by_role("button", name="log10_fap").click()
        expected = table.sort_values("log10_fap", ascending=ascending).id.tolist()
        assert ids.all_inner_texts() == expected
    page.get_by_label("Filter rows").fill("<B>")
    assert ids.all_inner_texts() == ["<b>x</b>"]
    aits.report(tmp_path / "table.csv", tmp_path / "b.html")
    page.goto((tmp_path / "b.html").as_uri())
    assert drawn(page) == 1
    with pytest.raises(aits.InputError, match="other curves"):
        aits.report(survey, tmp_path / "c.html", results=table.assign(n_used=99))


def test_a_stars_page(page, survey, tmp_path):
    aits.report(survey, tmp_path / "a.html", id=IDS[2], **OPTIONS)
    page.goto((tmp_path / "a.html").as_uri())
    assert (page.title(), page.inner_text("h1"), drawn(page)) == (IDS[2], IDS[2], 4)
    assert "The values are correlated" in page.inner_text("ul")
    with pytest.raises(aits.InputError, match="exists"):
        aits.report(survey, tmp_path / "a.html")
    with pytest.raises(aits.InputError, match="no curve has id"):
        aits.report(survey, tmp_path / "b.html", id="absent")
