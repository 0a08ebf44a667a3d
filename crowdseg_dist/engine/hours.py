"""One camera-hour: cut into clips, counted side by side, stitched and committed."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

from crowdseg_dist.archive.planning import CameraScope
from crowdseg_dist.archive.reach import exact_reach
from crowdseg_dist.archive.verdicts import HourState, Need
from crowdseg_dist.counting.blocks import BLOCK_S, blocks
from crowdseg_dist.engine import tasks
from crowdseg_dist.engine.context import RunContext
from crowdseg_dist.engine.examination import CulpritsError, suspects_in
from crowdseg_dist.engine.limiter import Rank
from crowdseg_dist.engine.models import CameraModels
from crowdseg_dist.engine.workers import Handle, TaskCrashedError
from crowdseg_dist.errors import BadVideoError, CrowdsegError
from crowdseg_dist.method.frames import SECOND_US, Span
from crowdseg_dist.results.commit import Commit
from crowdseg_dist.results.ledger import Ledger, hour_span
from crowdseg_dist.results.records import ModelEntry
from crowdseg_dist.results.schema import FORMAT_VERSION
from crowdseg_dist.storage import RefusedError
from crowdseg_dist.video.timeline import Timeline

Result = TypeVar("Result")

_SHORTEST_CLIP_S = 60  # each clip decodes its context and a keyframe interval or two again
_KEYFRAMES_TO_SPLIT = 25  # with fewer, the survey that clips share costs a decode of its own


class OutputError(CrowdsegError):
    """The output refuses writes, so no other hour would fare better."""


async def all_of(awaitables: Iterable[Awaitable[Result]]) -> list[Result]:
    """Like `gather`, but lets all end before it raises, so that every culprit is found at once."""
    outcomes: list[Any] = await asyncio.gather(*awaitables, return_exceptions=True)
    errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    if culprits := [c for e in errors if isinstance(e, CulpritsError) for c in e.culprits]:
        raise CulpritsError(culprits)
    if errors:
        raise errors[0]
    return outcomes


async def blaming(
    run: RunContext, rank: Rank, timeline: Timeline, span: Span, task: Awaitable[Result]
) -> Result:
    """The result of a task that decodes the span. If it breaks, look for the videos to blame."""
    try:
        return await task
    except Exception as error:
        explained = isinstance(error, CrowdsegError)
        if explained and not isinstance(error, TaskCrashedError | BadVideoError):
            raise
        parts = blocks(timeline, span)
        found = await all_of(run.examine(rank, suspects_in(timeline, part)) for part in parts)
        if culprits := [culprit for some in found for culprit in some]:
            raise CulpritsError(culprits) from None
        raise


def footage_s(timeline: Timeline, span: Span) -> float:
    return sum(stretch.duration_s for stretch in timeline.coverage(span))


def cut(block: Span, clip_s: float) -> list[Span]:
    """Clips of whole seconds and nearly one length, none longer than `clip_s` if that is whole."""
    seconds = -(-(block.stop_us - block.start_us) // SECOND_US)
    count = min(seconds, int(-(-seconds // clip_s)))
    edges = [block.start_us + seconds * i // count * SECOND_US for i in range(count)]
    return [Span(*pair) for pair in pairwise([*edges, block.stop_us])]


@dataclass
class HourJob:
    run: RunContext
    scope: CameraScope
    models: CameraModels
    state: HourState
    need: Need
    timeline: Timeline
    rank: Rank
    renumbers: bool = False  # whether the commit changed the numbers of later hours' frames
    _done_s: float = 0.0

    @property
    def span(self) -> Span:
        return hour_span(self.state.hour)

    @property
    def footage_s(self) -> float:
        return footage_s(self.timeline, self.span)

    async def finish(self, hour_before: Callable[[], Awaitable[object]]) -> None:
        """Count and commit. A video's hours commit in order, to number its frames."""
        progress, tally = self.run.progress, self.run.tally
        try:
            with tally.counting.running():
                try:
                    result = await self._attempt(self.timeline, hour_before)
                except tasks.SeamsDifferError:
                    progress.plan(self.footage_s)
                    self._done_s -= self.footage_s
                    result = await self._attempt(self.timeline.sequential(self.span), hour_before)
        finally:
            progress.plan(self._done_s - self.footage_s)
        tally.counts.update(hours_written=1, frames=result.frames)
        tally.footage_s += self.footage_s
        stored, recorded = self.state.stored, self.state.recorded
        self.renumbers = result.ledger.lost != (stored.ledger.lost if stored else {})
        for source in result.ledger.sources:
            before = recorded.get(source.video)
            if source.damage and not (before and before.damage and before.is_version(source)):
                cause = f"{source.damage}; the frames that could be decoded are counted"
                tally.fail(self.scope.camera, source.video, cause, remembered=True)

    async def _attempt(
        self, timeline: Timeline, hour_before: Callable[[], Awaitable[object]]
    ) -> tasks.HourResult:
        spans = self.models.spans(self.span) if self.footage_s else []
        parts = [
            (block, entry)
            for span, entry in spans
            for block in blocks(self.timeline, span)
            if self.timeline.sources(block)
        ]
        counted = await all_of(self._count_block(timeline, *part) for part in parts)
        await hour_before()
        workers = await self.run.workers()
        entries = list(dict.fromkeys(entry for _, entry in parts))
        try:
            result = await workers.call(
                self.rank,
                tasks.finish_hour,
                self.scope.output,
                self._commit(entries),
                self.run.job.options_for(self.scope.camera),
                [(block.start_us, entry.id) for block, entry in parts],
                self.state.replaced_rows(self.scope.fingerprint),
                *(clip for clips in counted for clip in clips),
            )
        except RefusedError as error:
            raise OutputError(str(error)) from None
        for entry in entries:
            self.run.tally.note_model(self.scope.camera, entry)
        return result

    async def _count_block(
        self, timeline: Timeline, block: Span, entry: ModelEntry
    ) -> list[Handle]:
        clips = cut(block, self._clip_s(block))
        model = await self.models.handle(entry)
        survey = None
        if len(clips) > 1:
            survey, _ = await self._decode(tasks.survey, timeline, block, model)

        async def count(clip: Span) -> Handle:
            result, frames = await self._decode(tasks.count, timeline, clip, model, survey)
            seconds = footage_s(timeline, clip)
            self._done_s += seconds
            self.run.progress.advance(seconds, frames)
            return result

        return await all_of(count(clip) for clip in clips if timeline.coverage(clip))

    async def _decode(
        self, function: Callable[..., Any], timeline: Timeline, span: Span, *handles: Handle
    ) -> tuple[Handle, int]:
        workers = await self.run.workers()
        options = self.run.job.options_for(self.scope.camera)
        task = workers.keep(self.rank, function, timeline.within(span), span, options, *handles)
        return await blaming(self.run, self.rank, timeline, span, task)

    def _clip_s(self, block: Span) -> float:
        """Whole blocks cost least. They are cut only if cores would otherwise stand idle."""
        if self.run.job.clip_seconds:
            return self.run.job.clip_seconds
        progress, cores = self.run.progress, self.run.cores
        share_s = (progress.planned_s - progress.done_s) / (2 * cores)
        if cores == 1 or share_s > 2 * BLOCK_S:
            return block.duration_s
        if len(self.timeline.keyframe_times(block)) < _KEYFRAMES_TO_SPLIT:
            return block.duration_s
        return max(_SHORTEST_CLIP_S, min(share_s + 1, block.duration_s / 2 + 1))

    def _commit(self, entries: Sequence[ModelEntry]) -> Commit:
        state, need = self.state, self.need
        stored = state.stored
        kept = state.kept_videos(need)
        if need is Need.NOTE and stored is not None:
            sources = state.sources_after(need, stored.ledger.reach)
            return Commit(stored.ledger.model_copy(update={"sources": sources}), stored.etag, kept)
        reach = exact_reach(self.timeline, state.hour)
        ledger = Ledger(
            format_version=FORMAT_VERSION,
            camera=self.scope.camera,
            hour=state.hour,
            clocked=self.models.record.clocked,
            fingerprint=self.scope.fingerprint,
            reach=reach,
            sources=state.sources_after(need, reach),
            models=tuple(entry.id for entry in entries),
            provisional=any(entry.provisional for entry in entries),
            lost={
                key: n for key, n in (stored.ledger.lost if stored else {}).items() if key in kept
            },
        )
        return Commit(ledger, stored.etag if stored else None, kept)
