"""What users hold gives the clean curve, or an error that names the cause."""

import astropy.units as u
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time, TimeDelta
from astropy.utils.masked import Masked

import aits_jax as aits

TIME = 59000 + np.array([0.125, 1.5, 4.25, 7.0, 9.75, 30.5])
MAG = np.array([15.25, 15.5, 15.0, 14.75, 15.125, 15.375])
ERR = np.array([0.125, 0.25, 0.125, 0.5, 0.25, 0.125])
THIRD = np.arange(6) == 2
BIG_ID = 2305880053307403009


def assert_clean(curve, kept=slice(None), dropped=0):
    np.testing.assert_allclose(curve.time, TIME[kept], rtol=0, atol=1e-9)
    np.testing.assert_allclose([curve.mag, curve.magerr], [MAG[kept], ERR[kept]], rtol=1e-14)
    assert curve.n_dropped == dropped


DATES = Time(TIME, format="mjd")


@pytest.mark.parametrize(
    "columns",
    [
        (TIME.tolist(), tuple(MAG), pd.Series(ERR, index=np.arange(6)[::-1])),
        (TIME.astype(">f8"), MAG.astype(">f4"), np.repeat(ERR, 2)[::2]),
        (TIME[:, None], MAG[None], pa.array(ERR)),
        (TIME * 24 * u.hour, MAG * u.mag, ERR * 1000 * u.mmag),
        (DATES, MAG * u.ABmag, ERR * u.mag),
        (Time(TIME + 2400000.5, format="jd"), pd.array(MAG, dtype="Float64"), ERR),
        (pd.Series(list(DATES)), MAG, ERR),
        (TimeDelta(TIME, format="jd"), MAG, ERR),
        (DATES.datetime64, MAG, ERR),
        (pd.Series(DATES.datetime).dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-3"), MAG, ERR),
    ],
)
def test_every_container_gives_the_same_curve(columns):
    assert_clean(aits.LightCurve(*columns))


@pytest.mark.parametrize(
    "masked",
    [np.ma.array, Masked, MaskedColumn, lambda x, mask: pa.array(x, mask=mask)],
)
@pytest.mark.parametrize("column", range(3))
def test_masked_rows_are_dropped_and_counted(masked, column):
    columns = [TIME, MAG, ERR]
    columns[column] = masked(columns[column], mask=THIRD)
    assert_clean(aits.LightCurve(*columns), ~THIRD, 1)


def test_masked_times_and_quantities():
    dates = Time(np.ma.array(TIME, mask=THIRD), format="mjd")
    assert_clean(aits.LightCurve(dates, MAG, ERR), ~THIRD, 1)
    assert_clean(aits.LightCurve(TIME, Masked(MAG * u.mag, mask=THIRD), ERR), ~THIRD, 1)
    assert_clean(aits.LightCurve(TIME, MAG, ERR, good=~THIRD), ~THIRD, 1)


@pytest.mark.parametrize(
    ("column", "value"),
    [(0, np.nan), (0, -2409998.5), (0, 0), (1, np.inf), (1, 99.99), (1, 99.9), (1, -99), (1, -9999)]
    + [(2, value) for value in (0, -1, np.nan, 99.999, np.float32(9.999))],
)
def test_bad_values_are_dropped_and_counted(column, value):
    columns = np.array([TIME, MAG, ERR])
    columns[column, 2] = value
    curve = aits.LightCurve(*columns)
    assert_clean(curve, ~THIRD, 1)
    assert curve.rows.tolist() == [0, 1, 3, 4, 5]


def test_values_that_only_look_like_sentinels_are_kept():
    flux = aits.LightCurve(TIME - TIME[1], [97, 99.99, 103, 99, -99, -120], [9, 9.999, 11, 8, 9, 9])
    assert flux.n_dropped == 0
    assert aits.LightCurve((TIME - TIME[0]) * 86400, MAG).n_dropped == 0


@pytest.mark.parametrize("errors", [None, 0, np.zeros(6), np.full(6, np.nan)])
def test_no_errors_is_not_six_bad_errors(errors):
    curve = aits.LightCurve(TIME, MAG, errors)
    assert curve.magerr is None
    assert len(curve) == 6


def test_repeats_are_kept_with_errors_and_averaged_without():
    time, mag = [3, 1, 3, 3], [1, 5, 2, 6]
    assert len(aits.LightCurve(time, mag, 0.1)) == 4
    merged = aits.LightCurve(time, mag)
    assert (merged.time.tolist(), merged.mag.tolist(), merged.n_dropped) == ([3, 1], [3, 5], 2)


def test_the_callers_arrays_are_neither_changed_nor_shared():
    mag = MAG.copy()
    curve = aits.LightCurve(TIME, mag, good=~THIRD)
    assert (mag == MAG).all()
    mag[:] = 0
    assert curve.mag[0] == MAG[0]


def test_float32_times_are_refused_only_when_too_coarse():
    assert len(aits.LightCurve(TIME.astype(np.float32), MAG)) == 6
    for time in (TIME + 2400000.5, 59000 + np.arange(6) * 0.005):
        with pytest.raises(aits.InputError, match="float32"):
            aits.LightCurve(time.astype(np.float32), MAG)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ((TIME, MAG[:4]), r"mag has shape \(4,\)"),
        ((TIME.reshape(2, 3), MAG), r"time must be one-dimensional; got shape \(2, 3\)"),
        ((TIME, list("abcdef")), "mag must hold numbers"),
        ((TIME * u.m, MAG), "time is in 'm'"),
        ((TIME, MAG * u.Jy, ERR * u.mag), "magerr is in 'mag'"),
        (([], []), "no usable points"),
    ],
)
def test_bad_arrays_are_named(columns, message):
    with pytest.raises(aits.InputError, match=message):
        aits.LightCurve(*columns)


