"""An unfinished run gives the right table, whatever has happened to it or its input."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aits_jax as aits
from aits_jax.pipeline import checkpoint, fingerprints, partition, record, running, scheduling
from tests.test_cli import run
from tests.test_streaming import LAYOUTS, assert_same, cut_short, long_table
from tests.test_streaming import small_pieces as small_pieces

RECORDINGS = Path(__file__).with_name("recordings")
RECORDS_OF_FORMAT_1 = json.loads((RECORDINGS / "unfinished-1-records.json").read_text())
pytestmark = pytest.mark.usefixtures("small_pieces")


def leave_unfinished(source, output, verb="fit", **options):
    """Every part is saved, and the disk fills as the output is written."""
    with pytest.MonkeyPatch.context() as patch:
        cut_short(patch, running, "write_parts", 0, OSError("no space left"))
        with pytest.raises(OSError, match="no space"):
            aits.run_survey(verb, source, output, **options)
    return checkpoint.folder_for(output)


def rows_computed(source, output, verb="fit", **options):
    """Finish the run, and count the rows of input that it had to work on."""
    with pytest.MonkeyPatch.context() as patch:
        calls = cut_short(patch, partition.Job, "on_rows", np.inf, None)
        aits.run_survey(verb, source, output, **options)
    assert not checkpoint.folder_for(output).exists()
    return sum(len(call[1]) for call in calls)


def damage(path, how, rng):
    content = bytearray(path.read_bytes())
    place = rng.integers(len(content))
    if how == "delete":
        path.unlink()
    elif how == "swap":
        path.write_bytes(rng.choice(sorted(set(path.parent.iterdir()) - {path})).read_bytes())
    else:
        content[place] ^= 1 << int(rng.integers(8))
        path.write_bytes(content[:place] if how == "truncate" else content)


@pytest.mark.parametrize("layout", ["a.parquet", "a.csv.gz"])
def test_any_damage_is_found_and_only_that_work_redone(layout, tmp_path):
    source, output, rng = tmp_path / layout, tmp_path / "out.parquet", np.random.default_rng(0)
    LAYOUTS[layout](table := long_table(), source)
    expected = aits.fit(aits.read_survey(source))
    folder = leave_unfinished(source, output)
    pristine = shutil.move(folder, tmp_path / "pristine")
    kinds = ["run.json", "part-*"] + ["run-*"] * ("csv" in layout)
    assert all(len(list(pristine.glob(kind))) > 2 for kind in kinds[1:])
    for kind in [*kinds, "[pr]*"]:
        for how in ("delete", "truncate", "flip", "swap"):
            files = sorted(shutil.copytree(pristine, folder).glob(kind))
            for path in rng.choice(files, 4 if kind == "[pr]*" else 1, replace=False):
                damage(path, how, rng)
            redone = rows_computed(source, output, overwrite=True)
            assert_same(aits.read_results(output), expected)
            if kind in kinds:
                assert 0 < redone < len(table) / 2 if kind == "part-*" else redone == 0


def test_a_change_to_any_byte_of_the_record_is_seen(tmp_path):
    request = record.Request("fit", {"tau": 3.0}, ["digest"], ["name"], bool)
    record.write_record(request.as_record(), path := tmp_path / "run.json")
    assert record.read_record(path) == request.as_record()
    text = path.read_bytes()
    for place in range(len(text)):
        for byte in {*b"13 \t", text[place] ^ 1, text[place] ^ 128} - {text[place]}:
            path.write_bytes(text[:place] + bytes([byte]) + text[place + 1 :])
            assert record.read_record(path) is None


def test_without_its_record_a_run_lends_no_rows_to_other_options(tmp_path, caplog):
    source, output = tmp_path / "in.parquet", tmp_path / "out.parquet"
    long_table().to_parquet(source)
    (leave_unfinished(source, output) / "run.json").unlink()
    assert rows_computed(source, output, tau=3) == len(long_table())
    assert "record is damaged" in caplog.text


def test_damaged_posteriors_are_sampled_again(tmp_path, monkeypatch):
    pytest.importorskip("numpyro")
    source, output, draws = tmp_path / "in.parquet", tmp_path / "out.csv", tmp_path / "draws"
    long_table(6).dropna().assign(band="g").to_parquet(source)
    monkeypatch.setattr(scheduling, "MANY_CURVES", 1)
    options = {"keep_draws": draws, "draws": 50, "warmup": 50, "sigma": 0.3, "jitter": False}
    leave_unfinished(source, output, "sample_posterior", **options)
    files = sorted(draws.glob("*.nc"))
    medians = [np.median(aits.read_posterior(file).draws["tau"]) for file in files]
    for file, how in zip(files[2:], ("flip", "delete", "truncate"), strict=True):
        damage(file, how, np.random.default_rng(0))
    redone = rows_computed(source, output, "sample_posterior", **options)
    table = aits.read_results(output)
    assert 0 < redone < (table.n_used + table.n_dropped).sum()
    assert table.file.tolist() == ["", *(file.name for file in files)]
    assert sorted(draws.iterdir()) == files
    again = [np.median(aits.read_posterior(file).draws["tau"]) for file in files]
    np.testing.assert_allclose([again, table.tau[1:]], [medians] * 2, rtol=0.2)
    with pytest.raises(aits.InputError, match="new or empty folder"):
        aits.run_survey("sample_posterior", source, output, overwrite=True, **options)


def test_a_copied_renamed_or_touched_input_resumes(tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / "out.parquet"
    long_table().to_csv(source, index=False)
    leave_unfinished(source, output)
    copy = shutil.copy(source, tmp_path / "copy.csv")
    os.utime(copy, (0, 0))
    assert rows_computed(copy, output) == 0
    assert_same(aits.read_results(output), aits.fit(aits.read_survey(source)))


@pytest.mark.parametrize("layout", ["a.parquet", "a.csv.gz"])
def test_kept_columns_are_part_of_a_run_and_resuming_loses_no_time_system(layout, tmp_path):
    source, output, table = tmp_path / layout, tmp_path / "out.parquet", long_table()
    number = pd.factorize(table.id)[0]
    late = {"ra": number / 7, "field": number, "name": [f"star {k}" for k in number]}
    late = pd.DataFrame(late).convert_dtypes()[number > 30]  # so the first parts have only gaps
    LAYOUTS[layout](table.rename(columns={"time": "hjd"}).join(late), source)
    min(leave_unfinished(source, output, keep=list(late)).glob("part-*")).unlink()
    with pytest.raises(aits.InputError, match="keep was"):
        aits.run_survey("fit", source, output, keep=["ra"])
    assert rows_computed(source, output, keep=list(late)) < len(table) / 2
    stored = aits.read_results(output)
    expected = aits.fit(aits.read_survey(source, keep=list(late)))
    assert_same(stored, expected.astype({"name": "string"}))
    assert stored.attrs["time_system"] == "heliocentric"
    assert pd.read_parquet(output).attrs.get("time_system") != "unknown"


@pytest.mark.parametrize("layout", ["a.parquet", "a.csv.gz"])
def test_a_resumed_run_still_joins_a_stars_ids_and_corrects_its_times(layout, tmp_path):
    source, output, table = tmp_path / layout, tmp_path / "out.parquet", long_table().dropna()
    oid = pd.factorize(table.id)[0]
    ztf = {"oid": oid, "mjd": 58000 + table.time, "filtercode": "z" + table.band, "catflags": 0}
    LAYOUTS[layout](table[["mag", "magerr"]].assign(**ztf, ra=oid % 20, dec=5.0), source)
    max(leave_unfinished(source, output).glob("part-*")).unlink()
    assert 0 < rows_computed(source, output) < len(table)
    stored = aits.read_results(output)
    assert_same(stored, aits.fit(aits.read_survey(source)))
    assert set(stored.id) == set(range(20))
    assert stored.attrs["time_system"] == "barycentric TDB"


def test_names_that_are_data_may_not_change(tmp_path):
    (folder := tmp_path / "band=g").mkdir()
    source, output = folder / "star.parquet", tmp_path / "out.csv"
    long_table()[["time", "mag"]][:50].to_parquet(source)
    leave_unfinished(source, output)
    with pytest.raises(aits.InputError, match="other was called star, and its name is its id"):
        aits.run_survey("fit", shutil.copy(source, folder / "other.parquet"), output)
    with pytest.raises(aits.InputError, match="the input has changed"):
        aits.run_survey("fit", folder.rename(tmp_path / "band=r") / source.name, output)


def change_one_digit(path):
    stamp, text = path.stat().st_mtime_ns, path.read_text()
    path.write_text("0.2".join(text.rsplit("0.1", 1)))
    os.utime(path, ns=(stamp, stamp))


def test_a_changed_input_of_the_same_size_and_time_does_not_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "BLOCK_BYTES", 10_000)
    source, output = tmp_path / "in.csv", tmp_path / "out.parquet"
    long_table().to_csv(source, index=False)
    saved = set(leave_unfinished(source, output).glob("*.arrow"))
    change_one_digit(source)
    with pytest.raises(aits.InputError, match="the input has changed"):
        aits.run_survey("fit", source, output)
    assert all(map(Path.exists, saved))
    assert rows_computed(source, output, restart=True) == len(long_table())


@pytest.mark.parametrize("change", [Path.touch, change_one_digit])
def test_an_input_may_be_touched_during_a_run_but_not_changed(change, tmp_path, monkeypatch):
    source, output, start = tmp_path / "in.csv", tmp_path / "out.csv", running.start_workers
    long_table().to_csv(source, index=False)
    monkeypatch.setattr(running, "start_workers", lambda *given: change(source) or start(*given))
    with suppress(aits.InputError):
        aits.run_survey("fit", source, output)
    assert set(tmp_path.iterdir()) == ({source, output} if change is Path.touch else {source})


def test_any_change_to_a_method_or_a_shipped_model_changes_the_digest(tmp_path, monkeypatch):
    package = shutil.copytree(
        fingerprints.PACKAGE, tmp_path / "copy", ignore=lambda *_: ["__pycache__"]
    )
    before, digest = fingerprints.methods_digest(), fingerprints.methods_digest.__wrapped__
    monkeypatch.setattr(fingerprints, "PACKAGE", package)
    for name in ("inference/fitting.py", "search/ranker.npz", "data/new.py", "plots/panels.py"):
        assert digest() == before
        with (package / name).open("ab") as file:
            file.write(b"\n")
        assert (digest() == before) == name.startswith("plots")
        before = digest()


def test_rows_of_other_methods_are_redone(tmp_path, monkeypatch, caplog):
    source, output = tmp_path / "in.parquet", tmp_path / "out.parquet"
    long_table().to_parquet(source)
    leave_unfinished(source, output)
    monkeypatch.setattr(record, "methods_digest", lambda: "of the next release")
    assert rows_computed(source, output) == len(long_table())
    assert "Its saved rows are redone" in caplog.text


def test_a_run_of_a_later_format_is_left_alone(tmp_path, monkeypatch):
    source, output = tmp_path / "in.parquet", tmp_path / "out.parquet"
    long_table().to_parquet(source)
    with monkeypatch.context() as patch:
        patch.setattr(record, "FORMAT_VERSION", 3)
        saved = set(leave_unfinished(source, output).glob("*.arrow"))
    with pytest.raises(aits.InputError, match="a later aits-jax"):
        aits.run_survey("fit", source, output)
    assert all(map(Path.exists, saved))


@pytest.mark.parametrize("version", [1, 2])
def test_a_run_that_an_earlier_version_left_finishes(version, tmp_path, caplog):
    """In each recording, every saved tau is -1."""
    source, folder = tmp_path / "in.csv", tmp_path / ".out.parquet.unfinished"
    shutil.copytree(RECORDINGS / f"unfinished-{version}", folder)
    (folder / "in.csv").rename(source)
    aits.run_survey("fit", source, tmp_path / "out.parquet")
    assert_same(aits.read_results(tmp_path / "out.parquet"), aits.fit(aits.read_survey(source)))
    assert "begun by another version" in caplog.text


@pytest.mark.parametrize("command", RECORDS_OF_FORMAT_1)
def test_each_command_finishes_what_version_0_4_left(command, tmp_path):
    """Those records hold defaults that were not typed, such as jitter: false."""
    folder = shutil.copytree(RECORDINGS / "unfinished-1", tmp_path / ".out.csv.unfinished")
    (folder / "run.json").write_text(json.dumps(RECORDS_OF_FORMAT_1[command]))
    curves = pd.read_csv(folder / "in.csv")
    curves[curves.id == curves.id[0]].to_csv(tmp_path / command.split()[1], index=False)
    if "--keep-draws" in command:
        pytest.importorskip("arviz")
        (tmp_path / "draws").mkdir()
        shutil.copy(RECORDINGS / "posterior-1.nc", tmp_path / "draws" / "000007.nc")
    done = run(tmp_path, *command.split(), "-o", "out.csv")
    assert done.returncode == 0, done.stderr
    assert "(0.4.0), whose defaults or methods may differ" in done.stderr
    table = aits.read_results(tmp_path / "out.csv")
    assert table.id.tolist() == [curves.id[0]]
    assert "jitter" not in table.attrs["options"]
    assert [path.name for path in tmp_path.glob("draws/*")] == list(table.get("file", []))
    assert not folder.exists()


def test_two_runs_do_not_share_an_output(tmp_path):
    long_table().to_parquet(source := tmp_path / "in.parquet")
    folder, request = (
        checkpoint.folder_for(tmp_path / "out.csv"),
        record.Request("", {}, [], [], bool),
    )
    with checkpoint.checkpoint_in(folder, request, False):
        with pytest.raises(aits.InputError, match="another run"):
            aits.run_survey("fit", source, tmp_path / "out.csv")
        assert (folder / "run.json").exists()
