"""`purge`: remove results by camera and time, for good."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from crowdseg_dist.archive.batches import ALL_HOURS
from crowdseg_dist.archive.reach import home_hour
from crowdseg_dist.errors import CrowdsegError, UsageError
from crowdseg_dist.method.frames import Span
from crowdseg_dist.moments import HOUR_US, Moment, from_us, parse_age, parse_moment, to_us
from crowdseg_dist.results.documents import DamagedResultError
from crowdseg_dist.results.keys import camera_key
from crowdseg_dist.results.ledger import Source, read_ledger
from crowdseg_dist.results.records import CameraRecord, Purge, record_key, update_camera
from crowdseg_dist.results.selection import (
    ALL_TIME,
    CameraFiles,
    Names,
    camera_files,
    hours_of,
    open_output,
    select,
)
from crowdseg_dist.results.threads import read_each
from crowdseg_dist.storage import Location

_EDGE_VIDEOS = 50


@dataclass(frozen=True)
class PurgedCamera:
    camera: str
    hours: int
    bytes: int
    start: datetime | None  # None without a clock, or without any hour
    stop: datetime | None
    counts_rows: int


def purge(
    output: Location,
    *,
    cameras: Names = None,
    since: Moment | None = None,
    until: Moment | None = None,
    timezone: str = "UTC",
    counts: bool = False,
    forget: bool = False,
    dry_run: bool = False,
) -> list[PurgedCamera]:
    """Remove the frames of whole UTC hours, and keep later runs from counting them again.

    `counts` removes those hours from the kept counts table too. With `forget`, later runs do
    count them again, under any settings. With `dry_run`, only say what would go.
    """
    from crowdseg_dist.analytics.kept import purge_counts

    store = open_output(output)
    span = _whole_hours(since, until, timezone)
    hours = hours_of(span)
    chosen = select(store, cameras, span)
    if not (forget or dry_run) and (stray := [each for each in chosen if each.record is None]):
        raise CrowdsegError(
            f"{store.locate(record_key(stray[0].name))} is missing, so later runs could not be "
            "told of this purge: restore it, or add --forget"
        )
    done = []
    for camera in chosen:
        if not dry_run:
            camera = _remove(camera, hours, forget=forget)
        rows = purge_counts(store, camera.name, hours, dry_run=dry_run) if counts else 0
        dated = [*camera.hours] if camera.clocked else []
        start, stop = (None, None)
        if dated:
            start, stop = from_us(dated[0] * HOUR_US), from_us((dated[-1] + 1) * HOUR_US)
        size = sum(entry.size for entry in camera.hours.values())
        done.append(PurgedCamera(camera.name, len(camera.hours), size, start, stop, rows))
    return done


def _remove(camera: CameraFiles, hours: range, *, forget: bool) -> CameraFiles:
    """The mark comes first, then a new listing, so that a run in progress leaves nothing behind."""
    store, record = camera.store, camera.record
    if record is not None and not forget:
        update_camera(store, record, partial(_marked, _mark(camera, hours), _edge_videos(camera)))
        camera = camera_files(store, camera_key(camera.name), hours) or camera
    for _ in read_each(store, store.delete, [entry.key for entry in camera.hours.values()]):
        pass
    if record is not None and forget:
        if hours == hours_of(ALL_TIME):
            store.delete(record_key(camera.name))
        else:
            update_camera(store, record, partial(_unmarked, hours))
    return camera


def _mark(camera: CameraFiles, hours: range) -> Purge:
    """Footage that is recorded after the purge is still counted."""
    if not camera.clocked:
        return Purge(ALL_HOURS.start, ALL_HOURS.stop)
    stop = max(camera.hours, default=hours.start - 1) + 1
    if hours.stop != hours_of(ALL_TIME).stop:
        stop = max(stop, min(hours.stop, to_us(datetime.now(UTC)) // HOUR_US))
    return Purge(hours.start, stop)


def _edge_videos(camera: CameraFiles) -> list[Source]:
    """Those at each end of the purge, which runs would otherwise open to learn their length."""
    entries = [*camera.hours.values()]
    found: list[Source] = []
    for entry, edge in zip(
        entries[:1] + entries[-1:], (slice(_EDGE_VIDEOS), slice(-_EDGE_VIDEOS, None)), strict=False
    ):
        try:
            stored = read_ledger(camera.store, entry)
        except DamagedResultError:
            continue
        found += stored.ledger.sources[edge] if stored and camera.clocked else ()
    return found


def _marked(mark: Purge, edges: list[Source], record: CameraRecord) -> CameraRecord:
    record = record.model_copy(update={"purges": tuple(_merged([*record.purges, mark]))})
    return record.with_outside(
        s for s in edges if record.is_purged(home_hour(s.named_us, s.names_end))
    )


def _unmarked(hours: range, record: CameraRecord) -> CameraRecord:
    before = (Purge(p.start_hour, min(p.stop_hour, hours.start)) for p in record.purges)
    after = (Purge(max(p.start_hour, hours.stop), p.stop_hour) for p in record.purges)
    return record.model_copy(update={"purges": tuple(_merged([*before, *after]))})


def _merged(purges: Iterable[Purge]) -> Iterator[Purge]:
    current = None
    for each in sorted(purges, key=lambda each: each.start_hour):
        if each.start_hour >= each.stop_hour:
            continue
        if current is not None and each.start_hour <= current.stop_hour:
            current = Purge(current.start_hour, max(current.stop_hour, each.stop_hour))
            continue
        if current is not None:
            yield current
        current = each
    if current is not None:
        yield current


def _whole_hours(since: Moment | None, until: Moment | None, timezone: str) -> Span:
    """Never more than was asked for: an age is narrowed, and a time must be on the hour."""
    bounds = [ALL_TIME.start_us, ALL_TIME.stop_us]
    for side, moment in enumerate((since, until)):
        if moment is None:
            continue
        time_us = to_us(parse_moment(moment, timezone))
        below_us, above_us = time_us - time_us % HOUR_US, time_us + -time_us % HOUR_US
        is_age = isinstance(moment, timedelta) or parse_age(str(moment)) is not None
        if below_us != above_us and not is_age:
            raise UsageError(
                f"results are removed by whole UTC hours, and {moment} is inside one: use "
                f"{from_us(below_us):%Y-%m-%dT%H:%MZ} or {from_us(above_us):%Y-%m-%dT%H:%MZ}"
            )
        bounds[side] = (above_us, below_us)[side]
    if bounds[0] >= bounds[1]:
        raise UsageError(f"no whole hour lies between since ({since}) and until ({until})")
    return Span(*bounds)
