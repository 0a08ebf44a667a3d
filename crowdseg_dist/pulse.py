"""Ends a worker process that has stopped making progress, as when a decoder loops for ever.

A timer's default action needs no Python thread, so it works whoever holds the interpreter.
Patience is CPU time, so that a busy machine is not taken for a hang. A process that is stuck
without using any gets ten times as long by the clock.
"""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGPROF, signal.SIGALRM)
_CLOCK_FACTOR = 10
_BEAT_EVERY_S = 0.1

_patience_s = 0
_next_beat = 0.0
_waits: list[None] = []  # a list, since append and pop are safe between threads


def beat() -> None:
    """Note progress. It does nothing in a process that is not being watched."""
    if _patience_s and time.monotonic() >= _next_beat:
        _wind()


@contextmanager
def watched(patience_s: int) -> Iterator[None]:
    """End this process by one of SIGNALS if it goes that long without a beat."""
    global _patience_s
    _patience_s = patience_s
    _wind()
    try:
        yield
    finally:
        _patience_s = 0
        _wind()


@contextmanager
def waiting() -> Iterator[None]:
    """Stop the clock while the delay is someone else's."""
    watching = bool(_patience_s)  # otherwise the timers belong to the calling program
    _waits.append(None)
    if watching:
        _wind()
    try:
        yield
    finally:
        _waits.pop()
        if watching:
            _wind()


def _wind() -> None:
    global _next_beat
    _next_beat = time.monotonic() + _BEAT_EVERY_S
    signal.setitimer(signal.ITIMER_PROF, _patience_s)
    signal.setitimer(signal.ITIMER_REAL, 0 if _waits else _CLOCK_FACTOR * _patience_s)
