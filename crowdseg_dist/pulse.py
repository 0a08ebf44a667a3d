"""Ends a worker process that has stopped making progress, as when a decoder loops for ever.

The alarm's default action needs no Python thread, so it works whoever holds the interpreter.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

_patience_s = 0
_waits: list[None] = []  # a list, since append and pop are safe between threads


def beat() -> None:
    """Note progress. It does nothing in a process that is not being watched."""
    if _patience_s:
        signal.alarm(0 if _waits else _patience_s)


@contextmanager
def watched(patience_s: int) -> Iterator[None]:
    """End this process by SIGALRM if `patience_s` pass without a beat."""
    global _patience_s
    _patience_s = patience_s
    beat()
    try:
        yield
    finally:
        _patience_s = 0
        signal.alarm(0)


@contextmanager
def waiting() -> Iterator[None]:
    """Stop the clock while the delay is someone else's."""
    _waits.append(None)
    beat()
    try:
        yield
    finally:
        _waits.pop()
        beat()
