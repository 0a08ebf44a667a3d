"""Reading a timeline whole and in clips, for comparison."""

from typing import NamedTuple

import numpy as np

from crowdseg_dist.method.frames import CONTEXT_FRAMES, Span
from crowdseg_dist.video.log import check_seams, join_logs

COLUMNS = ("video", "frame", "offset_us", "time_us", "duration_us", "width", "height")


class Seen(NamedTuple):
    time_us: int
    after_gap: bool
    checksum: int


def read(timeline, span=None, context=CONTEXT_FRAMES):
    reader = timeline.read(span or timeline.span, context)
    frames = [Seen(frame.time_us, frame.after_gap, frame.checksum()) for frame in reader]
    return frames, reader.log


def read_clips(timeline, clip_us):
    whole = timeline.span
    starts = range(whole.start_us - whole.start_us % clip_us, whole.stop_us, clip_us)
    spans = [Span(start_us, start_us + clip_us) for start_us in starts]
    return [(span, *read(timeline.within(span), span)) for span in spans]


def with_context(frames, span):
    """What a clip should see of a whole timeline's frames."""
    inside = [place for place, frame in enumerate(frames) if frame.time_us in span]
    if not inside:
        return []
    first, stop = inside[0], inside[-1] + 1
    while first > max(0, inside[0] - CONTEXT_FRAMES) and not frames[first].after_gap:
        first -= 1
    while stop < min(len(frames), inside[-1] + 1 + CONTEXT_FRAMES) and not frames[stop].after_gap:
        stop += 1
    return frames[first:stop]


def assert_clips_match_the_whole(timeline, clip_us):
    frames, whole = read(timeline)
    clips = read_clips(timeline, clip_us)
    for span, seen, _ in clips:
        assert seen == with_context(frames, span), span
    logs = [log for *_, log in clips]
    assert check_seams(logs)
    joined = join_logs(logs)
    assert (joined.videos, joined.lost, joined.faults) == (whole.videos, whole.lost, whole.faults)
    for column in COLUMNS:
        np.testing.assert_array_equal(getattr(joined, column), getattr(whole, column), column)
    return whole
