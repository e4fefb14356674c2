"""The thesis' R package AITS (`iAR` 0.1.0) in Python. A dot in a name becomes an underscore.

The data sets `clcep`, `eb`, `dscut`, `dmcep`, `agn`, `Planets`, `cvnovag` and `cvnovar` are data
frames. No R is needed; `aits_jax.compat.bridge` calls the original through rpy2.
"""

from typing import Any

import pandas as pd

from aits_jax.compat.diagnostics import CIAR_Test, IAR_Test, IAR_Test2
from aits_jax.compat.filtering import BIAR_fit, CIAR_fit, CIAR_forecast
from aits_jax.compat.fits import (
    BIAR_kalman,
    CIAR_kalman,
    IAR_gamma,
    IAR_kalman,
    IAR_loglik,
    IAR_t,
)
from aits_jax.compat.objectives import (
    BIAR_phi_kalman,
    CIAR_phi_kalman,
    IAR_phi_gamma,
    IAR_phi_kalman,
    IAR_phi_loglik,
    IAR_phi_t,
)
from aits_jax.compat.results import RList
from aits_jax.compat.simulators import (
    BIAR_sample,
    CIAR_sample,
    IAR_sample,
    IARg_sample,
    IARt_sample,
    gentime,
    set_seed,
)
from aits_jax.compat.utilities import foldlc, harmonicfit
from aits_jax.data.examples import FILES as _FILES
from aits_jax.data.examples import published_columns as _read

__all__ = [
    "BIAR_fit",
    "BIAR_kalman",
    "BIAR_phi_kalman",
    "BIAR_sample",
    "CIAR_Test",
    "CIAR_fit",
    "CIAR_forecast",
    "CIAR_kalman",
    "CIAR_phi_kalman",
    "CIAR_sample",
    "IAR_Test",
    "IAR_Test2",
    "IAR_gamma",
    "IAR_kalman",
    "IAR_loglik",
    "IAR_phi_gamma",
    "IAR_phi_kalman",
    "IAR_phi_loglik",
    "IAR_phi_t",
    "IAR_sample",
    "IAR_t",
    "IARg_sample",
    "IARt_sample",
    "RList",
    "foldlc",
    "gentime",
    "harmonicfit",
    "set_seed",
]
__all__.extend(_FILES)


def __getattr__(name: str) -> Any:
    """A data set, read afresh so that one caller's edits do not reach the next."""
    if name not in _FILES:
        raise AttributeError(f"module 'aits_jax.compat' has no attribute {name!r}")
    return pd.DataFrame(_read(name))


def __dir__() -> list[str]:
    return sorted(__all__)
