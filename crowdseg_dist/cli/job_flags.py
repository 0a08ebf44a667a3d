"""The flags that `run`, `plan` and `submit` share. Each is a setting of the same name."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crowdseg_dist.settings import Job

_SWITCH = None
_GROUPS: dict[str, list[tuple[str, str | None, str]]] = {
    "cameras and clocks": [
        (
            "--layout",
            "NAME",
            "how keys name cameras and times: frigate, mediamtx, shinobi, ffmpeg, unifi, dahua, "
            "reolink, a template such as '{camera}/%%Y-%%m-%%d_%%H-%%M-%%S.mp4', or none",
        ),
        ("--manifest", "FILE", "a CSV or Parquet file of key, camera and start, for other names"),
        ("--camera-name", "NAME", "the camera, where the keys name none"),
        ("--timezone", "ZONE", "of the times in the names and of dates, such as Europe/Paris"),
    ],
    "what to count": [
        ("--since", "WHEN", "a date, a date and time, or an age such as 3d"),
        ("--until", "WHEN", "the same; not included, so a date stops at that day's start"),
        ("--catch-up", _SWITCH, "move --since back to the last complete run"),
        ("--full-listing-every", "AGE", "this often, look for late uploads from before --since"),
        ("--retry-failed", _SWITCH, "try the videos that failed in earlier runs again"),
        ("--redo", _SWITCH, "count again the hours that were counted with other settings"),
    ],
    "how to count": [
        ("--model", "FILE", "a trained model; without one, each camera calibrates itself"),
        ("--method", "NAME", "extended (default), or the paper's stages: shape, coherent, paper"),
        ("--fps", "N", "analyse at most N frames a second (default: all)"),
    ],
    "where to run": [
        ("--workers", "N", "tasks at a time (default: one for each core)"),
        ("--clip-seconds", "N", "the length of one task's clip; the results do not depend on it"),
        ("--ray-address", "ADDRESS", "join this Ray cluster, rather than start Ray here"),
    ],
}


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="SOURCE", help="a video, a folder or an s3:// prefix"
    )
    parser.add_argument("output", nargs="?", metavar="OUTPUT", help="a folder or an s3:// prefix")
    parser.add_argument("--job", metavar="FILE", help="settings in a TOML file; flags override it")
    for title, flags in _GROUPS.items():
        group = parser.add_argument_group(title)
        for flag, metavar, text in flags:
            if metavar is _SWITCH:
                group.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
            else:
                group.add_argument(flag, metavar=metavar, help=text)


def job_from(arguments: argparse.Namespace) -> "Job":
    from crowdseg_dist.settings import Job, load_job

    given = {name: value for name, value in vars(arguments).items() if name in Job.model_fields}
    return load_job(arguments.job, **given)
