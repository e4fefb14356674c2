"""Train the shipped classifiers and write them into the package. About 25 minutes on two cores.

python -m validation.train_classifiers ../shared/data
"""

import argparse
from pathlib import Path

import numpy as np

import aits_jax as aits
from aits_jax.classification.classify import SHIPPED
from aits_jax.classification.features import SETS
from validation.stars import as_survey, confusers, ks_stars, optical_stars

BOOSTING = {"max_depth": 5, "learning_rate": 0.05, "n_estimators": 300}
KS_CURVES = 12_000
# Binaries and noise far outnumber RR Lyrae in the bulge, so there are more of them.
KS_EXTRA, KS_EXTRA_MIX = 4000, [0, 0, 0, 0, 0.7, 0, 0, 0.3]


def training_stars(data, passband):
    rng = np.random.default_rng(0)
    if passband == "optical":
        return [*optical_stars(data, rng), *confusers(data, rng)]
    return [*ks_stars(data, rng, KS_CURVES), *ks_stars(data, rng, KS_EXTRA, mix=KS_EXTRA_MIX)]


def training_table(stars):
    table = aits.features(as_survey(stars), "shape")
    table = table.assign(
        label=[star.label for star in stars], origin=[star.origin for star in stars]
    )
    return table[table.status == "ok"]


def trained(table):
    estimator = aits.RRLyraeClassifier("boosting", parameters=BOOSTING)
    return estimator.fit(table[list(SETS["shape"])], table.label, groups=table.origin).classifier_


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of catalogues")
    data = parser.parse_args().data
    for passband, path in SHIPPED.items():
        table = training_table(training_stars(data, passband))
        classifier = trained(table)
        classifier.save(path, overwrite=True)
        print(f"{passband}, {len(table)} curves: {classifier}")


if __name__ == "__main__":
    main()
