"""Dates, written numbers, and the correction to the barycentre."""

import subprocess
import sys

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.constants import c
from astropy.coordinates import SkyCoord, get_body_barycentric
from astropy.table import QTable
from astropy.time import Time
from astropy.utils import iers

import aits_jax as aits
from tests.layouts import BAD, JD, LAYOUTS, MJD

MILLISECOND = 1e-3 / 86400


@pytest.fixture(autouse=True)
def _offline():
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        yield


def at_barycentre(mjd, scale, ra, dec):
    time = Time(mjd, format="mjd", scale=scale).tdb
    towards = SkyCoord(ra, dec, unit="deg").cartesian
    return time.mjd + (get_body_barycentric("earth", time).dot(towards) / c).to_value(u.d)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("name", "scale"), [("MJD", "utc"), ("midpointMjdTai", "tai")])
def test_the_correction_is_astropys_anywhere_on_the_sky(name, scale, seed):
    rng = np.random.default_rng(seed)
    mjd = np.sort(rng.uniform(48000, 60500, 200))  # across a dozen leap seconds
    is_last_day = pd.to_datetime(mjd, unit="D", origin="1858-11-17").is_month_end
    mjd = np.sort(mjd - is_last_day)  # astropy stretches a day that ends in a leap second
    ra, dec = rng.uniform(0, 360), rng.uniform(-90, 90)
    table = {name: mjd, "mag": rng.normal(15, 1, 200), "ra": [ra] * 200, "dec": [dec] * 200}
    curve = aits.LightCurve.from_frame(table | {"Blend": [0] * 200})
    assert curve.time_system == "barycentric TDB"
    expected = at_barycentre(mjd, scale, ra, dec)
    np.testing.assert_allclose(curve.time, expected, rtol=0, atol=5 * MILLISECOND)


def test_each_object_is_corrected_towards_itself_even_where_a_row_lacks_the_position():
    alerts = pd.DataFrame(LAYOUTS["ztf alerts"].columns)
    places = {"a": (10.0, 5.0), "b": (200.0, -20.0)}
    frame = pd.concat(alerts.assign(objectId=k, ra=ra, dec=dec) for k, (ra, dec) in places.items())
    frame.loc[[0, 7], ["ra", "dec"]] = np.nan
    for curve in aits.Survey.from_frame(frame):
        expected = at_barycentre(MJD[~BAD], "utc", *places[curve.id]) + 2400000.5
        np.testing.assert_allclose(curve.time, expected, rtol=0, atol=5 * MILLISECOND)


def test_ztfs_forced_photometry_has_its_position_in_the_header(tmp_path):
    header = "# Requested input R.A. = 150.5 degrees\n# Requested input Dec. = -2.25 degrees\n"
    rows = pd.DataFrame(LAYOUTS["ztf forced"].columns).to_csv(index=False)
    (path := tmp_path / "a.txt").write_text(header + rows)
    expected = at_barycentre(MJD[~BAD], "utc", 150.5, -2.25) + 2400000.5
    np.testing.assert_allclose(aits.read(path).time, expected, rtol=0, atol=5 * MILLISECOND)


def test_times_are_left_alone_if_named_or_corrected_or_of_unknown_kind():
    ztf = pd.DataFrame(LAYOUTS["ztf release"].columns)
    unknown = ztf[["mjd", "mag", "ra", "dec"]][~BAD]
    for curve, time, system in (
        (aits.LightCurve.from_frame(ztf, {"time": "mjd"}), MJD, "uncorrected UTC"),
        (aits.LightCurve.from_frame(ztf), JD + 0.003, "heliocentric"),
        (aits.LightCurve.from_frame(unknown), MJD, "unknown"),
    ):
        np.testing.assert_array_equal(curve.time, time[~BAD])
        assert curve.time_system == system


def test_the_unit_of_a_position_and_the_scale_of_a_time_are_heeded():
    table = QTable({"MJD": Time(MJD, format="mjd", scale="tai"), "Mag": MJD % 1, "Blend": 0 * MJD})
    table["RA"], table["Dec"] = 10 * u.hourangle, np.pi / 6 * u.rad
    expected = at_barycentre(MJD, "tai", 150, 30)
    curve = aits.LightCurve.from_frame(table)
    np.testing.assert_allclose(curve.time, expected, rtol=0, atol=5 * MILLISECOND)
    table["MJD"] = Time(expected, format="mjd", scale="tdb")
    np.testing.assert_allclose(aits.LightCurve.from_frame(table).time, expected, rtol=0, atol=1e-10)


