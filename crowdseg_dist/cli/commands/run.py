"""Count the people in a video, a folder or an s3:// prefix. Only new work is done."""

import argparse
import signal
import sys
from typing import TYPE_CHECKING

from crowdseg_dist.cli.job_flags import add_job_arguments, job_from

if TYPE_CHECKING:
    from crowdseg_dist.results.runs import RunSummary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.engine.running import run
    from crowdseg_dist.engine.stopping import Terminated

    try:
        summary = run(job_from(arguments))
    except KeyboardInterrupt as stop:
        print("crowdseg: stopped. Finished hours are kept; run again to go on", file=sys.stderr)
        return 128 + (signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT)
    print(_describe(summary))
    return summary.exit_status


def _describe(summary: "RunSummary") -> str:
    from crowdseg_dist.cli.wording import plural
    from crowdseg_dist.engine.progress import clock

    text = "Nothing was written" if summary.exit_status else "Nothing new"
    if summary.hours_written:
        text = (
            f"Counted {plural(summary.frames, 'frame')} ({clock(summary.footage_s)} of footage) in "
            f"{summary.timings.total_s:.1f} s, and wrote "
            f"{plural(summary.hours_written, 'camera-hour')} to {summary.output}/frames"
        )
    if summary.hours_up_to_date:
        text += f"; {plural(summary.hours_up_to_date, 'camera-hour')} up to date"
    if summary.videos_failed:
        text += f"; {plural(summary.videos_failed, 'video')} failed"
    if summary.hours_failed:
        text += f"; {plural(summary.hours_failed, 'camera-hour')} left for the next run"
    return f"{text}."
