import json
import os
import secrets
import subprocess
import sys
import urllib.request

import pytest

from crowdseg_dist import Cluster, Job, UsageError, read_frames
from crowdseg_dist.engine.bundle import Bundle, entrypoint
from crowdseg_dist.storage import open_store
from crowdseg_dist.synthetic.street import Street
from crowdseg_dist.video.writing import write_video
from tests.support.head import ray_head
from tests.support.s3 import ACCESS_KEY, SECRET_KEY, free_port

TOKEN = secrets.token_hex(16)


@pytest.fixture(scope="module")
def address():
    with ray_head(TOKEN) as address:
        yield address


def submit(address, *words, token=TOKEN):
    # The submitter has no keys to the store, and an address in its variables that must not win.
    variables = {name: os.environ[name] for name in os.environ if "ACCESS_KEY" not in name}
    return subprocess.run(
        [sys.executable, "-m", "crowdseg_dist", "submit", "--address", address, *map(str, words)],
        env=variables | {"RAY_AUTH_TOKEN": token, "RAY_ADDRESS": f"http://127.0.0.1:{free_port()}"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def test_a_job_with_its_model_and_manifest_runs_from_s3_to_s3(address, moto_bucket, tmp_path):
    street = Street(seed=1, seconds=2)
    write_video(tmp_path / "a.mp4", street.frames(), 10)
    store = open_store(moto_bucket)
    store.write("in/a.mp4", (tmp_path / "a.mp4").read_bytes())
    store.write("in/empty.mp4", b"")
    (tmp_path / "door.model").write_bytes(street.model().to_bytes())
    (tmp_path / "videos.csv").write_text(
        "key,camera,start\na.mp4,door,2026-03-14 09:00Z\nempty.mp4,door,2026-03-14 09:30Z\n"
    )
    (tmp_path / "job.toml").write_text(
        f'source = "{moto_bucket}/in"\noutput = "{moto_bucket}/out"\nmanifest = "videos.csv"\n'
        '[cameras.door]\nmodel = "door.model"\n'
    )

    done = submit(address, "--job", tmp_path / "job.toml")

    assert done.returncode == 3, done.stdout + done.stderr
    assert "empty.mp4" in done.stdout and "Counted 20 frames" in done.stdout
    rows = read_frames(f"{moto_bucket}/out").to_pydict()
    assert rows["frame"] == list(range(20))
    assert {*rows["camera"], *rows["model_id"]} == {"door", street.model().id}
    assert rows["time"][10].isoformat() == "2026-03-14T09:00:01+00:00"
    assert sum(rows["count"]) > 0

    listing = urllib.request.Request(
        f"{address}/api/jobs/", headers={"Authorization": f"Bearer {TOKEN}"}
    )
    with urllib.request.urlopen(listing) as reply:
        visible = reply.read() + (done.stdout + done.stderr).encode()
    visible += b"".join(store.read(entry.key) for entry in store.list("out/"))
    assert not any(secret.encode() in visible for secret in (ACCESS_KEY, SECRET_KEY, TOKEN))


def test_a_failing_job_gives_its_status_and_cause(address, moto_bucket):
    job_id = submit(address, "s3://nowhere", moto_bucket, "--detach").stdout.strip()
    followed = submit(address, "--follow", job_id)
    assert followed.returncode == 1
    assert followed.stdout == "crowdseg: cannot list s3://nowhere: the bucket does not exist\n"
    looked_up = submit(address, "--status", job_id)
    assert (looked_up.returncode, looked_up.stdout.split()[:2]) == (1, [job_id, "failed"])


def test_the_same_job_never_runs_twice_at_once_and_can_be_stopped(address, tmp_path):
    script = f"""
from crowdseg_dist import Cluster, Job
cluster = Cluster({address!r})
job = Job(source="s3://in", output="s3://out")
first, second = cluster.submit(job), cluster.submit(job)
print(first.id == second.id, cluster.stop(first.id).state, cluster.jobs()[-1].exit_status)
"""
    variables = {"RAY_AUTH_TOKEN": TOKEN, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables)
    assert printed.split() == [b"True", b"stopped", b"143"]


def test_a_wrong_token_or_address_is_one_line(address):
    refused = submit(address, "--list", token="mistyped")
    assert refused.returncode == 1
    assert refused.stderr.count("\n") == 1 and "set RAY_AUTH_TOKEN" in refused.stderr
    unanswered = submit(f"127.0.0.1:{free_port()}", "--list")
    assert unanswered.returncode == 1
    assert unanswered.stderr.startswith("crowdseg: no Ray Jobs API answers at http://127.0.0.1")


@pytest.mark.parametrize("address", ["ray://head:10001", "http://me:secret@head", "head:port"])
def test_addresses_that_cannot_be_right(address):
    with pytest.raises(UsageError) as error:
        Cluster(address)
    assert "secret" not in str(error.value)


def test_a_bundle_holds_only_what_the_job_names(tmp_path):
    for name in ("a/m.model", "b/m.model", ".env"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    cameras = {"a": {"model": tmp_path / "a/m.model"}, "c": {"model": "s3://models/c"}}
    job = Job(source="s3://i", output="s3://o", model=tmp_path / "b/m.model", cameras=cameras)
    files = Bundle.of(job).files
    sent = Job.model_validate(json.loads(files.pop("job.json")))
    assert files == {sent.model_for("a"): b"a/m.model", sent.model_for("b"): b"b/m.model"}
    assert sent.model_for("c") == "s3://models/c"


def test_a_head_without_crowdseg_says_so(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://me:secret@store")
    assert "secret" not in entrypoint()
    ended = subprocess.run(
        entrypoint(), shell=True, env={"PATH": "/nowhere"}, capture_output=True, check=False
    )
    assert ended.returncode == 1 and b"install it on every node" in ended.stdout
