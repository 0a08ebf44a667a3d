"""A camera's model from labelled frames."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from crowdseg_dist.calibration.builtin import builtin_model
from crowdseg_dist.calibration.sizing import fit_size
from crowdseg_dist.calibration.tuning import tune
from crowdseg_dist.counting.blocks import blocks
from crowdseg_dist.counting.survey import detector_for, evenly, frame_shape, survey_block
from crowdseg_dist.errors import UsageError
from crowdseg_dist.method.background import background_for
from crowdseg_dist.method.cells import Layer
from crowdseg_dist.method.compiled import use_one_thread
from crowdseg_dist.method.frames import SECOND_US, Floats
from crowdseg_dist.method.glimpses import LOOKS_PER_SECOND
from crowdseg_dist.method.learning import Lesson
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.options import Options
from crowdseg_dist.method.paper.codebook import Example, train_codebook
from crowdseg_dist.method.views import Planes, View
from crowdseg_dist.video.timeline import Timeline

MOST_FRAMES = 120  # more labelled frames than this are thinned evenly
Labels = Mapping[int, Floats]  # by time: left, top, width and height in source pixels


def train_model(timeline: Timeline, labels: Labels, ignored: Labels | None = None) -> Model:
    """Size, network and codebook. Boxes in `ignored` count neither for nor against."""
    use_one_thread()
    times = evenly(np.array(sorted(labels), np.int64), MOST_FRAMES).tolist()
    labels = {time: np.asarray(labels[time], np.float32).reshape(-1, 4) for time in times}
    boxes = np.concatenate([np.zeros((0, 4), np.float32), *labels.values()])
    if not len(boxes):
        raise UsageError("the labels hold no person in any frame of this video")
    size = fit_size(boxes / frame_shape(timeline, timeline.span)[0])
    model = replace(builtin_model(), source="labels", size=size, note="", evidence=len(boxes))

    lessons = list(_lessons(timeline, labels, ignored or {}, model, Options()))
    if not lessons:
        raise UsageError("every labelled frame is black, blinded, moving or cannot be decoded")
    examples = (
        Example(View(0, True, frame.layer.image, frame.layer.background), frame.boxes)
        for frame in _lessons(timeline, labels, {}, model, Options("paper"))
    )
    codebook = train_codebook(examples, size)
    return replace(model, weights=tune(model.weights, lessons), codebook=codebook)


def _lessons(
    timeline: Timeline, labels: Labels, ignored: Labels, model: Model, options: Options
) -> Iterator[Lesson]:
    for block in blocks(timeline, timeline.span):
        times = [time for time in labels if time in block]
        if not times:
            continue
        survey = survey_block(timeline, block, model, options)
        shape = detector_for(survey.frame_shape, model, options).shape
        every = timeline.frame_times(block)
        steps_back = np.searchsorted(every, np.subtract(times, SECOND_US // LOOKS_PER_SECOND))
        nearest = np.minimum(steps_back, np.searchsorted(every, times) - 1).clip(0)
        earlier = dict(zip(times, every[nearest].tolist(), strict=True))
        lumas = {}
        for frame in timeline.frames_at([*times, *earlier.values()]):
            image = Planes.from_frame(frame, *shape)
            lumas[frame.time_us] = image.luma
            status, background = background_for(image, survey.scenes)
            if frame.time_us in earlier and not status:
                sure = labels[frame.time_us]
                boxes = np.vstack([sure, np.reshape(ignored.get(frame.time_us, []), (-1, 4))])
                boxes *= (shape[1] / frame.width, shape[0] / frame.height) * 2
                layer = Layer(image, background, lumas.get(earlier[frame.time_us], image.luma))
                yield Lesson(layer, boxes.astype(np.float32), np.arange(len(boxes)) >= len(sure))
