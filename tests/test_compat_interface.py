import inspect
import pickle
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import jax
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from astropy import units as u
from astropy.table import Table

import aits_jax as aits
from aits_jax import compat
from aits_jax.compat.names import FUNCTIONS, r_argument
from validation import cases, rules

R_PACKAGE = Path(__file__).parents[1] / "r-compat"
F = 0.060033386
T = np.cumsum(np.arange(1.0, 21) % 3 + 0.5)
Y = np.sin(T * T)


def test_python_and_r_have_the_same_signatures():
    source = " ".join((R_PACKAGE / "R" / "original.R").read_text().split())
    assert len(FUNCTIONS) == 26
    for name, function in FUNCTIONS.items():
        spelled = {"None": "NULL", "False": "FALSE", "True": "TRUE", "(-1, 0)": "c(-1, 0)"}
        parts = []
        for key, parameter in inspect.signature(function).parameters.items():
            text = repr(parameter.default).replace("'", '"')
            required = parameter.default is parameter.empty or (text == "None" and key != "weights")
            parts.append(r_argument(key) + ("" if required else f" = {spelled.get(text, text)}"))
        assert f" {name} <- function({', '.join(parts)})" in source


def test_python_and_r_have_the_same_data():
    files = list((R_PACKAGE / "data").iterdir())
    assert len(files) == 6
    for file in files:
        theirs = pd.DataFrame(np.genfromtxt(file, delimiter=";", names=True))
        pd.testing.assert_frame_equal(getattr(compat, file.stem), theirs, check_exact=True)


def test_a_result_answers_to_each_spelling():
    result = compat.BIAR_fit([0.5, 0.1], Y, Y[::-1], T, 0, 0)
    assert result["innov.var"] is result.innov_var is result.rx2("innov.var") is result.rx2(2)
    assert result.names == ["rho", "innov.var", "fitted", "fitted.state"]
    assert f"{result.rho:.7g}" in repr(result)
    assert "(2 x 20)" in repr(result)
    assert pickle.loads(pickle.dumps(result)).rho == result.rho
    assert not hasattr(result, "phi")


def test_calls_leave_their_arguments_alone_and_results_are_the_callers():
    for call in cases.at_random(np.random.default_rng(0)):
        arrays = [value for value in call.args.values() if isinstance(value, np.ndarray)]
        for array in arrays:
            array.flags.writeable = False
        result = rules.call(compat, call.call, call.args)
        fields = result.values() if isinstance(result, compat.RList) else [result]
        for field in (field for field in fields if isinstance(field, np.ndarray)):
            assert field.flags.writeable, call.call
            assert not any(np.shares_memory(field, array) for array in arrays)


@pytest.mark.parametrize(
    "form",
    [np.asarray, Table.from_pandas, pa.table, pd.DataFrame.to_records, lambda f: f.values.tolist()],
)
def test_a_file_may_be_any_table(form):
    file = (
        form(compat.clcep, index=False) if form is pd.DataFrame.to_records else form(compat.clcep)
    )
    np.testing.assert_array_equal(
        compat.harmonicfit(file, F).res, compat.harmonicfit(compat.clcep, F).res
    )


def test_later_options(capsys):
    t, m, _ = compat.clcep.to_numpy().T
    angles = 2 * np.pi * F * t
    design = np.column_stack([t**0, np.sin(angles), np.cos(angles)])
    coefficients = np.linalg.lstsq(design, m)[0]
    fit = compat.harmonicfit(compat.clcep, F, 1, print=True, remove_trend=False)
    np.testing.assert_allclose(fit.res, m - design @ coefficients, atol=1e-12)
    assert f"{coefficients[1]:.5g}" in capsys.readouterr().out
    compat.set_seed(0)
    for options, mean in (
        ({"distribution": "uniform", "a": 2, "b": 4}, 3),
        ({"distribution": "exponential", "lambda1": 5}, 5),
        ({"distribution": "gamma", "a": 0.5, "b": 3}, 1.5),
    ):
        assert compat.gentime(20_000, **options)[-1] / 20_000 == pytest.approx(mean, rel=0.05)


def test_figures(monkeypatch):
    figure = compat.foldlc(compat.clcep, F)
    assert list(figure.data) == ["fold", "m", "merr"]
    assert figure.axes[0].yaxis_inverted()
    test = compat.IAR_Test(compat.clcep.m, compat.clcep.t, F, 6.7e-5)
    assert test.out is test["out"]
    assert test.out.axes[0].get_xlim()[0] < test.z0 == test.out.axes[0].lines[1].get_xdata()[0]
    assert test.out._repr_png_().startswith(b"\x89PNG")
    assert compat.IAR_Test2(Y, T, 5, 0.5, xlim=(-3, 1)).out.axes[0].get_xlim() == (-3, 1)
    assert compat.IAR_Test2(Y, T, 5, 0.5, plot="FALSE").out is None
    assert not plt.get_fignums()
    monkeypatch.setattr(plt, "show", lambda: None)
    figure.show()
    assert plt.gcf() is figure
    plt.close("all")


def test_fits_and_refused_calls_leave_the_random_state_alone():
    compat.set_seed(1)
    expected = compat.gentime(3)
    compat.set_seed(1)
    assert compat.CIAR_kalman(Y, T, seed=1) == compat.CIAR_kalman(Y, T, niter=3, seed=2)
    with pytest.raises(aits.InputError):
        compat.IAR_Test2(Y, T, 10, 0.5, plot="yes")
    np.testing.assert_array_equal(compat.gentime(3), expected)


