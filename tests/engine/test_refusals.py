"""What stops a run before any work: one line with the cause, and the right exit status."""

import shlex

import pytest

from crowdseg_dist.cli.main import main
from crowdseg_dist.engine import guard
from crowdseg_dist.engine.workers import RayWorkers
from crowdseg_dist.errors import CrowdsegError, UsageError
from tests.support.archives import LAYOUT, Archive, at, street_video
from tests.support.s3 import SECRET_KEY, free_port


@pytest.fixture
def refused(archive, capsys):
    def command(*flags, source=archive.source.uri, output=archive.output.uri):
        status = main(["run", source, output, "--layout", LAYOUT, "--timezone", "UTC", *flags])
        error = capsys.readouterr().err
        assert error.count("\n") == 1
        assert archive.files() == {}
        return status, error

    archive.put(0)
    return command


def test_a_missing_source(refused, tmp_path):
    status, error = refused(source=str(tmp_path / "nowhere"))
    assert (status, "No such file" in error) == (1, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("side", ["source", "output"])
def test_a_missing_bucket(refused, bucket, side):
    status, error = refused(**{side: "s3://no-such-bucket/videos"})
    assert (status, "the bucket does not exist" in error) == (1, True)


def test_refused_credentials(refused, minio_bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    status, error = refused(source=minio_bucket)
    assert (status, "credentials were refused" in error) == (1, True)
    assert "not-the-secret" not in error


def test_an_unwritable_output(refused, tmp_path):
    (tmp_path / "file").touch()
    status, error = refused(output=str(tmp_path / "file" / "out"))
    assert (status, "cannot write" in error) == (1, True)


def test_a_wrong_setting(refused):
    status, error = refused("--fps", "0")
    assert (status, "fps" in error) == (2, True)


def test_a_damaged_or_missing_model(refused, archive, tmp_path):
    (tmp_path / "half.npz").write_bytes(archive.model_file.read_bytes()[:1000])
    status, error = refused("--model", str(tmp_path / "half.npz"))
    assert (status, "half.npz is damaged" in error) == (1, True)
    status, error = refused("--model", str(tmp_path / "none.npz"))
    assert (status, "none.npz: no such file" in error) == (1, True)


def test_a_cluster_that_is_not_there(refused, monkeypatch):
    monkeypatch.setattr("crowdseg_dist.engine.cluster.running_already", lambda: False)
    status, error = refused("--ray-address", f"127.0.0.1:{free_port()}")
    assert (status, "no Ray cluster answers" in error) == (1, True)
    status, error = refused("--ray-address", "http://127.0.0.1:8265")
    assert (status, "crowdseg submit" in error) == (2, True)


def test_a_version_that_differs_between_driver_and_workers(refused, monkeypatch):
    real = guard.build()
    monkeypatch.setattr(guard, "build", lambda: "0.0.1")
    status, error = refused()
    assert (status, "0.0.1" in error, real in error) == (1, True, True)


def test_a_local_path_on_a_cluster_of_several_machines(refused, archive, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "laptop")
    status, error = refused()
    assert (status, f"{archive.source.uri} is a path on laptop" in error) == (2, True)


def test_a_node_that_joins_later_makes_the_same_checks():
    with pytest.raises(CrowdsegError, match="install the same version"):
        guard.guarded(guard.Driver("0.0.1", "laptop", None, 60), int)
    with pytest.raises(UsageError, match="/videos is a path on laptop"):
        guard.guarded(guard.Driver(guard.build(), "laptop", "/videos", 60), int)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"timezone": "Europe/Paris"}, "timezone 'UTC', not 'Europe/Paris'"),
        ({"cameras": {"door": {"clock_offset_s": 90}}}, "clock_offset_s 0.0, not 90.0"),
        ({"layout": "{camera}/%Y-%d-%m_%H-%M-%S.mp4"}, "layout"),
        ({"layout": "none"}, "belongs to camera 'door'"),
        ({"layout": "door/%Y-%m-%d_%H-%M-%S.mp4", "camera_name": "gate"}, "not to 'gate'"),
    ],
)
def test_a_change_that_would_duplicate_rows_names_the_way_out(archive, change, cause):
    archive.put(at(0).replace(day=4))
    archive.run()
    files = archive.files()
    with pytest.raises(UsageError, match=cause) as refusal:
        archive.run(**change)
    assert archive.files() == files

    main([*shlex.split(str(refusal.value).partition("with: crowdseg ")[2]), "--yes"])
    archive.run(**change)
    assert len(archive.rows()) == 40


def test_a_layout_after_a_run_without_one(archive):
    archive.put(0)
    archive.run(layout="none")
    with pytest.raises(UsageError, match="earlier run with layout 'none'"):
        archive.run()


def test_two_videos_without_a_clock_cannot_share_a_camera(archive):
    first, second = (archive.source.locate(archive.put(start)) for start in (0, 60))
    archive.run(source=first, layout=None, camera_name="door")
    with pytest.raises(UsageError, match="was counted with video"):
        archive.run(source=second, layout=None, camera_name="door")
    with pytest.raises(UsageError, match="belongs to camera 'door'"):
        archive.run(source=first, layout=None)
    assert archive.run(source=second, layout=None, camera_name="gate").frames == 40


def test_another_source_for_the_same_camera(archive, tmp_path):
    archive.put(0)
    archive.run()
    archive.source.root.rename(tmp_path / "moved")
    with pytest.raises(UsageError, match="was counted with source"):
        archive.run(source=tmp_path / "moved")


@pytest.mark.parametrize("place", [f"door,{at(86400)}", f"gate,{at(0)}"])
def test_a_manifest_that_moves_a_counted_video(archive, tmp_path, place):
    key, manifest = archive.put(0, street_video(1)), tmp_path / "list.csv"
    for start in (at(0), at(30)):  # within its hour, a video may move
        manifest.write_text(f"key,camera,start\n{key},door,{start}\n")
        archive.run(layout=None, manifest=manifest)
        assert [row["time"] for row in archive.rows()[::10]] == [start]
    manifest.write_text(f"key,camera,start\n{key},{place}\n")
    with pytest.raises(UsageError, match="the manifest has moved"):
        archive.run(layout=None, manifest=manifest)


def test_a_damaged_result_is_named_and_not_overwritten(archive):
    archive.put(0)
    archive.run()
    (key,) = archive.files()
    archive.output.write(key, b"rubbish")
    with pytest.raises(CrowdsegError, match=r"10\.parquet is damaged"):
        archive.run()
    archive.output.delete(key)
    assert archive.run().frames == 40


def test_credentials_travel_in_no_task_log_or_result(archive, moto_bucket, monkeypatch, caplog):
    import ray  # only now, with the shared Ray's environment in place

    sent = []

    def spy(method):
        def call(self, rank, function, *arguments):
            plain = [each for each in arguments if not isinstance(each, ray.ObjectRef)]
            sent.append(ray.cloudpickle.dumps(plain))
            return method(self, rank, function, *arguments)

        return call

    monkeypatch.setattr(RayWorkers, "call", spy(RayWorkers.call))
    monkeypatch.setattr(RayWorkers, "keep", spy(RayWorkers.keep))
    on_s3 = Archive(f"{moto_bucket}/videos", f"{moto_bucket}/out", archive.model_file)
    on_s3.put(0)
    assert on_s3.run().tasks == len(sent) > 2
    stored = [on_s3.output.read(entry.key) for entry in on_s3.output.list()]
    assert not any(SECRET_KEY.encode() in data for data in [*sent, *stored, caplog.text.encode()])
    assert all(len(task) < archive.model_file.stat().st_size for task in sent)  # nor the model
