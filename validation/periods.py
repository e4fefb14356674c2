"""The period search on held-out stars: its targets, every method beside the peers, and speed.

python -m validation.periods ../shared/data -o roc.png     (needs the extra `peers`)
"""

import argparse
import os
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import aits_jax as aits
from aits_jax.spectra.methods import METHODS
from validation import signals
from validation.catalogues import catalogue, outcomes
from validation.false_alarms import real_cadences
from validation.period_peers import MIN_PERIOD, PEERS, p4j

CLASSES = ["EA", "EW_EB", "RRab", "RRc"]
OURS = {"default": {}, "default, white null": {"null": "white"}}
OURS |= {name: {"method": name} for name in METHODS}
OURS |= {
    f"{name} + IP": {"method": name, "tune": True}
    for name in ("correntropy", "correlation", "string")
}
ON_THE_ROC = ["default", "default, white null", *PEERS]


def searched(survey, objects, **options):
    """`find_period`'s table beside the catalogue's label, periods and span."""
    table = aits.find_period(survey, **options).set_index("id")
    span = pd.Series(survey.points.spans).groupby(survey.ids.to_numpy()).max()
    table = table.join(objects.add_prefix("true_")).assign(span=span)
    return table.assign(hit=outcomes(table.frequency, 1 / table.true_period, table.span) == "hit")


def fits_better(survey, stars):
    """For each star that is no hit, whether four harmonics fit its g band better at our period."""
    missed = stars[~stars.hit]
    curves = [survey.select(id=star, band="g")[0] for star in missed.index]

    def r2(curve, period):
        near = 1 / period + np.linspace(-0.2, 0.2, 21) / curve.span
        return max(aits.harmonic_fit(curve, frequency).r2 for frequency in near)

    rows = zip(curves, missed.period, missed.true_period, strict=True)
    return np.array([r2(curve, ours) > r2(curve, theirs) for curve, ours, theirs in rows])


def quasars(data):
    return catalogue(data, "mc_qso_be", True, ["QSO"]), catalogue(data, "agn_burke21", True)


def targets(data):
    def show(name, shares):
        print(f"  {name:58}{shares.mean():7.1%} of {len(shares)}", flush=True)

    print("Default settings")
    stars = searched(*catalogue(data, "crts_south", True, CLASSES, most=480))
    show("Catalina hits, equal shares", stars.hit)
    show("  binaries", stars.hit[stars.true_label.isin(CLASSES[:2])])
    for label in CLASSES:
        show(f"  {label}", stars.hit[stars.true_label == label])
    show("  called periodic", stars.periodic)
    for band in ("g", None):
        survey, objects = catalogue(data, "sdss_s82_rrl", None, band=band)
        stars = searched(survey, objects)
        show(f"Stripe 82 hits, {band or 'all bands'}", stars.hit)
        show("  in the odd rows", stars.hit[1::2])
        show("  of the others, ours fits g better than the catalogue's", fits_better(survey, stars))
        show("  called periodic", stars.periodic)
    for name, (survey, _) in zip(
        ("MACHO quasars", "AGN of Burke et al."), quasars(data), strict=True
    ):
        show(f"{name} called periodic", aits.find_period(survey).periodic)
    stars = searched(*catalogue(data, "ogle4_lmc_cep", True), second=True)
    double, found = stars.true_period2.notna(), np.sort(1 / stars[["period", "second_period"]])
    mismatch = abs(found - np.sort(1 / stars[["true_period", "true_period2"]])).max(1) * stars.span
    both = stars.multiperiodic & (mismatch < 1)
    show("OGLE double-mode Cepheids, both found", both[double])
    show("  of those with 100 points or more", both[double & (stars.n_used >= 100)])
    show(
        "  of those, within 3 / span",
        (stars.multiperiodic & (mismatch < 3))[double & (stars.n_used >= 100)],
    )
    show("OGLE single-mode Cepheids, a second claimed", stars.multiperiodic[~double])
    rng = np.random.default_rng(2027)
    cadences = real_cadences(data, rng, "crts_south", 200) + [
        np.sort(rng.uniform(0, 1500, 200)) for _ in range(200)
    ]
    shapes, periods = (
        [signals.any_shape(rng) for _ in cadences],
        [signals.log_uniform(rng, 0.025, 500) for _ in cadences],
    )
    curves = [
        aits.LightCurve(time, *signals.measured(rng, shape(time / period), 0.05))
        for time, (_, shape), period in zip(cadences, shapes, periods, strict=True)
    ]
    stars = searched(
        aits.Survey.from_curves(curves),
        pd.DataFrame({"period": periods, "shape": [s[0] for s in shapes]}),
    )
    show("Simulated clean signals of any shape and period, hits", stars.hit)
    for name, hits in stars.groupby("true_shape").hit:
        show(f"  {name}", hits)


