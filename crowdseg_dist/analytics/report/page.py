"""Put the report together."""

import base64
import gzip
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import jinja2

from crowdseg_dist.analytics.counts import MAX_ROWS, Scope
from crowdseg_dist.analytics.occupancy import ROUNDING_US
from crowdseg_dist.analytics.report.charts import Axes, places
from crowdseg_dist.analytics.report.health import COLOURS, Health, health
from crowdseg_dist.analytics.report.walking import quiet_picture, walk_map
from crowdseg_dist.analytics.tally import Question, tally
from crowdseg_dist.errors import UsageError
from crowdseg_dist.intervals import HOUR_S, Interval, spoken
from crowdseg_dist.method.frames import Span
from crowdseg_dist.moments import Moment, from_us, time_zone
from crowdseg_dist.regions import Regions
from crowdseg_dist.results.documents import DamagedResultError
from crowdseg_dist.results.runs import Failure
from crowdseg_dist.results.selection import CameraFiles, Names, as_names
from crowdseg_dist.results.status import status
from crowdseg_dist.storage import Location, write_file

MAX_BINS = 1_000_000  # in all charts together, at an interval that the user chose
_USUAL_BINS = 100_000
_USUAL_BINS_A_CHART = 400
_INTERVALS = "1s 2s 5s 10s 30s 1min 5min 15min 30min 1h 3h 6h 1d 1w 1month 12month"
_MOST_FAILURES = 500

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Section:
    name: str
    charts: str
    health: Health


def report(
    output: Location,
    out: Location,
    *,
    every: str | None = None,
    cameras: Names = None,
    since: Moment | None = None,
    until: Moment | None = None,
    timezone: str = "UTC",
    regions: Mapping[str, Regions] | None = None,
    pictures: bool = False,
    source: Location | None = None,
) -> None:
    """Write the report to the file `out`. The filters are those of `counts`.

    Without `every`, the interval suits the period. The page holds no picture from a camera unless
    `pictures` is set, and `source` is needed for them only if the videos have moved.
    """
    if not str(out).lower().endswith((".html", ".htm")):
        raise UsageError(f"{out} must end in .html")
    cameras = as_names(cameras)
    given = Interval.parse(every) if every else None
    scope = Scope.of(output, cameras, since, until, timezone, regions or {})
    spans = scope.spans
    if not spans:
        raise UsageError("there are no frames in that period")
    if given:
        scope.refuse_more_than(MAX_BINS, given)
    scope.refuse_more_than(MAX_ROWS, Interval(HOUR_S))
    charts = sum(scope.places(camera) for camera, _ in spans)
    bins_a_chart = min(_USUAL_BINS_A_CHART, max(_USUAL_BINS // charts, 100))

    @cache  # the cameras with a clock share theirs
    def axes_of(span: Span, clocked: bool) -> tuple[Interval, Axes]:
        interval = given or _interval_for(span.duration_s / bins_a_chart)
        chart_us, hours_us = (
            scope.edges(span, each, clocked=clocked).clip(span.start_us, span.stop_us)
            for each in (interval, Interval(HOUR_S))
        )
        zone = time_zone(scope.timezone) if clocked else None
        return interval, Axes(chart_us, hours_us, zone)

    def section(camera: CameraFiles, span: Span) -> _Section:
        interval, axes = axes_of(span, camera.clocked)
        own = scope.regions.get(camera.name, Regions())
        [answer] = tally([Question(camera, axes.edges_us, own)])
        view = answer.counts[: len(axes.chart_bin)]
        drawn = axes.labels | {
            "interval": "month" if interval.months == 1 else spoken(interval.seconds),
            "places": places(answer.counts, axes),
            "walk": walk_map(camera, span, own, len(spans)),
            "picture": quiet_picture(camera, view, source) if pictures else None,
        }
        return _Section(
            camera.name,
            _packed(json.dumps(drawn, separators=(",", ":")).encode()),
            health(view, answer.troubles, axes.edges_us),
        )

    sections = [section(camera, span) for camera, span in spans]
    try:
        found = status(output, cameras=cameras, since=since, until=until, timezone=timezone)
        failures: Sequence[Failure] | None = found.failures
    except DamagedResultError as error:  # frames that another tool rewrote lack their footers
        logger.warning("the report cannot list failed videos: %s", error)
        failures = None
    write_file(out, _page(sections, failures, scope).encode())


def _interval_for(seconds: float) -> Interval:
    intervals = [Interval.parse(text) for text in _INTERVALS.split()]
    return next((each for each in intervals if each.seconds >= seconds), intervals[-1])


def _page(sections: list[_Section], failures: Sequence[Failure] | None, scope: Scope) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["spoken"] = spoken
    period = None
    if scope.covered:
        ends = (from_us(scope.covered.start_us), from_us(scope.covered.stop_us + ROUNDING_US))
        local = (end.astimezone(time_zone(scope.timezone)) for end in ends)
        period = "{:%Y-%m-%d %H:%M} to {:%Y-%m-%d %H:%M}".format(*local)
    return environment.get_template("page.html").render(
        cameras=sections,
        by_coverage=sorted(enumerate(sections), key=lambda item: round(item[1].health.coverage, 3)),
        failures=failures,
        most_failures=_MOST_FAILURES,
        period=period,
        timezone=scope.timezone,
        colours=COLOURS,
        plotly=_plotly(),
    )


@cache
def _plotly() -> str:
    return _packed((files("plotly") / "package_data" / "plotly.min.js").read_bytes())


def _packed(data: bytes) -> str:
    return base64.b64encode(gzip.compress(data, compresslevel=6, mtime=0)).decode()
