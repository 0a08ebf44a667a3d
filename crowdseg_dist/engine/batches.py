"""One camera-day from plan to commits, planned again whenever the facts change under it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from itertools import groupby

from crowdseg_dist.archive.listing import ListedVideo
from crowdseg_dist.archive.planning import CameraScope, Outlook, as_listed
from crowdseg_dist.archive.verdicts import HourState, Need
from crowdseg_dist.engine.context import RunContext
from crowdseg_dist.engine.examination import CulpritsError
from crowdseg_dist.engine.guard import ClusterError, unexpected
from crowdseg_dist.engine.hours import HourJob, OutputError, blaming
from crowdseg_dist.engine.models import CameraModels
from crowdseg_dist.engine.probing import Prober
from crowdseg_dist.engine.workers import TaskCrashedError, TaskLostError
from crowdseg_dist.errors import CrowdsegError, UsageError
from crowdseg_dist.method.frames import Span
from crowdseg_dist.results.keys import HOURS_A_DAY, hour_key
from crowdseg_dist.results.ledger import hour_span
from crowdseg_dist.storage import ChangedError, ConflictError, MissingError, UnavailableError

logger = logging.getLogger(__name__)

ROUNDS = 5
_FATAL = (UsageError, ClusterError, OutputError)
_SOURCE_TROUBLE = (ChangedError, MissingError, UnavailableError)
_WORTH_A_ROUND = (*_SOURCE_TROUBLE, ConflictError, TaskCrashedError, TaskLostError, CulpritsError)

Failures = dict[int, Exception]  # by hour


class BatchJob:
    def __init__(
        self,
        run: RunContext,
        scope: CameraScope,
        models: CameraModels,
        prober: Prober,
        number: int,
        in_flight: dict[int, asyncio.Event],
    ) -> None:
        """`in_flight` has the camera's hours that are being counted, by any batch."""
        self._run, self._scope, self._models, self._prober = run, scope, models, prober
        self._number, self._in_flight = number, in_flight
        self._given_up: set[int] = set()
        self._calibrated: set[int] = set()
        self._states: dict[int, HourState] = {}
        self._jobs: list[HourJob] = []
        self._failures: Failures = {}

    async def prepare(self, *, calibrate: bool = True) -> Outlook:
        """Plan and calibrate. The camera's next batch may begin after this."""
        outlook = await self._prober.outlook()
        work = [(state, need) for state, need in outlook.work if state.hour not in self._given_up]
        await self._models.remember_outside(self._prober.planner.outside())
        if work:
            await self._models.claim()
        self._states = {state.hour: state for state, _ in work}
        if not calibrate:
            self._calibrated.update(self._states)
        self._failures = {}
        counted = [state for state, need in work if need is Need.COUNT]
        for _, states in groupby(counted, lambda state: state.hour // HOURS_A_DAY):
            await self._calibrate(list(states))
        self._jobs = [
            self._job(state, need) for state, need in work if state.hour not in self._failures
        ]
        for job in self._jobs:
            self._in_flight[job.state.hour] = asyncio.Event()
            self._run.progress.plan(job.footage_s)
        return outlook

    async def finish(self) -> None:
        for rounds_left in reversed(range(ROUNDS)):
            await asyncio.gather(*map(self._commit, self._jobs))
            for hour, error in self._failures.items():
                if not rounds_left or not isinstance(error, _WORTH_A_ROUND):
                    self._give_up(self._states[hour], error)
            settled = self._failures.keys() <= self._given_up
            if not rounds_left or (settled and not any(job.renumbers for job in self._jobs)):
                break
            await self._take_stock()
            await self.prepare()

    def _job(self, state: HourState, need: Need) -> HourJob:
        timeline = self._prober.timeline([state] if need is Need.COUNT else [])
        rank = (self._number, state.hour)
        return HourJob(self._run, self._scope, self._models, state, need, timeline, rank)

    async def _calibrate(self, states: Sequence[HourState]) -> None:
        hours = [state.hour for state in states]
        if self._calibrated.issuperset(hours) and self._models.has_any:
            return
        timeline = self._prober.timeline(states)
        span = Span(hour_span(hours[0]).start_us, hour_span(hours[-1]).stop_us)
        if timeline.coverage(span):
            rank = (self._number - 1, 0)  # a batch ahead, so that its hours are ready in time
            task = self._models.calibrate(rank, timeline, span)
            if await self._attempt(hours, blaming(self._run, rank, timeline, span, task)):
                self._calibrated.update(hours)

    async def _commit(self, job: HourJob) -> None:
        hour = job.state.hour
        try:
            await self._attempt([hour], job.finish(self._hour_before(job)))
        finally:
            self._in_flight.pop(hour).set()

    def _hour_before(self, job: HourJob) -> Callable[[], Awaitable[None]]:
        async def wait() -> None:
            began_earlier = any(s.start_us < job.span.start_us for s in job.state.nearby.inside)
            if began_earlier and (ended := self._in_flight.get(job.state.hour - 1)):
                await ended.wait()

        return wait

    async def _attempt(self, hours: Sequence[int], work: Awaitable[None]) -> bool:
        try:
            await work
        except _FATAL:
            raise
        except Exception as error:  # even a bug must cost only the hours that meet it
            logger.debug("An hour of camera %r failed", self._scope.camera, exc_info=error)
            self._failures.update(dict.fromkeys(hours, error))
            return False
        return True

    async def _take_stock(self) -> None:
        doubtful: dict[str, ListedVideo] = {}
        for hour, error in self._failures.items():
            if isinstance(error, CulpritsError):
                for culprit in error.culprits:
                    self._prober.blame(culprit)
            elif isinstance(error, _SOURCE_TROUBLE):
                doubtful.update((s.video, as_listed(s)) for s in self._states[hour].countable)
        current = self._prober.planner.current
        still_good = [v for key, v in doubtful.items() if key in current and not current[key].error]
        await self._prober.look_again(still_good)
        self._prober.planner.reload()

    def _give_up(self, state: HourState, error: Exception) -> None:
        self._given_up.add(state.hour)
        cause = str(error) if isinstance(error, CrowdsegError) else unexpected(error)
        tally, camera = self._run.tally, self._scope.camera
        tally.counts.update(hours_failed=1, unsettled=1)
        logger.warning(
            "Not written, and left for the next run: %s: %s", hour_key(camera, state.hour), cause
        )
        recorded = state.recorded
        for source in state.nearby.inside:
            before = recorded.get(source.video)
            if before is None or not before.is_version(source):
                tally.fail(camera, source.video, cause, remembered=False, quiet=True)
