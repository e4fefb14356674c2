"""The example series of the Python package `iar` 1.2.9 (MIT; see series/README.md)."""

from pathlib import Path

import numpy as np

from aits_jax.data.curve import LightCurve
from aits_jax.errors import choose

FILES = {path.stem: path for path in sorted((Path(__file__).parent / "series").glob("*.csv"))}


def published_columns(name: str) -> np.ndarray:
    """A series as its file has it, with named columns."""
    return np.genfromtxt(FILES[name], delimiter=",", names=True)


def example(name: str = "clcep") -> LightCurve:
    """A bundled curve: agn, clcep, cvnovag, cvnovar, dmcep, dscut, eb or Planets."""
    path = choose("name", name, FILES)
    time, *rest = np.transpose(published_columns(path.stem).tolist())
    days = time / 24 if path.stem == "Planets" else time  # published in hours
    return LightCurve(days, *rest, id=path.stem, is_flux=path.stem in ("agn", "Planets"))
