"""A run's account of itself, kept as it goes."""

import logging
import time
from collections import Counter
from typing import Any

from crowdseg_dist.engine.progress import Progress, Stopwatch
from crowdseg_dist.results.records import ModelEntry
from crowdseg_dist.results.runs import MAX_LISTED, Failure, ModelNote, RunSummary, State, Timings

logger = logging.getLogger(__name__)

_UNCALIBRATED = {"builtin": "is counted with the built-in model", "unfit": "cannot be counted"}


class Tally:
    def __init__(self, summary: RunSummary) -> None:
        self.counts: Counter[str] = Counter()  # by the name of a field of the summary
        self.progress = Progress()
        self.startup, self.calibration, self.counting = Stopwatch(), Stopwatch(), Stopwatch()
        self.footage_s = 0.0
        self._summary = summary
        self._began = time.monotonic()
        self._failures: dict[tuple[str, str], Failure] = {}
        self._notes: dict[str, ModelNote] = {}
        self._warnings: list[str] = []

    def describe(self, **fields: Any) -> None:
        self._summary = self._summary.model_copy(update=fields)

    def fail(
        self, camera: str, video: str, cause: str, *, remembered: bool, quiet: bool = False
    ) -> None:
        self.counts["unsettled"] += not remembered
        if (camera, video) in self._failures:
            return
        self.counts["videos_failed"] += 1
        if len(self._failures) < MAX_LISTED:
            self._failures[camera, video] = Failure(camera, video, cause, remembered)
            if not quiet:
                logger.warning("Failed: %r: %s", video, cause)

    def warn(self, text: str) -> None:
        self._warnings.append(text)
        logger.warning("%s", text)

    def note_model(self, camera: str, model: ModelEntry) -> None:
        if (model.provisional or model.source == "unfit") and len(self._notes) < MAX_LISTED:
            self._notes[camera] = ModelNote(camera, model.source, model.note)

    def drop_model_note(self, camera: str) -> None:
        self._notes.pop(camera, None)

    def log_model_notes(self) -> None:
        for note in self._notes.values():
            state = _UNCALIBRATED.get(note.source, "has a provisional model")
            logger.warning("Camera %r %s: %s", note.camera, state, note.note)

    def summary(self, state: State, error: str | None = None) -> RunSummary:
        seconds = (
            time.monotonic() - self._began,
            *(watch.seconds for watch in (self.startup, self.calibration, self.counting)),
        )
        fields = {
            "state": state,
            "error": error,
            "footage_s": round(self.footage_s, 3),
            "failures": tuple(sorted(self._failures.values(), key=lambda f: (f.camera, f.video))),
            "model_notes": tuple(self._notes.values()),
            "warnings": tuple(self._warnings),
            "timings": Timings(*(round(each, 3) for each in seconds)),
        }
        return self._summary.model_copy(update={**self.counts, **fields})
