"""Every id, and every other label, comes back from a result file with its value and its type."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table

import aits_jax as aits
from aits_jax.data.writing import write_parts

RECORDINGS = Path(__file__).with_name("recordings")
SUFFIXES = ["csv", "ecsv", "fits", "parquet"]
PIECES = [
    *("", "7", "007", "-3", "1e5", "1.0", "0x1F", "18446744073709551615", "2020-05-31", "True"),
    *("NA", "nan", "NaN", "null", "None", "--", "inf", "a", "RR Lyr", "\\n", "\\", "\\u0020"),
    *" \t\n\r\"'#,;=+-@&/%\x00\x0b\x1c\x85\xa0\u2028\ufeff\u03b2\u661f\U0001f31f",
    *('""', '" "', '"7"', "\r\n", "\n\n", "\n#"),
]


def texts(rng, size):
    return [
        "".join(PIECES[k] for k in rng.integers(len(PIECES), size=n))
        for n in rng.integers(4, size=size)
    ]


def with_gaps(rng, cells):
    return [None if rng.random() < 0.3 else cell for cell in cells]


def columns(rng, size):
    large = [2**63 - 1 - int(k) for k in rng.integers(2**40, size=size)]
    signed = [int(k) * big for k, big in zip(rng.choice([-1, 1], size), large, strict=True)]
    unsigned, flags = [2 * big + 1 for big in large], (rng.random(size) < 0.5).tolist()
    digits = [str(k) for k in rng.integers(-5, 100, size)]
    mixed = [
        [*signed, *unsigned, 2**70, *digits, *texts(rng, size)][k]
        for k in rng.integers(4 * size, size=size)
    ]
    return {
        "text": pd.Series(texts(rng, size)),
        "text with gaps": pd.Series(with_gaps(rng, texts(rng, size))),
        "-digits": pd.Series(digits),
        "string": pd.Series(with_gaps(rng, digits), dtype="string"),
        "category": pd.Series(with_gaps(rng, texts(rng, size)), dtype="category"),
        "int8": pd.Series(rng.integers(-128, 128, size), dtype="int8"),
        "int64": pd.Series(signed),
        "uint64": pd.Series(unsigned, dtype="uint64"),
        "small uint64": pd.Series(range(size), dtype="uint64"),
        "nullable": pd.Series(with_gaps(rng, signed), dtype="Int64"),
        "arrow": pd.Series(with_gaps(rng, unsigned), dtype="uint64[pyarrow]"),
        "objects": pd.Series(with_gaps(rng, signed), dtype=object),
        "mixed": pd.Series(with_gaps(rng, mixed), dtype=object),
        "flags": pd.Series(flags),
        "flags with gaps": pd.Series(with_gaps(rng, flags), dtype="bool[pyarrow]"),
        "floats": pd.Series(with_gaps(rng, rng.normal(size=size)), dtype="float64"),
        "single": pd.Series(with_gaps(rng, rng.normal(size=size)), dtype="float32"),
        "dates": pd.Series(pd.to_datetime(rng.integers(2**30, size=size), unit="s")).dt.as_unit(
            "us"
        ),
    }


def cells(column):
    return [None if pd.isna(cell) else (type(cell), cell) for cell in column.astype(object)]


@pytest.mark.filterwarnings("ignore:It is strongly recommended that column names")
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_label_comes_back_in_value_and_type(suffix, seed, tmp_path):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(columns(rng, [1, 3, 200][min(seed, 2)]))
    table.insert(0, "id", table.iloc[:, seed % 8])
    aits.write_results(table, path := tmp_path / f"a.{suffix}")
    back = aits.read_results(path)
    assert list(back) == list(table)
    for name in table:
        assert cells(back[name]) == cells(table[name]), name
        assert back[name].dtype.name == table[name].dtype.name, name


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_gap_in_a_later_part_is_told_from_empty_text(suffix, tmp_path):
    table = pd.DataFrame({"id": ["", "a", None, "longer"], "n": pd.array([1, 2, 3, None])})
    write_parts(lambda: [table[:2], table[2:]], path := tmp_path / f"a.{suffix}", {})
    pd.testing.assert_frame_equal(aits.read_results(path), table)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_other_tools_read_every_row_and_ordinary_ids_as_they_are(suffix, tmp_path):
    ordinary = ["007", "RR Lyr", 'the "good" one', '"quoted"', "50%", "a\\b", "#1", "a,b"]
    ids = [*ordinary, *texts(np.random.default_rng(0), 300)]
    path = tmp_path / f"a.{suffix}"
    aits.write_results(pd.DataFrame({"id": ids, "n": range(len(ids))}), path)
    if suffix == "csv":
        with path.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        assert not any(row["id"].startswith(tuple("=+-@\t\r")) for row in rows)
        seen = pd.DataFrame(rows).astype({"n": int})
    else:
        seen = pd.read_parquet(path) if suffix == "parquet" else Table.read(path)
    if suffix == "fits":
        with fits.open(path) as units:
            units.verify("exception")
    assert list(seen["n"]) == list(range(len(ids)))
    assert list(seen["id"][: len(ordinary)]) == ordinary


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_of_version_0_4_opens_whole(suffix):
    back = aits.read_results(RECORDINGS / f"results-1.{suffix}")
    expected = {
        "id": ["=1+1", "007", '""', '"a\\nb"', "\N{GREEK SMALL LETTER BETA} Lyr"],
        "band": ["g", "", "r", "", "g"],
        "status": "ok",
        "n_dropped": range(5),
        "tau": [1.5, np.nan, 3.0, np.inf, 1e-300],
        "at_bound": [True, False, True, False, False],
    }
    pd.testing.assert_frame_equal(back, pd.DataFrame(expected), check_exact=True)
    assert back.attrs["package"] == "0.4.0"
