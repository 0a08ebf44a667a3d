"""Listed videos sorted into camera-days on disk, so that memory does not grow with an archive."""

import marshal
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.moments import DAY_US

Record = tuple[int, str, int, str, float, bool]  # time, key, size, ETag, modified, backup

_MOST_IN_MEMORY = 100_000


@contextmanager
def scratch_space() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise CrowdsegError(
            f"cannot keep the listing in a temporary file ({error}): point TMPDIR at a roomier disk"
        ) from error


def scratch_database() -> sqlite3.Connection:
    """A database in a temporary file with no name, which not even a kill leaves behind."""
    database = sqlite3.connect("", check_same_thread=False)
    database.execute("PRAGMA journal_mode = OFF")
    return database


class Spool:
    def __init__(self) -> None:
        self._pending: defaultdict[tuple[str, int], list[Record]] = defaultdict(list)
        self._held = 0
        self._database = scratch_database()
        self._database.execute("CREATE TABLE chunks (camera TEXT, day INTEGER, records BLOB)")
        self._database.execute("CREATE INDEX by_day ON chunks (camera, day)")

    def add(self, camera: str, record: Record) -> None:
        self._pending[camera, record[0] // DAY_US].append(record)
        self._held += 1
        if self._held == _MOST_IN_MEMORY:
            self.flush()

    def flush(self) -> None:
        """Must follow the last `add`."""
        chunks = (
            (camera, day, zlib.compress(marshal.dumps(records), 1))
            for (camera, day), records in self._pending.items()
        )
        self._database.executemany("INSERT INTO chunks VALUES (?, ?, ?)", chunks)
        self._pending.clear()
        self._held = 0

    def cameras(self) -> Iterator[str]:
        query = "SELECT DISTINCT camera FROM chunks ORDER BY camera"
        return (camera for (camera,) in self._database.execute(query))

    def days(self, camera: str) -> list[int]:
        query = "SELECT DISTINCT day FROM chunks WHERE camera = ? ORDER BY day"
        return [day for (day,) in self._database.execute(query, (camera,))]

    def records(self, camera: str, day: int) -> list[Record]:
        query = "SELECT records FROM chunks WHERE camera = ? AND day = ?"
        return sorted(
            record
            for (chunk,) in self._database.execute(query, (camera, day))
            for record in marshal.loads(zlib.decompress(chunk))
        )

    def close(self) -> None:
        self._database.close()
