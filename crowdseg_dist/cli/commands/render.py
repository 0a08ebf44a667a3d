"""Draw a video's people, the paper's stages, or a camera's zones and lines on a grid."""

import argparse
from pathlib import Path

from crowdseg_dist.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", metavar="VIDEO", help="a file or an s3:// URI")
    parser.add_argument(
        "--out",
        required=True,
        metavar="FILE",
        help="an .mp4 for a stretch with boxes and ids; a .png or .jpg for one frame with a grid",
    )
    parser.add_argument(
        "--start", type=float, default=0, metavar="SECONDS", help="from the video's first frame"
    )
    parser.add_argument(
        "--seconds", type=float, default=30, metavar="N", help="the stretch's length (default: 30)"
    )
    parser.add_argument(
        "--stages", action="store_true", help="draw one frame at each stage of the paper's method"
    )
    parser.add_argument(
        "--results", metavar="OUTPUT", help="draw the people of this run, rather than count anew"
    )
    parser.add_argument("--job", metavar="FILE", help="draw a camera's zones, lines and mask")
    parser.add_argument("--camera", metavar="NAME", help="the video's camera")
    parser.add_argument("--model", metavar="FILE", help="without one, the video calibrates itself")
    parser.add_argument("--method", metavar="NAME", help="as for `run`")


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.drawing.render import (
        PICTURE_SUFFIXES,
        render_frame,
        render_stages,
        render_video,
    )
    from crowdseg_dist.settings import load_settings

    if arguments.results and (arguments.stages or arguments.model or arguments.method):
        raise UsageError("--results draws what was counted: omit --stages, --model and --method")
    settings = load_settings(arguments.job, model=arguments.model, method=arguments.method)
    video, out, results = arguments.video, arguments.out, arguments.results
    shared = {"start_s": arguments.start, "settings": settings, "camera": arguments.camera}
    if arguments.stages:
        render_stages(video, out, **shared)
    elif Path(out).suffix.lower() in PICTURE_SUFFIXES:
        render_frame(video, out, results=results, **shared)
    else:
        render_video(video, out, seconds=arguments.seconds, results=results, **shared)
    print(f"Wrote {out}")
    return 0
