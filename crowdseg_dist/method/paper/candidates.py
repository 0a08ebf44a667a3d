"""The initial candidates (section 3.2.3): a box under each point that looks like a head."""

import numpy as np

from crowdseg_dist.method.frames import Floats, Integers, Pixels
from crowdseg_dist.method.paper.configuration import TOP_ROW
from crowdseg_dist.method.paper.foreground import foreground_share
from crowdseg_dist.method.size import PersonSize
from crowdseg_dist.method.thinning import evenly

# The paper gives no values for these; they are measured.
TOP_ROW_CHANCE = 0.28  # that a point lies in block 1, 4 or 7
FOREGROUND_SHARE = 0.33  # of a box's area
LEGS_SHARE = 0.15  # of its bottom row of blocks
HEADROOM = 0.06  # of the height, since corners lie inside the outline of a head
STATURE = 1.02  # of the usual height, since size adjustment can only shrink a box

HEIGHT_STEP = 1.25  # one step spans the three heights that size adjustment tries
HEIGHT_TOLERANCE = 0.1  # of the logarithm of height, around the usual one for a row of feet
MAX_CANDIDATES = 1500  # bounds the work on a frame that is all foreground


def initial_candidates(
    points: Floats, tables: Floats, foreground: Pixels, size: PersonSize
) -> Floats:
    """Boxes that have a likely head point in the middle of their top edge."""
    heads = points[tables[:, TOP_ROW].sum(axis=1) >= TOP_ROW_CHANCE]
    head, usual = _heights_under(heads[:, 1], size, 2 * len(foreground))
    x, y = heads[head].T
    width = size.aspect * usual
    boxes = np.stack([x - width / 2, y - HEADROOM * usual, width, STATURE * usual], axis=1)
    legs = boxes.copy()
    legs[:, 3] /= 3
    legs[:, 1] += 2 * legs[:, 3]
    whole, lower = foreground_share(foreground, np.concatenate([boxes, legs])).reshape(2, -1)
    cut_off = boxes[:, 1] + boxes[:, 3] > 2 * len(foreground)
    boxes = boxes[(whole >= FOREGROUND_SHARE) & ((lower >= LEGS_SHARE) | cut_off)]
    return evenly(boxes, MAX_CANDIDATES)


def _heights_under(head_rows: Floats, size: PersonSize, rows: int) -> tuple[Integers, Floats]:
    """The usual heights of people with their heads on these rows, and which row each is for.

    From above, a head's row gives the height. At street level every head is near the horizon, so
    every height of a ladder that suits the row of its own feet is proposed as well.
    """
    smallest, largest = size.smallest * rows, size.largest * rows
    # Solves height = slope * (head + height) + intercept, which a slope near 1 leaves open.
    solved = (size.slope * head_rows + size.intercept * rows) / max(1 - size.slope, 0.05)
    steps = int(np.log(largest / smallest) / np.log(HEIGHT_STEP))
    ladder = HEIGHT_STEP ** np.arange(-steps, steps + 1)
    heights = solved.clip(smallest, largest)[:, None] * ladder
    usual = size.height_px(head_rows[:, None] + heights, rows)
    fits = np.abs(np.log(heights / usual)) <= HEIGHT_TOLERANCE
    fits[:, steps] = True
    return np.nonzero(fits)[0], heights[fits].astype(np.float32)
