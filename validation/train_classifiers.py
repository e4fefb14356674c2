"""Train the shipped classifiers and write them into the package. About 25 minutes on two cores.

python -m validation.train_classifiers ../shared/data
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

import aits_jax as aits
from aits_jax.classification.classify import SHIPPED
from aits_jax.classification.features import SETS
from validation.stars import as_survey, confusers, ks_stars, optical_stars

BOOSTING = {"max_depth": 5, "learning_rate": 0.05, "n_estimators": 300}
KS_BINARIES_FLAGGED = 0.004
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


def trained(table, passband):
    estimator = aits.RRLyraeClassifier("boosting", parameters=BOOSTING)
    classifier = estimator.fit(
        table[list(SETS["shape"])], table.label, groups=table.origin
    ).classifier_
    if passband == "optical":
        return classifier
    # In Ks half a contact binary's orbit looks like an RRab, and the best F1 admits too many.
    threshold = np.quantile(
        estimator.scores_[table.label == "eclipsing binary"], 1 - KS_BINARIES_FLAGGED
    )
    truth, called = table.label == "RRab", estimator.scores_ > threshold
    at_threshold = precision_recall_fscore_support(truth, called, average="binary")
    metrics = estimator.metrics_ | dict(
        zip(("precision", "recall", "f1"), at_threshold, strict=False)
    )
    return replace(
        classifier, about=classifier.about | {"threshold": float(threshold), "metrics": metrics}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of catalogues")
    data = parser.parse_args().data
    for passband, path in SHIPPED.items():
        table = training_table(training_stars(data, passband))
        classifier = trained(table, passband)
        classifier.save(path, overwrite=True)
        print(f"{passband}, {len(table)} curves: {classifier}")


if __name__ == "__main__":
    main()
