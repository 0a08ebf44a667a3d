"""The only importer of boto3: a folder or S3 behind one interface."""

from crowdseg_dist.storage.base import (
    ABSENT,
    ANY,
    ChangedError,
    ConflictError,
    Entry,
    Expect,
    MissingError,
    RefusedError,
    Store,
    StoreError,
    UnavailableError,
)
from crowdseg_dist.storage.locations import (
    Location,
    is_uri,
    open_file,
    open_source,
    open_store,
    read_file,
    write_file,
)

__all__ = [
    "ABSENT",
    "ANY",
    "ChangedError",
    "ConflictError",
    "Entry",
    "Expect",
    "Location",
    "MissingError",
    "RefusedError",
    "Store",
    "StoreError",
    "UnavailableError",
    "is_uri",
    "open_file",
    "open_source",
    "open_store",
    "read_file",
    "write_file",
]
