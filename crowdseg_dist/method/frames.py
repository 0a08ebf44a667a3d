"""What the method asks of a video: timed pictures, and the stretches of time they lie in."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

CONTEXT_FRAMES = 15  # the paper's motion window, on each side of a frame
SECOND_US = 1_000_000
HOUR_US = 3600 * SECOND_US

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True, order=True)
class Span:
    """A half-open stretch of camera time: since 1970 in UTC, or since a clockless video began."""

    start_us: int
    stop_us: int

    def __contains__(self, time_us: int) -> bool:
        return self.start_us <= time_us < self.stop_us

    @property
    def duration_s(self) -> float:
        return (self.stop_us - self.start_us) / SECOND_US


class Frame(Protocol):
    """One analysed frame. Its pixels cost nothing until `planes` is called."""

    @property
    def time_us(self) -> int:
        """Camera time, which strictly increases along a timeline."""

    @property
    def after_gap(self) -> bool:
        """Whether footage is missing between the previous analysed frame and this one."""

    @property
    def width(self) -> int: ...

    @property
    def height(self) -> int: ...

    def planes(self) -> tuple[Pixels, Pixels, Pixels]:
        """Upright Y, U and V. The chroma planes may be subsampled, and rows may be padded."""
