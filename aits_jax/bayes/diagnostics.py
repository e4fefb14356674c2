"""Rank-normalised R-hat and effective sample sizes (Vehtari et al. 2021), for many curves."""

from functools import lru_cache

import numpy as np
from scipy import fft, special

from aits_jax.bayes.chains import JUMPS

LARGEST_R_HAT = 1.01
FEWEST_EFFECTIVE_PER_CHAIN = 100
LARGEST_DIVERGENT_SHARE = 0.01 / JUMPS  # of draws: each Hamiltonian step gives that many


def convergence(draws: np.ndarray) -> dict[str, np.ndarray]:
    """`r_hat`, `ess_bulk` and `ess_tail` of draws [..., chain, draw]."""
    half = draws.shape[-1] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=-2)
    low, median, high = np.quantile(draws, [0.05, 0.5, 0.95], axis=(-2, -1), keepdims=True)
    scores = _normal_scores(split)
    with np.errstate(invalid="ignore", divide="ignore"):  # chains that never moved
        return {
            "r_hat": np.maximum(_r_hat(scores), _r_hat(_normal_scores(np.abs(split - median)))),
            "ess_bulk": _effective_size(scores),
            "ess_tail": np.minimum(_effective_size(split <= low), _effective_size(split <= high)),
        }


def verdict(row: dict[str, float], chains: int, draws: int) -> str:
    """Empty if the chains pass. The reasons hold no figures, so that a table's can be counted."""
    effective = np.min([row["ess_bulk"], row["ess_tail"]])
    failures = {
        f"R-hat above {LARGEST_R_HAT}": not row["r_hat"] <= LARGEST_R_HAT,
        "too few effective draws": not effective >= FEWEST_EFFECTIVE_PER_CHAIN * chains,
        "divergent steps": row["divergences"] > LARGEST_DIVERGENT_SHARE * chains * draws,
    }
    return ", ".join(reason for reason, failed in failures.items() if failed)


@lru_cache(maxsize=4)
def _score_of_twice_the_rank(count: int) -> np.ndarray:
    return special.ndtri((np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4))


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    """Ties get their average rank. This is several times quicker than SciPy's `rankdata`."""
    flat = draws.reshape(-1, draws.shape[-2] * draws.shape[-1])
    scores, table = np.empty(flat.shape), _score_of_twice_the_rank(flat.shape[1])
    for row, values in zip(scores, flat, strict=True):
        order = values.argsort()
        edges = np.flatnonzero(np.diff(values[order], prepend=np.nan, append=np.nan))
        row[order] = np.repeat(table[edges[:-1] + edges[1:] - 1], np.diff(edges))
    return scores.reshape(draws.shape)


def _variances(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance within chains, and the estimate that allows for their differing."""
    within = chains.var(-1, ddof=1).mean(-1)
    return within, within * (1 - 1 / chains.shape[-1]) + chains.mean(-1).var(-1, ddof=1)


def _r_hat(chains: np.ndarray) -> np.ndarray:
    within, total = _variances(chains)
    return np.sqrt(total / within)


def _effective_size(chains: np.ndarray) -> np.ndarray:
    """By Geyer's initial monotone sequence."""
    chains, length = chains.astype(np.float32), chains.shape[-1]
    padded = fft.next_fast_len(2 * length)
    spectrum = fft.rfft(chains - chains.mean(-1, keepdims=True), padded)
    covariance = fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(-2), padded) / length
    within, total = _variances(chains)
    correlation = 1 - (within[..., None] - covariance[..., : length // 2 * 2]) / total[..., None]
    correlation[..., 0] = 1
    pairs = np.minimum.accumulate(correlation[..., ::2] + correlation[..., 1::2], axis=-1)
    count = length * chains.shape[-2]
    time = np.maximum(2 * np.maximum(pairs, 0).sum(-1) - 1, 1 / np.log10(count))
    return (count / time).astype(np.float64)
