"""What the page draws for one camera: its counts over time, and by day and hour."""

from datetime import date, timedelta, tzinfo
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crowdseg_dist.analytics.bins import utc_offset_s
from crowdseg_dist.analytics.reasons import NO_FOOTAGE
from crowdseg_dist.intervals import DAY_S, HOUR_S
from crowdseg_dist.method.frames import SECOND_US, Integers
from crowdseg_dist.results.keys import HOURS_A_DAY

_SUMS = ["observed_s", "person_s", "crossings_in", "crossings_out", "visits", "dwell_s"]


class Axes:
    """Fine bins, and how they add up to the chart's bins and to the heat map's cells."""

    def __init__(self, chart_us: Integers, hours_us: Integers, zone: tzinfo | None) -> None:
        self.edges_us = np.union1d(chart_us, hours_us)
        starts_us = self.edges_us[:-1]
        self.chart_bin = np.searchsorted(chart_us, starts_us, "right") - 1

        wall_hours = _wall_s(hours_us[:-1], zone) // HOUR_S
        first_day, last_day = wall_hours[[0, -1]] // HOURS_A_DAY
        hour = wall_hours[np.searchsorted(hours_us, starts_us, "right") - 1]
        self.heat_cell = hour - first_day * HOURS_A_DAY  # an hour that repeats is one cell
        self.heat_cells = (last_day - first_day + 1) * HOURS_A_DAY

        wall_s = _wall_s(chart_us[:-1], zone)
        self.labels = {
            "clocked": zone is not None,
            "steps_s": np.diff(wall_s, prepend=0).tolist(),  # differences, as they compress well
            "lengths_s": np.round(np.diff(chart_us) / SECOND_US, 1).tolist(),
            "utc_offsets_s": (wall_s - chart_us[:-1] // SECOND_US).tolist(),
            "days": [
                str(date(1970, 1, 1) + timedelta(seconds=day * DAY_S)) if zone else f"day {day + 1}"
                for day in range(first_day, last_day + 1)
            ],
        }


def places(counts: pa.Table, axes: Axes) -> list[dict[str, Any]]:
    """The charts of the view, and of each zone and line."""
    bins = len(axes.chart_bin)
    counts = counts.append_column(
        "person_s", pc.multiply(counts["mean_count"], counts["observed_s"])
    ).append_column("dwell_s", pc.multiply(counts["mean_dwell_s"], counts["visits"]))
    return [_place(counts.slice(first, bins), axes) for first in range(0, len(counts), bins)]


def _place(fine: pa.Table, axes: Axes) -> dict[str, Any]:
    kind = fine["kind"][0].as_py()
    chart = _rolled_up(fine, axes.chart_bin, axes.chart_bin[-1] + 1)
    heat = _rolled_up(fine, axes.heat_cell, axes.heat_cells)
    place = {
        "kind": kind,
        "name": fine["name"][0].as_py(),
        "observed_s": _rounded(chart["observed_s"], 1),
        "status": chart["status"].to_pylist(),
        "video": chart["video"].to_pylist(),
        "video_offset_s": _rounded(chart["video_offset_s"], 1),
    }
    if kind == "line":
        place["in"], place["out"] = (chart[f"crossings_{way}"].to_pylist() for way in ("in", "out"))
        place["heat"] = pc.add(heat["crossings_in"], heat["crossings_out"]).to_pylist()
        return place
    place["mean"] = _rounded(pc.divide(chart["person_s"], _unless_zero(chart["observed_s"])), 2)
    place["peak"] = chart["peak_count"].to_pylist()
    place["heat"] = _rounded(pc.divide(heat["person_s"], _unless_zero(heat["observed_s"])), 2)
    if kind == "zone":
        place["visits"] = chart["visits"].to_pylist()
        place["dwell_s"] = _rounded(pc.divide(chart["dwell_s"], _unless_zero(chart["visits"])), 1)
    return place


def _rolled_up(fine: pa.Table, group: NDArray[np.integer], groups: int) -> pa.Table:
    """A row for each group, which leads to the video of its busiest bin."""
    totals = dict.fromkeys(_SUMS, "sum") | {"peak_count": "max"}
    totals |= dict.fromkeys(["status", "video", "video_offset_s"], "first")
    crossings = pc.add(fine["crossings_in"], fine["crossings_out"])
    unknown_rank = pc.if_else(pc.equal(fine["status"], NO_FOOTAGE), -2, -1)
    rolled = (
        fine.append_column("group", pa.array(group))
        .append_column("busy", pc.coalesce(fine["peak_count"], crossings, unknown_rank))
        .sort_by([("busy", "descending")])
        .group_by("group", use_threads=False)
        .aggregate(list(totals.items()))
        .rename_columns({f"{name}_{how}": name for name, how in totals.items()})
    )
    return rolled.take(pc.index_in(np.arange(groups), rolled["group"]))


def _wall_s(times_us: Integers, zone: tzinfo | None) -> Integers:
    times_s = times_us // SECOND_US
    return times_s + (np.array([utc_offset_s(t, zone) for t in times_s.tolist()]) if zone else 0)


def _unless_zero(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(values, 0), None, values)


def _rounded(values: pa.ChunkedArray, digits: int) -> list[float | None]:
    return list(pc.round(values, digits).to_pylist())
