"""The manual's Python blocks, and its `aits` commands, run page by page."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from typer.testing import CliRunner

import aits_jax as aits
from aits_jax.cli import main

ROOT = Path(__file__).parents[1]
# The bridge's example needs the original package, and posteriors have a test of their own.
PAGES = [
    str(path.relative_to(ROOT))
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if "```python" in path.read_text(encoding="utf-8") and path.stem not in ("r", "posteriors")
]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_examples(page):
    text, names = (ROOT / page).read_text(encoding="utf-8"), {}
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, names)
        elif "tasks" in page:  # the others' commands name the reader's own files
            for line in block.splitlines():
                done = CliRunner().invoke(main.app, shlex.split(line)[1:], catch_exceptions=False)
                assert done.exit_code == 0, done.output
    plt.close("all")
    return names


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page):
    assert run_examples(page)


def test_the_numpyro_models_recover_the_truth():
    names = run_examples("docs/posteriors.md")
    truths = {
        "harmonic": {"amplitudes": [0.5, 0, 0, 0], "tau": 30, "sigma": 0.4, "frequency": 0.05},
        "hierarchy": {"centre": np.log(20), "spread": np.log(np.geomspace(8, 50, 12)).std()},
    }
    for example, truth in truths.items():
        for name, value in truth.items():
            draws = names[example][name]
            assert (np.abs(draws.mean(0) - value) < 3 * draws.std(0)).all(), name
            assert (draws.std(0) < 0.5 * np.max(value)).all(), name


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: .*\.(\w+)$", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert set(dir(aits)) <= set(listed)
