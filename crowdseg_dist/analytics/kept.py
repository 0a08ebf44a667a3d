"""The `counts/` table, which runs keep up to date and which outlives a purge of the frames.

Its bins divide an hour, so each comes from one file of frames, and is replaced only while that file
exists. An index of ETags says which are stale. It is disposable, and with nothing stale no Arrow is
loaded.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from itertools import pairwise
from typing import TYPE_CHECKING

from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.intervals import CountsSettings, Interval
from crowdseg_dist.moments import EPOCH, Moment, time_zone
from crowdseg_dist.regions import Regions
from crowdseg_dist.results.documents import DamagedResultError, Document
from crowdseg_dist.results.keys import FRAMES_PREFIX, HOURS_A_DAY, camera_key, day_prefix
from crowdseg_dist.results.selection import (
    ALL_TIME,
    CameraFiles,
    Names,
    as_names,
    camera_files,
    camera_keys,
    hours_of,
    open_output,
    period,
    select,
)
from crowdseg_dist.results.threads import read_each
from crowdseg_dist.storage import Entry, Location, MissingError, Store

if TYPE_CHECKING:
    import pyarrow as pa

COUNTS_PREFIX = "counts/"
_INDEX_PREFIX = "counts-index/"
_DAY_KEY = re.compile(r"counts/cam=[^/]+/date=(\d{4}-\d\d-\d\d)/day\.parquet")
# A retired camera, or one recording from a clock reset to 1970, must not mean years of null bins.
_LONGEST_GAP_HOURS = 90 * HOURS_A_DAY
_GAP = ""


class _Index(Document):
    fingerprint: str
    etags: dict[int, str]  # by hour: of the frames that its bins came from, or _GAP


def refresh_counts(
    output: Location | Store,
    settings: CountsSettings,
    regions: Mapping[str, Regions],
    *,
    source: str | None = None,
) -> int:
    """Bring `counts/` up to date with the frames, and return the number of files written.

    With `source`, cameras that were counted from another source are left to their own job.
    """
    store = open_output(output)
    found = read_each(
        store, lambda key: camera_files(store, key, hours_of(ALL_TIME)), camera_keys(store)
    )
    cameras = [
        camera
        for camera in found
        if camera and (not source or not camera.record or camera.record.origin.source == source)
    ]
    latest = max((max(c.hours, default=0) for c in cameras if c.clocked), default=0)
    interval = Interval.parse(settings.every)
    return sum(
        _refresh(camera, interval, regions.get(camera.name, Regions()), latest)
        for camera in cameras
    )


def read_counts(
    output: Location,
    *,
    cameras: Names = None,
    since: Moment | None = None,
    until: Moment | None = None,
    timezone: str = "UTC",
) -> "pa.Table":
    """The kept bins that start in the period, with the columns of `counts`."""
    from crowdseg_dist.analytics.kept_days import read_days

    store, span, names = open_output(output), period(since, until, timezone), as_names(cameras)
    if next(store.children(COUNTS_PREFIX), None) is None:
        raise CrowdsegError(f"{store.uri} keeps no counts: add [counts] to the job, and run it")
    if names:
        select(store, names)
    days = sorted(_days(store, names, hours_of(span)))
    return read_days(store, days, span, time_zone(timezone).key)


def purge_counts(store: Store, cameras: Names, hours: range, *, dry_run: bool = False) -> int:
    """Remove the kept bins of these UTC hours, and return the number of rows."""
    from crowdseg_dist.analytics.kept_days import remove_hours

    days = list(_days(store, as_names(cameras), hours))
    return sum(remove_hours(store, entry, hours, dry_run=dry_run) for entry in days)


def day_key(camera: str, day: int) -> str:
    return f"{COUNTS_PREFIX}{day_prefix(camera, day).removeprefix(FRAMES_PREFIX)}day.parquet"


def _refresh(camera: CameraFiles, interval: Interval, regions: Regions, latest_hour: int) -> int:
    store, index_key = camera.store, f"{_INDEX_PREFIX}{camera_key(camera.name)}.json"
    places = Regions(zones=regions.zones, lines=regions.lines)
    fingerprint = hashlib.sha256(f"{interval}{places.model_dump_json()}".encode()).hexdigest()
    known: dict[int, str] = {}
    with suppress(MissingError, DamagedResultError):
        index = _Index.parse(store.read(index_key), store.locate(index_key))
        known = index.etags if index.fingerprint == fingerprint else {}

    etags = {
        hour: entry.etag
        for hour, entry in camera.hours.items()
        if not (camera.record and camera.record.is_purged(hour))
    }
    stale = {hour for hour, etag in etags.items() if known.get(hour) != etag}
    if places.zones or places.lines:  # people carry on from one hour into the next
        stale |= {hour + step for hour in stale for step in (-1, 1)} & etags.keys()
    last_hour = latest_hour if camera.clocked else max(etags, default=0)
    gaps = {
        hour
        for before, after in pairwise([*etags, last_hour + 1])
        for hour in range(before + 1, min(after, before + _LONGEST_GAP_HOURS))
        if hour not in known
    }
    if not stale and not gaps:
        return 0

    from crowdseg_dist.analytics.kept_days import write_days

    written = write_days(camera, interval, places, stale, gaps)
    index = _Index(fingerprint=fingerprint, etags=known | dict.fromkeys(gaps, _GAP) | etags)
    store.write(index_key, index.model_dump_json().encode())
    return written


def _days(store: Store, cameras: list[str] | None, hours: range) -> Iterator[Entry]:
    folders = [""] if cameras is None else [f"cam={camera_key(name)}/" for name in cameras]
    for folder in folders:
        for entry in store.list(COUNTS_PREFIX + folder):
            if match := _DAY_KEY.fullmatch(entry.key):
                day = (date.fromisoformat(match[1]) - EPOCH.date()).days
                if hours.start < (day + 1) * HOURS_A_DAY and day * HOURS_A_DAY < hours.stop:
                    yield entry
