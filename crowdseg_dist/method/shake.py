"""A camera that trembles on its pole: one of its pictures, moved to lie on another."""

import cv2
import numpy as np

from crowdseg_dist.method.compiled import kernel, read_only
from crowdseg_dist.method.frames import Doubles, Pixels
from crowdseg_dist.method.views import Planes

# In pixels of a thumbnail. Less is noise, and with more the camera is moving.
LEAST_SHIFT, MOST_SHIFT = 0.04, 2.5
LEAST_EXPLAINED = 0.12  # of the difference, at the first step; a crowd alone stays below it
STEPS = 4
_MARGIN = 4  # wide enough for the most shift
# What a picture's edges must outweigh, so that a flat one stays where it is.
_INERTIA = np.diag([2000.0, 2000.0, 500.0] * 2)
_CORNERS = np.array([[-1, 1, -1, 1], [-1, -1, 1, 1], [1, 1, 1, 1]])


def aligned(picture: Planes, small: Pixels, target: Pixels, gain: float, offset: float) -> Planes:
    """A picture, moved so that its thumbnail lies on a target at that gain and offset from it."""
    motion = np.zeros((2, 3))  # the shift at x, y, 1, where x and y run from -1 to 1
    for step in range(STEPS):
        slopes, misses = _equations(read_only(small), read_only(target), gain, offset, motion, step)
        pull = slopes.T @ misses - _INERTIA @ motion.ravel()
        motion += np.linalg.solve(slopes.T @ slopes + _INERTIA, pull).reshape(2, 3)
        shifts = np.hypot(*(motion @ _CORNERS))
        if shifts.mean() < LEAST_SHIFT or shifts.max() > MOST_SHIFT:
            return picture
        if not step and pull @ motion.ravel() < LEAST_EXPLAINED * (misses @ misses):
            return picture
    shares = motion / np.array(small.shape[::-1])[:, None]
    return Planes(_moved(picture.luma, shares), _moved(picture.chroma, shares))


def _moved(plane: Pixels, shares: Doubles) -> Pixels:
    rows, columns = plane.shape[:2]
    centred = np.array([[2 / columns, 0, -1], [0, 2 / rows, -1], [0, 0, 1]])
    move = np.eye(2, 3) + shares @ centred * [[columns], [rows]]
    return np.asarray(cv2.warpAffine(plane, move, (columns, rows), borderMode=cv2.BORDER_REPLICATE))


@kernel
def _equations(
    source: Pixels, target: Pixels, gain: float, offset: float, motion: Doubles, step: int
) -> tuple[Doubles, Doubles]:
    """A step of Lucas-Kanade, with less and less weight for what no motion explains: people."""
    rows, columns = source.shape
    slopes, misses = np.empty((source.size, 6)), np.empty(source.size)
    count = 0
    for row in range(_MARGIN, rows - _MARGIN, 2):
        for column in range(_MARGIN, columns - _MARGIN, 2):
            across = gain * (float(source[row, column + 1]) - source[row, column - 1]) / 2
            down = gain * (float(source[row + 1, column]) - source[row - 1, column]) / 2
            x, y = 2 * column / columns - 1, 2 * row / rows - 1
            left, part_x = divmod(column + motion[0, 0] * x + motion[0, 1] * y + motion[0, 2], 1)
            top, part_y = divmod(row + motion[1, 0] * x + motion[1, 1] * y + motion[1, 2], 1)
            i, j = int(top), int(left)
            upper = (1 - part_x) * target[i, j] + part_x * target[i, j + 1]
            lower = (1 - part_x) * target[i + 1, j] + part_x * target[i + 1, j + 1]
            miss = gain * source[row, column] + offset - (1 - part_y) * upper - part_y * lower
            weight = 1 / (1 + miss**2 / (9 + (across**2 + down**2) / (1 + step) ** 2))
            for term, place in enumerate((x, y, 1.0)):
                slopes[count, term] = weight * across * place
                slopes[count, 3 + term] = weight * down * place
            misses[count] = weight * miss
            count += 1
    return slopes[:count], misses[:count]
