"""A clip's frames with their context, and the log of what was decoded."""

from array import array
from collections import Counter, deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from crowdseg_dist.method.frames import CONTEXT_FRAMES, Integers, Span
from crowdseg_dist.video import damage
from crowdseg_dist.video.decoding import Decoder
from crowdseg_dist.video.fetching import Fetcher
from crowdseg_dist.video.index import longest_step_us
from crowdseg_dist.video.log import FrameLog, Seams
from crowdseg_dist.video.pictures import VideoFrame
from crowdseg_dist.video.placement import Piece
from crowdseg_dist.video.timeline import Timeline

_FETCH_AHEAD_FRAMES = 500  # this near the end of a file, the next one is asked for


@dataclass
class _Visit:
    """What one piece gave."""

    piece: Piece
    decoded: "array[int]" = field(default_factory=lambda: array("q"))  # ordinals
    refused: list[int] = field(default_factory=list)


class ClipReader:
    """Iterate it to the end, then take `log`."""

    def __init__(self, timeline: Timeline, span: Span, context: int) -> None:
        self._timeline, self._span, self._context = timeline, span, context
        self._log: FrameLog | None = None
        self._visits: list[_Visit] = []

    @property
    def log(self) -> FrameLog:
        if self._log is None:
            raise RuntimeError("a clip has no log until all its frames have been read")
        return self._log

    def __iter__(self) -> Iterator[VideoFrame]:
        timeline, span, context = self._timeline, self._span, self._context
        # One frame more on each side: to know where a slot begins, and how long a frame lasts.
        likely = timeline.with_context(span, context + 1)
        widest = timeline.widest_context(span, context)
        seams = _SeamWatch(timeline, span, context)
        rows = array("q")
        next_us = None
        lead: deque[VideoFrame] = deque(maxlen=context)
        with Fetcher(timeline.store) as fetcher:
            frames = self._analysed(fetcher, likely, widest.stop_us)
            frame, enough = self._read_lead(frames, lead, seams)
            if not enough:  # packets gave no frame, so the context lies further back
                frames.close()
                frames = self._analysed(
                    fetcher, Span(widest.start_us, likely.stop_us), widest.stop_us
                )
                frame, _ = self._read_lead(frames, lead, seams)
            with closing(frames):
                if frame and frame.time_us < span.stop_us and not frame.after_gap:
                    while lead:
                        yield lead.popleft()
                lead.clear()
                while frame and frame.time_us < span.stop_us:
                    seams.see(frame)
                    rows.extend((frame.time_us, frame.after_gap, frame.width, frame.height))
                    yield frame
                    frame = next(frames, None)
                if frame and rows and not frame.after_gap:
                    next_us = frame.time_us
                    for left in reversed(range(context)):
                        seams.see(frame)
                        yield frame
                        if not (left and (frame := next(frames, None))) or frame.after_gap:
                            break
        self._log = self._make_log(np.array(rows).reshape(-1, 4), next_us, seams.result())

    def _read_lead(
        self, frames: Iterator[VideoFrame], lead: deque[VideoFrame], seams: "_SeamWatch"
    ) -> tuple[VideoFrame | None, bool]:
        """Fill `lead`. Returns the frame after it, and whether reading began early enough."""
        lead.clear()
        seams.clear()
        bounded = False
        for count, frame in enumerate(frames):
            if frame.time_us >= self._span.start_us:
                return frame, bounded or frame.after_gap or count > self._context
            if frame.after_gap:
                lead.clear()
                bounded = True
            seams.see(frame)
            lead.append(frame)
        return None, True

    def _analysed(self, fetcher: Fetcher, likely: Span, limit_us: int) -> Generator[VideoFrame]:
        """Frames from the start of `likely`, until the first gap past the clip or the limit."""
        timeline = self._timeline
        self._visits = []
        start_us = likely.start_us
        pieces = timeline.pieces_in(Span(start_us, limit_us))
        if pieces and timeline.decode_from_us is not None:
            start_us = min(start_us, max(timeline.decode_from_us, pieces[0].start_us))
        reach = Span(start_us, limit_us)
        gap_from_us = self._gap_from_us(start_us)
        previous_slot = None
        for piece, following in pairwise([*pieces, None]):
            assert piece is not None
            if piece.start_us > gap_from_us and piece.start_us >= self._span.stop_us:
                return
            first, times = piece.frames_in(reach)
            if not len(times):
                continue
            turns, step_us = piece.recording.index.quarter_turns, longest_step_us(piece.period_us)
            time_of, slot_of = times.tolist(), timeline.slots(times).tolist()
            stop, likely_stop = first + len(times), _likely_stop(first, times, likely)
            with Decoder(fetcher, piece.recording) as decoder:
                self._visits.append(visit := _Visit(piece, refused=decoder.refused))
                for ordinal, picture in decoder.pictures(first, likely_stop):
                    if ordinal >= stop:
                        break
                    if following and stop - ordinal < _FETCH_AHEAD_FRAMES:
                        _expect(fetcher, following, likely)
                        following = None
                    visit.decoded.append(ordinal)
                    time_us, slot = time_of[ordinal - first], slot_of[ordinal - first]
                    after_gap = time_us > gap_from_us
                    gap_from_us = time_us + step_us
                    if after_gap or slot != previous_slot:
                        previous_slot = slot
                        yield VideoFrame(picture, turns, time_us, after_gap)

    def _gap_from_us(self, start_us: int) -> int:
        """The time past which the first frame read from `start_us` on follows a gap."""
        before = Span(self._timeline.widest_context(Span(start_us, start_us), 0).start_us, start_us)
        for piece in reversed(self._timeline.pieces_in(before)):
            for time_us in piece.frames_in(before)[1][-1:].tolist():
                return int(time_us) + longest_step_us(piece.period_us)
        return start_us - 1

    def _make_log(self, rows: Integers, next_us: int | None, seams: Seams) -> FrameLog:
        time_us, after_gap, width, height = rows.T.copy()
        video, frame, offset_us = np.zeros((3, len(rows)), np.int64)
        videos: dict[str, int] = {}
        lost: Counter[str] = Counter()
        faults = {}
        visits = {id(visit.piece): visit for visit in self._visits}
        for piece in self._timeline.pieces_in(self._span):
            first, times = piece.frames_in(self._span)
            if not len(times):
                continue
            key, index = piece.recording.entry.key, piece.recording.index
            visit = visits[id(piece)]
            low, high = np.searchsorted(visit.decoded, (first, first + len(times)))
            decoded = np.array(visit.decoded[low:high])
            mine = slice(*np.searchsorted(time_us, (times[0], times[-1] + 1)))
            ordinals = first + np.searchsorted(times, time_us[mine])
            video[mine] = videos.setdefault(key, len(videos))
            frame[mine] = first - lost[key] + np.searchsorted(decoded, ordinals)
            offset_us[mine] = index.table.offsets_us[ordinals]
            lost[key] += len(times) - len(decoded)
            if index.damage or any(first <= bad < first + len(times) for bad in visit.refused):
                faults[key] = index.damage or damage.UNDECODABLE

        ends_us = np.append(time_us[1:], next_us or 0)[: len(rows)]
        for row in np.flatnonzero(np.append(after_gap[1:], next_us is None)[: len(rows)]):
            ends_us[row] = self._footage_end_us(int(time_us[row]))
        return FrameLog(
            tuple(videos), video, frame, offset_us, time_us, ends_us - time_us, width, height,
            dict(+lost), faults, seams,
        )  # fmt: skip

    def _footage_end_us(self, time_us: int) -> int:
        """Where the decoded frames end that follow the last analysed frame before a gap."""
        reach = Span(time_us, self._timeline.widest_context(Span(time_us, time_us), 0).stop_us)
        end_us = gap_from_us = time_us
        for visit in self._visits:
            piece = visit.piece
            if piece.stop_us <= time_us or piece.start_us > gap_from_us:
                continue
            first, times = piece.frames_in(reach)
            low, high = np.searchsorted(visit.decoded, (first, first + len(times)))
            for decoded_us in times[np.array(visit.decoded[low:high]) - first].tolist():
                if decoded_us <= gap_from_us:
                    end_us = decoded_us + piece.period_us
                    gap_from_us = decoded_us + longest_step_us(piece.period_us)
        return end_us