def test_a_star_of_17_minutes_keeps_its_phase_through_the_year():
    rng, period = np.random.default_rng(0), 17 / 1440
    mjd = np.sort(rng.uniform(58200, 59200, 300))
    mag = 17 + 0.1 * np.sin(2 * np.pi * at_barycentre(mjd, "utc", 150, 12) / period)
    frame = pd.DataFrame({"mjd": mjd, "mag": mag, "catflags": 0, "ra": 150.0, "dec": 12.0})

    def amplitude(curve):
        return 2 * abs(np.mean((curve.mag - 17) * np.exp(2j * np.pi * curve.time / period)))

    assert amplitude(aits.LightCurve.from_frame(frame)) == pytest.approx(0.1, rel=0.1)
    assert amplitude(aits.LightCurve.from_frame(frame, {"time": "mjd"})) < 0.05


def test_a_table_of_results_records_the_time_system():
    survey = aits.Survey.from_frame(pd.DataFrame(LAYOUTS["catalina"].columns).assign(RA=9, Dec=9))
    assert aits.fit(survey).attrs["time_system"] == "barycentric TDB"


def test_plain_tables_need_no_astropy():
    script = (
        "import sys; sys.modules['astropy'] = sys.modules['erfa'] = None\n"
        "import numpy as np, aits_jax as aits\n"
        "time = np.arange(40.0) ** 1.1\n"
        "framed = aits.Survey.from_frame({'mjd': time, 'mag': np.sin(time)})\n"
        "for survey in (aits.Survey(time, np.sin(time)), framed):\n"
        "    assert aits.fit(survey).status[0] == 'ok'"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def read_times(cells, folder, name="date"):
    pd.DataFrame({name: cells, "flux": range(len(cells))}).to_csv(folder / "a.csv", index=False)
    return aits.read(folder / "a.csv").time


@pytest.mark.parametrize(
    "form",
    ["%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%Y/%m/%d", "%Y%m%d"],
)
def test_dates_that_have_one_meaning(form, tmp_path):
    days = np.r_[59000, np.random.default_rng(0).choice(9000, 60, replace=False) + 50000]
    dates = pd.to_datetime(days, unit="D", origin="1858-11-17")
    np.testing.assert_array_equal(read_times(dates.strftime(form), tmp_path), days)
    if form != "%Y%m%d":
        evenings = dates.strftime(f"{form} 18:00")
        np.testing.assert_array_equal(read_times(evenings, tmp_path), days + 0.75)


@pytest.mark.parametrize(
    "cells",
    [
        ["2,458,000.5", "2,458,001.25"],
        ["2.458.000,5", "2.458.001,25"],
        ["2'458'000.5", "2'458'001.25"],
        ["2 458 000,5", "2 458 001,25"],
    ],
)
def test_thousands_separators(cells, tmp_path):
    assert read_times(cells, tmp_path, "jd").tolist() == [2458000.5, 2458001.25]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2020", "03/04/2020"], "line 2.*'01/02/2020'.*day or the month first"),
        (["31/05/2020", "05/31/2020"], "day or the month first"),
        (["31.05.20", "30.06.20"], "line 2.*'31.05.20'.*dates such as 2020-05-31"),
        (["31.05.2020", "31.06.2020"], "line 3.*'31.06.2020'"),
        (["20200531", "20201331"], "line 3.*'20201331'"),
        (["58,000", "58,001"], "line 2.*'58,000'.*decimal commas or thousands"),
    ],
)
def test_what_has_two_meanings_or_none_is_refused_by_name(cells, cause, tmp_path):
    with pytest.raises(aits.InputError, match=cause):
        read_times(cells, tmp_path)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("name", "form"), [("UT", "%H:%M:%S"), ("Time", "%H:%M"), ("time", "%I:%M %p"), ("UT", "hours")]
)
def test_dates_take_their_time_of_day_from_another_column(name, form, suffix, tmp_path):
    minutes = np.arange(60) // 6 * 3 * 1440 + 1200 + 7 * (np.arange(60) % 6)
    moments = pd.Timestamp("2020-05-14") + pd.to_timedelta(minutes, unit="min")
    clock = minutes % 1440 / 60 if form == "hours" else moments.strftime(form)
    frame = pd.DataFrame(
        {"Date": moments.strftime("%d.%m.%Y"), name: clock, "mag": np.sin(minutes)}
    )
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"star.{suffix}", index=False)
    curve = aits.read(path)
    np.testing.assert_allclose(curve.time, 58983 + minutes / 1440, rtol=0, atol=1e-8)
    assert curve.columns["time"] == f"Date + {name}"

    getattr(frame.assign(JD=2459000.0 + minutes), f"to_{suffix}")(path, index=False)
    assert aits.read(path).columns["time"] == "JD"


def test_dates_and_times_may_be_objects(tmp_path):
    moments = pd.date_range("2020-05-14 20:00", periods=20, freq="31h")
    frame = pd.DataFrame({"date": moments.date, "time": moments.time, "mag": np.sin(np.arange(20))})
    frame.to_parquet(tmp_path / "star.parquet")
    expected = 58983 + (20 + 31 * np.arange(20)) / 24
    for survey in (aits.read_survey(tmp_path / "star.parquet"), aits.Survey.from_frame(frame)):
        np.testing.assert_allclose(survey.time, expected, rtol=0, atol=1e-8)
