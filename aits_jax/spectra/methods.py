"""The periodograms by name, with their options checked."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from aits_jax.data.arrays import as_positive
from aits_jax.errors import InputError, choose
from aits_jax.spectra.ckp import CKP, check_sigma_t
from aits_jax.spectra.gls import GLS
from aits_jax.spectra.tiles import Spectrum

# Prepares a curve's times, values and errors.
Method = Callable[[np.ndarray, np.ndarray, np.ndarray], Spectrum]

FEWEST_POINTS = 5


def find_method(name: str, sigma_y: Any, sigma_t: Any, unit: Any) -> Method:
    if choose("method", name, {"ckp": CKP, "gls": GLS}) is GLS:
        if sigma_y is not None or sigma_t is not None:
            raise InputError("sigma_y and sigma_t are kernel sizes of method 'ckp'; 'gls' has none")
        return GLS
    return partial(
        CKP,
        sigma_y=None if sigma_y is None else as_positive("sigma_y", sigma_y, unit),
        sigma_t=None if sigma_t is None else check_sigma_t(as_positive("sigma_t", sigma_t)),
    )
