"""The `crowdseg` command."""

import argparse
import importlib
import logging
import pkgutil
import sys
from collections.abc import Sequence

from crowdseg_dist.cli import commands
from crowdseg_dist.errors import CrowdsegError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crowdseg", description="Count people in archives of fixed-camera video."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(commands.__path__):
        # Commands import the heavy libraries only when they run, so that --help stays quick.
        command = importlib.import_module(f"{commands.__name__}.{module.name}")
        subparser = subparsers.add_parser(
            module.name, help=command.__doc__, description=command.__doc__
        )
        command.add_arguments(subparser)
        subparser.set_defaults(execute=command.execute)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("crowdseg_dist").setLevel(logging.INFO)
    try:
        return int(arguments.execute(arguments))
    except CrowdsegError as error:
        print(f"crowdseg: {error}", file=sys.stderr)
        return error.exit_status
