"""The rough foreground region, which the paper drew by hand."""

import cv2
import numpy as np

from crowdseg_dist.method.frames import Floats, Pixels
from crowdseg_dist.method.views import View

LUMA_CHANGE = 24  # grey levels; measured, as is the next
CHROMA_CHANGE = 10  # levels of U or V
SPECK = np.ones((2, 2), np.uint8)
HOLE = np.ones((3, 3), np.uint8)


def foreground_mask(view: View) -> Pixels:
    """1 where the image differs from its background and 0 elsewhere, at half the view's size."""
    rows, columns = view.image.chroma.shape[:2]
    luma = cv2.absdiff(view.image.luma, view.background.luma)
    luma = cv2.resize(luma, (columns, rows), interpolation=cv2.INTER_AREA)
    u, v = cv2.split(cv2.absdiff(view.image.chroma, view.background.chroma))
    changed = ((luma > LUMA_CHANGE) | (np.maximum(u, v) > CHROMA_CHANGE)).view(np.uint8)
    # An even kernel has no centre: opposite anchors keep the opening from shifting the mask.
    solid = cv2.dilate(cv2.erode(changed, SPECK, anchor=(0, 0)), SPECK, anchor=(1, 1))
    mask = np.asarray(cv2.morphologyEx(solid, cv2.MORPH_CLOSE, HOLE), np.uint8)
    if view.allowed is not None:
        mask &= view.allowed[::2, ::2] > 0
    return mask


def foreground_share(mask: Pixels, boxes: Floats) -> Floats:
    """The share of each box (left, top, width, height in the view) that is foreground."""
    sums = cv2.integral(mask)
    corners = np.rint(np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]] / 2).astype(np.int64)
    left, top, right, bottom = corners.clip(0, mask.shape[::-1] * 2).T
    inside = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return np.asarray(inside / (boxes[:, 2] * boxes[:, 3] / 4), np.float32)
