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

    def height_px(self, foot_row_px: NDArray[np.floating], rows: int) -> NDArray[np.floating]:
        """The usual height of someone whose feet are on that row of a picture `rows` high."""
        line = self.slope * foot_row_px + self.intercept * rows
        return np.clip(line, self.smallest * rows, self.largest * rows)
