"""What a probe learns about a video: enough to place it in time and to decode any part of it."""

import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from crowdseg_dist.method.frames import SECOND_US, Integers
from crowdseg_dist.storage import Entry

ADJOINING_US = 2 * SECOND_US  # names are exact to a second at best, at both ends of a seam
MAX_FRAME_PIXELS = 8192 * 4352  # 8K
HIDDEN = -1  # the ordinal of a packet that is decoded but not shown


def longest_step_us(period_us: int) -> int:
    """Frames that lie further apart than this have a gap between them."""
    return period_us + max(ADJOINING_US, period_us)


@dataclass(frozen=True)
class Codec:
    """The settings with which a decoder can start anywhere in the video."""

    name: str
    tag: str
    extradata: bytes | None = field(repr=False)
    width: int
    height: int
    pixel_format: str | None
    bits_per_sample: int
    reorder_depth: int


class PacketTable(NamedTuple):
    """A video's packets in file order. An ordinal counts the shown packets in time order."""

    positions: Integers  # in bytes; -1 where the container gives none
    sizes: Integers
    ordinals: Integers
    keyframes: Integers  # the packets at which decoding can start, in file and time order
    offsets_us: Integers  # by ordinal: strictly increasing from 0

    def pack(self) -> tuple[bytes, ...]:
        """About three bytes a frame, since each column is nearly foretold by another."""
        holes = self.positions - (np.cumsum(self.sizes) - self.sizes)
        columns = (holes, self.ordinals, self.keyframes, self.offsets_us)
        return (_squeeze(self.sizes), *(_squeeze(np.diff(each, prepend=0)) for each in columns))


def _squeeze(column: Integers) -> bytes:
    """Grouping bytes by significance turns the high ones into long runs."""
    return zlib.compress(column.astype("<i8").view(np.uint8).reshape(-1, 8).T.tobytes(), 3)


def _expand(data: bytes) -> Integers:
    planes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(8, -1)
    return planes.T.copy().view("<i8").ravel()


@lru_cache(maxsize=2)  # a file and its neighbour; a day-long one takes 70 MB
def _unpack(packed: tuple[bytes, ...]) -> PacketTable:
    sizes = _expand(packed[0])
    positions, *others = (np.cumsum(_expand(data)) for data in packed[1:])
    positions[1:] += np.cumsum(sizes[:-1])
    return PacketTable(positions, sizes, *others)


@dataclass(frozen=True)
class VideoIndex:
    container: str  # FFmpeg's name for the demuxer
    stream: int
    codec: Codec
    verbatim: bool  # whether each packet is one range of the file, so that no demuxer is needed
    timed_in_file_order: bool  # whether pictures are reordered but their timestamps are not
    quarter_turns: int  # anticlockwise, to stand the picture upright
    width: int  # of the first frame, upright
    height: int
    frames: int  # fewer are decoded if packets are damaged
    period_us: int  # the usual time from one frame to the next
    stretches: tuple[tuple[int, int], ...]  # offsets of the first and last frames between gaps
    damage: str | None  # why part of the video is missing, if it is
    packed_table: tuple[bytes, ...] = field(repr=False)

    @property
    def duration_us(self) -> int:
        return self.stretches[-1][1] + self.period_us

    @property
    def duration_s(self) -> float:
        return self.duration_us / SECOND_US

    @property
    def fps(self) -> float:
        return SECOND_US / self.period_us

    @property
    def table(self) -> PacketTable:
        return _unpack(self.packed_table)


@dataclass(frozen=True)
class Recording:
    """A video, and the camera time of its first frame."""

    entry: Entry
    start_us: int
    index: VideoIndex
    backup: bool = False  # a second stream, used only where the camera has no other footage

    @property
    def stop_us(self) -> int:
        return self.start_us + self.index.duration_us
