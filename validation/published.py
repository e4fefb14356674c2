"""The published Monte Carlo tables, the cos(omega) experiment and the example stars, repeated.

python -m validation.published

Tables 1-5 of Eyheramendy, Elorrieta and Palma (2018), and table 1 of Elorrieta, Eyheramendy and
Palma (2019). A cell is a mean and, in brackets, a standard deviation.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import aits_jax as aits
from aits_jax import compat
from validation.cases import STARS, standardised

PUBLISHED_RUNS = 1000
STANDARD_ERRORS = 3.5  # over about 130 comparisons, chance then fails one in 16 runs

IAR_TABLE = {
    ("130, 6.5", 50): (".887 .044", ".985 .008", ".996 .004"),
    ("130, 6.5", 100): (".894 .029", ".988 .005", ".998 .002"),
    ("300, 10", 40): (".8843 .058", ".9854 .009", ".9969 .003"),
    ("300, 10", 80): (".8929 .034", ".9876 .005", ".9980 .001"),
    ("seasonal", 60): (".887 .039", ".985 .008", ".996 .003"),
    ("seasonal", 100): (".890 .032", ".986 .008", ".996 .003"),
}
# IAR-Gamma's phi, a Gaussian fit's phi, IAR-Gamma's variance; and IAR-t's phi.
NON_GAUSSIAN_TABLES = {
    (100, 0.9): (".899 .014", ".418 .306", ".984 .170", ".895 .025"),
    (100, 0.99): (".990 .001", ".890 .201", ".985 .161", ".988 .005"),
    (200, 0.9): (".899 .010", ".355 .286", ".993 .122", ".898 .016"),
    (200, 0.99): (".990 .001", ".900 .184", ".998 .120", ".989 .003"),
}
# CIAR's two parts, and IAR's phi.
CIAR_TABLE = {
    0.999: (".9949 .0036", ".0009 .0030", ".9949 .0036"),
    0.9: (".8960 .0187", ".0116 .0413", ".8950 .0188"),
    0.7: (".6967 .0412", ".0557 .0819", ".6948 .0406"),
    0.5: (".4942 .0596", ".0849 .1111", ".4965 .0569"),
    -0.999: ("-.9984 .0012", ".0001 .0009", ".0626 .0265"),
    -0.9: ("-.8991 .0154", ".0014 .0134", ".0643 .0299"),
    -0.7: ("-.6991 .0414", ".0061 .0354", ".0628 .0289"),
    -0.5: ("-.4971 .0717", ".0091 .0607", ".0589 .0283"),
}
CAUSES = {
    "first point": "the paper's profile likelihood, with the first innovation taken as zero",
    "var(y)": 'the variance held at var(y), as IAR_loglik(standarized="FALSE") does',
    "sign": "the published phi_i has an arbitrary sign, so only its root mean square compares",
}


class Cell(NamedTuple):
    """Our estimates, and other estimators that might account for a difference."""

    label: str
    published: str
    ours: Any
    others: dict[str, Callable[[], np.ndarray]] | None = None


def agrees(published: str, estimates: np.ndarray, unsigned: bool = False) -> bool:
    """Whether the mean and SD, or else the root mean square, match to Monte Carlo error."""
    mean, std = map(float, published.split())
    rounding = [0.5 * 10.0 ** -len(word.split(".")[1]) for word in published.split()]
    allowed = STANDARD_ERRORS * np.sqrt(1 / PUBLISHED_RUNS + 1 / len(estimates))

    def spread_matches(deviations: np.ndarray, expected: float) -> bool:
        found = np.sqrt(np.mean(deviations**2))
        return abs(found - expected) <= allowed * np.std(deviations**2) / (2 * found) + rounding[1]

    if unsigned:
        return spread_matches(estimates, np.hypot(mean, std))
    near = abs(estimates.mean() - mean) <= allowed * estimates.std() + rounding[0]
    return near and spread_matches(estimates - estimates.mean(), std)


def simulate(model: Any, sampling: str, n: int, runs: int, rng: np.random.Generator) -> aits.Survey:
    """Each run has its own times."""
    if sampling == "seasonal":
        times = [aits.seasonal_times(n, seed=rng) for _ in range(runs)]
    else:
        means = tuple(map(float, sampling.split(",")))
        times = [aits.mixture_times(n, means, seed=rng) for _ in range(runs)]
    cadence = aits.Survey(np.ravel(times), np.zeros(runs * n), offsets=n * np.arange(runs + 1))
    return model.simulate(cadence, seed=int(rng.integers(2**62)))


def as_rows(survey: aits.Survey) -> tuple[np.ndarray, np.ndarray]:
    return survey.time.reshape(len(survey), -1), survey.mag.reshape(len(survey), -1)


def scaled(survey: aits.Survey, values: np.ndarray) -> aits.Survey:
    """At unit sample variance, as the 2019 paper fits its series."""
    unit = values / values.std(1, ddof=1, keepdims=True)
    return aits.Survey(survey.time, unit.ravel(), offsets=survey.offsets)


def without_first_innovation(survey: aits.Survey) -> np.ndarray:
    time, y = as_rows(survey)
    grid, deviances = 1 - np.geomspace(1e-5, 0.9, 300), []
    for phi in grid:
        kept = np.exp(np.log(phi) * np.diff(time))
        scatter = ((y[:, 1:] - kept * y[:, :-1]) ** 2 / (1 - kept**2)).sum(1)
        deviances.append(np.log(1 - kept**2).sum(1) + y.shape[1] * np.log(scatter))
    return grid[np.argmin(deviances, axis=0)]


def at_sample_variance(survey: aits.Survey) -> np.ndarray:
    series = zip(*as_rows(survey), strict=True)
    return np.array([compat.IAR_loglik(y, t, standarized="FALSE").phi for t, y in series])


def cells(runs: int, rng: np.random.Generator) -> Iterator[Cell]:
    for (sampling, n), row in IAR_TABLE.items():
        for phi, published in zip((0.9, 0.99, 0.999), row, strict=True):
            survey = simulate(aits.IAR.from_phi(phi), sampling, n, runs, rng)
            others = {
                "first point": partial(without_first_innovation, survey),
                "var(y)": partial(at_sample_variance, survey),
            }
            label = f"IAR, {sampling}, n {n}, phi {phi}"
            yield Cell(label, published, aits.fit(survey, mean=0, jitter=False).phi, others)
    for (n, phi), row in NON_GAUSSIAN_TABLES.items():
        survey = simulate(aits.IARGamma.from_phi(phi), "130, 6.5", n, runs, rng)
        fits, label = aits.fit(survey, "gamma"), f"IAR-Gamma, n {n}, phi {phi}"
        yield Cell(label, row[0], fits.phi)
        yield Cell(f"{label}: Gaussian fit", row[1], aits.fit(survey, jitter=False).phi)
        yield Cell(f"{label}: variance", row[2], fits.sigma**2)
    for (n, phi), row in NON_GAUSSIAN_TABLES.items():
        survey = simulate(aits.IART.from_phi(phi), "130, 6.5", n, runs, rng)
        yield Cell(f"IAR-t, n {n}, phi {phi}", row[3], aits.fit(survey, "t", nu=3, mean=0).phi)
    for phi, row in CIAR_TABLE.items():
        survey = simulate(aits.CIAR.from_phi(phi), "15, 2", 300, runs, rng)
        survey = scaled(survey, as_rows(survey)[1])
        fits, label = aits.fit(survey, "ciar", sigma=1, mean=0, jitter=False), f"CIAR, phi_r {phi}"
        yield Cell(label, row[0], fits.phi_r)
        yield Cell(f"{label}: phi_i", row[1], fits.phi_i, {"sign": fits.phi_i.to_numpy})
        yield Cell(f"{label}: IAR fit", row[2], aits.fit(survey, sigma=1, mean=0, jitter=False).phi)


def verdict(cell: Cell) -> str:
    if agrees(cell.published, cell.ours.to_numpy()):
        return "agrees"
    for cause, estimate in (cell.others or {}).items():
        estimates = estimate()
        if agrees(cell.published, estimates, unsigned=cause == "sign"):
            if cause != "sign":
                return f"{cause}: {estimates.mean():.4f} ({estimates.std():.4f})"
            theirs = np.hypot(*map(float, cell.published.split()))
            return f"sign: {np.sqrt(np.mean(estimates**2)):.4f} against {theirs:.4f}"
    return "UNEXPLAINED"


def cosine_experiment(rng: np.random.Generator) -> str:
    omega = np.linspace(0, np.pi, 202)[1:-1, None]
    survey = simulate(aits.IAR(1), "15, 2", 300, len(omega), rng)
    time = as_rows(survey)[0]
    waves = 20 * np.sin(omega * time + rng.uniform(-np.pi, np.pi, omega.shape))
    fits = aits.fit(scaled(survey, rng.normal(waves)), "ciar", sigma=1, mean=0, jitter=False)
    miss = np.abs(fits.phi_r - np.cos(omega[:, 0]))
    return f"|phi_r - cos(omega)| has median {miss.median():.3f}, 95% {miss.quantile(0.95):.3f}"


def example_stars() -> Iterator[tuple[str, str, str]]:
    """The quantity, its published value, and ours by the same calls."""

    def residuals(name: str, *options: Any) -> tuple[np.ndarray, np.ndarray]:
        fit = compat.harmonicfit(getattr(compat, name), STARS[name], *options)
        return standardised(fit.res), fit.t

    for name, published in (
        ("clcep", "6.67e-5, 0"),
        ("eb", "-, 1.62e-281"),
        ("dscut", "-, 2.86e-19"),
    ):
        star, phi = getattr(compat, name), compat.IAR_loglik(*residuals(name)).phi
        test = compat.IAR_Test(star.m, star.t, STARS[name], phi)
        yield f"{name}: phi, p", published, f"{phi:.3g}, {test.pvalue:.2g}"
    for label, options in (("", ()), (", 7 harmonics, weights 1/merr", (7, 1 / compat.dmcep.merr))):
        series = residuals("dmcep", *options)
        found = f"{compat.CIAR_kalman(*series).phiR:.3f}, {compat.IAR_loglik(*series).phi:.3f}"
        yield f"dmcep{label}: phiR, IAR's phi", "-0.561, 0.011", found

    t, r = compat.Planets.t, standardised(compat.Planets.r)
    compat.set_seed(1)
    phi = compat.IAR_loglik(r, t).phi
    tails = [1 - compat.IAR_Test2(r, t, 100, phi).pvalue for _ in range(100)]
    found = "{:.0e} to {:.0e}".format(*np.percentile(tails, [5, 95]))
    yield "Planets: upper tail, 90% of 100 seeds", "5.64e-5", found
    for label, part, published in (("", 237, "0.9863"), (", first 90%", 213, "0.9859")):
        t, m, _ = compat.agn.to_numpy().T
        fit = compat.CIAR_kalman(standardised(m - m.mean())[:part], t[:part])
        yield f"agn{label}: phiR, phiI", f"{published}, about 0", f"{fit.phiR:.4f}, {fit.phiI:.1g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=PUBLISHED_RUNS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, verdicts = np.random.default_rng(options.seed), []
    print("| Cell | Published | Ours | Verdict |\n|---|---|---|---|")
    for cell in cells(options.runs, rng):
        verdicts.append(verdict(cell))
        theirs = "{:g} ({:g})".format(*map(float, cell.published.split()))
        ours = f"{cell.ours.mean():.4f} ({cell.ours.std():.4f})"
        print(f"| {cell.label} | {theirs} | {ours} | {verdicts[-1]} |", flush=True)
    kinds, counts = np.unique([text.split(":")[0] for text in verdicts], return_counts=True)
    print()
    for kind, count in zip(kinds, counts, strict=True):
        print(f"{count} {kind}" + (f": {CAUSES[kind]}" if kind in CAUSES else ""))
    print(f"\nSinusoids: {cosine_experiment(rng)}\n\n| Star | Published | Ours |\n|---|---|---|")
    for row in example_stars():
        print("| {} | {} | {} |".format(*row))
    sys.exit("UNEXPLAINED" in verdicts)


if __name__ == "__main__":
    main()
