"""Which box a point belongs to, and which of that box's 3 x 3 blocks it falls in.

Boxes are rows of left, top, width and height. The paper gives no depth order: here the box with
the lower feet is in front.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crowdseg_dist.method.compiled import kernel
from crowdseg_dist.method.frames import Floats, Integers

BLOCKS = 9  # numbered down the columns, as in the paper's figure 1, but from 0
TOP_ROW = slice(0, BLOCKS, 3)
NOBODY = -1
SCALES = (1.0, 0.9, 0.8)  # the paper's choice of heights, as shares of a candidate's first one


@dataclass(frozen=True)
class Configuration:
    """The candidates that are still standing."""

    boxes: Floats
    initial_heights: Floats
    scores: Floats  # from 0.5, for just enough supporting points, towards 1

    def only(self, kept: NDArray[np.bool_]) -> "Configuration":
        return Configuration(self.boxes[kept], self.initial_heights[kept], self.scores[kept])


@kernel
def block_of(x: float, y: float, left: float, top: float, width: float, height: float) -> int:
    """The block of the box in which the point lies, or NOBODY if it is outside."""
    if not (left <= x < left + width and top <= y < top + height):
        return NOBODY
    return 3 * min(int(3 * (x - left) / width), 2) + min(int(3 * (y - top) / height), 2)


@kernel
def _assign(points: Floats, boxes: Floats, owners: Integers, blocks: Integers) -> None:
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        lowest_feet = -np.inf
        for box in range(len(boxes)):
            block = block_of(x, y, boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3])
            if block != NOBODY and boxes[box, 1] + boxes[box, 3] > lowest_feet:
                lowest_feet = boxes[box, 1] + boxes[box, 3]
                owners[point], blocks[point] = box, block


def assign(points: Floats, boxes: Floats) -> tuple[Integers, Integers]:
    """For each point, the box in whose unoccluded part it lies and its block there, or NOBODY."""
    owners, blocks = np.full(len(points), NOBODY), np.full(len(points), NOBODY)
    _assign(
        np.array(points, np.float32, order="C"),
        np.array(boxes, np.float32, order="C"),
        owners,
        blocks,
    )
    return owners, blocks
