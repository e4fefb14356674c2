"""One simulated star, laid out as each archive delivers it, with the curve that it must give."""

from typing import NamedTuple

import numpy as np

RNG = np.random.default_rng(14)
SIZE = 48
ROW = np.arange(SIZE)
MJD = 58300 + np.sort(RNG.uniform(0, 700, SIZE))
JD = MJD + 2400000.5
MAG = 15 + 0.3 * np.sin(2 * np.pi * MJD / 0.5669)
ERR = RNG.uniform(0.01, 0.03, SIZE)
FLUX = 10 ** (0.4 * (23.9 - MAG))  # in microjanskys
FLUX_ERR = FLUX * ERR * np.log(10) / 2.5
BAD = ROW % 8 == 3  # every layout marks these rows in its own way
ODD = ROW % 16 == 3  # half of them, for a layout with two marks

REFERENCE_MAG = 15.05
DIFFERENCE = FLUX - 10 ** (0.4 * (23.9 - REFERENCE_MAG))
DIFFERENCE_MAG = 23.9 - 2.5 * np.log10(abs(DIFFERENCE))
DIFFERENCE_ERR = ERR * FLUX / abs(DIFFERENCE)
ZERO_POINT = RNG.uniform(25.5, 26.5, SIZE)
COUNTS_PER_FLUX = 10 ** (0.4 * (ZERO_POINT - 23.9))


class Layout(NamedTuple):
    columns: dict
    system: str
    time: np.ndarray = MJD
    values: np.ndarray = MAG
    errors: np.ndarray | None = ERR
    id: object = "star"  # the file's name
    bands: tuple = ("",)


def unless_bad(good, bad):
    return np.where(BAD, bad, good)


def fluxes(columns, system, time=MJD, **more):
    return Layout(columns, system, time, FLUX, FLUX_ERR, **more)


def gaia_band(name, time):
    return {
        f"{name}_flux": FLUX,
        f"{name}_flux_error": FLUX_ERR,
        f"{name}_mag": MAG,
        time: MJD - 55197,
        f"variability_flag_{name.removesuffix('_transit')}_reject": BAD,
    }


SPACE = {"TIME": MJD - 57000, "CADENCENO": ROW, "SAP_FLUX": 2 * FLUX, "SAP_FLUX_ERR": ERR}
SPACE |= {"PDCSAP_FLUX": FLUX, "PDCSAP_FLUX_ERR": FLUX_ERR}
ALERT = {"objectId": "ZTF18aaa", "jd": JD, "fid": 2, "sigmapsf": DIFFERENCE_ERR}
ALERT |= {"magpsf": unless_bad(DIFFERENCE_MAG, np.nan)}
TDB, UTC, TAI = "barycentric TDB", "uncorrected UTC", "uncorrected TAI"

