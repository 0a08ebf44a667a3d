"""boto3 clients, and their failures in users' words."""

import os
import random
import threading
import time
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

import boto3
import botocore.session
import urllib3.exceptions
from botocore import exceptions
from botocore.config import Config
from botocore.utils import parse_timestamp

from crowdseg_dist.storage.base import (
    ConflictError,
    MissingError,
    RefusedError,
    StoreError,
    UnavailableError,
)

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

ATTEMPTS = 7
FIRST_PAUSE_S = 0.2  # doubles each time: up to 13 s in all

_CONFIG = Config(
    # botocore cannot retry a body that is cut short, so `retried` does all the retrying.
    retries={"total_max_attempts": 1},
    connect_timeout=10,
    read_timeout=30,
    max_pool_connections=32,
    # The default checksums break ranged reads on several S3-compatible servers.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_BROKEN_CONNECTION = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    urllib3.exceptions.HTTPError,
)
_PASSING_CODES = {"SlowDown", "RequestTimeout", "Throttling", "BadDigest", "IncompleteBody"}
_CAUSES = {
    "NoSuchBucket": "the bucket does not exist",
    "InvalidAccessKeyId": "the credentials were refused (unknown access key)",
    "SignatureDoesNotMatch": "the credentials were refused (wrong secret key)",
    "ExpiredToken": "the credentials have expired",
    "InvalidToken": "the credentials were refused (wrong session token)",
    "AccessDenied": "access was denied to these credentials",
    "403": "access was denied to these credentials",
    "RequestTimeTooSkewed": "this machine's clock is too far from the server's",
    "InvalidObjectState": "it is in cold storage, and must be restored first",
}
_creation = threading.Lock()

Result = TypeVar("Result")


class ConditionsUnsupportedError(RefusedError):
    """The server does not implement a header of the request."""


class PastEndError(StoreError):
    """A range starts at or past the object's end."""


def client(endpoint: str | None) -> "S3Client":
    """This process's client. Making one takes 0.1 s, so all stores and tasks share it."""
    settings = tuple((name, os.environ[name]) for name in os.environ if name.startswith("AWS_"))
    with _creation:
        return _client(endpoint, settings, os.getpid())


@lru_cache(maxsize=8)
def _client(endpoint: str | None, _settings: object, _process: int) -> "S3Client":
    session = botocore.session.get_session()
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_time)
    try:
        return boto3.Session(botocore_session=session).client(
            "s3", endpoint_url=endpoint, config=_CONFIG
        )
    except ValueError as error:
        raise RefusedError(
            "AWS_ENDPOINT_URL must be a URL such as https://s3.example.com:9000"
        ) from error


def _time(text: str) -> datetime:
    """botocore's own parser takes most of a listing's time."""
    try:
        return datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return parse_timestamp(text)


def retried(request: Callable[[], Result], action: str, uri: str) -> Result:
    """Make a request, retry passing faults, and raise a StoreError with the cause."""
    attempt = 0
    while True:
        try:
            return request()
        except (exceptions.BotoCoreError, exceptions.ClientError, *_BROKEN_CONNECTION) as error:
            explained = _explained(error, action, uri)
            attempt += 1
            if not isinstance(explained, UnavailableError) or attempt == ATTEMPTS:
                # The original can quote the access key, so it is not chained.
                raise explained from None
        time.sleep(FIRST_PAUSE_S * 2 ** (attempt - 1) * random.uniform(0.5, 1))


def _explained(error: Exception, action: str, uri: str) -> StoreError:
    failed = f"cannot {action} {uri}"
    if isinstance(error, exceptions.ClientError):
        code = error.response.get("Error", {}).get("Code", "")
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        if code in _CAUSES:
            return RefusedError(f"{failed}: {_CAUSES[code]}")
        if status == 404:
            return MissingError(f"{uri}: no such object")
        if status == 412 or code == "ConditionalRequestConflict":
            return ConflictError(f"{uri} was changed by another run")
        if status == 416:
            return PastEndError(f"{failed} past its end")
        kind: type[StoreError] = RefusedError
        if status == 501:
            kind = ConditionsUnsupportedError
        elif (status >= 500 and status != 507) or status in (408, 429) or code in _PASSING_CODES:
            kind = UnavailableError
        return kind(f"{failed}: the server answered {status} {code}")
    if isinstance(error, exceptions.NoCredentialsError):
        return RefusedError(
            f"{failed}: no credentials were found; set AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
        )
    if isinstance(error, exceptions.ParamValidationError):
        return RefusedError(f"{failed}: that is not a valid bucket or key")
    passing = isinstance(error, _BROKEN_CONNECTION) and not isinstance(error, exceptions.SSLError)
    cause = " ".join(str(error).split())
    return (UnavailableError if passing else RefusedError)(f"{failed}: {cause}")
