"""Occupancy, crossings and dwell in bins of time, from the frames table alone."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import pyarrow as pa

from crowdseg_dist.analytics.bins import clock_edges, offset_edges
from crowdseg_dist.analytics.columns import counts_schema
from crowdseg_dist.analytics.extent import extent
from crowdseg_dist.analytics.tally import LOOK_BACK_HOURS, Question, tally
from crowdseg_dist.errors import UsageError
from crowdseg_dist.intervals import Interval
from crowdseg_dist.method.frames import Integers, Span
from crowdseg_dist.moments import Moment, from_us, time_zone
from crowdseg_dist.regions import Regions
from crowdseg_dist.results.selection import (
    ALL_TIME,
    CameraFiles,
    Names,
    open_output,
    period,
    select,
)
from crowdseg_dist.spelling import suggestion
from crowdseg_dist.storage import Location

MAX_ROWS = 20_000_000

logger = logging.getLogger(__name__)


def counts(
    output: Location,
    every: str = "15min",
    *,
    cameras: Names = None,
    since: Moment | None = None,
    until: Moment | None = None,
    timezone: str = "UTC",
    regions: Mapping[str, Regions] | None = None,
) -> pa.Table:
    """A row for each bin of each camera's whole view, and of each of its zones and lines.

    Bins follow the wall clock of `timezone`, in which `since` and `until` are read too; `until` is
    not included. A bin with no usable footage is null, and its `status` says why. `regions` gives
    zones and lines by camera, and may be the `cameras` of a job's settings.
    """
    interval = Interval.parse(every)
    scope = Scope.of(output, cameras, since, until, timezone, regions or {})
    scope.refuse_more_than(MAX_ROWS, interval)
    edges = cache(scope.edges)  # the cameras with a clock share theirs
    questions = [
        Question(
            camera,
            edges(span, interval, clocked=camera.clocked),
            scope.regions.get(camera.name, Regions()),
        )
        for camera, span in scope.spans
    ]
    tables = (answer.counts for answer in tally(questions, scope.timezone))
    return pa.concat_tables([counts_schema(scope.timezone).empty_table(), *tables])


@dataclass(frozen=True)
class Scope:
    """The cameras and the time that are asked about."""

    spans: Sequence[tuple[CameraFiles, Span]]
    regions: Mapping[str, Regions]
    asked: Span
    covered: Span | None  # of the cameras with a clock: as asked, or else as far as frames reach
    timezone: str

    @classmethod
    def of(
        cls,
        output: Location,
        cameras: Names,
        since: Moment | None,
        until: Moment | None,
        timezone: str,
        regions: Mapping[str, Regions],
    ) -> "Scope":
        timezone = time_zone(timezone).key
        regions = {
            name: places
            for name, given in regions.items()
            if (places := Regions.model_validate(given)).zones or places.lines
        }
        store, asked = open_output(output), period(since, until, timezone)
        chosen = select(store, cameras, asked, LOOK_BACK_HOURS if regions else 0)
        if regions.keys() - {camera.name for camera in chosen}:
            _check_spelling(regions, select(store) if cameras or asked != ALL_TIME else chosen)
        covered = extent([camera for camera in chosen if camera.clocked], asked)
        spans = [
            (camera, span)
            for camera in chosen
            if (span := covered if camera.clocked else extent([camera], ALL_TIME))
        ]
        return cls(spans, regions, asked, covered, timezone)

    def places(self, camera: CameraFiles) -> int:
        regions = self.regions.get(camera.name, Regions())
        return 1 + len(regions.zones) + len(regions.lines)

    def refuse_more_than(self, most_rows: int, interval: Interval) -> None:
        seconds = sum(self.places(camera) * span.duration_s for camera, span in self.spans)
        if (rows := seconds / interval.seconds) > most_rows:
            dates = ""
            if self.covered:
                ends = from_us(self.covered.start_us), from_us(self.covered.stop_us)
                dates = " from {:%Y-%m-%d} to {:%Y-%m-%d}".format(*ends)
            raise UsageError(
                f"that would be {rows:,.0f} bins{dates}, over the limit of {most_rows:,}: "
                "choose a longer interval, fewer cameras or fewer days"
            )

    def edges(self, span: Span, interval: Interval, *, clocked: bool) -> Integers:
        """Of whole bins, but where `since` or `until` falls inside one."""
        if not clocked:
            return offset_edges(span, interval)
        edges = clock_edges(span, interval, time_zone(self.timezone))
        return edges.clip(self.asked.start_us or None, self.asked.stop_us)


def _check_spelling(regions: Mapping[str, Regions], cameras: Sequence[CameraFiles]) -> None:
    known = {camera.name for camera in cameras}
    for name in sorted(regions.keys() - known):
        problem = f"there are zones or lines for {name!r}, but no camera of that name has results"
        if candidates := known - regions.keys():
            raise UsageError(f"{problem}: {suggestion(name, candidates)}")
        logger.warning(problem)  # a camera that is yet to record: it can be no other's misspelling
