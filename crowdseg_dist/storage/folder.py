"""A store in a local or mounted folder."""

import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from crowdseg_dist.storage.base import (
    ABSENT,
    ANY,
    STAGING,
    ChangedError,
    ConflictError,
    Entry,
    Expect,
    MissingError,
    RefusedError,
    Store,
    UnavailableError,
)

# A disk's own folders, which only its administrator may open.
_NEVER_LISTED = {STAGING[:-1], "lost+found", "System Volume Information", "$RECYCLE.BIN"}
_PASSING = {errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EAGAIN, errno.ENOTCONN, errno.EMFILE}
_ABSENT = (FileNotFoundError, NotADirectoryError, IsADirectoryError)
_ABANDONED_AFTER_S = 24 * 3600
_COARSEST_CLOCK_NS = 2_000_000_000  # FAT's


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.uri = str(self.root)

    def list(self, prefix: str = "") -> Iterator[Entry]:
        for child in self.children(prefix):
            if isinstance(child, str):
                yield from self.list(child)
            else:
                yield child

    def children(self, prefix: str = "", *, after: str = "") -> Iterator[Entry | str]:
        stem = prefix.rpartition("/")[2]
        folder = prefix.removesuffix(stem)
        with (
            self._explained("list", folder),
            suppress(*_ABSENT),
            os.scandir(self.root / folder) as items,
        ):
            for item in items:
                key = folder + item.name
                if not item.name.startswith(stem) or item.name in _NEVER_LISTED:
                    continue
                if item.is_file():
                    if key > after:
                        with suppress(FileNotFoundError):  # expired since the folder was read
                            yield _entry(key, item.stat())
                elif item.is_dir() and not self._leads_back(item, folder):
                    key += "/"
                    if key > after or after.startswith(key):
                        yield key

    def stat(self, key: str) -> Entry:
        with self._explained("read", key):
            status = (self.root / key).stat()
            if not stat.S_ISREG(status.st_mode):
                raise FileNotFoundError
            return _entry(key, status)

    def read(
        self, key: str, start: int = 0, stop: int | None = None, etag: str | None = None
    ) -> bytes:
        with self._explained("read", key), (self.root / key).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(start)
            data = file.read(max(0, (size if stop is None else min(stop, size)) - start))
            if etag is not None and _etag(os.fstat(file.fileno())) != etag:
                raise ChangedError(f"{self.locate(key)} changed while it was being read")
            return data

    def write(self, key: str, data: bytes, expect: Expect | str = ANY) -> str:
        target = self.root / key
        with (
            self._explained("write", key, reading=False),
            staged(self._staging(), data) as path,
            self._lock(),
        ):
            current = self.find(key)
            if expect is not ANY and expect != (current.etag if current else ABSENT):
                raise ConflictError(f"{self.locate(key)} was changed by another run")
            # The ETag holds the time, and two quick writes can fall in one tick of the clock.
            now_ns = time.time_ns()
            for stamp_ns in (now_ns, now_ns + _COARSEST_CLOCK_NS):
                os.utime(path, ns=(stamp_ns, stamp_ns))
                if current is None or _etag(path.stat()) != current.etag:
                    break
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
            return _etag(target.stat())

    def delete(self, key: str) -> None:
        if self.find(key) is None:
            return
        with self._explained("delete", key, reading=False), self._lock():
            (self.root / key).unlink(missing_ok=True)
            with suppress(OSError):  # as on S3, a folder ends with its last object
                for parent in Path(key).parents[:-1]:
                    (self.root / parent).rmdir()

    def check_readable(self) -> None:
        try:
            os.scandir(self.root).close()
        except OSError as error:
            raise RefusedError(f"cannot read {self.uri}: {error.strerror}") from error

    def check_writable(self) -> bool:
        with self._explained("write to", "", reading=False):
            for leftover in self._staging().glob("*.tmp"):
                with suppress(FileNotFoundError):
                    if time.time() - leftover.stat().st_mtime > _ABANDONED_AFTER_S:
                        leftover.unlink()
        return super().check_writable()

    def _staging(self) -> Path:
        folder = self.root / STAGING
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """The operating system's lock, which it releases when the holder is killed."""
        from filelock import FileLock

        with FileLock(self._staging() / "lock"):
            yield

    def _leads_back(self, item: os.DirEntry[str], folder: str) -> bool:
        """Whether this is a link to a folder that the listing is already inside."""
        if not item.is_symlink():
            return False
        target = Path(item.path).resolve()
        inside = (Path(folder), *Path(folder).parents)
        return any((self.root / path).resolve().is_relative_to(target) for path in inside)

    @contextmanager
    def _explained(self, action: str, key: str, *, reading: bool = True) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if reading and isinstance(error, _ABSENT):
                raise MissingError(f"{self.locate(key)}: no such file") from error
            kind = UnavailableError if error.errno in _PASSING else RefusedError
            raise kind(f"cannot {action} {self.locate(key)}: {error.strerror}") from error


@contextmanager
def staged(folder: Path, data: bytes) -> Iterator[Path]:
    """A temporary file that holds `data` safely on disk, ready to be renamed into place."""
    path = folder / f".{uuid4().hex}.tmp"
    try:
        with path.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield path
    finally:
        path.unlink(missing_ok=True)


def _etag(status: os.stat_result) -> str:
    # No inode, so that an archive copied with its times is still the same archive.
    return f"{status.st_size:x}-{status.st_mtime_ns:x}"


def _entry(key: str, status: os.stat_result) -> Entry:
    return Entry(key, status.st_size, _etag(status), status.st_mtime)
