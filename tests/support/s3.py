"""S3 servers on loopback, and a proxy that makes them misbehave."""

import http.client
import logging
import os
import secrets
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

ACCESS_KEY = "crowdseg-tests"
SECRET_KEY = secrets.token_hex(16)


def isolate_aws_settings():
    """Keep the tests, and all that they start, away from the developer's own account."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID=ACCESS_KEY,
        AWS_SECRET_ACCESS_KEY=SECRET_KEY,
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def new_bucket(name=None):
    """The URI of a new, empty bucket at AWS_ENDPOINT_URL."""
    from crowdseg_dist.storage.s3_client import client

    name = name or f"test-{secrets.token_hex(6)}"
    client(os.environ["AWS_ENDPOINT_URL"]).create_bucket(Bucket=name)
    return f"s3://{name}"


@contextmanager
def moto_server():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    finally:
        server.stop()


@contextmanager
def minio_server(folder):
    if shutil.which("minio") is None:
        pytest.skip("minio is not on PATH")
    address = f"127.0.0.1:{free_port()}"
    server = subprocess.Popen(
        ["minio", "server", f"{folder}/data", "--address", address, "-S", f"{folder}/certs"],
        env=os.environ
        | {"MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY}
        | dict.fromkeys(["MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"], "off"),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        deadline = time.monotonic() + 60
        while not _is_ready(address):
            assert server.poll() is None and time.monotonic() < deadline, "MinIO did not start"
            time.sleep(0.1)
        yield f"http://{address}"
    finally:
        server.kill()
        server.wait()


def _is_ready(address):
    connection = http.client.HTTPConnection(address, timeout=5)
    try:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


class FaultyProxy(ThreadingHTTPServer):
    """Passes requests on to an S3 server, but for those that `fault(method, path)` picks.

    `fault` returns None, an HTTP status to answer with, "cut" to send half the body, "lost" to
    drop the reply after the server has acted, or "unconditional" to strip the conditions.
    """

    daemon_threads = True

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream = endpoint.removeprefix("http://")
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.fault = lambda method, path: None
        self.requests = []
        self.bytes_sent = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def fail(self, method, *faults):
        """Meet the next requests of that method with these faults, one each."""
        pending = list(faults)
        self.fault = lambda seen, path: pending.pop(0) if seen == method and pending else None

    def handle_error(self, request, client_address):
        pass  # tests kill clients in mid-request

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        fault = self.server.fault(self.command, self.path)
        if isinstance(fault, int):
            self.answer(fault, [("Content-Length", "0")], b"")
            return
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        if fault == "unconditional":
            headers = {name: headers[name] for name in headers if not name.startswith("If-")}
        upstream = http.client.HTTPConnection(self.server.upstream)
        upstream.request(self.command, self.path, body, headers)
        reply = upstream.getresponse()
        data = reply.read()
        upstream.close()
        kept = [pair for pair in reply.getheaders() if pair[0].lower() != "transfer-encoding"]
        if reply.getheader("Content-Length") is None:
            kept.append(("Content-Length", str(len(data))))
        if fault != "lost":
            self.answer(reply.status, kept, data[: len(data) // 2] if fault == "cut" else data)
        if fault in ("cut", "lost"):
            self.close_connection = True

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def answer(self, status, headers, data):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.server.bytes_sent += len(data)
        self.wfile.write(data)
