"""Jobs on a running Ray cluster, through its Jobs API."""

import logging
import secrets
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, cast
from urllib.parse import urlsplit

from crowdseg_dist.engine.bundle import Bundle, entrypoint
from crowdseg_dist.engine.cluster import environment
from crowdseg_dist.errors import CrowdsegError, UsageError
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import open_store

logger = logging.getLogger(__name__)

State = Literal["pending", "running", "succeeded", "failed", "stopped"]

_TIMEOUTS_S = (10, 120)  # to connect, and for a reply
_STOP_WAIT_S = 30  # between SIGTERM and SIGKILL, for the run to write its summary
_OUTAGE_S = 120  # how long a follower waits for a head that has stopped answering
_POLL_S = 0.5
_LOG_BYTES_A_SECOND = 100_000  # each poll fetches the whole log, so long logs are polled less
_RAYS_OWN_LINES = ("Running entrypoint for job ", "\tINFO job_manager.py:")


class ClusterUnreachableError(CrowdsegError):
    """The head gave no answer. Its jobs may well be running."""


@dataclass(frozen=True)
class ClusterJob:
    id: str
    state: State
    exit_status: int | None  # that of `crowdseg run`; None until the job has ended
    output: str
    submitted: datetime | None
    cause: str | None  # where Ray, rather than the run, failed


class Cluster:
    """A Ray cluster's Jobs API, such as http://head:8265.

    The token comes from RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH or ~/.ray/auth_token.
    """

    def __init__(self, address: str) -> None:
        self.address = _as_url(address)
        with self._explained():
            self._client = _connect(self.address)

    def submit(self, job: Job) -> ClusterJob:
        """Start a job, with its model and manifest files, and return at once.

        If the very same job is still running, that one is returned and no second one starts.
        No credentials are sent: each node uses its own.
        """
        bundle = Bundle.of(job)
        for earlier in self._listed():
            if earlier.metadata.get("crowdseg_job") == bundle.id and not earlier.end_time:
                logger.info("The same job is still running, so no second one is started")
                return _described(earlier)
        for store in map(open_store, (job.source, job.output)):
            if store.is_local:
                logger.info("%s is taken as a path on the cluster's head", store.uri)
        job_id = f"crowdseg-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        with tempfile.TemporaryDirectory(prefix="crowdseg-") as folder, self._explained():
            bundle.write_to(Path(folder))
            self._client.submit_job(
                entrypoint=entrypoint(),
                submission_id=job_id,
                runtime_env={
                    "working_dir": folder,
                    "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(_STOP_WAIT_S)},
                },
                metadata={"crowdseg_job": bundle.id, "crowdseg_output": open_store(job.output).uri},
            )
        return self.job(job_id)

    def job(self, job_id: str) -> ClusterJob:
        with self._explained(job_id):
            return _described(self._client.get_job_info(job_id))

    def jobs(self) -> list[ClusterJob]:
        """The crowdseg jobs that the cluster remembers, oldest first."""
        return [_described(job) for job in self._listed()]

    def follow(self, job_id: str, write: Callable[[str], object] | None = None) -> ClusterJob:
        """Wait for a job's end, giving each line of its log to `write` (by default, stdout)."""
        shown, answered = 0, time.monotonic()
        while True:
            try:
                job = self.job(job_id)
                with self._explained(job_id):
                    log = self._client.get_job_logs(job_id)
            except ClusterUnreachableError:
                if time.monotonic() - answered > _OUTAGE_S:
                    raise
                time.sleep(10 * _POLL_S)
                continue
            answered = time.monotonic()
            ended = job.exit_status is not None
            whole_lines = len(log) if ended else log.rfind("\n") + 1
            for line in log[shown:whole_lines].splitlines(keepends=True):
                if not any(mark in line for mark in _RAYS_OWN_LINES):
                    (write or _print)(line)
            shown = max(shown, whole_lines)
            if ended:
                return job
            time.sleep(max(_POLL_S, len(log) / _LOG_BYTES_A_SECOND))

    def stop(self, job_id: str) -> ClusterJob:
        """Stop a job and wait for it. Its finished hours are kept."""
        with self._explained(job_id):
            self._client.stop_job(job_id)
        deadline = time.monotonic() + 2 * _STOP_WAIT_S
        while (job := self.job(job_id)).exit_status is None and time.monotonic() < deadline:
            time.sleep(_POLL_S)
        return job

    def _listed(self) -> list[Any]:
        with self._explained():
            ours = [
                job for job in self._client.list_jobs() if "crowdseg_job" in (job.metadata or ())
            ]
        return sorted(ours, key=lambda job: job.start_time or 0)

    @contextmanager
    def _explained(self, job_id: str | None = None) -> Iterator[None]:
        from ray.exceptions import AuthenticationError

        try:
            yield
        except AuthenticationError:
            raise CrowdsegError(
                f"the Ray token for {self.address} is missing or was refused: set RAY_AUTH_TOKEN "
                "to the cluster's, or RAY_AUTH_MODE=disabled if it has none"
            ) from None
        except (OSError, KeyError) as error:  # requests' errors, or a reply that is not Ray's
            cause = (
                "its certificate is not trusted" if "SSLError" in str(error.__context__) else None
            )
            raise ClusterUnreachableError(
                f"no Ray Jobs API answers at {self.address}: "
                f"{cause or 'it listens on the dashboard port of the head, 8265 by default'}"
            ) from None
        except RuntimeError as error:
            reply = str(error).strip()
            if job_id and "status code 404" in reply:
                raise UsageError(f"{self.address} knows no job {job_id!r}") from None
            kind = ClusterUnreachableError if "status code 5" in reply else CrowdsegError
            raise kind(f"{self.address} answered: {reply.splitlines()[-1]:.300}") from None


