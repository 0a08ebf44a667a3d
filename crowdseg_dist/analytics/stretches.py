"""Crossings and visits, from tracks that are boiled down to stretches.

A stretch is a run of one track's frames in one state: in or out of a zone, or on one side of a
line. A file's millions of detections make a few thousand stretches, which are then joined across
files. Crossings and visits are read from the joined stretches, so no boundary shows in them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crowdseg_dist.analytics.feet import Feet, between_ends, distance_inward
from crowdseg_dist.method.frames import SECOND_US, Floats, Integers
from crowdseg_dist.regions import Line

# A visit goes on through a shorter step outside, so that standing on a zone's edge is one visit.
SHORTEST_ABSENCE_US = 2 * SECOND_US
_WALKING_HEIGHTS_PER_S = 1.2  # 2 m/s, a very brisk walk
_CLEAR = 2  # a line's states are -1 and 1 within its dead band, and -2 and 2 clear of it

STRETCH = np.dtype(
    [
        ("track", np.int64),
        ("state", np.int8),
        ("frames", np.int64),
        ("first_us", np.int64),
        ("last_us", np.int64),
        ("stop_us", np.int64),  # the end of the last frame
        ("first_place", np.float32, 3),  # x, y and distance from the line
        ("last_place", np.float32, 3),
    ]
)
Stretches = NDArray[np.void]


@dataclass(frozen=True)
class Crossings:
    time_us: Integers  # of the first frame clear of the dead band
    inward: NDArray[np.bool_]


@dataclass(frozen=True)
class Visits:
    time_us: Integers  # of the visit's last frame
    dwell_s: NDArray[np.float64]


class Tracks:
    """The confirmed tracks in a batch of frames."""

    def __init__(self, feet: Feet, start_us: Integers, stop_us: Integers) -> None:
        self._feet, self._start_us, self._stop_us = feet, start_us, stop_us
        self._order = feet.by_track()
        self._track = feet.track[self._order]

    def about_zone(self, is_inside: NDArray[np.bool_]) -> Stretches:
        return self._stretches(is_inside.view(np.int8), self._feet.x)

    def about_line(self, line: Line) -> Stretches:
        distance = distance_inward(line, self._feet)
        side = (distance > 0).view(np.int8) * np.int8(2) - np.int8(1)
        is_clear = np.abs(distance) > line.dead_band * self._feet.height
        return self._stretches(side + side * is_clear, distance)

    def _stretches(self, state: NDArray[np.int8], distance: Floats) -> Stretches:
        feet = self._feet
        starts, ends = _bounds(self._track, state[self._order])
        first, last = self._order[starts], self._order[ends]
        found = np.empty(len(starts), STRETCH)
        found["track"], found["state"] = feet.track[first], state[first]
        found["frames"] = ends - starts + 1
        found["first_us"] = self._start_us[feet.row[first]]
        found["last_us"] = self._start_us[feet.row[last]]
        found["stop_us"] = self._stop_us[feet.row[last]]
        for name, index in (("first_place", first), ("last_place", last)):
            found[name] = np.column_stack([feet.x[index], feet.y[index], distance[index]])
        return found


def crossings(stretches: Stretches, line: Line) -> Crossings:
    """Each move from clear on one side to clear on the other, by way of the segment itself."""
    stretches = _without_flickers(_merged(_by_track(stretches)), line)
    track, state = stretches["track"], stretches["state"]
    clear = np.flatnonzero(np.abs(state) == _CLEAR)
    origin, arrival = clear[:-1], clear[1:]
    arrival = arrival[(track[origin] == track[arrival]) & (state[origin] != state[arrival])]

    # The last step over the line says whether they went through it or round its end.
    steps = np.flatnonzero((state[:-1] > 0) != (state[1:] > 0))
    step = steps[np.searchsorted(steps, arrival) - 1]
    before, after = stretches["last_place"][step], stretches["first_place"][step + 1]
    share = before[:, 2:] / (before[:, 2:] - after[:, 2:])
    x, y, _ = (before + share * (after - before)).T
    arrival = arrival[between_ends(line, x, y)]
    return Crossings(stretches["first_us"][arrival], state[arrival] > 0)


def visits(stretches: Stretches) -> Visits:
    """Each stay of a track in the zone for more than one frame."""
    stretches = _merged(_by_track(stretches))
    is_long = stretches["stop_us"] - stretches["first_us"] >= SHORTEST_ABSENCE_US
    stays = _merged(stretches[(stretches["state"] == 1) | is_long])
    stays = stays[(stays["state"] == 1) & (stays["frames"] > 1)]
    return Visits(stays["last_us"], (stays["stop_us"] - stays["first_us"]) / SECOND_US)


def _without_flickers(stretches: Stretches, line: Line) -> Stretches:
    """Drop single frames clear of the line.

    A track's first and last stay, unless they leap the dead band faster than anyone walks.
    """
    state = stretches["state"]
    is_flicker = (stretches["frames"] == 1) & (np.abs(state) == _CLEAR)
    step_us = stretches["first_us"][1:] - stretches["last_us"][:-1]
    is_leap = (
        (np.diff(stretches["track"]) == 0)
        & (np.abs(np.diff(state)) == 2 * _CLEAR)
        & (step_us * _WALKING_HEIGHTS_PER_S < 2 * line.dead_band * SECOND_US)
    )
    leaps = np.append(is_leap, False) | np.append(False, is_leap)
    for ends in _bounds(stretches["track"]):
        is_flicker[ends] &= leaps[ends]
    return np.compress(~is_flicker, stretches)


def _by_track(stretches: Stretches) -> Stretches:
    return stretches[np.lexsort((stretches["first_us"], stretches["track"]))]


def _merged(stretches: Stretches) -> Stretches:
    starts, ends = _bounds(stretches["track"], stretches["state"])
    merged = stretches[starts]
    merged["frames"] = np.add.reduceat(stretches["frames"], starts)
    for name in ("last_us", "stop_us", "last_place"):
        merged[name] = stretches[name][ends]
    return merged


def _bounds(*keys: NDArray[np.integer]) -> tuple[Integers, Integers]:
    """The first and the last index of each run of equal keys."""
    is_new = np.zeros(len(keys[0]) + 1, dtype=bool)
    is_new[[0, -1]] = True
    for key in keys:
        is_new[1:-1] |= key[1:] != key[:-1]
    edges = np.flatnonzero(is_new)
    return edges[:-1], edges[1:] - 1
