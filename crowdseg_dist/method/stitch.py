"""An hour's clips to people in every frame. All that needs a long memory happens here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crowdseg_dist.method.compiled import kernel
from crowdseg_dist.method.frames import SECOND_US, Floats, Integers
from crowdseg_dist.method.health import Status
from crowdseg_dist.method.observations import NOT_LOOKED_AT, Observations
from crowdseg_dist.method.options import Options
from crowdseg_dist.method.tracking import (
    LOG_HEIGHT,
    LOG_WIDTH,
    SCORE,
    TIME,
    Doubles,
    Sightings,
    X,
    Y,
    track,
)

EVEN_SCORE = 0.3  # a box above it speaks for its track, and one below against
CONFIRMING_S = 0.35  # of such evidence
CONFIRMING_LOOKS = 3
PLACE_SMOOTHING_S, SIZE_SMOOTHING_S = 0.35, 0.7
LEAST_IN_FRAME = 0.35  # of a box's area
FROZEN_S = 4.0
REPEAT_SHARE, NOISE_SHARE = 0.02, 0.3  # of pixels that differ between looks
WALKING_MOTION = 4.0  # grey levels


@dataclass(frozen=True)
class People:
    status: NDArray[np.str_]  # for each frame
    offsets: Integers  # frame i has the rows from offsets[i] to offsets[i + 1]
    boxes: Floats  # left, top, width and height in source pixels
    scores: Floats
    tracks: Integers  # from 0 in order of appearance; -1 where unconfirmed


def stitch(observations: Sequence[Observations], options: Options) -> People:
    seen = Observations.joined(observations)
    seconds = np.cumsum(np.diff(seen.time_us, prepend=seen.time_us[:1]) * seen.pace) / SECOND_US
    status = _frame_status(seen, seconds)
    ok = status == Status.OK
    stretch = np.cumsum(seen.after_gap | (np.diff(status, prepend=-1) != 0))

    frame = np.repeat(np.arange(len(seconds)), seen.found)
    usable = ok[frame]
    frame, rows = frame[usable], _sighting_rows(seen, frame, seconds)[usable]
    looks = seconds[seen.status != NOT_LOOKED_AT]
    look_s = float(np.median(np.diff(looks))) if len(looks) > 1 else 1.0
    if options.method == "extended":
        tracks = track(Sightings(rows, stretch[frame], look_s))
        frame, rows, tracks = _carry(frame, rows, tracks, seconds, stretch, look_s)
    else:  # the paper's boxes stay as they are, and only gain ids
        sure = rows.copy()
        sure[:, SCORE] = 1
        tracks = track(Sightings(sure, stretch[frame], look_s))
        tracks[np.bincount(tracks)[tracks] < CONFIRMING_LOOKS] = -1

    size = seen.frame_size[frame]
    sides = np.exp(rows[:, [LOG_WIDTH, LOG_HEIGHT]]) * size[:, 1:]
    centres = rows[:, [X, Y]] * size[:, 1:]
    corner, far = (centres - sides / 2).clip(0, size), (centres + sides / 2).clip(0, size)
    inside = np.flatnonzero((far - corner).prod(axis=1) >= LEAST_IN_FRAME * sides.prod(axis=1))
    order = inside[np.argsort(frame[inside], kind="stable")]
    return People(
        status=np.array([name.name.lower() for name in Status])[status],
        offsets=np.searchsorted(frame[order], np.arange(len(seconds) + 1)),
        boxes=np.hstack([corner, far - corner])[order].round(1).astype(np.float32),
        scores=rows[order, SCORE].round(3).astype(np.float32),
        tracks=np.unique(np.append(tracks[order], -1), return_inverse=True)[1][:-1] - 1,
    )


def _sighting_rows(seen: Observations, frame: Integers, seconds: Doubles) -> Doubles:
    width, height = seen.frame_size[frame].T
    boxes = seen.boxes.astype(np.float64)
    boxes[:, ::2] *= (width / height)[:, None]
    centres, sides = boxes[:, :2] + boxes[:, 2:] / 2, np.log(boxes[:, 2:])
    return np.column_stack([seconds[frame], centres, sides, seen.scores, seen.colours])


def _frame_status(seen: Observations, seconds: Doubles) -> Integers:
    """A frame between two looks is only as sure as the worse of them."""
    looks = np.flatnonzero(seen.status != NOT_LOOKED_AT)
    if not len(looks):
        return np.zeros(len(seconds), np.int64)
    judged: Integers = seen.status[looks]
    judged[_frozen(seen, looks, seconds[looks]) & (judged == Status.OK)] = Status.FROZEN
    frames = np.arange(len(seconds))
    earlier = (np.searchsorted(looks, frames, "right") - 1).clip(0)
    later = np.searchsorted(looks, frames).clip(max=len(looks) - 1)
    later = np.where(seen.after_gap[looks[later]], earlier, later)
    return judged[np.where(judged[earlier] == Status.OK, later, earlier)]


def _frozen(seen: Observations, looks: Integers, seconds: Doubles) -> NDArray[np.bool_]:
    """Repeated pictures are frozen if people were caught in mid-stride.

    An encoder also repeats an empty scene, or one in which someone has come to a halt.
    """
    frame = np.repeat(np.arange(len(seen.found)), seen.found)
    sure = seen.scores > 0.5

    def count(chosen: NDArray[np.bool_]) -> Integers:
        return np.bincount(frame[chosen], minlength=len(seen.found))[looks]

    present, walking = count(sure), count(sure & (seen.motion > WALKING_MOTION))
    still = (seen.changed[looks] < REPEAT_SHARE) & (walking == 0)
    # A keyframe draws the same picture a little differently.
    still[1:-1] |= still[:-2] & still[2:] & (walking[1:-1] == 0)
    noisy = seen.changed[looks] > NOISE_SHARE
    frozen = np.zeros(len(looks), np.bool_)
    edges = np.flatnonzero(np.diff(still, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        if start and seconds[stop - 1] - seconds[start - 1] >= FROZEN_S:
            lead = slice(max(0, start - 5), start)  # an encoder takes a moment to settle
            caught = min(walking[lead].max(), present[max(start - 1, 0)])
            # One person may stop dead. Not so several, nor one together with the sensor's noise.
            frozen[start:stop] = caught >= (1 if noisy[lead].sum() >= 2 else 2)
    return frozen


def _carry(
    frame: Integers,
    rows: Doubles,
    tracks: Integers,
    seconds: Doubles,
    stretch: Integers,
    look_s: float,
) -> tuple[Integers, Doubles, Integers]:
    """Drop the flickers, and give each other track a smooth box in every frame that it spans."""
    order = np.flatnonzero(tracks >= 0)
    order = order[np.argsort(tracks[order], kind="stable")]
    frame, rows = frame[order], rows[order]
    names, begins, lengths = np.unique(tracks[order], return_index=True, return_counts=True)
    ends = begins + lengths - 1
    summed = np.concatenate([[0], np.cumsum(rows[:, SCORE] - EVEN_SCORE)])
    evidence_s = (summed[ends + 1] - summed[begins]) * min(look_s, 0.5)

    stretch_first = np.searchsorted(stretch, stretch[frame[begins]])
    stretch_stop = np.searchsorted(stretch, stretch[frame[begins]], "right")
    # Someone in a clip too short to be confirmed in is still there.
    chance_s = seconds[stretch_stop - 1] - seconds[stretch_first] + look_s
    kept = evidence_s >= np.minimum(CONFIRMING_S, 0.25 * chance_s)
    names = np.where(lengths >= CONFIRMING_LOOKS, names, -1)

    first = np.searchsorted(seconds, rows[begins, TIME] - look_s / 2).clip(stretch_first)
    stop = np.searchsorted(seconds, rows[ends, TIME] + look_s / 2).clip(max=stretch_stop)
    at_end = seconds[stretch_stop - 1] - rows[ends, TIME] < look_s
    spans = np.where(kept, np.where(at_end, stretch_stop, stop) - first, 0)
    owner = np.repeat(np.arange(len(names)), spans)
    frames = np.arange(len(owner)) + (first - (np.cumsum(spans) - spans))[owner]
    return frames, _smooth(rows, begins, ends, owner, seconds[frames]), names[owner]


@kernel
def _smooth(
    rows: Doubles, begins: Integers, ends: Integers, owner: Integers, times: Doubles
) -> Doubles:
    """Each track's box at the given times: a local line through its sightings, then joined up."""
    fitted, slopes = rows[:, : SCORE + 1].copy(), np.zeros((len(rows), SCORE + 1))
    for name in range(len(begins)):
        for row in range(begins[name], ends[name] + 1):
            for column in range(X, SCORE):
                reach = PLACE_SMOOTHING_S if column == X else SIZE_SMOOTHING_S
                total = sum_t = sum_tt = sum_v = sum_tv = 0.0
                for other in range(max(begins[name], row - 8), min(ends[name], row + 8) + 1):
                    t, value = (rows[other, TIME] - rows[row, TIME]) / reach, rows[other, column]
                    weight = rows[other, SCORE] ** 2 * max(0.0, 1 - t * t / 7) ** 3
                    total, sum_t, sum_tt = (
                        total + weight,
                        sum_t + weight * t,
                        sum_tt + weight * t * t,
                    )
                    sum_v, sum_tv = sum_v + weight * value, sum_tv + weight * t * value
                slope = (sum_tv - sum_t * sum_v / total) / (
                    sum_tt - sum_t**2 / total + 0.03 * total
                )
                fitted[row, column], slopes[row, column] = (
                    (sum_v - slope * sum_t) / total,
                    slope / reach,
                )
    out = np.empty((len(times), SCORE + 1))
    row = 0
    for index in range(len(times)):
        last = ends[owner[index]]
        row = max(row, begins[owner[index]])
        while row < last and rows[row + 1, TIME] <= times[index]:
            row += 1
        elapsed = times[index] - rows[row, TIME]
        for column in range(SCORE + 1):
            slope = slopes[row, column]
            if row < last and elapsed > 0:
                rise = fitted[row + 1, column] - fitted[row, column]
                slope = rise / (rows[row + 1, TIME] - rows[row, TIME])
            out[index, column] = fitted[row, column] + slope * elapsed
    return out
