"""A bar on a terminal, and a log line now and then elsewhere."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any

logger = logging.getLogger(__name__)

_LINE_EVERY_S = 30


class Progress:
    """Measured in seconds of footage. The total grows until all days have been planned."""

    def __init__(self) -> None:
        self.planned_s = self.done_s = 0.0
        self.frames = 0
        self.all_planned = False
        self._began: float | None = None
        self._logged = 0.0
        self._bar: Any = None
        self._display = ExitStack()

    def plan(self, seconds: float) -> None:
        if self._began is None:
            self._began = self._logged = time.monotonic()
            self._open_bar()
        self.planned_s += seconds
        self._show()

    def advance(self, seconds: float, frames: int) -> None:
        self.done_s += seconds
        self.frames += frames
        self._show()

    def close(self) -> None:
        self._display.close()
        self._bar = None

    def describe(self) -> str:
        text = f"{clock(self.done_s)} of {clock(self.planned_s)} of footage"
        if self._began is None or not self.done_s:
            return text
        elapsed_s = time.monotonic() - self._began
        left_s = max(0.0, self.planned_s - self.done_s) * elapsed_s / self.done_s
        hedge = "" if self.all_planned else "at least "
        return f"{text}, {self.frames / elapsed_s:,.0f} frames/s, {hedge}{clock(left_s)} left"

    def _open_bar(self) -> None:
        if sys.stderr is not None and sys.stderr.isatty():
            from tqdm.contrib.logging import tqdm_logging_redirect

            layout = "{percentage:3.0f}%|{bar}| {desc}"
            bar = tqdm_logging_redirect(total=1, bar_format=layout, leave=False, dynamic_ncols=True)
            self._bar = self._display.enter_context(bar)

    def _show(self) -> None:
        if self._bar is not None:
            self._bar.n = min(1.0, self.done_s / max(self.planned_s, 1e-9))
            self._bar.set_description_str(self.describe())
        elif time.monotonic() - self._logged >= _LINE_EVERY_S:
            self._logged = time.monotonic()
            logger.info("Counted %s", self.describe())


class Stopwatch:
    """The time during which at least one of several overlapping activities went on."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._active = 0
        self._since = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        if not self._active:
            self._since = time.monotonic()
        self._active += 1
        try:
            yield
        finally:
            self._active -= 1
            if not self._active:
                self.seconds += time.monotonic() - self._since


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
