import pytest

from crowdseg_dist.storage import (
    ABSENT,
    RefusedError,
    UnavailableError,
    open_source,
    open_store,
    s3_client,
)
from tests.support.s3 import SECRET_KEY, free_port

DATA = bytes(range(256)) * 100


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(s3_client, "FIRST_PAUSE_S", 0.001)


def test_passing_faults_are_retried(bucket, proxy):
    store = open_store(bucket)
    proxy.fail("PUT", 503, 500)
    store.write("key", DATA)
    proxy.fail("GET", 429, "cut", "lost", 502)
    assert store.read("key", 100, 20_000) == DATA[100:20_000]
    proxy.fail("GET", "cut", 503)
    assert [entry.key for entry in store.list()] == ["key"]


def test_retries_are_bounded_and_a_refusal_has_none(bucket, proxy):
    store = open_store(bucket)
    proxy.fault = lambda method, path: 503
    with pytest.raises(UnavailableError, match=r"cannot read .*/key: the server answered 503"):
        store.read("key")
    assert len(proxy.requests) == s3_client.ATTEMPTS
    proxy.fault = lambda method, path: 403
    with pytest.raises(RefusedError, match=r"cannot write .*: access was denied"):
        store.check_writable()
    assert len(proxy.requests) == s3_client.ATTEMPTS + 1


def test_a_write_whose_reply_is_lost_is_no_conflict_with_itself(bucket, proxy):
    store = open_store(bucket)
    proxy.fail("PUT", "lost")
    assert store.write("key", DATA, ABSENT) == store.stat("key").etag


@pytest.mark.parametrize("bucket", ["moto"], indirect=True)  # MinIO checks the signed headers
@pytest.mark.parametrize("faults", [["unconditional"] * 3, [None, 501]])
def test_a_store_without_conditions_is_found_out(bucket, proxy, faults):
    store = open_store(bucket)
    proxy.fail("PUT", *faults)
    assert store.check_writable() is False
    assert store.client.list_objects_v2(Bucket=store.bucket)["KeyCount"] == 0


def test_a_listing_goes_past_its_first_page(minio_bucket, monkeypatch):
    store = open_store(minio_bucket)
    for number in range(5):
        store.write(str(number), b"")
    whole = store.client.list_objects_v2
    monkeypatch.setattr(store.client, "list_objects_v2", lambda **ask: whole(**ask, MaxKeys=2))
    assert [entry.key for entry in store.list()] == list("01234")


def test_a_missing_bucket_is_named(bucket):
    with pytest.raises(RefusedError, match="s3://nowhere/videos: the bucket does not exist"):
        open_source("s3://nowhere/videos")
    with pytest.raises(RefusedError, match="the bucket does not exist"):
        open_store("s3://nowhere/out").check_writable()


@pytest.mark.parametrize(
    ("variable", "cause"),
    [("AWS_ACCESS_KEY_ID", "unknown access key"), ("AWS_SECRET_ACCESS_KEY", "wrong secret key")],
)
def test_refused_credentials_are_named_but_not_shown(minio_bucket, monkeypatch, variable, cause):
    monkeypatch.setenv(variable, "mistyped")
    with pytest.raises(RefusedError, match=cause) as error:
        open_source(minio_bucket)
    assert "mistyped" not in str(error.value) and SECRET_KEY not in str(error.value)


def test_no_credentials_and_no_server(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(UnavailableError, match=r"Could not connect.*127\.0\.0\.1"):
        open_source("s3://bucket")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(RefusedError, match="no credentials were found"):
        open_source("s3://bucket")
