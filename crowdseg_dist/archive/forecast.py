"""`plan`: what a run would do, with nothing written and no Ray."""

import heapq
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from crowdseg_dist.archive.cameras import Camera, cameras, read_given_models
from crowdseg_dist.archive.estimates import CALIBRATION_S, Estimator
from crowdseg_dist.archive.listing import Listing, list_archive
from crowdseg_dist.archive.origins import Origins
from crowdseg_dist.archive.planning import Outlook, Planner, as_listed
from crowdseg_dist.archive.verdicts import HourState, Need
from crowdseg_dist.archive.windows import choose_window, window_moments
from crowdseg_dist.method.frames import SECOND_US, Span
from crowdseg_dist.moments import from_us
from crowdseg_dist.results.ledger import Source, hour_span
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import Store, open_store
from crowdseg_dist.video.index import longest_step_us

_GAPS_SHOWN = 5
_BYTES_A_REQUEST = 8 << 20


class Gap(BaseModel, frozen=True):
    start: datetime
    stop: datetime


class Work(BaseModel, frozen=True):
    videos: int = 0
    bad_videos: int = 0
    hours: int = 0  # with footage
    hours_to_count: int = 0
    hours_with_other_settings: int = 0
    gaps: int = 0
    gap_s: float = 0.0
    footage_to_count_s: float = 0.0
    bytes_to_read: int = 0
    requests: int = 0  # this and the cost in time are rough
    core_hours: float = 0.0


class CameraPlan(Work, frozen=True):
    camera: str
    start: datetime | None  # None without a clock
    stop: datetime | None
    longest_gaps: tuple[Gap, ...]


class Plan(BaseModel, frozen=True):
    source: str
    output: str
    since: datetime | None
    until: datetime | None
    exact: bool  # whether the new videos' lengths were measured, rather than estimated
    total: Work
    cameras: tuple[CameraPlan, ...]
    unmatched: int  # videos whose key gives no camera and time
    skipped: dict[str, Any]  # those by cause, with examples, and the files that are not videos
    notes: tuple[str, ...]


def plan(job: Job) -> Plan:
    """Cameras, hours, gaps, the work that is left and its cost. Refuses what `run` would refuse."""
    output = open_store(job.output)
    with list_archive(job, choose_window(job, output, datetime.now(UTC))) as listing:
        return plan_listing(job, listing, output)


def plan_listing(job: Job, listing: Listing, output: Store) -> Plan:
    estimator = Estimator(listing)
    found = cameras(job, listing, Origins(job, listing, output), output, read_given_models(job))
    plans = tuple(_CameraSurvey(camera, estimator).plan() for camera in found)
    total = {name: sum(getattr(each, name) for each in plans) for name in Work.model_fields}
    since, until = window_moments(listing.window)
    return Plan(
        source=listing.store.uri,
        output=output.uri,
        since=since,
        until=until,
        exact=estimator.exact or not total["hours_to_count"],
        total=Work(**total),
        cameras=plans,
        unmatched=listing.skipped.unmatched,
        skipped=listing.skipped.as_json(),
        notes=tuple(listing.skipped.lines()),
    )


class _CameraSurvey:
    def __init__(self, camera: Camera, estimator: Estimator) -> None:
        self._camera, self._estimator = camera, estimator
        self._sums: Counter[str] = Counter()
        self._gap_s = self._footage_s = self._core_s = 0.0
        self._longest: list[tuple[int, int, int]] = []
        self._first_us: int | None = None
        self._latest: Source | None = None

    def plan(self) -> CameraPlan:
        camera = self._camera
        name = camera.record.camera
        carried: list[Source] = []
        for batch in camera.batches:
            planner = Planner(camera.scope, batch, carried)
            outlook = None
            while outlook is None:
                if unknown := planner.unknown():
                    self._estimator.teach(planner, name, unknown)
                outlook = planner.outlook()
            listed = (planner.current.get(video.entry.key) for video in batch.videos)
            self._add_footage([source for source in listed if source])
            self._add_work(outlook)
            carried = planner.carried()
        calibrated = any(not model.provisional for model in camera.record.models)
        if self._footage_s and not (calibrated or camera.given_model):
            self._core_s += CALIBRATION_S
        dated = camera.record.clocked and self._latest
        return CameraPlan(
            camera=name,
            start=from_us(self._first_us or 0) if dated else None,
            stop=from_us(dated.stop_us) if dated else None,
            longest_gaps=tuple(
                Gap(start=from_us(start_us), stop=from_us(stop_us))
                for _, start_us, stop_us in sorted(self._longest, reverse=True)
            ),
            gap_s=round(self._gap_s, 3),
            footage_to_count_s=round(self._footage_s, 3),
            core_hours=round(self._core_s / 3600, 6),
            **self._sums,
        )

    def _add_footage(self, sources: Sequence[Source]) -> None:
        open_hours = self._camera.scope.open_hours
        for source in sorted(sources, key=lambda source: source.start_us):
            if not open_hours.meet(source.start_us, source.last_us):
                continue
            self._sums["videos"] += 1
            latest = self._latest
            if source.error:
                self._sums["bad_videos"] += 1
                continue
            if latest is None:
                self._first_us = source.start_us
            elif source.start_us - latest.last_us > longest_step_us(latest.period_us):
                self._add_gap(latest.stop_us, source.start_us)
            if latest is None or source.last_us > latest.last_us:
                self._latest = source

    def _add_gap(self, start_us: int, stop_us: int) -> None:
        if self._camera.scope.open_hours.hold(start_us, stop_us):  # a purge is no gap
            self._sums["gaps"] += 1
            self._gap_s += (stop_us - start_us) / SECOND_US
            gap = (stop_us - start_us, start_us, stop_us)
            self._longest = heapq.nlargest(_GAPS_SHOWN, [*self._longest, gap])

    def _add_work(self, outlook: Outlook) -> None:
        self._sums.update(
            hours=outlook.with_footage, hours_with_other_settings=outlook.other_settings
        )
        for state in (state for state, need in outlook.work if need is Need.COUNT):
            self._sums["hours_to_count"] += 1
            if sources := [source for source in state.nearby.inside if source.error is None]:
                self._add_cost(state, sources)

    def _add_cost(self, state: HourState, sources: Sequence[Source]) -> None:
        hour = hour_span(state.hour)
        covered_us = size = 0
        until_us = hour.start_us
        for source in sources:
            part = Span(max(source.start_us, until_us), min(source.stop_us, hour.stop_us))
            length_us = max(0, part.stop_us - part.start_us)
            covered_us, until_us = covered_us + length_us, max(until_us, part.stop_us)
            size += source.size * length_us // (source.stop_us - source.start_us)
        scope = self._camera.scope
        sample = self._estimator.sample(scope.camera, [as_listed(sources[len(sources) // 2])])
        self._footage_s += covered_us / SECOND_US
        self._core_s += sample.core_s(covered_us / SECOND_US, scope.job.fps)
        requests = 3 * len(sources) + size // _BYTES_A_REQUEST + 1
        self._sums.update(bytes_to_read=size, requests=requests)
