"""The command that checks a GPU, tried on the CPU."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from validation import device, verbs

# What GPU images tend to lack.
ABSENT = ["astropy", "arviz", "xarray", "matplotlib", "jinja2", "click", "distributed"]
# These import nothing that the rest do not, and are slow.
LIKE_OTHERS = ["fit ciar", "fit gamma", "fit t", "ciar_test", "features", "periodogram mhaov"]
LIKE_OTHERS += ["harmonic_fit, iar noise"]


def test_the_verbs_run_without_the_packages_that_gpu_images_lack():
    script = f"""
import sys
sys.modules.update(dict.fromkeys({ABSENT}))
from validation.device import measured
from validation.verbs import COMPARED, VERBS
import aits_jax, numpy as np
aits_jax.keep_compilations()
for name, verb in VERBS.items():
    if "no jitter" not in name and name not in {LIKE_OTHERS}:
        found = measured(verb, verb.curves(COMPARED), "cpu")
        assert all(len(x) == COMPARED and np.isfinite(x).all() for x in found), name
"""
    run = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr


def test_it_passes_on_agreement_and_fails_on_a_difference(monkeypatch, capsys):
    arguments = ["--device", "cpu", "--only", "window_function", "log_likelihood"]
    honest = verbs.VERBS["log_likelihood"]
    # The CPU's reference comes from another process, which this does not reach.
    wrong = honest._replace(run=lambda survey: honest.run(survey) + 1e-6)
    monkeypatch.setitem(verbs.VERBS, "log_likelihood", wrong)
    with pytest.raises(SystemExit, match=r"CPU's results: log_likelihood$"):
        device.main(arguments)
    assert capsys.readouterr().out.count("DIFFERS") == 1


def test_the_cpu_is_given_both_bands_of_the_first_objects():
    first = device.first_objects(verbs.pairs(2 * verbs.COMPARED))
    assert sorted(first.ids) == sorted([*range(verbs.COMPARED)] * 2)


def test_a_missing_value_is_a_difference():
    assert device.differences([np.array([1, np.nan])], [np.array([1, 2.0])]) == [np.inf]


def test_overlapping_calls_count_once():
    calls = [device.Call("", *ends) for ends in [(5, 6), (0, 3), (1, 2), (2, 4)]]
    assert device.busy_seconds(calls) == 5
