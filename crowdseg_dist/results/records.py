"""What the output remembers of each camera: where it comes from, its models and its purges."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from crowdseg_dist.results.documents import Document
from crowdseg_dist.results.keys import camera_key
from crowdseg_dist.results.ledger import Source
from crowdseg_dist.storage import ABSENT, ChangedError, ConflictError, MissingError, Store

CAMERAS_PREFIX = "cameras/"
_ATTEMPTS = 20
_OUTSIDE_KEPT = 200


@dataclass(frozen=True)
class Origin:
    """Everything that decides which file of the table a frame lands in."""

    source: str
    layout: str
    timezone: str | None = None
    clock_offset_s: float = 0.0
    video: str | None = None  # without a clock, a camera is one video


@dataclass(frozen=True)
class ModelEntry:
    from_us: int
    id: str
    source: str  # labels, footage, builtin or unfit
    provisional: bool
    note: str


@dataclass(frozen=True)
class Purge:
    """Hours that were removed, and that no run may bring back."""

    start_hour: int
    stop_hour: int


class CameraRecord(Document):
    camera: str
    clocked: bool
    origin: Origin
    models: tuple[ModelEntry, ...] = ()  # only ever appended to
    purges: tuple[Purge, ...] = ()
    has_stale_hours: bool = False  # a better model came, and provisional hours await it
    # Videos just outside a run's dates or a purge. No ledger has their length, and without it
    # each run would open them again to see whether they reach in.
    outside: tuple[Source, ...] = ()

    def is_purged(self, hour: int) -> bool:
        return any(purge.start_hour <= hour < purge.stop_hour for purge in self.purges)

    def with_outside(self, sources: Iterable[Source]) -> Self:
        by_key = {source.video: source for source in (*self.outside, *sources)}
        return self.model_copy(update={"outside": tuple(by_key.values())[-_OUTSIDE_KEPT:]})


def record_key(camera: str) -> str:
    return f"{CAMERAS_PREFIX}{camera_key(camera)}.json"


def model_key(model_id: str) -> str:
    return f"models/{model_id}.model"


def read_camera(store: Store, camera: str) -> CameraRecord | None:
    return read_record(store, record_key(camera))


def read_cameras(store: Store) -> Iterator[CameraRecord]:
    """Every camera of an output, in no promised order."""
    for entry in store.list(CAMERAS_PREFIX):
        if entry.key.endswith(".json") and (record := read_record(store, entry.key)):
            yield record


def read_record(store: Store, key: str) -> CameraRecord | None:
    try:
        return CameraRecord.parse(store.read(key), store.locate(key))
    except MissingError:
        return None


def update_camera(
    store: Store, default: CameraRecord, change: Callable[[CameraRecord], CameraRecord]
) -> CameraRecord:
    """Apply `change` to the stored record, or to `default`, without undoing another writer's."""
    key = record_key(default.camera)
    for _ in range(_ATTEMPTS):
        entry = store.find(key)
        try:
            stored = None
            if entry is not None:
                stored = CameraRecord.parse(store.read(key, etag=entry.etag), store.locate(key))
            record = change(stored or default)
            if record != stored:
                store.write(key, record.model_dump_json().encode(), entry.etag if entry else ABSENT)
            return record
        except (ChangedError, ConflictError, MissingError):
            continue
    raise ConflictError(f"{store.locate(key)} keeps being changed by another run")
