"""Check the counts: draw random frames for a person to count, then score their sheet."""

import argparse
import json
import shlex
from dataclasses import asdict

from crowdseg_dist.cli.question_flags import add_question_arguments, question_from
from crowdseg_dist.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_question_arguments(parser, one_camera=True)
    parser.add_argument("--out", metavar="FOLDER", help="the audit's pictures and sheet")
    parser.add_argument("--frames", type=int, default=100, metavar="N", help="default: 100")
    parser.add_argument("--seed", type=int, metavar="N", help="draw the same sample again")
    parser.add_argument("--source", help="if the videos have moved since the run")
    parser.add_argument("--sheet", metavar="FILE", help="score this filled sheet")
    parser.add_argument("--json", action="store_true", help="print the score as JSON")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.sheet:
        _score(arguments)
    elif arguments.out:
        _draw(arguments)
    else:
        raise UsageError("give --out FOLDER to draw a sample, or --sheet FILE to score one")
    return 0


def _draw(arguments: argparse.Namespace) -> None:
    from crowdseg_dist.analytics.audit import draw_audit

    settings, question = question_from(arguments)
    sheet = draw_audit(
        out=arguments.out,
        camera=arguments.camera,
        frames=arguments.frames,
        source=arguments.source,
        masks={name: settings.options_for(name).mask for name in settings.cameras},
        seed=arguments.seed,
        **question,
    )
    print(f"Count the people in each picture, and fill in the last column of {sheet}")
    print(f"Then run: crowdseg audit --sheet {shlex.quote(sheet)}")


def _score(arguments: argparse.Namespace) -> None:
    from crowdseg_dist.analytics.audit import score_audit
    from crowdseg_dist.intervals import spoken

    audit = score_audit(arguments.sheet, folder=arguments.out)
    if arguments.json:
        fields = asdict(audit)
        estimate = fields.pop("estimate")
        print(json.dumps(fields | estimate))
        return
    found = audit.estimate
    print(
        f"{audit.camera!r}: {found.frames} of {audit.drawn} frames checked, "
        f"from {spoken(audit.observed_s)} of footage\n"
        f"counted mean    {found.counted_mean:6.2f}\n"
        f"bias            {found.bias:+6.2f}  (counted less true)\n"
        f"mean error      {found.mean_error:6.2f}  people a frame\n"
        f"corrected mean  {found.corrected_mean:6.2f}  "
        f"(95% interval {found.low:.2f} to {found.high:.2f})"
    )
