"""Run a job on a Ray cluster through its Jobs API, or look one up, follow it or stop it."""

import argparse
import os
import shlex
import signal
import sys
from typing import TYPE_CHECKING

from crowdseg_dist.cli.job_flags import add_job_arguments, job_from
from crowdseg_dist.errors import UsageError

if TYPE_CHECKING:
    from crowdseg_dist.engine.submit import Cluster, ClusterJob


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--address",
        metavar="URL",
        default=os.getenv("RAY_API_SERVER_ADDRESS"),
        help="the Jobs API, such as http://head:8265 (default: $RAY_API_SERVER_ADDRESS); "
        "its token is read from RAY_AUTH_TOKEN",
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--detach", action="store_true", help="print the job's id and leave")
    action.add_argument("--list", action="store_true", help="show the cluster's jobs")
    action.add_argument("--status", metavar="ID", help="show a job; exit as it did, if it ended")
    action.add_argument("--follow", metavar="ID", help="show a job's log to its end")
    action.add_argument("--stop", metavar="ID", help="stop a job; its finished hours are kept")
    add_job_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.engine.submit import Cluster

    if not arguments.address:
        raise UsageError("name the cluster's Jobs API, as in --address http://head:8265")
    if arguments.ray_address:
        raise UsageError("submit takes --address, not --ray-address")
    if arguments.follow:
        return _follow(Cluster(arguments.address), arguments.follow)
    if arguments.list:
        for listed in Cluster(arguments.address).jobs():
            print(_describe(listed))
        return 0
    if arguments.status:
        print(_describe(found := Cluster(arguments.address).job(arguments.status)))
        return found.exit_status or 0
    if arguments.stop:
        print(_describe(stopped := Cluster(arguments.address).stop(arguments.stop)))
        return int(stopped.exit_status is None)
    job = job_from(arguments)
    cluster = Cluster(arguments.address)
    started = cluster.submit(job)
    if arguments.detach:
        print(started.id)
        return 0
    print(f"Following {started.id}", file=sys.stderr)
    return _follow(cluster, started.id)


def _follow(cluster: "Cluster", job_id: str) -> int:
    try:
        job = cluster.follow(job_id)
    except KeyboardInterrupt:
        again = shlex.join(["crowdseg", "submit", "--address", cluster.address, "--stop", job_id])
        print(f"crowdseg: the job goes on. To stop it: {again}", file=sys.stderr)
        return 128 + signal.SIGINT
    print(_describe(job), file=sys.stderr)
    return job.exit_status or 0


def _describe(job: "ClusterJob") -> str:
    state: str = "done, but some videos failed" if job.exit_status == 3 else job.state
    if job.state == "failed":
        state += f" ({job.cause or f'exit status {job.exit_status}'})"
    return f"{job.id}  {state}  {job.output}"