LAYOUTS = {
    "kepler": fluxes(SPACE | {"SAP_QUALITY": unless_bad(131072 + 128, 32)}, TDB, MJD - 57000),
    "tess": fluxes(SPACE | {"QUALITY": unless_bad(8192 + 1024, 128)}, TDB, MJD - 57000),
    "lightkurve": fluxes(
        {"time": MJD, "flux": unless_bad(FLUX, np.nan), "flux_err": FLUX_ERR}
        | {"pdcsap_flux": FLUX * (1 + ROW // 24), "pdcsap_flux_err": ERR},
        TDB,
    ),
    "sky patrol 1": Layout(
        {"HJD": JD, "Camera": "bb", "FWHM": 2.0, "Limit": 17.0, "Filter": "V"}
        | {"mag": unless_bad(MAG, 17), "mag_err": unless_bad(ERR, 99.99)}
        | {"flux": FLUX, "flux_err": FLUX_ERR},
        "heliocentric",
        JD,
        bands=("V",),
    ),
    "sky patrol 2": Layout(
        {"asas_sn_id": 111, "jd": JD, "flux": FLUX, "flux_err": FLUX_ERR, "mag": MAG}
        | {"mag_err": np.where(ODD, 99.999, ERR), "quality": np.where(BAD & ~ODD, "B", "G")}
        | {"camera": np.where(ROW % 2, "bA", "bq")},
        "unknown",
        JD,
        id=111,
        bands=("g",),
    ),
    "ztf release": Layout(
        {"oid": 686103400067717, "hjd": JD + 0.003, "mjd": MJD, "mag": MAG, "magerr": ERR}
        | {"catflags": unless_bad(0, 32768), "filtercode": "zg", "ra": 150.0, "dec": 2.0},
        "heliocentric",
        JD + 0.003,
        id=686103400067717,
        bands=("zg",),
    ),
    "ztf alerts": Layout(
        ALERT | {"isdiffpos": np.where(DIFFERENCE > 0, "t", "f"), "magnr": REFERENCE_MAG},
        UTC,
        JD,
        id="ZTF18aaa",
        bands=("2",),
    ),
    "ztf alerts without a reference": Layout(
        ALERT | {"isdiffpos": np.sign(DIFFERENCE).astype(int)},
        UTC,
        JD,
        DIFFERENCE,
        FLUX_ERR,
        "ZTF18aaa",
        ("2",),
    ),
    "alerce": Layout(
        {"oid": "ZTF18aaa", "mjd": MJD, "fid": 1, "isdiffpos": 1, "mag": DIFFERENCE_MAG}
        | {"e_mag": DIFFERENCE_ERR, "mag_corr": unless_bad(MAG, 100), "e_mag_corr_ext": ERR},
        UTC,
        id="ZTF18aaa",
        bands=("1",),
    ),
    "ztf forced": fluxes(
        {"filter": "ZTF_r", "infobitssci": np.where(ODD, 2**25, 0), "zpdiff": ZERO_POINT, "jd": JD}
        | {"forcediffimflux": np.where(BAD & ~ODD, -99999, DIFFERENCE * COUNTS_PER_FLUX)}
        | {"forcediffimfluxunc": FLUX_ERR * COUNTS_PER_FLUX, "procstatus": "57,61"}
        | {"nearestrefmag": REFERENCE_MAG, "dnearestrefsrc": 0.2},
        UTC,
        JD,
        bands=("ZTF_r",),
    ),
    "aavso download": Layout(
        {"JD": JD, "Magnitude": np.where(ODD, "<16.0", MAG.astype(str)), "Uncertainty": ERR}
        | {"Band": "V", "Observer_Code": np.where(ROW % 3, "AAA", "BBB")}
        | {"Validation_Flag": np.where(BAD & ~ODD, "T", "Z"), "HJD": np.where(ROW < 9, JD, np.nan)}
        | {"Star_Name": np.where(ROW % 2, "SS CYG", "SS Cyg")},
        UTC,
        JD,
        id="SS CYG",
        bands=("V",),
    ),
    "aavso search": Layout(
        {"target": "R LEO", "auid": "000-BBQ-798", "jd": JD, "mag": MAG, "fainterthan": BAD}
        | {"uncertainty": np.where(ROW < 3, ERR, np.nan), "band": "Visual"},
        UTC,
        JD,
        errors=None,
        id="R LEO",
        bands=("Visual",),
    ),
    "gaia long": Layout(
        {"source_id": 2305880053307403009, "transit_id": ROW, "band": "G", "time": MJD - 55197}
        | {"mag": MAG, "flux": FLUX, "flux_error": FLUX_ERR, "rejected_by_variability": BAD},
        "barycentric TCB",
        MJD - 55197,
        id=2305880053307403009,
        bands=("G",),
    ),
    "gaia wide": Layout(
        {"source_id": 2305880053307403009, "transit_id": ROW}
        | gaia_band("g_transit", "g_transit_time")
        | gaia_band("bp", "bp_obs_time")
        | gaia_band("rp", "rp_obs_time"),
        "barycentric TCB",
        MJD - 55197,
        id=2305880053307403009,
        bands=("G", "BP", "RP"),
    ),
    "gaia alerts": Layout(
        {
            "Date": "2018-07-01 00:00:00",
            "JD": JD,
            "averagemag": unless_bad(MAG.astype(str), "untrusted"),
        },
        "TCB",
        JD,
        errors=None,
    ),
    "rubin forced": fluxes(
        {"objectId": 600000000000000001, "band": "i", "psfFlux": FLUX, "psfFluxErr": FLUX_ERR}
        | {"psfDiffFlux": DIFFERENCE, "psfDiffFluxErr": ERR, "expMidptMJD": MJD}
        | {"psfFlux_flag": ODD, "pixelFlags_cr": BAD & ~ODD},
        TAI,
        id=600000000000000001,
        bands=("i",),
    ),
    "rubin differences": fluxes(
        {"diaSourceId": ROW, "diaObjectId": 7, "band": "r", "midpointMjdTai": MJD}
        | {"psfFlux": DIFFERENCE, "psfFluxErr": ERR, "pixelFlags_saturated": BAD}
        | {"scienceFlux": FLUX, "scienceFluxErr": FLUX_ERR},
        TAI,
        id=7,
        bands=("r",),
    ),
    "pan-starrs": fluxes(
        {"objID": 110001500000001234, "detectID": ROW, "filterID": 3, "obsTime": MJD}
        | {"psfFlux": FLUX, "psfFluxErr": FLUX_ERR, "psfQfPerfect": unless_bad(0.998, 0.6)},
        TAI,
        id=110001500000001234,
        bands=("3",),
    ),
    "catalina": Layout(
        {"ID": ROW, "MasterID": 1140046004742, "Mag": unless_bad(MAG, np.nan), "Magerr": ERR}
        | {"MJD": MJD, "Blend": 0},
        UTC,
        id=1140046004742,
    ),
    "neowise": Layout(
        {"w1mpro": MAG, "w1sigmpro": ERR, "w2mpro": MAG, "w2sigmpro": unless_bad(ERR, np.nan)}
        | {"cc_flags": np.where(ODD, "H000", "0000"), "qual_frame": np.where(BAD & ~ODD, 0, 10)}
        | {"source_id": [f"4{k}a-01" for k in ROW], "mjd": MJD},
        UTC,
        bands=("W1", "W2"),
    ),
    "atlas": Layout(
        {"MJD": MJD, "m": MAG, "dm": ERR, "uJy": FLUX, "duJy": FLUX_ERR, "F": "o", "err": BAD * 1},
        UTC,
        bands=("o",),
    ),
    "atlas differences": Layout(
        {"MJD": MJD, "m": np.sign(DIFFERENCE) * DIFFERENCE_MAG, "dm": DIFFERENCE_ERR, "F": "c"}
        | {"uJy": DIFFERENCE, "duJy": FLUX_ERR, "err": BAD * 1},
        UTC,
        values=DIFFERENCE,
        errors=FLUX_ERR,
        bands=("c",),
    ),
    "asas-3": Layout(
        {"HJD": MJD - 5e4, "MAG_2": MAG, "MAG_0": MAG + 1, "MER_2": ERR, "MER_0": 2 * ERR}
        | {"GRADE": unless_bad("A", "D"), "FRAME": ROW},
        "heliocentric",
        MJD - 5e4,
    ),
    "macho": Layout(
        {"field": 1, "tile": 3444, "seqn": 614, "dateobs": MJD}
        | {"rmag": unless_bad(MAG, -99), "rerr": ERR, "bmag": unless_bad(MAG, -99), "berr": ERR},
        "unknown",
        bands=("r", "b"),
    ),
}
