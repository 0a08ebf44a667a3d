"""A video's packets from any point on, fetching little more than their own bytes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import av
import numpy as np
from av.container import InputContainer

from crowdseg_dist.pulse import beat
from crowdseg_dist.video.containers import BYTE_STREAMS, VideoPacket, demux, open_container
from crowdseg_dist.video.fetching import BLOCK_BYTES, Fetcher, RangedFile
from crowdseg_dist.video.index import Recording

_WINDOW_PACKETS = 16384
_UNPLANNED_PACKETS = 16


class Packets(ABC):
    def __init__(self, fetcher: Fetcher, recording: Recording) -> None:
        self._fetcher = fetcher
        self._entry = recording.entry
        self._index = recording.index
        self._table = recording.index.table

    @abstractmethod
    def read(self, first: int, likely_stop: int) -> Iterator[VideoPacket]:
        """Packets from `first` to the end. Those before `likely_stop` are fetched early."""

    @abstractmethod
    def expect(self, first: int, likely_stop: int) -> None:
        """Start fetching for a `read` with these arguments."""

    def close(self) -> None:  # noqa: B027
        """Free what `read` keeps open."""


def open_packets(fetcher: Fetcher, recording: Recording) -> Packets:
    return (_Verbatim if recording.index.verbatim else _Demuxed)(fetcher, recording)


class _Verbatim(Packets):
    """Cut straight from the file, so that no task reads or parses a long header again."""

    def read(self, first: int, likely_stop: int) -> Iterator[VideoPacket]:
        positions, sizes = self._table.positions, self._table.sizes
        while first < len(sizes):
            stop, low, high = self._window(first, likely_stop)
            data = memoryview(self._fetcher.read(self._entry, low, high))
            if stop < likely_stop:
                self.expect(stop, likely_stop)
            starts = (positions[first:stop] - low).tolist()
            for start, size in zip(starts, sizes[first:stop].tolist(), strict=True):
                beat()
                packet: VideoPacket = av.Packet(size)  # a copy, for the padding that decoders need
                packet.update(data[start : start + size])  # type: ignore[arg-type]
                yield packet
            first = stop

    def expect(self, first: int, likely_stop: int) -> None:
        _, low, high = self._window(first, likely_stop)
        self._fetcher.expect(self._entry, low, high)

    def _window(self, first: int, likely_stop: int) -> tuple[int, int, int]:
        """The packet that one request stops before, and its range of bytes."""
        count = likely_stop - first if first < likely_stop else _UNPLANNED_PACKETS
        packets = slice(first, first + min(count, _WINDOW_PACKETS))
        starts = self._table.positions[packets]
        lows = np.minimum.accumulate(starts)
        highs = np.maximum.accumulate(starts + self._table.sizes[packets])
        count = max(1, int(np.searchsorted(highs - lows, BLOCK_BYTES, "right")))
        return first + count, int(lows[count - 1]), int(highs[count - 1])


class _Demuxed(Packets):
    """Reassembled by FFmpeg. It seeks where the format allows, and else skips from the start."""

    _container: InputContainer | None = None
    _file: RangedFile

    def read(self, first: int, likely_stop: int) -> Iterator[VideoPacket]:
        positions, sizes = self._table.positions, self._table.sizes
        stop_byte = self._byte_after(likely_stop)
        placed = np.flatnonzero(positions[: first + 1] >= 0)
        with suppress(av.FFmpegError):  # where the probe stopped too
            if self._index.container in BYTE_STREAMS and len(placed) > 2:
                anchor = placed[-1]
                container = self._container or self._open(0)
                self._file.plan(int(positions[placed[-2]]), stop_byte)
                try:
                    container.seek(int(positions[placed[-2]]), unsupported_byte_offset=True)
                finally:
                    self._file.raise_failure()
                packets = demux(container, self._index.stream, self._file)
                found = next((p for p in packets if (p.pos or 0) >= positions[anchor]), None)
                if found and (found.pos, found.size) == (positions[anchor], sizes[anchor]):
                    yield from islice(chain([found], packets), first - anchor, None)
                    return
            packets = demux(self._open(stop_byte), self._index.stream, self._file)
            yield from islice(packets, first, None)

    def expect(self, first: int, likely_stop: int) -> None:
        if first == 0:  # as for each of many short files
            self._planned_file(self._byte_after(likely_stop)).expect(0)

    def close(self) -> None:
        if self._container is not None:
            self._container.close()
            self._container = None

    def _byte_after(self, stop: int) -> int:
        """A packet is complete only once the one after it has begun."""
        later = self._table.positions[stop + 1 : stop + _WINDOW_PACKETS]
        return int(next(iter(later[later >= 0]), self._entry.size))

    def _planned_file(self, stop_byte: int) -> RangedFile:
        file = RangedFile(self._fetcher, self._entry)
        file.plan(0, stop_byte)
        return file

    def _open(self, stop_byte: int) -> InputContainer:
        self.close()
        self._file = self._planned_file(stop_byte)
        # The index has what FFmpeg would otherwise decode seconds of video to learn.
        hurry = {"analyzeduration": "1", "fpsprobesize": "0", "skip_frame": "all"}
        self._container = open_container(self._file, self._index.container, **hurry)
        if len(self._container.streams) <= self._index.stream:
            self.close()
            self._file.seek(0)
            self._container = open_container(self._file, self._index.container)
        return self._container
