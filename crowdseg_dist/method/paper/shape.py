"""Size adjustment and removal based on shape cues (section 3.2.3, equation 2)."""

import numpy as np
from numpy.typing import NDArray

from crowdseg_dist.method.compiled import kernel
from crowdseg_dist.method.frames import Floats, Integers
from crowdseg_dist.method.paper.configuration import NOBODY, block_of

SCALES = (1.0, 0.9, 0.8)  # the paper's
FIRST_SUPPORT = 2  # the paper's: supporting points that a box needs in the first pass
MAX_PASSES = 10


def remove_by_shape(points, tables, candidates, support):
    boxes = candidates[np.argsort(-(candidates[:, 1] + candidates[:, 3]), kind="stable")]
    full = boxes[:, 3].copy()
    for number in range(MAX_PASSES):
        needed = np.full(len(boxes), support if number else FIRST_SUPPORT, np.float32)
        alive = np.ones(len(boxes), bool)
        before = boxes.copy()
        _one_pass(points, tables, boxes, full, needed, alive)
        same = alive.all() and np.array_equal(before, boxes)
        boxes, full = boxes[alive], full[alive]
        if same and number:
            break
    return boxes


@kernel
def _one_pass(points, tables, boxes, full, needed, alive):
    for box in range(len(boxes)):
        left, top, width = boxes[box, 0], boxes[box, 1], boxes[box, 2]
        gain = np.zeros(3)
        support = np.zeros(3)
        for point in range(len(points)):
            x, y = points[point, 0], points[point, 1]
            if block_of(x, y, left, top, width, full[box]) == NOBODY:
                continue
            feet, without = -np.inf, 0.0
            for other in range(len(boxes)):
                if other != box and alive[other] and boxes[other, 1] + boxes[other, 3] > feet:
                    block = block_of(
                        x, y, boxes[other, 0], boxes[other, 1], boxes[other, 2], boxes[other, 3]
                    )
                    if block != NOBODY:
                        feet, without = boxes[other, 1] + boxes[other, 3], tables[point, block]
            for s in range(3):
                height = np.float32(full[box] * SCALES[s])
                block = block_of(x, y, left, top, width, height)
                if block != NOBODY and top + height >= feet:
                    gain[s] += tables[point, block] - without
                    support[s] += tables[point, block] > without
        best = 0
        for s in range(3):
            if gain[s] > gain[best]:
                best = s
        boxes[box, 3] = full[box] * SCALES[best]
        alive[box] = gain[best] >= 0 and support[best] >= needed[box]
