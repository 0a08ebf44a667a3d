"""A guard against an --out that names one of the command's own inputs."""

import os
from pathlib import Path

from crowdseg_dist.errors import UsageError
from crowdseg_dist.storage import Location, is_uri


def refuse_overwriting(out: Location, *inputs: Location | None) -> None:
    for given in inputs:
        if given is not None and _plain(given) == _plain(out):
            raise UsageError(f"{out} is also an input, and would be lost: name another file")


def _plain(location: Location) -> str:
    return os.fspath(location if is_uri(location) else Path(location).expanduser().resolve())
