"""Boxes and tracks as MOTChallenge text."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from crowdseg_dist.analytics.feet import Feet
from crowdseg_dist.analytics.hours import frame_times_us
from crowdseg_dist.analytics.seams import Seams, carry_on, renamed
from crowdseg_dist.errors import UsageError
from crowdseg_dist.moments import Moment
from crowdseg_dist.results.arrow_files import read_parquet
from crowdseg_dist.results.reading import within
from crowdseg_dist.results.selection import (
    ALL_TIME,
    CameraFiles,
    Names,
    as_names,
    open_output,
    period,
    select,
)
from crowdseg_dist.results.threads import read_each
from crowdseg_dist.spelling import suggestion
from crowdseg_dist.storage import Location, open_store, write_file


def export_mot(
    output: Location,
    out: Location,
    *,
    cameras: Names = None,
    since: Moment | None = None,
    until: Moment | None = None,
    timezone: str = "UTC",
    videos: Names = None,
    confirmed_only: bool = False,
) -> int:
    """Write `<video>.txt` for each video into the folder `out`, and return how many.

    For one video, `out` may be a .txt file. Frames and ids count from 1 in each file, a person
    keeps their id from hour to hour, and a detection without a confirmed track has the id -1.
    """
    store, span, wanted = open_output(output), period(since, until, timezone), as_names(videos)
    rows = pc.scalar(True) if span == ALL_TIME else within("time", span)
    found = [(camera, _hours_by_video(camera, rows)) for camera in select(store, cameras, span)]
    known = {video for _, hours in found for video in hours}
    for video in wanted or ():
        if video not in known:
            raise UsageError(f"no frames come from a video {video!r}: {suggestion(video, known)}")
    chosen = known if wanted is None else set(wanted)
    is_one_file = os.fspath(out).lower().endswith(".txt")
    if not chosen:
        raise UsageError("there are no frames in that period")
    if is_one_file and len(chosen) > 1:
        raise UsageError(f"there are {len(chosen):,} videos: name one, or a folder to write to")

    for camera, hours in found:
        hours = {video: hours[video] for video in hours.keys() & chosen}
        for video, people in _people_by_video(camera, hours, rows):
            text = _mot_text(people.drop_null() if confirmed_only else people)
            write_file(out if is_one_file else open_store(out).locate(_file_name(video)), text)
    return len(chosen)


def _hours_by_video(camera: CameraFiles, rows: pc.Expression) -> dict[str, list[int]]:
    def videos(file: pq.ParquetFile) -> list[str]:
        frames = file.read(["video", "time"], use_threads=False).filter(rows)
        return list(pc.unique(frames["video"]).to_pylist())

    hours = defaultdict(list)
    read = partial(read_parquet, camera.store, read=videos)
    listed = read_each(camera.store, read, camera.hours.values())
    for hour, names in zip(camera.hours, listed, strict=True):
        for name in names:
            hours[name].append(hour)
    return hours


def _people_by_video(
    camera: CameraFiles, hours: dict[str, list[int]], rows: pc.Expression
) -> Iterator[tuple[str, pa.Table]]:
    """Each video's detections, as soon as its last hour is read."""
    videos_in = defaultdict(list)
    for video, its_hours in hours.items():
        for hour in its_hours:
            videos_in[hour].append(video)
    parts = defaultdict(list)
    first_ids: dict[int, int] = {}
    earlier = None
    for hour in sorted(videos_in):
        table = read_parquet(camera.store, camera.hours[hour], pq.ParquetFile.read)
        [frames] = table.filter(rows).combine_chunks().to_batches()
        later = Seams.of(Feet.of(frames), *frame_times_us(frames, camera.clocked), hour)
        carry_on(first_ids, earlier, later)
        earlier = later
        for video in videos_in[hour]:
            own = frames.filter(pc.equal(frames["video"], video))
            people = pa.Table.from_struct_array(own["people"].flatten())
            numbers = own["frame"].take(own["people"].value_parent_indices())
            parts[video].append(people.append_column("frame", numbers))
            if hour == hours[video][-1]:
                whole = pa.concat_tables(parts.pop(video))
                ids = renamed(whole["track_id"], first_ids)
                yield video, whole.drop_columns("track_id").append_column("track_id", ids)


def _mot_text(people: pa.Table) -> bytes:
    tracks = pc.unique(people["track_id"]).drop_null()
    ids = pc.add(pc.index_in(people["track_id"], tracks), 1).fill_null(-1)
    columns = [pc.add(people["frame"], 1), ids]
    for name, digits in (("left", 2), ("top", 2), ("width", 2), ("height", 2), ("score", 4)):
        columns.append(pc.round(people[name].cast(pa.float64()), digits))
    columns += [pa.repeat(-1, len(people))] * 3  # the format's place in the world, which is unknown
    sink = pa.BufferOutputStream()
    table = pa.table(columns, names=list(map(str, range(len(columns)))))
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=False))
    return bytes(sink.getvalue())


def _file_name(video: str) -> str:
    """An S3 key may hold parts that would lead out of the folder."""
    parts = video.replace("\\", "%5C").split("/")
    return "/".join(f"%{part}" if part in ("", ".", "..") else part for part in parts) + ".txt"
