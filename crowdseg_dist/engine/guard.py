"""What every task checks before it runs: the same code as the driver, and the same files."""

import socket
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from crowdseg_dist import __version__, pulse
from crowdseg_dist.errors import CrowdsegError, UsageError
from crowdseg_dist.method.options import ALGORITHM_VERSION

# Far above the longest stretch that decodes nothing: compiling the kernels on a busy machine.
PATIENCE_S = 300


class ClusterError(CrowdsegError):
    """The cluster cannot run this job at all."""


def build() -> str:
    return f"{__version__} (algorithm {ALGORITHM_VERSION})"


@dataclass(frozen=True)
class Driver:
    build: str
    machine: str
    local_path: str | None  # a source or output that only the driver's machine can see
    patience_s: int

    def check_machine(self, machine: str) -> None:
        if self.local_path is not None and machine != self.machine:
            raise UsageError(
                f"{self.local_path} is a path on {self.machine}, but the cluster also has "
                f"{machine}, which cannot see it: put the source and the output on S3"
            )

    def check_build(self, build: str, machine: str) -> None:
        if build != self.build:
            raise ClusterError(
                f"the driver has crowdseg {self.build}, but {machine} has {build}: "
                "install the same version on every node"
            )


def unexpected(error: BaseException) -> str:
    cause = getattr(error, "cause", error)  # Ray wraps what a task raised
    text = " ".join(str(cause).split())
    return f"an internal error, worth reporting: {type(cause).__name__}: {text:.300}"


def guarded(driver: Driver, function: Callable[..., Any], *arguments: Any) -> Any:
    """Run a task. The checks are repeated because nodes can join while a run is under way."""
    driver.check_build(build(), socket.gethostname())
    driver.check_machine(socket.gethostname())
    with pulse.watched(driver.patience_s):
        return function(*arguments)
