"""From a path or URI that a user typed to a store, or to one file."""

import os
import re
from pathlib import Path

from crowdseg_dist.errors import UsageError
from crowdseg_dist.storage.base import Entry, MissingError, RefusedError, Store
from crowdseg_dist.storage.folder import FolderStore, staged

Location = str | os.PathLike[str]

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://(.*)", re.DOTALL)


def is_uri(location: Location) -> bool:
    return _URI.match(os.fspath(location)) is not None


def open_store(location: Location) -> Store:
    """The store at a folder or an s3:// prefix. Nothing is read or created yet."""
    text = os.fspath(location)
    if not text:
        raise UsageError("an empty path was given: name a folder or an s3:// prefix")
    uri = _URI.match(text)
    if uri is None:
        if text.startswith("s3:/"):
            raise UsageError(f"{text} lacks a slash: write s3://bucket/prefix, as plain text")
        return FolderStore(Path(text))
    if uri[1].lower() != "s3":
        raise UsageError(
            f"{uri[1]}:// is not supported: use a local path or s3://bucket/prefix "
            "(for another S3-compatible server, set AWS_ENDPOINT_URL)"
        )
    bucket, _, prefix = uri[2].partition("/")
    if "@" in bucket:
        raise UsageError("credentials do not belong in an s3:// URI: use the AWS settings")
    if not bucket:
        raise UsageError(f"{text} names no bucket")
    from crowdseg_dist.storage.s3 import S3Store  # boto3 takes 0.3 s to import

    return S3Store(bucket, prefix)


def open_source(location: Location) -> tuple[Store, Entry | None]:
    """A readable store, and the one file meant if `location` names a file rather than a folder."""
    store = open_store(location)
    if store.is_local and Path(store.uri).is_file():
        return open_file(location)
    store.check_readable()
    if not store.is_local and next(store.children(), None) is None:
        parent, key = _split(location)
        if key and (entry := parent.find(key)):
            return parent, entry
    return store, None


def open_file(location: Location) -> tuple[Store, Entry]:
    """One file, as the store of its folder and its entry there. Raises MissingError."""
    store, key = _split(location)
    if not key:
        raise MissingError(f"{store.uri} is a folder, not a file")
    try:
        return store, store.stat(key)
    except (MissingError, RefusedError):
        if not store.is_local:
            store.check_readable()  # unlike a HEAD request, a listing gives the cause
        raise


def read_file(location: Location, *, max_bytes: int, what: str = "file") -> bytes:
    """A whole file that the user named, refused unread if it is over the limit."""
    store, entry = open_file(location)
    if entry.size > max_bytes:
        raise UsageError(
            f"{location} is {entry.size / 1e6:,.0f} MB, "
            f"over the limit of {max_bytes / 1e6:,.0f} MB for a {what}"
        )
    return store.read(entry.key)


def write_file(location: Location, data: bytes) -> None:
    """Write one file that the user named, whole or not at all, and leave nothing beside it."""
    store, key = _split(location)
    if not key:
        raise UsageError(f"{store.uri} is a folder: name a file to write")
    if not store.is_local:
        store.write(key, data)
        return
    target = Path(store.locate(key))
    try:
        if target.exists() and not target.is_file():  # a pipe or a device, such as /dev/stdout
            target.write_bytes(data)
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with staged(target.parent, data) as path:
            path.replace(target)
    except OSError as error:
        raise RefusedError(f"cannot write {location}: {error.strerror}") from error


def _split(location: Location) -> tuple[Store, str]:
    text = os.fspath(location)
    whole = open_store(text)
    if whole.is_local:
        path = Path(text).expanduser()
        return (whole, "") if path.is_dir() else (FolderStore(path.parent), path.name)
    if text.count("/") == 2:
        return whole, ""
    folder, _, key = text.rpartition("/")
    return open_store(folder), key
