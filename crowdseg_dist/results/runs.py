"""The summary that each run leaves in the output."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from crowdseg_dist.results.documents import DamagedResultError, Document
from crowdseg_dist.storage import MissingError, Store

RUNS_PREFIX = "runs/"
MAX_LISTED = 1000  # of failures or notes in one summary; the counts are never cut

State = Literal["running", "done", "interrupted", "failed"]


@dataclass(frozen=True)
class Failure:
    camera: str
    video: str
    cause: str
    # True if the video itself is at fault. Any other failure is tried again by the next run.
    remembered: bool


@dataclass(frozen=True)
class ModelNote:
    """A camera that was counted without a lasting calibration, and why."""

    camera: str
    source: str  # builtin, unfit, or footage if there was little of it
    note: str


@dataclass(frozen=True)
class Timings:
    """Wall-clock seconds. Stages overlap when several cameras or days are in progress."""

    total_s: float = 0.0
    startup_s: float = 0.0  # until Ray's workers were ready; 0 if there was nothing to do
    calibration_s: float = 0.0  # while any camera was being calibrated
    counting_s: float = 0.0  # while any hour was being counted or committed


class RunSummary(Document):
    id: str
    scope: str  # the same for all runs over one source, layout and choice of cameras
    state: State  # a run that was killed stays "running"
    error: str | None = None
    version: str
    source: str
    output: str
    started: datetime
    since: datetime | None = None
    until: datetime | None = None
    catches_up: bool = False
    cameras: int = 0
    videos: int = 0  # listed, whether new or not
    unmatched: int = 0  # videos whose key gives no camera and time
    unmatched_examples: tuple[str, ...] = ()
    hours_written: int = 0
    hours_up_to_date: int = 0
    hours_with_other_settings: int = 0  # left as they are
    hours_failed: int = 0
    frames: int = 0
    footage_s: float = 0.0
    tasks: int = 0
    videos_failed: int = 0
    failures: tuple[Failure, ...] = ()
    videos_failed_before: int = 0  # remembered from earlier runs, and not tried again
    unsettled: int = 0  # failures that were no fault of the video
    model_notes: tuple[ModelNote, ...] = ()
    warnings: tuple[str, ...] = ()
    timings: Timings = Timings()

    @property
    def complete(self) -> bool:
        """Whether the same run, repeated at once, would find nothing to do."""
        return self.state == "done" and not self.unsettled

    @property
    def exit_status(self) -> int:
        return 3 if self.videos_failed or self.hours_failed else 0


def write_summary(store: Store, summary: RunSummary) -> None:
    key = f"{RUNS_PREFIX}{summary.id}-{summary.scope}.json"
    store.write(key, summary.model_dump_json(indent=1).encode())


def read_summaries(store: Store, scope: str = "") -> Iterator[RunSummary]:
    """Newest first. Summaries are disposable, so one that cannot be read is passed over."""
    keys = [entry.key for entry in store.list(RUNS_PREFIX) if entry.key.endswith(f"{scope}.json")]
    for key in sorted(keys, reverse=True):
        with suppress(MissingError, DamagedResultError):
            yield RunSummary.parse(store.read(key), store.locate(key))
