"""A person's size by position."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class PersonSize:
    """Height as a line in the row of the feet, which holds for upright people on flat ground.

    Rows and heights are shares of the frame's height, so a model outlives a change of resolution.
    """

    slope: float
    intercept: float
    spread: float  # standard deviation of the logarithm of height around the line
    aspect: float  # width over height
    smallest: float  # the range of heights that the camera sees
    largest: float

    def __post_init__(self) -> None:
        if not (0 < self.smallest <= self.largest and self.spread > 0 and self.aspect > 0):
            raise ValueError(f"{self} is not a possible size")

    def height_px(self, foot_row_px: NDArray[np.floating], rows: int) -> NDArray[np.floating]:
        """The usual height of someone whose feet are on that row of a picture `rows` high."""
        line = self.slope * foot_row_px + self.intercept * rows
        return np.clip(line, self.smallest * rows, self.largest * rows)

    def surprise(self, boxes: NDArray[np.floating], rows: int) -> NDArray[np.floating]:
        """How many spreads taller than usual each box (left, top, width, height) is."""
        usual = self.height_px(boxes[:, 1] + boxes[:, 3], rows)
        return np.log(boxes[:, 3] / usual) / self.spread


# For a camera that nothing is known about: any height, anywhere.
ANY_SIZE = PersonSize(slope=0, intercept=0.22, spread=1.0, aspect=0.37, smallest=0.065, largest=1.1)
