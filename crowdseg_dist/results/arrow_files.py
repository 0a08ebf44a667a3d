"""A store's files as Arrow sees them, so that only the columns that are asked for are fetched."""

import io
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq

from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.storage import ChangedError, Entry, Store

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


def filesystem(store: Store, entries: Iterable[Entry]) -> tuple[pyarrow.fs.FileSystem, list[str]]:
    """A filesystem that holds these files, and their paths in it."""
    if store.is_local:
        return pyarrow.fs.LocalFileSystem(), [store.locate(entry.key) for entry in entries]
    # Arrow's own S3 client reads other settings than boto3, so it could fail where a run works.
    known = {entry.key: entry for entry in entries}
    return pyarrow.fs.PyFileSystem(_StoreHandler(store, known)), list(known)


def _open(store: Store, entry: Entry) -> pa.NativeFile:
    if store.is_local:
        return pa.OSFile(store.locate(entry.key))
    if entry.size <= _FETCH_WHOLE_BYTES:
        return pa.BufferReader(store.read(entry.key))
    return pa.PythonFile(_Ranges(store, entry), mode="r")


class _Ranges(io.RawIOBase):
    def __init__(self, store: Store, entry: Entry) -> None:
        self._store, self._entry, self._position = store, entry, 0

    def read(self, size: int = -1) -> bytes:
        stop = self._position + size if size >= 0 else None
        data = self._store.read(self._entry.key, self._position, stop, self._entry.etag)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._entry.size)[whence]
        return self._position


class _StoreHandler(pyarrow.fs.FileSystemHandler):  # type: ignore[misc]
    def __init__(self, store: Store, entries: dict[str, Entry]) -> None:
        self._store, self._entries = store, entries

    def get_type_name(self) -> str:
        return "crowdseg"

    def normalize_path(self, path: str) -> str:
        return path

    def get_file_info(self, paths: list[str]) -> list[pyarrow.fs.FileInfo]:
        kind = pyarrow.fs.FileType.File
        return [pyarrow.fs.FileInfo(path, kind, size=self._entries[path].size) for path in paths]

    def open_input_file(self, path: str) -> pa.NativeFile:
        return _open(self._store, self._store.stat(path))

    def _refuse(self, *arguments: object, **options: object) -> None:
        raise NotImplementedError("these files can only be read")

    open_input_stream = open_input_file
    get_file_info_selector = create_dir = move = copy_file = _refuse
    delete_dir = delete_dir_contents = delete_root_dir_contents = delete_file = _refuse
    open_output_stream = open_append_stream = _refuse
