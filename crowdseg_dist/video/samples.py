"""Single frames, far apart."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from crowdseg_dist.method.frames import Span
from crowdseg_dist.video.decoding import Decoder
from crowdseg_dist.video.fetching import Fetcher
from crowdseg_dist.video.pictures import VideoFrame
from crowdseg_dist.video.placement import Piece
from crowdseg_dist.video.timeline import Timeline


def frames_at(timeline: Timeline, times: Iterable[int], *, exact: bool) -> Iterator[VideoFrame]:
    wanted: list[tuple[Piece, int, int]] = []
    for time_us in sorted({int(time_us) for time_us in times}):
        instant = Span(time_us, time_us + 1)
        for piece in timeline.pieces_in(instant):
            ordinal, found = piece.frames_in(instant)
            if len(found):
                wanted.append((piece, ordinal, time_us))

    upcoming = iter(wanted[1:])
    with Fetcher(timeline.store) as fetcher:
        for piece, group in groupby(wanted, key=lambda item: item[0]):
            with Decoder(fetcher, piece.recording) as decoder:
                for _, ordinal, time_us in group:
                    if following := next(upcoming, None):
                        Decoder(fetcher, following[0].recording).expect_picture(following[1])
                    if (picture := decoder.picture(ordinal, exact=exact)) is not None:
                        turns = piece.recording.index.quarter_turns
                        yield VideoFrame(picture, turns, time_us, after_gap=True)
