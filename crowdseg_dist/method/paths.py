"""Tracks to smooth paths, which give a box in every frame, looked at or not."""

from dataclasses import dataclass

import numpy as np

from crowdseg_dist.method.compiled import kernel
from crowdseg_dist.method.frames import Doubles, Integers
from crowdseg_dist.method.tracking import LOG_HEIGHT, LOG_WIDTH, SCORE, TIME, X, Y

EVEN_SCORE = 0.3  # a box above it speaks for its track, and one below against
CONFIRMING_S = 0.35  # of such evidence
CONFIRMING_LOOKS = 3
LONGEST_LOOK_S = 1.5  # the most time that one box speaks for
PLACE_SMOOTHING_S, SIZE_SMOOTHING_S = 0.35, 0.7
HIDDEN_SHARE = 0.5  # a track that ends this far inside another box goes on behind it
HIDDEN_S = 0.6


@dataclass(frozen=True)
class Paths:
    seconds: Doubles  # of every frame
    # For each sighting, track by track.
    fitted: Doubles
    slopes: Doubles
    # For each track.
    names: Integers  # -1 if unconfirmed
    begins: Integers  # its first and last sighting
    ends: Integers
    first: Integers  # its frames
    stop: Integers

    def between(self, start: int, stop: int) -> tuple[Integers, Doubles, Integers]:
        """The frame, box and track of everyone in a range of frames."""
        first = self.first.clip(start, stop)
        spans = self.stop.clip(start, stop) - first
        owner = np.repeat(np.arange(len(spans)), spans)
        frames = np.arange(len(owner)) + (first - (np.cumsum(spans) - spans))[owner]
        begins, ends = self.begins[owner], self.ends[owner]
        rows = _interpolate(self.fitted, self.slopes, begins, ends, self.seconds[frames])
        return frames, rows, self.names[owner]


def find_paths(
    frame: Integers,
    rows: Doubles,
    tracks: Integers,
    seconds: Doubles,
    stretch: Integers,
    look_s: float,
) -> Paths:
    """Drop the flickers, and give each other track the frames that it spans."""
    order = np.flatnonzero(tracks >= 0)
    order = order[np.argsort(tracks[order], kind="stable")]
    names, begins, lengths = np.unique(tracks[order], return_index=True, return_counts=True)
    ends = begins + lengths - 1
    summed = np.concatenate([[0], np.cumsum(rows[order, SCORE] - EVEN_SCORE)])
    evidence_s = (summed[ends + 1] - summed[begins]) * min(look_s, LONGEST_LOOK_S)

    own_stretch = stretch[frame[order[begins]]]
    stretch_first = np.searchsorted(stretch, own_stretch)
    stretch_stop = np.searchsorted(stretch, own_stretch, "right")
    # Someone in a clip too short to be confirmed in is still there.
    chance_s = seconds[stretch_stop - 1] - seconds[stretch_first] + look_s
    kept = evidence_s >= np.minimum(CONFIRMING_S, 0.25 * chance_s)

    def reach_s(sightings: Integers) -> Doubles:
        hidden = _covered(rows, sightings) > HIDDEN_SHARE
        return np.asarray(look_s / 2 + hidden * np.minimum(HIDDEN_S, evidence_s))

    began_s, ended_s = rows[order[begins], TIME], rows[order[ends], TIME]
    first = np.searchsorted(seconds, began_s - reach_s(order[begins])).clip(stretch_first)
    stop = np.searchsorted(seconds, ended_s + reach_s(order[ends])).clip(max=stretch_stop)
    stop = np.where(seconds[stretch_stop - 1] - ended_s < look_s, stretch_stop, stop)
    names = np.where(lengths >= CONFIRMING_LOOKS, names, -1)
    fitted, slopes = _fit_lines(rows[order, : SCORE + 1], begins, ends)
    return Paths(seconds, fitted, slopes, *(x[kept] for x in (names, begins, ends, first, stop)))


@kernel
def _covered(rows: Doubles, sightings: Integers) -> Doubles:
    """The largest share of each of these boxes that lies in another of its frame."""
    shares = np.zeros(len(sightings))
    for index, own in enumerate(sightings):
        other = own
        while other and rows[other - 1, TIME] == rows[own, TIME]:
            other -= 1
        while other < len(rows) and rows[other, TIME] == rows[own, TIME]:
            share = 0.0 if other == own else 1.0
            for middle, side in ((X, LOG_WIDTH), (Y, LOG_HEIGHT)):
                mine, theirs = np.exp(rows[own, side]), np.exp(rows[other, side])
                shared = (mine + theirs) / 2 - abs(rows[own, middle] - rows[other, middle])
                share *= max(0.0, min(shared, mine, theirs)) / mine
            shares[index] = max(shares[index], share)
            other += 1
    return shares


@kernel
def _fit_lines(rows: Doubles, begins: Integers, ends: Integers) -> tuple[Doubles, Doubles]:
    """At each sighting, the value and slope of a line through its track's nearby sightings."""
    fitted, slopes = rows.copy(), np.zeros_like(rows)
    for name in range(len(begins)):
        for row in range(begins[name], ends[name] + 1):
            for column in range(X, SCORE):
                reach = PLACE_SMOOTHING_S if column == X else SIZE_SMOOTHING_S
                total = sum_t = sum_tt = sum_v = sum_tv = 0.0
                for other in range(max(begins[name], row - 8), min(ends[name], row + 8) + 1):
                    t, value = (rows[other, TIME] - rows[row, TIME]) / reach, rows[other, column]
                    weight = rows[other, SCORE] ** 2 * max(0.0, 1 - t * t / 7) ** 3
                    total += weight
                    sum_t, sum_tt = sum_t + weight * t, sum_tt + weight * t * t
                    sum_v, sum_tv = sum_v + weight * value, sum_tv + weight * t * value
                spread = sum_tt - sum_t**2 / total + 0.03 * total
                slope = (sum_tv - sum_t * sum_v / total) / spread
                fitted[row, column] = (sum_v - slope * sum_t) / total
                slopes[row, column] = slope / reach if column <= Y else 0
    return fitted, slopes


@kernel
def _interpolate(
    fitted: Doubles, slopes: Doubles, begins: Integers, ends: Integers, times: Doubles
) -> Doubles:
    """Straight between a track's sightings, and straight on beyond them."""
    out = np.empty((len(times), SCORE + 1))
    row = 0
    for index in range(len(times)):
        row = max(row, begins[index])
        while row < ends[index] and fitted[row + 1, TIME] <= times[index]:
            row += 1
        elapsed = times[index] - fitted[row, TIME]
        for column in range(SCORE + 1):
            slope = slopes[row, column]
            if row < ends[index] and elapsed > 0:
                rise = fitted[row + 1, column] - fitted[row, column]
                slope = rise / (fitted[row + 1, TIME] - fitted[row, TIME])
            out[index, column] = fitted[row, column] + slope * elapsed
    return out
