"""Make a camera's model from a video and boxes round its people."""

import argparse

from crowdseg_dist.cli.label_flags import add_label_arguments, label_options_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", metavar="VIDEO", help="a file or an s3:// URI")
    parser.add_argument("--out", required=True, metavar="MODEL", help="the file to write")
    add_label_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.calibration.labelled import train

    model = train(
        arguments.video,
        arguments.labels,
        arguments.out,
        from_frame=arguments.from_frame,
        to_frame=arguments.to_frame,
        label_options=label_options_from(arguments),
    )
    print(f"Wrote model {model.id} to {arguments.out}. Give it to `crowdseg run` with --model.")
    return 0
