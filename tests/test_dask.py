import os
import signal
from functools import partial
from ipaddress import ip_address

import pandas as pd
import pytest

import aits_jax as aits
from aits_jax.pipeline import checkpoint, partition, workers
from tests.test_streaming import assert_same, long_table

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")


@pytest.mark.parametrize("verb", [verb for verb in partition.VERBS if verb != "sample_posterior"])
def test_an_empty_partition_has_the_types_of_a_full_one(verb):
    frame = long_table(2)[:2]  # too short to be worth a kernel
    full, empty = (aits.on_partition(rows, verb) for rows in (frame, frame[:0]))
    assert (len(empty), len(full) > 0) == (0, True)
    pd.testing.assert_series_equal(empty.dtypes, full.dtypes)


def test_map_partitions_on_long_and_nested_frames():
    table = long_table().dropna().astype({"id": "int64"})
    expected = aits.fit(aits.Survey.from_frame(table)).set_index(["id", "band"]).sort_index()
    frame = dd.from_pandas(table.set_index("id").sort_index(kind="stable"), npartitions=3)
    frame = dd.concat([frame, frame.partitions[0].query("time < 0")])
    found = frame.map_partitions(aits.on_partition, "fit").compute()
    pd.testing.assert_frame_equal(
        found.set_index("band", append=True).sort_index(),
        expected,
        check_exact=True,
        check_dtype=False,
        check_index_type=False,
    )
    lists = (
        table.groupby("id")
        .agg(list)
        .reset_index()
        .set_axis(pd.Index(range(140, 100, -1), name="pixel"))
    )
    found = aits.on_partition(lists, "fit")
    assert (lists.id[found.index].to_numpy() == found.id.to_numpy()).all()


def test_a_cluster_stays_on_loopback_and_survives_a_killed_worker(tmp_path, monkeypatch):
    long_table(150).to_parquet(source := tmp_path / "in.parquet")
    add, killed = checkpoint.Checkpoint.add, []
    with workers.local_cluster(2) as cluster, distributed.Client(cluster) as client:
        pids = list(client.run(os.getpid).values())
        for process in map(psutil.Process, [os.getpid(), *pids]):
            hosts = [c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"]
            assert hosts
            assert all(ip_address(host).is_loopback for host in hosts)

        def add_and_kill(*arguments):
            if not killed:
                os.kill(pids[0], signal.SIGKILL)
                killed.append(pids[0])
            add(*arguments)

        monkeypatch.setattr(checkpoint.Checkpoint, "add", add_and_kill)
        aits.run_survey("fit", source, tmp_path / "out.parquet", scheduler=client)
    assert killed
    assert_same(aits.read_results(tmp_path / "out.parquet"), aits.fit(aits.read_survey(source)))


def test_a_scheduler_is_joined_by_its_address(tmp_path):
    long_table().to_parquet(source := tmp_path / "in.parquet")
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with distributed.LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster:
        aits.run_survey("fit", source, tmp_path / "a.parquet", scheduler=cluster.scheduler_address)
    assert_same(aits.read_results(tmp_path / "a.parquet"), aits.fit(aits.read_survey(source)))
    with pytest.raises(aits.InputError, match="only one"):
        aits.run_survey("fit", source, tmp_path / "b.csv", scheduler="x", workers=2)


def test_a_scheduler_without_workers_says_so_and_waits(tmp_path, caplog, monkeypatch):
    long_table().to_parquet(source := tmp_path / "in.parquet")
    options = {"n_workers": 0, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with distributed.LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster:
        monkeypatch.setattr(workers, "sleep", lambda _: cluster.scale(1))
        address = cluster.scheduler_address
        counts = aits.run_survey("fit", source, tmp_path / "a.parquet", scheduler=address)
    assert caplog.text.count(f"is waiting. Start one with `dask worker {address}") == 1
    assert counts.total() == len(aits.read_survey(source))


@pytest.mark.parametrize("is_joined", [False, True])
def test_a_worker_that_is_to_use_the_cpu_opens_nothing_else(is_joined, tmp_path, monkeypatch):
    """The workers inherit a list of platforms whose first raises an error if JAX opens it."""
    long_table(8).to_parquet(source := tmp_path / "in.parquet")
    expected = aits.fit(aits.read_survey(source))
    monkeypatch.setenv("JAX_PLATFORMS", "accelerator,cpu")
    run = partial(aits.run_survey, "fit", source, tmp_path / "a.parquet")
    if is_joined:
        with workers.local_cluster(1) as cluster, distributed.Client(cluster) as client:
            with pytest.raises(RuntimeError, match="accelerator"):
                run(scheduler=client)
            run(scheduler=client, device="cpu")
            monkeypatch.setattr(workers, "methods_digest", lambda: "of a later release")
            with pytest.raises(aits.InputError, match="a worker has another version"):
                run(scheduler=client, overwrite=True)
    else:
        run(workers=1)
    assert_same(aits.read_results(tmp_path / "a.parquet"), expected)
