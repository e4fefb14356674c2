import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.table import Table

import aits_jax as aits
from aits_jax.data import formats, text
from aits_jax.pipeline import checkpoint, feeds, partition, running, sorting, store
from aits_jax.pipeline.numbering import Numbering


def long_table(objects=40, seed=0):
    """Ragged curves in two bands, with sentinels, a curve that is too short and a lost id."""
    rng = np.random.default_rng(seed)
    counts = np.r_[2, rng.integers(30, 90, objects - 1)]
    ids = pd.array(np.repeat(2**60 + rng.permutation(objects), counts), dtype="Int64")
    ids[-3:] = None
    size = len(ids)
    mag = np.where(rng.random(size) < 0.02, 99.99, rng.normal(15, 0.3, size))
    columns = {"id": ids, "band": rng.choice(["g", "r"], size), "time": rng.uniform(0, 300, size)}
    return pd.DataFrame(columns | {"mag": mag, "magerr": 0.1})


@pytest.fixture
def small_pieces(monkeypatch):
    for module, name, value in [
        (formats, "PIECE_POINTS", 130),
        (text, "PIECE_CHARACTERS", 9000),
        (sorting, "RUN_ROWS", 400),
        (sorting, "BLOCK_ROWS", 500),
        (checkpoint, "SAVE_SECONDS", -1),
        (checkpoint, "ROWS_TOGETHER", 20),
    ]:
        monkeypatch.setattr(module, name, value)


def in_parts(table, folder):
    folder.mkdir()
    for index, rows in enumerate(np.array_split(np.arange(len(table)), 3)):
        table.iloc[rows].to_parquet(folder / f"part-{index}.parquet", row_group_size=170)


def nested(table, path):
    lists = table.groupby("id", sort=False, dropna=False).agg(list).reset_index()
    pq.write_table(pa.Table.from_pandas(lists), path, row_group_size=7)


LAYOUTS = {
    "a.parquet": lambda table, path: table.to_parquet(path, row_group_size=200),
    "parts": in_parts,
    "nested.parquet": nested,
    "a.csv.gz": lambda table, path: table.to_csv(path, index=False),
    "a.fits": lambda table, path: Table.from_pandas(table.dropna()).write(path),
}


def assert_same(streamed, expected):
    assert streamed.id.map(str).tolist() == expected.id.map(str).tolist()
    pd.testing.assert_frame_equal(
        streamed.drop(columns="id"), expected.drop(columns="id"), check_exact=True
    )


@pytest.mark.parametrize("scattered", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_streaming_gives_the_table_of_the_whole(layout, scattered, tmp_path, small_pieces):
    table = long_table()
    table = table.sample(frac=1, random_state=1) if scattered else table
    LAYOUTS[layout](table, tmp_path / layout)
    if layout == "nested.parquet":
        table = table.iloc[
            np.argsort(pd.factorize(table.id, use_na_sentinel=False)[0], stable=True)
        ]
    expected = aits.fit(aits.Survey.from_frame(table.dropna() if "fits" in layout else table))
    counts = aits.run_survey("fit", tmp_path / layout, tmp_path / "out.parquet")
    assert_same(aits.read_results(tmp_path / "out.parquet"), expected)
    assert counts == expected.status.value_counts().to_dict()
    assert {path.name for path in tmp_path.iterdir()} == {layout, "out.parquet"}


@pytest.mark.parametrize("suffix", ["csv", "ecsv", "fits"])
def test_every_format_is_written_in_parts(suffix, tmp_path, small_pieces):
    table = long_table().dropna()
    table["id"] = ["=" + "\N{GREEK SMALL LETTER BETA}" * (int(k) % 40) for k in table.id]
    table.to_csv(tmp_path / "in.csv", index=False)
    aits.run_survey("fit", tmp_path / "in.csv", tmp_path / f"out.{suffix}", band="g")
    back, expected = (
        aits.read_results(tmp_path / f"out.{suffix}"),
        aits.read_survey(tmp_path / "in.csv"),
    )
    pd.testing.assert_frame_equal(back, aits.fit(expected, band="g"), check_dtype=False)
    assert back.attrs["options"] == {"band": "g"}
    assert back.attrs["package"] == aits.__version__
    assert back.attrs["units"]["time"] == "d"
    assert back.attrs["columns"]["magerr"] == "magerr"


def test_a_band_is_judged_by_the_whole_survey(tmp_path, small_pieces):
    table = long_table().dropna()
    table.loc[:1500, "band"] = "r"
    table.to_parquet(path := tmp_path / "in.parquet")
    for options in ({"band": "g"}, {"model": "biar", "tau": 5, "rho": 0, "tolerance": 0}):
        aits.run_survey("fit", path, tmp_path / "out.parquet", overwrite=True, **options)
        expected = aits.fit(aits.read_survey(path), **options)
        assert_same(aits.read_results(tmp_path / "out.parquet"), expected)
    with pytest.raises(aits.InputError, match="no curve has band 'z'; there are: r, g"):
        aits.run_survey("fit", path, tmp_path / "z.csv", band="z")


def cut_short(monkeypatch, owner, name, after, error):
    calls, real = [], getattr(owner, name)

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) > after:
            raise error
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)
    return calls


