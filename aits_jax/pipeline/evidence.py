"""How far a row's numbers can be trusted: the judgements that sentences and pages share."""

import re
from collections.abc import Container

import numpy as np
import pandas as pd

from aits_jax.data.curve import LightCurve

LEVEL = 0.01  # of the residuals' tests
WEAK_LEVEL = 0.05
CIAR_PARAMETERS = 5  # with its mean and jitter
NO_PERIOD = "non-periodic"  # the shipped classifiers' label
# Columns that describe the best candidate period, or the harmonic fit at it.
OF_A_PERIOD = re.compile(
    r"(period|frequency|power|amplitude|phase|mean|slope|time_of_maximum|(r|phi)[23]1)(_err|_\d+)*"
    r"|probability|spurious|r2|rms|epoch|shrunk"
)


def scatters_less_than_errors(curve: LightCurve) -> bool:
    """A fit then has no variance left for a process, though a test of shuffles may find one."""
    return bool(curve.points.mag.var() < np.mean(curve.points.magerr**2))


def is_gain_beyond_chance(gain: float, time: np.ndarray, max_frequency: float) -> bool:
    """Whether CIAR's gain in log-likelihood over IAR passes `LEVEL`, without any simulation.

    Noise gives one frequency such a gain with a chance of about exp(-gain), and more often where
    few points are to spare. CIAR tries span * max_frequency of them, which BIC would not count.
    """
    n_frequencies = 1 + np.ptp(time) * max_frequency
    share_to_spare = 1 - CIAR_PARAMETERS / len(time)
    return bool(max(gain, 0) * share_to_spare > np.log(n_frequencies / LEVEL))


def has_period(table: pd.DataFrame) -> pd.Series:
    """For a table of `analyze`, or of `classify`, which has only its label to go by."""
    return (
        table.periodic if "periodic" in table else (table.label != NO_PERIOD) & (table.period > 0)
    )


def without_false_periods(table: pd.DataFrame, kept: Container[str] = ()) -> pd.DataFrame:
    """For showing. An object that is not periodic has gaps in place of its best candidate."""
    names = [name for name in table if OF_A_PERIOD.fullmatch(name) and name not in kept]
    is_shown = has_period(table)
    return table.assign(**{name: table[name].where(is_shown) for name in names})
