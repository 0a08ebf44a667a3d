"""The `crowdseg` command."""

import argparse
import importlib
import io
import logging
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from crowdseg_dist import __version__
from crowdseg_dist.cli import commands
from crowdseg_dist.errors import CrowdsegError, UsageError
from crowdseg_dist.spelling import closest, suggestion

_FIRST_IN_HELP = ("demo", "run", "plan", "submit", "status", "counts", "report")
_EXIT_STATUSES = (
    "Exit status: 0 done, 1 could not run, 2 wrong usage or settings, "
    "3 done but some videos failed."
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def build_parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The main parser, and each command's."""
    parser = _Parser(
        prog="crowdseg",
        description="Count people in archives of fixed-camera video.",
        epilog=_EXIT_STATUSES,
    )
    parser.add_argument("--version", action="version", version=f"crowdseg {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in dict.fromkeys([*(name for name in _FIRST_IN_HELP if name in found), *found]):
        # Commands import the heavy libraries only when they run, so that --help stays quick.
        command = importlib.import_module(f"{commands.__name__}.{name}")
        # No abbreviations, as a new flag would break the scripts that used them.
        subparser = subparsers.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        command.add_arguments(subparser)
        subparser.set_defaults(execute=command.execute)
    return parser, dict(subparsers.choices)


def parse(words: Sequence[str]) -> argparse.Namespace:
    main_parser, parsers = build_parsers()
    if not words:
        main_parser.exit(UsageError.exit_status, main_parser.format_help())
    if words[0].startswith("-"):
        return main_parser.parse_args(words)
    if words[0] not in parsers:
        raise UsageError(f"{words[0]!r} is not a command: {suggestion(words[0], parsers)}")
    parser = parsers[words[0]]
    arguments, unknown = parser.parse_known_intermixed_args(words[1:])
    if unknown:
        word = next((word for word in unknown if word.startswith("-")), unknown[0])
        flag = closest(word.partition("=")[0], parser._option_string_actions)
        if flag and word.startswith("-"):
            raise UsageError(f"{word} is not an option of {words[0]}: did you mean {flag}?")
        parser.error(f"{word!r} was not expected")
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # names that the locale cannot spell
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("crowdseg_dist").setLevel(logging.INFO)
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
        status = int(arguments.execute(arguments))
        sys.stdout.flush()  # a closed pipe or a full disk shows only now
    except CrowdsegError as error:
        print(f"crowdseg: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("crowdseg: stopped", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as in `crowdseg counts OUTPUT | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as error:
        if os.getenv("CROWDSEG_DEBUG"):
            raise
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        print(f"crowdseg: {cause} (set CROWDSEG_DEBUG=1 to see where)", file=sys.stderr)
        return CrowdsegError.exit_status
    return status
