"""What every store offers, and how it fails."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from typing import Final, NamedTuple
from uuid import uuid4

from crowdseg_dist.errors import CrowdsegError

STAGING = ".staging/"  # unfinished writes and probes; never listed


class StoreError(CrowdsegError):
    """The store is at fault, or was changed. It says nothing about the video or file itself."""


class MissingError(StoreError):
    """There is no such key."""


class ChangedError(StoreError):
    """The object was replaced since it was listed."""


class ConflictError(StoreError):
    """A conditional write lost to another writer, and changed nothing."""


class UnavailableError(StoreError):
    """A passing fault outlasted its retries. A write that ends so may or may not have landed."""


class RefusedError(StoreError):
    """A missing bucket, refused credentials or a full disk: trying again will not help."""


class Expect(Enum):
    ANY = "any"
    ABSENT = "absent"


ANY: Final = Expect.ANY
ABSENT: Final = Expect.ABSENT


class Entry(NamedTuple):
    key: str  # relative to the store, with forward slashes
    size: int
    etag: str  # opaque; changes when the content does
    modified: float  # seconds since 1970


class Store(ABC):
    """Objects under one folder or S3 prefix. Picklable, thread-safe, and free of credentials."""

    uri: str  # an absolute path, or s3://bucket/prefix

    @abstractmethod
    def list(self, prefix: str = "") -> Iterator[Entry]:
        """Every object whose key starts with `prefix`, streamed in no promised order."""

    @abstractmethod
    def children(self, prefix: str = "", *, after: str = "") -> Iterator[Entry | str]:
        """One level of `list`: objects, and folders as prefixes that end in a slash.

        Keys up to `after` are left out, which lets S3 skip their pages.
        """

    @abstractmethod
    def stat(self, key: str) -> Entry:
        """Raises MissingError."""

    @abstractmethod
    def read(
        self, key: str, start: int = 0, stop: int | None = None, etag: str | None = None
    ) -> bytes:
        """Bytes `start` to `stop`, fewer only at the object's end.

        Raises MissingError, and ChangedError if `etag` is given and no longer holds.
        """

    @abstractmethod
    def write(self, key: str, data: bytes, expect: Expect | str = ANY) -> str:
        """Publish `data` whole or not at all, and return its ETag.

        Raises ConflictError unless the key is as expected: ANY, ABSENT or at a given ETag.
        """

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove an object, if it is there."""

    @abstractmethod
    def check_readable(self) -> None:
        """Raise RefusedError with the cause if the bucket or folder cannot be listed."""

    @property
    def is_local(self) -> bool:
        return not self.uri.startswith("s3://")

    def locate(self, key: str) -> str:
        """The full path or URI of a key."""
        return f"{self.uri.rstrip('/')}/{key}" if key else self.uri

    def folders(self, prefix: str = "") -> Iterator[str]:
        """The folders directly under `prefix`, as whole prefixes such as "frames/cam=door/"."""
        return (child for child in self.children(prefix) if isinstance(child, str))

    def find(self, key: str) -> Entry | None:
        """`stat`, with None for a missing key."""
        try:
            return self.stat(key)
        except MissingError:
            return None

    def check_writable(self) -> bool:
        """Try a write, and say whether conditions are honoured: some S3 servers ignore them.

        Raises RefusedError with the cause if nothing can be written.
        """
        key = f"{STAGING}probe-{uuid4().hex}"
        try:
            self.write(key, b"first")
        except RefusedError as error:
            raise RefusedError(str(error).replace(self.locate(key), f"to {self.uri}")) from None
        try:
            return all(self._rejects(key, expect) for expect in (ABSENT, "0" * 32))
        finally:
            with suppress(RefusedError):  # a role that may write but not delete can still run
                self.delete(key)

    def _rejects(self, key: str, expect: Expect | str) -> bool:
        try:
            self._put_conditionally(key, b"second", expect)
        except ConflictError:
            return True
        return False

    def _put_conditionally(self, key: str, data: bytes, expect: Expect | str) -> str:
        """A write whose condition only the store itself judges."""
        return self.write(key, data, expect)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.uri!r})"