@pytest.mark.parametrize(
    ("layout", "owner", "name", "error"),
    [
        ("parts", partition.Job, "on_rows", KeyboardInterrupt()),
        ("a.csv.gz", checkpoint.Checkpoint, "save", OSError("no space left")),
        ("a.csv.gz", store.Store, "save", OSError("no space left")),
    ],
)
def test_a_run_resumes_where_it_stopped(layout, owner, name, error, tmp_path, small_pieces):
    source, output = tmp_path / layout, tmp_path / "out.parquet"
    LAYOUTS[layout](long_table(), source)
    with pytest.MonkeyPatch.context() as patch:
        cut_short(patch, owner, name, 2, error)
        with pytest.raises(type(error)):
            aits.run_survey("fit", source, output)
    assert not output.exists()
    with pytest.raises(aits.InputError, match=r"tau was not given.*--restart"):
        aits.run_survey("fit", source, output, tau=3)
    with pytest.MonkeyPatch.context() as patch:
        fitted = cut_short(patch, partition.Job, "on_rows", np.inf, None)
        parsed = cut_short(patch, text, "_parse", np.inf, None)
        aits.run_survey("fit", source, output)
    assert_same(aits.read_results(output), aits.fit(aits.read_survey(source)))
    if owner is store.Store:
        assert parsed[0][1] > 400  # lines above the first that was read again
    else:
        assert sum(len(call[1]) for call in fitted) < len(long_table())


@pytest.mark.parametrize("layout", ["a.parquet", "a.csv.gz"])
def test_too_long_a_curve_is_refused_before_any_work(layout, tmp_path, monkeypatch):
    monkeypatch.setattr(feeds, "MOST_POINTS", 40)
    monkeypatch.setattr(running, "start_workers", None)
    LAYOUTS[layout](long_table(), tmp_path / layout)
    with pytest.raises(aits.InputError, match="points: bin or split"):
        aits.run_survey("fit", tmp_path / layout, tmp_path / "out.csv")


def test_a_killed_run_resumes_by_command(tmp_path):
    aits.simulate_survey(tmp_path / "in.parquet", 3000, 100, "ciar", tau=50, frequency=0.2)
    command = [sys.executable, "-m", "aits_jax.cli", "fit", "in.parquet", "--model", "ciar", "-o"]
    with subprocess.Popen([*command, "out.parquet"], cwd=tmp_path) as process:
        while process.poll() is None and not any(tmp_path.glob(".*/part-*.arrow")):
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    done = subprocess.run([*command, "out.parquet"], cwd=tmp_path, capture_output=True, text=True)
    assert "Resuming after" in done.stderr
    table = aits.read_results(tmp_path / "out.parquet")
    assert table.id.tolist() == list(range(3000))
    truth = {"tau": 50, "frequency": 0.2, "sigma": 0.1, "mean": 16}
    assert table[list(truth)].median().to_dict() == pytest.approx(truth, rel=0.15)
    assert {path.name for path in tmp_path.iterdir()} == {"in.parquet", "out.parquet"}


@pytest.mark.parametrize("seed", range(5))
def test_numbering_equals_a_dictionarys(seed):
    rng, numbering, known = np.random.default_rng(seed), Numbering(), {}
    for step in range(30):
        labels = [k or None for k in rng.integers(10 * step + 2, size=rng.integers(1, 40)).tolist()]
        kind = [pa.int16(), pa.int64(), pa.uint64(), pa.large_string()][rng.integers(1 + step // 8)]
        expected = [known.setdefault(label, len(known)) for label in labels]
        assert numbering.of_labels(pa.array(labels, pa.int64()).cast(kind)).tolist() == expected
