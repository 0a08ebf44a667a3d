"""Points with rigid motion, and how far points deviate from moving together (section 3.2.3)."""

import numpy as np

from crowdseg_dist.method.compiled import kernel
from crowdseg_dist.method.frames import Floats, Integers
from crowdseg_dist.method.paper.trajectories import Trajectories

# The paper's thresholds are for people about 50 px high at 30 frames a second.
TRACKED_SHARE = 0.8  # more than 24 of 31 frames
LARGEST_FLOW = 3.0  # body heights a second: 5 px a frame
FLOW_VARIATION = 1.5  # body heights a second: 2.5 px a frame
DIRECTION_CHANGE = 0.2  # radians from one frame to the next

STILL_PX = 0.5  # a shorter step has no direction: a repeated frame, or someone standing
SHARED_FRAMES = 5  # two points seen together in fewer frames have no deviation


def rigid_from_height(trajectories: Trajectories) -> Floats:
    """For each point, the body height in pixels above which its motion counts as rigid.

    It is infinite for a point that is soon lost or keeps changing direction. The flow thresholds
    are in body heights, and only the box that a point falls in says how tall the body is.
    """
    paths = trajectories.paths[..., 0] + 1j * trajectories.paths[..., 1]
    steps = np.nan_to_num(np.diff(paths, axis=1))
    moving = np.abs(steps) > STILL_PX
    speeds = np.where(moving, np.abs(steps) / np.diff(trajectories.times_s), 0)
    moves = np.maximum(moving.sum(axis=1, keepdims=True), 1)
    swings = (speeds - speeds.sum(axis=1, keepdims=True) / moves) * moving
    variation = np.sqrt((np.square(swings) / moves).sum(axis=1))

    latest_move = np.maximum.accumulate(np.arange(steps.shape[1]) * moving, axis=1)
    previous = np.take_along_axis(steps * moving, latest_move[:, :-1], axis=1)
    turns = np.abs(np.angle(steps[:, 1:] * previous.conj())) * (moving[:, 1:] & (previous != 0))
    steady = turns.sum(axis=1) / np.maximum(moves[:, 0] - 1, 1) < DIRECTION_CHANGE

    available = np.isfinite(trajectories.times_s).sum()
    tracked = np.isfinite(paths).sum(axis=1) >= TRACKED_SHARE * available
    height = np.maximum(speeds.max(axis=1) / LARGEST_FLOW, variation / FLOW_VARIATION)
    return np.where(steady & tracked, height, np.inf).astype(np.float32)


@kernel
def mean_deviation(paths: Floats, chosen: Integers) -> float:
    """The standard deviation of the distance between two chosen points, averaged over all pairs.

    It is in pixels, and NaN if no pair was seen together long enough to tell.
    """
    total, pairs = 0.0, 0
    for first in range(len(chosen)):
        for second in range(first):
            distances = squares = 0.0
            frames = 0
            for frame in range(paths.shape[1]):
                dx = paths[chosen[first], frame, 0] - paths[chosen[second], frame, 0]
                dy = paths[chosen[first], frame, 1] - paths[chosen[second], frame, 1]
                square = np.float64(dx * dx + dy * dy)
                if not np.isnan(square):
                    distances += np.sqrt(square)
                    squares += square
                    frames += 1
            if frames >= SHARED_FRAMES:
                mean = distances / frames
                total += np.sqrt(abs(squares / frames - mean * mean))
                pairs += 1
    return total / pairs if pairs else np.nan