def compared_stars(data, most):
    """One survey of single bands, and each curve's class and true frequency."""
    rng = np.random.default_rng(2027)
    stars, objects = catalogue(data, "crts_south", True, CLASSES, most=most)
    sparse, others = catalogue(data, "sdss_s82_rrl", None, band="g")
    agn = quasars(data)[1][0]
    agn = agn[(agn.points.counts > 30) & (agn.points.counts < 400) & agn.points.has_errors][:most]
    noise = signals.noise_survey(rng, real_cadences(data, rng, "crts_south", most), red=True)
    parts = [
        (stars, objects.label, objects.period),
        (sparse[:most], "Stripe 82 g", others.period[:most]),
        (agn, "none", np.nan),
        (noise, "none", np.nan),
    ]
    about = pd.concat(
        pd.DataFrame({"label": np.resize(label, len(part)), "period": np.resize(period, len(part))})
        for part, label, period in parts
    )
    curves = [curve.points.curve(0) for part, *_ in parts for curve in part]
    usable = [np.ptp(curve[0]) < 1e4 for curve in curves]
    return aits.Survey.of_checked(curves)[np.array(usable)], about[usable].reset_index(drop=True)


def methods(data, most, figure):
    survey, about = compared_stars(data, most)
    periodic, rows, axes = (
        (about.label != "none").to_numpy(),
        {},
        Figure((6, 5), layout="constrained").subplots(),
    )
    for name in [*OURS, *PEERS]:
        if name in OURS:
            search = partial(aits.find_period, min_period=MIN_PERIOD, **OURS[name])
            search(survey[:: 12 if "string" in name else 1])  # compiles
            start, table = perf_counter(), search(survey)
            frequency, score = table.frequency, -table.log10_fap
        else:
            start = perf_counter()
            frequency, score = np.transpose([PEERS[name](*c.points.curve(0)) for c in survey])
        milliseconds = 1e3 * (perf_counter() - start) / len(survey)
        found = pd.Series(outcomes(frequency, 1 / about.period, survey.points.spans))[periodic]
        shares = 100 * pd.crosstab(about.label, found, normalize="index").reindex(
            columns=["hit", "multiple", "miss"], fill_value=0
        )
        rows[name] = {label: "/".join(f"{x:.0f}" for x in row) for label, row in shares.iterrows()}
        order = np.argsort(-np.nan_to_num(score))
        false, true = (
            np.r_[0, np.cumsum(each[order]) / each.sum()] for each in (~periodic, periodic)
        )
        rows[name] |= {"AUC": f"{np.trapezoid(true, false):.3f}", "ms": f"{milliseconds:.0f}"}
        if name in ON_THE_ROC:
            axes.plot(false, true, label=f"{name} ({rows[name]['AUC']})")
    print(f"\nHits/multiples/misses in percent, {most} stars of each kind, one core")
    print(pd.DataFrame(rows).T.to_string())
    axes.set(
        xlabel="quasars and red noise called periodic", ylabel="periodic stars called periodic"
    )
    axes.legend(title="area under the curve")
    axes.figure.savefig(figure, dpi=130)


def speed(data):
    survey = catalogue(data, "crts_south", True, CLASSES)[0]
    survey = survey[
        (abs(survey.points.counts - 235) <= 15) & (abs(survey.points.spans - 2800) < 150)
    ]

    def seconds(function, count):
        function()
        start = perf_counter()
        function()
        return (perf_counter() - start) / count

    search = partial(aits.find_period, min_period=MIN_PERIOD)
    ours, few = seconds(lambda: search(survey), len(survey)), list(survey[:5])
    print(f"\nOne core, {len(survey)} stars of about 235 points over 2,800 d, periods from 0.05 d")
    print(f"  {'the whole search, in a batch':34}{1e3 * ours:8.1f} ms")
    print(
        f"  {'one star at a time':34}{1e3 * seconds(lambda: [search(c) for c in few], 5):8.1f} ms"
    )
    for name, peer in (PEERS | {"P4J MHAOV, one harmonic": partial(p4j, harmonics=1)}).items():
        theirs = seconds(lambda peer=peer: [peer(*c.points.curve(0)) for c in few], 5)
        print(f"  {name:34}{1e3 * theirs:8.1f} ms{theirs / ours:8.1f} times ours")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of catalogues")
    parser.add_argument("-o", "--output", default="roc.png")
    parser.add_argument("--stars", type=int, default=25, help="of each kind, for every method")
    parser.add_argument("--only", choices=["targets", "methods", "speed"])
    given = parser.parse_args()
    if given.only != "targets":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for part, options in ((targets, ()), (methods, (given.stars, given.output)), (speed, ())):
        if given.only in (None, part.__name__):
            part(given.data, *options)


if __name__ == "__main__":
    main()
