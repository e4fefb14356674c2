"""The estimators, their files, the shipped models and the commands."""

import json
import pickle
from pathlib import Path

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import aits_jax as aits
from aits_jax.classification import estimators, families
from aits_jax.classification.arrays import evaluate
from aits_jax.classification.classify import SHIPPED
from aits_jax.classification.features import SETS
from aits_jax.classification.labels import labels_for
from tests.test_cli import run
from tests.test_features import star
from tests.test_search import SHAPES

FORMAT_1 = Path(__file__).parent / "recordings" / "classifier-1.npz"


@pytest.fixture(autouse=True)
def small_fits(monkeypatch):
    monkeypatch.setattr(families, "TREES", 20)
    monkeypatch.setattr(families, "STEPS", 200)


def blobs(size=240, seed=0):
    rng = np.random.default_rng(seed)
    y = np.resize(["RRab", "EW", "noise"], size)
    return rng.normal(size=(size, 4)) + 3 * np.c_[y == "RRab", y == "EW", np.zeros((size, 2))], y


@pytest.mark.parametrize("name", families.FAMILIES)
def test_plain_arrays_give_scikit_learns_answers(name):
    (x, y), (new, _), family = blobs(), blobs(seed=1), families.FAMILIES[name]
    fits = family.fit(x, y == "RRab", 0)
    found = evaluate(family.kind, family.export(*fits), new)[:, 0]
    if family.kind == "votes":
        share = 1.02 * special.expit(found) - 0.01
        expected = (
            fits[0].decision_function(new) / 4 + 0.5
            if name == "adaboost"
            else fits[0].predict_proba(new)[:, 1]
        )
        np.testing.assert_allclose(share, expected, atol=1e-9)
    elif "network" in family.kind:
        expected = np.mean([special.logit(fit.predict_proba(new)[:, 1]) for fit in fits], 0)
        np.testing.assert_allclose(found, expected, atol=1e-4)
    else:  # calibration supplies the constant
        assert np.ptp(found - fits[0].decision_function(new)) < 1e-8


def test_the_estimator_calibrates_thresholds_and_selects():
    (x, y), (new, truth) = blobs(600), blobs(3000, seed=1)
    x[::7, 2] = np.nan
    fitted = aits.RRLyraeClassifier("logistic", select=2).fit(x, y)
    assert sorted(fitted.support_) == [0, 1]
    chances = fitted.predict_proba(new)
    np.testing.assert_allclose(chances.sum(1), 1)
    exact = special.softmax(np.c_[3 * new[:, :2] - 4.5, np.zeros(3000)], 1)[:, 0]
    assert abs(chances[:, 1] - exact).mean() < 0.03
    assert (fitted.predict(new) == truth).mean() > 0.85

    def f1(threshold):
        called = fitted.scores_ > threshold
        return 2 * (called & (y == "RRab")).sum() / (called.sum() + 200)

    assert (
        fitted.metrics_["f1"]
        == pytest.approx(f1(fitted.threshold_))
        == max(map(f1, fitted.scores_))
    )
    assert fitted.predict(np.full((1, 4), np.nan))[0] != "RRab"
    with pytest.raises(aits.InputError, match="no star has the label 'RRab'"):
        aits.RRLyraeClassifier().fit(x, np.char.add(y, "s"))


def test_folds_never_split_a_star():
    rng = np.random.default_rng(0)
    x, y, groups = (
        np.repeat(a, 8, 0) for a in (rng.normal(size=(80, 4)), rng.random(80) < 0.5, np.arange(80))
    )
    estimator = estimators.RRLyraeClassifier("forest")
    assert estimator.fit(x, y).metrics_["auc"] > 0.95
    assert estimator.fit(x, y, groups).metrics_["auc"] < 0.7


def labelled(count=16):
    curves = [star(k, 60, period=0.5 + k / 200, span=60, id=f"{k:03}") for k in range(count)]
    curves += [
        star(k, 60, shape=SHAPES["sine"], period=0.3 + k / 300, span=60, id=f"c{k}")
        for k in range(count)
    ]
    return curves, ["RRab"] * count + ["RRc"] * count


def test_pipelines_searches_and_cross_validation():
    curves, labels = labelled()
    pipeline = make_pipeline(
        aits.FeatureExtractor("thesis12"), aits.RRLyraeClassifier("logistic", folds=2)
    )
    assert cross_val_score(pipeline, curves, labels, cv=2).min() > 0.9
    grid = {"rrlyraeclassifier__family": ["cart", "svm"]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc").fit(
        aits.Survey.from_curves(curves), labels
    )
    assert search.best_score_ > 0.9
    assert search.predict(curves[-1:]).tolist() == ["RRc"]


def test_train_then_classify_by_command(tmp_path):
    curves, labels = labelled()
    frames = [
        pd.DataFrame({"id": c.id, "time": c.time, "mag": c.mag, "magerr": c.magerr}) for c in curves
    ]
    pd.concat(frames).to_csv(tmp_path / "stars.csv", index=False)
    pd.DataFrame({"ID": [c.id for c in curves], "Class": labels})[1:].to_csv(
        tmp_path / "labels.csv", sep=";", index=False
    )
    arguments = "train stars.csv --labels labels.csv -o mine --set thesis12 --family logistic,cart"
    done = run(tmp_path, *arguments.split())
    assert done.returncode == 0, done.stderr
    assert "31 stars, 15 of them RRab" in done.stdout
    assert matplotlib.image.imread(tmp_path / "mine.png").std() > 0.05
    assert "exists" in run(tmp_path, *arguments.split()).stderr
    done = run(tmp_path, "classify", "stars.csv", "--model", "mine.npz", "-o", "out.csv")
    assert done.returncode == 0, done.stderr
    table = aits.read_results(tmp_path / "out.csv")
    assert (table.label.tolist(), table.id[0], table.model[0]) == (labels, "000", "mine.npz")
    assert "phi12" in run(tmp_path, "features", "stars.csv", "--set", "thesis12").stdout


