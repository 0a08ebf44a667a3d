"""A camera's listing cut into days, each with the videos that may reach into it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from crowdseg_dist.archive.listing import ListedVideo, Listing
from crowdseg_dist.moments import DAY_US, HOUR_US, Window
from crowdseg_dist.results.keys import HOURS_A_DAY
from crowdseg_dist.results.records import Purge

ALL_HOURS = range(-(2**31), 2**31)


@dataclass(frozen=True)
class OpenHours:
    """The hours that a run may write: within its dates, and not purged."""

    ranges: tuple[range, ...]

    @classmethod
    def of(cls, window: Window, purges: Iterable[Purge]) -> Self:
        start = ALL_HOURS.start if window.since_us is None else window.since_us // HOUR_US
        stop = ALL_HOURS.stop if window.until_us is None else window.until_us // HOUR_US
        ranges = []
        for purge in sorted(purges, key=lambda purge: purge.start_hour):
            ranges.append(range(start, min(stop, purge.start_hour)))
            start = max(start, purge.stop_hour)
        return cls(tuple(filter(None, [*ranges, range(start, stop)])))

    def __contains__(self, hour: int) -> bool:
        return any(hour in hours for hours in self.ranges)

    def meet(self, start_us: int, stop_us: int) -> bool:
        first, last = start_us // HOUR_US, stop_us // HOUR_US
        return any(first < hours.stop and hours.start <= last for hours in self.ranges)

    def hold(self, start_us: int, stop_us: int) -> bool:
        first, last = start_us // HOUR_US, stop_us // HOUR_US
        return any(first in hours and last in hours for hours in self.ranges)


@dataclass(frozen=True)
class Batch:
    """A day, and the days after it in which no video is named. Batches share no hour."""

    hours: range
    videos: Sequence[ListedVideo]
    ahead: Sequence[ListedVideo]  # the next batch's first, which may reach back or give context


def batches(
    listing: Listing, camera: str, open_hours: OpenHours, margin_us: int
) -> Iterator[Batch]:
    days = listing.days(camera)
    start = ALL_HOURS.start
    following = listing.videos(camera, days[0]) if days else []
    before: list[int] = []
    for next_day in [*days[1:], None][: len(days)]:
        videos = following
        following = [] if next_day is None else listing.videos(camera, next_day)
        stop = ALL_HOURS.stop if next_day is None else next_day * HOURS_A_DAY
        names = [*before, *(video.named_us for video in (*videos, *following))]
        ahead = _reaching_back(following, stop * HOUR_US + margin_us, margin_us)
        wanted = (_near_open(part, names, open_hours, margin_us) for part in (videos, ahead))
        yield Batch(range(start, stop), *wanted)
        start, before = stop, [videos[-1].named_us]


def _reaching_back(videos: list[ListedVideo], until_us: int, margin_us: int) -> list[ListedVideo]:
    count = bisect_right(videos, until_us, key=_named_us)
    if count < len(videos) and videos[count].names_end:
        count = bisect_right(videos, videos[count].named_us + margin_us, key=_named_us)
    return videos[:count]


def _near_open(
    videos: list[ListedVideo], names: Sequence[int], open_hours: OpenHours, margin_us: int
) -> list[ListedVideo]:
    """Leave out, unopened, the videos that give way to another before any open hour begins."""
    if not videos or open_hours.hold(videos[0].named_us, videos[-1].named_us):
        return videos

    def is_near(video: ListedVideo) -> bool:
        start_us = stop_us = video.named_us
        if video.names_end:
            earlier = bisect_left(names, start_us - margin_us)
            start_us = names[earlier - 1] if earlier else start_us - DAY_US
        else:
            later = bisect_right(names, stop_us + margin_us)
            stop_us = names[later] if later < len(names) else stop_us + DAY_US
        return open_hours.meet(start_us - margin_us, stop_us + margin_us)

    return list(filter(is_near, videos))


def _named_us(video: ListedVideo) -> int:
    return video.named_us
