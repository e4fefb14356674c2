"""Every archive that is recognised, in the order in which they are tried."""

from aits_jax.data.conversions import calibrated_flux, signed_flux, total_magnitude
from aits_jax.data.declaration import (
    BARYCENTRIC,
    BARYCENTRIC_TCB,
    BARYCENTRIC_TDB,
    HELIOCENTRIC,
    TAI,
    TCB,
    UNKNOWN,
    UTC,
    Archive,
    Cameras,
    Conversion,
    Value,
)
from aits_jax.data.quality import (
    Flag,
    above,
    any_bit,
    below,
    blank,
    limit_mark,
    matching,
    nonzero,
    undetected,
)

# lightkurve's `flux` is the one that the user has normalised, stitched or flattened.
SPACE_FLUXES = (
    Value("flux", "flux_err"),
    Value("PDCSAP_FLUX", "PDCSAP_FLUX_ERR"),
    Value("SAP_FLUX", "SAP_FLUX_ERR KSPSAP_FLUX_ERR DET_FLUX_ERR"),
)
# The two masks are lightkurve 2.6's defaults. The other bits only inform.
KEPLER_BITS, TESS_BITS = 1130799, 17087
KEPLER = Archive(
    "Kepler and K2, also from lightkurve",
    marks=("SAP_QUALITY",),
    header=r"^(TELESCOP|MISSION) = (Kepler|K2)\b",
    times={"TIME": BARYCENTRIC_TDB},
    values=SPACE_FLUXES,
    flags=(any_bit("SAP_QUALITY QUALITY", KEPLER_BITS),),
)
TESS = Archive(
    "TESS, also from lightkurve",
    marks=("PDCSAP_FLUX", "SAP_FLUX", "QUALITY CADENCENO", "QUALITY TIMECORR"),
    header=r"^(TELESCOP|MISSION) = TESS\b",
    times={"TIME": BARYCENTRIC_TDB},
    values=SPACE_FLUXES,
    flags=(any_bit("QUALITY SAP_QUALITY", TESS_BITS),),
)

ZTF_FORCED = Archive(
    "ZTF forced photometry",
    marks=("forcediffimflux",),
    times={"jd mjd": UTC},
    values=(
        Value(
            "forcediffimflux",
            "forcediffimfluxunc",
            conversions=(
                Conversion(
                    calibrated_flux,
                    "in microjanskys by {0}, plus the reference source's {1}",
                    ("zpdiff magzpsci",),
                    ("nearestrefmag magnr", "dnearestrefsrc distnr"),
                    is_flux=True,
                ),
            ),
        ),
    ),
    flags=(above("infobitssci", 2**25 - 1), above("scisigpix", 25), above("sciinpseeing", 4)),
    header_position=r"input R\.A\. = *(?P<ra>[\d.]+)(?s:.*)input Dec\. = *(?P<dec>[-+\d.]+)",
)
ZTF_ALERTS = Archive(
    "ZTF alerts, also from ALeRCE, ANTARES, Fink and Lasair",
    marks=("magpsf", "magpsf_corr", "unforced_mag", "ant_mag", "isdiffpos"),
    prefix=r"[a-z]:|candidate\.|lc_|ztf_",
    id="objectId oid",
    times={"jd mjd ant_mjd": UTC},
    values=(
        Value("magpsf_corr", "sigmapsf_corr_ext sigmapsf_corr", flags=(above("magpsf_corr", 99),)),
        Value("mag_corr", "e_mag_corr_ext e_mag_corr", flags=(above("mag_corr", 99),)),
        Value("ant_mag_corrected", "ant_magerr_corrected"),
        Value("dc_mag", "dc_sigmag"),
        Value(
            "magpsf unforced_mag ant_mag mag",
            "sigmapsf unforced_mag_error ant_magerr",
            conversions=(
                Conversion(
                    total_magnitude,
                    "added to {1} with the sign {0}",
                    ("isdiffpos", "magnr"),
                    ("distnr",),
                ),
                Conversion(
                    signed_flux,
                    "as a flux with the sign {0}",
                    ("isdiffpos unforced_mag_status",),
                    is_flux=True,
                ),
            ),
        ),
    ),
    band="fid filter ant_passband",
    flags=(
        matching("tag", "badquality|upperlim", "badquality or upperlim"),
        matching("unforced_mag_status", "limit", "limit"),
    ),
    position=("ra ant_ra meanra", "dec ant_dec meandec"),
    nest="^lc$|^prv_candidates$",
)
CATFLAGS = nonzero("catflags")
ZTF_RELEASES = Archive(
    "ZTF data releases",
    marks=("catflags", "filtercode", "hmjd", "clrcoeff", "objra objdec", "oid magerr ra dec"),
    id="objectid oid",
    times={"hjd hmjd": HELIOCENTRIC, "mjd": UTC},
    values=(Value("mag", "magerr"),),
    band="filtercode filterid",
    flags=CATFLAGS,
    joined_within=1.5,
)

