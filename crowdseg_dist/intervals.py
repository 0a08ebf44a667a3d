"""The length of a bin of counts, as users write it."""

import re
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, field_validator

from crowdseg_dist.errors import UsageError

HOUR_S = 3600
DAY_S = 24 * HOUR_S
_MONTH_S = 30 * DAY_S
_LONGEST_S = 100 * 366 * DAY_S
_UNITS = {
    1: "s sec second",
    60: "m min minute",
    HOUR_S: "h hr hour",
    DAY_S: "d day",
    7 * DAY_S: "w week",
    _MONTH_S: "mo month",
}
_UNIT_S = {
    spelling: seconds
    for seconds, names in _UNITS.items()
    for name in names.split()
    for spelling in ((name, f"{name}s") if len(name) > 1 else (name,))
}


@dataclass(frozen=True)
class Interval:
    seconds: int  # nominal: days and months follow the calendar
    months: int = 0

    @classmethod
    def parse(cls, text: str) -> "Interval":
        match = re.fullmatch(r"\s*(\d{1,12}(?:\.\d{1,6})?)?\s*([A-Za-z]+)\s*", text)
        if match and match[2] == "M":
            raise UsageError(f"the interval {text!r} is ambiguous: write 'min' or 'month'")
        if match and (unit_s := _UNIT_S.get(match[2].lower())):
            number = float(match[1] or 1)
            seconds = round(number * unit_s, 6)
            is_whole = (number if unit_s == _MONTH_S else seconds).is_integer()
            if is_whole and 1 <= seconds <= _LONGEST_S:
                return cls(int(seconds), int(number) if unit_s == _MONTH_S else 0)
        raise UsageError(
            f"{text!r} is not an interval: give a whole number of seconds or more, with its unit, "
            "such as 10s, 15min, 1h, 1d, 1w or 1month"
        )


def spoken(seconds: float) -> str:
    """A length of time, roughly and in its largest unit."""
    for unit_s, unit in ((DAY_S, "d"), (HOUR_S, "h"), (60, "min")):
        if round(seconds) >= unit_s:
            return f"{round(seconds / unit_s, 1):g} {unit}"
    return f"{round(seconds, 1):g} s"


class CountsSettings(BaseModel):
    """The `[counts]` table of a job file, which makes each run bring `counts/` up to date."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    every: str = "15min"

    @field_validator("every")
    @classmethod
    def _divides_an_hour(cls, every: str) -> str:
        # Frames are purged by the hour, and a bin must not lose a part of itself with them.
        try:
            seconds = Interval.parse(every).seconds
        except UsageError as error:
            raise ValueError(str(error)) from None
        if HOUR_S % seconds:
            raise ValueError(
                f"the kept table's bins must divide an hour, such as 5min, 15min or 1h, and "
                f"{every!r} does not. Its bins add up to days in any time zone"
            )
        return every
