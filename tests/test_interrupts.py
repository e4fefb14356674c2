"""Ctrl-C ends the command wherever it lands. Each case is the command's work, in a new process."""

import subprocess
import sys

import pytest

START = """
import gc, signal, sys, time
from contextlib import suppress
from aits_jax.cli.interrupts import unwinding_on_ctrl_c
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
press = lambda *_: signal.raise_signal(signal.SIGINT)
def wait():
    for _ in range(3000):
        time.sleep(0.01)
"""
WORK = {
    "in a collector's callback": "gc.callbacks.append(press); gc.collect(); gc.callbacks.pop()",
    "in code that swallows it": "with suppress(BaseException): press()",
    "in an import": "import pressing",
}


def python(folder, code):
    return subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("where", WORK)
def test_ctrl_c_gets_through_and_tidying_is_left_to_finish(where, tmp_path):
    (tmp_path / "pressing.py").write_text(
        "import __main__\ntry: __main__.press()\nexcept BaseException: raise ImportError from None"
    )
    code = f"""{START}
with suppress(KeyboardInterrupt), unwinding_on_ctrl_c():
    try:
        {WORK[where]}
        wait()
        print("swallowed")
    finally:
        time.sleep(0.2)
        print("tidied")
"""
    done = python(tmp_path, code)
    assert (done.stdout, done.stderr) == ("tidied\n", "")


@pytest.mark.parametrize("module", ["typer", "jax", "aits_jax.inference.kernel"])
def test_ctrl_c_while_the_command_starts(module, tmp_path):
    (tmp_path / "in.csv").write_text("time,mag\n" + "".join(f"{k},{k % 3}\n" for k in range(20)))
    code = f"""{START}
sys.addaudithook(lambda event, about: event == "import" and about[0] == {module!r} and press())
sys.argv = ["aits", "fit", "in.csv", "-o", "out.csv"]
from aits_jax.cli.__main__ import start
start()
"""
    done = python(tmp_path, code)
    assert (done.returncode, done.stderr) == (130, "")
    assert not (tmp_path / "out.csv").exists()
