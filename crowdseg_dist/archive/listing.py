"""A source's videos, by camera and day."""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import NamedTuple

from crowdseg_dist.archive.clocks import Clock, RepeatedHourError, UnplacedError
from crowdseg_dist.archive.file_kinds import is_hidden, is_video
from crowdseg_dist.archive.layouts import Layout, presets_matching
from crowdseg_dist.archive.manifest import Manifest
from crowdseg_dist.archive.placing import KeyPlacer, Place
from crowdseg_dist.archive.skipped import Skipped
from crowdseg_dist.archive.spool import Spool, scratch_space
from crowdseg_dist.archive.walking import Narrowing, everything_under, walk
from crowdseg_dist.errors import UsageError
from crowdseg_dist.moments import DAY_US, Window
from crowdseg_dist.settings import Job
from crowdseg_dist.spelling import closest, suggestion
from crowdseg_dist.storage import Entry, open_source, open_store

logger = logging.getLogger(__name__)

_NO_MATCH = "not matching the layout"
_NOT_IN_MANIFEST = "not in the manifest"
_KEYS_BETWEEN_NOTES = 1_000_000


class ListedVideo(NamedTuple):
    entry: Entry
    named_us: int  # the time in its name, in UTC and corrected; 0 without a clock
    names_end: bool = False  # whether that time is the video's end
    backup: bool = False  # a second stream, for where the main one is missing

    def start_us(self, duration_us: int) -> int:
        return self.named_us - duration_us if self.names_end else self.named_us


@contextmanager
def list_archive(job: Job, window: Window | None = None) -> Iterator["Listing"]:
    """List the job's source, or the part that `window` (by default the job's own) needs."""
    with ExitStack() as resources:
        with scratch_space():
            listing = Listing(job, job.window() if window is None else window, resources)
        yield listing


