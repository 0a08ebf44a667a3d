"""A store under a prefix of any S3-compatible bucket."""

import base64
import hashlib
import os
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from crowdseg_dist.storage.base import (
    ABSENT,
    ANY,
    STAGING,
    ChangedError,
    ConflictError,
    Entry,
    Expect,
    MissingError,
    Store,
)
from crowdseg_dist.storage.s3_client import (
    ConditionsUnsupportedError,
    PastEndError,
    client,
    retried,
)

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client


class S3Store(Store):
    def __init__(self, bucket: str, prefix: str = "") -> None:
        self.bucket = bucket
        self.prefix = f"{prefix.rstrip('/')}/" if prefix.rstrip("/") else ""
        self.uri = f"s3://{bucket}/{self.prefix}".removesuffix("/")
        # Workers must reach the server that the driver listed. Their credentials are their own.
        self.endpoint = os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL") or None

    @property
    def client(self) -> "S3Client":
        return client(self.endpoint)

    def list(self, prefix: str = "") -> Iterator[Entry]:
        return (item for item in self._listing(prefix) if isinstance(item, Entry))

    def children(self, prefix: str = "", *, after: str = "") -> Iterator[Entry | str]:
        skip = {"StartAfter": self.prefix + after} if after else {}
        return self._listing(prefix, Delimiter="/", **skip)

    def stat(self, key: str) -> Entry:
        reply = retried(lambda: self.client.head_object(**self._at(key)), "read", self.locate(key))
        etag = reply["ETag"].strip('"')
        return Entry(key, reply["ContentLength"], etag, reply["LastModified"].timestamp())

    def read(
        self, key: str, start: int = 0, stop: int | None = None, etag: str | None = None
    ) -> bytes:
        request = self._at(key)
        if start or stop is not None:
            request["Range"] = f"bytes={start}-{'' if stop is None else stop - 1}"

        def confirm(found: str) -> None:
            # Some servers ignore If-Match on a read, so the reply's ETag decides.
            if etag is not None and found.strip('"') != etag:
                raise ChangedError(f"{self.locate(key)} changed while it was being read")

        def fetch() -> bytes:
            reply = self.client.get_object(**request)
            with closing(reply["Body"]) as body:
                confirm(reply["ETag"])
                return body.read()

        if stop is None or stop > start:
            with suppress(PastEndError):
                return retried(fetch, "read", self.locate(key))
        confirm(self.stat(key).etag)
        return b""

    def write(self, key: str, data: bytes, expect: Expect | str = ANY) -> str:
        if isinstance(expect, str):
            # MinIO accepts If-Match on a missing key, which would bring a purged file back.
            current = self.find(key)
            if current is None or current.etag != expect:
                raise ConflictError(f"{self.locate(key)} was changed by another run")
        return self._put_conditionally(key, data, expect)

    def delete(self, key: str) -> None:
        with suppress(MissingError):
            retried(lambda: self.client.delete_object(**self._at(key)), "delete", self.locate(key))

    def check_readable(self) -> None:
        next(self._listing("", MaxKeys=1), None)

    def _put_conditionally(self, key: str, data: bytes, expect: Expect | str) -> str:
        digest = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        attempts = 0

        def put(**condition: Any) -> str:
            nonlocal attempts
            attempts += 1
            reply = self.client.put_object(
                **self._at(key), Body=data, ContentMD5=digest, **condition
            )
            return reply["ETag"].strip('"')

        if expect is not ANY:
            condition = {"IfNoneMatch": "*"} if expect is ABSENT else {"IfMatch": f'"{expect}"'}
            try:
                return retried(lambda: put(**condition), "write", self.locate(key))
            except (ConflictError, MissingError):
                # An attempt whose reply was lost may have landed, and be what the retry met.
                current = self.find(key) if attempts > 1 else None
                if current and current.size == len(data) and self.read(key) == data:
                    return current.etag
                raise ConflictError(f"{self.locate(key)} was changed by another run") from None
            except ConditionsUnsupportedError:
                pass  # as good as ignoring them, which `check_writable` reports
        return retried(put, "write", self.locate(key))

    def _at(self, key: str) -> dict[str, Any]:
        return {"Bucket": self.bucket, "Key": self.prefix + key}

    def _listing(self, prefix: str, **request: Any) -> Iterator[Entry | str]:
        request.update(Bucket=self.bucket, Prefix=self.prefix + prefix)
        skipped = len(self.prefix)
        while True:
            page = retried(
                lambda: self.client.list_objects_v2(**request), "list", self.locate(prefix)
            )
            for folder in page.get("CommonPrefixes", ()):
                if (name := folder["Prefix"][skipped:]) != STAGING:
                    yield name
            for item in page.get("Contents", ()):
                key = item["Key"][skipped:]
                # Consoles make an empty object that ends in a slash for each folder.
                if key and key[-1] != "/" and not key.startswith(STAGING):
                    modified = item["LastModified"].timestamp()
                    yield Entry(key, item["Size"], item["ETag"].strip('"'), modified)
            if not page.get("IsTruncated") or "MaxKeys" in request:
                return
            request["ContinuationToken"] = page["NextContinuationToken"]
