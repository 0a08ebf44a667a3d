"""One video on its own, with no clock: for training, drawing and audits."""

import os
from collections.abc import Iterable, Iterator

from crowdseg_dist.errors import BadVideoError
from crowdseg_dist.storage import open_file
from crowdseg_dist.video.index import Recording
from crowdseg_dist.video.pictures import VideoFrame
from crowdseg_dist.video.probing import probe
from crowdseg_dist.video.timeline import Timeline


def open_video(path_or_uri: str | os.PathLike[str], fps: float | None = None) -> Timeline:
    """A timeline whose camera time is the video's own offset."""
    store, entry = open_file(path_or_uri)
    try:
        index = probe(store, entry)
    except BadVideoError as error:
        raise BadVideoError(f"{os.fspath(path_or_uri)}: {error}") from None
    return Timeline(store, [Recording(entry, 0, index)], fps)


def numbered_frames(video: Timeline, numbers: Iterable[int]) -> Iterator[tuple[int, VideoFrame]]:
    """Frames by their numbers in a sequential decode, in order, leaving out those past the end.

    It decodes up to the last one. With a row's offset, `video.frames_at([offset_us])` is quicker.
    """
    wanted = set(numbers)
    every_frame = Timeline(video.store, {piece.recording for piece in video.pieces})
    frames = every_frame.read(every_frame.span, context=0)
    for number, frame in zip(range(max(wanted, default=-1) + 1), frames, strict=False):
        if number in wanted:
            yield number, frame
