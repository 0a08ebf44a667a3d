"""`status`: what an output holds, which videos failed, and how the latest runs went."""

from collections import Counter
from datetime import datetime
from functools import partial
from itertools import islice

from pydantic import BaseModel

from crowdseg_dist.moments import HOUR_US, Moment, from_us
from crowdseg_dist.results.ledger import read_ledger
from crowdseg_dist.results.records import ModelEntry
from crowdseg_dist.results.runs import Failure, RunSummary, read_summaries
from crowdseg_dist.results.selection import (
    CameraFiles,
    Names,
    camera_keys,
    open_output,
    period,
    select,
)
from crowdseg_dist.results.threads import read_each
from crowdseg_dist.storage import Location

RUNS_SHOWN = 10


class CameraStatus(BaseModel, frozen=True):
    camera: str
    start: datetime | None  # of its first hour with rows; None without a clock
    stop: datetime | None
    hours: int  # with rows
    empty_hours: int  # between the first and the last: no footage, or purged
    frames: int
    observed_s: float
    statuses: dict[str, int]  # frames by status
    provisional_hours: int
    models: tuple[ModelEntry, ...]
    purged: tuple[tuple[datetime | None, datetime | None], ...]  # None is no bound


class Status(BaseModel, frozen=True):
    output: str
    runs: tuple[RunSummary, ...]  # the latest, newest first
    cameras: tuple[CameraStatus, ...]
    failures: tuple[Failure, ...]


def status(
    output: Location,
    *,
    cameras: Names = None,
    since: Moment | None = None,
    until: Moment | None = None,
    timezone: str = "UTC",
) -> Status:
    """Read the footers of the chosen hours, and no rows."""
    store = open_output(output)
    runs = tuple(islice(read_summaries(store), RUNS_SHOWN))
    span = period(since, until, timezone)
    chosen = select(store, cameras, span) if camera_keys(store) or not runs else []
    failures: dict[tuple[str, str], Failure] = {}
    described = tuple(_describe(camera, failures) for camera in chosen)
    # No ledger has the failures that were no fault of a video.
    latest = {run.scope: run for run in reversed(runs) if run.state != "running"}
    names = {camera.name for camera in chosen}
    for failure in (failure for run in latest.values() for failure in run.failures):
        if not failure.remembered and (cameras is None or failure.camera in names):
            failures.setdefault((failure.camera, failure.video), failure)
    in_order = tuple(failures[key] for key in sorted(failures))
    return Status(output=store.uri, runs=runs, cameras=described, failures=in_order)


def _describe(camera: CameraFiles, failures: dict[tuple[str, str], Failure]) -> CameraStatus:
    hours = []
    statuses: Counter[str] = Counter()
    observed_s, provisional = 0.0, 0
    store, record = camera.store, camera.record
    for stored in filter(
        None, read_each(store, partial(read_ledger, store), camera.hours.values())
    ):
        ledger = stored.ledger
        hours += [ledger.hour] if ledger.rows else []
        statuses.update(ledger.statuses)
        observed_s += ledger.observed_s
        provisional += ledger.provisional
        for source in ledger.sources:
            if cause := source.error or source.damage:
                failures[camera.name, source.video] = Failure(
                    camera.name, source.video, cause, True
                )

    def moment(hour: int) -> datetime | None:
        return from_us(hour * HOUR_US) if camera.clocked and hour else None

    return CameraStatus(
        camera=camera.name,
        start=moment(hours[0]) if hours else None,
        stop=moment(hours[-1] + 1) if hours else None,
        hours=len(hours),
        empty_hours=hours[-1] + 1 - hours[0] - len(hours) if hours else 0,
        frames=statuses.total(),
        observed_s=round(observed_s, 3),
        statuses=dict(statuses),
        provisional_hours=provisional,
        models=record.models if record else (),
        purged=tuple(
            (moment(purge.start_hour), moment(purge.stop_hour))
            for purge in (record.purges if record else ())
        ),
    )
