"""Removal based on coherent motion (section 3.2.3)."""

import numpy as np

from crowdseg_dist.method.frames import Floats
from crowdseg_dist.method.paper.configuration import NOBODY, Configuration, assign
from crowdseg_dist.method.paper.rigid_motion import mean_deviation

# The paper gives no values for these; they are measured.
DEVIATION_MARGIN = 0.01  # body heights
HANDED_SHARE = 0.75  # of a box's points, that other boxes must be able to take


def remove_by_coherent_motion(
    crowd: Configuration, positions: Floats, paths: Floats, rigid_from_height: Floats
) -> Configuration:
    """Remove each box whose rigid points move with those of the boxes that would take them.

    `positions` are where the `paths` are in this frame. A box stays if nobody would take its
    points, or if there are too few rigid ones to tell.
    """
    box = 0
    owners, _ = assign(positions, crowd.boxes)
    while box < len(crowd.boxes):
        own = np.flatnonzero(owners == box)
        others = np.flatnonzero(np.arange(len(crowd.boxes)) != box)
        takers, _ = assign(positions[own], crowd.boxes[others])
        changes = []
        if np.count_nonzero(takers != NOBODY) > HANDED_SHARE * len(own):
            rigid = (rigid_from_height[own] < crowd.boxes[box, 3]) & (takers != NOBODY)
            for taker in np.unique(takers[rigid]) if rigid.sum() >= 2 else ():
                height = crowd.boxes[others[taker], 3]
                before = np.flatnonzero((owners == others[taker]) & (rigid_from_height < height))
                after = np.concatenate([before, own[rigid & (takers == taker)]])
                rise = mean_deviation(paths, after) - mean_deviation(paths, before)
                changes.append(rise / height)
        if changes and np.max(changes) <= DEVIATION_MARGIN:
            crowd = crowd.only(np.arange(len(crowd.boxes)) != box)
            owners, _ = assign(positions, crowd.boxes)
        else:
            box += 1
    return crowd
