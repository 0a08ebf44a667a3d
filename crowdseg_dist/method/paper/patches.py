"""Patch extraction (section 3.2.1): KLT points in the foreground and the HOG around each."""

import cv2
import numpy as np

from crowdseg_dist.method.compiled import kernel
from crowdseg_dist.method.frames import Floats, Pixels
from crowdseg_dist.method.thinning import evenly

CELL_PX = 8  # the paper's: a patch is 2 x 2 cells of 9 orientation bins
BINS = 9
DESCRIPTOR_LENGTH = 4 * BINS

POINT_SPACING_PX = 3  # measured: wider spacing loses small people, and closer gains nothing
CORNER_QUALITY = 0.0003  # of the strongest corner nearby; low, as that may be a burned-in clock
MAX_POINTS = 3000  # bounds the work on a frame that is all foreground
MARGIN = np.ones((5, 5), np.uint8)  # the corner measure needs pixels around the foreground


def klt_points(luma: Pixels, foreground: Pixels) -> Floats:
    """The x and y of the Shi-Tomasi corners on the foreground, which is half the luma's size."""
    near = cv2.dilate(foreground, MARGIN)
    occupied = np.r_[False, near.any(axis=0), False]
    found: list[Floats] = [np.zeros((0, 2), np.float32)]
    # Most of a picture is background, so only the bands of columns with foreground are searched.
    for left, right in np.flatnonzero(np.diff(occupied)).reshape(-1, 2):
        _, top, _, height = cv2.boundingRect(near[:, left:right])
        mask = foreground[top : top + height, left:right].repeat(2, axis=0).repeat(2, axis=1)
        band = luma[2 * top : 2 * (top + height), 2 * left : 2 * right]
        corners = cv2.goodFeaturesToTrack(band, 0, CORNER_QUALITY, POINT_SPACING_PX, mask=mask)
        if corners is not None:
            found.append(np.add(corners.reshape(-1, 2), [2 * left, 2 * top], dtype=np.float32))
    points = np.concatenate(found)
    return evenly(points, MAX_POINTS)


def hog(luma: Pixels, points: Floats) -> Floats:
    """The 36 values of the 16 x 16 patch around each point, of unit length (HOG's L1-sqrt)."""
    if len(points) == 0:
        return np.zeros((0, DESCRIPTOR_LENGTH), np.float32)
    reach = CELL_PX + 1  # a pixel more on each side, for the gradients
    padded = cv2.copyMakeBorder(luma, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    x, y = points.astype(np.int64).T
    patches = np.lib.stride_tricks.sliding_window_view(padded, (2 * reach, 2 * reach))[y, x]
    dx = np.subtract(patches[:, 1:-1, 2:], patches[:, 1:-1, :-2], dtype=np.float32)
    dy = np.subtract(patches[:, 2:, 1:-1], patches[:, :-2, 1:-1], dtype=np.float32)
    magnitude, angle = cv2.cartToPolar(dx.reshape(len(x), -1), dy.reshape(len(x), -1))
    histograms = np.zeros((len(x), DESCRIPTOR_LENGTH), np.float32)
    _fill_histograms(np.asarray(magnitude, np.float32), np.asarray(angle, np.float32), histograms)
    histograms /= histograms.sum(axis=1, keepdims=True) + np.float32(1e-3)
    return np.sqrt(histograms)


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
