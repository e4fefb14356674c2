"""How far a run has got, on standard error: a bar in a terminal, and else a line now and then."""

import logging
import sys
from collections import deque
from datetime import timedelta
from time import monotonic
from typing import Any, Self

LOG = logging.getLogger("aits_jax")  # its warnings reach standard error unless they are redirected
LOG_SECONDS = 15.0
RATE_SECONDS = 60.0  # over which the rate is averaged


class Meter:
    def __init__(self, shown: bool, noun: str, total: int | None = None, done: int = 0) -> None:
        self.shown, self.noun, self.total = shown, noun, total
        self._history = deque([(monotonic(), done)])
        self._logged = monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self.shown and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            columns = BarColumn(24), TextColumn("{task.description}")
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True)
            done = self._history[0][1]
            self._task = self._bar.add_task(self._text(), total=self.total, completed=done)
            self._bar.start()
        return self

    def __exit__(self, *_: Any) -> None:
        if self._bar:
            self._bar.stop()

    def update(self, done: int) -> None:
        now, history = monotonic(), self._history
        history.append((now, done))
        while len(history) > 2 and history[1][0] < now - RATE_SECONDS:
            history.popleft()
        if self._bar:
            self._bar.update(self._task, completed=done, description=self._text())
        elif self.shown and now - self._logged > LOG_SECONDS:
            self._logged = now
            print(self._text(), file=sys.stderr, flush=True)

    def _text(self) -> str:
        (start, before), (now, done) = self._history[0], self._history[-1]
        text = f"{done:,}{f' of {self.total:,}' if self.total else ''} {self.noun}"
        if done > before and now > start:
            rate = (done - before) / (now - start)
            text += f", {rate:,.{int(rate < 100)}f} a second"
            if self.total:
                text += f", {timedelta(seconds=round((self.total - done) / rate))} left"
        return text
