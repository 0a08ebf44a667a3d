"""What release 0.1.0 stored, in v1/. Those files are never made again: later code must open them.

The job counted 80 s of rendered people across ten o'clock UTC, an empty file, and 80 s more
whose frames were then purged.
"""

from pathlib import Path

import pyarrow.compute as pc
import pytest

import crowdseg_dist as crowdseg
from crowdseg_dist.storage import open_store
from tests.support.archives import assert_sound, read_rows, street_video
from tests.support.cluster import start_shared_ray
from tests.support.s3 import new_bucket

STORED = Path(__file__).with_name("v1")
MODEL = "footage-e451c7c2518b"


def occupancy_and_crossings(bins):
    seen = [row for row in bins.to_pylist() if row["status"] == "ok"]
    means = [round(row["mean_count"], 2) for row in seen if row["kind"] == "view"]
    lines = [(row["crossings_in"], row["crossings_out"]) for row in seen if row["kind"] == "line"]
    return means, lines


KEPT = [2.47, 2.43, 2.46, 2.42], [(3, 10), (7, 7), (5, 11), (5, 6)]


def test_frames_counts_and_records_are_read_whole():
    output = STORED / "output"
    frames, people = crowdseg.read_frames(output), crowdseg.read_detections(output)
    assert (len(frames), pc.sum(frames["count"]).as_py(), len(people)) == (400, 980, 980)
    box = [people[side][0].as_py() for side in ("left", "top", "width", "height")]
    assert box == pytest.approx([145.2, 113.1, 23.6, 63.1])
    assert occupancy_and_crossings(crowdseg.read_counts(output)) == KEPT

    status = crowdseg.status(output)
    (camera,), (run,), (failure,) = status.cameras, status.runs, status.failures
    assert (camera.observed_s, camera.models[0].id, len(camera.purged)) == (80, MODEL, 1)
    assert (run.state, run.frames, failure.cause) == ("done", 800, "the file is empty")


def test_the_job_goes_on_from_its_output_with_its_model(moto_bucket):
    start_shared_ray()
    new_bucket("format-1")
    job = crowdseg.load_job(STORED / "job.toml")
    stored, source, output = map(open_store, (STORED / "output", job.source, job.output))
    for entry in stored.list():
        output.write(entry.key, stored.read(entry.key))
    source.write("door/2026-03-14T14-30-00.mp4", street_video())  # in the purged hour
    source.write("door/2026-03-14T16-00-00.mp4", street_video())

    assert crowdseg.run(job).exit_status == 0
    assert_sound(rows := read_rows(output))
    assert rows[:400] == read_rows(stored)
    assert {(row["time"].hour, row["model_id"]) for row in rows[400:]} == {(15, MODEL)}
    assert any(row["count"] for row in rows[400:])
    kept = crowdseg.read_counts(job.output, until="2026-03-14 15:00")
    assert occupancy_and_crossings(kept) == KEPT
