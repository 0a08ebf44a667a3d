"""The settings that change what the method finds."""

from dataclasses import dataclass
from typing import Literal

ALGORITHM_VERSION = 1  # raise it whenever the same footage and model would give other rows

Method = Literal["shape", "coherent", "paper", "extended"]
Polygon = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Options:
    method: Method = "extended"
    mask: tuple[Polygon, ...] = ()  # areas to ignore, with x and y from 0 to 1
