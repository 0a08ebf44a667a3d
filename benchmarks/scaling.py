"""How a run's time, memory and requests change with its input, store and workers.

    python -m benchmarks.scaling [ROW ...]

It renders its own footage. It needs Linux, two cores, and `minio` on PATH for the S3 rows.
"""

import argparse
import os
import secrets
import shutil
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import get_args

from benchmarks import harness
from benchmarks.footage import FPS, LAYOUT, SIZE, Footage, archive_of
from crowdseg_dist.engine.cluster import environment
from crowdseg_dist.method.options import Method
from crowdseg_dist.storage import open_store
from tests.support import s3

ROWS = {}


def row(function):
    ROWS[function.__name__.replace("_", "-")] = function
    return function


class Bench:
    """Footage, servers and runs, each made once and shared by the rows."""

    def __init__(self, stack, minutes, method):
        self.method = method
        self.long_s = 60 * minutes
        self.short_s = self.long_s / 10
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.footage = Footage(self.folder)
        self.stack = stack
        self._ray = stack.enter_context(ExitStack())
        self._workers = 0
        self.run = cache(self._run)
        self.decoding_s = cache(harness.decoding_seconds)
        self.uploaded = cache(self._upload)

    @property
    def long(self):
        return self.footage.video(self.long_s)

    @property
    def short(self):
        return self.footage.video(self.short_s)

    def use(self, workers):
        """Have a warm Ray with that many workers, or none at all."""
        if workers != self._workers:
            self._ray.close()
            self._workers = workers
            if workers:
                self._ray.enter_context(harness.warm_ray(workers, self.method))

    def _run(self, source, output=None, workers=1, **settings):
        self.use(workers)
        settings = {"model": self.footage.model, "method": self.method, **LAYOUT, **settings}
        return harness.timed_run(source, output, **settings)

    def time_s(self, video, **settings):
        return self.run(archive_of(video), **settings).seconds

    @cached_property
    def minio(self):
        self.use(0)  # or the server would be pinned to the workers' cores
        endpoint = self.stack.enter_context(s3.minio_server(self.folder / "minio"))
        self.stack.enter_context(environment({"AWS_ENDPOINT_URL": endpoint}))
        return endpoint

    def _upload(self, folder):
        assert self.minio
        bucket, files = s3.new_bucket(), open_store(folder)
        store = open_store(f"{bucket}/video")
        for entry in files.list():
            store.write(entry.key, files.read(entry.key))
        return bucket

    def run_on_s3(self, bucket, **settings):
        return self._run(f"{bucket}/video", f"{bucket}/out-{secrets.token_hex(4)}", **settings)


def worker_peak_mb():
    """The highest resident size among the Ray workers that descend from this process."""
    processes = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            lines = (line.split(":", 1) for line in (folder / "status").read_text().splitlines())
            processes[int(folder.name)] = {name: value.strip() for name, value in lines}
    family = [os.getpid()]
    for pid in family:
        family += [child for child, status in processes.items() if int(status["PPid"]) == pid]
    workers = (processes[pid] for pid in family if processes[pid]["Name"].startswith("ray::"))
    return max(int(status["VmHWM"].split()[0]) for status in workers) * 1024 / 1e6


def ratio(work, over_s, under_s):
    return work, f"{over_s / under_s:.2f}x", f"{over_s:.2f} s / {under_s:.2f} s"


@row
def length(bench):
    """First of the rows, so that its worker has done nothing else."""
    short_s, short_mb = bench.time_s(bench.short), worker_peak_mb()
    long_s, long_mb = bench.time_s(bench.long), worker_peak_mb()
    yield ratio("Ten times the video", long_s, short_s)
    work = "Ten times the video: a worker's peak memory"
    yield work, f"{long_mb / short_mb:.2f}x", f"{long_mb:.0f} MB / {short_mb:.0f} MB"


@row
def empty(bench):
    video = bench.footage.video(bench.long_s / 2, people=0)
    work = "Nobody in view, against decoding alone"
    yield ratio(work, bench.time_s(video), bench.decoding_s(video))


