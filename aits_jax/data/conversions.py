"""An archive's numbers as the brightness of the star. Each function gives values and errors.

The error of a reference image is the same at every epoch, so it is left out of each point's.
"""

from typing import Any

import numpy as np

from aits_jax.data.arrays import as_floats, in_unit, unit_of
from aits_jax.data.table import Cells

MAG_PER_LOG_FLUX = 2.5 / np.log(10)
MICROJANSKY_ZERO_POINT = 23.9  # AB magnitudes
SAME_SOURCE = 1.4  # arcseconds; a reference source further away is a neighbour
OFTEN_FAINTER = 0.2  # of a curve's differences
NEGATIVE = ("f", "false", "0", "-1", "0.0", "-1.0", "negative")


def error_in_magnitudes(flux: Any, error: Any) -> np.ndarray:
    error, flux = in_unit("flux error", error, unit_of(flux)), as_floats("flux", flux)
    return MAG_PER_LOG_FLUX * error / _positive(flux)


def signed_flux(cells: Cells, mag: np.ndarray, error: np.ndarray, sign: str) -> tuple[Any, Any]:
    """From the magnitude of a difference, which has lost the difference's sign."""
    return _with_unit(*_difference(cells, mag, error, sign))


def total_magnitude(
    cells: Cells, mag: np.ndarray, error: np.ndarray, sign: str, reference: str, distance: str
) -> tuple[Any, Any]:
    """From the magnitude of a difference and that of the reference source."""
    flux, error = _difference(cells, mag, error, sign)
    is_measured = np.isfinite(flux)
    # Only a source that is in the reference image can often be fainter than that.
    is_inside = cells.share(flux < 0, is_measured) >= OFTEN_FAINTER
    total = _positive(flux + _reference_flux(cells, reference, distance, is_measured, is_inside))
    return MICROJANSKY_ZERO_POINT - 2.5 * np.log10(total), MAG_PER_LOG_FLUX * error / total


def calibrated_flux(
    cells: Cells, counts: np.ndarray, error: np.ndarray, zero: str, reference: str, distance: str
) -> tuple[Any, Any]:
    """From a difference in counts, each with its own zero point."""
    scale = _microjanskys(cells.floats(zero))
    counts = np.where(counts == -99999, np.nan, counts)
    flux = counts * scale + _reference_flux(cells, reference, distance, np.isfinite(counts))
    return _with_unit(flux, error * scale)


def _difference(cells: Cells, mag: np.ndarray, error: np.ndarray, sign: str) -> tuple[Any, Any]:
    places, words = cells.words(sign)
    flux = _microjanskys(mag)
    signs = np.where([word in NEGATIVE for word in words], -1, 1)[places]
    return signs * flux, flux * error / MAG_PER_LOG_FLUX


def _reference_flux(
    cells: Cells, reference: str, distance: str, is_measured: np.ndarray, is_inside: Any = False
) -> Any:
    """Zero for an object that is not in the reference image, such as a supernova."""
    if not reference:
        return 0.0
    flux = _microjanskys(cells.floats(reference))
    apart = cells.floats(distance) if distance else np.zeros(len(flux))
    # Decided for the whole curve: a faint detection's position scatters beyond the limit.
    is_own = np.isfinite(flux) & (apart >= 0) & (apart < SAME_SOURCE)
    return np.where((cells.share(is_own, is_measured) >= 0.5) | is_inside, flux, 0.0)


def _microjanskys(mag: np.ndarray) -> np.ndarray:
    """NaN for placeholders such as -999 and 100."""
    return 10 ** (0.4 * (MICROJANSKY_ZERO_POINT - np.where((mag > 0) & (mag < 90), mag, np.nan)))


def _positive(flux: np.ndarray) -> np.ndarray:
    return np.where(flux > 0, flux, np.nan)


def _with_unit(flux: np.ndarray, error: np.ndarray) -> tuple[Any, Any]:
    from astropy.units import uJy

    return flux * uJy, error * uJy
