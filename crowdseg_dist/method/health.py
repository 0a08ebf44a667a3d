"""Whether a picture can be counted, judged on a thumbnail."""

from enum import IntEnum

import cv2
import numpy as np

from crowdseg_dist.method.compiled import kernel, read_only
from crowdseg_dist.method.frames import Pixels
from crowdseg_dist.method.views import resized

THUMBNAIL = (72, 96)
_TILE_PX = 12
BLACK_LEVEL = 26  # video black is 16
WHITE_LEVEL = 225  # and its white 235
LEAST_RANGE = 5  # grey levels between the darkest and brightest parts


class Status(IntEnum):
    OK = 0
    BLACK = 1
    BLINDED = 2
    MOVING = 3
    FROZEN = 4
    UNFIT = 5


def thumbnail(luma: Pixels) -> Pixels:
    return np.asarray(cv2.blur(resized(luma, *THUMBNAIL), (2, 2)))


def exposure_status(small: Pixels) -> Status:
    """Black or blinded. The brightest and darkest few percent may be a burned-in clock."""
    levels = np.sort(small[::2, ::2], axis=None, kind="stable")
    dark, lower, bright = (int(levels[int(share * len(levels))]) for share in (0.04, 0.15, 0.96))
    if bright < BLACK_LEVEL:
        return Status.BLACK
    return Status.BLINDED if lower > WHITE_LEVEL or bright - dark < LEAST_RANGE else Status.OK


def view_status(small: Pixels, background: Pixels) -> Status:
    """Moving or blinded, if next to none of the background's edges are where they belong.

    A crowd hides some edges and a change of light weakens them, but neither moves them all.
    """
    tiles = THUMBNAIL[0] * THUMBNAIL[1] // _TILE_PX**2
    for kept, lost, faded in _compare_edges(read_only(small), read_only(background)):
        if lost >= 0.3 * tiles and kept <= 0.1 * lost:
            return Status.BLINDED if faded > 0.7 * lost else Status.MOVING
    return Status.OK


@kernel
def _compare_edges(small: Pixels, background: Pixels) -> np.ndarray:
    """For edges across and down: the tiles that kept them, that lost them, and that went flat."""
    counts = np.zeros((2, 3), np.int64)
    for down in range(2):
        for top in range(0, THUMBNAIL[0], _TILE_PX):
            for left in range(0, THUMBNAIL[1], _TILE_PX):
                both = own = other = 0
                for y in range(top, top + _TILE_PX - down):
                    for x in range(left, left + _TILE_PX - 1 + down):
                        step = np.int64(small[y + down, x + 1 - down]) - small[y, x]
                        usual = np.int64(background[y + down, x + 1 - down]) - background[y, x]
                        both, own, other = both + step * usual, own + step**2, other + usual**2
                if max(own, other) > 4 * _TILE_PX**2:
                    likeness = both / (np.sqrt(own * other) + 1)
                    counts[down, 0] += likeness > 0.8
                    counts[down, 1] += likeness < 0.6
                    counts[down, 2] += likeness < 0.6 and own < 0.15 * other
    return counts
