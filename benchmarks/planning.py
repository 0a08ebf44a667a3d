"""What planning costs beyond the store's own listing, and in how much memory.

    python -m benchmarks.planning [--keys 1000000]

The keys are 10-second files of 20 cameras, made up as they are listed. `backfill` is `plan` on an
empty output. `nothing-new` is a whole `run` against real footers, which take 210 MB of temporary
disk for each million keys. Each is measured at that size and at ten times that.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from crowdseg_dist.archive.forecast import plan
from crowdseg_dist.archive.planning import fingerprint
from crowdseg_dist.engine.running import run
from crowdseg_dist.method.frames import SECOND_US, Span
from crowdseg_dist.moments import HOUR_US, from_us
from crowdseg_dist.results.commit import serialise
from crowdseg_dist.results.keys import hour_key
from crowdseg_dist.results.ledger import Ledger, Source
from crowdseg_dist.results.schema import FRAMES
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import Entry
from crowdseg_dist.storage.folder import FolderStore

CAMERAS = [f"camera-{number}" for number in range(20)]
FIRST_HOUR = 494_000
VIDEO_US, PERIOD_US = 10 * SECOND_US, SECOND_US // 10
NAMES = [f"{seconds // 60:02}.{seconds % 60:02}.mp4" for seconds in range(0, 3600, 10)]


def hours(keys: int) -> range:
    return range(FIRST_HOUR, FIRST_HOUR + round(keys / len(CAMERAS) / len(NAMES)))


def videos(camera: str, hour: int) -> Iterator[Entry]:
    folder = f"{from_us(hour * HOUR_US):%Y-%m-%d/%H}/{camera}/"
    for step, name in enumerate(NAMES):
        yield Entry(folder + name, 2_000_000 + step, f"{hour:024x}{step:08x}", 1.78e9)


def listing(keys: int) -> Iterator[Entry]:
    return (entry for hour in hours(keys) for camera in CAMERAS for entry in videos(camera, hour))


def job_in(folder: Path, output: str) -> Job:
    (folder / "videos").mkdir(exist_ok=True)
    return Job(source=folder / "videos", output=folder / output, layout="frigate")


def write_footers(job: Job, keys: int) -> None:
    for camera in CAMERAS:
        for hour in hours(keys):
            start_us = hour * HOUR_US
            starts = range(start_us, start_us + HOUR_US, VIDEO_US)
            sources = tuple(
                Source(key, etag, size, at, at, at + VIDEO_US - PERIOD_US, PERIOD_US, frames=100)
                for (key, size, etag, _), at in zip(videos(camera, hour), starts, strict=True)
            )
            ledger = Ledger(
                format_version=1,
                camera=camera,
                hour=hour,
                clocked=True,
                fingerprint=fingerprint(job, camera, None),
                reach=Span(start_us, start_us + HOUR_US),
                sources=sources,
                statuses={"ok": 100 * len(sources)},
            )
            path = Path(job.output, hour_key(camera, hour))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(serialise(FRAMES.empty_table(), ledger))


def measure(case: str, keys: int, folder: Path) -> None:
    job, children = job_in(folder, case), FolderStore.children

    def listed(store: FolderStore, *prefix: str, **after: str) -> Iterator[Entry | str]:
        return listing(keys) if store.uri == job.source else children(store, *prefix, **after)

    start = time.process_time()
    count = sum(1 for _ in listing(keys))
    bare_s = time.process_time() - start
    with patch.object(FolderStore, "children", listed):
        start = time.process_time()
        found = plan(job).total.hours_to_count if case == "backfill" else run(job).hours_up_to_date
        spent_s = time.process_time() - start - bare_s
    assert found == count // len(NAMES)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{case:12} {count:>11,} keys  {spent_s:6.1f} s of CPU  {peak_mb:4.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, default=1_000_000)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        measure(arguments.measure[0], arguments.keys, Path(arguments.measure[1]))
        return
    for keys in (arguments.keys, 10 * arguments.keys):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary).resolve()
            write_footers(job_in(folder, "nothing-new"), keys)
            for case in ("backfill", "nothing-new"):  # a process each, for its own peak
                flags = ["--keys", str(keys), "--measure", case, str(folder)]
                subprocess.run([sys.executable, "-m", "benchmarks.planning", *flags], check=True)


if __name__ == "__main__":
    main()
