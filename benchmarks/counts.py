"""Time `crowdseg counts` on 100 million frames and 10 million detections, beside plain DuckDB.

    python benchmarks/counts.py [--fps 25] [--report]

One camera-day of people who walk about is written as a run would write it, in 10-second videos.
The other cameras are hard links to its files, so the table takes seconds to make.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

FRAMES = 100_000_000
DETECTIONS = 10_000_000
FIRST_HOUR = 492_624  # 2026-03-14 00:00 UTC
VISIT_S = 20
JOB = """
[cameras.camera-0.zones]
lobby = [[0.1, 0.5], [0.5, 0.45], [0.55, 0.9], [0.3, 0.95], [0.1, 0.9]]
desk = [[0.6, 0.3], [0.9, 0.3], [0.9, 0.6], [0.6, 0.6]]
[cameras.camera-0.lines]
door = [[0.2, 0.6], [0.8, 0.55]]
aisle = [[0.5, 0.1], [0.5, 1]]
"""
DUCKDB = """
import duckdb, sys
duckdb.connect(config={"autoinstall_known_extensions": False}).execute('''
    SELECT cam, epoch_us(time) // 900000000, sum(count * duration_s) / sum(duration_s), max(count)
    FROM read_parquet(?, hive_partitioning = true) GROUP BY ALL
''', [sys.argv[1] + "/frames/*/*/*.parquet"]).fetchall()
"""


def hour_file(hour, fps, people):
    import numpy as np
    import pyarrow as pa

    from crowdseg_dist.results.commit import serialise
    from crowdseg_dist.results.ledger import Ledger, Source, hour_span
    from crowdseg_dist.results.schema import FRAMES, PERSON

    random, span = np.random.default_rng(hour), hour_span(hour)
    frame = np.arange(3600 * fps)
    visit, step = np.divmod(
        frame[:, None] + random.integers(VISIT_S * fps, size=people), VISIT_S * fps
    )
    track = visit * people + np.arange(people)
    is_seen = random.random(track.max() + 1)[track] < 0.8
    track, share = track[is_seen], step[is_seen, None] / (VISIT_S * fps)
    start, end = random.random((2, track.max() + 1, 2)) * (1920, 1080)
    x, y = (start[track] * (1 - share) + end[track] * share).T + random.normal(
        0, 2, (2, len(track))
    )
    height = 80 + y / 8
    boxes = np.array(
        [x - height / 5, y - height, height / 2.5, height, random.random(len(x))], "f4"
    )
    persons = pa.StructArray.from_arrays([*boxes, track + hour * 10**9], fields=list(PERSON))
    count = is_seen.sum(axis=1)
    videos = [f"camera-0/{hour}/{number:03d}.mp4" for number in range(360)]
    columns = {
        "camera": pa.repeat("camera-0", len(frame)),
        "video": pa.array(videos).take(frame // (10 * fps)),
        "frame": frame % (10 * fps),
        "offset_s": frame % (10 * fps) / fps,
        "time": span.start_us + frame * 10**6 // fps,
        "duration_s": np.full(len(frame), 1 / fps),
        "status": pa.repeat("ok", len(frame)),
        "count": count,
        "people": pa.ListArray.from_arrays(np.append(0, count.cumsum()).astype("i4"), persons),
        "frame_width": np.full(len(frame), 1920),
        "frame_height": np.full(len(frame), 1080),
        "model_id": pa.repeat("model", len(frame)),
    }
    ledger = Ledger(
        format_version=1,
        camera="camera-0",
        hour=hour,
        clocked=True,
        fingerprint="",
        reach=span,
        sources=[
            Source(video, "0" * 32, 10**6, *[span.start_us + number * 10**7] * 3, 10**6 // fps)
            for number, video in enumerate(videos)
        ],
    )
    return serialise(pa.table(columns, schema=FRAMES), ledger), len(track)


def write_table(output, fps):
    from crowdseg_dist.results.keys import hour_key
    from crowdseg_dist.results.records import CameraRecord, Origin, record_key

    frames_a_day = 86400 * fps
    cameras = [f"camera-{number}" for number in range(-(-FRAMES // frames_a_day))]
    people = -(-DETECTIONS * 5 // (frames_a_day * 4))
    (output / "cameras").mkdir(parents=True)
    for camera in cameras:
        record = CameraRecord(camera=camera, clocked=True, origin=Origin("", ""))
        (output / record_key(camera)).write_text(record.model_dump_json())
    detections = 0
    for hour in range(FIRST_HOUR, FIRST_HOUR + 24):
        data, number = hour_file(hour, fps, people)
        detections += number
        first, *others = (output / hour_key(camera, hour) for camera in cameras)
        for path in (first, *others):
            path.parent.mkdir(parents=True, exist_ok=True)
        first.write_bytes(data)
        for path in others:
            path.hardlink_to(first)
    print(
        f"{len(cameras) * frames_a_day:,} frames of {len(cameras)} cameras in "
        f"{24 * len(cameras):,} files; {detections:,} detections a camera; {os.cpu_count()} cores\n"
    )


def measure(title, *arguments):
    """A whole command, start-up included."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{title} failed")
    wall_s, cpu_s = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(f"| {title} | {wall_s:.1f} | {cpu_s:.1f} | {usage.ru_maxrss / 1024:.0f} |", flush=True)
    return wall_s


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fps", type=int, default=25, help="fewer makes more and smaller files")
    parser.add_argument("--report", action="store_true", help="time the report too")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        output, job = Path(scratch, "output"), Path(scratch, "job.toml")
        job.write_text(JOB)
        # In a process of its own, since a child's peak memory starts from its parent's.
        writer = get_context("spawn").Process(target=write_table, args=(output, arguments.fps))
        writer.start()
        writer.join()

        counts = ["-m", "crowdseg_dist", "counts", output, "--out", f"{scratch}/counts.parquet"]
        print("| Question | Wall s | CPU s | Peak MB |\n|---|---|---|---|")
        ours_s = measure("15-minute occupancy, all cameras", *counts)
        duckdb_s = measure("Its mean and peak alone, in plain DuckDB", "-c", DUCKDB, output)
        one = [*counts, "--camera", "camera-0"]
        measure("Two lines and two zones, one camera-day", *one, "--job", job)
        measure("Occupancy, one camera-day", *one)
        if arguments.report:
            page = Path(scratch, "report.html")
            measure("Report, all cameras", "-m", "crowdseg_dist", "report", output, "--out", page)
            print(f"\nThe report is {page.stat().st_size / 1e6:.1f} MB.")
        print(f"\nOccupancy takes {ours_s / duckdb_s:.2f} times as long as plain DuckDB.")


if __name__ == "__main__":
    main()
