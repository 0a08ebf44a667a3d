"""Exact decoding of any part of one video."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from heapq import heappop, heappush
from itertools import chain, islice
from typing import Self, cast

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

from crowdseg_dist.video.containers import DECODER_OPTIONS
from crowdseg_dist.video.fetching import Fetcher
from crowdseg_dist.video.index import HIDDEN, Codec, Recording
from crowdseg_dist.video.packets import open_packets
from crowdseg_dist.video.timing import REORDER_LIMIT

Picture = av.VideoFrame


class Decoder:
    """Pictures by ordinal. One call's pictures must be done with before the next call."""

    def __init__(self, fetcher: Fetcher, recording: Recording) -> None:
        self.refused: list[int] = []  # ordinals of packets that the codec called invalid
        self._index = recording.index
        self._table = table = recording.index.table
        self._key_ordinals = table.ordinals[table.keyframes]
        self._packets = open_packets(fetcher, recording)
        self._under_way: tuple[int, Iterator[tuple[int, Picture]]] | None = None  # after `picture`

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._packets.close()

    def pictures(self, first: int, likely_stop: int) -> Iterator[tuple[int, Picture]]:
        """Ordinals and pictures from `first` on. Those before `likely_stop` are fetched early."""
        key, back = self._key_before(first), 0
        while True:
            pictures = self._decode(self._packet_of(key - back), self._packet_after(likely_stop))
            opening = list(islice(pictures, 1))
            in_time = bool(opening) and opening[0][0] <= first
            # A keyframe may lack its codec's parameters, or only begin a gradual refresh, whose
            # pictures are not exact until a second one has passed.
            if key <= back or (in_time and (back or _whole(opening))):
                break
            back = 2 * back + 2
        yield from (item for item in chain(opening, pictures) if item[0] >= first)

    def expect_pictures(self, first: int, likely_stop: int) -> None:
        start = self._packet_of(self._key_before(first))
        self._packets.expect(start, self._packet_after(likely_stop))

    def picture(self, ordinal: int, *, exact: bool) -> Picture | None:
        """One picture, from its own packet alone if it is a keyframe.

        Where timestamps follow the file's order, that picture may be a frame or two late.
        """
        under_way, self._under_way = self._under_way, None
        if not (exact and self._index.timed_in_file_order):
            for packet in self._table.keyframes[self._key_ordinals == ordinal].tolist():
                if _whole(alone := list(self._decode(packet, packet + 1, count=1))):
                    return alone[0][1]
        key = self._key_before(ordinal)
        if under_way and under_way[0] < ordinal and self._key_before(under_way[0]) >= key:
            pictures = under_way[1]  # going on is cheaper than starting the group again
        else:
            pictures = self.pictures(ordinal, ordinal + 1)
        found, picture = next((item for item in pictures if item[0] >= ordinal), (HIDDEN, None))
        self._under_way = (found, pictures) if picture else None
        return picture if found == ordinal else None

    def expect_picture(self, ordinal: int) -> None:
        for packet in self._table.keyframes[self._key_ordinals == ordinal].tolist():
            self._packets.expect(packet, packet + 1)

    def _key_before(self, ordinal: int) -> int:
        # Without true timestamps, pictures that lean on the previous group cannot be told apart.
        covering = int(np.searchsorted(self._key_ordinals, ordinal, "right")) - 1
        return covering - self._index.timed_in_file_order

    def _packet_of(self, key: int) -> int:
        """The first group takes in whatever precedes it: hidden packets, or codec parameters."""
        return int(self._table.keyframes[key]) if key > 0 else 0

    def _packet_after(self, stop: int) -> int:
        """Where reading can end once the ordinals before `stop` have left the decoder."""
        ordinals = self._table.ordinals
        key = int(np.searchsorted(self._key_ordinals, stop - 1, "right")) - 1
        start = self._packet_of(key)
        later = np.flatnonzero(ordinals[start : self._packet_of_next(key)] >= stop)
        end = start + int(later[0]) if len(later) else self._packet_of_next(key)
        return min(end + 4 * self._index.codec.reorder_depth + 1, len(ordinals))

    def _packet_of_next(self, key: int) -> int:
        keys = self._table.keyframes
        return int(keys[key + 1]) if key + 1 < len(keys) else len(self._table.ordinals)

    def _decode(
        self, first: int, likely_stop: int, count: int | None = None
    ) -> Iterator[tuple[int, Picture]]:
        """Pictures in the decoder's order, given their packets' ordinals in rising order.

        With true timestamps the two orders agree and no picture waits. Where a container has
        none, or false ones, sorting them puts each picture at its right time.
        """
        waiting: deque[Picture] = deque()
        ordinals: list[int] = []
        due, last = max(0, int(self._table.ordinals[first])), HIDDEN
        for picture in chain(self._unsorted(first, likely_stop, count), [None]):
            if picture is not None:
                ordinal = picture.pts
                if ordinal is None or ordinal == HIDDEN:
                    continue
                waiting.append(picture)
                heappush(ordinals, ordinal)
            while waiting and (
                ordinals[0] <= due or picture is None or len(waiting) > REORDER_LIMIT
            ):
                last = max(heappop(ordinals), last + 1)
                due = last + 1
                yield last, waiting.popleft()

    def _unsorted(self, first: int, likely_stop: int, count: int | None) -> Iterator[Picture]:
        codec = _open_codec(self._index.codec)
        packets = islice(self._packets.read(first, likely_stop), count)
        for ordinal, packet in zip(self._table.ordinals[first:], packets, strict=False):
            packet.pts = ordinal
            try:
                yield from codec.decode(packet)
            except av.FFmpegError as error:
                if isinstance(error, MemoryError):
                    raise
                self.refused.append(int(ordinal))
        with suppress(av.InvalidDataError):
            yield from codec.decode(None)


def _whole(pictures: list[tuple[int, Picture]]) -> bool:
    return bool(pictures) and pictures[0][1].pict_type == PictureType.I


def _open_codec(codec: Codec) -> VideoCodecContext:
    context = cast("VideoCodecContext", av.CodecContext.create(codec.name, "r"))
    context.options = dict(DECODER_OPTIONS)  # frame threads would change damaged pictures
    context.extradata = codec.extradata
    context.width, context.height = codec.width, codec.height
    context.bits_per_coded_sample = codec.bits_per_sample
    context.reorder_depth = codec.reorder_depth
    if codec.tag:
        context.codec_tag = codec.tag
    if codec.pixel_format:
        context.pix_fmt = codec.pixel_format
    return context
