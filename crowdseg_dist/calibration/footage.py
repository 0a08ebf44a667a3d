"""A camera's model from its own footage, with no labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from crowdseg_dist.calibration.builtin import builtin_model
from crowdseg_dist.calibration.sizing import fit_size
from crowdseg_dist.counting.blocks import blocks
from crowdseg_dist.counting.survey import detector_for, frame_shape, sample_block
from crowdseg_dist.method.background import background_for, find_scenes
from crowdseg_dist.method.cells import Layer
from crowdseg_dist.method.detection import Found
from crowdseg_dist.method.frames import Span
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.options import Options
from crowdseg_dist.method.paper.codebook import Example, train_codebook
from crowdseg_dist.method.views import View
from crowdseg_dist.video.timeline import Timeline

SURE_SCORE = 0.6
LEAST_SIGHTINGS = 15


@dataclass(frozen=True)
class _Sample:
    time_us: int
    layer: Layer
    found: Found


def calibrate(timeline: Timeline, span: Span, options: Options) -> Model:
    model, options = builtin_model(), replace(options, method="extended")
    chosen = blocks(timeline, span)[:3]
    samples = [s for block in chosen for s in _samples(timeline, block, model, options)]
    boxes = [s.found.boxes[s.found.scores > SURE_SCORE] / len(s.layer.before) for s in samples]
    if sum(map(len, boxes)) < LEAST_SIGHTINGS:
        return replace(model, note="too few people were seen to calibrate on")
    size = fit_size(np.concatenate(boxes))
    model = replace(model, source="footage", size=size, note="")
    examples = (
        Example(
            View(0, True, s.layer.image, s.layer.background),
            s.found.boxes[s.found.scores > SURE_SCORE],
        )
        for block in chosen
        for s in _samples(timeline, block, model, replace(options, method="paper"))
    )
    return replace(model, codebook=train_codebook(examples, size))


def _samples(timeline: Timeline, block: Span, model: Model, options: Options) -> Iterator[_Sample]:
    detect = detector_for(frame_shape(timeline, block), model, options)
    pictures = sample_block(timeline, block, detect.shape)
    scenes = find_scenes([image for _, image in pictures], detect)
    for time_us, image in pictures:
        status, background = background_for(image, scenes)
        if not status:
            layer = Layer(image, background, image.luma)
            yield _Sample(time_us, layer, detect(layer))
