"""Columns named in `keep`, and the time system, reach every table of results."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

import aits_jax as aits

ABOUT = pd.DataFrame(
    {"id": [7, 3], "ra": [10.25, 200.5], "dec": [-5.5, 41.125], "label": ["RRab", "007"]}
).set_index("id")
VERBS = {
    "summary": aits.Survey.summary,
    "fit": aits.fit,
    "biar": partial(aits.fit, model="biar"),
    "harmonic_fit": partial(aits.harmonic_fit, frequency=1.7),
    "periodogram": lambda survey: aits.periodogram(survey, "gls").curves,
    "find_period": aits.find_period,
    "frequencies": aits.frequencies,
    "second_period": partial(aits.second_period, frequency=1.7),
    "variability": aits.variability,
    "permutation_test": partial(aits.permutation_test, draws=19),
    "misspecification_test": partial(aits.misspecification_test, frequency=1.7, draws=19),
    "ciar_test": partial(aits.ciar_test, draws=19),
    "features": aits.features,
    "classify": aits.classify,
    "analyze": partial(aits.analyze, draws=0),
    "clean": lambda survey: aits.clean(survey).summary(),
    "choose_aperture": lambda survey: aits.choose_aperture(survey).summary(),
}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    time = np.tile(2_458_000 + np.sort(rng.uniform(0, 40, 50)), 4)
    points = {
        "id": np.repeat(ABOUT.index, 100),
        "band": np.tile(np.repeat(["g", "r"], 50), 2),
        "hjd": time,
        "mag": 15 + 0.3 * np.sin(2 * np.pi * 1.7 * time) + rng.normal(0, 0.02, 200),
        "magerr": 0.02,
    }
    return pd.DataFrame(points).join(ABOUT, on="id")


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_carries_them_and_changes_nothing_else(verb, frame):
    plain = VERBS[verb](aits.Survey.from_frame(frame))
    table = VERBS[verb](aits.Survey.from_frame(frame, keep=["ra", "dec", "label"]))
    added = ["ra", "dec", "label_input" if "label" in plain else "label"]
    pd.testing.assert_frame_equal(table.drop(columns=added), plain)
    assert table[added].values.tolist() == ABOUT.loc[table.id].values.tolist()
    assert table.attrs["time_system"] == "heliocentric"


@pytest.mark.parametrize("suffix", ["csv", "parquet", "fits", "ecsv"])
def test_they_are_read_from_files_in_any_case(suffix, frame, tmp_path):
    Table.from_pandas(frame.rename(columns=str.upper)).write(path := tmp_path / f"a.{suffix}")
    survey = aits.read_survey(path, keep="ra, dec,label")
    assert survey.summary()[[*ABOUT]].values.tolist() == ABOUT.loc[survey.ids].values.tolist()
    assert aits.read(path, id=3, band="r", keep=["ra"]).kept == {"ra": 200.5}
    assert survey[::-1].summary().ra.tolist() == [200.5, 200.5, 10.25, 10.25]


def test_a_file_without_the_column_leaves_a_gap(frame, tmp_path):
    frame[frame.id == 7].assign(field=12).to_csv(tmp_path / "a.csv", index=False)
    frame[frame.id == 3].to_csv(tmp_path / "b.csv", index=False)
    field = aits.read_survey(tmp_path, keep=["field"]).summary().field
    assert field[:2].tolist() == [12, 12]
    assert field[2:].isna().all()


def test_a_nested_table_gives_its_outer_columns(frame):
    nested = frame[frame.band == "g"].groupby("id", sort=False)[["hjd", "mag"]].agg(list)
    table = aits.Survey.from_frame(nested.join(ABOUT), keep=["dec"]).summary()
    assert table.dec.tolist() == ABOUT.dec.tolist()


def test_an_absent_column_is_refused_by_name(frame, tmp_path):
    frame.to_parquet(path := tmp_path / "a.parquet")
    for read in (partial(aits.read_survey, path), partial(aits.Survey.from_frame, frame)):
        with pytest.raises(aits.InputError, match="no column 'glon' to keep"):
            read(keep=["ra", "glon"])