@row
def fps(bench):
    video = bench.footage.video(bench.long_s / 4)
    every, fifth = (bench.time_s(video, fps=rate) - bench.decoding_s(video) for rate in (None, 5))
    yield ratio("Time beyond decoding: every frame, against `--fps 5`", every, fifth)


@row
def people(bench):
    few, many = (bench.time_s(bench.footage.video(bench.short_s, count)) for count in (3, 30))
    yield ratio("Ten times the people (30 against 3)", many, few)


@row
def files(bench):
    cut_s = bench.run(bench.footage.short_files(bench.long)).seconds
    yield ratio("10-second files, against one file", cut_s, bench.time_s(bench.long))


@row
def driver(bench):
    few, many = (bench.run(archive_of(bench.short), clip_seconds=length) for length in (300, 1))
    tasks = many.summary.tasks - few.summary.tasks
    cpu_s = many.driver_cpu_s - few.driver_cpu_s
    yield "The driver's CPU for each task", f"{1000 * cpu_s / tasks:.1f} ms", f"over {tasks} tasks"


@row
def minio(bench):
    remote_s = bench.run_on_s3(bench.uploaded(archive_of(bench.long))).seconds
    yield ratio("MinIO, against a folder", remote_s, bench.time_s(bench.long))


@row
def workers(bench):
    work = "One worker on one core, against two on two"
    yield ratio(work, bench.time_s(bench.long), bench.time_s(bench.long, workers=2))


@row
def requests(bench):
    """Thinning the frames saves time here, and changes no read."""
    hours = bench.long_s / 3600
    archives = {
        "one MP4": archive_of(bench.long),
        "10-second files": bench.footage.short_files(bench.long),
    }
    for name, archive in archives.items():
        bucket = bench.uploaded(archive)
        with (
            s3.FaultyProxy(bench.minio) as proxy,
            environment({"AWS_ENDPOINT_URL": proxy.endpoint}),
        ):
            summary = bench.run_on_s3(bucket, workers=2, fps=5).summary
        size = sum(path.stat().st_size for path in archive.rglob("*.mp4"))
        yield f"Bytes read, {name}", f"{proxy.bytes_sent / size:.2f}x", f"of {size / 1e6:.0f} MB"
        kinds = Counter(path.endswith(".mp4") for _, path in proxy.requests)
        yield (
            f"Reads of video for each camera-hour, {name}",
            f"{kinds[True] / hours:.0f}",
            f"{summary.tasks / hours:.0f} tasks an hour; {kinds[False]} other requests in the run",
        )


@row
def command(bench):
    bench.use(0)
    video, model = harness.short_video(bench.folder, FPS, SIZE)
    flags = ("--model", model, "--method", bench.method)
    first, second = (harness.command_seconds(video, *flags) for _ in range(2))
    yield "A 10-second video, whole command", f"{second:.1f} s", f"the first run took {first:.1f} s"


@row
def memory(bench):
    for name, size in {"1080p": (1920, 1080), "4K": (3840, 2160)}.items():
        video = bench.footage.large_video(round(bench.short_s / 3), size)
        bench.use(0)  # for a new worker
        bench.time_s(video, model=None)
        peak_mb = worker_peak_mb()
        yield f"A worker's peak memory, {name}", f"{peak_mb:.0f} MB", "calibration included"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {', '.join(ROWS)}")
    parser.add_argument("--minutes", type=float, default=20, help="of the long video (default 20)")
    parser.add_argument("--method", choices=get_args(Method), default="extended")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row named {', '.join(unknown)}: choose from {', '.join(ROWS)}")
    chosen = [name for name in ROWS if name in (arguments.rows or ROWS)]
    if {"minio", "requests"} & set(chosen) and not shutil.which("minio"):
        parser.error("the rows minio and requests need minio on PATH")

    s3.isolate_aws_settings()
    print(
        f"--method {arguments.method}, {arguments.minutes:g} minutes of {SIZE[0]}x{SIZE[1]} "
        f"at {FPS} fps, on {harness.machine()}"
    )
    harness.print_header("Work", "Result", "From")
    with ExitStack() as stack:
        bench = Bench(stack, arguments.minutes, arguments.method)
        for name in chosen:
            for cells in ROWS[name](bench):
                harness.print_row(*cells)


if __name__ == "__main__":
    main()
