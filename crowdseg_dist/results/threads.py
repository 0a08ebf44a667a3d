"""Read many files side by side. Arrow and NumPy let go of the interpreter while they work."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from crowdseg_dist.storage import Store

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8


def read_each(
    store: Store, read: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `map`, with only a few results waiting at a time however many items there are."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS) if store.is_local else _MOST_THREADS
    waiting: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            waiting.append(pool.submit(read, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
