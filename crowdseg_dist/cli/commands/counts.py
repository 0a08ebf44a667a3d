"""Occupancy, line crossings and dwell in bins of time."""

import argparse
import sys

from crowdseg_dist.cli.question_flags import add_question_arguments, question_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_question_arguments(parser)
    parser.add_argument(
        "--every",
        metavar="INTERVAL",
        help="such as 10s, 1h, 1d, 1w or 1month (default: the job's, or else 15min)",
    )
    parser.add_argument(
        "--out", metavar="FILE", help="write a .parquet, .csv or .json file rather than print"
    )
    parser.add_argument("--json", action="store_true", help="print JSON rather than a table")


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.analytics.counts import counts
    from crowdseg_dist.analytics.printing import text_lines
    from crowdseg_dist.analytics.saving import encoder_for, json_bytes, save_counts
    from crowdseg_dist.intervals import CountsSettings

    settings, question = question_from(arguments)
    if arguments.out:
        encoder_for(arguments.out)  # a wrong ending is refused before the work
    every = arguments.every or (settings.counts or CountsSettings()).every
    table = counts(every=every, cameras=arguments.camera, regions=settings.cameras, **question)
    if arguments.out:
        save_counts(table, arguments.out)
        print(f"Wrote {len(table):,} rows to {arguments.out}")
    elif arguments.json:
        sys.stdout.write(json_bytes(table).decode())
    elif len(table):
        sys.stdout.writelines(f"{line}\n" for line in text_lines(table))
    else:
        print("There are no frames in that period.")
    return 0
