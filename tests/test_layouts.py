"""Each archive's layout gives the star that went in, however it was exported."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.table import Table

import aits_jax as aits
from aits_jax.data.archives import ARCHIVES, OGLE
from aits_jax.data.names import recognise
from tests import archive_page
from tests.layouts import BAD, DIFFERENCE, ERR, FLUX, JD, LAYOUTS, MAG, MJD, ROW, SIZE

ASTROPY = {"fits": "fits", "vot": "votable", "tbl": "ascii.ipac", "ecsv": "ascii.ecsv"}


def frame_of(name):
    return pd.DataFrame(LAYOUTS[name].columns)


def exported(frame, path):
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".vot":  # astropy 8's writer of the text form can overrun its buffer
        Table.from_pandas(frame).write(path, format="votable", tabledata_format="binary2")
    else:
        Table.from_pandas(frame).write(path, format=ASTROPY[path.suffix[1:]])
    return path


def assert_is_the_star(survey, layout):
    assert survey.bands.tolist() == list(layout.bands)
    assert survey.time_system == layout.system
    for curve in survey:
        assert curve.n_dropped == BAD.sum()
        assert curve.photometry.is_flux == (layout.values is not MAG)
        np.testing.assert_allclose(np.sort(curve.time), layout.time[~BAD], rtol=0, atol=1e-8)
        order = curve.time.argsort()
        np.testing.assert_allclose(curve.mag[order], layout.values[~BAD], rtol=1e-9)
        if layout.errors is None:
            assert curve.magerr is None
        else:
            np.testing.assert_allclose(curve.magerr[order], layout.errors[~BAD], rtol=1e-9)


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("suffix", ["csv", "parquet", *ASTROPY])
def test_every_layout_in_every_format_and_case(name, suffix, tmp_path):
    for case in (str, str.upper, str.lower):
        (folder := tmp_path / case.__name__).mkdir()
        path = exported(frame_of(name).rename(columns=case), folder / f"star.{suffix}")
        survey = aits.read_survey(path)
        assert_is_the_star(survey, LAYOUTS[name])
        assert set(survey.ids) == {LAYOUTS[name].id}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_order_of_rows_and_columns_does_not_matter(name):
    frame = frame_of(name).sample(frac=1, random_state=1)
    if name != "asas-3":  # it lists its best aperture first
        frame = frame.sample(frac=1, axis=1, random_state=2)
    assert_is_the_star(aits.Survey.from_frame(frame), LAYOUTS[name])


def test_every_archive_with_marks_has_a_layout():
    covered = {recognise(layout.columns).name for layout in LAYOUTS.values()}
    assert covered == {archive.name for archive in ARCHIVES if archive.marks}


def test_the_manual_says_what_is_declared():
    page = archive_page.PAGE.read_text(encoding="utf-8")
    assert page == archive_page.renewed(page), "run: python -m tests.archive_page"


def rows_of(*columns, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


@pytest.mark.parametrize("header", ["#Date,JD(TCB),averagemag.", "#Date JD(TCB) averagemag"])
def test_a_gaia_alert_as_it_is_served(header, tmp_path):
    mag = np.where(BAD, np.where(ROW % 16 == 3, "null", "untrusted"), MAG.astype(str))
    rows = rows_of(["2018-07-01 12:00:00"] * SIZE, JD, mag, separator=",")
    (path := tmp_path / "Gaia18aaa.csv").write_text(f"Gaia18aaa\n{header}\n{rows}")
    assert_is_the_star(aits.read_survey(path), LAYOUTS["gaia alerts"])


def test_ztf_forced_photometry_as_it_is_served(tmp_path):
    frame = frame_of("ztf forced").astype(str).replace("-99999.0", "null")
    rows = rows_of(*(frame[name] for name in frame))
    (path := tmp_path / "a.txt").write_text(f"# Columns:\n {', '.join(frame)}\n#\n{rows}# ---\n")
    assert_is_the_star(aits.read_survey(path), LAYOUTS["ztf forced"])


def test_a_quote_behind_a_backslash_stays_in_its_cell(tmp_path):
    rows = rows_of(JD, MAG, [r'"a 6\" telescope, thin cloud"'] * SIZE, ERR, separator=",")
    (path := tmp_path / "a.csv").write_text(f"JD,Magnitude,Comments,Uncertainty\n{rows}")
    np.testing.assert_array_equal(aits.read(path).magerr, ERR)


@pytest.mark.parametrize("name", ["phot.dat", "OGLE-LMC-CEP-0002.dat"])
def test_ogle_is_known_by_its_file_names(name, tmp_path):
    (tmp_path / name).write_text(rows_of(MJD, MAG, ERR, [5.1] * SIZE, [400] * SIZE))
    curve = aits.read(tmp_path / name)
    np.testing.assert_array_equal([curve.mag, curve.magerr], [MAG, ERR])
    assert curve.time_system == OGLE.times["1"]


def test_the_header_tells_tess_from_kepler(tmp_path):
    table = Table({"TIME": MJD, "FLUX": FLUX, "SAP_QUALITY": np.where(BAD, 128, 0)})
    for mission, dropped in (("Kepler", 0), ("TESS", BAD.sum())):
        table.meta["TELESCOP"] = mission
        table.write(tmp_path / "a.fits", overwrite=True)
        assert aits.read(tmp_path / "a.fits").n_dropped == dropped


@pytest.mark.parametrize(("group", "mark"), [(",", "."), (" ", ","), (".", ",")])
def test_flags_survive_a_spreadsheets_thousands_separators(group, mark, tmp_path):
    marks = str.maketrans({",": group, ".": mark})
    frame = frame_of("kepler").map(lambda number: f"{number:,}".translate(marks))
    assert_is_the_star(aits.read_survey(exported(frame, tmp_path / "a.csv")), LAYOUTS["kepler"])


def test_a_first_column_called_hash_does_not_make_the_header_a_comment(tmp_path):
    frame = frame_of("aavso search").assign(comments="thin cloud,\nand the Moon")
    frame.to_csv(tmp_path / "a.csv", index_label="#")
    assert_is_the_star(aits.read_survey(tmp_path / "a.csv"), LAYOUTS["aavso search"])


def test_non_detections_do_not_outvote_an_alerts_reference():
    frame = frame_of("ztf alerts").assign(distnr=0.3)[DIFFERENCE > 0]
    limits = pd.DataFrame({"objectId": "ZTF18aaa", "jd": JD + 0.5, "fid": 2})
    curve = aits.LightCurve.from_frame(pd.concat([frame, limits]))
    np.testing.assert_allclose(curve.mag, MAG[(DIFFERENCE > 0) & ~BAD])


def test_a_neighbours_light_is_not_added_to_a_transient():
    frame = frame_of("ztf alerts").assign(distnr=4.0, isdiffpos="t")
    np.testing.assert_allclose(aits.LightCurve.from_frame(frame).mag, frame.magpsf.dropna())


def test_a_star_that_is_often_fainter_than_its_reference_is_in_it():
    blended = frame_of("ztf alerts").assign(distnr=1.6)
    assert_is_the_star(aits.Survey.from_frame(blended), LAYOUTS["ztf alerts"])


def test_a_wise_detection_that_missed_the_match_stays_with_its_star(tmp_path):
    ids = np.where(ROW % 5, "1500101501351012345", "null")
    frame = frame_of("neowise").assign(allwise_cntr=ids, ra=150.0, dec=2 + ROW % 2 / 3600)
    summary = aits.read_survey(exported(frame, tmp_path / "a.csv")).summary()
    assert summary[["id", "n_used"]].values.tolist() == [[1500101501351012345, (~BAD).sum()]] * 2


def nest(frame):
    return pa.array([{name: frame[name].tolist() for name in frame}])


def test_of_two_nested_tables_the_forced_one_is_read_unless_the_other_is_named():
    points = frame_of("rubin differences").drop(columns=["diaObjectId", "diaSourceId"])
    table = pa.table(
        {"diaObjectId": [7], "ra": [150.0], "dec": [2.0]}
        | {"diaSource": nest(points[:10]), "diaObjectForcedSource": nest(points)}
    )
    for columns, rows in ((None, SIZE), ({"time": "diaSource.midpointMjdTai"}, 10)):
        curve = aits.LightCurve.from_frame(table, columns)
        assert (curve.n_used + curve.n_dropped, curve.time_system) == (rows, "barycentric TDB")


def hats_catalogue(folder, kind, pixels):
    folder.mkdir(parents=True)
    (folder / "properties").write_text(f"obs_collection={folder.name}\ndataproduct_type={kind}\n")
    (folder / "partition_info.csv").write_text(
        "Norder,Npix\n" + rows_of([6] * len(pixels), pixels, separator=",")
    )
    (folder / "point_map.fits").write_text("not a light curve")
    for pixel, star in pixels.items():
        path = folder / f"dataset/Norder=6/Dir={pixel // 10000 * 10000}/Npix={pixel}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        curve = nest(pd.DataFrame({"mjd": MJD, "mag": MAG, "magerr": ERR}))
        pq.write_table(pa.table({"_healpix_29": [pixel], "id": [star], "lc": curve}), path)


@pytest.mark.parametrize("given", ["", "survey", "survey/stars"])
def test_a_hats_folder_is_read_without_its_margin_and_index(given, tmp_path):
    hats_catalogue(tmp_path / "survey/stars", "object", {5: 1, 12345: 2})
    hats_catalogue(tmp_path / "survey/stars_10arcs", "margin", {5: 2})
    hats_catalogue(tmp_path / "survey/stars_id", "index", {0: 1})
    (tmp_path / "survey/collection.properties").write_text("hats_primary_table_url=stars\n")
    summary = aits.read_survey(tmp_path / given).summary()
    assert summary[["id", "n_used"]].values.tolist() == [[1, SIZE], [2, SIZE]]


def ztf_star(oid, band, ra, north=0.0):
    """`north` is in arcseconds."""
    return frame_of("ztf release").assign(oid=oid, filtercode=band, ra=ra, dec=60 + north / 3600)


ZTF_STARS = [
    ztf_star(30, "zg", 359.9999),
    ztf_star(50, "zg", 0.0, north=2.5),
    ztf_star(10, "zr", 0.0003, north=-0.5),
    ztf_star(20, "zg", 0.0),
]
JOINED = [[10, "zg", 2 * (~BAD).sum()], [50, "zg", (~BAD).sum()], [10, "zr", (~BAD).sum()]]


def test_ztfs_ids_of_one_star_are_joined_unless_the_id_is_named():
    frame = pd.concat(ZTF_STARS)
    summary = aits.Survey.from_frame(frame).summary()
    assert summary[["id", "band", "n_used"]].values.tolist() == JOINED
    assert aits.Survey.from_frame(frame, {"id": "oid"}).ids.tolist() == [30, 50, 10, 20]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_they_are_joined_across_files_in_a_run_too(suffix, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for number, frame in enumerate(ZTF_STARS):
        exported(frame, folder / f"{number}.{suffix}")
    aits.run_survey("fit", folder, tmp_path / "out.parquet")
    for table in (aits.read_survey(folder).summary(), aits.read_results(tmp_path / "out.parquet")):
        assert sorted(table[["id", "band", "n_used"]].values.tolist()) == sorted(JOINED)