class Listing:
    """Holds the videos named within `margin_us` of the window, as they may reach into it."""

    def __init__(self, job: Job, window: Window, resources: ExitStack) -> None:
        self._job = job
        self.window = window
        layout = layout_of(job)
        self.store, self._only_file = open_source(job.source)
        self.clocked = layout is not None or job.manifest is not None
        self.margin_us = layout.longest_video_us if layout else DAY_US
        self.skipped = Skipped()
        self.count = self.bytes = 0  # of the videos held
        self._placed = 0
        self._wanted = Window(
            None if window.since_us is None else window.since_us - self.margin_us,
            None if window.until_us is None else window.until_us + self.margin_us,
        )
        self._spool = resources.enter_context(closing(Spool()))
        self._layout = layout
        self._manifest = None
        if job.manifest:
            self._manifest = Manifest(job.manifest, job, self.store.uri)
            resources.callback(self._manifest.close)
            self._place(self._entries(None), self._manifest, _NOT_IN_MANIFEST)
            self._note_absent(self._manifest)
        elif layout:
            placer = KeyPlacer(layout, job, self.store.uri)
            clocks = [placer.clock(camera) for camera in ("", *job.cameras)]
            narrowing = Narrowing(self.store, layout, self._wanted, clocks)
            self._place(self._entries(narrowing), placer, _NO_MATCH)
            self._require_a_match(layout)
        else:
            self._place_without_clock(self._entries(None))
        self._spool.flush()

    def cameras(self) -> Iterator[str]:
        return self._spool.cameras()

    def days(self, camera: str) -> list[int]:
        """The UTC days, counted from 1970, that the camera's videos are named in."""
        return self._spool.days(camera)

    def videos(self, camera: str, day: int) -> list[ListedVideo]:
        """By the time in the name, then by key."""
        names_end = self._layout is not None and self._layout.names_end
        return [
            ListedVideo(Entry(key, size, etag, modified), named_us, names_end, backup)
            for named_us, key, size, etag, modified, backup in self._spool.records(camera, day)
        ]

    def camera_days(self) -> Iterator[tuple[str, int]]:
        return ((camera, day) for camera in self.cameras() for day in self.days(camera))

    def placement(self, camera: str) -> dict[str, str | float | None]:
        """The settings that decide where a camera's rows go, which must not change later."""
        local = (self._layout is not None and self._layout.is_local) or (
            self._manifest is not None and camera in self._manifest.local_cameras
        )
        return {
            "source": self.store.uri,
            "layout": self._layout.name if self._layout else "manifest" if self.clocked else "none",
            "timezone": self._job.timezone_for(camera) if local else None,
            "clock_offset_s": Clock.of(camera, self._job).offset_us / 1e6 if self.clocked else 0.0,
        }

    def check_cameras(self, counted_before: Collection[str] = ()) -> None:
        """Refuse a misspelt `[cameras.NAME]` section, whose mask and clock would go unused."""
        sections = self._job.cameras
        absent = [name for name in sections if name not in counted_before and not self.days(name)]
        if not absent:
            return
        others = {*self.cameras(), *counted_before} - sections.keys()
        for name in absent:
            if closest(name, others) or (others and not self.window.is_bounded):
                raise UsageError(
                    f"the job has settings for camera {name!r}, which has no videos: "
                    f"{suggestion(name, others)}"
                )
            logger.warning("The job has settings for camera %r, which has no videos yet", name)

    def _entries(self, narrowing: Narrowing | None) -> Iterator[Entry]:
        if self._only_file:
            yield self._only_file
            return
        output = f"{open_store(self._job.output).uri}/"
        inside = output.startswith(f"{self.store.uri}/") and output != f"{self.store.uri}/"
        own_files = (output.removeprefix(f"{self.store.uri}/"),) if inside else ()
        expand = narrowing.expand if narrowing else partial(everything_under, self.store)
        for seen, entry in enumerate(walk(self.store, expand), 1):
            if seen % _KEYS_BETWEEN_NOTES == 0:
                logger.info("Listed %s keys", f"{seen:,}")
            if entry.key.startswith(own_files):
                continue
            if entry.key.isascii() or _is_unicode(entry.key):
                yield entry
            else:
                self._skip(entry.key, "with a name that is not UTF-8")

    def _place(self, entries: Iterable[Entry], placer: KeyPlacer | Manifest, cause: str) -> None:
        unsettled: list[Entry] = []  # an hour a year, at most
        for batch, all_seen in ((entries, False), (unsettled, True)):
            for entry in batch:
                try:
                    hidden = is_hidden(entry.key)
                    place = None if hidden else placer.place(entry.key, all_seen=all_seen)
                except UnplacedError as error:
                    if isinstance(error, RepeatedHourError) and not all_seen:
                        unsettled.append(entry)
                    else:
                        self._placed += 1
                        self.skipped.add_video(entry.key, str(error))
                    continue
                if place is None:
                    self._skip(entry.key, cause)
                else:
                    self._keep(entry, place)

    def _place_without_clock(self, entries: Iterable[Entry]) -> None:
        job = self._job
        for entry in entries:
            if not (self._only_file or is_video(entry.key)):
                self.skipped.add_other(entry.key)
                continue
            if job.layout is None and not self._only_file and (flags := self._flags_for(entry.key)):
                raise UsageError(
                    f"{entry.key!r} is named as a recorder names its files: use {flags}, "
                    "or --layout none to take each video for its own camera, without times"
                )
            if job.camera_name and self.count:
                raise UsageError("--camera-name needs --layout or --manifest, or a single video")
            self._keep(entry, Place(job.camera_name or entry.key, 0))
        if self.window.is_bounded:
            raise UsageError(
                "--since and --until need the videos' times: add --layout or --manifest"
            )

    def _keep(self, entry: Entry, place: Place) -> None:
        self._placed += 1
        if not self.clocked or place.named_us in self._wanted:
            self._spool.add(place.camera, (place.named_us, *entry, place.backup))
            self.count += 1
            self.bytes += entry.size

    def _skip(self, key: str, cause: str) -> None:
        if self._only_file or is_video(key):
            self.skipped.add_video(key, cause)
        else:
            self.skipped.add_other(key)

    def _flags_for(self, key: str) -> str | None:
        """How to run on an archive with this key, if a preset fits it."""
        for layout, folder in presets_matching(key, self.store.uri):
            flags = f"--layout {layout.name}" + " --timezone ZONE" * layout.is_local
            flags += " --camera-name NAME" * (not layout.camera_groups)
            return f"{flags} with SOURCE {self.store.locate(folder)}" if folder else flags
        return None

    def _require_a_match(self, layout: Layout) -> None:
        if self._placed or _NO_MATCH not in self.skipped.causes:
            return
        key = self.skipped.examples[_NO_MATCH][0]
        flags = self._flags_for(key)
        if flags or not self.window.is_bounded:  # a narrowed listing may see only the strays
            advice = f"use {flags}" if flags else "a layout describes the whole key after SOURCE"
            raise UsageError(
                f"no video matches the layout {layout.name!r}. One is {key!r}: {advice}"
            )

    def _note_absent(self, manifest: Manifest) -> None:
        if self._only_file:
            return
        unmatched = self.skipped.examples.get(_NOT_IN_MANIFEST)
        for key in manifest.unseen_keys():
            if unmatched and not self._placed:
                raise UsageError(
                    f"no key of the manifest is in SOURCE: the manifest has {key!r}, and SOURCE "
                    f"has {unmatched[0]!r}. Keys are relative to SOURCE"
                )
            self.skipped.add_video(key, "in the manifest but not in SOURCE")


def layout_of(job: Job) -> Layout | None:
    """None for a job with a manifest, or without clocks."""
    name = (job.layout or "none").strip().lower()
    if name == "manifest" and job.manifest is None:
        raise UsageError("name the manifest with --manifest FILE")
    return None if job.layout is None or name in ("none", "manifest") else Layout(job.layout)


def _is_unicode(key: str) -> bool:
    """Python keeps a file name's undecodable bytes as surrogates, which Parquet cannot hold."""
    return not any("\ud800" <= character <= "\udfff" for character in key)
