"""A camera's record during a run: its list of models, and calibration that adds to it."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from crowdseg_dist.archive.cameras import Camera, StoredModel
from crowdseg_dist.calibration.dated import entry_spans
from crowdseg_dist.engine import tasks
from crowdseg_dist.engine.context import RunContext
from crowdseg_dist.engine.limiter import Rank
from crowdseg_dist.engine.workers import Handle
from crowdseg_dist.method.frames import Span
from crowdseg_dist.results.ledger import Ledger, Source, hour_span
from crowdseg_dist.results.records import CameraRecord, ModelEntry, model_key, update_camera
from crowdseg_dist.video.timeline import Timeline

logger = logging.getLogger(__name__)


class CameraModels:
    def __init__(self, run: RunContext, camera: Camera) -> None:
        self._run, self._given = run, camera.given_model
        self._options = run.job.options_for(camera.record.camera)
        self.record = camera.record
        self._is_claimed = False
        self._calibrating = asyncio.Lock()

    @property
    def has_any(self) -> bool:
        return self._given is not None or bool(self.record.models)

    @property
    def has_stale_hours(self) -> bool:
        return self._given is None and self.record.has_stale_hours

    def spans(self, span: Span) -> list[tuple[Span, ModelEntry]]:
        entries = [self._given.entry] if self._given else self.record.models
        parts = entry_spans([entry.from_us for entry in entries], span)
        return [(part, entries[index]) for part, index in parts]

    async def handle(self, entry: ModelEntry) -> Handle:
        return await self._run.model(entry.id, self._given.data if self._given else None)

    def is_stale(self, ledger: Ledger) -> bool:
        """Whether a fallback model counted the hour, and another has since taken its place."""
        if not ledger.provisional:
            return False
        hour = hour_span(ledger.hour)
        counted = [source for source in ledger.sources if source.frames]
        start_us = max(hour.start_us, min((s.start_us for s in counted), default=0))
        stop_us = min(hour.stop_us, max((s.last_us + 1 for s in counted), default=0))
        spans = self.spans(Span(start_us, stop_us)) if start_us < stop_us else []
        return any(entry.id not in ledger.models for _, entry in spans)

    async def claim(self) -> None:
        """Store the camera's origin. It must come before any of its results."""
        if not self._is_claimed:
            await asyncio.to_thread(self._run.origins.store_naming)
            await self._update(lambda record: record)
            self._is_claimed = True

    async def remember_outside(self, sources: Sequence[Source]) -> None:
        if sources:
            await self._update(lambda record: record.with_outside(sources))

    async def mark_fresh(self, models: tuple[ModelEntry, ...]) -> None:
        """Note that no hour awaits any of these models."""
        await self._update(
            lambda record: record.model_copy(update={"has_stale_hours": record.models != models})
        )

    async def calibrate(self, rank: Rank, timeline: Timeline, span: Span) -> None:
        if self._given is not None:
            return
        workers = await self._run.workers()
        async with self._calibrating:
            known = self.record.models
            if not known:
                logger.info("Calibrating camera %r", self.record.camera)
            handles = [await self.handle(entry) for entry in known]
            starts_us = [entry.from_us for entry in known]
            with self._run.tally.calibration.running():
                added = await workers.call(
                    rank, tasks.calibrate, timeline, span, self._options, starts_us, *handles
                )
            await self._append(known, added)

    async def _append(self, known: tuple[ModelEntry, ...], added: Sequence[StoredModel]) -> None:
        def change(record: CameraRecord) -> CameraRecord:
            if record.models != known:  # another run was first, and its hours use its models
                return record
            stale = record.has_stale_hours or any(entry.provisional for entry in known)
            models = (*known, *(model.entry for model in added))
            return record.model_copy(update={"models": models, "has_stale_hours": stale})

        for model in added:
            await asyncio.to_thread(self._run.output.write, model_key(model.entry.id), model.data)
        if added:
            await self._update(change)

    async def _update(self, change: Callable[[CameraRecord], CameraRecord]) -> None:
        mine = self.record

        def checked(stored: CameraRecord) -> CameraRecord:
            if stored.origin == mine.origin:
                return change(stored)
            # Raises if the other origin has results. Without any, its record is worth nothing.
            return change(self._run.origins.record(mine.camera))

        self.record = await asyncio.to_thread(update_camera, self._run.output, mine, checked)
