"""Starting a private Ray on this machine, or joining the cluster that the user named."""

import logging
import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from crowdseg_dist.errors import CrowdsegError, UsageError

logger = logging.getLogger(__name__)

# Ray reads these when it is imported, and so does each process that it starts.
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` uploads the working folder, .env and all
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # or SIGTERM prints a C++ stack trace
}
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # despite its name, on Linux too
_EMBEDDED_CONFIG = {
    "enable_metrics_collection": False,
    "task_events_report_interval_ms": 0,
    "worker_niceness": 0,  # or any other busy program starves the run
    "health_check_failure_threshold": 1000,  # the only node may be slow, but is never lost
    # Workers import the method while the driver is still busy starting.
    "preload_python_modules": [
        "crowdseg_dist.engine.tasks",
        "crowdseg_dist.video.reader",
        "crowdseg_dist.counting.clips",
    ],
}
_LONGEST_TEMP_PATH = 20  # Ray's sockets lie under it, and a socket's path has 107 bytes
_CONNECT_TIMEOUT_S = 10
_OBJECT_STORE_BYTES = 1 << 30  # no pixels go there; Ray's default is a third of the memory


def running_already() -> bool:
    """Whether the calling program has a Ray of its own, which is then used and left running."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def own_node_died() -> bool:
    """Whether a Ray that this process started has lost a process that it cannot do without."""
    from ray._private import worker

    node = worker._global_node
    dead: list[tuple[str, object]] = node.dead_processes() if node else []
    return any(kind in ("raylet", "gcs_server") for kind, _ in dead)


@contextmanager
def embedded_ray(workers: int | None) -> Iterator[None]:
    """A Ray that listens on loopback only, calls nobody and leaves no file behind.

    Its processes end with the thread that entered this context.
    """
    temp = tempfile.gettempdir()
    with ExitStack() as stack:
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(
                prefix="crowdseg-",
                dir=temp if len(temp) <= _LONGEST_TEMP_PATH else "/tmp",
                ignore_cleanup_errors=True,
            )
        )
        # A token for this run alone, or Ray would write one into the user's home.
        stack.enter_context(environment(_QUIET | _token()))
        stack.enter_context(_notices_logged(logging.DEBUG))
        import ray

        stack.callback(ray.shutdown)
        with loopback_only():
            _init(
                "could not start Ray",
                address="local",
                num_cpus=workers,
                num_gpus=0,
                object_store_memory=_OBJECT_STORE_BYTES,
                include_dashboard=False,
                _temp_dir=folder,
                _system_config=dict(_EMBEDDED_CONFIG),
            )
        yield


@contextmanager
def loopback_only() -> Iterator[None]:
    """Start Ray's nodes within this, to keep them from looking for the outside world."""
    from ray._private import ray_constants
    from ray._private.node import Node

    with ExitStack() as stack:
        stack.enter_context(environment(_QUIET | _LOOPBACK))
        # The variable is for the processes that Ray starts. This one has imported Ray already.
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        # The dashboard's process probes cloud metadata addresses, and no setting stops it.
        # One machine needs neither it nor the two monitors, which take half of Ray's start.
        for start in ("start_api_server", "start_monitor", "start_log_monitor"):
            stack.enter_context(patch.object(Node, start, lambda *_, **__: None))
        yield


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    """A connection to a running cluster."""
    _check_reachable(address)
    with environment(_QUIET), _notices_logged(logging.WARNING):
        import ray

        try:
            _init(f"could not join the Ray cluster at {address}", address=address)
            yield
        finally:
            ray.shutdown()


@contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    """Set variables for a while. Unlike `patch.dict`, never hides the rest from other threads."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _notices_logged(level: int) -> Iterator[None]:
    """Ray prints pages on standard output when a worker dies, which a run gets over by itself."""

    def log(notice: dict[str, Any], **_: object) -> None:
        logger.log(level, "Ray: %s", " ".join(notice["lines"]).partition("\n")[0])

    with patch("ray._private.worker.print_to_stdstream", log):
        yield


def _token() -> dict[str, str]:
    from_user = {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys()
    return {} if from_user else {"RAY_AUTH_TOKEN": secrets.token_hex(32)}


def _init(failure: str, **options: Any) -> None:
    import ray
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    AuthenticationTokenLoader.instance().reset_cache()  # it may hold an earlier run's token
    try:
        ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
    except Exception as error:  # Ray raises plain Exception for several causes
        raise CrowdsegError(f"{failure}: {' '.join(str(error).split())}") from None


def _check_reachable(address: str) -> None:
    """Fail in seconds where Ray would keep trying for minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or "://" in address:
        raise UsageError(
            "--ray-address takes 'auto' or the head's HOST:PORT, such as 10.0.0.5:6379, on a "
            "machine of the cluster. From elsewhere, use `crowdseg submit`"
        )
    try:
        socket.create_connection((host, port), _CONNECT_TIMEOUT_S).close()
    except OSError as error:
        cause = error.strerror or error
        raise CrowdsegError(f"no Ray cluster answers at {address}: {cause}") from None
