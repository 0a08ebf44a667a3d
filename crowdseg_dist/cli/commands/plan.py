"""Show the cameras, hours and gaps, the work that is left and its cost. Nothing is written."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from crowdseg_dist.cli.job_flags import add_job_arguments, job_from
from crowdseg_dist.cli.wording import between, length, plural, size, table, utc

if TYPE_CHECKING:
    from crowdseg_dist.archive.forecast import Plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.archive.forecast import plan

    found = plan(job_from(arguments))
    print(found.model_dump_json(indent=1) if arguments.json else "\n\n".join(_sections(found)))
    return 0


def _sections(plan: "Plan") -> Iterator[str]:
    if plan.cameras:
        yield table(
            ("camera", "from (UTC)", "to", "videos", "bad", "gaps", "hours", "to count"),
            [
                (
                    c.camera,
                    utc(c.start),
                    utc(c.stop),
                    c.videos,
                    c.bad_videos,
                    c.gaps,
                    c.hours,
                    c.hours_to_count,
                )
                for c in plan.cameras
            ],
        )
    gaps = [
        (camera.camera, utc(gap.start), length((gap.stop - gap.start).total_seconds()))
        for camera in plan.cameras
        for gap in camera.longest_gaps[:1]
    ]
    if gaps:
        yield table(("camera", "longest gap from (UTC)", "lasting"), gaps)
    yield "\n".join([*plan.notes, *_totals(plan)])


def _totals(plan: "Plan") -> Iterator[str]:
    total = plan.total
    if plan.since or plan.until:
        yield f"Dates (UTC):{between(plan.since, plan.until)}."
    yield (
        f"{plural(len(plan.cameras), 'camera')}, {plural(total.videos, 'video')}, "
        f"{plural(total.hours, 'camera-hour')}."
    )
    if total.hours_with_other_settings:
        yield (
            f"{plural(total.hours_with_other_settings, 'camera-hour')} counted with other "
            "settings, which --redo would count again."
        )
    if not total.hours_to_count:
        yield "Nothing is left to count."
        return
    yield (
        f"To count: {plural(total.hours_to_count, 'camera-hour')}, "
        f"{length(total.footage_to_count_s)} of footage, {size(total.bytes_to_read)}."
    )
    yield (
        f"Rough cost: {length(total.core_hours * 3600)} on one core, "
        f"and {plural(total.requests, 'request')}."
    )
    if not plan.exact:
        yield "The lengths of new videos, and so the gaps, are estimated from names and a sample."
