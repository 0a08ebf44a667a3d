"""Patch extraction (section 3.2.1): KLT points in the foreground and the HOG around each."""

import cv2
import numpy as np

from crowdseg_dist.method.compiled import kernel
from crowdseg_dist.method.frames import Floats, Pixels

CELL_PX = 8  # the paper's: a patch is 2 x 2 cells of 9 orientation bins
BINS = 9
DESCRIPTOR_LENGTH = 4 * BINS

POINT_SPACING_PX = 3
CORNER_QUALITY = 0.003  # of the strongest corner in the foreground
MAX_POINTS = 2500
RIM = np.ones((3, 3), np.uint8)


def klt_points(luma: Pixels, foreground: Pixels) -> Floats:
    """Shi-Tomasi corners on the foreground and its rim: x and y, the strongest first."""
    near = cv2.dilate(foreground, RIM)
    left, top, width, height = cv2.boundingRect(near)
    if width == 0:
        return np.zeros((0, 2), np.float32)
    mask = cv2.resize(
        near[top : top + height, left : left + width],
        (2 * width, 2 * height),
        interpolation=cv2.INTER_NEAREST,
    )
    window = luma[2 * top : 2 * (top + height), 2 * left : 2 * (left + width)]
    corners = cv2.goodFeaturesToTrack(
        window, MAX_POINTS, CORNER_QUALITY, POINT_SPACING_PX, mask=mask
    )
    if corners is None:
        return np.zeros((0, 2), np.float32)
    return np.asarray(corners.reshape(-1, 2) + (2 * left, 2 * top), np.float32)


def hog(luma: Pixels, points: Floats) -> Floats:
    """The 36 values of the 16 x 16 patch around each point, scaled to unit length."""
    if len(points) == 0:
        return np.zeros((0, DESCRIPTOR_LENGTH), np.float32)
    side = 2 * CELL_PX + 2  # a pixel more on each side, for the gradients
    padded = cv2.copyMakeBorder(luma, *[side // 2] * 4, cv2.BORDER_REPLICATE)
    x, y = points.astype(np.int64).T
    patches = np.lib.stride_tricks.sliding_window_view(padded, (side, side))[y, x]
    dx = np.subtract(patches[:, 1:-1, 2:], patches[:, 1:-1, :-2], dtype=np.float32)
    dy = np.subtract(patches[:, 2:, 1:-1], patches[:, :-2, 1:-1], dtype=np.float32)
    magnitude, angle = cv2.cartToPolar(dx.reshape(len(x), -1), dy.reshape(len(x), -1))
    histograms = np.zeros((len(x), DESCRIPTOR_LENGTH), np.float32)
    _fill_histograms(np.asarray(magnitude, np.float32), np.asarray(angle, np.float32), histograms)
    return np.asarray(
        histograms / (np.linalg.norm(histograms, axis=1, keepdims=True) + 1e-3), np.float32
    )


@kernel
def _fill_histograms(magnitude: Floats, angle: Floats, histograms: Floats) -> None:
    """Share each gradient between the two nearest unsigned orientations of its cell."""
    for point in range(len(magnitude)):
        for pixel in range(4 * CELL_PX * CELL_PX):
            row, column = pixel // (2 * CELL_PX), pixel % (2 * CELL_PX)
            cell = (row // CELL_PX * 2 + column // CELL_PX) * BINS
            place = angle[point, pixel] * np.float32(BINS / np.pi)
            lower = int(place)
            upper_part = magnitude[point, pixel] * (place - np.float32(lower))
            histograms[point, cell + lower % BINS] += magnitude[point, pixel] - upper_part
            histograms[point, cell + (lower + 1) % BINS] += upper_part
