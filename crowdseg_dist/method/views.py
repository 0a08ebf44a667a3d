"""A frame at the scale of analysis, beside its background."""

from dataclasses import dataclass

from crowdseg_dist.method.frames import Pixels


@dataclass(frozen=True)
class Planes:
    luma: Pixels  # rows x columns, both even
    chroma: Pixels  # rows / 2 x columns / 2 x 2


@dataclass(frozen=True)
class View:
    time_us: int
    after_gap: bool
    image: Planes
    background: Planes  # with its exposure matched to the image
    allowed: Pixels | None = None  # zero where the camera's mask hides the picture
