"""Zones and lines: the places in a camera's picture that counts are asked about.

Coordinates run from (0, 0) at the top left to (1, 1) at the bottom right, and a person is where
their feet are: the middle of the bottom edge of their box.
"""

import math
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

MAX_ZONE_CORNERS = 200
MAX_REGIONS = 100  # zones, and lines, for one camera


def _within_the_picture(share: float) -> float:
    if not 0 <= share <= 1:
        raise ValueError(
            f"{share:g} is outside the picture: coordinates run from 0 to 1, not pixels"
        )
    return share


Share = Annotated[float, AfterValidator(_within_the_picture)]
Point = tuple[Share, Share]
Name = Annotated[str, Field(min_length=1)]


class Zone(BaseModel):
    """A polygon. In a job file it is the bare list of its corners."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    points: Annotated[tuple[Point, ...], Field(min_length=3, max_length=MAX_ZONE_CORNERS)]

    @model_validator(mode="before")
    @classmethod
    def _from_corners(cls, value: Any) -> Any:
        return {"points": value} if isinstance(value, list | tuple) else value

    @model_validator(mode="after")
    def _is_a_simple_polygon(self) -> Self:
        edges = list(zip(self.points, self.points[1:] + self.points[:1], strict=True))
        for index, (a, b) in enumerate(edges):
            for c, d in edges[:index]:
                if _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0:
                    raise ValueError("the zone's edges cross: list its corners in order round it")
        if abs(sum(_turn(self.points[0], a, b) for a, b in edges)) < 1e-12:
            raise ValueError("the zone has no area: its corners lie on one line")
        return self


class Line(BaseModel):
    """A segment to count crossings of. In a job file it may be the bare list of its two ends.

    Going from `start` to `end` on the picture, `in` is to the right: down the picture for a line
    drawn from left to right. Swap the ends to swap the directions.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    start: Point
    end: Point
    # In body heights, on each side. Feet within it are on neither side, so swaying is no crossing.
    dead_band: Annotated[float, Field(ge=0, le=2)] = 0.1

    @model_validator(mode="before")
    @classmethod
    def _from_ends(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            return value
        if len(value) != 2:
            raise ValueError("a line has two ends, such as [[0.2, 0.6], [0.8, 0.6]]")
        return {"start": value[0], "end": value[1]}

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.start == self.end:
            raise ValueError("the line's two ends are the same point")
        return self

    def inward(self, width_px: float, height_px: float) -> tuple[float, float]:
        """The unit vector, in pixels of such a picture, that points the `in` way."""
        across = (self.end[0] - self.start[0]) * width_px
        down = (self.end[1] - self.start[1]) * height_px
        length = math.hypot(across, down)
        return -down / length, across / length


class Regions(BaseModel):
    """One camera's zones and lines, by name."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    zones: Annotated[dict[Name, Zone], Field(max_length=MAX_REGIONS)] = {}
    lines: Annotated[dict[Name, Line], Field(max_length=MAX_REGIONS)] = {}


def _turn(a: Point, b: Point, c: Point) -> float:
    """Twice the signed area of a triangle."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
