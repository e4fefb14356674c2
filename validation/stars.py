"""Labelled curves for the shipped classifiers: real ones, and real shapes on other cadences."""

from typing import NamedTuple

import numpy as np

import aits_jax as aits
from validation import signals
from validation.catalogues import catalogue
from validation.signals import log_uniform

NONE = "non-periodic"
CLASSES = {
    "RRab": ["RRab", "Blazhko"],
    "RRc/RRd": ["RRc", "RRd"],
    "Cepheid": ["ACEP", "T2CEP", "CEP_F", "CEP_1O", "CEP_1O/2O", "CEP_F/1O"],
    "delta Scuti": ["DSCT"],
    "eclipsing binary": ["EA", "EW_EB"],
    "long-period": ["LPV"],
    "other periodic": ["ROT"],
    NONE: ["QSO", "AGN"],
}
CLASS_OF = {label: name for name, labels in CLASSES.items() for label in labels}
# Of the simulated curves, in the order of CLASSES.
MIX = [0.24, 0.1, 0.1, 0.05, 0.19, 0.05, 0.11, 0.16]
# Amplitude in Ks over that in V.
KS_GAIN = {"RRc/RRd": 0.28, "Cepheid": 0.45, "delta Scuti": 0.3, "long-period": 0.3}


class Star(NamedTuple):
    label: str
    origin: str  # curves made from one star share this, and so a fold
    curve: tuple
    period: float


class Shape(NamedTuple):
    origin: str
    period: float
    at: object  # magnitudes from phases


def real_stars(data, held_out):
    sets = [
        ("crts_south", None),
        ("ogle4_lmc_cep", None),
        ("mc_qso_be", ["QSO"]),
        ("agn_burke21", None),
    ]
    for name, labels in sets:
        survey, objects = catalogue(data, name, held_out, labels)
        rows = objects.loc[survey.ids]
        for curve, label, period in zip(survey, rows.label, rows.period, strict=True):
            if len(curve) >= 20 and curve.span < 1e4 and 5 < np.median(curve.mag) < 25:
                yield Star(CLASS_OF[label], f"{name} {curve.id}", curve.points.curve(0), period)


def shape_of(origin, columns, period, harmonics, least_r2):
    curve = aits.LightCurve(*columns)
    fit = aits.harmonic_fit(curve, 1 / period, harmonics, trend=False)
    if fit.r2 > least_r2 and fit.amplitudes.sum() < 1.2 * np.ptp(curve.mag):
        return Shape(origin, period, signals.fourier(fit.amplitudes, fit.phases - np.pi / 2))


def shapes_by_class(stars):
    shapes = {name: [] for name in CLASSES}
    for star in stars:
        if star.period > 0 and len(star.curve[0]) > 150:
            harmonics = {"eclipsing binary": 12, "RRab": 8, "Cepheid": 5}.get(star.label, 3)
            if shape := shape_of(star.origin, star.curve, star.period, harmonics, 0.8):
                shapes[star.label].append(shape)
    return shapes


def signal_for(rng, label, shapes, time, gain):
    """The origin, magnitudes and period of one star of a class."""
    if label == NONE:
        walk = signals.red_noise(rng, time, log_uniform(rng, 0.1, 1000))
        return (
            f"noise {rng.random()}",
            walk * log_uniform(rng, 0.01, 0.5) * (rng.random() < 0.6),
            np.nan,
        )
    shape = shapes[label][rng.integers(len(shapes[label]))]
    period, start = shape.period * rng.uniform(0.98, 1.02), rng.random()
    if label == "other periodic" and rng.random() < 0.5:
        period, gain = log_uniform(rng, 0.25, 30), gain * log_uniform(rng, 0.1, 1)
    if label == "delta Scuti":  # the catalogue has only the largest and slowest
        period, gain = period * rng.uniform(0.35, 1), gain * log_uniform(rng, 0.1, 1)
    signal = gain * shape.at(time / period + start)
    if label == "RRab" and rng.random() < 0.15:  # the Blazhko effect
        signal *= 1 + rng.uniform(0, 0.3) * np.sin(time / log_uniform(rng, 3, 30))
    if label in ("RRc/RRd", "delta Scuti") and rng.random() < 0.2:
        signal += rng.uniform(0.2, 0.9) * gain * shape.at(time / period * rng.uniform(0.74, 0.78))
    if label == "long-period":
        signal += rng.uniform(0, 0.7) * signal.std() * signals.red_noise(rng, time, period)
    return shape.origin, signal, period


