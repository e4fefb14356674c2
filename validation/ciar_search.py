"""How often the default CIAR fit reaches an exhaustive search's log-likelihood.

python -m validation.ciar_search ../shared/data
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import aits_jax as aits
from validation.exhaustive import exhaustive_loglik

# Each catalogue's share of the real curves.
CATALOGUES = {
    "crts_south": 0.4,
    "debosscher": 0.15,
    "agn_burke21": 0.15,
    "sdss_s82_rrl": 0.1,
    "vvv_huijse": 0.1,
    "ogle4_lmc_cep": 0.05,
    "mc_qso_be": 0.05,
}


def real_curves(data: Path, count: int, half: int, rng: np.random.Generator) -> list:
    """(catalogue, curve) pairs from the even (0) or odd (1) objects of each catalogue."""
    chosen = []
    for name, share in CATALOGUES.items():
        survey = aits.read_survey(data / name / "curves.parquet")
        eligible = (survey.object_numbers() % 2 == half) & (survey.points.counts >= 10)
        picks = rng.choice(np.flatnonzero(eligible), round(share * count), replace=False)
        chosen += [(name, survey[pick]) for pick in picks]
    return chosen


def simulated_curve(real: aits.LightCurve, rng: np.random.Generator) -> aits.LightCurve:
    """Any frequency, |phi| from 0.3 to 0.9999, four cadences, errors from none to 1.5 sigma."""
    n = int(rng.integers(50, 401))
    time = [
        aits.mixture_times(n, (15, 2), seed=rng),
        aits.mixture_times(n, seed=rng),
        aits.seasonal_times(n, seed=rng),
        real.time,
    ][rng.integers(4)]
    size = 1 - 10 ** rng.uniform(-4, np.log10(0.7))
    angle = rng.choice([0, np.pi, rng.uniform(0, np.pi)], p=[0.1, 0.1, 0.8])
    noise = 10 ** rng.uniform(np.log10(0.03), np.log10(1.5)) * rng.uniform(0.7, 1.3, len(time))
    model = aits.CIAR.from_phi(size * np.exp(1j * angle))
    return model.simulate(time, noise if rng.random() < 0.7 else None, seed=rng.integers(2**31))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of catalogues")
    parser.add_argument("--curves", type=int, default=1000)
    parser.add_argument("--tuning", action="store_true", help="the curves the search was tuned on")
    parser.add_argument("--cache", type=Path, help=".npy file that keeps the exhaustive maxima")
    options = parser.parse_args()

    half = 0 if options.tuning else 1
    rng = np.random.default_rng(half)
    real = real_curves(options.data, options.curves // 2, half, rng)
    simulated = [simulated_curve(curve, rng) for _, curve in real]
    cases = [(name, curve, False) for name, curve in real]
    cases += [("simulated", curve, False) for curve in simulated]
    cases += [("simulated, phi only", curve, True) for curve in simulated]
    if options.cache and options.cache.exists():
        maxima = np.load(options.cache)
    else:
        maxima = np.array([exhaustive_loglik(curve, phi_only) for _, curve, phi_only in cases])
        if options.cache:
            np.save(options.cache, maxima)

    default = aits.Survey.from_curves([curve for _, curve in real] + simulated)
    fits = pd.concat(
        [
            aits.fit(default, "ciar", jitter=False),
            aits.fit(aits.Survey.from_curves(simulated), "ciar", sigma=1, mean=0, jitter=False),
        ],
        ignore_index=True,
    )
    fits["curves"], fits["short"] = [case[0] for case in cases], maxima - fits.loglik
    groups = dict(list(fits.groupby("curves", sort=False))) | {"all default": fits[: len(default)]}
    print(f"{'':22}{'curves':>7}{'within 0.1':>12}{'worst':>8}{'higher':>8}")
    for name, group in groups.items():
        within, higher = (group.short <= 0.1).mean(), (group.short < -0.1).sum()
        print(f"{name:22}{len(group):7}{within:12.1%}{group.short.max():8.2f}{higher:8}")


if __name__ == "__main__":
    main()
