"""Our tau beside the posteriors of Burke et al. (2021), for the AGN that they call valid.

python -m validation.agn ../shared/data -o agn.png
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import aits_jax as aits


def quantiles(posteriors: list[aits.Posterior]) -> np.ndarray:
    return np.transpose([np.quantile(p.draws["tau"], [0.16, 0.5, 0.84]) for p in posteriors])


def with_fixed_mean(curve: aits.LightCurve) -> aits.Posterior:
    """As in the authors' package, taufit."""
    return aits.sample_posterior(curve, mean=curve.mag.mean())


def without_outliers(curve: aits.LightCurve) -> aits.LightCurve:
    distance = np.abs(curve.mag - np.median(curve.mag))
    kept = distance < 5 * 1.4826 * np.median(distance)
    return aits.LightCurve(curve.time[kept], curve.mag[kept], curve.magerr[kept])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of catalogues")
    parser.add_argument("-o", "--output", default="agn.png")
    options = parser.parse_args()
    folder = options.data / "agn_burke21"
    published = pd.read_parquet(folder / "objects.parquet").query("valid").set_index("id")
    curves = pd.read_parquet(folder / "curves.parquet")
    survey = aits.Survey.from_frame(curves[curves.id.isin(published.index)])
    published = published.loc[survey.ids]
    theirs = published.tau_obs.to_numpy()
    their_errors = published[["tau_e_rest_lo", "tau_e_rest_hi"]].mul(1 + published.z, axis=0)
    below, above = their_errors.to_numpy().T

    runs = {
        "default priors": aits.sample_posterior(survey, keep_draws=True).posterior,
        "mean fixed": [with_fixed_mean(curve) for curve in survey],
        "mean fixed, outliers cut": [with_fixed_mean(without_outliers(curve)) for curve in survey],
    }
    figure, axes = plt.subplots(
        1, len(runs), figsize=(12, 4.4), sharex=True, sharey=True, layout="constrained"
    )
    for ax, (name, posteriors) in zip(axes, runs.items(), strict=True):
        low, ours, high = quantiles(posteriors)
        agrees = (ours > theirs - below) & (ours < theirs + above)
        print(
            f"{name}: {sum(p.status == 'ok' for p in posteriors)} of {len(ours)} pass their checks;"
            f" {agrees.sum()} medians ({agrees.mean():.0%}) are within the published 1-sigma range;"
            f" median ratio {np.median(ours / theirs):.2f}. Outside it:",
            ", ".join(published.name[~agrees]),
        )
        ax.errorbar(theirs, ours, [ours - low, high - ours], [below, above], "none", ecolor="0.85")
        ax.plot(theirs[agrees], ours[agrees], ".", label="within the published 1-sigma range")
        ax.plot(theirs[~agrees], ours[~agrees], "x", color="C3", label="outside it")
        ax.plot([0.5, 2e4], [0.5, 2e4], color="k", linewidth=0.7)
        ax.set(xscale="log", yscale="log", xlim=(0.5, 2e4), ylim=(0.5, 2e4), title=name)
        ax.set_xlabel("published tau (d)")
    axes[0].set_ylabel("our tau (d): median and 68% interval")
    axes[0].legend(fontsize="small")
    figure.savefig(options.output, dpi=110)


if __name__ == "__main__":
    main()