RUBIN_PIXELS = "bad cr crCenter edge nodata saturated saturatedCenter suspect suspectCenter"
RUBIN = Archive(
    "Rubin forced and difference sources",
    marks=(
        *("midpointMjdTai", "expMidptMJD", "midPointTai", "diaObjectId"),
        *("psfDiffFlux", "psfFlux psfFlux_flag"),
    ),
    prefix="r:",
    id="objectId diaObjectId",
    times={"midpointMjdTai expMidptMJD midPointTai obsStartMJD": TAI},
    # Beside scienceFlux or totFlux, psfFlux or psFlux is measured on the difference image.
    values=(
        Value("scienceFlux totFlux", flags=nonzero("forced_PsfFlux_flag")),
        Value("psfFlux psFlux", flags=nonzero("psfFlux_flag")),
        Value("psfDiffFlux", flags=nonzero("psfDiffFlux_flag")),
    ),
    band="band filterName",
    flags=nonzero("invalidPsfFlag", *(f"pixelFlags_{kind}" for kind in RUBIN_PIXELS.split())),
    ignored="sourceId",
    nest="forced",
)
PAN_STARRS_BITS = 0x3C80  # saturated, a bad PSF, a defect or a cosmic ray
PAN_STARRS = Archive(
    "Pan-STARRS detections",
    marks=("psfQfPerfect", "obsTime psfFlux", "obsTime detectID"),
    id="objID",
    times={"obsTime": TAI},
    values=(Value("psfFlux", "psfFluxErr"),),
    band="filter filterID",
    flags=(below("psfQfPerfect", 0.9), any_bit("infoFlag", PAN_STARRS_BITS)),
)

GAIA_REJECTED = nonzero(
    "rejected_by_photometry", "rejected_by_variability", "variability_flag_reject"
)
GAIA_WIDE = Archive(
    "Gaia DR3, bands side by side",
    marks=("g_transit_time", "bp_obs_time", "rp_obs_time", "TimeG Gmag", "TimeG FG", "TimeBP"),
    id="source_id Source",
    times={"{}_transit_time {}_obs_time Time{}": BARYCENTRIC_TCB},
    values=(
        Value(
            "{}_transit_mag {}_mag",
            "{}_transit_mag_error {}_mag_error e_{}mag",
            ("{}_transit_flux {}_flux F{}", "{}_transit_flux_error {}_flux_error e_F{}"),
        ),
        Value("{}_transit_flux {}_flux F{}", is_flux=True),
    ),
    bands={"G": (), "BP": (), "RP": ()},
    flags=nonzero("variability_flag_{}_reject {}rVFlag", "photometry_flag_{}_reject"),
)
GAIA_LONG = Archive(
    "Gaia DR2 and DR3, a row for each band",
    marks=("transit_id", "rejected_by_photometry", "rejected_by_variability", "flux_over_error"),
    id="source_id",
    times={"time": BARYCENTRIC_TCB},
    values=(Value("mag", flux=("flux", "flux_error")),),
    flags=GAIA_REJECTED,
)
GAIA_ALERTS = Archive(
    "Gaia Science Alerts", marks=("averagemag",), times={"JD": TCB}, values=(Value("averagemag"),)
)

BAD_IMAGE = matching("Quality", "b", "B")
ASAS_SN = Archive(
    "ASAS-SN Sky Patrol 1 and 2",
    marks=("asas_sn_id", "Limit FWHM", "Limit Camera", "HJD Camera flux_err", "phot_filter"),
    id="asas_sn_id",
    times={"HJD": HELIOCENTRIC, "JD": UNKNOWN},
    values=(
        Value("mag", "mag_err mag_error", flags=(above("mag_err mag_error", 99),)),
        Value("flux", "flux_err flux_error", flags=(matching("flux", r"99\.990*", "99.99"),)),
    ),
    band="Filter phot_filter",
    band_by_camera=Cameras("Camera", "^b[a-h]$", ("V", "g")),
    flags=(BAD_IMAGE,),
)
AAVSO = Archive(
    "AAVSO downloads and searches",
    marks=("Observer_Code", "Validation_Flag", "HQuncertainty", "fainterthan", "auid"),
    id="Star_Name target auid",
    id_ignores_case=True,
    times={"JD": UTC, "HJD": HELIOCENTRIC},
    values=(Value("Magnitude mag", "Uncertainty uncert HQuncertainty"),),
    flags=(limit_mark("fainterthan"), matching("Validation_Flag val", "[td]", "T or D")),
)
ATLAS = Archive(
    "ATLAS forced photometry",
    marks=("uJy duJy", "mag5sig"),
    times={"MJD": UTC},
    # A negative flux is given a negative magnitude, so differences are best read as fluxes.
    values=(
        Value("m mag", "dm magerr", flags=(undetected("uJy", "duJy", 3),), least_share=0.75),
        Value("uJy", "duJy", is_flux=True),
    ),
    band="F",
    flags=(*nonzero("err"), above("duJy", 9999), below("mag5sig", 10)),
    ignored="err mag5sig",
)
CATALINA = Archive(
    "Catalina",
    marks=("MasterID", "Blend MJD"),
    id="InputID MasterID ID",
    times={"MJD": UTC},
    values=(Value("Mag", "Magerr"),),
)


