"""One camera's recordings as a single stream of timed frames."""

import copy
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from crowdseg_dist.method.frames import CONTEXT_FRAMES, SECOND_US, Integers, Span
from crowdseg_dist.storage import Store
from crowdseg_dist.video.index import Recording, longest_step_us
from crowdseg_dist.video.placement import CATCH_UP_US, Piece, overlapping, place

if TYPE_CHECKING:
    from crowdseg_dist.video.pictures import VideoFrame
    from crowdseg_dist.video.reader import ClipReader

_ROUNDING_US = 1000  # a frame stamped this little before a slot belongs to it


class Timeline:
    """Recordings placed by the clock rules. Picklable; only decoding does I/O.

    With `fps`, camera time is cut into slots of 1 / fps, and the first frame of each is analysed.
    """

    def __init__(
        self, store: Store, recordings: Iterable[Recording], fps: float | None = None
    ) -> None:
        self.store = store
        self.fps = fps
        self.pieces = place(recordings)
        self.decode_from_us: int | None = None
        self._slot_us = SECOND_US / Fraction(fps).limit_denominator(100_000) if fps else None
        period_us = max((piece.period_us for piece in self.pieces), default=0)
        self._longest_step_us = longest_step_us(period_us) + int(self._slot_us or 0)

    @property
    def span(self) -> Span:
        """From the first frame to the end of the last."""
        if not self.pieces:
            return Span(0, 0)
        return Span(self.pieces[0].start_us, self.pieces[-1].stop_us)

    def coverage(self, span: Span | None = None) -> list[Span]:
        """The continuous stretches of footage, cut to the span."""
        span = span or self.span
        stretches: list[Span] = []
        previous = None
        for piece in self.pieces_in(self.widest_context(span, 0)):
            joined = previous is not None and previous.adjoins(piece.start_us)
            start_us = stretches.pop().start_us if joined else piece.start_us
            stretches.append(Span(start_us, piece.stop_us))
            previous = piece
        cut = (
            Span(max(s.start_us, span.start_us), min(s.stop_us, span.stop_us)) for s in stretches
        )
        return [stretch for stretch in cut if stretch.start_us < stretch.stop_us]

    def within(self, span: Span, context: int = CONTEXT_FRAMES) -> "Timeline":
        """A timeline that reads the same inside the span, without the recordings far from it."""
        part = copy.copy(self)
        part.pieces = self.pieces_in(self.widest_context(span, context))
        return part

    def sequential(self, span: Span) -> "Timeline":
        """A timeline whose clips decode each video from where a read of the whole span would.

        It is the slow but sure way after `check_seams` fails. Give it the hour.
        """
        part = self.within(span)
        part.decode_from_us = self.with_context(span, CONTEXT_FRAMES + 1).start_us
        return part

    def sources(self, span: Span, context: int = 0) -> list[Recording]:
        """The recordings with a frame in the span, or that its frames and context depend on."""
        reach = self.with_context(span, context)
        found = []
        previous = None
        for piece in self.pieces_in(Span(reach.start_us - 2 * CATCH_UP_US, reach.stop_us)):
            if len(piece.frames_in(reach)[1]):
                delayed = piece.delay_us and reach.start_us < piece.start_us + piece.catch_up_us
                if context and delayed and previous:
                    found.append(previous.recording)
                found.append(piece.recording)
            previous = piece
        return list({recording.entry.key: recording for recording in found}.values())

    def frame_times(self, span: Span) -> Integers:
        """The times of the analysed frames in the span, if every packet decodes."""
        times, _ = self._analysed(self.widest_context(span, 0))
        return times[(times >= span.start_us) & (times < span.stop_us)]

    def keyframe_times(self, span: Span) -> Integers:
        """The times of the pictures that are cheap to decode alone, whatever the `fps`."""
        found = [np.empty(0, np.int64)]
        for piece in self.pieces_in(span):
            first, times = piece.frames_in(span)
            table = piece.recording.index.table
            keys = table.ordinals[table.keyframes] - first
            found.append(times[keys[(keys >= 0) & (keys < len(times))]])
        return np.concatenate(found)

    def read(self, span: Span, context: int = CONTEXT_FRAMES) -> "ClipReader":
        """The span's analysed frames, with up to `context` on each side but none across a gap."""
        from crowdseg_dist.video.reader import ClipReader  # planning has no need of PyAV

        return ClipReader(self, span, context)

    def keyframes(self, times: Iterable[int]) -> Iterator["VideoFrame"]:
        """The pictures at some of `keyframe_times`, in order, but for any that are damaged."""
        from crowdseg_dist.video.samples import frames_at

        return frames_at(self, times, exact=False)

    def frames_at(self, times: Iterable[int]) -> Iterator["VideoFrame"]:
        """The frames at exactly these times, in order. Each costs up to a group of pictures."""
        from crowdseg_dist.video.samples import frames_at

        return frames_at(self, times, exact=True)

    def pieces_in(self, span: Span) -> list[Piece]:
        return overlapping(self.pieces, span)

    def slots(self, times_us: Integers) -> Integers:
        """The slot of each time. Without `fps` every frame has its own."""
        if self._slot_us is None:
            return times_us
        length, scale = self._slot_us.as_integer_ratio()
        whole, rest = np.divmod(times_us + _ROUNDING_US, length)  # in two steps, not to overflow
        slots: Integers = whole * scale + rest * scale // length
        return slots

    def widest_context(self, span: Span, context: int) -> Span:
        """A span that holds the context however slow or damaged the footage is."""
        margin_us = (context + 3) * self._longest_step_us
        return Span(span.start_us - margin_us, span.stop_us + margin_us)

    def with_context(self, span: Span, context: int) -> Span:
        """The span, widened to hold its context if every packet decodes."""
        start_us, stop_us = span.start_us, span.stop_us
        before, _ = self._around(start_us, context)
        _, after = self._around(stop_us, context)
        return Span(min([start_us, *before[:1]]), max([stop_us - 1, *after[-1:]]) + 1)

    def _around(self, time_us: int, count: int) -> tuple[list[int], list[int]]:
        """The times of up to `count` frames on each side, unless a gap lies at that time."""
        times, after_gap = self._analysed(self.widest_context(Span(time_us, time_us), count))
        here = int(np.searchsorted(times, time_us))
        if here == len(times) or after_gap[here]:
            return [], []
        stretch = np.cumsum(after_gap)
        first, stop = np.searchsorted(stretch, (stretch[here], stretch[here] + 1))
        before, after = times[first:here], times[here:stop]
        return before[max(0, len(before) - count) :].tolist(), after[:count].tolist()

    def _analysed(self, span: Span) -> tuple[Integers, np.typing.NDArray[np.bool_]]:
        """Frame times, and which follow a gap, as if the footage began with the span."""
        parts, starts = [np.empty(0, np.int64)], [np.empty(0, np.bool_)]
        previous = None
        for piece in self.pieces_in(span):
            _, times = piece.frames_in(span)
            after_gap = np.zeros(len(times), np.bool_)
            after_gap[:1] = previous is None or not previous.adjoins(piece.start_us)
            parts.append(times)
            starts.append(after_gap)
            previous = piece
        times, after_gap = np.concatenate(parts), np.concatenate(starts)
        slots = self.slots(times)
        chosen = after_gap | (np.diff(slots, prepend=slots[:1] - 1) > 0)
        return times[chosen], after_gap[chosen]
