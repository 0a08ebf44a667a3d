"""A job and the files that it names, made ready to travel to a cluster."""

import hashlib
import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crowdseg_dist.archive.listing import layout_of
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import is_uri, open_store, read_file

MAX_SENT_BYTES = 90_000_000  # Ray's Jobs API takes 100 MB in one request
_JOB_FILE = "job.json"
_NOT_INSTALLED = (
    "crowdseg: it is not on the PATH of the cluster's head: install it on every node, "
    "and start Ray from that environment"
)


@dataclass(frozen=True)
class Bundle:
    files: dict[str, bytes]  # by path in the job's working folder

    @classmethod
    def of(cls, job: Job) -> "Bundle":
        layout_of(job)  # refuse a wrong one here, rather than on the cluster
        settings: dict[str, Any] = job.model_dump(mode="json", exclude_defaults=True) | {
            "version": job.version,
            "source": open_store(job.source).uri,
            "output": open_store(job.output).uri,
            "ray_address": "auto",
        }
        files: dict[str, bytes] = {}
        for section in (settings, *settings.get("cameras", {}).values()):
            for setting in section.keys() & {"model", "manifest"}:
                if not is_uri(path := section[setting]):
                    room = MAX_SENT_BYTES - sum(map(len, files.values()))
                    what = f"{setting} that is sent with a job; put it on S3"
                    data = read_file(path, max_bytes=room, what=what)
                    section[setting] = f"{_digest(data)}/{Path(path).name}"
                    files[section[setting]] = data
        return cls(files | {_JOB_FILE: json.dumps(settings, sort_keys=True).encode()})

    @property
    def id(self) -> str:
        """The same for the same settings and files, as the files' paths hold their digests."""
        return _digest(self.files[_JOB_FILE])

    def write_to(self, folder: Path) -> None:
        for name, data in self.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(data)


def entrypoint() -> str:
    """The shell command that runs a bundle. Anyone who can see the cluster's jobs can read it."""
    command = f"command -v crowdseg >/dev/null || {{ echo {shlex.quote(_NOT_INSTALLED)}; exit 1; }}"
    endpoint = os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL")
    if endpoint and "@" not in endpoint:
        # A cluster with no endpoint of its own would otherwise look for the buckets at Amazon.
        command += f"; export AWS_ENDPOINT_URL=${{AWS_ENDPOINT_URL:-{shlex.quote(endpoint)}}}"
    return f"{command}; exec crowdseg run --job {_JOB_FILE}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
