"""Compilation as behaviour: how often, for which devices, and that shapes change no result."""

import re
import subprocess
import sys
from collections import defaultdict

import jax
import numpy as np
import pytest

import aits_jax as aits
from aits_jax.classification import features
from aits_jax.compute import batching, cache
from aits_jax.compute.devices import Machine, find_machine
from aits_jax.compute.kernels import Kernel
from aits_jax.inference import fitting, kernel, task
from aits_jax.search import evidence, folds, noise, peaks, period
from aits_jax.spectra import ckp_sums, gls, mhaov, periodograms, sums, whole
from tests.oracles import random_curve
from tests.test_spectra import star


@pytest.fixture
def calls(monkeypatch):
    """For each kernel, one call of each distinct shape: that is, of each compilation."""
    seen, call = defaultdict(dict), Kernel.launch

    def recording(self, *arrays, **static):
        shapes = tuple(map(jax.typeof, jax.tree.leaves(arrays)))
        seen[self][shapes, tuple(static.items())] = arrays, static
        return call(self, *arrays, **static)

    monkeypatch.setattr(Kernel, "launch", recording)
    return seen


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """The CPU, given the shapes and loops that a small GPU would get."""
    machine = Machine(find_machine("cpu").device, is_cpu=False, chunk_bytes=2**25, workers=2)

    def switch():
        monkeypatch.setattr(batching, "GPU_LANES", 32)
        monkeypatch.setattr(whole, "SMALLEST_CAPACITY", 2**17)
        for module in (task, periodograms, period, features):
            monkeypatch.setattr(module, "find_machine", lambda device: machine)

    return switch


def mixed_survey(size, longest):
    rng = np.random.default_rng(0)
    counts = np.exp(rng.uniform(0, 1, size) ** 4 * np.log(longest / 8)) * 8
    offsets = np.r_[0, np.cumsum(counts.astype(int))]
    time = np.cumsum(rng.exponential(2, offsets[-1]))
    return aits.Survey(time, rng.normal(10, 1, offsets[-1]), 0.3, offsets=offsets)


def test_ten_thousand_lengths_need_few_compilations(calls, monkeypatch):
    monkeypatch.setattr(cache, "_folder", None)
    compiled = []

    def listen(event, duration, **_):
        compiled.append(event.endswith("backend_compile_duration"))

    survey = mixed_survey(10_000, 3000)
    assert len(set(survey.points.counts)) > 500
    for function in (kernel.fit_chunk, *vars(gls).values(), *vars(ckp_sums).values()):
        if isinstance(function, Kernel):
            function.jitted.cache_clear()
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        for run in (
            lambda: aits.fit(survey, sigma=1, mean=10),
            lambda: aits.periodogram(survey, "gls", frequency=np.linspace(0.2, 1, 50)),
            lambda: aits.periodogram(survey[::25], "ckp", min_period=2),
        ):
            compiled.clear()
            run()
            assert 1 <= sum(compiled) <= 12
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert max(map(len, calls.values())) <= 12


