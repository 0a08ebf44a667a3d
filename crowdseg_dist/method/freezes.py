"""Telling a frozen camera from an encoder that repeats a scene in which nothing moves."""

import numpy as np

from crowdseg_dist.method.frames import Doubles, Floats, Integers
from crowdseg_dist.method.health import Status
from crowdseg_dist.method.observations import Observations

FROZEN_S = 4.0
REPEAT_SHARE, NOISE_SHARE = 0.02, 0.3  # of pixels that differ between looks
MOVING_LEVELS = 4.0  # a trunk's mean change between looks
STRIDING_SPEED = 0.35  # body heights a second
SETTLING_LOOKS = 5  # that an encoder takes to stop refining a picture
SURE_SCORE = 0.5


def frozen_looks(seen: Observations, looks: Integers, seconds: Doubles) -> np.ndarray:
    """Repeated pictures are frozen if people stopped or started in mid-stride, as nobody can."""
    frame = np.repeat(np.arange(len(seen.found)), seen.found)
    sure = seen.scores > SURE_SCORE
    present, moving = (
        np.bincount(frame[chosen], minlength=len(seen.found))[looks]
        for chosen in (sure, sure & (seen.motion > MOVING_LEVELS))
    )
    still = (seen.changed[looks] < REPEAT_SHARE) & (moving == 0)
    # A keyframe draws the same picture a little differently.
    still[1:-1] |= still[:-2] & still[2:] & (moving[1:-1] == 0)

    def boxes(look: int) -> Floats:
        rows = slice(*np.searchsorted(frame, [looks[look], looks[look] + 1]))
        return np.asarray(seen.boxes[rows][sure[rows]] * np.tile(seen.frame_size[looks[look]], 2))

    def caught_striding(look: int) -> bool:
        if not 0 < look < len(looks):
            return False
        speeds = _least_steps(boxes(look), boxes(look - 1)) / (seconds[look] - seconds[look - 1])
        striding = min(np.count_nonzero(speeds > STRIDING_SPEED), moving[look])
        # One person may be misjudged. Not so several, nor one together with the sensor's noise.
        return bool(striding >= (1 if seen.changed[looks[look]] > NOISE_SHARE else 2))

    frozen = np.zeros(len(looks), np.bool_)
    edges = np.flatnonzero(np.diff(still, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2).tolist():
        if seconds[stop - 1] - seconds[max(start - 1, 0)] < FROZEN_S:
            continue
        lead = range(max(0, start - SETTLING_LOOKS), start)
        last_move = max((look for look in lead if moving[look]), default=0)
        # Either end may tell, as the other may lie in another hour. The steps that touch the
        # stillness are partly inside it, so the next ones are judged.
        abrupt = caught_striding(last_move - 1) or caught_striding(stop + 1)
        known = (seen.status[looks[start:stop]] == Status.FROZEN).any()
        frozen[start:stop] = known or (abrupt and present[start:stop].any())
    return frozen


def _least_steps(boxes: Floats, earlier: Floats) -> Floats:
    """How far each box is from the nearest earlier one, in its own heights."""
    if not len(earlier):
        return np.zeros(0, np.float32)
    middles, before = (some[:, :2] + some[:, 2:] / 2 for some in (boxes, earlier))
    return np.asarray(np.linalg.norm(middles[:, None] - before, axis=2).min(axis=1) / boxes[:, 3])
