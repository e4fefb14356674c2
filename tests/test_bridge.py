"""Against a live R: its generators, `lm` and `optimize`, and objects in both directions."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import aits_jax as aits
from aits_jax import compat
from aits_jax.compat.stream import EXPONENTIAL, GAMMA, STUDENT, Stream

robjects = pytest.importorskip("rpy2.robjects")
from aits_jax.compat import bridge  # noqa: E402

r = robjects.r
F = 0.060033386
UNITS = {"secs": 86400, "hours": 24, "weeks": 1 / 7}  # of a difftime, in a day


@pytest.mark.parametrize("seed", [0, 6714, -5, 2**31 - 1])
def test_generators_are_rs_own(seed):
    n, stream = 20_000, Stream()
    shapes = np.exp(np.linspace(-4, 5, n))
    stream.seed(seed)
    r["set.seed"](seed)
    start = np.array(r[".Random.seed"])[1:]
    for ours, theirs in [
        (stream.uniform(n), r.runif(n)),
        (stream.normal(n), r.rnorm(n)),
        (stream.draw(EXPONENTIAL, n), r.rexp(n)),
        (stream.draw(GAMMA, n, shapes), r.rgamma(n, robjects.FloatVector(shapes))),
        (stream.draw(GAMMA, n, 1.0), r.rgamma(n, 1)),
        (stream.draw(STUDENT, n, 3.0), r.rt(n, 3)),
        (stream.permutations(70_000, 1, 1)[:, 0] + 1, r.sample(70_000)),
        (stream.permutations(32, 5, 8) + 1, r("replicate(5, sample(32))")),
    ]:
        np.testing.assert_allclose(ours, np.asarray(theirs), rtol=1e-11, atol=1e-290)
    np.testing.assert_array_equal(stream.state_after_use(start), np.array(r[".Random.seed"])[1:])


def test_harmonicfit_is_lm():
    weights = np.r_[np.zeros(5), compat.clcep.merr[5:] ** -2]
    summary = r("""function(star, f, w) {
        angle <- outer(2 * pi * f * star$t, 1:3)
        fit <- lm(resid(lm(m ~ t, star)) ~ sin(angle) + cos(angle), weights = w)
        list(resid(fit), summary(fit)$adj.r.squared, sigma(fit)^2)
    }""")
    star, weights = bridge.to_r(compat.clcep), bridge.to_r(weights)
    fit = compat.harmonicfit(star, F, robjects.IntVector([3]), weights)
    for ours, theirs in zip((fit.res, fit.R2, fit.MSE), summary(star, F, weights), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_loglik_takes_the_steps_of_optimize(seed):
    optimum = r("""function(y, t) optimize(function(phi) {
        kept <- phi^diff(t)
        -sum(dnorm(y[-1], kept * y[-length(y)], sqrt(1 - kept^2), log = TRUE)) + log(2 * pi) / 2
    }, c(0, 1))""")
    compat.set_seed(seed)
    t = compat.gentime(60, 15, 2)
    y = bridge.to_r(compat.IAR_sample(seed / 20, 60, t).series)
    theirs = np.ravel(optimum(y, bridge.to_r(t)))
    np.testing.assert_allclose(list(compat.IAR_loglik(y, t).values()), theirs, rtol=1e-8)


def test_r_objects_as_arguments():
    expected = compat.harmonicfit(compat.clcep, F).res
    matrix = bridge.to_r(compat.clcep.to_numpy())
    found = compat.harmonicfit(matrix, r.c(F), weights=robjects.NULL, print=r("FALSE"))
    np.testing.assert_array_equal(found.res, expected)
    y, t = [3, 1, 4, 1, 5], [1, 2, 3, 4, 5]
    in_r = compat.IAR_loglik(r("c(3L, 1L, 4L, 1L, 5L)"), r("1:5"), r("0"), r("TRUE"), r("'FALSE'"))
    assert in_r == compat.IAR_loglik(y, t, 0, True, False)
    with pytest.raises(aits.InputError, match=r"y: row 2 .* missing"):
        compat.IAR_loglik(r("c(3L, NA, 4L)"), r("1:3"))
    with pytest.raises(aits.InputError, match="y must hold numbers"):
        compat.IAR_loglik(r("factor(c('a', 'b', 'c'))"), r("1:3"))


def test_results_become_lists_of_the_originals_shapes():
    t, y = compat.Planets.to_numpy().T
    fit = compat.CIAR_fit([0.5, 0.2], y, t)
    converted = fit.to_r()
    shapes = [tuple(r.dim(part)) for part in converted]
    assert shapes == [(1, 91), (2, 91), (2, 2), (2, 1), (1, 1), (2, 2)]
    np.testing.assert_array_equal(np.asarray(converted.rx2("xhat")), fit.xhat)
    both = compat.BIAR_fit([0.5, 0.2], y, y[::-1], t, 0, 0)
    assert r("function(fit) fit$innov.var['y1', 'y2']")(both)[0] == both.innov_var[0, 1]
    assert r["is.null"](compat.IAR_Test2(y, t, 3, 0.5).to_r().rx2("out"))[0]


def test_the_bridge_puts_an_r_package_behind_our_signatures(tmp_path):
    with pytest.raises(aits.InputError, match="R CMD INSTALL"):
        bridge.Original(tmp_path)
    # A stand-in that reports what it was given.
    source = tmp_path / "source"
    (source / "R").mkdir(parents=True)
    (source / "DESCRIPTION").write_text("Package: iAR\nVersion: 0.1.0\n")
    (source / "NAMESPACE").write_text('exportPattern(".")\n')
    (source / "R" / "all.R").write_text(
        "gentime <- function(n, lambda1 = 130) rexp(n, 1 / lambda1)\n"
        "harmonicfit <- function(file, f1) list(res = file[, 2], R2 = f1)\n"
        "IAR.kalman <- function(y, sT, delta = 0, zero.mean = 'TRUE')\n"
        "  list(phi = sum(y * sT), kalman = matrix(as.double(zero.mean == 'TRUE')))\n"
    )
    subprocess.run(["R", "CMD", "INSTALL", "-l", tmp_path, source], check=True, capture_output=True)
    original = bridge.Original(tmp_path)
    assert dict(original.IAR_kalman([1, 2], [3, 4], zero_mean=False)) == {"phi": 11, "kalman": 0}
    np.testing.assert_array_equal(original.harmonicfit(compat.eb, 2).res, compat.eb.m)
    for library in (original, compat):
        library.set_seed(1)
    ours = compat.gentime(4, 3, distribution="exponential")
    np.testing.assert_allclose(original.gentime(4, 3).cumsum(), ours)


def test_the_cross_check_says_how_to_get_the_original(tmp_path):
    command = [sys.executable, "-m", "validation.cross_check", "--r-library", tmp_path]
    if r("nzchar(system.file(package = 'iAR', lib.loc = .libPaths()))")[0]:
        pytest.skip("iAR is installed")
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    assert done.returncode == 1
    assert "iAR_0.1.0.tar.gz" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("conversion", ["none", "numpy2ri", "pandas2ri"])
def test_the_callers_conversions_change_nothing(conversion):
    converter = robjects.default_converter
    if conversion != "none":
        converter += import_module(f"rpy2.robjects.{conversion}").converter
    r("t <- cumsum(1:20 / 7); y <- sin(t / 3)")
    expected = compat.IAR_loglik(r("y"), r("t"), include_mean=True).phi
    with converter.context():
        dates = "as.POSIXct('2020-01-01', tz = 'UTC') + t * 86400"
        durations = [f"as.difftime(t * {n}, units = '{unit}')" for unit, n in UNITS.items()]
        # A converter makes plain numbers of the other classes before we see them.
        classed = {"none": [dates, f"as.POSIXlt({dates})", *durations], "pandas2ri": [dates]}
        for time in ["t", *classed.get(conversion, [])]:
            found = compat.IAR_loglik(r("y"), r(time), include_mean=r("'TRUE'"))
            assert found.phi == pytest.approx(expected, abs=1e-6)
        with pytest.raises(aits.InputError, match=r"row 1 .* missing"):
            compat.IAR_loglik(r("y"), r("replace(1:20, 1, NA)"))
        with pytest.raises(aits.InputError, match=r"row 3 .* missing"):
            compat.harmonicfit(r("data.frame(t, m = replace(1:20, 3, NA))"), 0.06)
        assert aits.LightCurve(r("t"), r("replace(y, 2, NA)")).n_dropped == 1
        assert "data.frame" in bridge.to_r(compat.clcep).rclass