def test_gpu_shapes_give_the_cpus_results_and_lower_for_cuda(calls, as_on_a_gpu):
    survey = aits.Survey.from_curves([random_curve(seed, 30 + 7 * seed) for seed in range(8)])
    skewed = aits.IARGamma(9).simulate(survey, seed=0)
    rng = np.random.default_rng(0)
    long = aits.LightCurve(rng.uniform(0, 30, 4000), rng.normal(size=4000))
    even, uneven = np.linspace(0.01, 2, 500), np.geomspace(0.01, 2, 9)

    def everything():
        fits = [
            aits.fit(d, m).loglik for d, m in ((survey, "iar"), (survey, "ciar"), (skewed, "gamma"))
        ]
        grids = [(survey, even), (survey, uneven), (long, even)]
        powers = [
            aits.periodogram(d, m, frequency=f).power for d, f in grids for m in ("gls", "ckp")
        ]
        return fits + powers

    on_cpu, on_a_ridge = everything(), aits.fit(survey, "gamma").loglik
    calls.clear()
    as_on_a_gpu()
    for expected, found in zip(on_cpu, everything(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())
    # Magnitudes put IAR-Gamma on a flat ridge, where rounding decides where the search stops.
    np.testing.assert_allclose(aits.fit(survey, "gamma").loglik, on_a_ridge, atol=0.01)

    modules = kernel, gls, ckp_sums
    assert set(calls) == {k for m in modules for k in vars(m).values() if isinstance(k, Kernel)}
    assert_all_lower_for_cuda(calls)


def test_searches_that_a_gpu_cuts_short_are_finished_later(monkeypatch, as_on_a_gpu):
    survey, counts = mixed_survey(200, 60), []
    expected = aits.fit(survey)
    as_on_a_gpu()
    plan_chunks = batching.plan_chunks

    def counting(lengths, curves, *rest, **options):
        counts.append(len(curves))
        return plan_chunks(lengths, curves, *rest, **options)

    monkeypatch.setattr(batching, "plan_chunks", counting)
    found = aits.fit(survey)
    assert 0 < counts[1] <= 200 * 2 * fitting.STRAGGLERS
    assert found.status.equals(expected.status)
    np.testing.assert_allclose(found.loglik, expected.loglik, atol=0.01)


def test_the_search_works_in_gpu_shapes_and_lowers_for_cuda(calls, as_on_a_gpu):
    survey = aits.Survey.from_curves([star(n=60 + 20 * seed, seed=seed) for seed in range(8)])

    def everything():
        table = aits.find_period(survey, min_period=0.3)
        grids = np.linspace(0.01, 2, 500), np.geomspace(0.01, 2, 9)
        powers = [
            aits.periodogram(survey, m, frequency=f).power
            for f in grids
            for m in ("mhaov", "correlation")
        ]
        highest = aits.features(survey[:2], "f1,P1")[["f1", "P1"]].to_numpy()
        return table.period, table.log10_fap, *highest.T, *powers

    on_cpu = everything()
    calls.clear()
    as_on_a_gpu()
    for expected, found in zip(on_cpu, everything(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())
    modules = evidence, folds, noise, mhaov, peaks, sums, whole
    assert set(calls) >= {k for m in modules for k in vars(m).values() if isinstance(k, Kernel)}
    assert_all_lower_for_cuda(calls)


def assert_all_lower_for_cuda(calls):
    with aits.float64():
        for function, shapes in calls.items():
            for arrays, static in shapes.values():
                exported = jax.export.export(function.jitted(**static), platforms=["cuda"])(*arrays)
                assert exported.platforms == ("cuda",)
                # Neither a return to Python, nor LAPACK, which can deadlock XLA's threads.
                text = exported.mlir_module()
                assert "custom_call" not in text
                # A GPU would round the factors of a float32 matrix product to ten bits.
                assert not re.search(r"dot_general.*f32>", text)


def test_the_sampler_works_in_gpu_shapes_and_lowers_for_cuda(calls, as_on_a_gpu):
    survey = aits.Survey.from_curves([random_curve(seed, 60 + 7 * seed) for seed in range(8)])
    on_cpu = aits.sample_posterior(survey)
    calls.clear()
    as_on_a_gpu()
    found = aits.sample_posterior(survey)
    assert (found.status == "ok").all()
    assert ((found.tau - on_cpu.tau).abs() < 0.1 * on_cpu.tau_err).all()
    assert_all_lower_for_cuda(calls)


@pytest.mark.parametrize("model", [aits.IAR(5), aits.CIAR(5, frequency=0.1), aits.IARGamma(5)])
def test_the_models_own_functions_lower_for_cuda(model):
    from aits_jax.models.series import Rows

    curve = random_curve(0)
    rows = Rows(*np.ones((3, 8)), np.ones(8, bool))

    def everything(model):
        smoothed = model.smoothed(rows) if isinstance(model, aits.IAR | aits.CIAR) else ()
        gradient = jax.grad(lambda m: m.log_likelihood(curve))(model)
        drawn = model.simulate(curve.time, seed=0).mag
        on_device = jax.tree.map(jax.numpy.asarray, rows)
        return (
            gradient,
            drawn,
            smoothed,
            model.one_step(on_device),
            model.ahead(on_device, rows.gap),
        )

    with aits.float64():
        assert jax.export.export(jax.jit(everything), platforms=["cuda"])(model).platforms == (
            "cuda",
        )


def test_importing_starts_nothing():
    script = (
        "import sys, aits_jax.cli.main; assert 'jax' not in sys.modules\n"
        "import jax; before = dict(jax.config.values)\n"
        "from aits_jax import *\n"
        "assert dict(jax.config.values) == before\n"
        "jax.config.update('jax_num_cpu_devices', 3); assert len(jax.devices('cpu')) == 3"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
