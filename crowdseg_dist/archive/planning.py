"""What is left to do in one batch of a camera. It opens no video, but says which need a look."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from crowdseg_dist.archive.batches import Batch, OpenHours
from crowdseg_dist.archive.listing import ListedVideo
from crowdseg_dist.archive.reach import (
    Nearby,
    by_hour,
    context_margin_us,
    home_hour,
)
from crowdseg_dist.archive.shelf import Shelf
from crowdseg_dist.archive.verdicts import HourState, Need
from crowdseg_dist.method.frames import HOUR_US
from crowdseg_dist.method.options import ALGORITHM_VERSION
from crowdseg_dist.moments import DAY_US
from crowdseg_dist.results.ledger import Ledger, Source
from crowdseg_dist.results.threads import read_each
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import Entry, RefusedError, Store

WORSE_THAN_BEFORE = "and it holds less than the version that it replaced"
MAX_VIDEO_DAYS = 100  # each of its hours gets a file


def fingerprint(job: Job, camera: str, given_model_id: str | None) -> str:
    """A digest of the settings that change rows."""
    options = job.options_for(camera)
    settings = [ALGORITHM_VERSION, options.method, options.mask, job.fps, given_model_id]
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class CameraScope:
    """What holds for all of a camera's batches."""

    job: Job
    camera: str
    source: Store
    output: Store
    fingerprint: str
    open_hours: OpenHours
    outside: tuple[Source, ...]


@dataclass
class Outlook:
    work: list[tuple[HourState, Need]] = field(default_factory=list)
    with_footage: int = 0
    up_to_date: int = 0
    other_settings: int = 0  # hours left as they are
    failed_before: list[Source] = field(default_factory=list)


