"""Where people's feet are in a camera's picture."""

import logging
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crowdseg_dist.analytics.feet import FEET_COLUMNS, Feet, in_picture
from crowdseg_dist.analytics.hours import batches, frame_times_us
from crowdseg_dist.analytics.report.health import data_uri
from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.method.frames import Span
from crowdseg_dist.regions import Regions
from crowdseg_dist.results.arrow_files import read_parquet
from crowdseg_dist.results.selection import CameraFiles
from crowdseg_dist.results.threads import read_each
from crowdseg_dist.storage import Location

_COLUMNS, _ROWS = 48, 36
_PICTURE_WIDTH_PX = 480
_HOURS_IN_ALL = 500
_FEWEST_HOURS = 10
_BATCHES_IN_ALL = 1000
_BATCH_DETECTIONS = 15_000

logger = logging.getLogger(__name__)


def walk_map(camera: CameraFiles, span: Span, regions: Regions, cameras: int) -> dict[str, Any]:
    """Time spent in each cell of a grid, as a percentage of the busiest's.

    A large archive is sampled: some hours, and the start of each. `cameras` share the budget.
    """
    hours = camera.hours_in(span)
    most_hours = max(_HOURS_IN_ALL // cameras, _FEWEST_HOURS)
    # At random, as evenly spaced hours can all fall at night.
    sample = np.random.default_rng(0).permutation(hours)[:most_hours].tolist()
    most_batches = max(_BATCHES_IN_ALL // (cameras * max(len(sample), 1)), 1)
    aspects = []
    were_whole = [len(sample) == len(hours)]

    def read(file: pq.ParquetFile) -> np.ndarray:
        seconds = np.zeros(_ROWS * _COLUMNS)
        columns = ["time", "offset_s", "duration_s", *FEET_COLUMNS]
        rows = 0
        for frames in islice(batches(file, columns, _BATCH_DETECTIONS), most_batches):
            rows += len(frames)
            start_us, _ = frame_times_us(frames, camera.clocked)
            is_asked = (start_us >= span.start_us) & (start_us < span.stop_us)
            feet = Feet.of(frames)
            row, column = in_picture(feet.y) * _ROWS, in_picture(feet.x) * _COLUMNS
            cell = row.astype(int) * _COLUMNS + column.astype(int)
            weight = (frames["duration_s"].to_numpy() * is_asked)[feet.row]
            seconds += np.bincount(cell, weight, minlength=len(seconds))
            aspects.extend(feet.aspect[:1].tolist())
        were_whole.append(rows == file.metadata.num_rows)
        return seconds * (int(file.metadata.num_rows) / max(rows, 1))

    grids = read_each(
        camera.store, lambda hour: read_parquet(camera.store, camera.hours[hour], read), sample
    )
    total = sum(grids, np.zeros(_ROWS * _COLUMNS)).reshape(_ROWS, _COLUMNS)
    return {
        "grid": np.ceil(100 * total / (total.max() or 1)).astype(int).tolist(),
        "aspect": round(float(np.median(aspects or [4 / 3])), 3),
        "is_sample": not all(were_whole),
        "zones": [{"name": name, "points": zone.points} for name, zone in regions.zones.items()],
        "lines": [
            {"name": name, "points": [line.start, line.end]} for name, line in regions.lines.items()
        ],
    }


def quiet_picture(camera: CameraFiles, view: pa.Table, source: Location | None) -> str | None:
    """A frame from the latest of the bins with the fewest people, as a data URI."""
    from crowdseg_dist.analytics.pictures import footage_store, jpeg, pictures_at

    quietest = view.sort_by([("peak_count", "ascending"), ("start", "descending")])[:1].to_pylist()[
        0
    ]
    if quietest["video"] is None:
        return None
    footage = footage_store(camera, source)
    try:
        [picture] = pictures_at(footage, quietest["video"], [quietest["video_offset_s"]])
    except CrowdsegError as error:  # results outlive their video
        logger.warning("no picture for %r: %s", camera.name, error)
        return None
    return data_uri("image/jpeg", jpeg(picture, width=_PICTURE_WIDTH_PX))
