"""The settings that change what the method finds."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

ALGORITHM_VERSION = 1  # raise it whenever the same footage and model would give other rows
LOOKS_PER_SECOND = 5  # the tracks carry people through the frames between

Method = Literal["shape", "coherent", "paper", "extended"]
Polygon = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Options:
    method: Method = "extended"
    mask: tuple[Polygon, ...] = ()  # areas to ignore, with x and y from 0 to 1


def look_rate(fps: float | None, pace: int = 1) -> Fraction:
    """Looks a second. Whoever limits the frames that far wants the method cheaper too."""
    thrifty = fps is not None and fps <= LOOKS_PER_SECOND
    return Fraction(LOOKS_PER_SECOND * pace, 2 if thrifty else 1)
