"""What was decoded in a clip, and the joining of an hour's clips."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from crowdseg_dist.method.frames import Integers

_COLUMNS = ("video", "frame", "offset_us", "time_us", "duration_us", "width", "height")


@dataclass(frozen=True)
class Seams:
    """Checksums by time of the frames near a clip's ends, which its neighbours decode too."""

    head: dict[int, int] = field(default_factory=dict)
    tail: dict[int, int] = field(default_factory=dict)
    start_us: int = 0
    stop_us: int = 0
    read_until_us: int = 0


@dataclass(frozen=True)
class FrameLog:
    """One row for each analysed frame in a span."""

    videos: tuple[str, ...]  # keys, in time order, also of videos that gave no frame
    video: Integers  # into `videos`
    frame: Integers  # the number in its video; final only after `join_logs`
    offset_us: Integers
    time_us: Integers
    duration_us: Integers  # until the next analysed frame, or the end of the footage
    width: Integers
    height: Integers
    lost: Mapping[str, int]  # by key: packets that gave no frame, which numbers skip
    faults: Mapping[str, str]  # by key: why part of the video could not be decoded
    seams: Seams = field(default_factory=Seams, repr=False)

    def __len__(self) -> int:
        return len(self.time_us)


def check_seams(logs: Sequence[FrameLog]) -> bool:
    """Whether neighbouring clips, given in order, saw the same pictures where they overlap.

    They may not in damaged video, where a picture depends on where decoding began. Then read
    the clips again from `Timeline.sequential`, whose logs always pass.
    """
    for before, after in pairwise(log.seams for log in logs):
        until_us = min(before.read_until_us, after.read_until_us)
        differing = before.tail.items() ^ after.head.items()
        if before.stop_us == after.start_us and any(time <= until_us for time, _ in differing):
            return False
    return True


def join_logs(logs: Sequence[FrameLog], lost_before: Mapping[str, int] | None = None) -> FrameLog:
    """One log for clips given in order, its frames numbered as a sequential decode counts them.

    Numbers come from the packet table, so they need nothing from earlier footage unless packets
    there gave no frame. For that, pass the `lost` of the previous hour's joined log.
    """
    videos = tuple(dict.fromkeys(key for log in logs for key in log.videos))
    places = {key: place for place, key in enumerate(videos)}
    lost = Counter({key: count for key, count in (lost_before or {}).items() if key in places})
    faults: dict[str, str] = {}
    parts = {name: [np.empty(0, np.int64)] for name in _COLUMNS}
    for log in logs:
        columns = {name: getattr(log, name) for name in _COLUMNS}
        columns["frame"] = log.frame - np.array([lost[k] for k in log.videos], np.int64)[log.video]
        columns["video"] = np.array([places[key] for key in log.videos], np.int64)[log.video]
        for name, column in columns.items():
            parts[name].append(column)
        lost.update(log.lost)
        faults.update(log.faults)
    video, frame, offset, time, duration, width, height = map(np.concatenate, parts.values())
    return FrameLog(
        videos, video, frame, offset, time, duration, width, height, dict(+lost), faults
    )
