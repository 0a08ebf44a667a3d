"""Knowing a camera's view again, by day or by night, without keeping a picture of it."""

import cv2
import numpy as np

from crowdseg_dist.method.frames import Floats, Pixels

GRID = (9, 12)
SAME_VIEW = 0.4  # the correlation of two signatures


def signature(small: Pixels) -> Floats:
    """The prevailing direction of the edges in each tile of a thumbnail, whatever their sign."""
    picture = np.sqrt(small.astype(np.float32))
    edges = cv2.Sobel(picture, -1, 1, 0) + 1j * cv2.Sobel(picture, -1, 0, 1)
    doubled = edges**2 / (np.abs(edges) + 1e-3)
    tiles = doubled.reshape(GRID[0], -1, GRID[1], small.shape[1] // GRID[1])
    direction = tiles.mean(axis=(1, 3)) / (np.abs(tiles).mean(axis=(1, 3)) + 0.3)
    return np.column_stack([direction.real.ravel(), direction.imag.ravel()]).astype(np.float32)


def same_view(first: Floats, second: Floats) -> bool:
    """A model without a signature suits any view, and so does a picture without edges."""
    if first.shape != second.shape:
        return True
    first, second = (view - view.mean(axis=0) for view in (first, second))
    lengths = np.linalg.norm(first), np.linalg.norm(second)
    return bool(min(lengths) < 0.5 or (first * second).sum() > SAME_VIEW * np.prod(lengths))
