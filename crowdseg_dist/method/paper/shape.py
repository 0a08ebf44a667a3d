"""Size adjustment and removal based on shape cues (section 3.2.3, equation 2)."""

import numpy as np

from crowdseg_dist.method.compiled import kernel
from crowdseg_dist.method.frames import Floats, Pixels
from crowdseg_dist.method.paper.configuration import NOBODY, SCALES, Configuration, block_of

FIRST_SUPPORT = 2  # the paper's: the supporting points that a box needs in the first pass
# Later passes ask for more. Both values are measured.
LEAST_SUPPORT = 8  # points
SUPPORT_SHARE = 0.12  # of the points that the box would hold if it were all foreground
MAX_PASSES = 10


def first_pass(points: Floats, tables: Floats, candidates: Floats) -> Configuration:
    """Thin out the initial candidates. The weakest are judged first, here and from now on."""
    alone = np.zeros(len(candidates), np.float32)
    _score_alone(points, tables, candidates, alone)
    boxes = candidates[np.argsort(alone / candidates[:, 3], kind="stable")]
    crowd = Configuration(boxes, boxes[:, 3].copy(), np.ones(len(boxes), np.float32))
    return _one_pass(points, tables, crowd, np.full(len(boxes), FIRST_SUPPORT, np.float32))


def settle(
    points: Floats, tables: Floats, foreground: Pixels, crowd: Configuration
) -> Configuration:
    """Adjust sizes and remove redundant candidates until nothing changes."""
    points_per_px = len(points) / max(4 * int(np.count_nonzero(foreground)), 1)
    for _ in range(MAX_PASSES):
        filled = points_per_px * crowd.boxes[:, 2] * crowd.initial_heights
        needed = np.maximum(SUPPORT_SHARE * filled, LEAST_SUPPORT).astype(np.float32)
        before, crowd = crowd, _one_pass(points, tables, crowd, needed)
        if np.array_equal(before.boxes, crowd.boxes):
            break
    return crowd


def _one_pass(
    points: Floats, tables: Floats, crowd: Configuration, needed: Floats
) -> Configuration:
    boxes, support = crowd.boxes.copy(), needed.copy()
    _adjust_and_remove(points, tables, boxes, crowd.initial_heights, needed, support)
    scores = support / (support + needed)
    return Configuration(boxes, crowd.initial_heights, scores).only(support >= needed)


@kernel
def _score_alone(points: Floats, tables: Floats, boxes: Floats, scores: Floats) -> None:
    """Equation 2 for each box, as if it were the only one."""
    for box in range(len(boxes)):
        for point in range(len(points)):
            x, y = points[point, 0], points[point, 1]
            block = block_of(x, y, boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3])
            if block != NOBODY:
                scores[box] += tables[point, block]


@kernel
def _adjust_and_remove(
    points: Floats, tables: Floats, boxes: Floats, initial: Floats, needed: Floats, support: Floats
) -> None:
    """Give each box in turn its best height, and count its supporting points.

    A box stands while its `support` is at least `needed`; one that lowers the score gets none.
    Only the points inside a box can change hands, so only they and its neighbours are rescored.
    """
    neighbours = np.empty(len(boxes), np.int64)
    gains, supporters = np.empty(len(SCALES), np.float32), np.empty(len(SCALES), np.float32)
    for box in range(len(boxes)):
        left, top, width = boxes[box, 0], boxes[box, 1], boxes[box, 2]
        count = 0
        for other in range(len(boxes)):
            beside = -boxes[other, 2] < boxes[other, 0] - left < width
            level = -boxes[other, 3] < boxes[other, 1] - top < initial[box]
            if beside and level and other != box and support[other] >= needed[other]:
                neighbours[count] = other
                count += 1

        for scale in range(len(SCALES)):
            gains[scale] = supporters[scale] = 0
        for point in range(len(points)):
            x, y = points[point, 0], points[point, 1]
            if block_of(x, y, left, top, width, initial[box]) == NOBODY:
                continue
            rival_feet, rival_score = np.float32(-np.inf), np.float32(0)
            for neighbour in range(count):
                other = neighbours[neighbour]
                feet = boxes[other, 1] + boxes[other, 3]
                if feet > rival_feet:
                    block = block_of(
                        x, y, boxes[other, 0], boxes[other, 1], boxes[other, 2], boxes[other, 3]
                    )
                    if block != NOBODY:
                        rival_feet, rival_score = feet, tables[point, block]
            for scale in range(len(SCALES)):
                height = initial[box] * np.float32(SCALES[scale])
                block = block_of(x, y, left, top, width, height)
                if block != NOBODY and top + height >= rival_feet:
                    gains[scale] += tables[point, block] - rival_score
                    supporters[scale] += tables[point, block] > rival_score

        best = 0
        for scale in range(len(SCALES)):
            if gains[scale] > gains[best]:
                best = scale
        boxes[box, 3] = initial[box] * np.float32(SCALES[best])
        support[box] = supporters[best] if gains[best] >= 0 else 0
