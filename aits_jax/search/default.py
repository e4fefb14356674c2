"""The default search: rank the candidates, then see whether red noise hid or faked the winner."""

from collections.abc import Callable, Sequence
from hashlib import blake2b

import numpy as np

from aits_jax.compute.devices import Machine
from aits_jax.search.candidates import fitted_candidates
from aits_jax.search.noise import red_parts
from aits_jax.search.peaks import apart
from aits_jax.search.ranker import N_ANSWERS, Ranking, rank
from aits_jax.search.scope import Search
from aits_jax.search.significance import (
    Trials,
    against_red_noise,
    log_fap,
    null_noise,
    whitened_peaks,
)

SIGNIFICANT = np.log(0.01)
MARGIN = 3.0  # in log evidence, by which a significant winner must be beaten
RED_SHARE = 0.2  # of the variance; more slow noise than this can mislead the ranker
RATIOS = np.unique([a / b for a in range(1, 13) for b in range(1, 5)] + [1 / 5, 1 / 6])

RankingStage = Callable[[Sequence[Search], Machine], list[Ranking]]


def first_rankings(searches: Sequence[Search], machine: Machine) -> list[Ranking]:
    """The costly half of the default search. It never heeds the size of the errors."""
    return _ranked([search.with_relative_errors() for search in searches], machine)


class SharedRankings(dict[bytes, Ranking]):
    """`first_rankings` for two stages that may search the same curves: it ranks each only once."""

    def __call__(self, searches: Sequence[Search], machine: Machine) -> list[Ranking]:
        keys = list(map(_fingerprint, searches))
        new = {key: each for key, each in zip(keys, searches, strict=True) if key not in self}
        if new:
            self.update(zip(new, first_rankings(list(new.values()), machine), strict=True))
        return [self[key] for key in keys]


def default_search(
    searches: Sequence[Search], rankings: list[Ranking], machine: Machine
) -> tuple[list[Ranking], list[float]]:
    """Each search's final answers, and its best log Bayes factor against red noise."""
    nulls = null_noise(searches, machine)
    hidden = whitened_peaks(searches, nulls, machine)
    picks = [np.r_[each.frequency[0], peaks] for each, peaks in zip(rankings, hidden, strict=True)]
    trials = against_red_noise(searches, picks, nulls, machine)
    winners = [_winner(*each) for each in zip(searches, trials, strict=True)]
    factors = [each.log_factor.max() for each in trials]
    answers = [_answer(*each) for each in zip(searches, rankings, trials, winners, strict=True)]

    again = [key for key, each in enumerate(trials) if _beneath_red_noise(each, winners[key])]
    if not again:
        return answers, factors
    residuals = [trials[key].residuals[winners[key]] for key in again]
    reds = red_parts(residuals, [trials[key].noises[winners[key]] for key in again], machine)
    originals = [searches[key] for key in again]
    cleaned = [
        search._replace(curve=search.curve.with_values(search.curve.value - red).standardised())
        for search, red in zip(originals, reds, strict=True)
    ]
    rankings = _ranked(cleaned, machine)
    picks = [each.frequency[:1] for each in rankings]
    retrials = against_red_noise(originals, picks, [nulls[key] for key in again], machine)
    for key, ranking, retrial in zip(again, rankings, retrials, strict=True):
        before, after = trials[key].log_factor[winners[key]], retrial.log_factor[0]
        # A sharp shape's evidence can trail that of the harmonic which gave it away.
        if after > (0.8 * before if winners[key] else before) - MARGIN:
            answers[key], factors[key] = ranking, max(factors[key], after)
    return answers, factors


def _fingerprint(search: Search) -> bytes:
    curve = search.curve
    return blake2b(
        np.r_[curve.time, curve.value, curve.error, curve.band, search[1:]].data
    ).digest()


def _ranked(searches: Sequence[Search], machine: Machine) -> list[Ranking]:
    folds = fitted_candidates(searches, machine)
    return [rank(*each) for each in zip(searches, folds, strict=True)]


def _winner(search: Search, trials: Trials) -> int:
    """The ranker's choice, which is trial 0, unless an unrelated frequency is more significant."""
    best = int(trials.log_factor.argmax())
    own, rival = trials.log_factor[[0, best]]
    mismatch = abs(trials.frequency[0] * RATIOS - trials.frequency[best]) * search.curve.span
    stands = log_fap(own) < SIGNIFICANT and (mismatch.min() < 1 or rival < own + MARGIN)
    return 0 if stands or mismatch.min() < 0.5 or log_fap(rival) > SIGNIFICANT else best


def _answer(search: Search, ranking: Ranking, trials: Trials, winner: int) -> Ranking:
    if winner:
        share = 1 - trials.residuals[winner].value.var() / search.curve.winsorised.value.var()
        front = trials.frequency[winner], trials.error[winner], max(share, 0), np.nan
        rows = np.column_stack([front, ranking])
        ranking = Ranking(*rows[:, apart(rows[0], 1 / search.curve.span, N_ANSWERS)])
    return ranking


def _beneath_red_noise(trials: Trials, winner: int) -> bool:
    noise = trials.noises[winner]
    slow = noise.tau * trials.frequency[winner] > 3 and noise.sigma**2 > RED_SHARE
    return log_fap(trials.log_factor[winner]) < SIGNIFICANT and (winner > 0 or slow)
