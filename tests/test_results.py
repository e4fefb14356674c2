"""What every result for one curve shares, and how plots take matplotlib's keywords."""

import copy
import pickle
from dataclasses import dataclass
from functools import cached_property

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color
from matplotlib.figure import Figure

import aits_jax as aits
from aits_jax.data.curve_result import CurveResult

FREQUENCY = 1.7


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def star(bands):
    """One object, whose bands start on different days and peak together."""
    rng = np.random.default_rng(0)
    number = np.repeat(np.arange(len(bands)), 40)
    time = 58_000 - 3.3 * number + rng.uniform(0, 60, len(number))
    mag = 15 + number + np.sin(2 * np.pi * FREQUENCY * time) + rng.normal(0, 0.1, len(time))
    columns = {"id": "a", "band": np.array(bands)[number], "time": time, "mag": mag}
    table = pd.DataFrame(columns | {"magerr": 0.1, "ra": 1.5, "chi2": 7})
    return aits.Survey.from_frame(table, keep=["ra", "chi2"])


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("verb", [aits.variability, aits.fit])
def test_a_result_is_its_surveys_row_and_survives_copying(verb):
    survey = star(["g"])
    table, result = verb(survey), verb(survey[0])
    for each in (
        result,
        copy.copy(result),
        copy.deepcopy(result),
        pickle.loads(pickle.dumps(result)),
    ):
        pd.testing.assert_frame_equal(each.to_frame(), table, check_dtype=False)
        assert (each.id, each.band, each.status, each.n_used) == ("a", "g", "ok", 40)
        assert repr(each) == repr(result)
    assert {"id", *result.values} <= set(dir(result))
    with pytest.raises(AttributeError, match="has no 'colour'"):
        _ = result.colour


def test_a_new_result_needs_only_its_values_which_may_be_lazy():
    @dataclass(frozen=True, eq=False, repr=False)
    class Range(CurveResult):
        curve: aits.LightCurve

        @cached_property
        def values(self):
            return {"range": float(np.ptp(self.curve.mag))}

    result = Range(aits.LightCurve([1, 2, 3, 4], [5, 7.5, np.nan, 6]))
    assert (result.n_dropped, "values" in vars(result)) == (1, False)
    assert result.range == result.to_frame().range[0] == 2.5
    assert repr(result) == "Range from 3 points (1 dropped)\n  range  2.5"
    assert result.plot().get_xlabel() == "time (d)"


def test_plots_take_a_colour_and_a_label():
    curve = star(["g"])[0]
    fit = aits.fit(curve)
    results = [curve, aits.fold(curve, FREQUENCY), aits.harmonic_fit(curve, FREQUENCY), fit]
    results += [fit.predict(), aits.variability(curve), aits.slotted_correlation(curve)]
    results += [aits.periodogram(curve, "gls", min_period=0.5)]
    for result in results:
        ax = result.plot(Figure().add_subplot(), color=(0.1, 0.9, 0.5), label="mine", lw=2)
        assert all(same_color(line.get_color(), (0.1, 0.9, 0.5)) for line in ax.lines)
        assert ax.get_legend_handles_labels()[1].count("mine") == 1


def test_one_fold_shows_all_bands_from_one_epoch():
    survey = star(["r", "W1", "ztf_g", "V"])
    folded = aits.fold(survey, FREQUENCY)
    assert folded.epoch == survey.time.min() < survey[0].time.min()
    for band, curve in zip(folded.bands, survey, strict=True):
        np.testing.assert_allclose(band.phase, (curve.time - folded.epoch) * FREQUENCY % 1)
    ax = folded.plot()
    assert legend_of(ax) == ["ztf_g", "V", "r", "W1"]
    green, _, red, _ = colours = [line.get_color() for line in ax.lines[::2]]
    assert len(set(colours)) == 4
    assert (green, red) == ("#2a9d4b", "#d62f2f")
    assert ax.get_ylim()[1] < survey.mag.min() < survey.mag.max() < ax.get_ylim()[0]
    ax = folded.plot(color={"r": "black"}, label="2019")
    assert (legend_of(ax)[2], ax.lines[4].get_color()) == ("2019, r", "black")


def test_a_second_fold_on_the_same_axes_is_in_view():
    bright, _, faint = star(["g", "r", "i"])
    ax = aits.fold(faint, FREQUENCY).plot(aits.fold(bright, FREQUENCY).plot(), c="red")
    assert ax.get_ylim()[1] < bright.mag.min() < faint.mag.max() < ax.get_ylim()[0]


def test_a_fold_refuses_several_objects_and_no_points():
    with pytest.raises(aits.InputError, match="one object, but this Survey has 2"):
        aits.fold(star(["g", "r"]).numbered(), FREQUENCY)
    with pytest.raises(aits.InputError, match="no usable points"):
        aits.fold(star(["g"])[:0], FREQUENCY)


def test_a_long_title_stays_within_the_figure():
    curve = star(["g"])[0]
    curve.id = "a star with a very long name, from a catalogue with a longer one"
    figure = Figure(figsize=(4, 3), layout="constrained")
    title = aits.fold(curve, FREQUENCY).plot(figure.add_subplot()).title
    figure.draw_without_rendering()
    assert all(figure.bbox.contains(*corner) for corner in title.get_window_extent().corners())
