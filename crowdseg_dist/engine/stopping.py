"""Running the driver so that Ctrl-C and SIGTERM stop it promptly."""

import asyncio
import signal
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any


class Terminated(KeyboardInterrupt):
    """SIGTERM, as sent by a scheduler."""


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """Unless the calling program handles it itself."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def terminate(*_: object) -> None:
        raise Terminated

    signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def run_to_end(coroutine: Coroutine[Any, Any, None]) -> None:
    """Run on a thread of its own, since a notebook's main thread already has an event loop."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    def work() -> None:
        with asyncio.Runner(loop_factory=lambda: loop):  # which cancels what is left at the end
            loop.run_until_complete(task)

    with ThreadPoolExecutor(1) as thread:
        ended = thread.submit(work)
        try:
            while not wait([ended], timeout=0.2).done:  # a signal may reach any thread
                pass
        except BaseException:
            with suppress(RuntimeError):  # the loop has just closed
                loop.call_soon_threadsafe(task.cancel)
            raise
        ended.result()
