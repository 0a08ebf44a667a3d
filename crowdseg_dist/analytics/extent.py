"""How far the footage of some cameras reaches."""

from collections.abc import Sequence

import pyarrow.parquet as pq

from crowdseg_dist.analytics.hours import batches, frame_times_us
from crowdseg_dist.analytics.occupancy import ROUNDING_US
from crowdseg_dist.method.frames import HOUR_US, Span
from crowdseg_dist.results.arrow_files import read_parquet
from crowdseg_dist.results.selection import ALL_TIME, CameraFiles
from crowdseg_dist.results.threads import read_each


def extent(cameras: Sequence[CameraFiles], asked: Span) -> Span | None:
    """`asked`, with an open end closed at the first or last frame. None if there is no frame."""
    start_us, stop_us = asked.start_us, asked.stop_us
    if start_us != ALL_TIME.start_us and stop_us != ALL_TIME.stop_us:
        return asked
    reaches = [(hours[0], hours[-1]) for camera in cameras if (hours := camera.hours_in(asked))]
    if not reaches:
        return None

    def footage_in(hour: int) -> list[Span]:
        present = [camera for camera in cameras if hour in camera.hours]
        return list(read_each(present[0].store, lambda camera: _footage(camera, hour), present))

    if start_us == ALL_TIME.start_us:
        start_us = min(footage_in(min(first for first, _ in reaches))).start_us
    if stop_us == ALL_TIME.stop_us:
        stop_us = max(span.stop_us for span in footage_in(max(last for _, last in reaches)))
    return Span(start_us, stop_us) if start_us < stop_us else None


def _footage(camera: CameraFiles, hour: int) -> Span:
    hour_start_us = hour * HOUR_US

    def read(file: pq.ParquetFile) -> Span:
        columns = ["time" if camera.clocked else "offset_s", "duration_s"]
        times = [frame_times_us(frames, camera.clocked) for frames in batches(file, columns)]
        if not times:  # a video failed here
            return Span(hour_start_us, hour_start_us + (HOUR_US if camera.clocked else 1))
        first_us, last_us, stop_us = int(times[0][0][0]), times[-1][0][-1], times[-1][1][-1]
        stop_us = min(stop_us - ROUNDING_US, hour_start_us + HOUR_US)
        return Span(first_us, int(max(stop_us, last_us + 1)))

    return read_parquet(camera.store, camera.hours[hour], read)
