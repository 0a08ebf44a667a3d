"""Ranged reads of a store: ahead of need, and as a file for FFmpeg."""

import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from crowdseg_dist.pulse import waiting
from crowdseg_dist.storage import Entry, Store

BLOCK_BYTES = 8 << 20
_SMALL_FILE_BYTES = 1 << 20
_HEAD_BYTES = 128 << 10
_JUMP_BYTES = 8 << 10
_READS_AHEAD = 4


class Fetcher:
    """Reads byte ranges, on another thread if they were announced. A changed source raises."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = ThreadPoolExecutor(2, thread_name_prefix="fetch")
        self._expected: dict[tuple[Entry, int, int], Future[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._expected.clear()

    def expect(self, entry: Entry, start: int, stop: int) -> None:
        if start < stop and (entry, start, stop) not in self._expected:
            future = self._pool.submit(self._store.read, entry.key, start, stop, entry.etag)
            self._expected[entry, start, stop] = future
            if len(self._expected) > _READS_AHEAD:
                self._expected.pop(next(iter(self._expected))).cancel()

    def read(self, entry: Entry, start: int, stop: int) -> bytes:
        with waiting():
            if future := self._expected.pop((entry, start, stop), None):
                return future.result()
            return self._store.read(entry.key, start, stop, entry.etag)


class RangedFile:
    """An object as a file. Reads start small after a jump, and double while they follow on.

    FFmpeg takes a failed read for the end of the file or for bad data. So a failure is kept from
    it, and `raise_failure` must be called before believing anything that it says.
    """

    def __init__(self, fetcher: Fetcher, entry: Entry) -> None:
        self.hollow_until = 0  # bytes before this are not fetched, and read as zeros
        self._fetcher = fetcher
        self._entry = entry
        self._position = 0
        self._planned = range(0)
        self._blocks: deque[tuple[int, bytes]] = deque(maxlen=3)
        self._failure: BaseException | None = None

    def plan(self, start: int, stop: int) -> None:
        """Say that this range will be read through, so that it comes in large blocks, and early."""
        self._planned = range(start, min(stop, self._entry.size))

    def expect(self, position: int) -> None:
        """Start fetching what a read at this position will need."""
        self._fetcher.expect(self._entry, *self._block_at(position))

    def raise_failure(self) -> None:
        if self._failure is not None:
            raise self._failure

    def peek(self, start: int, size: int) -> bytes:
        """Bytes by position, without moving FFmpeg's own."""
        parts = []
        stop = min(start + size, self._entry.size)
        while start < stop and (part := self._part(start, stop - start)):
            parts.append(part)
            start += len(part)
        return b"".join(parts)

    def read(self, size: int) -> bytes:
        if self._failure is not None or not 0 <= self._position < self._entry.size:
            return b""
        try:
            hollow = min(size, min(self.hollow_until, self._entry.size) - self._position)
            data = bytes(hollow) if hollow > 0 else self._part(self._position, size)
        except BaseException as failure:  # Ctrl-C too
            self._failure = failure
            return b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._entry.size}
        self._position = origins[whence] + offset
        return self._position

    def tell(self) -> int:
        return self._position

    def _part(self, position: int, size: int) -> bytes:
        for start, block in self._blocks:
            if start <= position < start + len(block):
                break
        else:
            start, stop = self._block_at(position)
            if stop in self._planned and start in self._planned:
                self.expect(stop)
            block = self._fetcher.read(self._entry, start, stop)
            self._blocks.append((start, block))
        return block[position - start : position - start + size]

    def _block_at(self, position: int) -> tuple[int, int]:
        if self._entry.size <= _SMALL_FILE_BYTES:
            return 0, self._entry.size
        length = _JUMP_BYTES if position else _HEAD_BYTES
        if position in self._planned:
            length = max(length, self._planned.stop - position)
        else:
            for start, block in self._blocks:
                if position == start + len(block) and start not in self._planned:
                    length = 2 * len(block)
        return position, min(position + min(length, BLOCK_BYTES), self._entry.size)
