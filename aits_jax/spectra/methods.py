"""The periodograms by name, with their options checked."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from aits_jax.data.arrays import as_count, as_positive
from aits_jax.data.points import Points, flag
from aits_jax.errors import InputError, choose
from aits_jax.spectra.ckp import CKP, check_sigma_t
from aits_jax.spectra.gls import GLS, LombScargle
from aits_jax.spectra.mhaov import HARMONICS, MHAOV, MOST_HARMONICS
from aits_jax.spectra.slotted import MOST_POINTS, SlottedSpectrum, correlation, correntropy
from aits_jax.spectra.strings import StringLength
from aits_jax.spectra.tiles import Spectrum

FEWEST_POINTS = 5
SLOTS_PER_PERIOD = 4  # in the shortest period, unless a slot is given


class Method(NamedTuple):
    """`spectrum` prepares a curve's times, values and errors, and takes these `options`."""

    name: str
    spectrum: Callable[..., Spectrum]
    options: tuple[str, ...] = ()
    harmonics: int = 4  # of the fit that refines a peak
    fewest: int = FEWEST_POINTS
    most: float = np.inf

    def screen(self, points: Points) -> np.ndarray:
        """Each curve's status."""
        status = points.screen(self.fewest)
        flag(status, points.counts > self.most, f"more than {self.most} points: use method 'ckp'")
        return status

    def prepare(self, curve: tuple[np.ndarray, ...], highest: float) -> Spectrum:
        """For frequencies up to `highest`."""
        if "slot" in self.options:
            return self.spectrum(*curve, slot=1 / (SLOTS_PER_PERIOD * (highest or 1)))
        return self.spectrum(*curve)


METHODS = {
    "ckp": Method("CKP", CKP, ("sigma_y", "sigma_t")),
    "gls": Method("GLS", GLS, harmonics=1),
    "ls": Method("Lomb-Scargle", LombScargle, harmonics=1),
    "mhaov": Method("MHAOV", MHAOV, ("harmonics",)),
    "string": Method("String length", StringLength),
    "correntropy": Method(
        "Slotted correntropy",
        partial(SlottedSpectrum, kind=correntropy),
        ("sigma_y", "slot"),
        most=MOST_POINTS,
    ),
    "correlation": Method(
        "Slotted correlation",
        partial(SlottedSpectrum, kind=correlation),
        ("slot",),
        most=MOST_POINTS,
    ),
}
CHECKS: dict[str, Callable[[Any, Any], Any]] = {
    "sigma_y": lambda value, unit: as_positive("sigma_y", value, unit),
    "sigma_t": lambda value, _: check_sigma_t(as_positive("sigma_t", value)),
    "slot": lambda value, _: as_positive("slot", value, "d"),
    "harmonics": lambda value, _: as_count("harmonics", value, 1, MOST_HARMONICS),
}


def refuse_foreign_options(name: str, own: tuple[str, ...], given: dict[str, Any]) -> None:
    for option, value in given.items():
        if value is not None and option not in own:
            takers = " and ".join(repr(k) for k, each in METHODS.items() if option in each.options)
            raise InputError(f"{option} is an option of method {takers}; {name!r} has none")


def find_method(name: str, unit: Any, **given: Any) -> Method:
    """The method with the given options bound; its `options` are then those left to default."""
    method = choose("method", name, METHODS)
    refuse_foreign_options(name, method.options, given)
    bound = {k: CHECKS[k](value, unit) for k, value in given.items() if value is not None}
    if "harmonics" in method.options:
        harmonics = bound.get("harmonics", HARMONICS)
        method = method._replace(harmonics=harmonics, fewest=2 * harmonics + 3)
    left = tuple(option for option in method.options if option not in bound)
    return method._replace(spectrum=partial(method.spectrum, **bound), options=left)
