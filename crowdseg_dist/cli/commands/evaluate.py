"""Score a run's results for one video against labels."""

import argparse
import json
from dataclasses import asdict

from crowdseg_dist.cli.label_flags import add_label_arguments, label_options_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="a run's folder or s3:// prefix")
    parser.add_argument("--video", metavar="KEY", help="the labelled video, if there are several")
    parser.add_argument("--camera", metavar="NAME", help="its camera, to save reading the others")
    parser.add_argument(
        "--unlabelled-is-empty",
        action="store_true",
        help="score the frames without labels too, as having nobody in them",
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_label_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.analytics.evaluation import evaluate

    found = evaluate(
        arguments.output,
        arguments.labels,
        video=arguments.video,
        camera=arguments.camera,
        from_frame=arguments.from_frame,
        to_frame=arguments.to_frame,
        unlabelled_is_empty=arguments.unlabelled_is_empty,
        label_options=label_options_from(arguments),
    )
    if arguments.json:
        print(json.dumps(asdict(found)))
        return 0
    lines = {
        "video": found.video,
        "frames scored": f"{found.frames:,}",
        "precision": f"{found.precision:.3f}",
        "recall": f"{found.recall:.3f}",
        "F1": f"{found.f1:.3f}",
        "people a frame": f"{found.true_mean_count:.2f} in the labels",
        "count error": f"{found.count_mae:.2f} a frame, with a bias of {found.count_bias:+.2f}",
    }
    if found.idf1 is not None:
        lines["IDF1"] = f"{found.idf1:.3f}"
    if found.crossings_wrong is not None:
        lines["crossings wrong"] = f"{found.crossings_wrong} of {found.true_crossings}"
    if found.frames_not_counted:
        lines["not counted"] = f"{found.frames_not_counted:,} frames, scored as all missed"
    if found.frames_not_analysed:
        lines["not analysed"] = f"{found.frames_not_analysed:,} labelled frames, left out"
    for name, text in lines.items():
        print(f"{name:17}{text}")
    return 0
