"""Writing one hour's file, on condition that nobody else has since it was planned."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crowdseg_dist.results.keys import hour_key
from crowdseg_dist.results.ledger import LEDGER_KEY, Ledger
from crowdseg_dist.results.records import read_camera
from crowdseg_dist.results.rows import first_free_track, merge_rows, rows_of
from crowdseg_dist.results.schema import FRAMES
from crowdseg_dist.storage import ABSENT, ChangedError, ConflictError, MissingError, Store


@dataclass(frozen=True)
class Commit:
    ledger: Ledger  # all but what follows from the rows
    replaces: str | None  # the ETag of the file that the plan was made against
    kept_videos: frozenset[str]  # whose rows in that file stay as they are


def commit_hour(
    store: Store, commit: Commit, count: Callable[[int], pa.Table] | None = None
) -> Ledger:
    """Write the kept rows, and those that `count` makes given the first free track id.

    Raises ConflictError if the file has changed, and then changes nothing.
    """
    ledger = commit.ledger
    key = hour_key(ledger.camera, ledger.hour)
    rows = _kept_rows(store, key, commit)
    if count is not None:
        rows = merge_rows(rows, count(first_free_track(rows, ledger.hour)), commit.kept_videos)
    ledger = _describing(ledger, rows)
    store.write(key, serialise(rows, ledger), commit.replaces or ABSENT)
    # A purge leaves its mark first and deletes afterwards, so one of the two sees the other.
    record = read_camera(store, ledger.camera)
    if record is not None and record.is_purged(ledger.hour):
        store.delete(key)
    return ledger


def serialise(rows: pa.Table, ledger: Ledger) -> bytes:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        FRAMES,
        compression="zstd",
        use_dictionary=[
            "camera",
            "video",
            "status",
            "count",
            "frame_width",
            "frame_height",
            "model_id",
        ],
        column_encoding=dict.fromkeys(["frame", "time"], "DELTA_BINARY_PACKED"),
    ) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({LEDGER_KEY: ledger.model_dump_json(exclude_defaults=True)})
    return bytes(sink.getvalue())


def _kept_rows(store: Store, key: str, commit: Commit) -> pa.Table:
    if commit.replaces is None or not commit.kept_videos:
        return FRAMES.empty_table()
    try:
        data = store.read(key, etag=commit.replaces)
    except (ChangedError, MissingError):
        raise ConflictError(f"{store.locate(key)} was changed by another run") from None
    return rows_of(pq.ParquetFile(pa.BufferReader(data)).read().cast(FRAMES), commit.kept_videos)


def _describing(ledger: Ledger, rows: pa.Table) -> Ledger:
    frames = _tally(rows["video"])
    return ledger.model_copy(
        update={
            "sources": tuple(replace(s, frames=frames.get(s.video, 0)) for s in ledger.sources),
            "statuses": _tally(rows["status"]),
            "observed_s": round(pc.sum(rows["duration_s"], min_count=0).as_py(), 6),
        }
    )


def _tally(column: pa.ChunkedArray) -> dict[str, int]:
    return {item["values"]: item["counts"] for item in pc.value_counts(column).to_pylist()}
