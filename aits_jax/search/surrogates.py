"""The false-alarm probability from block-bootstrap surrogates, which assumes no model of noise."""

import numpy as np

from aits_jax.compute.devices import Machine
from aits_jax.search.pooling import Pooled
from aits_jax.search.scope import Search
from aits_jax.search.significance import against_white_noise, white_noise, whitened_peaks

FEWEST_BLOCKS = 10
TAIL = 0.1  # the share of surrogates above which an exponential replaces the count
POINTS_AT_ONCE = 2**18


def block_starts(time: np.ndarray, block: float) -> np.ndarray:
    """The first point of each block. A block lasts less than `block` days from that point."""
    following, starts = np.searchsorted(time, time + block).tolist(), [0]
    while following[starts[-1]] < len(time):
        starts.append(max(following[starts[-1]], starts[-1] + 1))
    return np.array(starts)


def surrogate(curve: Pooled, block: float, rng: np.random.Generator) -> Pooled:
    """The blocks in a random order, each keeping its inner spacing, at the blocks' own dates."""
    starts = block_starts(curve.time, block)
    shift = rng.permutation(curve.time[starts]) - curve.time[starts]
    time = curve.time + np.repeat(shift, np.diff(starts, append=len(curve.time)))
    order = np.argsort(time, kind="stable")
    centred = time[order] - (time.min() + time.max()) / 2
    return Pooled(centred, curve.value[order], curve.error[order], curve.band[order])


def bootstrap_log_fap(
    search: Search, block: float, draws: int, seed: int, machine: Machine
) -> float:
    """The same quick search is made of the curve and of each surrogate."""
    rng, factors = np.random.default_rng(seed), []
    at_once = max(POINTS_AT_ONCE // len(search.curve.time), 1)
    for start in range(0, draws + 1, at_once):
        batch = [
            search._replace(curve=surrogate(search.curve, block, rng)) if draw else search
            for draw in range(start, min(start + at_once, draws + 1))
        ]
        peaks = whitened_peaks(batch, [white_noise(each.curve) for each in batch], machine)
        factors += against_white_noise(batch, peaks, machine)
    observed, null = factors[0], np.sort(factors[1:])
    in_tail = int(TAIL * draws)
    threshold = null[-in_tail - 1]
    if observed <= threshold:
        return float(np.log((1 + (null >= observed).sum()) / (draws + 1)))
    # The tail's scale is itself uncertain; averaging over it turns the exponential into a power.
    excess = (null[-in_tail:] - threshold).sum() + 1e-9
    share = (in_tail + 1) / (draws + 1)
    return float(np.log(share) - in_tail * np.log1p((observed - threshold) / excess))
