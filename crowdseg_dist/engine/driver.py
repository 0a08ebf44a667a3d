"""The whole archive, a few camera-days at a time."""

import asyncio
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from crowdseg_dist.archive.batches import Batch, OpenHours
from crowdseg_dist.archive.cameras import Camera
from crowdseg_dist.archive.planning import CameraScope, Planner
from crowdseg_dist.engine.batches import BatchJob
from crowdseg_dist.engine.context import RunContext
from crowdseg_dist.engine.models import CameraModels
from crowdseg_dist.engine.probing import Indexes, Prober
from crowdseg_dist.moments import HOUR_US, Window
from crowdseg_dist.results.keys import HOURS_A_DAY, camera_prefix
from crowdseg_dist.results.ledger import Source, hour_files

_SPARE_HOURS = 2 * HOURS_A_DAY  # in progress beyond what fills the workers: the next day's plan


@dataclass
class _CameraState:
    scope: CameraScope
    models: CameraModels
    turn: asyncio.Lock = field(
        default_factory=asyncio.Lock
    )  # to plan, which is first come first served
    in_flight: dict[int, asyncio.Event] = field(default_factory=dict)
    carried: list[Source] = field(default_factory=list)
    indexes: Indexes = field(default_factory=dict)
    batches: set[asyncio.Task[None]] = field(default_factory=set)


class Driver:
    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._numbers = itertools.count(1)
        self._hours_in_progress = 0
        self._unplanned = 1  # the listing itself
        self._room = asyncio.Event()

    async def count(self, cameras: Iterator[Camera]) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                while camera := await asyncio.to_thread(next, cameras, None):
                    await self._start_camera(group, camera)
                self._planned()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _start_camera(self, group: asyncio.TaskGroup, camera: Camera) -> None:
        self._run.tally.counts["cameras"] += 1
        state = _CameraState(camera.scope, CameraModels(self._run, camera))
        while batch := await asyncio.to_thread(next, camera.batches, None):
            hours = len({video.named_us // HOUR_US for video in batch.videos}) or 1
            while self._hours_in_progress > self._run.capacity + _SPARE_HOURS:
                self._room.clear()
                await self._room.wait()
            self._hours_in_progress += hours
            self._unplanned += 1
            task = group.create_task(self._count_batch(state, batch, hours))
            state.batches.add(task)
            task.add_done_callback(state.batches.discard)
        group.create_task(self._replace_provisional(state))

    async def _count_batch(self, camera: _CameraState, batch: Batch, hours: int) -> None:
        async with camera.turn:
            planner = Planner(camera.scope, batch, camera.carried)
            indexes = camera.indexes
            job = self._job(camera, camera.scope, planner, indexes)
            outlook = await job.prepare()
            camera.carried = planner.carried()
            versions = {(source.video, source.etag) for source in camera.carried}
            camera.indexes = {version: indexes[version] for version in versions & indexes.keys()}
        self._planned()
        self._run.tally.counts.update(
            hours_up_to_date=outlook.up_to_date,
            hours_with_other_settings=outlook.other_settings,
            videos_failed_before=len(outlook.failed_before),
        )
        await job.finish()
        self._hours_in_progress -= hours
        self._room.set()

    async def _replace_provisional(self, camera: _CameraState) -> None:
        """Redo the hours of a fallback model that has been replaced, whatever the run's dates."""
        if camera.batches:
            await asyncio.wait(camera.batches)
        models = camera.models
        if not models.has_stale_hours:
            return
        known = models.record.models
        scope = replace(
            camera.scope,
            job=camera.scope.job.replace(redo=False, retry_failed=False),
            open_hours=OpenHours.of(Window(), models.record.purges),
        )
        stored = await asyncio.to_thread(hour_files, scope.output, camera_prefix(scope.camera))
        self._run.tally.drop_model_note(scope.camera)
        unsettled = self._run.tally.counts["unsettled"]
        for day in sorted({hour // HOURS_A_DAY for hour in stored}):
            batch = Batch(range(day * HOURS_A_DAY, (day + 1) * HOURS_A_DAY), (), ())
            job = self._job(camera, scope, Planner(scope, batch, is_stale=models.is_stale), {})
            await job.prepare(calibrate=False)
            await job.finish()
        self._run.tally.note_model(scope.camera, known[-1])
        if unsettled == self._run.tally.counts["unsettled"]:
            await models.mark_fresh(known)

    def _job(
        self, camera: _CameraState, scope: CameraScope, planner: Planner, indexes: Indexes
    ) -> BatchJob:
        number = next(self._numbers)
        prober = Prober(self._run, scope, planner, indexes, (number - 1, 0))
        return BatchJob(self._run, scope, camera.models, prober, number, camera.in_flight)

    def _planned(self) -> None:
        self._unplanned -= 1
        self._run.progress.all_planned = not self._unplanned
