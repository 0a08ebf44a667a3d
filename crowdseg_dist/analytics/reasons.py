"""Why a bin has no count."""

from bisect import bisect_right

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crowdseg_dist.method.frames import HOUR_US, Integers, Span
from crowdseg_dist.results.documents import DamagedResultError
from crowdseg_dist.results.ledger import Source, hour_span, read_ledger
from crowdseg_dist.results.selection import ALL_TIME, CameraFiles
from crowdseg_dist.results.threads import read_each

OK = "ok"
NO_FOOTAGE = "no footage"
FAILED = "failed"
PURGED = "purged"


def bin_statuses(
    camera: CameraFiles, edges_us: Integers, is_unknown: NDArray[np.bool_], troubles: pa.Table
) -> pa.Array:
    """`ok`, or else the status that most of the bin's frames have, or else why it has none."""
    statuses = np.full(len(is_unknown), NO_FOOTAGE, dtype=object)

    def bins_in(span: Span) -> slice:
        first = max(int(np.searchsorted(edges_us, span.start_us, "right")) - 1, 0)
        return slice(first, np.searchsorted(edges_us, span.stop_us))

    is_empty = is_unknown.copy()
    is_empty[troubles["bin"].to_numpy()] = False
    hours = [
        hour
        for hour in camera.hours_in(Span(int(edges_us[0]), int(edges_us[-1])))
        if is_empty[bins_in(hour_span(hour))].any()
    ]
    for spans in read_each(camera.store, lambda hour: _failed_spans(camera, hour), hours):
        for span in spans:
            statuses[bins_in(span)] = FAILED
    for purge in camera.record.purges if camera.record else ():
        stop_us = min(purge.stop_hour * HOUR_US, ALL_TIME.stop_us)
        statuses[bins_in(Span(max(purge.start_hour, 0) * HOUR_US, stop_us))] = PURGED

    longest = (
        troubles.group_by(["bin", "status"])
        .aggregate([("seconds", "sum")])
        .sort_by([("seconds_sum", "descending"), ("status", "ascending")])
        .group_by("bin", use_threads=False)
        .aggregate([("status", "first")])
    )
    statuses[longest["bin"].to_numpy()] = longest["status_first"].to_numpy()
    statuses[~is_unknown] = OK
    return pa.array(statuses, pa.string())


def _sources(camera: CameraFiles, hour: int) -> tuple[Source, ...]:
    """An hour's videos. Frames that another tool rewrote have lost the list, but still count."""
    try:
        stored = read_ledger(camera.store, camera.hours[hour])
    except DamagedResultError:
        return ()
    return stored.ledger.sources if stored else ()


def _failed_spans(camera: CameraFiles, hour: int) -> list[Span]:
    """A bad video's length is unknown, so it is taken to last until the next one starts."""
    sources, whole = _sources(camera, hour), hour_span(hour)
    starts_us = sorted(source.start_us for source in sources)
    spans = []
    for source in sources:
        if source.error or source.damage:
            later_us = starts_us[bisect_right(starts_us, source.start_us) :]
            spans.append(Span(source.start_us, min([*later_us[:1], whole.stop_us])))
    return spans
