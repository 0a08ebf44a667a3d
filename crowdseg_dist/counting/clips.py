"""One clip, from its frames to what was seen in them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from crowdseg_dist.counting.blocks import blocks
from crowdseg_dist.counting.survey import (
    Survey,
    detector_for,
    frame_shape,
    has_keyframes,
    pick_samples,
    survey_block,
)
from crowdseg_dist.method.background import Scene, background_for, find_scenes
from crowdseg_dist.method.detection import NOBODY, Detector, Found
from crowdseg_dist.method.frames import HOUR_US, Frame, Span
from crowdseg_dist.method.glimpses import Glimpse, glimpses
from crowdseg_dist.method.health import Status
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.observations import Observations, Recorder, observe
from crowdseg_dist.method.options import Options, look_rate
from crowdseg_dist.method.paper.segmentation import segment
from crowdseg_dist.method.views import Planes, View
from crowdseg_dist.video.log import FrameLog
from crowdseg_dist.video.timeline import Timeline

__all__ = ["ClipResult", "Survey", "count_clip", "survey_block", "views"]

MAX_HELD_BYTES = 120 * 2**20


@dataclass(frozen=True)
class ClipResult:
    log: FrameLog
    observations: Observations


def count_clip(
    timeline: Timeline, clip: Span, model: Model, options: Options, survey: Survey | None
) -> ClipResult:
    """Without a survey the clip must be a whole block, and is surveyed here."""
    frames = timeline.read(clip)
    shape = survey.frame_shape if survey else frame_shape(timeline, clip)
    detector = detector_for(shape, model, options)
    if model.source == "unfit":
        seen = _uncounted(frames, clip)
    elif options.method != "extended":
        survey = survey or survey_block(timeline, clip, model, options)
        seen = _by_the_paper(frames, clip, survey.scenes, detector, model, options)
    else:
        rate = look_rate(timeline.fps, model.pace)
        looks: Iterable[Glimpse] = glimpses(frames, clip, detector.shape, rate)
        if survey is None and _worth_holding(timeline, clip, detector.shape, rate):
            looks = list(looks)
            samples = [image for _, image in pick_samples(timeline, clip, looks)]
            survey = Survey(shape, find_scenes(samples, detector))
        survey = survey or survey_block(timeline, clip, model, options)
        seen = observe(looks, survey.scenes, detector, model.pace)
    return ClipResult(frames.log, seen)


def views(timeline: Timeline, span: Span, model: Model, options: Options) -> Iterator[View]:
    """What a run gives the paper's method for a short span, its context included."""
    hour = span.start_us // HOUR_US * HOUR_US
    found = blocks(timeline, Span(hour, hour + HOUR_US))
    block = next((block for block in found if span.start_us < block.stop_us), span)
    survey = survey_block(timeline, block, model, options)
    detector = detector_for(survey.frame_shape, model, options)
    return (view for _, _, view in _views(timeline.read(span), survey.scenes, detector))


def _worth_holding(timeline: Timeline, block: Span, shape: tuple[int, int], rate: Fraction) -> bool:
    """Whether the survey would decode the whole block, and its looks fit in memory instead."""
    looks = min(block.duration_s * float(rate), len(timeline.frame_times(block)))
    return looks * shape[0] * shape[1] * 1.5 < MAX_HELD_BYTES and not has_keyframes(timeline, block)


def _uncounted(frames: Iterable[Frame], clip: Span) -> Observations:
    recorder = Recorder()
    for frame in frames:
        if frame.time_us in clip:
            glimpse = Glimpse(frame.time_us, frame.after_gap, frame.width, frame.height)
            recorder.add(glimpse, Status.UNFIT)
    return recorder.result()


def _views(
    frames: Iterable[Frame], scenes: Sequence[Scene], detector: Detector
) -> Iterator[tuple[Glimpse, Status, View]]:
    before = None
    for frame in frames:
        image = Planes.from_frame(frame, *detector.shape)
        status, background = background_for(image, scenes)
        if before is None or frame.after_gap:
            before = image.luma
        yield (
            Glimpse(frame.time_us, frame.after_gap, frame.width, frame.height, image, before),
            status,
            View(
                frame.time_us,
                frame.after_gap,
                image,
                image if status else background,
                detector.allowed,
            ),
        )
        before = image.luma


def _by_the_paper(
    frames: Iterable[Frame],
    clip: Span,
    scenes: Sequence[Scene],
    detector: Detector,
    model: Model,
    options: Options,
) -> Observations:
    waiting: deque[tuple[Glimpse, Status]] = deque()

    def noted() -> Iterator[View]:
        for glimpse, status, view in _views(frames, scenes, detector):
            if glimpse.time_us in clip:
                waiting.append((glimpse, status))
            yield view

    recorder = Recorder(model.pace)
    for boxes, scores in segment(noted(), clip, model.codebook, model.size, options.method):
        glimpse, status = waiting.popleft()
        found = Found(np.asarray(boxes, np.float32), scores)
        recorder.add(glimpse, status, NOBODY if status else found)
    return recorder.result()
