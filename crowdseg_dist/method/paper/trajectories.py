"""KLT trajectories over +/-15 frames, which do not depend on where a video was cut into clips.

Points that lived on from frame to frame would remember where a clip began. Instead, the frames of
rank 0, 15, 30... in each whole second are anchors. Each seeds fresh points and follows them 15
frames each way, and the frames up to the next anchor use those trajectories.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdseg_dist.method.frames import CONTEXT_FRAMES, SECOND_US, Doubles, Floats, Pixels

WINDOW_FRAMES = 2 * CONTEXT_FRAMES + 1
BATCH_FRAMES = 120  # anchors are tracked together, to share the cost of each frame's pyramid

# Lucas-Kanade, on pictures of half the size.
FLOW_WINDOW_PX = (8, 8)
PYRAMID_LEVELS = 2
FLOW_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
LOST_DIFFERENCE = 15  # the mean change of grey level past which a patch is another patch

Payload = TypeVar("Payload")


@dataclass(frozen=True)
class Shot(Generic[Payload]):
    time_us: int
    after_gap: bool
    half_luma: Pixels
    seeds: Floats  # the points to follow if this frame is an anchor, in the view's pixels
    payload: Payload | None  # None in a frame that is only context


@dataclass(frozen=True)
class Trajectories:
    paths: Floats  # points x 31 x 2, with the anchor in the middle; NaN where a point is lost
    times_s: Doubles  # 31, from the anchor; NaN where there is no footage


def follow(shots: Iterable[Shot[Payload]]) -> Iterator[tuple[Trajectories, list[Payload]]]:
    """Each anchor's trajectories, with the payloads of that frame and the next that use them."""
    held: list[Shot[Payload]] = []
    anchors: list[int] = []
    rank = 0
    for shot in shots:
        if held and (shot.after_gap or shot.half_luma.shape != held[-1].half_luma.shape):
            yield from _slots(held, anchors, len(anchors))
            held, anchors = [], []
        continues = held and held[-1].payload is not None
        same_second = continues and held[-1].time_us // SECOND_US == shot.time_us // SECOND_US
        rank = rank + 1 if same_second else 0
        if shot.payload is not None and rank % CONTEXT_FRAMES == 0:
            anchors.append(len(held))
        held.append(shot)

        if len(held) >= BATCH_FRAMES:
            ready = sum(anchor + CONTEXT_FRAMES < len(held) for anchor in anchors)
            yield from _slots(held, anchors, ready)
            done = min(anchors[ready:], default=len(held)) - CONTEXT_FRAMES
            held, anchors = held[done:], [anchor - done for anchor in anchors[ready:]]
    yield from _slots(held, anchors, len(anchors))


def _slots(
    shots: Sequence[Shot[Payload]], anchors: list[int], ready: int
) -> Iterator[tuple[Trajectories, list[Payload]]]:
    """Track the first `ready` anchors."""
    if not ready:
        return
    stops = [*anchors[1:], len(shots)]
    for anchor, stop, paths in zip(anchors, stops, _track(shots, anchors[:ready]), strict=False):
        times_s = np.full(WINDOW_FRAMES, np.nan)
        for index in range(anchor - CONTEXT_FRAMES, anchor + CONTEXT_FRAMES + 1):
            if 0 <= index < len(shots):
                elapsed_us = shots[index].time_us - shots[anchor].time_us
                times_s[index - anchor + CONTEXT_FRAMES] = elapsed_us / SECOND_US
        payloads = [shot.payload for shot in shots[anchor:stop] if shot.payload is not None]
        yield Trajectories(paths, times_s), payloads


def _track(shots: Sequence[Shot[Payload]], anchors: list[int]) -> list[Floats]:
    """Each anchor's paths, from one sweep forwards over the frames and one backwards."""
    counts = [len(shots[anchor].seeds) for anchor in anchors]
    born = np.repeat(anchors, counts)
    paths = np.full((len(born), WINDOW_FRAMES, 2), np.nan, np.float32)
    paths[:, CONTEXT_FRAMES] = np.concatenate([shots[anchor].seeds for anchor in anchors])
    for step, sweep in ((1, range(len(shots) - 1)), (-1, range(len(shots) - 1, 0, -1))):
        live = np.zeros(0, np.int64)
        for index in sweep:
            going_on = live[np.abs(index - born[live]) < CONTEXT_FRAMES]
            live = np.concatenate([going_on, np.flatnonzero(born == index)])
            if len(live):
                column = index - born[live] + CONTEXT_FRAMES
                pair = shots[index].half_luma, shots[index + step].half_luma
                moved, found = _flow(*pair, paths[live, column])
                live = live[found]
                paths[live, column[found] + step] = moved[found]
    return np.split(paths, np.cumsum(counts)[:-1])


def _flow(before: Pixels, after: Pixels, points: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    moved, status, difference = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points / 2,
        np.empty_like(points),
        winSize=FLOW_WINDOW_PX,
        maxLevel=PYRAMID_LEVELS,
        criteria=FLOW_STOP,
    )
    found = (status.ravel() == 1) & (difference.ravel() < LOST_DIFFERENCE)
    return 2 * np.asarray(moved, np.float32), found
