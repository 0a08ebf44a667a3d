"""An hour's clips to people in every frame. All that needs a long memory happens here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crowdseg_dist.method.frames import SECOND_US, Doubles, Floats, Integers
from crowdseg_dist.method.freezes import frozen_looks
from crowdseg_dist.method.health import Status
from crowdseg_dist.method.observations import NOT_LOOKED_AT, Observations
from crowdseg_dist.method.options import Options
from crowdseg_dist.method.paths import CONFIRMING_LOOKS, find_paths
from crowdseg_dist.method.tracking import (
    LOG_HEIGHT,
    LOG_WIDTH,
    SCORE,
    Sightings,
    X,
    Y,
    track,
)

FRAMES_AT_ONCE = 2000  # bounds the memory that an hour of a crowd takes
LEAST_IN_FRAME = 0.35  # of a box's area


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
        paths = find_paths(frame, rows, tracks, seconds, stretch, look_s)
        starts = range(0, len(seconds) + 1, FRAMES_AT_ONCE)
        parts = [_in_pixels(seen, *paths.between(at, at + FRAMES_AT_ONCE)) for at in starts]
    else:  # the paper's boxes stay as they are, and only gain ids
        sure = rows.copy()
        sure[:, SCORE] = 1
        tracks = track(Sightings(sure, stretch[frame], look_s))
        tracks[np.bincount(tracks)[tracks] < CONFIRMING_LOOKS] = -1
        parts = [_in_pixels(seen, frame, rows, tracks)]
    frame, boxes, scores, tracks = (np.concatenate(column) for column in zip(*parts, strict=True))
    numbers = np.cumsum(np.bincount(tracks + 1, minlength=1)[1:] > 0) - 1
    return People(
        status=np.array([name.name.lower() for name in Status])[status],
        offsets=np.searchsorted(frame, np.arange(len(seconds) + 1, dtype=np.int32)),
        boxes=boxes,
        scores=scores,
        tracks=np.append(numbers, -1)[tracks],
    )


def _in_pixels(
    seen: Observations, frame: Integers, rows: Doubles, tracks: Integers
) -> tuple[np.ndarray, ...]:
    """Frames, boxes cut to the picture, scores and tracks, in order of frame."""
    size = seen.frame_size[frame]
    sides = np.exp(rows[:, [LOG_WIDTH, LOG_HEIGHT]]) * size[:, 1:]
    centres = rows[:, [X, Y]] * size[:, 1:]
    corner, far = ((centres + sign * sides / 2).clip(0, size).round(1) for sign in (-1, 1))
    inside = np.flatnonzero((far - corner).prod(axis=1) >= LEAST_IN_FRAME * sides.prod(axis=1))
    order = inside[np.argsort(frame[inside], kind="stable")]
    return (
        frame[order].astype(np.int32),
        np.hstack([corner, far - corner])[order].astype(np.float32),
        rows[order, SCORE].round(3).astype(np.float32),
        tracks[order].astype(np.int32),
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
    judged[frozen_looks(seen, looks, seconds[looks]) & (judged == Status.OK)] = Status.FROZEN
    frames = np.arange(len(seconds))
    earlier = (np.searchsorted(looks, frames, "right") - 1).clip(0)
    later = np.searchsorted(looks, frames).clip(max=len(looks) - 1)
    later = np.where(seen.after_gap[looks[later]], earlier, later)
    return judged[np.where(judged[earlier] == Status.OK, later, earlier)]
