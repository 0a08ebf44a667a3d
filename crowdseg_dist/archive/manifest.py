"""A CSV or Parquet file that gives each video's camera and start, where its name does not."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from crowdseg_dist.archive.clocks import Clock, UnplacedError
from crowdseg_dist.archive.placing import Place
from crowdseg_dist.archive.spool import scratch_database
from crowdseg_dist.errors import UsageError
from crowdseg_dist.moments import from_us, parse_datetime
from crowdseg_dist.settings import Settings
from crowdseg_dist.sheets import Row, column_name, read_sheet
from crowdseg_dist.storage import MissingError, read_file

MAX_MANIFEST_BYTES = 500_000_000
_ALIASES = {"start_time": "start", "camera_name": "camera"}
_EPOCH_TIME = re.compile(r"[0-9]{10}(\.[0-9]+)?|[0-9]{13}")


class Manifest:
    """Kept on disk, as it may be as long as the archive."""

    def __init__(self, file: str, settings: Settings, source_uri: str) -> None:
        self._settings = settings
        self._source_uri = source_uri
        self._database = scratch_database()
        self._database.execute(
            "CREATE TABLE videos (key TEXT PRIMARY KEY, camera TEXT, start_us INTEGER, "
            "unclear TEXT, line INTEGER, seen INTEGER DEFAULT 0) WITHOUT ROWID"
        )
        self.local_cameras: set[str] = set()  # those whose starts depend on the time zone
        try:
            data = read_file(file, max_bytes=MAX_MANIFEST_BYTES, what="manifest")
        except MissingError as error:
            raise UsageError(str(error)) from None
        columns = ("key", "start") if settings.camera_name else ("key", "camera", "start")
        if data.startswith(b"PAR1"):
            rows = _parquet_rows(data, file, columns)
        else:
            rows = read_sheet(data, file, columns, aliases=_ALIASES)
        for row in rows:
            self._add(row)
        if not self._database.total_changes:
            raise UsageError(f"{file} lists no videos")

    def place(self, key: str, *, all_seen: bool = False) -> Place | None:
        """None if the manifest lacks the key. Raises UnplacedError if its time is unclear."""
        found = self._database.execute(
            "UPDATE videos SET seen = 1 WHERE key = ? RETURNING camera, start_us, unclear",
            (_plain(key),),
        ).fetchone()
        if found is not None and found[2]:
            raise UnplacedError(found[2])
        return None if found is None else Place(found[0], found[1])

    def unseen_keys(self) -> Iterator[str]:
        return (key for (key,) in self._database.execute("SELECT key FROM videos WHERE NOT seen"))

    def close(self) -> None:
        self._database.close()

    def _add(self, row: Row) -> None:
        key = _plain(row.text("key").removeprefix(f"{self._source_uri}/")).removeprefix("./")
        camera = self._settings.camera_name or row.text("camera")
        if re.search(r"[\x00-\x1f]", camera):  # it would pass for another camera of the same name
            raise row.error(f"camera {camera!r} holds a control character")
        shown = _start(row)
        if shown.tzinfo is None:
            self.local_cameras.add(camera)
        start_us = unclear = None
        try:
            start_us = Clock.of(camera, self._settings).utc_us(shown)
        except UnplacedError as error:
            unclear = f"{error} (add the offset from UTC to its start)"
        except UsageError as error:
            raise row.error(str(error)) from None
        added = self._database.execute(
            "INSERT OR IGNORE INTO videos VALUES (?, ?, ?, ?, ?, 0)",
            (key, camera, start_us, unclear, row.line),
        )
        if not added.rowcount:
            query = "SELECT camera, start_us, line FROM videos WHERE key = ?"
            *earlier, line = self._database.execute(query, (key,)).fetchone()
            if earlier != [camera, start_us]:
                raise row.error(f"{key!r} has another camera or start on line {line}")


def _plain(key: str) -> str:
    """macOS spells accents in its own way, and Windows its slashes."""
    return unicodedata.normalize("NFC", key).replace("\\", "/")


def _start(row: Row) -> datetime:
    text = row.text("start")
    if match := _EPOCH_TIME.fullmatch(text):
        in_milliseconds = len(text) == 13 and not match[1]
        return from_us(int(Decimal(text) * (1000 if in_milliseconds else 1_000_000)))
    try:
        start = parse_datetime(text)
    except ValueError as error:
        raise row.error(f"start {error}") from None
    if not re.search(r"\d:\d\d|T\d{4}", text):
        raise row.error(f"start {text!r} has no time of day, as in 2026-03-14 09:30:00")
    return start


def _parquet_rows(data: bytes, file: str, columns: tuple[str, ...]) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    aliases = {column_name(title): name for title, name in _ALIASES.items()}
    try:
        parquet = pq.ParquetFile(pa.BufferReader(data))
        titles = {
            aliases.get(column_name(title), column_name(title)): title
            for title in parquet.schema_arrow.names
        }
        for name in columns:
            if name not in titles:
                raise UsageError(f"{file} has no {name} column")
        line = 0
        for batch in parquet.iter_batches(columns=[titles[name] for name in columns]):
            texts = [batch[titles[name]].cast(pa.string()).fill_null("") for name in columns]
            for cells in zip(*(text.to_pylist() for text in texts), strict=True):
                line += 1
                yield Row(file, line, dict(zip(columns, cells, strict=True)))
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"{file} cannot be read as a manifest: {error}") from None
