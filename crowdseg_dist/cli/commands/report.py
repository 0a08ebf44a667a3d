"""Write one offline HTML page of counts, coverage and camera health."""

import argparse

from crowdseg_dist.cli.question_flags import add_question_arguments, question_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_question_arguments(parser)
    parser.add_argument("--out", metavar="FILE", default="report.html", help="default: %(default)s")
    parser.add_argument("--every", metavar="INTERVAL", help="default: one that suits the period")
    parser.add_argument(
        "--pictures", action="store_true", help="put a picture from each camera in the page"
    )
    parser.add_argument("--source", help="for --pictures, if the videos have moved since the run")


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.analytics.report import report

    settings, question = question_from(arguments)
    report(
        out=arguments.out,
        every=arguments.every,
        cameras=arguments.camera,
        regions=settings.cameras,
        pictures=arguments.pictures,
        source=arguments.source,
        **question,
    )
    print(f"Wrote {arguments.out}")
    return 0