def test_labels_as_people_save_them(tmp_path):
    survey, path = (
        aits.Survey.from_curves([star(id=name) for name in ("007", "7", "x")]),
        tmp_path / "l.txt",
    )
    for text in (
        "\ufeffid,label\r\n007, rrab\r\n\r\n7,EW\r\nx,\r\n",
        "My stars\nName  Type\n007 RRAB\n7 EW\n7 ew\n",
        "# id label\n007 RRab\n7.0 EW\n",
    ):
        path.write_text(text, encoding="utf-8")
        assert labels_for(survey, path, "RRab").fillna("").tolist() == ["RRab", "EW", ""]
    for labels, message in (
        (pd.DataFrame({"id": [7, 7], "label": ["EW", "EA"]}), "several labels"),
        ({"8": "EW"}, "no id of the labels"),
        (pd.DataFrame({"id": [7], "period": [1]}), "need a column 'label'"),
    ):
        with pytest.raises(aits.InputError, match=message):
            labels_for(survey, labels, "RRab")


def test_files_hold_the_whole_model_and_bad_ones_are_refused(tmp_path):
    x, y = blobs()
    made, path = aits.RRLyraeClassifier("boosting").fit(x, y).classifier_, tmp_path / "model.npz"
    made.save(path)
    for before, after in zip(made.predict(x), aits.read_classifier(path).predict(x), strict=True):
        np.testing.assert_array_equal(before, after)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    np.savez(tmp_path / "foreign.npz", x=x)
    flipped = whole[:900] + bytes(40) + whole[940:]
    for content in (
        b"",
        whole[:-99],
        flipped,
        pickle.dumps(made),
        (tmp_path / "foreign.npz").read_bytes(),
    ):
        path.write_bytes(content)
        with pytest.raises(aits.InputError, match="damaged, or is not"):
            aits.read_classifier(path)
    np.savez(
        path, **arrays | {"about": json.dumps(json.loads(str(arrays["about"])) | {"version": 2})}
    )
    with pytest.raises(aits.InputError, match="newer"):
        aits.read_classifier(path)


def test_format_1_still_opens():
    score, label = aits.read_classifier(FORMAT_1).predict(
        np.array([[3.0, 0, 0, 0], [0, 3, 0, 0], [0, 0, 0, 0]])
    )
    assert label.tolist() == ["RRab", "EW", "noise"]
    assert score[0] > 0.9 > 0.2 > score[1:].max()


def test_the_shipped_models():
    assert sum(path.stat().st_size for path in SHIPPED.values()) < 5e6
    curves = {
        "RRab": star(),
        "RRc/RRd": star(
            shape=lambda x: 0.22 * np.sin(2 * np.pi * x) + 0.04 * np.sin(4 * np.pi * x + 3),
            period=0.31,
            noise=0.02,
        ),
        "eclipsing binary": star(n=250, shape=SHAPES["algol"], period=1.9),
        "non-periodic": star(shape=np.zeros_like),
        "Cepheid": aits.example("clcep"),
        "delta Scuti": aits.example("dscut"),
    }
    table = aits.classify(aits.Survey.from_curves(curves.values()))
    assert table.label.tolist() == list(curves)
    assert table.is_rrab.tolist() == [True] + [False] * 5
    assert set(table.model) == {"optical"}
    assert aits.classify(curves["RRab"]).rrab_score == pytest.approx(table.rrab_score[0])
    assert aits.classify(aits.Survey.from_curves(curves.values())[:0]).dtypes.equals(table.dtypes)


def test_a_survey_may_mix_fluxes_and_magnitudes():
    curve = star()
    flux = 5 * 10 ** (-0.4 * (curve.mag - 15))
    both = aits.Survey.from_curves(
        [curve, aits.LightCurve(curve.time, flux, flux * curve.magerr, is_flux=True)]
    )
    assert [each.photometry.is_flux for each in both[::-1]] == [True, False]
    table = aits.classify(both)
    assert table.rrab_score[1] == pytest.approx(table.rrab_score[0], abs=1e-4)


def test_the_band_picks_the_model():
    def infrared(x):
        return np.interp(x % 1, [0, 0.15, 0.5, 0.8, 1], [0.18, -0.07, -0.11, -0.02, 0.18])

    bands = ["Ks", "K", "Ks_ap2", "Kp", "Hp", "zg", "J"]
    survey = aits.Survey.from_curves(
        star(n=70, noise=0.02, shape=infrared, band=band) for band in bands
    )
    table = aits.classify(survey)
    assert table.model[:6].tolist() == ["ks"] * 3 + ["optical"] * 3
    assert table.is_rrab[0]
    assert "choose one with passband" in table.status[6]
    assert aits.classify(survey[6], passband="Ks").rrab_score == pytest.approx(table.rrab_score[0])


def test_every_feature_has_a_line_in_the_manual():
    page = (Path(__file__).parents[1] / "docs" / "features.md").read_text(encoding="utf-8")
    assert [name for name in SETS["all"] if f"`{name}`" not in page] == []
