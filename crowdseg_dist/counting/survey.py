"""A block's backgrounds, and the scale that its frames are analysed at."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crowdseg_dist.method.background import Scene, find_scenes
from crowdseg_dist.method.detection import Detector
from crowdseg_dist.method.frames import SECOND_US, Pixels, Span
from crowdseg_dist.method.glimpses import Glimpse, glimpses, slot_of
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.options import Options, Polygon, look_rate
from crowdseg_dist.method.paper.segmentation import analysis_rows
from crowdseg_dist.method.pyramid import pyramid
from crowdseg_dist.method.thinning import evenly
from crowdseg_dist.method.views import Planes
from crowdseg_dist.video.timeline import Timeline

MOST_SAMPLES = 25
LEAST_KEYFRAMES = 15  # with fewer, the samples come from decoding the whole block
DECODED_SAMPLES = 15


@dataclass(frozen=True)
class Survey:
    frame_shape: tuple[int, int]  # rows and columns of the block's first frame
    scenes: Sequence[Scene]


def detector_for(frame_shape: tuple[int, int], model: Model, options: Options) -> Detector:
    """The detector for pictures at the scale that the method analyses."""
    levels = pyramid(model.size, *frame_shape)
    shape = levels[0].rows, levels[0].columns
    if options.method != "extended":
        rows = analysis_rows(model.size, frame_shape[0])
        shape = rows, 2 * max(1, round(rows * frame_shape[1] / frame_shape[0] / 2))
    return Detector(model.weights, model.size, levels, shape, _allowed(options.mask, shape))


def frame_shape(timeline: Timeline, block: Span) -> tuple[int, int]:
    index = timeline.pieces_in(block)[0].recording.index
    return index.height, index.width


def survey_block(timeline: Timeline, block: Span, model: Model, options: Options) -> Survey:
    shape = frame_shape(timeline, block)
    detector = detector_for(shape, model, options)
    samples = [image for _, image in sample_block(timeline, block, detector.shape)]
    return Survey(shape, find_scenes(samples, detector))


def sample_block(
    timeline: Timeline, block: Span, shape: tuple[int, int]
) -> list[tuple[int, Planes]]:
    """Pictures spread over a block, with their times."""
    if has_keyframes(timeline, block):
        times = evenly(timeline.keyframe_times(block), MOST_SAMPLES)
        return [(f.time_us, Planes.from_frame(f, *shape)) for f in timeline.keyframes(times)]
    looks = glimpses(timeline.read(block, 1), block, shape, look_rate(timeline.fps))
    return list(pick_samples(timeline, block, looks))


def has_keyframes(timeline: Timeline, block: Span) -> bool:
    return len(timeline.keyframe_times(block)) >= LEAST_KEYFRAMES


def pick_samples(
    timeline: Timeline, block: Span, seen: Iterable[Glimpse]
) -> Iterator[tuple[int, Planes]]:
    rate = look_rate(timeline.fps)  # whatever the pace, a look begins each of these slots
    times = evenly(timeline.frame_times(block), DECODED_SAMPLES).tolist()
    due = [slot_of(time, rate) for time in times]
    last_slot = slot_of(block.start_us - SECOND_US // 100, rate)
    for glimpse in seen:
        slot = slot_of(glimpse.time_us, rate)
        begins_slot, last_slot = slot != last_slot or glimpse.after_gap, slot
        if glimpse.image is not None and begins_slot and due and slot >= due[0]:
            yield glimpse.time_us, glimpse.image
            due = [later for later in due if later > slot]


def _allowed(mask: Sequence[Polygon], shape: tuple[int, int]) -> Pixels | None:
    if not mask:
        return None
    allowed = np.full(shape, 255, np.uint8)
    for polygon in mask:
        cv2.fillPoly(allowed, [np.rint(np.array(polygon) * shape[::-1]).astype(np.int32)], (0,))
    return allowed
