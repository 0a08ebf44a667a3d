"""crowdseg beside a neural detector and beside decoding alone: the same frames, on one core.

    python -m benchmarks.speed PEER.onnx [VIDEO ...]

Without videos it takes each `*/video.*` in CROWDSEG_DATASETS. It runs on Linux only.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path
from statistics import geometric_mean, median
from typing import get_args

from benchmarks import harness, peer
from crowdseg_dist.method.options import Method


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("peer", type=Path, help="the detector, as ONNX with a free input size")
    parser.add_argument("videos", type=Path, nargs="*")
    parser.add_argument("--method", choices=get_args(Method), default="extended")
    parser.add_argument("--model", type=Path, help="use this model, and do not calibrate")
    parser.add_argument("--repeats", type=int, default=3, help="of the short timings (default 3)")
    arguments = parser.parse_args()
    if not arguments.videos and (datasets := os.environ.get("CROWDSEG_DATASETS")):
        arguments.videos = sorted(Path(datasets).glob("*/video.*"))
    if not arguments.videos:
        parser.error("name some videos, or set CROWDSEG_DATASETS")
    for path in (arguments.peer, *arguments.videos):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    return arguments


def count(video, arguments):
    """Runs from file to Parquet. The first calibrates, and the others find its model."""
    runs = []
    with tempfile.TemporaryDirectory() as output:
        for _ in range(arguments.repeats):
            settings = {"method": arguments.method, "model": arguments.model}
            runs.append(harness.timed_run(video, output, **settings))
            shutil.rmtree(Path(output, "frames"))
    return runs


def startup_seconds(method):
    """What a whole command takes beyond the same run on warm workers."""
    with tempfile.TemporaryDirectory() as scratch:
        video, model = harness.short_video(Path(scratch))
        with harness.warm_ray(1, method):
            warm = harness.timed_run(video, model=model, method=method).seconds
        with harness.pinned(1):
            flags = ("--model", model, "--method", method, "--workers", "1")
            return harness.command_seconds(video, *flags) - warm


def main():
    arguments = parse_arguments()
    peer.check_runtimes()
    with harness.warm_ray(1, arguments.method):
        counted = {video: count(video, arguments) for video in arguments.videos}

    print(f"--method {arguments.method}, in ms a frame on one core of {harness.machine()}")
    runtimes = [f"Peer, {runtime}" for runtime in peer.RUNTIMES]
    harness.print_header(
        "Video", "Frames", "Decoding alone", "crowdseg", *runtimes, "Speed-up", "Calibration"
    )
    gains, ceilings = [], []
    with harness.pinned(1):
        for video, runs in counted.items():
            first = runs[0].summary
            floor = median(harness.decoding_seconds(video) for _ in runs)
            ours = median(run.seconds for run in runs)
            peers = [peer.peer_seconds(name, arguments.peer, video) for name in peer.RUNTIMES]
            gains.append(min(peers) / ours)
            ceilings.append(min(peers) / floor)
            harness.print_row(
                video.parent.name if video.stem == "video" else video.name,
                first.frames,
                *(f"{1000 * each / first.frames:.2f}" for each in (floor, ours, *peers)),
                f"{gains[-1]:.1f}x",
                f"{first.timings.calibration_s:.1f} s",
            )
    print(
        f"\nAgainst the peer's faster runtime: geometric mean {geometric_mean(gains):.1f}x, "
        f"least {min(gains):.1f}x. Decoding alone would give {geometric_mean(ceilings):.1f}x."
    )
    print(f"Start-up, once for each command: {startup_seconds(arguments.method):.1f} s.")


if __name__ == "__main__":
    main()
