"""One look at a video, to index it."""

from array import array
from fractions import Fraction

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from crowdseg_dist.errors import BadVideoError
from crowdseg_dist.method.frames import SECOND_US, Integers
from crowdseg_dist.storage import Entry, Store
from crowdseg_dist.video import damage, timing
from crowdseg_dist.video.containers import RAW_STREAMS, VideoPacket, demux, open_container
from crowdseg_dist.video.fetching import Fetcher, RangedFile
from crowdseg_dist.video.index import HIDDEN, Codec, PacketTable, VideoIndex

_DEFAULT_FPS = 25  # FFmpeg's, for a stream that states no rate and has no timestamps
_LONGEST_PACKET_HEADER = 512
_SMALLEST_KEYFRAME = 16  # bytes; Xvid flags its empty placeholders as keyframes
_UNPARSED = ("h264", "hevc", "av1", "mpeg4", "mjpeg")  # FFmpeg never re-cuts their MP4 samples
_COLUMNS = 6
_KEY, _DISCARD = 1, 2


def probe(store: Store, entry: Entry) -> VideoIndex:
    """Index a video from its header and first frame if it is an MP4, or else in one pass.

    Raises BadVideoError with the cause if no frame can be decoded. The store's errors pass through.
    """
    if not entry.size:
        raise BadVideoError("the file is empty")
    with Fetcher(store) as fetcher:
        file = RangedFile(fetcher, entry)
        head = file.peek(0, damage.HEAD_BYTES)
        if not damage.is_mp4(head):
            file.plan(0, entry.size)
        try:
            container = open_container(file, None)
        except av.FFmpegError:
            raise BadVideoError(damage.why_unreadable(head)) from None
        with container:
            scan = _Scan(container, file, entry.size)
            scan.read_packets()
        if damage.is_cut_short(scan.format, head, entry.size):
            scan.damage = damage.CUT_SHORT
        return scan.index()  # once FFmpeg has freed its own index, which is larger


def _video_stream(container: InputContainer) -> VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise BadVideoError("it has no video stream")
    if streams[0].codec_context is None:
        raise BadVideoError("its video codec is not supported")
    return streams[0]


