"""What a folder, moto and MinIO must all do."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from crowdseg_dist.errors import UsageError
from crowdseg_dist.storage import (
    ABSENT,
    ChangedError,
    ConflictError,
    MissingError,
    open_source,
    open_store,
    read_file,
    write_file,
)


@pytest.fixture
def store(location):
    return open_store(location)


def keys(entries):
    return sorted(entry if isinstance(entry, str) else entry.key for entry in entries)


def test_reads_ranges(store):
    etag = store.write("a/b.bin", b"0123456789")
    assert store.stat("a/b.bin")[:3] == ("a/b.bin", 10, etag)
    assert store.read("a/b.bin", etag=etag) == b"0123456789"
    for start, stop in [(2, 5), (7, None), (8, 99), (10, 20), (99, None), (4, 4)]:
        assert store.read("a/b.bin", start, stop, etag) == b"0123456789"[start:stop]
    store.write("empty", b"")
    assert store.read("empty", 0, 100) == b""


def test_lists_by_prefix_and_by_level(store):
    for key in ["a/1", "a/2", "a/deep/3", "ab/4", "top"]:
        store.write(key, b"x")
    assert store.check_writable()
    assert keys(store.list()) == ["a/1", "a/2", "a/deep/3", "ab/4", "top"]
    assert keys(store.list("a")) == ["a/1", "a/2", "a/deep/3", "ab/4"]
    assert keys(store.list("nothing/")) == []
    assert keys(store.children()) == ["a/", "ab/", "top"]
    assert keys(store.children("a/", after="a/1")) == ["a/2", "a/deep/"]
    assert keys(store.folders("a/")) == ["a/deep/"]
    assert next(store.list("top")).etag == store.stat("top").etag


def test_any_text_is_a_key(store):
    names = ["00.00[M][0@0].dav", "a b+c.mp4", "café/50%25.mp4", "cam=007/x?y#z&.mp4"]
    for name in names:
        store.write(name, name.encode())
    assert keys(store.list()) == names
    assert [store.read(name).decode() for name in names] == names


def test_a_missing_key_is_told_from_a_changed_one(store):
    etag = store.write("a/key", b"old")
    store.write("a/key", b"new")
    for start in (0, 50):
        with pytest.raises(ChangedError):
            store.read("a/key", start, 100, etag)
    store.delete("a/key")
    store.delete("a/key")
    assert store.find("a/key") is None
    assert keys(store.children()) == []
    with pytest.raises(MissingError, match="a/key"):
        store.read("a/key")


def test_conditional_writes(store):
    first = store.write("key", b"one", ABSENT)
    with pytest.raises(ConflictError):
        store.write("key", b"two", ABSENT)
    second = store.write("key", b"two", first)
    with pytest.raises(ConflictError):
        store.write("key", b"six", first)
    assert store.read("key") == b"two"
    store.delete("key")
    with pytest.raises(ConflictError):
        store.write("key", b"back", second)
    assert store.find("key") is None


@pytest.mark.parametrize("location", ["folder", "minio"], indirect=True)  # moto's is not atomic
def test_racing_writers_lose_no_update(store):
    store.write("total", b"0")

    def add_one(_):
        while True:
            etag = store.stat("total").etag
            try:
                return store.write("total", b"%d" % (int(store.read("total", etag=etag)) + 1), etag)
            except (ChangedError, ConflictError):
                continue

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(9)))
    assert store.read("total") == b"9"


def test_a_pickled_store_works_and_holds_no_credentials(store):
    store.write("key", b"data")
    pickled = pickle.dumps(store)
    assert pickle.loads(pickled).read("key") == b"data"
    assert b"crowdseg-tests" not in pickled


def test_single_files(location):
    write_file(f"{location}/in/clip.mp4", b"12345")
    store, entry = open_source(f"{location}/in/clip.mp4")
    assert (store.uri, entry.key) == (f"{location}/in", "clip.mp4")
    store, entry = open_source(f"{location}/in/")
    assert (keys(store.list()), entry) == (["clip.mp4"], None)
    assert read_file(f"{location}/in/clip.mp4", max_bytes=5) == b"12345"
    with pytest.raises(UsageError, match=r"over the limit .* for a model"):
        read_file(f"{location}/in/clip.mp4", max_bytes=4, what="model")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rtsp://camera/stream", "rtsp:// is not supported"),
        ("s3://", "names no bucket"),
        ("s3:/bucket", "lacks a slash"),
        ("s3://me:hunter2@bucket", "credentials do not belong"),
        ("", "empty path"),
    ],
)
def test_bad_locations(text, cause):
    with pytest.raises(UsageError, match=cause) as error:
        open_store(text)
    assert "hunter2" not in str(error.value)
