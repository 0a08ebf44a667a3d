"""The files of the `counts/` table: one for each camera and UTC day."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crowdseg_dist.analytics.bins import offset_edges
from crowdseg_dist.analytics.columns import FORMAT_KEY, FORMAT_VERSION, counts_schema
from crowdseg_dist.analytics.extent import extent
from crowdseg_dist.analytics.kept import day_key
from crowdseg_dist.analytics.saving import parquet_bytes
from crowdseg_dist.analytics.tally import Question, tally
from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.intervals import HOUR_S, Interval
from crowdseg_dist.method.frames import HOUR_US, Integers, Span
from crowdseg_dist.regions import Regions
from crowdseg_dist.results.arrow_files import read_parquet
from crowdseg_dist.results.keys import HOURS_A_DAY
from crowdseg_dist.results.selection import ALL_TIME, CameraFiles
from crowdseg_dist.results.threads import read_each
from crowdseg_dist.storage import ABSENT, ConflictError, Entry, Store

_ATTEMPTS = 5
_ORDER = [
    ("name", "ascending", "at_start"),
    *((name, "ascending") for name in ("kind", "start", "offset_s")),
]


def write_days(
    camera: CameraFiles, interval: Interval, regions: Regions, stale: set[int], gaps: set[int]
) -> int:
    """Replace the bins of the stale hours, and give null bins to gaps that have none."""
    reach = None if camera.clocked else extent([camera], ALL_TIME)
    days, questions = [], []
    for day, group in groupby(sorted(stale | gaps), lambda hour: hour // HOURS_A_DAY):
        hours = list(group)
        stop_us = min((hours[-1] + 1) * HOUR_US, (reach or ALL_TIME).stop_us)
        days.append(day)
        edges_us = offset_edges(Span(hours[0] * HOUR_US, stop_us), interval)
        questions.append(Question(camera, edges_us, regions))

    def merge(new: pa.Table, old: pa.Table) -> pa.Table:
        replaced = stale | (gaps - set(_hours(old).tolist()))
        parts = old.filter(~_in_hours(old, replaced)), new.filter(_in_hours(new, replaced))
        return pa.concat_tables(parts).sort_by(_ORDER)

    return sum(
        _update(camera.store, day_key(camera.name, day), partial(merge, answer.counts)) is not None
        for day, answer in zip(days, tally(questions), strict=True)
    )


def remove_hours(store: Store, entry: Entry, hours: range, *, dry_run: bool) -> int:
    def without(old: pa.Table) -> pa.Table:
        hour = _hours(old)
        return old.filter((hour < hours.start) | (hour >= hours.stop))

    if dry_run:
        old = _read(store, entry)
        return len(old) - len(without(old))
    return -(_update(store, entry.key, without) or 0)


def read_days(store: Store, entries: Sequence[Entry], span: Span, timezone: str) -> pa.Table:
    tables = read_each(store, partial(_read, store), entries)
    table = pa.concat_tables([counts_schema().empty_table(), *tables])
    if span != ALL_TIME:
        start_us = table["start"].cast(pa.int64())
        table = table.filter(
            pc.and_(pc.greater_equal(start_us, span.start_us), pc.less(start_us, span.stop_us))
        )
    return table.sort_by([("camera", "ascending"), *_ORDER]).cast(counts_schema(timezone))


def _update(store: Store, key: str, change: Callable[[pa.Table], pa.Table]) -> int | None:
    """Change a file without undoing another writer. Returns the rows gained; None if no change."""
    for _ in range(_ATTEMPTS):
        entry = store.find(key)
        old = _read(store, entry) if entry else counts_schema().empty_table()
        new = change(old)
        try:
            if new.equals(old):
                return None
            if len(new):
                store.write(key, parquet_bytes(new), entry.etag if entry else ABSENT)
            else:
                store.delete(key)
        except ConflictError:
            continue
        return len(new) - len(old)
    raise ConflictError(f"{store.locate(key)} keeps being changed by another run")


def _read(store: Store, entry: Entry) -> pa.Table:
    def read(file: pq.ParquetFile) -> pa.Table:
        if int((file.schema_arrow.metadata or {}).get(FORMAT_KEY, 1)) > FORMAT_VERSION:
            where = store.locate(entry.key)
            raise CrowdsegError(f"{where} was written by a newer crowdseg: upgrade this one")
        return file.read(use_threads=False).cast(counts_schema())

    return read_parquet(store, entry, read)


def _hours(table: pa.Table) -> Integers:
    by_clock = table["start"].cast(pa.int64()).fill_null(0).to_numpy() // HOUR_US
    by_offset = table["offset_s"].fill_null(0).to_numpy() // HOUR_S
    hours: Integers = by_clock + by_offset.astype(np.int64)
    return hours


def _in_hours(table: pa.Table, hours: Collection[int]) -> np.ndarray:
    return np.isin(_hours(table), list(hours))