class Planner:
    """Ask for `unknown` videos and `learn` them until there are none, then take the `outlook`."""

    def __init__(
        self,
        scope: CameraScope,
        batch: Batch,
        carried: Iterable[Source] = (),
        is_stale: Callable[[Ledger], bool] | None = None,
    ) -> None:
        """With `is_stale`, only the stored hours that it picks are looked at, listed or not."""
        self._scope, self._hours, self._is_stale = scope, batch.hours, is_stale
        self.current = {source.video: source for source in carried}
        self._unknown = {
            video.entry.key: video
            for video in (*batch.videos, *batch.ahead)
            if video.entry.key not in self.current
        }
        self._absent: set[str] = set()
        self._learnt: set[str] = set()
        self._earlier: dict[str, Source] = {}  # the stored version of each video
        self._remember(scope.outside)
        self._shelf = Shelf(scope.output, scope.camera)

    def unknown(self) -> list[ListedVideo]:
        """The videos whose length no ledger gives."""
        homes = {home_hour(video.named_us, video.names_end) for video in self._unknown.values()}
        self._load(homes)
        for key, video in list(self._unknown.items()):
            before = self._earlier.get(key)
            if before is not None and _is_listed_as(before, video) and self._trusts(before):
                self.current[key] = before
                del self._unknown[key]
        return list(self._unknown.values())

    def learn(
        self, video: ListedVideo, duration_us: int, period_us: int, damage: str | None = None
    ) -> None:
        start_us = video.start_us(duration_us)
        source = self._source(video, start_us, start_us + duration_us - period_us, period_us)
        before = self._earlier.get(source.video)
        if duration_us > MAX_VIDEO_DAYS * DAY_US:
            days = duration_us // DAY_US
            self.learn_bad(video, f"it claims to last {days:,} days; the limit is {MAX_VIDEO_DAYS}")
        elif damage and before and before.stop_us - before.start_us > duration_us:
            self.learn_bad(video, f"{damage}, {WORSE_THAN_BEFORE}")
        else:
            self.current[source.video] = source

    def learn_bad(self, video: ListedVideo, cause: str) -> None:
        """A bad video stands where its last good version stood, whose rows stay."""
        known = self.current.get(video.entry.key) or self._earlier.get(video.entry.key)
        at_us = video.named_us - video.names_end
        span = (known.start_us, known.last_us, known.period_us) if known else (at_us, at_us, 1)
        self.current[video.entry.key] = replace(self._source(video, *span), error=cause)

    def forget(self, key: str) -> None:
        """Go on as if the video had been deleted."""
        self._unknown.pop(key, None)
        self.current.pop(key, None)
        self._absent.add(key)

    def look_again(self, videos: Sequence[ListedVideo]) -> list[ListedVideo]:
        """Ask the store about videos that may have changed or be unlisted. Returns the changed."""
        changed = []
        entries = read_each(self._scope.source, self._find, [video.entry.key for video in videos])
        for video, entry in zip(videos, entries, strict=True):
            key = video.entry.key
            if entry is None:
                self.forget(key)
            elif key not in self.current or self.current[key].etag != entry.etag:
                self.current.pop(key, None)
                self._unknown[key] = video._replace(entry=entry)
                changed.append(video)
        return changed

    def reload(self) -> None:
        """Forget what was read of the output, which this run or another has since written to."""
        self._shelf = Shelf(self._scope.output, self._scope.camera)

    def outlook(self) -> Outlook | None:
        """None if the ledgers brought up videos that must be looked at first."""
        nearby = by_hour(self.current.values(), self._scope.job.fps)
        asked = {*nearby, *(self._hours if self._is_stale else ())}
        hours = sorted(h for h in asked if h in self._hours and h in self._scope.open_hours)
        inside = [hour for hour in hours if hour in nearby and nearby[hour].inside]
        self._load([*hours, *(hour - 1 for hour in inside if hour)])
        if self._adopt_errors():
            return None
        outlook = Outlook()
        unlisted: dict[str, Source] = {}
        for hour in hours:
            stored, previous = self._shelf.hours.get(hour), self._shelf.hours.get(hour - 1)
            if self._is_stale and not (stored and self._is_stale(stored.ledger)):
                continue
            state = HourState(hour, stored, nearby.get(hour, Nearby([], [])), self.current)
            need = self._judge(state, previous.ledger if previous else None, outlook)
            outlook.with_footage += state.has_footage
            if need is not Need.NOTHING:
                outlook.work.append((state, need))
            if need is Need.COUNT:
                unlisted.update(self._unlisted(state))
        outlook.failed_before = [
            source
            for source in self.current.values()
            if source.error
            and source.video not in self._learnt
            and home_hour(source.named_us, source.names_end) in hours
        ]
        self.look_again([as_listed(source) for source in unlisted.values()])
        return None if unlisted else outlook

    def carried(self) -> list[Source]:
        """The videos that the next batch needs too."""
        fps, stop_us = self._scope.job.fps, self._hours.stop * HOUR_US
        longest_us = max((source.period_us for source in self.current.values()), default=0)
        from_us = stop_us - context_margin_us(fps, longest_us)
        return [s for s in self.current.values() if max((s.last_us, *(s.former or ()))) >= from_us]

    def outside(self) -> list[Source]:
        """Newly opened videos that no ledger will have, as their own hour is closed."""
        learnt = (self.current[key] for key in self._learnt & self.current.keys())
        open_hours = self._scope.open_hours
        return [s for s in learnt if home_hour(s.named_us, s.names_end) not in open_hours]

    def _judge(self, state: HourState, previous: Ledger | None, outlook: Outlook) -> Need:
        need = state.need(previous)
        if state.stored is None or need is Need.COUNT:
            return need
        ledger = state.stored.ledger
        if ledger.fingerprint == self._scope.fingerprint or not ledger.rows:
            if self._is_stale and self._has_all_sources(ledger):
                return Need.COUNT
            outlook.up_to_date += need is Need.NOTHING and state.has_footage
        elif state.has_footage:
            if self._scope.job.redo:
                return Need.COUNT
            outlook.other_settings += 1
        return need

    def _has_all_sources(self, ledger: Ledger) -> bool:
        return not any(
            source.frames and (source.error or source.video in self._absent)
            for source in ledger.sources
        )

    def _unlisted(self, state: HourState) -> Mapping[str, Source]:
        return {
            video: source
            for video, source in state.recorded.items()
            if video not in self.current and video not in self._absent
        }

    def _load(self, hours: Iterable[int]) -> None:
        for stored in self._shelf.load(hours):
            self._remember(stored.ledger.sources)

    def _remember(self, sources: Iterable[Source]) -> None:
        """A killed run can leave two versions in the ledgers, and then the listed one counts."""
        for source in sources:
            before = self._earlier.setdefault(source.video, source)
            if before is source:
                continue
            if before.is_version(source):
                better = source.error is not None
            else:
                listed = self._unknown.get(source.video)
                better = listed is not None and _is_listed_as(source, listed)
            if better:
                self._earlier[source.video] = source

    def _adopt_errors(self) -> bool:
        """A long video that killed the decoder in one hour is bad in all of them."""
        found = [
            source
            for key, source in self._earlier.items()
            if source.error
            and self._trusts(source)
            and (current := self.current.get(key))
            and current.error is None
            and current.is_version(source)
        ]
        self.current.update((source.video, source) for source in found)
        return bool(found)

    def _trusts(self, source: Source) -> bool:
        return source.error is None or not self._scope.job.retry_failed

    def _source(self, video: ListedVideo, start_us: int, last_us: int, period_us: int) -> Source:
        key, size, etag, _ = video.entry
        self._unknown.pop(key, None)
        self._learnt.add(key)
        former = None
        if before := self._earlier.get(key):
            times = (before.start_us, before.last_us, *(before.former or ()))
            former = (
                (min(times), max(times)) if min(times) < start_us or max(times) > last_us else None
            )
        return Source(
            key, etag, size, video.named_us, start_us, last_us, period_us,
            video.names_end, video.backup, former,
        )  # fmt: skip

    def _find(self, key: str) -> Entry | None:
        try:
            return self._scope.source.find(key)
        except RefusedError:  # S3's answer for a missing key, to a role that lists only a prefix
            return None


def as_listed(source: Source) -> ListedVideo:
    return ListedVideo(source.entry, source.named_us, source.names_end, source.backup)


def _is_listed_as(source: Source, video: ListedVideo) -> bool:
    entry = video.entry
    return (source.etag, source.size, source.named_us) == (entry.etag, entry.size, video.named_us)
