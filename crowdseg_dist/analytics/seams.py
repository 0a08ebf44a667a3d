"""Follow people from one hour's file into the next, where their track ids change."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crowdseg_dist.analytics.feet import NO_TRACK, Feet
from crowdseg_dist.method.frames import HOUR_US, SECOND_US, Integers

_ADJOINING_US = 2 * SECOND_US  # as for video files: a longer hole in the footage ends every track
_NEAR_SEAM_US = 2 * SECOND_US  # beyond two frames; a person may be hidden just as the hour turns
_PACE_OVER_S = 0.5
# In body heights: how far someone may be from where they were heading. Walking covers 0.8 a second.
_REACH = 0.4
_REACH_PER_S = 0.6
_LARGEST_HEIGHT_RATIO = 1.5

SIGHTING = np.dtype(
    [("track", np.int64), ("time_us", np.int64), ("place", np.float64, 2), ("height", np.float64)]
)
Sightings = NDArray[np.void]


@dataclass(frozen=True)
class Seams:
    """The confirmed people near each end of an hour, and when its footage starts and stops."""

    head: Sightings
    tail: Sightings
    start_us: int
    stop_us: int

    @classmethod
    def of(cls, feet: Feet, start_us: Integers, stop_us: Integers, hour: int) -> "Seams":
        near_us = _NEAR_SEAM_US + 2 * (stop_us - start_us)
        head = _sightings(feet, start_us, start_us < hour * HOUR_US + near_us)
        tail = _sightings(feet, start_us, start_us >= (hour + 1) * HOUR_US - near_us)
        return cls(head, tail, int(start_us[0]), int(stop_us[-1]))

    def __add__(self, later: "Seams") -> "Seams":
        head, tail = np.append(self.head, later.head), np.append(self.tail, later.tail)
        return Seams(head, tail, self.start_us, later.stop_us)

    @property
    def someone_stays_throughout(self) -> bool:
        return bool(np.isin(self.tail["track"], self.head["track"]).any())


def carry_on(first_ids: dict[int, int], earlier: Seams | None, later: Seams | None) -> None:
    """Note the first id of each person who carries on from one hour into the next."""
    if earlier and later:
        for new, old in _same_people(earlier, later).items():
            first_ids[new] = first_ids.get(old, old)


def renamed(tracks: pa.Array, first_ids: dict[int, int]) -> pa.Array:
    later, first = (pa.array(list(ids), pa.int64()) for ids in (first_ids, first_ids.values()))
    return pc.coalesce(first.take(pc.index_in(tracks, later)), tracks)


def _same_people(earlier: Seams, later: Seams) -> dict[int, int]:
    """For each track that carries on from the earlier hour, its id there."""
    if later.start_us - earlier.stop_us > _ADJOINING_US:
        return {}
    tail = earlier.tail[~np.isin(earlier.tail["track"], later.head["track"])]
    head = later.head[~np.isin(later.head["track"], earlier.tail["track"])]
    if not len(tail) or not len(head):
        return {}
    leaving, pace_before = _nearest_to_seam(tail[::-1])
    entering, pace_after = _nearest_to_seam(head)

    apart_s = (entering["time_us"] - leaving["time_us"][:, None]) / SECOND_US
    pace = (pace_before[:, None] + pace_after) / 2
    miss = entering["place"] - (leaving["place"][:, None] + pace * apart_s[..., None])
    heights = np.broadcast_arrays(leaving["height"][:, None], entering["height"])
    tall, short = np.maximum(*heights), np.minimum(*heights)
    miss_heights = np.linalg.norm(miss, axis=2) / tall
    is_possible = (miss_heights <= _REACH + _REACH_PER_S * apart_s) & (
        tall <= _LARGEST_HEIGHT_RATIO * short
    )
    cost = miss_heights + _REACH_PER_S * apart_s + (1 - short / tall)

    joined: dict[int, int] = {}
    for old, new in np.argwhere(is_possible)[np.argsort(cost[is_possible], kind="stable")]:
        if int(leaving["track"][old]) not in joined.values():
            joined.setdefault(int(entering["track"][new]), int(leaving["track"][old]))
    return joined


def _sightings(feet: Feet, time_us: Integers, frame_is_near: NDArray[np.bool_]) -> Sightings:
    near = np.flatnonzero(frame_is_near[feet.row])
    near = near[(feet.track[near] != NO_TRACK) & (feet.height[near] > 0)]
    found = np.empty(len(near), SIGHTING)
    found["track"], found["time_us"] = feet.track[near], time_us[feet.row[near]]
    found["place"] = np.column_stack([feet.x[near] * feet.aspect[near], feet.y[near]])
    found["height"] = feet.height[near]
    return found


def _nearest_to_seam(sightings: Sightings) -> tuple[Sightings, NDArray[np.float64]]:
    """Each track's first sighting, of some in order away from the seam, and its pace there."""
    _, first, track = np.unique(sightings["track"], return_index=True, return_inverse=True)
    nearest = sightings[first]
    elapsed_s = (sightings["time_us"] - nearest["time_us"][track]) / SECOND_US
    moved = sightings["place"] - nearest["place"][track]
    # A least-squares slope through the nearest sighting, in which later ones fade.
    weight = elapsed_s * np.exp(-np.abs(elapsed_s) / _PACE_OVER_S)
    spread = np.maximum(np.bincount(track, weight * elapsed_s), 1e-12)
    pace = [np.bincount(track, weight * moved[:, axis]) / spread for axis in (0, 1)]
    return nearest, np.column_stack(pace)