def test_objectives_outside_their_range_suit_an_optimiser():
    assert compat.IAR_phi_kalman(1, Y, 0, T) == compat.CIAR_phi_kalman([0.9, 0.9], Y, T, 0) == 1e10
    assert np.isnan([compat.IAR_phi_loglik(-0.1, Y, T), compat.IAR_phi_t([0.5, -1], Y, T)]).all()
    assert compat.CIAR_phi_kalman([0, 0], Y, T, 0) == pytest.approx((Y[:-1] ** 2).sum() / len(Y))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compat.IAR_loglik(Y, T, standarized="true"), "standarized must be"),
        (lambda: compat.IAR_loglik(Y, T, include_mean=1), "include_mean must be"),
        (lambda: compat.IAR_loglik(Y, T[1:]), "sT has 19 values; expected 20"),
        (lambda: compat.IAR_loglik(np.ma.masked_less(Y, 0), T), "y: row .* is missing"),
        (lambda: compat.IAR_kalman(Y, T, -(Y**2)), "delta: row 1 .* negative"),
        (lambda: compat.IAR_sample(0.9, 20), '"sT" is missing'),
        (lambda: compat.IAR_sample(0.9, sT=T), "n is 100, but sT has only 20"),
        (lambda: compat.IAR_Test2(Y, T), '"phi" is missing'),
        (lambda: compat.IAR_gamma(Y, T), "y: row .* not above zero"),
        (lambda: compat.IAR_t(Y / 1e4, T), "rescale y"),
        (lambda: compat.IAR_t(Y, T, nu=2), "nu must be above 2"),
        (lambda: compat.CIAR_kalman(Y * 0, T), "constant"),
        (lambda: compat.CIAR_kalman(Y, T * 1e7), "use days"),
        (lambda: compat.CIAR_fit([0.9, 0.9], Y, T), "modulus"),
        (lambda: compat.BIAR_kalman(Y, 2 * Y, T), "perfectly correlated"),
        (lambda: compat.harmonicfit(np.array([T, Y]), 1), "a row per point"),
        (lambda: compat.harmonicfit("star.dat", 1), "must be a table"),
        (lambda: compat.harmonicfit(compat.clcep[:9], 1), "need over 9 points"),
        (lambda: compat.gentime(2.5), "whole number"),
        (lambda: compat.gentime(2, distribution="normal"), "must be one of"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(aits.InputError, match=message):
        call()


def test_a_loop_over_lengths_barely_compiles():
    compiled = []

    def listen(event, duration, **_):
        compiled.append(event.endswith("backend_compile_duration"))

    def everything(n):
        for call in cases.at_random(np.random.default_rng(0), n):
            if call.call != "foldlc":
                rules.call(compat, call.call, call.args)

    everything(30)
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        for n in range(50, 250):
            everything(n)
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert sum(compiled) <= 2  # IAR_sample has a length bucket for each power of two


def test_it_needs_no_r():
    script = "import sys; from aits_jax.compat import *; harmonicfit(clcep, 0.06)\n"
    script += "assert not {'rpy2', 'matplotlib'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_negative_phi_on_whole_gaps_is_an_ordinary_autoregression():
    y, t, phi = np.array([0.5, -0.2, 1.1, 0.9, -0.7, 0.3]), np.array([1.0, 2, 4, 7, 8, 9]), -0.5
    kept = phi ** np.diff(t)
    variances = np.r_[1, 1 - kept**2]
    terms = np.log(variances) + np.r_[y[0], y[1:] - kept * y[:-1]] ** 2 / variances
    assert compat.IAR_phi_kalman(phi, y, 0, t) == pytest.approx(terms[:-1].sum() / 6)
    expected = (terms[1:].sum() + 6 * np.log(2 * np.pi)) / 2
    assert compat.IAR_phi_loglik(phi, y, t, None) == pytest.approx(expected)
    assert compat.IAR_phi_t([phi, 1], y, t, 1e7) == pytest.approx(expected + terms[0] / 2)

    compat.set_seed(1)
    white = compat.IAR_sample(0, 6, t).series
    compat.set_seed(1)
    values, vectors = np.linalg.eigh(phi ** np.abs(t[:, None] - t))
    root = vectors * values**0.5 @ vectors.T
    np.testing.assert_allclose(compat.IAR_sample(phi, 6, t).series, root @ white, atol=1e-9)
    with pytest.raises(aits.InputError, match="every gap is whole"):
        compat.IAR_sample(phi, 6, t / 3)


def test_an_optimiser_may_try_nan():
    assert compat.IAR_phi_kalman(np.nan, Y, 0, T) == 1e10
    assert compat.CIAR_phi_kalman([np.nan, 0], Y, T, 0) == 1e10
    assert np.isnan(compat.IAR_phi_gamma([0.5, np.inf, 1], np.abs(Y), T))


@pytest.mark.parametrize(
    "timed",
    [
        lambda days: days * 24 * u.hour,
        lambda days: pd.to_timedelta(days, unit="D"),
        lambda days: np.timedelta64(1, "h") * np.int64(24 * days),
        lambda days: timedelta(hours=24) * days,
    ],
)
def test_a_duration_in_any_unit_is_read_as_days(timed):
    days, y = np.arange(40.0) ** 2, np.sin(np.arange(40.0) / 4)
    assert compat.IAR_loglik(y, timed(days)).phi == pytest.approx(compat.IAR_loglik(y, days).phi)
    forecasts, drawn = [], []
    for ahead in (3.0, timed(3.0)):
        forecasts.append(compat.CIAR_forecast(0.9, 0.1, y, days, ahead).forecast)
        compat.set_seed(1)
        drawn.append(compat.gentime(5, ahead, ahead))
    np.testing.assert_allclose(*forecasts)
    np.testing.assert_allclose(*drawn)
