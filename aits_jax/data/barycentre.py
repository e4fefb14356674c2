"""Times on Earth as the times at which the same light passes the Solar System's barycentre.

The ephemeris and the leap seconds are those of ERFA, the library behind astropy's `Time`. Calling
it directly needs no download. The observer is put at the Earth's centre, which is good to 0.02 s.
"""

from functools import lru_cache

import numpy as np
import pandas as pd

from aits_jax.data.arrays import MJD_EPOCH
from aits_jax.data.declaration import TAI, UTC

Sky = tuple[np.ndarray, np.ndarray]  # right ascension and declination, in degrees
CORRECTABLE = (UTC, TAI)
MJD_ZERO = 2_400_000.5
FIRST_MJD, LAST_MJD = 15_025, 88_065  # the ephemeris covers 1900 to 2100
NODE_DAYS = 2.0  # a parabola through the nearest node is then good to 1 ms
SUN_GRAVITY = 0.01720209895**2  # GM, in au and days
LIGHT_DAYS_PER_AU = 499.004783836 / 86400
TT_AFTER_TAI = 32.184  # seconds; TDB stays within 2 ms of TT


def on_sky(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    return (np.abs(ra) <= 360) & (np.abs(dec) <= 90)


def directions(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """Unit vectors, from degrees. NaN where these are no position on the sky."""
    starts, lengths = runs(ra, dec)  # an object's rows often repeat its position
    ra, dec = ra[starts], dec[starts]
    ra, dec = np.radians(np.where(on_sky(ra, dec), [ra, dec], np.nan))
    from_axis = np.cos(dec)
    vectors = np.stack([from_axis * np.cos(ra), from_axis * np.sin(ra), np.sin(dec)], axis=-1)
    return vectors.repeat(lengths, axis=0)


def runs(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row and the length of each stretch in which no column changes."""
    changes = np.ones(len(columns[0]), bool)
    changes[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    starts = np.flatnonzero(changes)
    return starts, np.diff(starts, append=len(changes))


def barycentric_shift(days: np.ndarray, system: str, towards: np.ndarray) -> np.ndarray:
    """What to add to each JD or MJD in a `CORRECTABLE` system to have barycentric TDB.

    It is NaN for a time that is neither, such as a JD with its first digits cut off.
    """
    mjd = np.where(days > MJD_ZERO, days - MJD_ZERO, days)
    dated = (mjd > FIRST_MJD) & (mjd < LAST_MJD)
    mjd = np.where(dated, mjd, FIRST_MJD)
    clock = (TT_AFTER_TAI + (_leap_seconds(mjd) if system == UTC else 0)) / 86400
    travel = _earth_along(towards, mjd + clock) * LIGHT_DAYS_PER_AU
    return np.where(dated, clock + travel, np.nan)


def _leap_seconds(mjd: np.ndarray) -> np.ndarray:
    import erfa  # type: ignore[import-untyped]

    table = erfa.leap_seconds.get()
    months = ((table["year"] - 1970) * 12 + table["month"] - 1).astype("datetime64[M]")
    starts = (months - MJD_EPOCH).astype(int)
    return np.r_[0, table["tai_utc"]][np.searchsorted(starts, mjd, side="right")]


def _earth_along(towards: np.ndarray, mjd: np.ndarray) -> np.ndarray:
    """How far the Earth lies from the barycentre in each direction, in au."""
    place, nodes = pd.factorize(np.round(mjd / NODE_DAYS).astype(int))
    nodes = nodes * NODE_DAYS
    motion = np.reshape(list(map(_motion, nodes)), (-1, 3, 3)).swapaxes(0, 1)
    position, velocity, pull = (np.einsum("ij,ij->i", k.take(place, 0), towards) for k in motion)
    step = mjd - nodes[place]
    return position + step * (velocity + step / 2 * pull)


@lru_cache(2**16)
def _motion(mjd: float) -> np.ndarray:
    """The Earth's position, velocity and acceleration."""
    import erfa

    from_sun, from_barycentre = erfa.epv00(MJD_ZERO, mjd)
    pull = -SUN_GRAVITY * from_sun["p"] / np.linalg.norm(from_sun["p"]) ** 3
    return np.array([from_barycentre["p"], from_barycentre["v"], pull])
