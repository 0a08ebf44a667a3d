"""The initial candidates (section 3.2.3): a box under each point that looks like a head."""

import numpy as np

from crowdseg_dist.method.frames import Floats, Pixels
from crowdseg_dist.method.paper.configuration import TOP_ROW
from crowdseg_dist.method.paper.foreground import foreground_share
from crowdseg_dist.method.size import PersonSize

TOP_ROW_CHANCE = 0.33
FOREGROUND_SHARE = 0.4
HEADROOM = 0.03  # of the height: corners lie just inside the outline of a head
STATURE = 1.05  # of the usual height, since size adjustment can only shrink a box
HEIGHT_STEP = 1.25  # one step covers the three heights that size adjustment tries
MAX_SLOPE = 0.95


def initial_candidates(
    points: Floats, tables: Floats, foreground: Pixels, size: PersonSize
) -> Floats:
    """Boxes that have a likely head point in the middle of their top edge."""
    heads = points[tables[:, TOP_ROW].sum(axis=1) >= TOP_ROW_CHANCE]
    head, usual = _heights_under(heads[:, 1], size, 2 * len(foreground))
    x, y = heads[head].T
    width = size.aspect * usual
    boxes = np.c_[x - width / 2, y - HEADROOM * usual, width, STATURE * usual].astype(np.float32)
    return boxes[foreground_share(foreground, boxes) >= FOREGROUND_SHARE]


def _heights_under(head_rows: Floats, size: PersonSize, rows: int):
    """The usual heights of people with their heads on these rows, and the row that each is for.

    From above, a head's row gives the height. At street level every head is near the horizon, so
    all the heights of a ladder that agree with the row of their feet are proposed as well.
    """
    smallest, largest = size.smallest * rows, size.largest * rows
    solved = (size.slope * head_rows + size.intercept * rows) / (1 - min(size.slope, MAX_SLOPE))
    steps = int(np.log(largest / smallest) / np.log(HEIGHT_STEP))
    ladder = HEIGHT_STEP ** np.arange(-steps, steps + 1)
    heights = solved.clip(smallest, largest)[:, None] * ladder
    usual = size.height_px(head_rows[:, None] + heights, rows)
    fits = (
        (np.abs(np.log(heights / usual)) <= size.spread)
        & (heights >= smallest)
        & (heights <= largest)
    )
    fits[:, steps] = True
    return np.nonzero(fits)[0], heights[fits]
