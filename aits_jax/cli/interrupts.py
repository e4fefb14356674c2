"""Ctrl-C that always ends the command, with code 130 and no traceback.

Python raises KeyboardInterrupt wherever it happens to be. A garbage collector's callback, which JAX
has, drops the exception, and an import may swallow it or turn it into another error.
"""

import _thread
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

EXIT_CODE = 130
RETRY_SECONDS = 0.05


def exit_on_ctrl_c() -> None:
    """For start-up, when there is nothing to save or to tidy."""
    _handle_with(lambda *_: os._exit(EXIT_CODE))


@contextmanager
def unwinding_on_ctrl_c() -> Iterator[None]:
    """After Ctrl-C, KeyboardInterrupt is raised again and again until one gets through."""
    pressed, ended = threading.Event(), threading.Event()

    def insist() -> None:
        while not ended.wait(RETRY_SECONDS):
            _thread.interrupt_main()

    def interrupt(_: int, frame: FrameType | None) -> None:
        if not pressed.is_set():
            pressed.set()
            threading.Thread(target=insist, daemon=True).start()
        if not (ended.is_set() or _is_unwinding() or _is_importing(frame)):
            raise KeyboardInterrupt

    before, report = signal.getsignal(signal.SIGINT), sys.unraisablehook
    sys.unraisablehook = lambda dropped: None if pressed.is_set() else report(dropped)
    _handle_with(interrupt)
    try:
        yield
    finally:
        ended.set()
        sys.unraisablehook = report
        signal.signal(signal.SIGINT, before)
        if pressed.is_set():
            raise KeyboardInterrupt


def _handle_with(handler: Callable[[int, FrameType | None], None]) -> None:
    # A shell tells the jobs that it starts in the background to ignore Ctrl-C.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, handler)


def _is_unwinding() -> bool:
    """Whether an interrupt is being handled, so that the saving and tidying must be left alone."""
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _is_importing(frame: FrameType | None) -> bool:
    return any("<frozen importlib" in each.f_code.co_filename for each, _ in walk_stack(frame))