def submit(job: Job, address: str, *, wait: bool = True) -> ClusterJob:
    """Run a job on the Ray cluster whose Jobs API is at `address`, and print its log."""
    cluster = Cluster(address)
    started = cluster.submit(job)
    return cluster.follow(started.id) if wait else started


def _connect(url: str) -> Any:
    from ray.job_submission import JobSubmissionClient

    class Client(JobSubmissionClient):
        def _do_request(self, *arguments: Any, **options: Any) -> Any:
            return super()._do_request(*arguments, timeout=_TIMEOUTS_S, **options)

    for talkative in ("ray.dashboard.modules.dashboard_sdk", "ray._private.runtime_env.packaging"):
        logging.getLogger(talkative).setLevel(logging.WARNING)
    # Ray lets its variables override the address that it is given.
    with environment({"RAY_API_SERVER_ADDRESS": url}):
        return Client(url)


def _as_url(address: str) -> str:
    url = address if "://" in address else f"http://{address}"
    if "@" in url:
        raise UsageError("credentials do not belong in the address: set RAY_AUTH_TOKEN")
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    except ValueError:
        pass
    raise UsageError(f"{address!r} is not the address of a Jobs API, such as http://head:8265")


def _described(details: Any) -> ClusterJob:
    state = cast("State", details.status.value.lower())
    code, cause = details.driver_exit_code, None
    if state == "failed" and not code:
        cause = (details.message or "unknown").strip().splitlines()[0]
    failure = 128 - code if code and code < 0 else code or 1  # a negative code is a signal
    return ClusterJob(
        id=details.submission_id,
        state=state,
        exit_status={"succeeded": 0, "stopped": 128 + signal.SIGTERM, "failed": failure}.get(state),
        output=(details.metadata or {}).get("crowdseg_output", ""),
        submitted=details.start_time and datetime.fromtimestamp(details.start_time // 1000, UTC),
        cause=cause,
    )


def _print(line: str) -> None:
    sys.stdout.write(line)
    sys.stdout.flush()
