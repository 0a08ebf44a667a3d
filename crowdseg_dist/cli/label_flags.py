"""The flags that `train` and `evaluate` share."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crowdseg_dist.analytics.labels import LabelOptions


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("labels")
    group.add_argument(
        "--labels", required=True, metavar="FILE", help="MOTChallenge text or COCO JSON"
    )
    group.add_argument(
        "--from-frame",
        type=int,
        default=0,
        metavar="N",
        help="use frames from N on, counted from 0",
    )
    group.add_argument("--to-frame", type=int, metavar="N", help="use frames before N")
    group.add_argument(
        "--first-frame",
        type=int,
        choices=(0, 1),
        help="the number that the file gives the video's first frame (MOTChallenge: 1)",
    )
    group.add_argument(
        "--category", metavar="NAME", help="the name or number of the class for people"
    )
    group.add_argument(
        "--min-score",
        type=float,
        default=0.5,
        metavar="X",
        help="leave out a detector's boxes that score less (default: 0.5)",
    )


def label_options_from(arguments: argparse.Namespace) -> "LabelOptions":
    from crowdseg_dist.analytics.labels import LabelOptions

    return LabelOptions(
        first_frame=arguments.first_frame,
        category=arguments.category,
        min_score=arguments.min_score,
    )