def optical_stars(data, rng, simulated=6000):
    """Each class gets the same cadences, lengths and noise, so that none of those tells."""
    stars = list(real_stars(data, held_out=False))
    for star in stars:
        yield star
        if rng.random() < 0.25:
            kept = np.sort(rng.permutation(len(star.curve[0]))[: int(log_uniform(rng, 30, 150))])
            yield star._replace(curve=tuple(column[kept] for column in star.curve))
    shapes = shapes_by_class(stars)
    for label in rng.choice(list(CLASSES), simulated, p=MIX):
        time = signals.invented_cadence(rng)
        # Pulsations are half as large in z as in g.
        origin, signal, period = signal_for(rng, label, shapes, time, log_uniform(rng, 0.6, 1.45))
        values, errors = signals.measured(rng, signal, log_uniform(rng, 0.005, 0.15))
        values = signals.blemished(rng, time, values) if rng.random() < 0.2 else values
        yield Star(str(label), origin, (time, 15 + values, errors), period)


def confusers(data, rng, noise=3000, copies=10):
    """What a first model took for RRab: noise of any size, and Cepheids as fast as RR Lyrae."""
    stars = list(real_stars(data, held_out=False))
    for _ in range(noise):
        real = stars[rng.integers(len(stars))].curve[0]
        time = real if rng.random() < 0.4 else signals.invented_cadence(rng)
        curve, size = (
            signals.noise_survey(rng, [time], rng.random() < 0.6)[0],
            log_uniform(rng, 0.03, 1.2),
        )
        yield Star(
            NONE,
            f"noise {rng.random()}",
            (time, 15 + size * curve.mag, size * curve.magerr),
            np.nan,
        )
    for star in stars:
        for _ in range(copies * (star.origin.startswith("ogle") and star.period < 1.3)):
            kept = np.sort(rng.permutation(len(star.curve[0]))[: int(log_uniform(rng, 60, 300))])
            time, mag, magerr = (column[kept] for column in star.curve)
            louder, error = (
                15 + (mag - mag.mean()) * rng.uniform(0.9, 1.6),
                log_uniform(rng, 0.005, 0.06),
            )
            curve = (
                time * rng.uniform(0.85, 1.15),
                rng.normal(louder, error),
                np.hypot(magerr, error),
            )
            yield star._replace(curve=curve)


def ks_stars(data, rng, count, held_out=False, mix=MIX):
    """Shapes on real VVV dates, with heavy-tailed noise of those curves' errors; and shuffles."""
    shapes = shapes_by_class(real_stars(data, held_out))
    folded, objects = catalogue(data, "vvv_dekany_folded", held_out)
    rows = zip(folded, objects.period[folded.ids], strict=True)
    found = (
        shape_of(f"VVV {c.id}", (c.time, c.mag), period, 5, 0.85)
        for c, period in rows
        if len(c) > 50
    )
    shapes["RRab"] = [shape for shape in found if shape]
    hosts = [
        curve.points.curve(0)
        for curve in catalogue(data, "vvv_huijse", held_out, ["unlabelled"])[0]
    ]
    for label in rng.choice(list(CLASSES), count, p=mix):
        time, mag, magerr = hosts[rng.integers(len(hosts))]
        if label == NONE and rng.random() < 0.4:
            order = rng.permutation(len(time))
            yield Star(NONE, f"shuffle {rng.random()}", (time, mag[order], magerr[order]), np.nan)
            continue
        gain = KS_GAIN.get(label, 0.75) * log_uniform(rng, 0.7, 1.4)
        origin, signal, period = signal_for(
            rng, label, shapes, time, rng.uniform(0.9, 1.1) if label == "RRab" else gain
        )
        noise = magerr * log_uniform(rng, 0.3, 1.1) * rng.standard_t(6, len(time))
        yield Star(str(label), origin, (time, mag.mean() + signal + noise, magerr), period)


def as_survey(stars):
    return aits.Survey.of_checked([star.curve for star in stars])
