import duckdb
import polars as pl
import pytest

from crowdseg_dist.analytics.counts import counts
from crowdseg_dist.errors import UsageError
from crowdseg_dist.results import arrow_files
from crowdseg_dist.results.keys import hour_key
from crowdseg_dist.results.reading import frames_dataset, read_detections, read_frames
from crowdseg_dist.results.schema import FRAMES
from crowdseg_dist.results.selection import select
from crowdseg_dist.storage import open_store
from tests.support.tables import crowd, frames, write_frames


def fill(output):
    for camera in ("007", "7"):
        people = [crowd(2), [], "black", crowd(1)]
        rows = frames(people, fps=1 / 1800, camera=camera, video=f"{camera}.mp4")
        write_frames(output, rows)


@pytest.mark.parametrize("whole_below", [0, 10**6])
def test_every_store_gives_the_same_rows_to_every_tool(location, monkeypatch, whole_below):
    monkeypatch.setattr(arrow_files, "_FETCH_WHOLE_BYTES", whole_below)
    fill(location)
    table = read_frames(location)
    assert table.schema == FRAMES
    assert table["count"].to_pylist() == [2, 0, None, 1] * 2
    assert counts(location, "1h")["mean_count"].to_pylist() == [1, 1] * 2
    dataset = frames_dataset(location, cameras="7", since="2026-03-14 09:30")
    assert duckdb.from_arrow(dataset).sum("count").fetchall() == [(1,)]
    assert pl.scan_pyarrow_dataset(dataset).collect()["frame"].to_list() == [1, 2, 3]


def test_filters_choose_files_and_then_rows(tmp_path):
    fill(tmp_path)
    period = {"since": "2026-03-14 10:30", "until": "2026-03-14 11:00", "timezone": "Europe/Paris"}
    dataset = frames_dataset(tmp_path, cameras=["007"], **period)
    assert len(dataset.files) == 1
    assert dataset.to_table(["camera", "frame"]).to_pylist() == [{"camera": "007", "frame": 1}]
    assert set(read_frames(tmp_path, videos="7.mp4")["camera"].to_pylist()) == {"7"}
    assert len(read_frames(tmp_path, since="2026-04-01")) == 0


def test_detections_have_a_row_for_each_person(tmp_path):
    fill(tmp_path)
    table = read_detections(tmp_path, cameras="7", columns=["frame", "left"])
    assert table.to_pydict() == {"frame": [0, 0, 3], "left": [56, 96, 56]}
    assert len(read_detections(tmp_path)) == 6
    with pytest.raises(UsageError, match="did you mean 'track_id'"):
        read_detections(tmp_path, columns=["track"])


def test_a_file_replaced_since_it_was_listed_is_read_anew(moto_bucket, monkeypatch):
    monkeypatch.setattr(arrow_files, "_FETCH_WHOLE_BYTES", 0)
    write_frames(moto_bucket, frames([[]]))
    store = open_store(moto_bucket)
    [(hour, entry)] = select(store)[0].hours.items()
    write_frames(moto_bucket, frames([crowd(3)] * 2))
    assert entry.key == hour_key("door", hour)
    assert arrow_files.read_parquet(store, entry, lambda file: file.metadata.num_rows) == 2
