"""The flags that `counts`, `report`, `audit` and `export` share: which results to read."""

import argparse
from typing import TYPE_CHECKING, Any

from crowdseg_dist.errors import UsageError

if TYPE_CHECKING:
    from crowdseg_dist.settings import Settings


def add_question_arguments(parser: argparse.ArgumentParser, *, one_camera: bool = False) -> None:
    parser.add_argument(
        "output", nargs="?", metavar="OUTPUT", help="the folder or s3:// prefix that a run wrote"
    )
    parser.add_argument(
        "--job", metavar="FILE", help="take the output, time zone, zones and lines from a job file"
    )
    if one_camera:
        parser.add_argument("--camera", metavar="NAME", help="needed if there are several")
    else:
        parser.add_argument(
            "--camera", metavar="NAME", action="append", help="repeat it for several (default: all)"
        )
    parser.add_argument("--since", metavar="WHEN", help="a date, a time, or an age such as 3d")
    parser.add_argument("--until", metavar="WHEN", help="the same; not included")
    parser.add_argument("--timezone", metavar="ZONE", help="default: the job's, or else UTC")


def question_from(arguments: argparse.Namespace) -> tuple["Settings", dict[str, Any]]:
    """The job's settings, and the keywords for the output and the period.

    A job's own `since` and `until` say what a run looks at, so they do not narrow a question.
    """
    from crowdseg_dist.settings import load_settings

    settings = load_settings(arguments.job, output=arguments.output, timezone=arguments.timezone)
    if settings.output is None:
        raise UsageError("name the OUTPUT of a run, or a job file that has one")
    return settings, {
        "output": settings.output,
        "since": arguments.since,
        "until": arguments.until,
        "timezone": settings.timezone or "UTC",
    }
