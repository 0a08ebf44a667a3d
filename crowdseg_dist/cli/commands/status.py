"""Show an output's latest runs, each camera's coverage, and the videos that failed."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from crowdseg_dist.cli.question_flags import add_question_arguments, question_from
from crowdseg_dist.cli.wording import between, length, table, utc

if TYPE_CHECKING:
    from crowdseg_dist.results.runs import RunSummary
    from crowdseg_dist.results.status import CameraStatus, Status

_FAILURES_SHOWN = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_question_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.results.status import status

    found = status(cameras=arguments.camera, **question_from(arguments)[1])
    print(found.model_dump_json(indent=1) if arguments.json else "\n\n".join(_sections(found)))
    return 0


def _sections(status: "Status") -> Iterator[str]:
    if status.runs:
        yield table(
            ("run started (UTC)", "took", "hours written", "videos failed", "state"),
            [
                (
                    utc(run.started),
                    length(run.timings.total_s),
                    run.hours_written,
                    run.videos_failed,
                    _state(run),
                )
                for run in status.runs
            ],
        )
    if status.cameras:
        yield table(
            ("camera", "from (UTC)", "to", "hours", "empty", "footage", "frames", "ok", "note"),
            [
                (
                    camera.camera, utc(camera.start), utc(camera.stop), camera.hours,
                    camera.empty_hours, length(camera.observed_s), camera.frames,
                    f"{camera.statuses.get('ok', 0) / camera.frames:.1%}" if camera.frames else "-",
                    "; ".join(_notes(camera)),
                )
                for camera in status.cameras
            ],
        )  # fmt: skip
    failures = [
        (each.camera, each.video, "on request" if each.remembered else "next run", each.cause)
        for each in status.failures[:_FAILURES_SHOWN]
    ]
    header = ("camera", "failed video", "retried", "cause")
    yield table(header, failures) if failures else "No video has failed."
    if more := len(status.failures) - len(failures):
        yield f"And {more:,} more, which --json lists."


def _state(run: "RunSummary") -> str:
    if run.state == "running":
        return "running, or killed"
    if run.state == "done" and not run.complete:
        return "done, with work left for the next run"
    return f"{run.state}: {run.error}" if run.error else run.state


def _notes(camera: "CameraStatus") -> Iterator[str]:
    if camera.provisional_hours:
        why = [model.note for model in camera.models if model.provisional][-1:]
        yield ": ".join([f"{camera.provisional_hours:,} h provisional", *why])
    for start, stop in camera.purged:
        yield f"purged{between(start, stop)}"
