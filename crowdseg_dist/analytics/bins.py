"""Where bins begin and end: by a time zone's wall clock, or by offset where there is no clock."""

from bisect import bisect_left
from datetime import UTC, date, datetime, timedelta, tzinfo

import numpy as np

from crowdseg_dist.intervals import DAY_S, HOUR_S, Interval
from crowdseg_dist.method.frames import SECOND_US, Integers, Span

_FIRST_DAY = date(1970, 1, 1)
_FIRST_MONDAY_S = 4 * DAY_S


def offset_edges(span: Span, interval: Interval) -> Integers:
    """The edges of the whole bins, counted from a video's start, that cover `span`."""
    step_us = interval.seconds * SECOND_US
    return np.arange(span.start_us // step_us * step_us, span.stop_us + step_us, step_us)


def clock_edges(span: Span, interval: Interval, zone: tzinfo) -> Integers:
    """The edges of the whole bins that cover `span`.

    An edge is a moment when the wall clock shows a multiple of the interval: since midnight, or
    since a Monday for an interval of days. So bins nest, and a day is 23 or 25 hours when it must.
    """
    first, last = (
        datetime.fromtimestamp(time_us // SECOND_US, zone).date()
        for time_us in (span.start_us, span.stop_us)
    )
    if interval.months:
        begin, end = (12 * day.year + day.month - 1 for day in (first, last))
        months = range(begin - begin % interval.months, end + interval.months + 1, interval.months)
        edges_s = np.array([_moment(date(m // 12, m % 12 + 1, 1), zone) for m in months])
    elif interval.seconds >= DAY_S:
        step = interval.seconds
        begin, end = ((day - _FIRST_DAY).days * DAY_S for day in (first, last))
        walls = range(begin - (begin - _FIRST_MONDAY_S) % step, end + DAY_S + step, step)
        edges_s = np.array([_moment(_FIRST_DAY, zone, wall_s) for wall_s in walls])
    else:
        days = (first + timedelta(days=n) for n in range((last - first).days + 2))
        edges_s = np.concatenate([_edges_of_day(day, interval.seconds, zone) for day in days])
    edges: Integers = np.unique(edges_s) * SECOND_US
    low = np.searchsorted(edges, span.start_us, "right") - 1
    return edges[low : np.searchsorted(edges, span.stop_us) + 1]


def _moment(day: date, zone: tzinfo, wall_s: int = 0) -> int:
    """When the wall clock first reaches `wall_s` past that day's midnight, in UTC seconds."""
    midnight = datetime(day.year, day.month, day.day, tzinfo=zone)
    return int((midnight + timedelta(seconds=wall_s)).timestamp())


def _edges_of_day(day: date, step_s: int, zone: tzinfo) -> Integers:
    start, stop = _moment(day, zone), _moment(day, zone, DAY_S)
    walls = np.arange(0, DAY_S, step_s) + (day - _FIRST_DAY).days * DAY_S
    before, after = utc_offset_s(start, zone), utc_offset_s(stop - 1, zone)
    if before == after:
        edges = walls - before
    else:
        seconds = range(start, stop)
        change = start + bisect_left(seconds, True, key=lambda s: utc_offset_s(s, zone) != before)
        early, late = walls[walls - before < change], walls[walls - after >= change]
        if step_s > HOUR_S:  # a repeated hour lengthens a long bin rather than starting another
            late = np.setdiff1d(late, early)
        was_skipped = len(np.union1d(early, late)) < len(walls)
        edges = np.concatenate([early - before, late - after, np.full(int(was_skipped), change)])
    return np.append(edges[(edges > start) & (edges < stop)], start)


def utc_offset_s(moment_s: int, zone: tzinfo) -> int:
    wall = datetime.fromtimestamp(moment_s, zone)
    return int(wall.replace(tzinfo=UTC).timestamp()) - moment_s
