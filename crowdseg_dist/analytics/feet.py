"""Where people stand, and where that is in relation to a zone or a line."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crowdseg_dist.method.frames import Floats, Integers
from crowdseg_dist.regions import Line, Zone

FEET_COLUMNS = [
    "frame_width",
    "frame_height",
    *(f"people.list.element.{name}" for name in ("left", "top", "width", "height", "track_id")),
]
NO_TRACK = -1
_JUST_INSIDE = 1e-5


@dataclass(frozen=True)
class Feet:
    """One item for each detection. Positions are shares of the picture's width and height."""

    row: Integers  # of its frame
    track: Integers
    x: Floats
    y: Floats
    height: Floats  # of the body
    aspect: Floats  # the picture's width over its height

    @classmethod
    def of(cls, frames: pa.RecordBatch) -> "Feet":
        people = frames["people"].flatten()
        sizes = frames["people"].value_lengths().fill_null(0).to_numpy()
        left, top, width, height = (
            people.field(name).to_numpy() for name in ("left", "top", "width", "height")
        )
        columns, rows = (
            np.repeat(frames[name].fill_null(1).to_numpy().astype(np.float32), sizes)
            for name in ("frame_width", "frame_height")
        )
        return cls(
            row=np.repeat(np.arange(len(frames)), sizes),
            track=people.field("track_id").fill_null(NO_TRACK).to_numpy(),
            x=(left + width / 2) / columns,
            y=(top + height) / rows,
            height=height / rows,
            aspect=columns / rows,
        )

    def by_track(self) -> Integers:
        """The order that puts each confirmed track together, in time."""
        confirmed = np.flatnonzero(self.track != NO_TRACK)
        tracks = self.track[confirmed]
        if len(tracks) and np.ptp(tracks) < 2**16:  # NumPy sorts 16 bits in linear time
            tracks = (tracks - tracks.min()).astype(np.uint16)
        return confirmed[np.argsort(tracks, kind="stable")]


def in_picture(shares: Floats) -> Floats:
    """Feet that the picture's edge cuts off are taken to stand just inside it."""
    return np.clip(shares, _JUST_INSIDE, 1 - _JUST_INSIDE)


def inside(zone: Zone, x: Floats, y: Floats) -> NDArray[np.bool_]:
    """The even-odd rule. A point on the edge that two zones share is in just one of them."""
    x, y = in_picture(x), in_picture(y)
    odd = np.zeros(len(x), dtype=bool)
    for edge in zip(zone.points, zone.points[1:] + zone.points[:1], strict=True):
        (x0, y0), (x1, y1) = sorted(edge)
        if y0 != y1:
            odd ^= ((y < y0) != (y < y1)) & (x < (y - y0) * ((x1 - x0) / (y1 - y0)) + x0)
    return odd


def distance_inward(line: Line, feet: Feet) -> Floats:
    """From the endless line to the feet, in picture heights; positive on the `in` side."""
    across, down = line.end[0] - line.start[0], line.end[1] - line.start[1]
    area = (feet.y - line.start[1]) * across - (feet.x - line.start[0]) * down
    distance: Floats = area * feet.aspect / np.sqrt((feet.aspect * across) ** 2 + down**2)
    return distance


def between_ends(line: Line, x: Floats, y: Floats) -> NDArray[np.bool_]:
    """Whether points on the endless line lie on the segment."""
    across, down = line.end[0] - line.start[0], line.end[1] - line.start[1]
    along = (in_picture(x) - line.start[0]) * across + (in_picture(y) - line.start[1]) * down
    return (along >= 0) & (along <= across**2 + down**2)
