"""What placing and sorting keys costs beyond the store's own listing, and in how much memory.

python -m benchmarks.listing [--keys 1000000]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from unittest.mock import patch

from crowdseg_dist.archive.listing import list_archive
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import Entry
from crowdseg_dist.storage.folder import FolderStore

CAMERAS = 200
NAMES = {"frigate": "%Y-%m-%d/%H/{}/%M.%S.mp4", "mediamtx": "{}/%Y-%m-%d_%H-%M-%S-000000.mp4"}


def entries(layout: str, keys: int) -> Iterator[Entry]:
    for step in range(keys // CAMERAS):
        name = (datetime(2026, 6, 1) + timedelta(seconds=10 * step)).strftime(NAMES[layout])
        for camera in range(CAMERAS):
            etag = f"{(step * CAMERAS + camera) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:x}"
            yield Entry(name.format(f"camera-{camera}"), 2_000_000 + step, etag, 1.78e9 + step)


def measure(layout: str, keys: int) -> None:
    start = time.process_time()
    for _ in entries(layout, keys):
        pass
    bare_s = time.process_time() - start
    with (
        tempfile.TemporaryDirectory() as source,
        patch.object(FolderStore, "children", lambda *_: entries(layout, keys)),
    ):
        start = time.process_time()
        job = Job(source=source, output="unused", layout=layout, timezone="Europe/Paris")
        with list_archive(job) as listing:
            found = sum(len(listing.videos(*day)) for day in listing.camera_days())
        spent_s = time.process_time() - start - bare_s
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{layout:9} {found:>11,} keys  {spent_s:6.1f} s of CPU  {peak_mb:4.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, default=1_000_000)
    parser.add_argument("--layout", choices=NAMES, help="measure just this one, at just that size")
    arguments = parser.parse_args()
    if arguments.layout:
        measure(arguments.layout, arguments.keys)
    else:
        for name in NAMES:
            for size in (arguments.keys, 10 * arguments.keys):  # a process each, for its own peak
                flags = ["--layout", name, "--keys", str(size)]
                subprocess.run([sys.executable, "-m", "benchmarks.listing", *flags], check=True)
