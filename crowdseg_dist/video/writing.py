"""Writing pictures as a video."""

import os
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av

from crowdseg_dist.errors import CrowdsegError, UsageError
from crowdseg_dist.method.frames import Pixels

SUFFIXES = (".mp4", ".mkv", ".mov", ".ts", ".avi")


def write_video(
    path: str | os.PathLike[str],
    bgr_frames: Iterable[Pixels],
    fps: float,
    *,
    keyframe_s: float = 2.0,
    crf: int = 20,
) -> int:
    """Encode H.264 at the first frame's size, and return the number of frames.

    The file appears whole or not at all, and its folder is made if need be.
    """
    target = Path(path)
    if target.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{target}: a video's name must end in one of {', '.join(SUFFIXES)}")
    frames = iter(bgr_frames)
    if (first := next(frames, None)) is None:
        raise CrowdsegError(f"{target}: there are no frames to write")
    height, width = (max(2, side // 2 * 2) for side in first.shape[:2])  # as 4:2:0 needs
    staged = target.with_name(f".{os.getpid()}-{target.name}").absolute()
    count = 0
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with av.open(staged, "w") as container:
                stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001))
                stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
                stream.codec_context.gop_size = max(1, round(keyframe_s * fps))
                stream.codec_context.thread_count = 1  # the same bytes on any machine
                stream.options = {"preset": "veryfast", "crf": str(crf), "sc_threshold": "0"}
                for pixels in chain([first], frames):
                    picture = av.VideoFrame.from_ndarray(pixels, format="bgr24")
                    picture = picture.reformat(width, height, "yuv420p", threads=1)
                    picture.pts = count
                    container.mux(stream.encode(picture))
                    count += 1
                container.mux(stream.encode(None))
            staged.replace(target)
        finally:
            staged.unlink(missing_ok=True)
    except OSError as error:
        raise CrowdsegError(f"cannot write {target}: {error.strerror}") from error
    return count
