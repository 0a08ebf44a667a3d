"""The frames table as Arrow, from a folder or S3.

Each function takes the same filters. `cameras` and `videos` are a name or several. `since` and
`until` are a date, a time or an age such as "3d", read in `timezone`; `until` is not included.
Only the files of those cameras and hours are opened, and only the columns used are fetched.
"""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from crowdseg_dist.errors import UsageError
from crowdseg_dist.method.frames import Span
from crowdseg_dist.moments import Moment
from crowdseg_dist.results.arrow_files import filesystem
from crowdseg_dist.results.schema import FRAMES, PERSON
from crowdseg_dist.results.selection import ALL_TIME, Names, as_names, open_output, period, select
from crowdseg_dist.spelling import suggestion
from crowdseg_dist.storage import Location

DETECTIONS = pa.schema(
    [field for field in FRAMES if field.name not in ("status", "count", "people")] + list(PERSON)
)


def frames_dataset(
    output: Location,
    *,
    cameras: Names = None,
    since: Moment | None = None,
    until: Moment | None = None,
    timezone: str = "UTC",
    videos: Names = None,
) -> ds.Dataset:
    """One row for each analysed frame, read lazily. DuckDB can query it by its variable's name."""
    store, span = open_output(output), period(since, until, timezone)
    entries = [entry for camera in select(store, cameras, span) for entry in camera.hours.values()]
    paths = [store.locate(entry.key).removeprefix("s3://") for entry in entries]
    dataset = ds.FileSystemDataset.from_paths(
        paths, FRAMES, ds.ParquetFileFormat(), filesystem(store)
    )
    if span != ALL_TIME:
        dataset = dataset.filter(within("time", span))
    if videos is not None:
        dataset = dataset.filter(pc.field("video").isin(pa.array(as_names(videos), pa.string())))
    return dataset


def read_frames(
    output: Location,
    *,
    cameras: Names = None,
    since: Moment | None = None,
    until: Moment | None = None,
    timezone: str = "UTC",
    videos: Names = None,
    columns: Sequence[str] | None = None,
) -> pa.Table:
    """The frames in memory, by camera and then by time."""
    dataset = frames_dataset(
        output, cameras=cameras, since=since, until=until, timezone=timezone, videos=videos
    )
    return dataset.to_table(columns=_known(columns, FRAMES))


def read_detections(
    output: Location,
    *,
    cameras: Names = None,
    since: Moment | None = None,
    until: Moment | None = None,
    timezone: str = "UTC",
    videos: Names = None,
    columns: Sequence[str] | None = None,
) -> pa.Table:
    """One row for each person in each frame. Frames with nobody in them have no row."""
    dataset = frames_dataset(
        output, cameras=cameras, since=since, until=until, timezone=timezone, videos=videos
    )
    schema = pa.schema(map(DETECTIONS.field, _known(columns, DETECTIONS)))
    return pa.Table.from_batches(detection_batches(dataset, schema.names), schema)


def detection_batches(frames: ds.Dataset, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    of_frame = [name for name in columns if name in FRAMES.names]
    for batch in frames.to_batches(columns=[*of_frame, "people"], batch_size=8192):
        people, rows = batch["people"].flatten(), batch["people"].value_parent_indices()
        arrays = [batch[n].take(rows) if n in of_frame else people.field(n) for n in columns]
        yield pa.record_batch(arrays, names=list(columns))


def within(column: str, span: Span) -> pc.Expression:
    kind = pa.timestamp("us", tz="UTC")
    start, stop = pa.scalar(span.start_us, kind), pa.scalar(span.stop_us, kind)
    return (pc.field(column) >= start) & (pc.field(column) < stop)


def _known(columns: Sequence[str] | None, schema: pa.Schema) -> list[str]:
    names = as_names(columns) or schema.names
    for name in names:
        if name not in schema.names:
            raise UsageError(f"there is no column {name!r}: {suggestion(name, schema.names)}")
    return names
