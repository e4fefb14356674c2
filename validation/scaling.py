"""Time and memory on large surveys, and the gain from a second Dask worker (Linux).

python -m validation.scaling --only memory     (needs 15 GB in the temporary folder)
"""

import argparse
import multiprocessing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from validation import commands

POINTS = 200


def write_by_night(path, curves):
    """The worst order: every object appears once in each of `POINTS` row groups."""
    rng, writer = np.random.default_rng(0), None
    for night in range(POINTS):
        columns = {"id": rng.permutation(curves), "time": 5 * (night + rng.random(curves))}
        table = pa.table(columns | {"mag": rng.normal(16, 0.1, curves).round(3)})
        writer = writer or pq.ParquetWriter(path, table.schema)
        writer.write_table(table)
    writer.close()


def aits(verb, *arguments, **options):
    """Without jitter, whose cost validation.jitter measures."""
    return commands.aits(verb, *arguments, *["--no-jitter"] * (verb != "simulate"), **options)


def memory(folder):
    def show(name, *arguments, **options):
        cost = aits(*arguments, "--overwrite", **options)
        print(f"  {name:44}{cost.seconds:7.1f} s{cost.gigabytes:6.2f} GB", flush=True)

    source, output = folder / "in.parquet", folder / "out.parquet"
    for curves in (100_000, 1_000_000):
        print(f"{curves:,} curves of {POINTS} points")
        show("simulate", "simulate", "-n", curves, "--points", POINTS, "-o", source)
        show("fit, each object's rows together", "fit", source, "-o", output)
        show("analyze, stopped", "analyze", source, "-o", folder / f"{curves}.csv", stop_after=30)
        # In another process, since a child's peak memory starts from its parent's.
        writing = multiprocessing.Process(target=write_by_night, args=(source, curves))
        writing.start()
        writing.join()
        show("fit, rows scattered by night", "fit", source, "-o", output)


def workers(folder, curves=1000):
    source = folder / "in.parquet"
    aits("simulate", "-n", curves, "--period", 0.55, "--sigma", 0.02, "-o", source, "--overwrite")
    aits("analyze", source, "-o", folder / "warm.csv", stop_after=30)
    print(f"analyze, {curves} curves, start-up included")
    seconds = {}
    for count in (0, 1, 2):
        options = ["--workers", count] * (count > 0)
        seconds[count] = aits("analyze", source, "-o", folder / f"{count}.csv", *options).seconds
        print(f"  {count or 'no'} workers: {seconds[count]:.1f} s", flush=True)
    print(f"  two against one: {seconds[1] / seconds[2]:.2f}")
    first, *others = (pd.read_csv(folder / f"{count}.csv") for count in seconds)
    for other in others:
        print(f"  cells that differ from the first table's: {first.compare(other).T.to_string()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["memory", "workers"])
    only = parser.parse_args().only
    for part in (memory, workers):
        if only in (None, part.__name__):
            with TemporaryDirectory() as folder:
                part(Path(folder))


if __name__ == "__main__":
    main()
