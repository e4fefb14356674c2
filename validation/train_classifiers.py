"""Train the shipped classifiers and write them into the package. About 15 minutes on two cores.

python -m validation.train_classifiers ../shared/data
"""

import argparse
from pathlib import Path

import numpy as np

import aits_jax as aits
from aits_jax.classification.classify import SHIPPED
from aits_jax.classification.features import SETS
from validation.stars import as_survey, ks_stars, optical_stars

KS_CURVES = 12_000


def training_table(data, passband):
    rng = np.random.default_rng(0)
    stars = list(ks_stars(data, rng, KS_CURVES) if passband == "ks" else optical_stars(data, rng))
    table = aits.features(as_survey(stars), "shape")
    table = table.assign(
        label=[star.label for star in stars], origin=[star.origin for star in stars]
    )
    return table[table.status == "ok"]


def trained(table):
    estimator = aits.RRLyraeClassifier("networks")
    return estimator.fit(table[list(SETS["shape"])], table.label, groups=table.origin).classifier_


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of catalogues")
    data = parser.parse_args().data
    for passband, path in SHIPPED.items():
        table = training_table(data, passband)
        classifier = trained(table)
        classifier.save(path, overwrite=True)
        print(f"{passband}, {len(table)} curves: {classifier}")


if __name__ == "__main__":
    main()
