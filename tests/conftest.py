import os
from pathlib import Path

import pytest

from tests.support import s3

s3.isolate_aws_settings()


@pytest.fixture(scope="session")
def datasets():
    """The folder of real footage. Tests that ask for it skip without it."""
    folder = os.environ.get("CROWDSEG_DATASETS")
    if not folder:
        pytest.skip("CROWDSEG_DATASETS is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def moto_endpoint():
    with s3.moto_server() as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def minio_endpoint(tmp_path_factory):
    with s3.minio_server(tmp_path_factory.mktemp("minio")) as endpoint:
        yield endpoint


def _bucket_on(server, request):
    endpoint = request.getfixturevalue(f"{server}_endpoint")
    request.getfixturevalue("monkeypatch").setenv("AWS_ENDPOINT_URL", endpoint)
    return s3.new_bucket()


@pytest.fixture
def moto_bucket(request):
    """The s3:// URI of a new bucket, with AWS_ENDPOINT_URL set to its server."""
    return _bucket_on("moto", request)


@pytest.fixture
def minio_bucket(request):
    return _bucket_on("minio", request)


@pytest.fixture(params=["moto", "minio"])
def bucket(request):
    """A new bucket on each server in turn."""
    return _bucket_on(request.param, request)


@pytest.fixture(params=["folder", "moto", "minio"])
def location(request, tmp_path):
    """An empty folder or S3 prefix of each kind in turn."""
    if request.param == "folder":
        (tmp_path / "store").mkdir()
        return str(tmp_path / "store")
    return f"{_bucket_on(request.param, request)}/store"


@pytest.fixture
def proxy(bucket, monkeypatch):
    """A FaultyProxy before `bucket`, used by every store that is opened from now on."""
    with s3.FaultyProxy(os.environ["AWS_ENDPOINT_URL"]) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.endpoint)
        yield server
