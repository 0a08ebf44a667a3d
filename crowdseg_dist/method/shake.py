"""A camera that trembles on its pole: one of its pictures, moved to lie on another."""

import cv2
import numpy as np

from crowdseg_dist.method.compiled import kernel, read_only
from crowdseg_dist.method.frames import Doubles, Pixels
from crowdseg_dist.method.views import Planes

# In pixels of a thumbnail. Less is noise, and with more the camera is moving.
LEAST_SHIFT, MOST_SHIFT = 0.05, 2.5
LEAST_EXPLAINED = 0.12  # of the difference, at the first step; a crowd alone stays below it
STEPS = 4
_MARGIN = 4  # wide enough for the most shift
_INERTIA = (2000.0, 2000.0, 500.0) * 2  # what edges must outweigh, so that a flat picture stays


def aligned(picture: Planes, small: Pixels, target: Pixels, gain: float, offset: float) -> Planes:
    """A picture, moved so that its thumbnail lies on a target at that gain and offset from it."""
    motion = np.zeros(6)  # the shift across, then down, at (x, y, 1), with x and y from -1 to 1
    if not _fit_motion(read_only(small), read_only(target), gain, offset, motion):
        return picture
    shares = motion.reshape(2, 3) / np.array(small.shape[::-1])[:, None]
    return Planes(_moved(picture.luma, shares), _moved(picture.chroma, shares))


def _moved(plane: Pixels, shares: Doubles) -> Pixels:
    rows, columns = plane.shape[:2]
    centred = np.array([[2 / columns, 0, -1], [0, 2 / rows, -1], [0, 0, 1]])
    move = np.eye(2, 3) + shares @ centred * [[columns], [rows]]
    return np.asarray(cv2.warpAffine(plane, move, (columns, rows), borderMode=cv2.BORDER_REPLICATE))


@kernel
def _fit_motion(small: Pixels, target: Pixels, gain: float, offset: float, motion: Doubles) -> bool:
    """Affine Lucas-Kanade. Each step gives less weight to what no motion explains: people."""
    rows, columns = small.shape
    for step in range(STEPS):
        normal, pull, energy = np.zeros((6, 6)), np.zeros(6), 0.0
        for row in range(_MARGIN, rows - _MARGIN, 2):
            for column in range(_MARGIN, columns - _MARGIN, 2):
                across = gain * (float(small[row, column + 1]) - small[row, column - 1]) / 2
                down = gain * (float(small[row + 1, column]) - small[row - 1, column]) / 2
                x, y = 2 * column / columns - 1, 2 * row / rows - 1
                to_x = column + motion[0] * x + motion[1] * y + motion[2]
                to_y = row + motion[3] * x + motion[4] * y + motion[5]
                miss = gain * small[row, column] + offset - _between_pixels(target, to_x, to_y)
                weight = 1 / (1 + miss**2 / (9 + (across**2 + down**2) / (1 + step) ** 2)) ** 2
                slopes = across * x, across * y, across, down * x, down * y, down
                energy += weight * miss**2
                for i in range(6):
                    pull[i] += weight * slopes[i] * miss
                    for j in range(6):
                        normal[i, j] += weight * slopes[i] * slopes[j]
        for i in range(6):
            normal[i, i] += _INERTIA[i]
            pull[i] -= _INERTIA[i] * motion[i]
        motion += np.linalg.solve(normal, pull)
        most = max(np.abs(motion[:3]).sum(), np.abs(motion[3:]).sum())
        explained = step > 0 or (pull * motion).sum() >= LEAST_EXPLAINED * energy
        if not (explained and LEAST_SHIFT < most < MOST_SHIFT):
            return False
    return True


@kernel
def _between_pixels(plane: Pixels, x: float, y: float) -> float:
    row, column = int(y), int(x)
    down, across = y - row, x - column
    upper = (1 - across) * plane[row, column] + across * plane[row, column + 1]
    lower = (1 - across) * plane[row + 1, column] + across * plane[row + 1, column + 1]
    return float((1 - down) * upper + down * lower)
