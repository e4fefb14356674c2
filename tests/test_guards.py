"""Tables of no known archive: objects are not pooled, and ordinary curves are not refused."""

import numpy as np
import pandas as pd
import pytest

import aits_jax as aits


def series(rng, size):
    """A damped random walk."""
    time = np.sort(rng.uniform(0, 300, size))
    mag = rng.multivariate_normal(np.zeros(size), np.exp(-abs(time - time[:, None]) / 30))
    return pd.DataFrame({"time": time, "mag": mag, "magerr": 0.05})


def stacked(name, count, seed=0):
    rng = np.random.default_rng(seed)
    curves = (series(rng, rng.integers(40, 60)).assign(**{name: k}) for k in range(count))
    return pd.concat(curves, ignore_index=True)


@pytest.mark.parametrize("name", ["rep", "sim", "run", "KIC", "k", "group", "dataset"])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_series_under_an_unknown_id_are_refused_with_the_option(name, is_sorted, tmp_path):
    frame = stacked(name, 30)
    frame = frame.sort_values("time") if is_sorted else frame
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        with pytest.raises(aits.InputError, match=f"is '{name}' the id column.*30 series"):
            aits.read_survey(path)
        assert len(aits.read_survey(path, columns={"id": name})) == 30
        assert len(aits.read_survey(path, columns={"id": None})) == 1


@pytest.mark.parametrize("seed", range(10))
def test_any_number_of_stacked_series_is_refused(seed):
    with pytest.raises(aits.InputError, match="is 'which' the id column"):
        aits.Survey.from_frame(stacked("which", 2 + seed**2, seed))


def test_replicates_of_each_object_are_refused():
    with pytest.raises(aits.InputError, match="is 'rep' the id column"):
        aits.Survey.from_frame(stacked("rep", 3).assign(id="a"))


def test_series_without_any_label_are_refused():
    at_other_times = stacked("k", 20).drop(columns="k")
    at_the_same_times = pd.DataFrame({"time": np.tile(np.arange(20), 2), "mag": np.arange(40)})
    for frame in (at_other_times, at_the_same_times):
        with pytest.raises(aits.InputError, match="times start again"):
            aits.Survey.from_frame(frame)


def test_a_cone_search_with_two_stars_is_refused_but_a_moving_object_is_not():
    frame = series(np.random.default_rng(0), 100).assign(ra=150.0)
    with pytest.raises(aits.InputError, match="5 arcseconds apart"):
        aits.Survey.from_frame(frame.assign(dec=np.arange(100) % 2 * 20 / 3600))
    assert aits.LightCurve.from_frame(frame.assign(dec=frame.time / 50)).n_used == 100


@pytest.mark.parametrize("seed", range(20))
def test_one_curve_with_other_columns_is_read(seed):
    rng = np.random.default_rng(seed)
    frame = series(rng, size := rng.integers(30, 300))
    row = np.arange(size)
    extras = {
        "observer": rng.choice(["AB", "CD", "EF"], size),
        "weather": rng.choice(["clear", "cirrus"], size),
        "field": rng.choice([600, 1645], size),
        "run": row // 20,
        "night_id": row // 5,
        "number": row,
        "dither": row % 4,
        "n": rng.integers(1, 5, size),
        "sn": rng.integers(5, 12, size),
        "model": frame.mag.round(0) / 10,
        "state": np.where(frame.mag > 0, "low", "high"),
        "file": [f"{k}.fits" for k in row],
        "ra": 150 + rng.normal(0, 1e-4, size),
        "dec": 2 + rng.normal(0, 1e-4, size),
    }
    frame = frame.assign(**extras)
    for rows in (frame, frame[::-1], frame.sample(frac=1, random_state=seed)):
        assert aits.LightCurve.from_frame(rows).n_used == size
    for name in ("observer", "field"):
        assert aits.LightCurve.from_frame(frame.sort_values([name, "time"])).n_used == size


CURVE = series(np.random.default_rng(1), 60).eval("time = time + 59000").eval("mag = mag + 15")


@pytest.mark.parametrize("blank", [np.nan, 0, -99.99])
@pytest.mark.parametrize("filled", [0, 5])
@pytest.mark.parametrize(
    ("role", "better", "full"),
    [("time", "hjd", "mjd"), ("mag", "mag", "flux"), ("magerr", "magerr", "err")],
)
def test_a_mostly_empty_column_gives_way_to_a_full_one(role, better, full, filled, blank, tmp_path):
    frame = CURVE.rename(columns={role: full}).rename(columns={"magerr": "error"})
    frame[better] = np.where(np.arange(60) < filled, frame[full], blank)
    frame.to_csv(tmp_path / "a.csv", index=False)
    for curve in (aits.read(tmp_path / "a.csv"), aits.LightCurve.from_frame(frame)):
        assert (curve.columns[role], curve.n_used) == (full, 60)


def test_an_empty_id_band_or_error_gives_way_too():
    frame = CURVE.assign(id=None, name="a", band=None, filter="g", magerr=np.nan)
    curve = aits.LightCurve.from_frame(frame.assign(flux=100.0, flux_err=np.log(10)))
    assert (curve.id, curve.band) == ("a", "g")
    np.testing.assert_allclose(curve.magerr, 0.025)


@pytest.mark.parametrize("with_errors", range(0, 61, 6))
def test_missing_errors_never_cost_most_of_a_curve(with_errors):
    errors = np.where(np.arange(60) < with_errors, 0.05, np.nan)
    curve = aits.LightCurve(CURVE.time, CURVE.mag, errors)
    assert curve.n_used == (with_errors if with_errors >= 30 else 60)
    assert (curve.magerr is None) == (with_errors < 30)


@pytest.mark.parametrize("arcseconds", [6, 9, 30])
def test_two_stars_on_the_same_images_are_refused(arcseconds):
    rng, second = np.random.default_rng(0), np.arange(200) % 2
    dec = 9.1 + (second * arcseconds + rng.normal(0, 0.1, 200)) / 3600
    columns = {"ra": 182.1, "dec": dec, "mjd": 57000 + np.arange(200) // 2}
    with pytest.raises(aits.InputError, match="apart on the sky"):
        aits.Survey.from_frame(pd.DataFrame(columns | {"mag": rng.normal(12 + 2 * second, 0.1)}))


def test_the_only_magnitude_may_be_named_after_its_band():
    frame = pd.DataFrame({"HJD": np.arange(9.0), "Vmag": np.sin(np.arange(9)), "e_Vmag": 0.1})
    assert aits.Survey.from_frame(frame).columns["magerr"] == "e_Vmag"
    with pytest.raises(aits.InputError, match="no mag column"):
        aits.Survey.from_frame(frame.assign(Bmag=frame.Vmag))
