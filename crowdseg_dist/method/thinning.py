"""Bounding work without chance."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Scalar = TypeVar("Scalar", bound=np.generic)


def evenly(rows: NDArray[Scalar], most: int) -> NDArray[Scalar]:
    """At most so many rows, spread evenly from the first to the last."""
    places = np.linspace(0, len(rows) - 1, min(most, len(rows)))
    return np.asarray(rows[places.round().astype(int)])
