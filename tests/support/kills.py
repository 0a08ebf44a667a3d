"""Rounds of killing the driver, a worker or a node, on a cluster whose store keeps failing.

It needs a Ray of its own, so it runs as a program: python -m tests.support.kills FOLDER ROUNDS
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from crowdseg_dist.engine.cluster import environment, loopback_only
from tests.support import s3
from tests.support.archives import Archive, assert_sound, street_model, street_video

VICTIMS = ("driver", "worker", "node")
STORE_FAULTS = [None] * 76 + [500, 503, "cut", "lost"]
QUICK_RECOVERY = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 200,
    "health_check_timeout_ms": 5000,
    "health_check_failure_threshold": 2,
    "enable_metrics_collection": False,
    "worker_niceness": 0,
}


class Arena:
    def __init__(self, folder, resources):
        self.folder = folder
        (folder / "model.npz").write_bytes(street_model())
        server = s3.minio_server(folder) if shutil.which("minio") else s3.moto_server()
        os.environ["AWS_ENDPOINT_URL"] = self.endpoint = resources.enter_context(server)
        self.bucket = s3.new_bucket()
        self.proxy = resources.enter_context(s3.FaultyProxy(self.endpoint))
        self._start_cluster(resources)

        archive = self.archive(f"{self.bucket}/undisturbed", self.endpoint)
        for camera in ("door", "gate"):
            for start in (-4, -2, 1, 3598, 3601):
                archive.put(start, street_video(3), camera)
        archive.put(60, b"not a video")
        self.archive(archive.output.uri, self.proxy.endpoint).run(clip_seconds=3)
        self.expected = archive.rows()
        self.requests = {"s3": len(self.proxy.requests)}
        self.proxy.requests.clear()
        self.archive(folder / "undisturbed", self.proxy.endpoint).run(clip_seconds=3)
        self.requests["folder"] = len(self.proxy.requests)

    def _start_cluster(self, resources):
        resources.enter_context(loopback_only())
        resources.enter_context(environment({"RAY_AUTH_TOKEN": os.urandom(16).hex()}))
        import ray
        from ray.cluster_utils import Cluster

        temp = resources.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        resources.enter_context(environment({"RAY_TMPDIR": temp}))  # not the shared /tmp/ray
        head = {"num_cpus": 0, "_system_config": QUICK_RECOVERY}
        self.cluster = Cluster(initialize_head=True, head_node_args=head)
        resources.callback(self.cluster.shutdown)
        self.nodes = [self.cluster.add_node(num_cpus=1) for _ in range(2)]
        ray.init(self.cluster.address, log_to_driver=False, logging_level="error")
        resources.callback(ray.shutdown)

    def archive(self, output, endpoint):
        with environment({"AWS_ENDPOINT_URL": endpoint}):
            return ArchiveAt(endpoint, f"{self.bucket}/videos", output, self.folder / "model.npz")

    def play(self, number):
        """One round. Returns how many of the hours were there just after the kill."""
        rng = random.Random(number)
        victim, kind = VICTIMS[number % 3], rng.choice(["s3", "folder"])
        output = f"{self.bucket if kind == 's3' else self.folder}/round-{number}"
        shaky, plain = (
            self.archive(output, self.proxy.endpoint),
            self.archive(output, self.endpoint),
        )

        # Counting requests, not seconds, spreads the moments over the run on any machine.
        moment, due = rng.randint(1, self.requests[kind]), threading.Event()
        faults = random.Random(number)

        def fault(method, path):
            if len(self.proxy.requests) >= moment:
                due.set()
            return faults.choice(STORE_FAULTS)

        self.proxy.requests.clear()
        self.proxy.fault = fault
        with ThreadPoolExecutor(1) as thread:
            driver = self._start_driver(shaky) if victim == "driver" else None
            running = thread.submit(driver.wait if driver else lambda: shaky.run(clip_seconds=3))
            running.add_done_callback(lambda _: due.set())
            due.wait()
            time.sleep(rng.uniform(0, 0.05))
            hit = not running.done()
            driver.kill() if driver else self._kill_in_cluster(victim, rng)
            seen = plain.rows()
            assert_sound(seen)
            assert all(row in self.expected for row in seen)
            outcome = running.result()
        if driver is None:
            assert outcome.complete, outcome  # it must get over the loss by itself

        rerun = shaky.run(clip_seconds=3)
        assert rerun.complete, rerun
        assert plain.rows() == self.expected
        assert plain.run().tasks == 0
        return f"{victim} {'killed' if hit else 'had finished'}, {kind}, {len(seen)} rows then"

    def _start_driver(self, archive):
        flags = ["--clip-seconds", "3", "--ray-address", self.cluster.address]
        return subprocess.Popen(
            [sys.executable, *archive.command(*flags)],
            env=os.environ | {"AWS_ENDPOINT_URL": self.proxy.endpoint},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def _kill_in_cluster(self, victim, rng):
        import psutil  # Ray brings it

        rng.shuffle(self.nodes)
        raylet = psutil.Process(self.nodes[0].all_processes["raylet"][0].process.pid)
        children = raylet.children()
        if victim == "node":
            self.cluster.remove_node(self.nodes.pop(0), allow_graceful=False)
        for child in children:
            with suppress(psutil.Error):
                if victim == "node" or "Agent" not in child.name() + "".join(child.cmdline()):
                    child.kill()
        if victim == "node":
            self.nodes.append(self.cluster.add_node(num_cpus=1, wait=False))


class ArchiveAt(Archive):
    """An archive whose runs go through one endpoint."""

    def __init__(self, endpoint, *places):
        super().__init__(*places)
        self.endpoint = endpoint

    def run(self, **changes):
        with environment({"AWS_ENDPOINT_URL": self.endpoint}):
            return super().run(**changes)


if __name__ == "__main__":
    s3.isolate_aws_settings()
    with ExitStack() as resources:
        arena = Arena(Path(sys.argv[1]), resources)
        for number in range(int(sys.argv[2])):
            print(f"round {number}: {arena.play(number)}", flush=True)
