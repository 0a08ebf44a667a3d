"""However footage is cut, stored or shared out, the rows are the same."""

import csv
import json
import random
from datetime import timedelta
from fractions import Fraction
from itertools import pairwise

import duckdb
import polars
import pyarrow.dataset
import pytest

from crowdseg_dist.engine.hours import cut
from crowdseg_dist.method.frames import SECOND_US, Span
from crowdseg_dist.storage import open_store
from tests.support.archives import (
    Archive,
    assert_sound,
    at,
    frames_by_video,
    read_rows,
    street_video,
    video_with_a_hole,
)
from tests.support.s3 import FaultyProxy
from tests.support.videos import cut_video, repeat_video, write_numbered

WHOLE = {"clip_seconds": 3600, "workers": 1}
SHARDED = {"clip_seconds": 2, "workers": 2}


def write_manifest(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("key", "camera", "start"), *rows])
    return {"manifest": path, "layout": None}


def test_clips_tile_their_block_in_whole_seconds():
    rng = random.Random(1)
    for _ in range(2000):
        start_us = rng.randrange(2**31) * SECOND_US
        block = Span(start_us, start_us + rng.randint(1, 900) * SECOND_US)
        clip_s = rng.choice([1, 2, 7, 60, 599, 10**9])
        clips = cut(block, clip_s)
        assert (clips[0].start_us, clips[-1].stop_us) == (block.start_us, block.stop_us)
        assert all(one.stop_us == other.start_us for one, other in pairwise(clips))
        assert all(1 <= clip.duration_s <= clip_s and clip.duration_s % 1 == 0 for clip in clips)
        assert len(clips) == -(-block.duration_s // clip_s)


@pytest.mark.parametrize("settings", [{}, {"fps": 3}, {"method": "paper"}], ids=str)
def test_clip_length_does_not_show(archive, settings):
    for start in (-6, -2, 2, 5, 30):  # across an hour, with a small overlap and a gap
        archive.put(start)
    summary = archive.run(**SHARDED, **settings)
    rows = archive.rows()
    assert rows == archive.rows_of_one_run(**WHOLE, **settings)
    assert_sound(rows)
    assert summary.frames == len(rows) > 50
    assert any(person["track_id"] is not None for row in rows for person in row["people"])


def test_real_footage_gives_the_same_rows_in_any_clips(archive, datasets):
    video = {"source": datasets / "tud-stadtmitte" / "video.mp4", "layout": None}
    archive.run(**video, **SHARDED)
    rows = archive.rows()
    assert [row["frame"] for row in rows] == list(range(179))
    assert rows == archive.rows_of_one_run(**video, **WHOLE)


def test_awkward_containers_give_every_frame_once_in_any_clips(archive, datasets):
    folder = datasets.parent / "containers"
    expected = json.loads((folder / "frames.json").read_text())
    summary = archive.run(source=folder, layout=None, **SHARDED)
    rows = archive.rows()
    for video, count in expected.items():
        assert [row["frame"] for row in rows if row["video"] == video] == list(range(count)), video
    assert rows == archive.rows_of_one_run(source=folder, layout=None, **WHOLE)
    assert {name for name in expected if "trunc" in name} <= {f.video for f in summary.failures}
    assert (summary.exit_status, summary.complete) == (3, True)


def test_ten_second_files_give_the_boxes_of_the_uncut_video(archive, tmp_path):
    key = archive.put(-15, street_video(30))
    archive.run()
    parts = cut_video(archive.source.locate(key), tmp_path / "parts")
    places = [(path.name, "door", at(-15) + timedelta(microseconds=us)) for path, us in parts]
    settings = write_manifest(tmp_path / "parts.csv", places)
    of_parts = archive.rows_of_one_run(source=tmp_path / "parts", **settings)

    def seen(rows):
        return [(row["time"], row["duration_s"], row["status"], row["people"]) for row in rows]

    assert list(frames_by_video(of_parts).values()) == [100, 100, 100]
    assert seen(of_parts) == seen(archive.rows())
    assert sum(row["count"] for row in of_parts) > 200


def test_s3_gives_the_rows_of_a_folder(archive, bucket):
    on_s3 = Archive(f"{bucket}/videos", f"{bucket}/out", archive.model_file)
    for each in (archive, on_s3):
        each.put(-2)
        each.put(2)
        each.put(60, b"")
        assert each.run().videos_failed == 1
    assert on_s3.rows() == archive.rows()
    assert len(on_s3.rows()) == 80
    assert on_s3.run().tasks == 0


def test_plain_readers_give_back_any_camera_name(archive, tmp_path):
    names = ["007", "7", "1e3", "NULL", "2026-03-14", "a/b=c", "Entrée 1", "entrée 1", "入口", "'"]
    places = [
        (archive.put(0, street_video(1), f"c{i}"), name, at(0)) for i, name in enumerate(names)
    ]
    places.append((archive.put(7200, b"", "c0"), "007", at(7200)))  # leaves a file with no rows
    archive.run(**write_manifest(tmp_path / "names.csv", places))
    frames = archive.output.locate("frames")
    glob = f"{frames}/**/*.parquet"
    for table in (
        pyarrow.dataset.dataset(frames, partitioning="hive").to_table(),
        duckdb.read_parquet(glob, hive_partitioning=True).to_arrow_table(),
        polars.read_parquet(glob, hive_partitioning=True).to_arrow(),
    ):
        assert sorted(table["camera"].to_pylist()) == sorted(names * 10)
        assert len(set(table["cam"].to_pylist())) == len(names)
        assert {str(date) for date in table["date"].to_pylist()} == {"2026-03-14"}


def test_a_video_without_a_clock_has_offsets_and_no_times(archive, tmp_path):
    write_numbered(tmp_path / "long.mp4", 37, Fraction(1, 100))
    archive.run(source=tmp_path / "long.mp4", layout=None)
    rows = archive.rows()
    assert [(row["frame"], row["offset_s"]) for row in rows] == [(n, 100 * n) for n in range(37)]
    assert {(row["camera"], row["video"], row["time"]) for row in rows} == {
        ("long.mp4",) * 2 + (None,)
    }
    assert [key[-26:] for key in sorted(archive.files())] == [
        f"date=1970-01-01/0{n}.parquet" for n in (0, 1)
    ]


def test_a_damaged_video_is_numbered_right_when_its_hours_come_out_of_order(archive):
    key = archive.put(-6, video_with_a_hole())
    archive.run(since=at(0))
    archive.run()
    rows = archive.rows()
    frames = [row["frame"] for row in rows if row["video"] == key]
    assert frames == list(range(len(frames)))
    assert 20 < len(frames) < 80
    assert rows == archive.rows_of_one_run(**SHARDED)


def test_a_long_mp4_is_read_little_more_than_once(archive, moto_bucket, monkeypatch, tmp_path):
    (tmp_path / "part.mp4").write_bytes(street_video(10))
    data = repeat_video(tmp_path / "part.mp4", tmp_path / "long.mp4", 30).read_bytes()
    store = open_store(moto_bucket)
    store.write("long.mp4", data)
    with FaultyProxy(store.endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        archive.run(source=moto_bucket, layout=None, workers=2)
    assert len(read_rows(archive.output)) == 3000
    assert len(data) <= proxy.bytes_sent <= 1.2 * len(data)