def _wise_band(place: int) -> tuple[Flag, ...]:
    """These flags have a character for each band."""
    before, own = "." * place, "the band's character"
    return (
        matching("cc_flags", rf"{before}[a-z].*", f"with a letter as {own}"),
        matching("ph_qual", rf"{before}[ux].*", f"with U or X as {own}"),
        # Read as a number, NEOWISE's "01" has lost its zero.
        matching(
            "moon_masked", "1|.1(..)?" if place == 1 else rf"(?=..){before}1.*", f"with 1 as {own}"
        ),
    )


WISE = Archive(
    "WISE and NEOWISE",
    marks=("w1mpro", "w2mpro", "w1mpro_ep", "w2mpro_ep", "allwise_cntr", "cntr_mf"),
    id="cntr_01 cntr_mf source_id_mf allwise_cntr",
    times={"mjd": UTC},
    values=(
        Value(
            "{}mpro {}mpro_ep {}_mag",
            "{}sigmpro {}sigmpro_ep {}_mag_error",
            flags=(blank("{}sigmpro {}sigmpro_ep"),),  # the magnitude is then a limit
        ),
    ),
    bands={f"W{place + 1}": _wise_band(place) for place in range(4)},
    flags=(below("qual_frame", 1), below("qi_fact", 0.5), below("saa_sep", 0)),
    adopted_within=3.0,
    ignored="source_id",  # it names one detection
)

GRADE = matching("GRADE", "[cdf]", "C, D or F")
ASAS_3 = Archive(
    "ASAS-3",
    marks=("MAG_0 MER_0", "HJD GRADE"),
    times={"HJD": HELIOCENTRIC},
    flags=(GRADE,),
)
OGLE = Archive(
    "OGLE",
    header=r"^file = (.*OGLE-(LMC|SMC|BLG|GD|GAL|\d{4})-|phot\.dat)",
    times={"1": HELIOCENTRIC},
    has_more_columns=True,
)
MACHO = Archive(
    "MACHO, a file for each band",
    header=r"Field Tile Seq RA\(hour\)",
    times={"MJD": UNKNOWN},  # its documentation does not say whether these are corrected
)
MACHO_WIDE = Archive(
    "MACHO, bands side by side",
    marks=("seqn rmag", "dateobs rmag rerr"),
    times={"dateobs mjd": UNKNOWN},
    values=(Value("{}mag", "{}err"),),
    bands={"r": (), "b": ()},
)

ARCHIVES = (
    *(KEPLER, TESS, ZTF_FORCED, ZTF_ALERTS, ZTF_RELEASES, PAN_STARRS, RUBIN),
    *(GAIA_WIDE, GAIA_LONG, GAIA_ALERTS, ASAS_SN, AAVSO, ATLAS, CATALINA, WISE),
    *(ASAS_3, OGLE, MACHO, MACHO_WIDE),
)
LIMIT_MARKS = "is_ul ul upper_limit is_upper_limit is_limit limit_flag l_mag l_flux fainterthan"
# What holds for every table, after its archive's own declaration.
ANY_TABLE = Archive(
    "any table",
    id="id object_id objid oid source_id star_id target_id diaObjectId object star source target "
    "name object_name star_name source_name target_name",
    times={
        "time": "",
        "bjd": BARYCENTRIC,
        "bjd_tdb btjd bkjd": BARYCENTRIC_TDB,
        "hjd hmjd": HELIOCENTRIC,
        "mjd jd t obsmjd obstime mjd_obs epoch date datetime": "",
    },
    values=tuple(map(Value, ["mag", "magnitude", "psfmag", "m", "flux", "psfflux", "value", "y"])),
    band="band filter filtercode passband bandpass filterid filt flt fid f",
    flags=(*CATFLAGS, *GAIA_REJECTED, BAD_IMAGE, GRADE, *map(limit_mark, LIMIT_MARKS.split())),
)
