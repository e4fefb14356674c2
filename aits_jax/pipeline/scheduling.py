"""A feed cut into partitions of a few seconds' work, with enough under way for the workers."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from aits_jax.compute.batching import MANY_CURVES
from aits_jax.data.reading import Source
from aits_jax.pipeline.feeds import Feed
from aits_jax.pipeline.partition import Job
from aits_jax.pipeline.workers import Workers

PARTITION_SECONDS = 3.0  # what a kill loses is a few of these
FIRST_LOAD = 4000
GROUP_LOAD = 200  # in points: what an object costs however short it is


def results_in_order(
    job: Job, feed: Feed, source: Source, wanted: range, pool: Workers
) -> Iterator[tuple[pd.DataFrame, range]]:
    """Each partition's table, and which of the `wanted` groups it covers."""
    running: deque[tuple[Any, range, int]] = deque()
    budget = FIRST_LOAD

    def collected() -> tuple[pd.DataFrame, range]:
        nonlocal budget
        future, groups, load = running.popleft()
        table, seconds = pool.result(future)
        budget = max(int(min(8 * budget, load * PARTITION_SECONDS / seconds)), budget // 4)
        return table, groups

    left = wanted
    for rows, offsets in feed.blocks(wanted.start):
        offsets = offsets[: len(left) + 1]
        loads, start = offsets + GROUP_LOAD * np.arange(len(offsets)), 0
        while start < len(offsets) - 1:
            room = pool.room()
            while len(running) >= room:
                yield collected()
            stop = min(int(np.searchsorted(loads, loads[start] + budget)), len(offsets) - 1)
            # Partitions shrink towards the end, so that the workers finish together.
            stop = min(stop, start + max(len(left) // room, MANY_CURVES))
            future = pool.submit(job, rows[offsets[start] : offsets[stop]], source.unit)
            running.append((future, left[: stop - start], loads[stop] - loads[start]))
            start, left = stop, left[stop - start :]
        if not left:
            break
    while running:
        yield collected()
