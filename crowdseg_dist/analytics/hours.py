"""One hour's file, boiled down to the little that counts are made from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from crowdseg_dist.analytics.feet import FEET_COLUMNS, Feet, inside
from crowdseg_dist.analytics.occupancy import Pieces
from crowdseg_dist.analytics.seams import Seams
from crowdseg_dist.analytics.stretches import Stretches, Tracks
from crowdseg_dist.method.frames import SECOND_US, Integers
from crowdseg_dist.regions import Regions
from crowdseg_dist.results.arrow_files import read_parquet
from crowdseg_dist.results.selection import CameraFiles

VIEW = 0  # regions are numbered: the whole view, then the zones, then the lines
_BATCH_VALUES = 400_000  # frames or detections in memory at once, for each thread

CELLS = pa.schema(
    [
        ("region", pa.int64()),
        ("bin", pa.int64()),
        ("observed_s", pa.float64()),
        ("person_s", pa.float64()),
        ("peak", pa.int64()),  # -1 where no frame could be counted
        ("video", pa.string()),
        ("video_offset_s", pa.float64()),
    ]
)
TROUBLES = pa.schema([("bin", pa.int64()), ("status", pa.string()), ("seconds", pa.float64())])


@dataclass
class HourSummary:
    cells: list[pa.RecordBatch] = field(default_factory=list)
    troubles: list[pa.RecordBatch] = field(default_factory=list)
    stretches: dict[int, list[Stretches]] = field(default_factory=lambda: defaultdict(list))
    seams: Seams | None = None


def summarise_hour(
    camera: CameraFiles, hour: int, edges_us: Integers, regions: Regions
) -> HourSummary:
    """Read only the columns that are needed: the people only if there is a zone or a line."""
    has_regions = bool(regions.zones or regions.lines)
    columns = ["offset_s", "duration_s", "count", "status", "video"]
    columns += ["time"] * camera.clocked + FEET_COLUMNS * has_regions

    def summarise(file: pq.ParquetFile) -> HourSummary:
        summary = HourSummary()
        for frames in batches(file, columns):
            start_us, stop_us = frame_times_us(frames, camera.clocked)
            sums = _Sums(frames, Pieces(start_us, stop_us, edges_us, hour))
            summary.cells.append(sums.cells(VIEW, frames["count"].fill_null(0).to_numpy()))
            summary.troubles.extend(sums.troubles())
            if not has_regions:
                continue
            feet = Feet.of(frames)
            tracks = Tracks(feet, start_us, stop_us)
            for region, zone in enumerate(regions.zones.values(), start=1):
                is_inside = inside(zone, feet.x, feet.y)
                people = np.bincount(feet.row[is_inside], minlength=len(frames))
                summary.cells.append(sums.cells(region, people))
                summary.stretches[region].append(tracks.about_zone(is_inside))
            for region, line in enumerate(regions.lines.values(), start=1 + len(regions.zones)):
                summary.stretches[region].append(tracks.about_line(line))
            seams = Seams.of(feet, start_us, stop_us, hour)
            summary.seams = summary.seams + seams if summary.seams else seams
        return summary

    entry = camera.hours[hour]
    return read_parquet(camera.store, entry, summarise, read_dictionary=["status", "video"])


def batches(
    file: pq.ParquetFile, columns: Sequence[str], most_values: int | None = None
) -> Iterator[pa.RecordBatch]:
    """A file's frames, few enough at a time that a dense crowd takes no more memory."""
    values = frames = file.metadata.num_rows
    if not frames:
        return
    if FEET_COLUMNS[-1] in columns:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        values = sum(max(g.column(n).num_values for n in range(g.num_columns)) for g in groups)
    size = max(1, (most_values or _BATCH_VALUES) * frames // values)
    yield from file.iter_batches(size, columns=list(columns), use_threads=False)


def frame_times_us(frames: pa.RecordBatch, clocked: bool) -> tuple[Integers, Integers]:
    """When each frame starts and stops, in camera time."""
    if clocked:
        start_us = frames["time"].view(pa.int64()).to_numpy()
    else:
        start_us = _microseconds(frames["offset_s"])
    return start_us, start_us + _microseconds(frames["duration_s"])


def _microseconds(seconds: pa.Array) -> Integers:
    rounded: Integers = np.rint(seconds.to_numpy() * SECOND_US).astype(np.int64)
    return rounded


class _Sums:
    def __init__(self, frames: pa.RecordBatch, pieces: Pieces) -> None:
        self._frames, self._pieces = frames, pieces
        self._is_ok = frames["count"].is_valid().to_numpy(zero_copy_only=False)
        self._observed_s = pieces.integral(self._is_ok)

    def cells(self, region: int, people: NDArray[np.integer]) -> pa.RecordBatch:
        pieces = self._pieces
        peak, rows = pieces.peak(people - ~self._is_ok)
        columns = [np.full(len(peak), region), pieces.bins, self._observed_s]
        columns += [pieces.integral(people), peak]
        columns += [self._frames["video"].take(rows).dictionary_decode()]
        return pa.record_batch([*columns, self._frames["offset_s"].take(rows)], schema=CELLS)

    def troubles(self) -> Iterator[pa.RecordBatch]:
        if not self._frames["count"].null_count:
            return
        status, bins = self._frames["status"], self._pieces.bins
        for code in pc.unique(status.indices.filter(~self._is_ok)).to_pylist():
            seconds = self._pieces.integral(status.indices.to_numpy() == code)
            names = pa.repeat(status.dictionary[code], len(bins))
            yield pa.record_batch([bins, names, seconds], schema=TROUBLES).filter(seconds > 0)
