"""The length and cost of videos that have not been counted, from a look at a few of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from crowdseg_dist.archive.listing import ListedVideo, Listing
from crowdseg_dist.archive.planning import Planner
from crowdseg_dist.errors import BadVideoError
from crowdseg_dist.method.frames import SECOND_US
from crowdseg_dist.method.options import look_rate
from crowdseg_dist.storage import StoreError
from crowdseg_dist.video.index import ADJOINING_US, VideoIndex

# Rough, for H.264 on one core of a current server.
DECODE_S_A_MEGAPIXEL = 0.003
METHOD_S_A_LOOK = 0.005
CALIBRATION_S = 30

_MOST_OPENED = 300
_SMALL_ARCHIVE_BYTES = 1 << 30


@dataclass(frozen=True)
class Sample:
    size: int
    duration_us: int
    period_us: int
    pixels: int

    def core_s(self, footage_s: float, fps: float | None) -> float:
        decoded = SECOND_US / self.period_us
        looks = min(decoded, fps or decoded, float(look_rate(fps)))
        decoding_s = decoded * self.pixels / 1e6 * DECODE_S_A_MEGAPIXEL
        return footage_s * (decoding_s + looks * METHOD_S_A_LOOK)


_TYPICAL = Sample(5_000_000, 10 * SECOND_US, SECOND_US // 15, 1920 * 1080)  # if none can be opened


class Estimator:
    """Opens every new video of a small archive, and otherwise one for each of the first cameras."""

    def __init__(self, listing: Listing) -> None:
        self._store = listing.store
        self.exact = listing.count <= _MOST_OPENED and listing.bytes <= _SMALL_ARCHIVE_BYTES
        self._opened = 0
        self._camera: str | None = None
        self._sample = _TYPICAL

    def sample(self, camera: str, videos: Sequence[ListedVideo]) -> Sample:
        """A video like these, of this camera or else of the one before."""
        if camera != self._camera and self._opened < _MOST_OPENED:
            self._camera = camera
            size = median_low(video.entry.size for video in videos)
            self._open(next(video for video in videos if video.entry.size == size))
        return self._sample

    def teach(self, planner: Planner, camera: str, videos: Sequence[ListedVideo]) -> None:
        if not self.exact:
            self._guess(planner, videos, self.sample(camera, videos))
            return
        self._camera = camera
        for video in videos:
            found = self._open(video)
            if isinstance(found, VideoIndex):
                planner.learn(video, found.duration_us, found.period_us, found.damage)
            elif isinstance(found, BadVideoError):
                planner.learn_bad(video, str(found))
            else:
                planner.forget(video.entry.key)

    def _guess(self, planner: Planner, videos: Sequence[ListedVideo], sample: Sample) -> None:
        """A video lasts until the next, unless that is too far off for one like the sample."""
        names = sorted(video.named_us for video in videos)
        spacings = [_spacing_us(video, names) for video in videos]
        regular = abs(median_low(spacings) - sample.duration_us) <= ADJOINING_US
        for video, spacing_us in zip(videos, spacings, strict=True):
            by_size_us = sample.duration_us * video.entry.size // sample.size
            duration_us = sample.duration_us if regular else by_size_us
            if 0 < spacing_us < 1.5 * duration_us:
                duration_us = spacing_us
            planner.learn(video, max(duration_us, sample.period_us), sample.period_us)

    def _open(self, video: ListedVideo) -> VideoIndex | BadVideoError | StoreError:
        from crowdseg_dist.video.probing import probe

        self._opened += 1
        try:
            index = probe(self._store, video.entry)
        except (BadVideoError, StoreError) as error:
            return error
        pixels = index.width * index.height
        self._sample = Sample(video.entry.size, index.duration_us, index.period_us, pixels)
        return index


def _spacing_us(video: ListedVideo, names: Sequence[int]) -> int:
    """The time to the neighbour on the side that the name leaves open, or 0 without one."""
    if video.names_end:
        at = bisect_left(names, video.named_us) - 1
    else:
        at = bisect_right(names, video.named_us)
    return abs(names[at] - video.named_us) if 0 <= at < len(names) else 0
