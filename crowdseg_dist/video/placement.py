"""The clock rules: where each recording's frames fall in camera time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from crowdseg_dist.method.frames import SECOND_US, Integers, Span
from crowdseg_dist.video.index import ADJOINING_US, Recording, longest_step_us

CATCH_UP_US = 10 * SECOND_US


@dataclass(frozen=True)
class Piece:
    """Frames of one recording with no gap among them.

    A piece that begins slightly before its predecessor ends is delayed, and then plays fast until
    it has caught up with its own clock. So no frame is lost, and no delay passes down a chain.
    """

    recording: Recording
    first_offset_us: int
    last_offset_us: int
    delay_us: int = 0

    @property
    def period_us(self) -> int:
        return self.recording.index.period_us

    @property
    def start_us(self) -> int:
        return self.recording.start_us + self.first_offset_us + self.delay_us

    @property
    def last_us(self) -> int:
        """The time of the last frame."""
        if self.delay_us:
            return int(self._times(np.array([self.last_offset_us]))[0])
        return self.recording.start_us + self.last_offset_us

    @property
    def stop_us(self) -> int:
        return self.last_us + self.period_us

    @property
    def catch_up_us(self) -> int:
        """How long the delay lasts. No piece plays at more than twice its speed."""
        length_us = self.last_offset_us - self.first_offset_us
        return max(min(length_us, CATCH_UP_US), 2 * self.delay_us)

    def adjoins(self, time_us: int) -> bool:
        """Whether a frame at that later time would follow this piece without a gap."""
        return time_us - self.last_us <= longest_step_us(self.period_us)

    def frames_in(self, span: Span) -> tuple[int, Integers]:
        """The ordinal of the first frame in the span, and the times of all that are in it."""
        offsets = self.recording.index.table.offsets_us
        origin_us = self.recording.start_us
        low = max(self.first_offset_us, span.start_us - origin_us - self.delay_us)
        high = min(self.last_offset_us + 1, span.stop_us - origin_us)
        first, stop = np.searchsorted(offsets, (low, high))
        times = self._times(offsets[first:stop])
        early, late = np.searchsorted(times, (span.start_us, span.stop_us))
        return int(first + early), times[early:late]

    def _times(self, offsets_us: Integers) -> Integers:
        times = self.recording.start_us + offsets_us
        if self.delay_us:
            to_go_us = np.maximum(self.catch_up_us - (offsets_us - self.first_offset_us), 0)
            times += self.delay_us * to_go_us // self.catch_up_us
        return times


def place(recordings: Iterable[Recording]) -> list[Piece]:
    """Pieces in time order that do not overlap. The earlier start wins, then the key."""
    claims = [Piece(each, *stretch) for each in recordings for stretch in each.index.stretches]
    pieces = _settle([claim for claim in claims if not claim.recording.backup])
    backups = [claim for claim in claims if claim.recording.backup]
    if fillers := [part for claim in backups for part in _uncovered(claim, pieces)]:
        return _settle([replace(piece, delay_us=0) for piece in pieces] + fillers)
    return pieces


def overlapping(pieces: list[Piece], span: Span) -> list[Piece]:
    """Those of some placed pieces that reach into the span."""
    first = bisect_right(pieces, span.start_us, key=lambda piece: piece.stop_us)
    return pieces[first : bisect_left(pieces, span.stop_us, key=lambda piece: piece.start_us)]


def _settle(claims: list[Piece]) -> list[Piece]:
    claims.sort(key=lambda claim: (claim.start_us, claim.recording.entry.key))
    pieces = claims[:1]
    for claim in claims[1:]:
        if piece := _give_way(claim, pieces[-1]):
            pieces.append(piece)
    return pieces


def _uncovered(claim: Piece, pieces: list[Piece]) -> list[Piece]:
    """The parts of a claim outside the pieces, but for slivers within the error of a name."""
    rivals = overlapping(pieces, Span(claim.start_us, claim.stop_us))
    if not rivals:
        return [claim]
    starts = [claim.start_us, *(rival.stop_us for rival in rivals)]
    stops = [*(rival.start_us for rival in rivals), claim.stop_us]
    holes = [
        hole for hole in map(Span, starts, stops) if hole.stop_us - hole.start_us > ADJOINING_US
    ]
    return [part for hole in holes if (part := _cut(claim, hole))]


def _cut(claim: Piece, span: Span) -> Piece | None:
    offsets = claim.frames_in(span)[1] - claim.recording.start_us
    return Piece(claim.recording, int(offsets[0]), int(offsets[-1])) if len(offsets) else None


def _give_way(claim: Piece, previous: Piece) -> Piece | None:
    # Half a frame of slack absorbs the rounding of timestamps.
    free_us = previous.last_us + (previous.period_us + 1) // 2
    if claim.start_us >= free_us:
        return claim
    overlap_us = previous.stop_us - claim.start_us
    if _repeats(claim.recording, previous.recording):
        return None
    if overlap_us <= ADJOINING_US:
        return replace(claim, delay_us=overlap_us)
    return _cut(claim, Span(free_us, claim.stop_us)) if claim.last_us >= free_us else None


def _repeats(later: Recording, earlier: Recording) -> bool:
    """Whether a recording is another upload of one, under the same time or nearly so."""
    apart_us = abs(later.start_us - earlier.start_us)
    nearly = apart_us <= ADJOINING_US and 2 * apart_us < later.index.duration_us
    return nearly and later is not earlier and later.index == earlier.index
