"""A camera's hours to its rows of counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowdseg_dist.analytics import stretches
from crowdseg_dist.analytics.columns import counts_schema
from crowdseg_dist.analytics.hours import CELLS, TROUBLES, VIEW, HourSummary, summarise_hour
from crowdseg_dist.analytics.reasons import bin_statuses
from crowdseg_dist.analytics.seams import carry_on, renamed
from crowdseg_dist.method.frames import SECOND_US, Integers, Span
from crowdseg_dist.regions import Regions
from crowdseg_dist.results.selection import CameraFiles
from crowdseg_dist.results.threads import read_each

LOOK_BACK_HOURS = 24  # the longest that one person is followed back from the start of a question


@dataclass(frozen=True)
class Question:
    camera: CameraFiles
    edges_us: Integers
    regions: Regions

    @property
    def hours(self) -> list[int]:
        return self.camera.hours_in(Span(int(self.edges_us[0]), int(self.edges_us[-1])))

    def summarise(self, hour: int) -> HourSummary:
        return summarise_hour(self.camera, hour, self.edges_us, self.regions)


@dataclass(frozen=True)
class Answer:
    counts: pa.Table  # a row for every bin of the view, then of each zone and each line
    troubles: pa.Table  # the seconds of footage that could not be counted, by bin and status


def tally(questions: Sequence[Question], timezone: str = "UTC") -> Iterator[Answer]:
    if not questions:
        return
    tasks = ((question, hour) for question in questions for hour in question.hours)
    summaries = read_each(questions[0].camera.store, lambda t: t[0].summarise(t[1]), tasks)
    for question in questions:
        hours = question.hours
        found = dict(zip(hours, islice(summaries, len(hours)), strict=True))
        batches = [batch for summary in found.values() for batch in summary.troubles]
        troubles = pa.Table.from_batches(batches, TROUBLES)
        yield Answer(_rows(question, found, troubles, timezone), troubles)


def _rows(
    question: Question, hours: dict[int, HourSummary], troubles: pa.Table, timezone: str
) -> pa.Table:
    camera, edges_us, regions = question.camera, question.edges_us, question.regions
    bins = len(edges_us) - 1
    cells = _add_up([cell for summary in hours.values() for cell in summary.cells])
    view = _every_bin(cells, VIEW, bins)
    observed_s = view["observed_s"].fill_null(0).to_numpy()
    is_unknown = observed_s == 0
    shared = {
        "camera": pa.repeat(camera.name, bins),
        "length_s": np.diff(edges_us) / SECOND_US,
        "observed_s": observed_s,
        "status": bin_statuses(camera, edges_us, is_unknown, troubles),
    }
    if camera.clocked:
        shared["start"] = edges_us[:-1]
    else:
        shared["offset_s"] = edges_us[:-1] / SECOND_US
    schema = counts_schema(timezone)

    def rows(kind: str, name: str | None, found: pa.Table, **measures: np.ndarray) -> pa.Table:
        columns = shared | {"kind": pa.repeat(kind, bins)}
        columns["name"] = pa.repeat(pa.scalar(name, pa.string()), bins)
        columns |= {column: found[column] for column in ("video", "video_offset_s")}
        if kind != "line":
            person_s = found["person_s"].fill_null(0).to_numpy()
            measures["mean_count"] = person_s / np.where(is_unknown, 1, observed_s)
            measures["peak_count"] = found["peak"].fill_null(0).to_numpy()
        for column, values in measures.items():
            columns[column] = pa.array(values, mask=is_unknown | np.isnan(values))
        return pa.table(
            [columns.get(field.name, pa.nulls(bins)) for field in schema], names=schema.names
        ).cast(schema)

    def per_bin(time_us: Integers, weights: np.ndarray | None = None) -> np.ndarray:
        bin_plus_one = np.searchsorted(edges_us, time_us, "right")
        return np.bincount(bin_plus_one, weights, minlength=bins + 2)[1:-1]

    tables = [rows("view", None, view)]
    tracks = _follow_tracks(question, hours)
    for region, name in enumerate(regions.zones, start=1):
        visits = stretches.visits(tracks[region])
        number = per_bin(visits.time_us)
        dwell_s = per_bin(visits.time_us, visits.dwell_s) / np.where(number, number, np.nan)
        found = _every_bin(cells, region, bins)
        tables.append(rows("zone", name, found, visits=number, mean_dwell_s=dwell_s))
    for region, (name, line) in enumerate(regions.lines.items(), start=1 + len(regions.zones)):
        crossed = stretches.crossings(tracks[region], line)
        inward, outward = (per_bin(crossed.time_us[crossed.inward == way]) for way in (True, False))
        tables.append(rows("line", name, view, crossings_in=inward, crossings_out=outward))
    return pa.concat_tables(tables)


def _add_up(cells: list[pa.RecordBatch]) -> pa.Table:
    """One cell for each region and bin, which points at the first frame with the most people."""
    totals = {"observed_s": "sum", "person_s": "sum", "peak": "max"}
    totals |= {"video": "first", "video_offset_s": "first"}
    return (
        pa.Table.from_batches(cells, CELLS)
        .combine_chunks()
        .sort_by([("peak", "descending")])
        .group_by(["region", "bin"], use_threads=False)
        .aggregate(list(totals.items()))
        .rename_columns({f"{name}_{how}": name for name, how in totals.items()})
    )


def _every_bin(cells: pa.Table, region: int, bins: int) -> pa.Table:
    cells = cells.filter(pc.equal(cells["region"], region))
    return cells.take(pc.index_in(np.arange(bins), cells["bin"]))


def _follow_tracks(
    question: Question, hours: dict[int, HourSummary]
) -> dict[int, stretches.Stretches]:
    """Each region's stretches, with one id for a person through all hours."""
    regions = range(1, 1 + len(question.regions.zones) + len(question.regions.lines))
    if not regions:
        return {}
    hours = dict(sorted((hours | _neighbours(question, hours)).items()))
    first_ids: dict[int, int] = {}
    for earlier, later in pairwise(summary.seams for summary in hours.values()):
        carry_on(first_ids, earlier, later)

    joined = {}
    for region in regions:
        parts = [part for summary in hours.values() for part in summary.stretches[region]]
        joined[region] = found = np.concatenate([np.empty(0, stretches.STRETCH), *parts])
        found["track"] = renamed(pa.array(found["track"]), first_ids).to_numpy()
    return joined


def _neighbours(question: Question, hours: dict[int, HourSummary]) -> dict[int, HourSummary]:
    """Hours outside the question, read only if someone is in view as it begins or ends."""
    found: dict[int, HourSummary] = {}
    if not hours:
        return found
    first, last = min(hours), max(hours)
    known = question.camera.hours

    seams = hours[last].seams
    if last + 1 in known and seams and len(seams.tail):
        found[last + 1] = question.summarise(last + 1)

    seams = hours[first].seams
    for hour in range(first - 1, first - 1 - LOOK_BACK_HOURS, -1):
        if hour not in known or not seams or not len(seams.head):
            break
        found[hour] = question.summarise(hour)
        seams = found[hour].seams
        if not seams or not seams.someone_stays_throughout:
            break
    return found
