"""What a label file says, in either format."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crowdseg_dist.method.frames import Integers

NO_ID = -1
MAX_COORDINATE_PX = 1_000_000

Boxes = NDArray[np.floating]  # people x 4: left, top, width and height in pixels


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """What a label file may leave open."""

    first_frame: Literal[0, 1] | None = None  # the number that it gives a video's first frame
    category: str | None = None  # the name or number of its class for people
    min_score: float = 0.5  # a detector's boxes below this are left out


@dataclass(frozen=True)
class People:
    """Those in one frame."""

    boxes: Boxes = field(default_factory=lambda: np.zeros((0, 4)))
    ids: Integers = field(default_factory=lambda: np.zeros(0, np.int64))  # or NO_ID


@dataclass(frozen=True)
class FrameLabels(People):
    ignored: Boxes = field(default_factory=lambda: np.zeros((0, 4)))  # neither hits nor misses


class Mark(NamedTuple):
    """One box as the file gives it."""

    frame: int  # in the file's own numbering
    id: int
    box: tuple[float, ...]
    category: str
    score: float | None
    ignored: bool
    picture: tuple[float, float] | None  # the width and height that it was drawn on, if known


def box_fault(box: tuple[float, ...]) -> str | None:
    if not all(abs(value) <= MAX_COORDINATE_PX for value in box):
        return f"a box's values must be pixels, up to {MAX_COORDINATE_PX:,}"
    if min(box[2:]) < 0:
        return "a box's width and height cannot be negative"
    return None
