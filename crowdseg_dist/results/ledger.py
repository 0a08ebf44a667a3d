"""The footer of an hour's file: what it was counted from. Rows and ledger land in one write."""

from dataclasses import dataclass

from pydantic import Field

from crowdseg_dist.method.frames import HOUR_US, Span
from crowdseg_dist.results.documents import DamagedResultError, Document
from crowdseg_dist.results.keys import parse_hour_key
from crowdseg_dist.storage import ChangedError, Entry, MissingError, Store

LEDGER_KEY = "crowdseg.ledger"
_TAIL_BYTES = 128 << 10  # holds the footer of an hour of 10-second files
_ATTEMPTS = 5


@dataclass(frozen=True, slots=True)
class Source:
    """One version of a video, and its place in camera time."""

    video: str
    etag: str
    size: int
    named_us: int  # the time that its name or the manifest gives
    start_us: int
    last_us: int  # of its last frame
    period_us: int  # the usual time from one frame to the next
    names_end: bool = False
    backup: bool = False
    former: tuple[int, int] | None = None  # the first and last times of its earlier versions
    error: str | None = None  # why this version cannot be counted at all
    # The rest is about the one hour whose ledger this is.
    frames: int = 0
    damage: str | None = None  # why some frames are missing
    kept: bool = False  # it was gone when the hour was redone, so its rows are the old ones

    @property
    def stop_us(self) -> int:
        return self.last_us + self.period_us

    @property
    def entry(self) -> Entry:
        return Entry(self.video, self.size, self.etag, 0.0)

    def is_version(self, other: "Source") -> bool:
        return (self.etag, self.size, self.named_us) == (other.etag, other.size, other.named_us)


class Ledger(Document):
    format_version: int
    camera: str
    hour: int
    clocked: bool
    fingerprint: str  # of the settings that change rows
    reach: Span  # footage outside this cannot change the hour: it holds the hour and its context
    sources: tuple[Source, ...] = ()  # with those that gave only context, or nothing
    models: tuple[str, ...] = ()
    provisional: bool = False  # counted by a fallback model
    # By video: packets that gave no frame, until the hour's start and end. Frame numbers skip them.
    lost_before: dict[str, int] = Field(default_factory=dict)
    lost: dict[str, int] = Field(default_factory=dict)
    observed_s: float = 0.0  # the rows' durations, whatever their status
    statuses: dict[str, int] = Field(default_factory=dict)  # rows by status

    @property
    def rows(self) -> int:
        return sum(self.statuses.values())


@dataclass(frozen=True)
class StoredHour:
    etag: str
    ledger: Ledger


def hour_span(hour: int) -> Span:
    return Span(hour * HOUR_US, (hour + 1) * HOUR_US)


def hour_files(store: Store, prefix: str) -> dict[int, Entry]:
    """The files of the table under a camera's or a day's prefix, by hour and in order."""
    places = ((parse_hour_key(entry.key), entry) for entry in store.list(prefix))
    return dict(sorted((place[1], entry) for place, entry in places if place))


def read_ledger(store: Store, entry: Entry | None) -> StoredHour | None:
    """The ledger of a listed file as it is now, or None if the file is gone."""
    for _ in range(_ATTEMPTS):
        if entry is None:
            return None
        try:
            return StoredHour(entry.etag, _parse(_footer(store, entry), store.locate(entry.key)))
        except (ChangedError, MissingError):
            entry = store.find(entry.key)
    raise ChangedError(f"{store.uri} keeps being changed by another run")


def _footer(store: Store, entry: Entry) -> bytes:
    tail = store.read(entry.key, max(0, entry.size - _TAIL_BYTES), etag=entry.etag)
    length = int.from_bytes(tail[-8:-4], "little") + 8
    if len(tail) < length <= entry.size:
        return store.read(entry.key, entry.size - length, etag=entry.etag)
    return tail


def _parse(footer: bytes, name: str) -> Ledger:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        text = pq.read_metadata(pa.BufferReader(footer)).metadata[LEDGER_KEY.encode()]
    except (pa.ArrowException, OSError, KeyError, TypeError):
        raise DamagedResultError(
            f"{name} is damaged or was not written by crowdseg: restore it, or delete it to have "
            "its hour counted again"
        ) from None
    return Ledger.parse(text, name)
