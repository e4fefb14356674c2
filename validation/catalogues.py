"""The real stars of the data folder, which of them are held out, and what counts as a hit."""

from pathlib import Path

import numpy as np
import pandas as pd

import aits_jax as aits

FACTORS = np.r_[2:7, 1 / np.arange(2, 7)]
# One object in this many, by position, is kept out of all training and tuning.
HELD_OUT_EVERY = {"crts_south": 4, "ogle4_lmc_cep": 2, "agn_burke21": 2, "mc_qso_be": 2}
HELD_OUT_EVERY |= {"vvv_huijse": 2, "vvv_dekany_folded": 4}


def catalogue(data, name, held_out, labels=None, band=None, most=None):
    """A survey and its objects' rows. `held_out` is True, False, or None for all."""
    survey = aits.read_survey(Path(data) / name / "curves.parquet", band=band)
    objects = pd.read_parquet(Path(data) / name / "objects.parquet").set_index("id")
    objects = objects.loc[survey.ids.unique()]
    every = HELD_OUT_EVERY.get(name, 1)
    if held_out is not None:
        objects = objects[(np.arange(len(objects)) % every == every - 1) == held_out]
    if labels:
        objects = objects[objects.label.isin(labels)]
    if most:
        objects = objects.groupby("label").head(most)
    return survey[survey.ids.isin(objects.index).to_numpy()], objects


def outcomes(found, truth, span):
    """ "hit" within 1 / span in frequency, "multiple" after a factor of 2 to 6, or else "miss"."""
    found, truth, span = (np.asarray(column, float) for column in (found, truth, span))
    multiple = (np.abs(found * FACTORS[:, None] - truth) * span < 1).any(0)
    return np.where(np.abs(found - truth) * span < 1, "hit", np.where(multiple, "multiple", "miss"))
