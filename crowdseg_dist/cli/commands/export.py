"""Write boxes and tracks as MOTChallenge text, one file for each video."""

import argparse

from crowdseg_dist.cli.question_flags import add_question_arguments, question_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_question_arguments(parser)
    parser.add_argument(
        "--out", required=True, metavar="PATH", help="a folder, or a .txt file for one video"
    )
    parser.add_argument(
        "--video", metavar="KEY", action="append", help="repeat it for several (default: all)"
    )
    parser.add_argument(
        "--confirmed-only",
        action="store_true",
        help="leave out detections without a track, which otherwise have the id -1",
    )


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.analytics.export import export_mot

    _, question = question_from(arguments)
    videos = export_mot(
        out=arguments.out,
        cameras=arguments.camera,
        videos=arguments.video,
        confirmed_only=arguments.confirmed_only,
        **question,
    )
    print(f"Wrote {videos:,} video{'s' * (videos != 1)} to {arguments.out}")
    return 0
