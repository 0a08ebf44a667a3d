"""Opening the videos that a plan needs, and leaving out those that cannot be read."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from crowdseg_dist.archive.listing import ListedVideo
from crowdseg_dist.archive.planning import CameraScope, Outlook, Planner, as_listed
from crowdseg_dist.archive.reach import home_hour
from crowdseg_dist.archive.verdicts import HourState, Need
from crowdseg_dist.engine import tasks
from crowdseg_dist.engine.context import RunContext
from crowdseg_dist.engine.examination import Culprit
from crowdseg_dist.engine.limiter import Rank
from crowdseg_dist.engine.workers import TaskCrashedError, TaskLostError
from crowdseg_dist.errors import BadVideoError, CrowdsegError
from crowdseg_dist.storage import ChangedError, MissingError, UnavailableError
from crowdseg_dist.video.index import Recording, VideoIndex
from crowdseg_dist.video.timeline import Timeline

Indexes = dict[tuple[str, str], VideoIndex]  # by key and ETag
Outcome = VideoIndex | CrowdsegError

_VIDEOS_A_TASK = 32
_BYTES_A_TASK = 256 << 20
_ATTEMPTS = 3
_OUTAGE_AFTER = 20  # videos in a row that the store could not serve


class Prober:
    """Feeds one batch's planner, and keeps the indexes that its hours need."""

    def __init__(
        self, run: RunContext, scope: CameraScope, planner: Planner, indexes: Indexes, rank: Rank
    ) -> None:
        self._run, self._scope, self._rank = run, scope, rank
        self.planner, self.indexes = planner, indexes
        self._changes: Counter[str] = Counter()

    async def outlook(self) -> Outlook:
        """The batch's work, once every video in it has an index."""
        while True:
            videos, outlook = await asyncio.to_thread(self._step)
            if outlook is not None and not videos:
                return outlook
            chunks = list(_chunks(videos, self._run.capacity))
            for chunk, outcomes in zip(
                chunks, await asyncio.gather(*map(self._probe, chunks)), strict=True
            ):
                changed = [
                    video
                    for video, each in zip(chunk, outcomes, strict=True)
                    if self._take(video, each)
                ]
                await self.look_again(changed, all_changed=True)

    def timeline(self, states: Iterable[HourState]) -> Timeline:
        sources = {source.video: source for state in states for source in state.countable}
        recordings = (
            Recording(s.entry, s.start_us, self.indexes[s.video, s.etag], s.backup)
            for s in sources.values()
        )
        return Timeline(self._scope.source, recordings, self._run.job.fps)

    async def look_again(self, videos: Sequence[ListedVideo], *, all_changed: bool = False) -> None:
        """Find out what became of videos that changed or vanished under a task."""
        if not videos:
            return
        changed = await asyncio.to_thread(self.planner.look_again, videos)
        for video in videos if all_changed else changed:
            self._changes[video.entry.key] += 1
            if self._changes[video.entry.key] >= _ATTEMPTS:
                self._leave_out(video, "it keeps changing, as if it were still being recorded")

    def blame(self, culprit: Culprit) -> None:
        source = self.planner.current.get(culprit.video)
        if source is not None:
            self._take(as_listed(source), _as_error(culprit))

    def _step(self) -> tuple[list[ListedVideo], Outlook | None]:
        if unknown := self.planner.unknown():
            return unknown, None
        outlook = self.planner.outlook()
        counted = (state for state, need in (outlook.work if outlook else ()) if need is Need.COUNT)
        unopened = {
            source.video: as_listed(source)
            for state in counted
            for source in state.countable
            if (source.video, source.etag) not in self.indexes
        }
        return list(unopened.values()), outlook

    async def _probe(self, videos: Sequence[ListedVideo]) -> list[Outcome]:
        workers = await self._run.workers()
        outcomes: dict[str, Outcome] = {}
        for _ in range(_ATTEMPTS):
            entries = [video.entry for video in videos if video.entry.key not in outcomes]
            try:
                found = await workers.call(
                    self._rank, tasks.probe_videos, self._scope.source, entries
                )
            except (TaskCrashedError, TaskLostError) as error:
                failure = error
                if isinstance(error, TaskCrashedError):
                    culprits = await self._run.examine(self._rank, entries)
                    outcomes.update((culprit.video, _as_error(culprit)) for culprit in culprits)
                continue
            outcomes.update(zip((entry.key for entry in entries), found, strict=True))
            self._watch_for_outage(found)
            break
        return [outcomes.get(video.entry.key) or failure for video in videos]

    def _watch_for_outage(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            down = isinstance(outcome, UnavailableError)
            self._run.unavailable_in_a_row = self._run.unavailable_in_a_row + 1 if down else 0
            if self._run.unavailable_in_a_row >= _OUTAGE_AFTER:
                raise UnavailableError(f"the source is down: {outcome}")

    def _take(self, video: ListedVideo, outcome: Outcome) -> bool:
        """Tell the planner. Returns whether the video is no longer what was listed."""
        key = video.entry.key
        if isinstance(outcome, ChangedError):
            return True
        if isinstance(outcome, MissingError):
            self.planner.forget(key)
        elif isinstance(outcome, BadVideoError):
            self.planner.learn_bad(video, str(outcome))
        elif isinstance(outcome, CrowdsegError):
            self._leave_out(video, str(outcome))
        else:
            self.indexes[key, video.entry.etag] = outcome
            self.planner.learn(video, outcome.duration_us, outcome.period_us, outcome.damage)
        source = self.planner.current.get(key)
        if (
            source
            and source.error
            and home_hour(video.named_us, video.names_end) in self._scope.open_hours
        ):
            self._run.tally.fail(self._scope.camera, key, source.error, remembered=True)
        return False

    def _leave_out(self, video: ListedVideo, cause: str) -> None:
        """No ledger hears of it, so the next run tries again. Its old rows stay."""
        self.planner.forget(video.entry.key)
        self._run.tally.fail(self._scope.camera, video.entry.key, cause, remembered=False)


def _as_error(culprit: Culprit) -> CrowdsegError:
    return (BadVideoError if culprit.certain else CrowdsegError)(culprit.cause)


def _chunks(videos: Sequence[ListedVideo], tasks_wanted: int) -> Iterator[list[ListedVideo]]:
    most = min(_VIDEOS_A_TASK, -(-len(videos) // tasks_wanted))
    chunk: list[ListedVideo] = []
    size = 0
    for video in videos:
        chunk.append(video)
        size += video.entry.size
        if len(chunk) == most or size >= _BYTES_A_TASK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
