"""Dates, ages and time zones as users write them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from crowdseg_dist.errors import UsageError
from crowdseg_dist.spelling import closest

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
HOUR_US = 3_600_000_000
DAY_US = 24 * HOUR_US
YEARS = range(1970, 2200)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

Moment = str | date | datetime | timedelta

_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*(s|sec|second|min|minute|h|hr|hour|d|day|w|week)s?")
_AGE_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
# Stricter than Python, which reads "2026-03-14_09-10" as nine o'clock, ten hours west of UTC.
_ISO_DATE = re.compile(r"\d{4}-?\d\d-?\d\d([T ]\d\d(:?\d\d(:?\d\d.*|[Z+-].*)?)?)?")
_NAMED_MONTH = (
    re.compile(r"(?P<day>\d\d?)[- ](?P<month>[A-Z]{3})[A-Z]*[- ](?P<year>\d{4})"),
    re.compile(r"(?P<month>[A-Z]{3})[A-Z]* (?P<day>\d\d?),? (?P<year>\d{4})"),
)
_SPELT_DATE = re.compile(
    r"(\d{1,4})([-/.])(\d{1,2})\2(\d{1,4})"
    r"(?:(?:T|,?\s+)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*([AP]M)?)?"
    r"\s*(?:UTC|GMT|Z)?(?:([+-]\d{1,2})(?::?(\d\d))?)?"
)


@dataclass(frozen=True)
class Window:
    """The half-open stretch of whole UTC hours that a run is asked to do. None is no bound."""

    since_us: int | None = None
    until_us: int | None = None

    @property
    def is_bounded(self) -> bool:
        return self.since_us is not None or self.until_us is not None

    def __contains__(self, time_us: int) -> bool:
        return (self.since_us is None or self.since_us <= time_us) and (
            self.until_us is None or time_us < self.until_us
        )

    @classmethod
    def covering(cls, since: datetime | None, until: datetime | None) -> "Window":
        """The fewest whole hours that hold the stretch."""
        return cls(
            None if since is None else to_us(since) // HOUR_US * HOUR_US,
            None if until is None else -(-to_us(until) // HOUR_US) * HOUR_US,
        )


def to_us(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def from_us(time_us: int) -> datetime:
    return EPOCH + timedelta(microseconds=time_us)


@cache
def time_zone(name: str) -> ZoneInfo:
    """An IANA time zone, in any letter case."""
    wanted = name.strip().replace(" ", "_")
    try:
        if wanted != "localtime":  # which would differ from one machine to the next
            return ZoneInfo(wanted)
    except (KeyError, ValueError, OSError):
        pass
    known = {zone.casefold(): zone for zone in available_timezones() - {"localtime"}}
    if wanted.casefold() in known:
        return ZoneInfo(known[wanted.casefold()])
    cities = {zone.rpartition("/")[2]: zone for zone in sorted(known.values()) if "GMT" not in zone}
    city = closest(wanted.rpartition("/")[2], cities) if wanted[-1:].isalpha() else None
    advice = f"did you mean {cities[city]!r}?" if city else "use a name such as 'Europe/Paris'"
    raise UsageError(f"{name!r} is not a time zone: {advice}")


def parse_age(text: str) -> timedelta | None:
    """An age such as 3d or 12h, or None if the text is not one."""
    match = _AGE.fullmatch(text.strip().lower())
    if match is None:
        return None
    seconds = float(match[1]) * _AGE_UNIT_S[match[2][0]]
    return timedelta(seconds=seconds) if seconds < 200 * 365 * 86400 else None


def parse_datetime(text: str) -> datetime:
    """A date, with or without a time and an offset. Raises ValueError rather than guess."""
    moment = None
    if _ISO_DATE.fullmatch(text.strip()):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.strip())
    moment = moment or _parse_spelt(text)
    if moment.year not in YEARS:
        raise ValueError(f"{text!r} is not between the years {YEARS[0]} and {YEARS[-1]}")
    return moment


def _parse_spelt(text: str) -> datetime:
    """The forms in which spreadsheets save dates."""
    spelt = " ".join(text.upper().split())
    for form in _NAMED_MONTH:
        if (named := form.match(spelt)) and named["month"].lower() in MONTHS:
            number = MONTHS.index(named["month"].lower()) + 1
            spelt = f"{named['year']}-{number}-{named['day']}{spelt[named.end() :]}"
    match = _SPELT_DATE.fullmatch(spelt)
    if match is None or 4 not in (len(match[1]), len(match[4])):
        raise ValueError(f"{text!r} is not a date such as 2026-03-14 or 2026-03-14 09:30:00")
    first, second, third = int(match[1]), int(match[3]), int(match[4])
    if len(match[1]) == 4:
        year, month, day = first, second, third
    elif match[2] == "." or first > 12 or first == second:
        year, month, day = third, second, first
    elif second > 12:
        year, month, day = third, first, second
    else:
        raise ValueError(f"{text!r} could have the day or the month first: write it as YYYY-MM-DD")
    hour, minute, seconds = (int(part or 0) for part in match.group(5, 6, 7))
    if match[9] and hour <= 12:
        hour = hour % 12 + (12 if match[9] == "PM" else 0)
    try:
        zone = UTC if spelt.endswith(("UTC", "GMT", "Z")) else None
        if match[10]:
            zone = timezone(utc_offset(match[10], match[11]))
        microseconds = int((match[8] or "").ljust(6, "0")[:6])
        return datetime(year, month, day, hour, minute, seconds, microseconds, zone)
    except ValueError as error:
        raise ValueError(f"{text!r} is not a date: {error}") from None


def utc_offset(signed_hours: str, minutes: str | None) -> timedelta:
    size = timedelta(hours=abs(int(signed_hours)), minutes=int(minutes or 0))
    return -size if signed_hours.startswith("-") else size


def parse_moment(
    moment: Moment, zone: str | tzinfo | None = None, *, now: datetime | None = None
) -> datetime:
    """A --since or --until in UTC: a date (its start), a date and time, or an age such as 3d.

    A time without an offset is read in `zone`, or else in UTC.
    """
    given = moment
    if isinstance(moment, str):
        age = parse_age(moment)
        try:
            moment = parse_datetime(moment) if age is None else age
        except ValueError as error:
            raise UsageError(f"{error}; an age such as 3d, 12h or 30min will also do") from None
    if isinstance(moment, timedelta):
        return (now or datetime.now(UTC)).astimezone(UTC) - moment
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=time_zone(zone) if isinstance(zone, str) else zone or UTC)
        if moment.time() != datetime.min.time() and (
            moment.utcoffset() != moment.replace(fold=1).utcoffset()
        ):
            raise UsageError(
                f"the clocks change at {given} in {moment.tzinfo}: add the offset from UTC, "
                f"as in {moment.isoformat()}"
            )
    return moment.astimezone(UTC)