class _Scan:
    """A pass over a video's packets, decoding only until the first frame comes out."""

    def __init__(self, container: InputContainer, file: RangedFile, size: int) -> None:
        self.format = container.format.name.split(",")[0]
        self.damage: str | None = None
        self._container, self._file, self._size = container, file, size
        self._stream = _video_stream(container)
        self._decoder = decoder = self._stream.codec_context
        if cause := damage.why_too_large(decoder.width, decoder.height):
            raise BadVideoError(cause)
        decoder.thread_count = 1
        self._verbatim = self.format not in ("mpegts", "mpeg", "asf", "ogg")
        self._rows = array("q")
        self._first: av.VideoFrame | None = None
        self._nominal_step = 0
        self._refused: list[int] = []
        self._samples_end, self._key_samples = self._read_sample_table()
        self._stream_index = self._stream.index
        self._tick_s = Fraction(*self._stream.time_base.as_integer_ratio())  # type: ignore[union-attr]
        self._whole_samples = self.format == "mov" and decoder.codec.canonical_name in _UNPARSED
        self._codec = Codec(
            decoder.name,
            decoder.codec_tag if self.format in ("avi", "mov") else "",
            decoder.extradata,
            decoder.width,
            decoder.height,
            decoder.pix_fmt,
            decoder.bits_per_coded_sample,
            decoder.reorder_depth,
        )

    def read_packets(self) -> None:
        cut_short = False
        number = -1
        try:
            for number, packet in enumerate(demux(self._container, self._stream.index, self._file)):
                pts, dts = packet.pts, packet.dts
                self._rows.extend(
                    (
                        -1 if packet.pos is None else packet.pos,
                        self._header_bytes(packet),
                        packet.size,
                        timing.MISSING if pts is None else pts,
                        timing.MISSING if dts is None else dts,
                        _KEY * packet.is_keyframe + _DISCARD * packet.is_discard,
                    )
                )
                cut_short = packet.is_corrupt
                if self._first is None:
                    self._nominal_step = packet.duration or self._nominal_step
                    packet.pts = number
                    self._decode(packet)
        except av.FFmpegError:
            self.damage = f"the file is damaged or cut short after {number + 1} frames"
        if self._first is None:
            self._decode(None)
        if cut_short or self._samples_end > self._size:
            self.damage = damage.CUT_SHORT

    def index(self) -> VideoIndex:
        first = self._first
        if first is None or first.pts is None:
            raise BadVideoError(
                damage.why_too_large(self._decoder.coded_width, self._decoder.coded_height)
                or ("the file is cut short, and " if self.damage == damage.CUT_SHORT else "")
                + "no frame can be decoded"
            )
        rows = np.frombuffer(self._rows, np.int64).reshape(-1, _COLUMNS)
        positions, headers, sizes, pts, dts, flags = rows.T
        is_key = (flags & _KEY > 0) & (sizes >= _SMALLEST_KEYFRAME)
        if self._file.hollow_until:  # FFmpeg judged those packets by their zeros
            is_key[positions < self._file.hollow_until] = False
            is_key |= np.isin(positions, self._key_samples)
        if is_key[self._refused].any():  # before the first keyframe, errors are to be expected
            self.damage = self.damage or damage.UNDECODABLE

        tick_s = self._tick_s
        stamps = self._stamps(pts, dts)
        in_file_order = bool(self._codec.reorder_depth and (np.diff(stamps) >= 0).all())
        origin = first.pts
        if in_file_order and len(keys := np.flatnonzero(is_key[: origin + 1])):
            origin = keys[-1] if origin - keys[-1] <= timing.REORDER_LIMIT else origin
        shown = (flags & _DISCARD == 0) & (stamps >= stamps[origin])
        ordinals, offsets_us = timing.order_by_time(stamps, shown, tick_s)
        keys = np.flatnonzero(is_key & (ordinals != HIDDEN))
        keys = keys[ordinals[keys] == np.maximum.accumulate(ordinals[keys])]
        period_us = timing.usual_period_us(offsets_us) or max(
            1, round(self._step() * tick_s * SECOND_US)
        )
        if self._verbatim:
            positions += headers
        turns = round(first.rotation / 90) % 4
        return VideoIndex(
            container=self.format,
            stream=self._stream_index,
            codec=self._codec,
            verbatim=self._verbatim,
            timed_in_file_order=in_file_order,
            quarter_turns=turns,
            width=first.height if turns % 2 else first.width,
            height=first.width if turns % 2 else first.height,
            frames=len(offsets_us),
            period_us=period_us,
            stretches=timing.stretches(offsets_us, period_us),
            damage=self.damage,
            packed_table=PacketTable(positions, sizes, ordinals, keys, offsets_us).pack(),
        )

    def _stamps(self, pts: Integers, dts: Integers) -> Integers:
        unknown = np.full_like(pts, timing.MISSING)
        if self.format in RAW_STREAMS:  # whatever FFmpeg says here, it guessed
            pts = dts = unknown
        elif self.format == "avi":  # a picture is shown when a later packet pushes it out
            depth = self._codec.reorder_depth
            pts, dts = unknown, np.append(dts, np.full(depth, timing.MISSING))[depth:]
        elif self.format == "dhav":
            dts = pts
        free_running = self.format in ("mpegts", "mpeg", "dhav", "flv")
        return timing.packet_stamps(pts, dts, self._step(), self._tick_s, free_running=free_running)

    def _step(self) -> int:
        return max(1, self._nominal_step or round(1 / (_DEFAULT_FPS * self._tick_s)))

    def _read_sample_table(self) -> tuple[int, list[int]]:
        """Where the samples in an MP4's header end, and where its keyframes begin."""
        end, keyframes = 0, []
        for entry in self._stream.index_entries if self.format == "mov" else ():
            end = max(end, entry.pos + entry.size)
            if entry.is_keyframe:
                keyframes.append(entry.pos)
        return end, keyframes

    def _decode(self, packet: "VideoPacket | None") -> None:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self._refused.append(len(self._rows) // _COLUMNS - 1)
            return
        if frames:
            self._first = frames[0]
            if self._whole_samples:
                # The rest of an MP4's timing is in its header: let FFmpeg demux it from zeros.
                self._file.hollow_until = self._samples_end

    def _header_bytes(self, packet: VideoPacket) -> int:
        """How far the packet's bytes lie past its stated position, if they are there at all."""
        if not self._verbatim:
            return 0
        if packet.pos is None or (
            packet.has_sidedata("new_extradata") or packet.has_sidedata("palette")
        ):
            found = -1
        elif self._whole_samples:
            return 0
        else:
            near = self._file.peek(packet.pos, packet.size + _LONGEST_PACKET_HEADER)
            data = bytes(packet)
            found = near.find(data[:64])
            found = found if near.startswith(data, found) else near.find(data)
        self._verbatim = found >= 0
        return found
