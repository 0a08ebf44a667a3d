"""An hour's rows: made from arrays, and merged with rows that outlived their videos."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowdseg_dist.method.frames import SECOND_US, Integers
from crowdseg_dist.results.keys import TRACKS_AN_HOUR
from crowdseg_dist.results.ledger import Ledger
from crowdseg_dist.results.schema import FRAMES, PERSON

if TYPE_CHECKING:
    from crowdseg_dist.method.stitch import People
    from crowdseg_dist.video.log import FrameLog

_ROUNDING_US = 1000  # of timestamps, where one video ends and the next begins


def make_rows(
    ledger: Ledger,
    log: "FrameLog",
    people: "People",
    models: Sequence[tuple[int, str]],
    first_track: int,
) -> pa.Table:
    """One row for each frame of the log. `models` gives the time from which each id applies."""
    status = pa.array(people.status, pa.string())
    countable = pc.equal(status, "ok").to_numpy(zero_copy_only=False)
    persons = pa.StructArray.from_arrays(
        [
            *np.asarray(people.boxes, np.float32).reshape(-1, 4).T,
            np.asarray(people.scores, np.float32),
            pa.array(people.tracks + first_track, pa.int64(), mask=people.tracks < 0),
        ],
        fields=list(PERSON),
    )
    starts_us, model_ids = zip(*models, strict=True)
    model = np.maximum(np.searchsorted(starts_us, log.time_us, "right") - 1, 0)
    columns = {
        "camera": pa.repeat(ledger.camera, len(log)),
        "video": pa.array(log.videos, pa.string()).take(log.video),
        "frame": log.frame,
        "offset_s": log.offset_us / SECOND_US,
        "time": log.time_us if ledger.clocked else pa.nulls(len(log)),
        "duration_s": log.duration_us / SECOND_US,
        "status": status,
        "count": pa.array(np.diff(people.offsets), pa.int32(), mask=~countable),
        "people": pa.ListArray.from_arrays(pa.array(people.offsets, pa.int32()), persons),
        "frame_width": log.width,
        "frame_height": log.height,
        "model_id": pa.array(model_ids, pa.string()).take(model),
    }
    return pa.table(columns, schema=FRAMES)


def rows_of(rows: pa.Table, videos: Collection[str]) -> pa.Table:
    return rows.filter(_from_videos(rows, videos))


def first_free_track(kept: pa.Table, hour: int) -> int:
    highest = pc.max(pc.struct_field(pc.list_flatten(kept["people"]), "track_id")).as_py()
    return hour * TRACKS_AN_HOUR if highest is None else int(highest) + 1


def merge_rows(kept: pa.Table, new: pa.Table, kept_videos: Collection[str]) -> pa.Table:
    """Both in time order, without the new rows for videos and moments that `kept` already has."""
    if not kept_videos:
        return new
    new = new.filter(pc.invert(_from_videos(new, kept_videos)))
    if len(kept):
        starts_us, times_us = _times_us(kept), _times_us(new)
        stops_us = starts_us + (kept["duration_s"].to_numpy() * SECOND_US).round()
        before = np.searchsorted(starts_us, times_us, "right") - 1
        new = new.filter((before < 0) | (times_us >= stops_us[before] - _ROUNDING_US))
    rows = pa.concat_tables([kept, new])
    return rows.take(np.argsort(_times_us(rows), kind="stable"))


def _from_videos(rows: pa.Table, videos: Collection[str]) -> pa.ChunkedArray:
    return pc.is_in(rows["video"], pa.array(list(videos), pa.string()))


def _times_us(rows: pa.Table) -> Integers:
    if rows["time"].null_count:
        return np.asarray((rows["offset_s"].to_numpy() * SECOND_US).round(), np.int64)
    return np.asarray(rows["time"].cast(pa.int64()).to_numpy(), np.int64)
