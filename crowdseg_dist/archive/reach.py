"""Which hours a video bears on, judged from its span alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crowdseg_dist.method.frames import CONTEXT_FRAMES, HOUR_US, SECOND_US, Span
from crowdseg_dist.results.ledger import Source, hour_span
from crowdseg_dist.video.index import ADJOINING_US, longest_step_us
from crowdseg_dist.video.placement import CATCH_UP_US
from crowdseg_dist.video.timeline import Timeline

_FRAMES_READ = CONTEXT_FRAMES + 2  # a reader looks past the context, to see where slots begin


def context_margin_us(fps: float | None, period_us: int = SECOND_US) -> int:
    """How far from an hour a video can lie and still change it."""
    step_us = longest_step_us(period_us) + (int(SECOND_US / fps) if fps else 0)
    return (_FRAMES_READ + 1) * step_us + 2 * CATCH_UP_US


def home_hour(named_us: int, names_end: bool) -> int:
    """The hour whose ledger has a video, whatever its length."""
    return (named_us - names_end) // HOUR_US


@dataclass
class Nearby:
    """The videos about one hour, in time order."""

    inside: list[Source]
    beside: list[Source]


def by_hour(sources: Iterable[Source], fps: float | None) -> dict[int, Nearby]:
    """Every hour that one of the videos touches, lies beside, or touched before it was replaced."""
    hours: defaultdict[int, Nearby] = defaultdict(lambda: Nearby([], []))
    margins: dict[int, int] = {}
    busy_until_us = None
    for source in sorted(sources, key=lambda source: (source.start_us, source.video)):
        start_us, last_us = source.start_us, source.last_us
        # An overlap delays a video's start, and a very short one has no time to catch up.
        if busy_until_us is not None and 0 < busy_until_us - start_us <= ADJOINING_US:
            last_us = max(last_us, busy_until_us + (last_us - start_us) // 2)
        busy_until_us = source.stop_us
        home = home_hour(source.named_us, source.names_end)
        inside = range(min(start_us // HOUR_US, home), max(last_us // HOUR_US, home) + 1)
        if source.former is not None:
            start_us, last_us = min(start_us, source.former[0]), max(last_us, source.former[1])
        if source.period_us not in margins:
            margins[source.period_us] = context_margin_us(fps, source.period_us)
        margin_us = margins[source.period_us]
        for hour in range((start_us - margin_us) // HOUR_US, (last_us + margin_us) // HOUR_US + 1):
            (hours[hour].inside if hour in inside else hours[hour].beside).append(source)
    return hours


def overlaps(source: Source, span: Span) -> bool:
    return source.start_us < span.stop_us and source.stop_us > span.start_us


def connected(inside: Sequence[Source], beside: Iterable[Source]) -> list[Source]:
    """The videos of an hour, and those beside it that no gap parts from them."""
    groups: list[list[Source]] = []
    gap_from_us = None
    for source in sorted([*inside, *beside], key=lambda source: source.start_us):
        if gap_from_us is None or source.start_us > gap_from_us:
            groups.append([])
            gap_from_us = source.start_us
        groups[-1].append(source)
        gap_from_us = max(gap_from_us, source.last_us + longest_step_us(source.period_us))
    wanted = {source.video for source in inside}
    return [s for group in groups if any(s.video in wanted for s in group) for s in group]


def shared_us(one: Source, other: Source) -> int:
    return max(0, min(one.stop_us, other.stop_us) - max(one.start_us, other.start_us))


def exact_reach(timeline: Timeline, hour: int) -> Span:
    """The time outside which new footage cannot change the hour's rows."""
    span = hour_span(hour)
    covered = timeline.coverage(span)
    if not covered:
        return span
    read = timeline.with_context(span, _FRAMES_READ)
    # Where the context falls short, a video that adjoins the footage would lengthen it.
    slack_us = longest_step_us(max(piece.period_us for piece in timeline.pieces))
    start_us, stop_us = read.start_us, read.stop_us
    if len(timeline.frame_times(Span(start_us, span.start_us))) < _FRAMES_READ:
        start_us = (start_us if start_us < span.start_us else covered[0].start_us) - slack_us
    if len(timeline.frame_times(Span(span.stop_us, stop_us))) < _FRAMES_READ:
        footage = timeline.coverage(Span(covered[-1].start_us, timeline.span.stop_us))
        stop_us = footage[0].stop_us + slack_us
    for piece in timeline.pieces_in(Span(start_us, start_us + 1)):
        named_start_us = piece.start_us - piece.delay_us
        if start_us - named_start_us < CATCH_UP_US:  # a video that overlapped it would delay it
            start_us = min(start_us, named_start_us)
    return Span(min(start_us, span.start_us), max(stop_us, span.stop_us))
