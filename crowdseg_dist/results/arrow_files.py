"""A store's files as Arrow sees them, so that only the columns that are asked for are fetched."""

import io
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq

from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.storage import ChangedError, Entry, Store

if TYPE_CHECKING:
    from crowdseg_dist.storage.s3 import S3Store

Result = TypeVar("Result")

_FETCH_WHOLE_BYTES = 1_000_000  # below it, one request beats one for each column
_ATTEMPTS = 3


def read_parquet(
    store: Store, entry: Entry, read: Callable[[pq.ParquetFile], Result], **options: Any
) -> Result:
    """Call `read` on an open file, and again if a run replaces the file meanwhile."""
    attempts = 0
    while True:
        try:
            with _open(store, entry) as source:
                return read(pq.ParquetFile(source, pre_buffer=False, **options))
        except ChangedError:
            attempts += 1
            if attempts == _ATTEMPTS:
                raise
            entry = store.stat(entry.key)
        except (pa.ArrowException, OSError, KeyError) as error:
            cause = " ".join(str(error).split())
            raise CrowdsegError(f"cannot read {store.locate(entry.key)}: {cause}") from error


def filesystem(store: Store) -> pyarrow.fs.FileSystem:
    """Arrow's own access to a store, in which a key's path is its URI without `s3://`.

    Arrow reads fewer AWS settings than boto3, so it is given the ones that boto3 arrived at. A
    filesystem written in Python would need none, but aborts the process if a scan outlives it.
    """
    if store.is_local:
        return pyarrow.fs.LocalFileSystem()
    s3 = cast("S3Store", store)
    endpoint, region = s3.client.meta.endpoint_url, s3.client.meta.region_name
    if endpoint.endswith(".amazonaws.com") and not s3.endpoint:
        # Unlike boto3, Arrow does not follow a redirect to the bucket's region.
        place = {"region": s3.client.head_bucket(Bucket=s3.bucket).get("BucketRegion", region)}
    else:
        place = {"region": region, "endpoint_override": endpoint}
    keys = s3.client._get_credentials().get_frozen_credentials()  # type: ignore[attr-defined]
    return pyarrow.fs.S3FileSystem(
        access_key=keys.access_key,
        secret_key=keys.secret_key,
        session_token=keys.token,
        tls_ca_file_path=os.getenv("AWS_CA_BUNDLE"),
        **place,
    )


def _open(store: Store, entry: Entry) -> pa.NativeFile:
    if store.is_local:
        return pa.OSFile(store.locate(entry.key))
    if entry.size <= _FETCH_WHOLE_BYTES:
        return pa.BufferReader(store.read(entry.key))
    return pa.PythonFile(_Ranges(store, entry), mode="r")


class _Ranges(io.RawIOBase):
    def __init__(self, store: Store, entry: Entry) -> None:
        self._store, self._entry, self._position = store, entry, 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        stop = self._position + size if size >= 0 else None
        data = self._store.read(self._entry.key, self._position, stop, self._entry.etag)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._entry.size)[whence]
        return self._position
