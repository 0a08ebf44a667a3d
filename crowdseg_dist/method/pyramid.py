"""The scales at which a camera's people are of the size that the network knows."""

from dataclasses import dataclass

import numpy as np

from crowdseg_dist.method.cells import CELL_PX
from crowdseg_dist.method.size import PersonSize

SMALLEST_PX = 36.0  # each level answers for people from this height to twice it
MARGIN = 1.2  # and for those this much beyond, so that nobody falls between two levels
MAX_PIXELS = 1600 * 900  # of the finest level, which bounds a worker's memory and time
MAX_ENLARGEMENT = 2.0


@dataclass(frozen=True)
class Level:
    rows: int
    columns: int
    band: slice  # the rows of cells where people of this level's heights can be
    heights_px: tuple[float, float]


def pyramid(size: PersonSize, rows: int, columns: int) -> list[Level]:
    """For a frame of that shape: levels an octave apart, until one holds the tallest person."""
    scale = min(
        SMALLEST_PX / (size.smallest * rows), MAX_ENLARGEMENT, (MAX_PIXELS / rows / columns) ** 0.5
    )
    rows, columns = _whole_cells(rows * scale), _whole_cells(columns * scale)
    levels: list[Level] = []
    while True:
        last = size.largest * rows <= 2 * SMALLEST_PX * 1.1 or min(rows, columns) < 6 * CELL_PX
        low = SMALLEST_PX / MARGIN if levels else 0.0
        high = np.inf if last else 2 * SMALLEST_PX * MARGIN
        levels.append(Level(rows, columns, _band(size, rows, low, high), (low, high)))
        if last:
            return levels
        rows, columns = _whole_cells(rows / 2), _whole_cells(columns / 2)


def _band(size: PersonSize, rows: int, low: float, high: float) -> slice:
    feet = np.arange(rows + 2 * SMALLEST_PX)
    usual, leeway = size.height_px(feet, rows), np.exp(1.5 * size.spread) / MARGIN
    possible = (usual * leeway >= low) & (usual / leeway <= high)
    if not possible.any():
        return slice(0, 0)
    top = (feet - np.minimum(usual * leeway * MARGIN, high))[possible].min()
    return slice(max(0, int(top / CELL_PX)), int(feet[possible].max() / CELL_PX) + 1)


def _whole_cells(pixels: float) -> int:
    return max(2, round(pixels / CELL_PX)) * CELL_PX
