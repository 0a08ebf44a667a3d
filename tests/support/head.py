"""A real Ray head with the Jobs API, on loopback."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.s3 import free_port


@contextmanager
def ray_head(token):
    """Yields the address of the Jobs API."""
    with tempfile.TemporaryDirectory(prefix="head", dir="/tmp", ignore_cleanup_errors=True) as home:
        # Without this file, Ray's dashboard asks the clouds' metadata addresses where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        port = free_port()
        flags = {
            "port": free_port(),
            "dashboard-port": port,
            "dashboard-agent-listen-port": free_port(),
            "min-worker-port": 0,
            "max-worker-port": 0,
            "num-cpus": 1,
            "object-store-memory": 100 * 2**20,
            "temp-dir": home,
        }
        variables = {name: os.environ[name] for name in os.environ if not name.startswith("RAY_")}
        variables.pop("AWS_ENDPOINT_URL", None)
        variables |= {
            "HOME": home,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": token,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        log = Path(home, "start.log")
        with log.open("w") as output:
            head = subprocess.Popen(
                ["ray", "start", "--head", "--block", *(f"--{k}={v}" for k, v in flags.items())],
                env=variables | {"PYTHONUNBUFFERED": "1"},
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            address = f"http://127.0.0.1:{port}"
            deadline = time.monotonic() + 180
            while not (_answers(address, token) and "Ray runtime started" in log.read_text()):
                assert head.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield address
        finally:
            with suppress(ProcessLookupError):
                os.killpg(head.pid, signal.SIGKILL)
            head.wait()


def _answers(address, token):
    request = urllib.request.Request(
        f"{address}/api/version", headers={"Authorization": f"Bearer {token}"}
    )
    try:
        with urllib.request.urlopen(request, timeout=5):
            return True
    except OSError:
        return False
