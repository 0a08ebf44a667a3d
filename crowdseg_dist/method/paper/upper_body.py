"""Removal based on upper-body rigid motion (section 3.2.3)."""

import numpy as np

from crowdseg_dist.method.frames import Floats
from crowdseg_dist.method.paper.configuration import SCALES, Configuration, assign
from crowdseg_dist.method.paper.rigid_motion import mean_deviation

LARGE_DEVIATION = 0.25  # body heights; measured, and conservative as the paper asks


def remove_by_upper_body(crowd: Configuration, positions: Floats, paths: Floats) -> Configuration:
    """Remove each box whose top two rows do not move as one, unless a shorter box's do.

    `positions` are where the `paths` are in this frame. A box with too few points stays.
    """
    owners, _ = assign(positions, crowd.boxes)
    boxes, kept = crowd.boxes.copy(), np.zeros(len(crowd.boxes), bool)
    for box, (_, top, _, height) in enumerate(crowd.boxes):
        own = np.flatnonzero(owners == box)
        heights = crowd.initial_heights[box] * np.array(SCALES, np.float32)
        for tried in heights[heights <= height]:
            upper = own[positions[own, 1] < top + tried * 2 / 3]
            if not mean_deviation(paths, upper) > LARGE_DEVIATION * height:
                boxes[box, 3], kept[box] = tried, True
                break
    return Configuration(boxes, crowd.initial_heights, crowd.scores).only(kept)
