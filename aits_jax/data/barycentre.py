"""Times on Earth as the times at which the same light passes the Solar System's barycentre.

The ephemeris and the leap seconds are those of ERFA, the library behind astropy's `Time`. Calling
it directly needs no download. The observer is put at the Earth's centre, which is good to 0.02 s.
"""

from functools import lru_cache

import numpy as np
import pandas as pd

from aits_jax.data.arrays import MJD_EPOCH

MJD_ZERO = 2_400_000.5
FIRST_MJD, LAST_MJD = 15_025, 88_065  # the ephemeris covers 1900 to 2100
NODE_DAYS = 2.0  # a parabola through the nearest node is then good to 1 ms
SUN_GRAVITY = 0.01720209895**2  # GM, in au and days
LIGHT_DAYS_PER_AU = 499.004783836 / 86400
TT_AFTER_TAI = 32.184  # seconds; TDB stays within 2 ms of TT


def directions(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """Unit vectors, from degrees. NaN where these are no position on the sky."""
    valid = (np.abs(ra) <= 360) & (np.abs(dec) <= 90)
    ra, dec = np.radians(np.where(valid, [ra, dec], np.nan))
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=-1)


def barycentric_shift(days: np.ndarray, scale: str, towards: np.ndarray) -> np.ndarray:
    """What to add to each JD or MJD in `scale`, "UTC" or "TAI", to have barycentric TDB.

    It is NaN for a time that is neither, such as a JD with its first digits cut off.
    """
    mjd = np.where(days > MJD_ZERO, days - MJD_ZERO, days)
    dated = (mjd > FIRST_MJD) & (mjd < LAST_MJD)
    mjd = np.where(dated, mjd, FIRST_MJD)
    clock = (TT_AFTER_TAI + (_leap_seconds(mjd) if scale == "UTC" else 0)) / 86400
    travel = np.einsum("ij,ij->i", _earth(mjd + clock), towards) * LIGHT_DAYS_PER_AU
    return np.where(dated, clock + travel, np.nan)


def _leap_seconds(mjd: np.ndarray) -> np.ndarray:
    import erfa  # type: ignore[import-untyped]

    table = erfa.leap_seconds.get()
    months = np.datetime64("1970-01") + (table["year"] - 1970) * 12 + table["month"] - 1
    starts = (months - MJD_EPOCH).astype(int)
    return np.r_[0, table["tai_utc"]][np.searchsorted(starts, mjd, side="right")]


def _earth(mjd: np.ndarray) -> np.ndarray:
    """The Earth's barycentric position, in au."""
    place, nodes = pd.factorize(np.round(mjd / NODE_DAYS) * NODE_DAYS)
    position, velocity, pull = np.reshape(list(map(_motion, nodes)), (-1, 3, 3)).swapaxes(0, 1)
    step = (mjd - nodes[place])[:, None]
    return position[place] + step * (velocity[place] + step / 2 * pull[place])


@lru_cache(2**16)
def _motion(mjd: float) -> np.ndarray:
    """The Earth's position, velocity and acceleration."""
    import erfa

    from_sun, from_barycentre = erfa.epv00(MJD_ZERO, mjd)
    pull = -SUN_GRAVITY * from_sun["p"] / np.linalg.norm(from_sun["p"]) ** 3
    return np.array([from_barycentre["p"], from_barycentre["v"], pull])
