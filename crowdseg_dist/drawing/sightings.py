"""The people to draw in a stretch of one video: read from a run's results, or counted anew."""

import logging
import os
from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath

import pyarrow.compute as pc

from crowdseg_dist.analytics.evaluation import people_in
from crowdseg_dist.analytics.labels import People
from crowdseg_dist.calibration.dated import model_spans
from crowdseg_dist.calibration.views import update_models
from crowdseg_dist.counting.blocks import blocks
from crowdseg_dist.counting.clips import count_clip, survey_block
from crowdseg_dist.errors import UsageError
from crowdseg_dist.method.frames import HOUR_US, SECOND_US, Span
from crowdseg_dist.method.model import MAX_MODEL_BYTES, Model
from crowdseg_dist.method.options import Options
from crowdseg_dist.method.stitch import stitch
from crowdseg_dist.results.reading import frames_dataset
from crowdseg_dist.storage import Location, is_uri, read_file
from crowdseg_dist.video.timeline import Timeline

logger = logging.getLogger(__name__)

_LEAD_S = 3  # counted on each side of the stretch, so that tracks are confirmed at its ends
_ROUNDING_US = 1000
_COLUMNS = ["video", "offset_s", "duration_s", "status", "people"]


@dataclass(frozen=True)
class Sighting:
    span: Span  # of offsets in the video
    status: str
    people: People


def sighting_at(sightings: list[Sighting], offset_us: int) -> Sighting:
    """The sighting that stands for a frame, which under `--fps` may be an earlier frame's."""
    offset_us += _ROUNDING_US
    found = bisect_right(sightings, offset_us, key=lambda each: each.span.start_us) - 1
    if found >= 0 and offset_us in sightings[found].span:
        return sightings[found]
    return Sighting(Span(offset_us, offset_us), "not analysed", People())


def read_sightings(
    results: Location, video: Location, camera: str | None, span: Span
) -> list[Sighting]:
    """The rows of the video whose key is the longest ending of this video's path."""
    parts = PurePosixPath(
        os.fspath(video) if is_uri(video) else os.path.normpath(Path(video).absolute())
    ).parts
    keys = ["/".join(parts[first:]) for first in range(1, len(parts))]
    start_s, stop_s = span.start_us / SECOND_US, span.stop_us / SECOND_US
    offset_s = pc.field("offset_s")
    within = (offset_s + pc.field("duration_s") > start_s) & (offset_s < stop_s)
    rows = frames_dataset(results, cameras=camera, videos=keys).to_table(_COLUMNS, filter=within)
    if not len(rows):
        raise UsageError(f"{results} has no results for {video} at {start_s:g} s")
    key = max(rows["video"].unique().to_pylist(), key=len)
    rows = rows.filter(pc.field("video") == key).sort_by("offset_s")
    return [
        Sighting(Span(round(offset * SECOND_US), round((offset + length) * SECOND_US)), *seen)
        for offset, length, *seen in zip(
            *(rows[name].to_pylist() for name in ("offset_s", "duration_s", "status")),
            people_in(rows),
            strict=True,
        )
    ]


def count_sightings(
    timeline: Timeline, span: Span, model: Model, options: Options
) -> list[Sighting]:
    """Count the stretch here, on the backgrounds that a run would use."""
    start_us = max(span.start_us // SECOND_US - _LEAD_S, 0) * SECOND_US
    stop_us = (span.stop_us // SECOND_US + 1 + _LEAD_S) * SECOND_US
    clips = []
    for hour_us in range(start_us // HOUR_US * HOUR_US, stop_us, HOUR_US):
        for block in blocks(timeline, Span(hour_us, hour_us + HOUR_US)):
            clip = Span(max(block.start_us, start_us), min(block.stop_us, stop_us))
            if clip.start_us < clip.stop_us:
                survey = survey_block(timeline, block, model, options)
                clips.append(count_clip(timeline, clip, model, options, survey))
    people = stitch([clip.observations for clip in clips], options)
    spans = [
        Span(int(time_us), int(time_us + duration_us))
        for clip in clips
        for time_us, duration_us in zip(clip.log.time_us, clip.log.duration_us, strict=True)
    ]
    return [
        Sighting(each, str(status), People(people.boxes[first:stop], people.tracks[first:stop]))
        for each, status, (first, stop) in zip(
            spans, people.status, pairwise(people.offsets), strict=True
        )
    ]


def model_at(timeline: Timeline, offset_us: int, file: str | None, options: Options) -> Model:
    """The model in the file, or else one calibrated on that hour of the video."""
    if file is not None:
        return Model.from_bytes(read_file(file, max_bytes=MAX_MODEL_BYTES, what="model"), file)
    logger.info("Calibrating on the video, which --model or --results would save")
    hour_us = offset_us // HOUR_US * HOUR_US
    known = update_models(timeline, Span(hour_us, hour_us + HOUR_US), [], options)
    ((_, model),) = model_spans(known, Span(offset_us, offset_us + 1))
    if model.note:
        logger.warning(model.note)
    return model