def _likely_stop(first: int, times: Integers, likely: Span) -> int:
    return first + max(1, int(np.searchsorted(times, likely.stop_us)))


def _expect(fetcher: Fetcher, piece: Piece, likely: Span) -> None:
    first, times = piece.frames_in(likely)
    if len(times):
        Decoder(fetcher, piece.recording).expect_pictures(first, first + len(times))


class _SeamWatch:
    """Takes checksums of the frames that the clips on either side decode as well."""

    def __init__(self, timeline: Timeline, span: Span, context: int) -> None:
        checked = context == CONTEXT_FRAMES and timeline.decode_from_us is None
        self._span = span
        self._head, self._tail = (
            timeline.with_context(Span(time_us, time_us), context if checked else 0)
            for time_us in (span.start_us, span.stop_us)
        )
        self._sums: dict[int, int] = {}
        self._last_us = span.start_us

    def clear(self) -> None:
        self._sums.clear()

    def see(self, frame: VideoFrame) -> None:
        self._last_us = time_us = frame.time_us
        near_an_end = time_us < self._head.stop_us or time_us >= self._tail.start_us
        if near_an_end and (time_us in self._head or time_us in self._tail):
            self._sums[time_us] = frame.checksum()

    def result(self) -> Seams:
        head, tail = (
            {time_us: total for time_us, total in self._sums.items() if time_us in window}
            for window in (self._head, self._tail)
        )
        return Seams(head, tail, self._span.start_us, self._span.stop_us, self._last_us)
