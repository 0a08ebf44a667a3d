"""How much faster than life a camera's footage runs: a time lapse, or a wrong frame rate."""

from collections.abc import Mapping

import cv2
import numpy as np

from crowdseg_dist.method.frames import SECOND_US, Floats, Span
from crowdseg_dist.method.views import resized
from crowdseg_dist.video.timeline import Timeline

BRISK_SPEED = 0.8  # body heights a second: the upper quartile of a walking crowd's
LEAST_PACE, MOST_PACE = 2.0, 12
_PAIRS, _LONGEST_STEP_S, _PERSON_PX = 6, 0.11, 64
_TRUNK = np.array([(x, y) for x in (0.35, 0.5, 0.65) for y in (0.15, 0.25, 0.35, 0.45)], np.float32)


def measure_pace(timeline: Timeline, people: Mapping[int, Floats]) -> int:
    """From KLT flow on boxes (by time, in frame heights) to the next frame. Usually 1."""
    pairs = {}
    for time_us in sorted(people, key=lambda time: -len(people[time]))[:_PAIRS]:
        times = timeline.frame_times(Span(time_us + 1, time_us + int(_LONGEST_STEP_S * SECOND_US)))
        if len(times) and len(people[time_us]):
            pairs[int(times[0])] = time_us
    if not pairs:
        return 1
    rows = int(min(720, _PERSON_PX / np.median(np.concatenate(list(people.values()))[:, 3])))
    lumas = {
        frame.time_us: resized(frame.planes()[0], rows, rows * frame.width // frame.height)
        for frame in timeline.frames_at([*pairs, *pairs.values()])
    }
    speeds: list[float] = []
    for later, time_us in pairs.items():
        if later in lumas and time_us in lumas and lumas[later].shape == lumas[time_us].shape:
            boxes = people[time_us] * rows
            points = (boxes[:, None, :2] + boxes[:, None, 2:] * _TRUNK).astype(np.float32)
            flat = points.reshape(-1, 2)
            moved = cv2.calcOpticalFlowPyrLK(
                lumas[time_us], lumas[later], flat, flat.copy(), winSize=(11, 11), maxLevel=2
            )[0]
            flow = np.linalg.norm(np.median(moved.reshape(points.shape) - points, axis=1), axis=1)
            speeds += list(flow / boxes[:, 3] * SECOND_US / (later - time_us))
    pace = float(np.quantile(speeds, 0.75)) / BRISK_SPEED if len(speeds) >= _PAIRS else 1.0
    return min(round(pace), MOST_PACE) if pace >= LEAST_PACE else 1
