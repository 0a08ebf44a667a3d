"""From a key to its camera and time, by a layout."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from crowdseg_dist.archive.clocks import Clock, RepeatedHourError, UnplacedError
from crowdseg_dist.archive.layouts import Layout
from crowdseg_dist.archive.templates import shown_time
from crowdseg_dist.errors import UsageError
from crowdseg_dist.settings import Settings

_MOST_HOURS_KEPT = 50_000
_LAST_SECOND = timedelta(minutes=59, seconds=59)
_WITHIN_HOUR = ("M", "S", "f", "stream")


class Place(NamedTuple):
    camera: str
    named_us: int
    backup: bool = False


class KeyPlacer:
    """Archives hold millions of keys, so the calendar is worked out once for a camera's hour."""

    def __init__(self, layout: Layout, settings: Settings, source_uri: str) -> None:
        if not layout.camera_groups and settings.camera_name is None:
            raise UsageError(f"the layout {layout.name!r} names no camera: add --camera-name NAME")
        if layout.camera_groups and settings.camera_name is not None:
            raise UsageError(f"the layout {layout.name!r} names the cameras: drop --camera-name")
        if layout.is_local and not any(self._timezones(settings)):
            raise UsageError(
                f"the layout {layout.name!r} is in local time: give the recorder's time zone, "
                "such as --timezone Europe/Paris (or --timezone UTC)"
            )
        self.layout = layout
        self._settings = settings
        self._source_uri = source_uri
        fields = layout.pattern.groupindex
        self._hour_groups = [group for group in fields if group not in _WITHIN_HOUR]
        self._minute, self._second, self._fraction, self._stream = map(fields.get, _WITHIN_HOUR)
        self._hours: dict[object, Place | None] = {}
        self._cameras_marking_summer: set[str] = set()

    def place(self, key: str, *, all_seen: bool = False) -> Place | None:
        """None if the key does not fit the layout. Raises UnplacedError if its time is unclear.

        A RepeatedHourError may be settled by asking again once all keys have been seen.
        """
        match = self.layout.pattern.fullmatch(key) or self.layout.pattern.fullmatch(
            self.layout.completed(key, self._source_uri)
        )
        if match is None:
            return None
        hour_fields = match.group(*self._hour_groups)
        try:
            hour = self._hours[hour_fields]
        except KeyError:
            if len(self._hours) > _MOST_HOURS_KEPT:
                self._hours.clear()
            hour = self._hours[hour_fields] = self._steady_hour(match)
        if hour is None:
            camera, time_us, _ = self._exactly(match.groupdict(), all_seen=all_seen)
        else:
            camera, time_us, _ = hour
            if self._minute:
                time_us += int(match[self._minute]) * 60_000_000
            if self._second:
                time_us += int(match[self._second]) * 1_000_000
        if self._fraction:
            time_us += int(match[self._fraction].ljust(6, "0")[:6])
        return Place(camera, time_us, self._stream is not None and match[self._stream] == "S")

    def clock(self, camera: str) -> Clock:
        return Clock.of(camera, self._settings, always_utc=not self.layout.is_local)

    def _steady_hour(self, match: re.Match[str]) -> Place | None:
        """The start of the key's hour, unless the clocks change in it."""
        fields = match.groupdict()
        if "s" in fields:
            return None
        try:
            first = self._exactly(fields | {"M": "00", "S": "00"})
            last = self._exactly(fields | {"M": "59", "S": "59"})
        except UnplacedError:
            return None
        steady = timedelta(microseconds=last.named_us - first.named_us) == _LAST_SECOND
        return first if steady else None

    def _exactly(self, fields: dict[str, str], *, all_seen: bool = False) -> Place:
        parts = [fields[group] for group in self.layout.camera_groups]
        camera = self._settings.camera_name or "/".join(parts)
        try:
            shown = shown_time(fields)
        except ValueError:
            raise UnplacedError("named with a date or time that does not exist") from None
        if fields.get("dst"):
            self._cameras_marking_summer.add(camera)
            return Place(camera, self.clock(camera).utc_us(shown, summer=True))
        try:
            return Place(camera, self.clock(camera).utc_us(shown))
        except RepeatedHourError:
            # No mark means winter time only for a camera that is known to mark summer time.
            if not (all_seen and camera in self._cameras_marking_summer):
                raise
            return Place(camera, self.clock(camera).utc_us(shown, summer=False))

    @staticmethod
    def _timezones(settings: Settings) -> Iterator[str | None]:
        yield settings.timezone
        yield from (camera.timezone for camera in settings.cameras.values())
