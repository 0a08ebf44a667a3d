"""From the time on a recorder's clock to UTC."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from crowdseg_dist.errors import UsageError
from crowdseg_dist.moments import time_zone, to_us
from crowdseg_dist.settings import Settings


class UnplacedError(Exception):
    """A video's camera or time cannot be told. The message is the cause, the same for its kind."""


class RepeatedHourError(UnplacedError):
    def __init__(self) -> None:
        super().__init__("named in the hour that repeats when the clocks go back")


@dataclass(frozen=True)
class Clock:
    camera: str
    timezone: str | None
    offset_us: int

    @classmethod
    def of(cls, camera: str, settings: Settings, *, always_utc: bool = False) -> "Clock":
        timezone = "UTC" if always_utc else settings.timezone_for(camera)
        return cls(camera, timezone, round(settings.camera(camera).clock_offset_s * 1e6))

    def utc_us(self, shown: datetime, *, summer: bool | None = None) -> int:
        """True time when the clock showed `shown`. `summer` picks one of two repeated hours."""
        if shown.tzinfo is None:
            if self.timezone is None:
                raise UsageError(
                    f"the times of camera {self.camera!r} are local: give their time zone, "
                    "such as --timezone Europe/Paris (or --timezone UTC)"
                )
            first = shown.replace(tzinfo=time_zone(self.timezone))
            second = first.replace(fold=1)
            repeat = (first.utcoffset() or timedelta()) - (second.utcoffset() or timedelta())
            if repeat < timedelta():
                raise UnplacedError("named in the hour that is skipped when the clocks go forward")
            if repeat and summer is None:
                raise RepeatedHourError
            shown = first if summer else second
        return to_us(shown) + self.offset_us

    def shown_at(self, time_us: int) -> datetime:
        """What the clock showed at a true time."""
        moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=time_us - self.offset_us)
        return moment.astimezone(time_zone(self.timezone or "UTC")).replace(tzinfo=None)
