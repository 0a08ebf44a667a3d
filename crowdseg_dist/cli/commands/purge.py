"""Remove results by camera and time, after showing what would go. Runs do not bring them back."""

import argparse
import sys
from functools import partial

from crowdseg_dist.cli.question_flags import add_question_arguments, question_from
from crowdseg_dist.cli.wording import plural, size, table, utc
from crowdseg_dist.errors import UsageError

_SWITCHES = {
    "--all": "every camera at all times",
    "--counts": "remove those hours from the kept counts table too",
    "--forget": "let later runs count those hours again, with any settings",
    "--yes": "remove without asking",
    "--dry-run": "only show what would go",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_question_arguments(parser)
    for flag, text in _SWITCHES.items():
        parser.add_argument(flag, action="store_true", help=text)


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.archive.purging import purge

    if (arguments.camera, arguments.since, arguments.until) == (None,) * 3 and not arguments.all:
        raise UsageError("say what to remove: --camera, --since, --until, or --all")
    remove = partial(
        purge,
        cameras=arguments.camera,
        counts=arguments.counts,
        forget=arguments.forget,
        **question_from(arguments)[1],
    )
    rows = [
        (
            each.camera,
            utc(each.start),
            utc(each.stop),
            each.hours,
            size(each.bytes),
            each.counts_rows,
        )
        for each in remove(dry_run=True)
    ]
    header = ("camera", "from (UTC)", "to", "hours", "size", "rows of counts")
    columns = len(header) - (not arguments.counts)
    print(table(header[:columns], [row[:columns] for row in rows]))
    if arguments.dry_run or not (arguments.yes or _agreed()):
        print("Nothing was removed." + ("" if arguments.yes else " Add --yes to remove these."))
        return 0
    hours = plural(sum(each.hours for each in remove()), "camera-hour")
    print(f"Removed {hours}. Later runs will {'' if arguments.forget else 'not '}count them again.")
    return 0


def _agreed() -> bool:
    try:
        return sys.stdin.isatty() and input("Remove these for good? [y/N] ").lower() in ("y", "yes")
    except EOFError:
        return False