LONG = {
    "id": np.repeat([BIG_ID, 7, BIG_ID], 6),
    "band": np.repeat(["r", "g", "g"], 6),
    "time": np.tile(TIME, 3),
    "mag": np.tile(MAG, 3),
    "magerr": np.tile(ERR, 3),
}


@pytest.mark.parametrize(
    "build",
    [
        dict,
        pd.DataFrame,
        pa.table,
        Table,
        lambda d: pd.DataFrame(d).set_index("id").astype({"band": "category"}),
        lambda d: pd.DataFrame(d).convert_dtypes(dtype_backend="pyarrow"),
        lambda d: QTable(d | {"time": Time(d["time"], format="mjd"), "mag": d["mag"] * u.mag}),
        lambda d: Table(d | {"id": d["id"].astype(">i8"), "band": d["band"].astype("S")}),
    ],
)
def test_tables_give_a_curve_per_object_and_band(build):
    survey = aits.Survey.from_frame(build(LONG))
    assert survey.ids.tolist() == [BIG_ID, 7, BIG_ID]
    assert survey.bands.tolist() == ["r", "g", "g"]
    for curve in survey:
        assert_clean(curve)


def test_bands_are_never_pooled():
    with pytest.raises(aits.InputError, match="band has r, g"):
        aits.LightCurve(LONG["time"], LONG["mag"], band=LONG["band"])
    with pytest.raises(aits.InputError, match="is 'my_filter' the band column"):
        aits.Survey.from_frame({"time": TIME, "mag": MAG, "my_filter": list("grgrgr")})
    with pytest.raises(aits.InputError, match="there are: r, g"):
        aits.Survey.from_frame(LONG).select(band="z")


def test_ids_never_pass_through_a_float():
    with pytest.raises(aits.InputError, match="lost digits"):
        aits.Survey.from_frame(LONG | {"id": LONG["id"].astype(float)})
    survey = aits.Survey(TIME, MAG, id=[BIG_ID] * 5 + [None])
    assert survey.ids[0] == BIG_ID
    assert survey.summary().status.tolist() == ["ok", "missing id"]
    assert aits.Survey(TIME, MAG, id=np.full(6, 2**64 - 1, np.uint64)).ids[0] == 2**64 - 1


COLUMNS = {"time": TIME, "mag": MAG, "magerr": ERR}
POINTS = pa.table(COLUMNS).to_pylist()


@pytest.mark.parametrize(
    "nested",
    [
        {"lc": [POINTS, None, POINTS]},
        {"lc": [COLUMNS, None, COLUMNS]},
        {"time": [TIME, [], TIME], "mag": [MAG, [], MAG], "magerr": [ERR, [], ERR]},
    ],
)
@pytest.mark.parametrize("build", [pa.table, pd.DataFrame])
def test_nested_tables(nested, build):
    survey = aits.Survey.from_frame(build({"id": ["a", "b", "c"]} | nested))
    assert survey.summary().status.tolist() == ["ok", "no usable points", "ok"]
    assert_clean(survey[2])


@pytest.mark.parametrize("seed", range(20))
def test_a_survey_is_its_curves_checked_one_by_one(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": rng.integers(6, size=90),
            "time": rng.choice([*(TIME + seed), np.nan, 0.0], 90),
            "mag": rng.choice([*MAG, np.nan, 99.99], 90),
            "magerr": rng.choice([0.1, 0.2, 0.0, 9.999], 90),
        }
    )
    frame.loc[frame.id < 2, "magerr"] = 0
    survey = aits.Survey.from_frame(frame)
    for curve, (name, rows) in zip(survey, frame.groupby("id", sort=False), strict=True):
        alone = aits.LightCurve.from_frame(rows)
        assert (curve.id, curve.n_dropped) == (name, len(rows) - len(alone))
        np.testing.assert_array_equal(curve.points.curve(0), alone.points.curve(0))
        assert (np.diff(curve.points.time) >= 0).all()


def test_the_eight_examples():
    sizes = {"clcep": 109, "eb": 470, "dscut": 116, "dmcep": 191, "Planets": 91, "agn": 237}
    assert {name: len(aits.example(name)) for name in sizes} == sizes
    assert min(len(aits.example(name)) for name in ("cvnovag", "cvnovar")) > 60
    assert aits.example("planets").span < 0.5
