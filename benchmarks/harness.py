"""What the speed benchmarks share: pinned cores, a warm Ray, timed runs and Markdown tables."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av

from crowdseg_dist.engine.cluster import embedded_ray
from crowdseg_dist.engine.running import run
from crowdseg_dist.results.runs import RunSummary
from crowdseg_dist.settings import Job
from crowdseg_dist.synthetic.street import Street
from crowdseg_dist.video.writing import write_video

ALL_CORES = sorted(os.sched_getaffinity(0))


@contextmanager
def pinned(cores):
    """Keep this process, and all that it starts, on that many cores."""

    def move_threads(to):
        for thread in Path("/proc/self/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), to)

    if cores > len(ALL_CORES):
        sys.exit(f"this needs {cores} cores")
    move_threads(ALL_CORES[-cores:])
    try:
        yield
    finally:
        move_threads(ALL_CORES)


@dataclass(frozen=True)
class Run:
    seconds: float  # wall clock, from the call to the last Parquet file, less calibration
    driver_cpu_s: float
    summary: RunSummary


def timed_run(source, output=None, **settings):
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(source=source, output=output or scratch, **settings)
        wall, cpu = time.perf_counter(), time.process_time()
        summary = run(job)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    if summary.exit_status or not summary.frames:
        sys.exit(f"the run on {source} did not count its video: {summary.failures}")
    return Run(wall - summary.timings.calibration_s, cpu, summary)


@contextmanager
def warm_ray(workers, method):
    """A Ray with one core for each worker, whose workers have loaded the method's kernels.

    The driver and Ray's own processes share those cores.
    """
    with pinned(workers), embedded_ray(workers), tempfile.TemporaryDirectory() as scratch:
        video, model = short_video(Path(scratch))
        timed_run(video, model=model, method=method, clip_seconds=2)
        yield


def short_video(folder, fps=10, size=(320, 240)):
    """Ten seconds of rendered people, and a model for them."""
    street = Street(seed=1, seconds=10, fps=fps, size=size)
    write_video(folder / "short.mp4", street.frames(), fps)
    (folder / "short.model").write_bytes(street.model().to_bytes())
    return folder / "short.mp4", folder / "short.model"


def command_seconds(source, *flags):
    """The wall clock of a whole `crowdseg run`."""
    with tempfile.TemporaryDirectory() as output:
        command = [sys.executable, "-m", "crowdseg_dist", "run", source, output, *flags]
        return seconds(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)


def decoded(path):
    """A plain sequential decode on one thread."""
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        yield from container.decode(video=0)


def decoding_seconds(path):
    return seconds(lambda: sum(1 for _ in decoded(path)))


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def machine():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(names, platform.machine())}, {len(ALL_CORES)} cores, PyAV {av.__version__}"


def print_header(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
