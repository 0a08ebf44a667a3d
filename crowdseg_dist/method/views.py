"""A frame at the scale of analysis, beside its background."""

from dataclasses import dataclass

import cv2
import numpy as np

from crowdseg_dist.method.frames import Frame, Pixels


@dataclass(frozen=True)
class Planes:
    luma: Pixels  # rows x columns, both even
    chroma: Pixels  # rows / 2 x columns / 2 x 2

    @staticmethod
    def from_frame(frame: Frame, rows: int, columns: int) -> "Planes":
        luma, *chroma = frame.planes()
        halves = [resized(plane, rows // 2, columns // 2) for plane in chroma]
        return Planes(resized(luma, rows, columns), np.asarray(cv2.merge(halves)))

    @staticmethod
    def from_bgr(picture: Pixels) -> "Planes":
        rows, columns = picture.shape[:2]
        packed = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), np.uint8)
        chroma = packed[rows:].reshape(2, rows // 2, columns // 2)
        return Planes(packed[:rows], np.asarray(cv2.merge(list(chroma))))

    def to_bgr(self) -> Pixels:
        return np.asarray(cv2.cvtColorTwoPlane(self.luma, self.chroma, cv2.COLOR_YUV2BGR_NV12))

    def resized(self, rows: int, columns: int) -> "Planes":
        chroma = resized(self.chroma, rows // 2, columns // 2)
        return Planes(resized(self.luma, rows, columns), chroma)


@dataclass(frozen=True)
class View:
    time_us: int
    after_gap: bool
    image: Planes
    background: Planes  # with its exposure matched to the image
    allowed: Pixels | None = None  # zero where the camera's mask hides the picture


def resized(plane: Pixels, rows: int, columns: int) -> Pixels:
    """A new array. Halving averages exactly and is many times quicker than an area resize."""
    while plane.shape[0] > 2 * rows and plane.shape[1] > 2 * columns:
        even = plane[: plane.shape[0] // 2 * 2, : plane.shape[1] // 2 * 2]
        plane = np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return np.asarray(cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_LINEAR))
