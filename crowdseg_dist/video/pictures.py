"""A decoded frame, as the method and the drawing code see it."""

import zlib

import av
import numpy as np
from av.video.plane import VideoPlane

from crowdseg_dist.method.frames import Pixels

_PLANAR_YUV = frozenset(
    f"yuv{scale}{sampling}p" for scale in ("", "j") for sampling in (420, 422, 444, 440, 411)
)


class VideoFrame:
    """A `method.frames.Frame` over the decoder's own memory."""

    __slots__ = ("_picture", "_turns", "after_gap", "height", "time_us", "width")

    def __init__(self, picture: av.VideoFrame, turns: int, time_us: int, after_gap: bool) -> None:
        self._picture = picture
        self._turns = turns
        self.time_us = time_us
        self.after_gap = after_gap
        self.width, self.height = picture.width, picture.height
        if turns & 1:
            self.width, self.height = self.height, self.width

    def planes(self) -> tuple[Pixels, Pixels, Pixels]:
        """Upright Y, U and V. Later pictures are predicted from this memory: never write to it."""
        picture = self._picture
        if picture.format.name not in _PLANAR_YUV:
            picture = picture.reformat(format="yuv420p", threads=1)
        luma, blue, red = picture.planes
        return self._upright(_view(luma)), self._upright(_view(blue)), self._upright(_view(red))

    def bgr(self) -> Pixels:
        """An upright copy in OpenCV's colour order, to draw on."""
        pixels = self._picture.reformat(format="bgr24", threads=1).to_ndarray()
        return np.array(self._upright(np.asarray(pixels, np.uint8)), order="C")

    def checksum(self) -> int:
        """Of every eighth row of luma, which crosses every macroblock."""
        return zlib.crc32(self.planes()[0][::8].tobytes())

    def _upright(self, pixels: Pixels) -> Pixels:
        return np.ascontiguousarray(np.rot90(pixels, self._turns)) if self._turns else pixels


def _view(plane: VideoPlane) -> Pixels:
    stride = plane.line_size
    flat: Pixels = np.frombuffer(plane, np.uint8)  # type: ignore[call-overload]
    rows = flat.reshape(-1, abs(stride))[:, : plane.width]
    return rows if stride > 0 else rows[::-1].copy()
