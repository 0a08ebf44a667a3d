"""Which files of the frames table a question is about, found from their keys alone."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from crowdseg_dist.errors import CrowdsegError, UsageError
from crowdseg_dist.method.frames import HOUR_US, Span
from crowdseg_dist.moments import Moment, parse_age, parse_moment, to_us
from crowdseg_dist.results.keys import FRAMES_PREFIX, camera_key, hour_key
from crowdseg_dist.results.ledger import hour_files, read_ledger
from crowdseg_dist.results.records import CAMERAS_PREFIX, CameraRecord, read_record
from crowdseg_dist.results.threads import read_each
from crowdseg_dist.spelling import suggestion
from crowdseg_dist.storage import Entry, Location, MissingError, Store, open_store

if TYPE_CHECKING:
    import pyarrow.parquet as pq

Names = str | Iterable[str] | None

ALL_TIME = Span(0, 250 * 365 * 24 * HOUR_US)


@dataclass(frozen=True)
class CameraFiles:
    store: Store
    name: str
    clocked: bool
    hours: dict[int, Entry]  # in order
    record: CameraRecord | None = None  # None where frames/ was copied on its own

    def hours_in(self, span: Span) -> list[int]:
        wanted = hours_of(span)
        return [hour for hour in self.hours if hour in wanted]


def hours_of(span: Span) -> range:
    return range(span.start_us // HOUR_US, -(-span.stop_us // HOUR_US))


def open_output(output: Location | Store) -> Store:
    store = output if isinstance(output, Store) else open_store(output)
    store.check_readable()
    return store


def period(since: Moment | None, until: Moment | None, timezone: str) -> Span:
    """The time asked about. An age is widened to whole hours, as a run widens it."""
    start_us, stop_us = ALL_TIME.start_us, ALL_TIME.stop_us
    if since is not None:
        start_us = max(to_us(parse_moment(since, timezone)), 0)
        start_us -= start_us % HOUR_US if _is_age(since) else 0
    if until is not None:
        stop_us = to_us(parse_moment(until, timezone))
        stop_us += -stop_us % HOUR_US if _is_age(until) else 0
    if start_us >= stop_us:
        raise UsageError(f"since ({since}) must be before until ({until}), which is not included")
    return Span(start_us, stop_us)


def as_names(names: Names) -> list[str] | None:
    if names is None:
        return None
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def select(
    store: Store, cameras: Names = None, span: Span = ALL_TIME, margin_hours: int = 0
) -> list[CameraFiles]:
    """Cameras in order of name, each with its files in the span and the margin round it.

    Videos without a clock have no dates, so they are left out unless the span is all time.
    """
    names = as_names(cameras)
    hours = hours_of(span)
    hours = range(max(hours.start - margin_hours, 0), hours.stop + margin_hours)

    def find(keys: Iterable[str]) -> dict[str, CameraFiles]:
        found = read_each(store, lambda key: camera_files(store, key, hours), keys)
        return {camera.name: camera for camera in found if camera}

    known = find(map(camera_key, names or ()))
    if names is None or known.keys() != set(names):
        known = find(camera_keys(store))
        if not known:
            raise CrowdsegError(f"{store.uri} holds no results: name the OUTPUT of a run")
    for name in names or ():
        if name not in known:
            raise UsageError(f"there is no camera {name!r}: {suggestion(name, known)}")
    chosen = [known[name] for name in sorted(known if names is None else names)]
    if span == ALL_TIME:
        return chosen
    clockless = [camera.name for camera in chosen if not camera.clocked]
    if clockless and (names or len(clockless) == len(chosen)):
        raise UsageError(f"{clockless[0]!r} has no clock, so since and until cannot apply to it")
    return [camera for camera in chosen if camera.clocked]


def camera_keys(store: Store) -> list[str]:
    """Of every camera that has frames, or had until they were purged."""
    folders = store.folders(FRAMES_PREFIX)
    records = (entry.key for entry in store.list(CAMERAS_PREFIX))
    keys = {folder.removeprefix(f"{FRAMES_PREFIX}cam=")[:-1] for folder in folders}
    keys |= {key.removeprefix(CAMERAS_PREFIX)[:-5] for key in records if key.endswith(".json")}
    return sorted(keys)


def camera_files(store: Store, key: str, hours: range) -> CameraFiles | None:
    folder = f"{FRAMES_PREFIX}cam={key}/"
    ends = [hour_key("", hour).split("/", 2)[2] for hour in (hours[0], hours[-1])]
    listed = hour_files(store, folder + os.path.commonprefix(ends))  # noqa: RUF071
    files = {hour: entry for hour, entry in listed.items() if hour in hours}
    if record := read_record(store, f"{CAMERAS_PREFIX}{key}.json"):
        return CameraFiles(store, record.camera, record.clocked, files, record)
    examples = files or hour_files(store, folder)
    if not examples:
        return None
    return CameraFiles(store, *_identify(store, [*examples.values()][len(examples) // 2]), files)


def _identify(store: Store, entry: Entry) -> tuple[str, bool]:
    """A camera's name and whether it has a clock, from one of its files."""
    from crowdseg_dist.results.arrow_files import read_parquet

    def first_row(file: "pq.ParquetFile") -> tuple[str, bool]:
        for rows in file.iter_batches(1, columns=["camera", "time"], use_threads=False):
            return rows["camera"][0].as_py(), rows["time"].null_count == 0
        if (stored := read_ledger(store, entry)) is None:
            raise MissingError(f"{store.locate(entry.key)} was removed while it was being read")
        return stored.ledger.camera, stored.ledger.clocked

    return read_parquet(store, entry, first_row)


def _is_age(moment: Moment) -> bool:
    return isinstance(moment, timedelta) or (isinstance(moment, str) and bool(parse_age(moment)))
