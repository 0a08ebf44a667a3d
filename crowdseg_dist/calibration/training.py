"""A camera's model from labelled frames."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from crowdseg_dist.calibration.builtin import builtin_model
from crowdseg_dist.calibration.pace import measure_pace
from crowdseg_dist.calibration.samples import Samples
from crowdseg_dist.calibration.sizing import fit_size
from crowdseg_dist.calibration.tuning import tune
from crowdseg_dist.counting.survey import detector_for, frame_shape
from crowdseg_dist.errors import UsageError
from crowdseg_dist.method.background import background_for
from crowdseg_dist.method.cells import Layer
from crowdseg_dist.method.compiled import use_one_thread
from crowdseg_dist.method.frames import SECOND_US, Floats, Frame, Span
from crowdseg_dist.method.learning import Lesson
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.options import Method, Options, look_rate
from crowdseg_dist.method.paper.codebook import Example, train_codebook
from crowdseg_dist.method.thinning import evenly
from crowdseg_dist.method.views import Planes, View, resized
from crowdseg_dist.video.timeline import Timeline

MOST_FRAMES = 120  # more labelled frames than this are thinned evenly
HELD_PIXELS = 25e6  # and more pixels than this
CODEBOOK_FRAMES = 24
UNLABELLED_MARGIN = 0.87  # a few labelled frames seldom show the furthest people
LABELS_EFFORT = 2.25  # times the steps of learning, as labels are right and no night's run waits
Labels = Mapping[int, Floats]  # by time: left, top, width and height in source pixels


def train_model(timeline: Timeline, labels: Labels, ignored: Labels | None = None) -> Model:
    """Size, network and codebook. Boxes in `ignored` count neither for nor against."""
    use_one_thread()
    labels = {time: np.asarray(boxes, np.float32).reshape(-1, 4) for time, boxes in labels.items()}
    labels = {time: boxes[(boxes[:, 2:] >= 1).all(axis=1)] for time, boxes in labels.items()}
    people = sum(map(len, labels.values()))
    if not people:
        raise UsageError("the labels hold no person in any frame of this video")
    pace = measure_pace(timeline, _in_frame_heights(timeline, labels))
    start = replace(builtin_model(), source="labels", note="", evidence=people, pace=pace)
    return adapt(start, Samples(timeline, timeline.span), labels, ignored or {})


def adapt(model: Model, samples: Samples, labels: Labels, ignored: Labels) -> Model:
    """A model for the camera whose frames carry these boxes."""
    size = fit_size(np.concatenate(list(_in_frame_heights(samples.timeline, labels).values())))
    from_labels = model.source == "labels"
    if from_labels:
        size = replace(size, smallest=size.smallest * UNLABELLED_MARGIN)
    model = replace(model, size=size)
    lessons, examples = [], []
    for lesson, example in _read(samples, labels, ignored, model):
        lessons.append(lesson)
        examples += [example] if example else []
    if not lessons:
        raise UsageError("every labelled frame is black, blinded, moving or cannot be decoded")
    codebook = train_codebook(examples, size)
    weights = tune(model.weights, lessons, LABELS_EFFORT if from_labels else 1)
    return replace(model, weights=weights, codebook=codebook)


def _in_frame_heights(timeline: Timeline, labels: Labels) -> Labels:
    rows = {time: frame_shape(timeline, Span(time, time + 1))[0] for time in labels}
    return {time: boxes / np.float32(rows[time]) for time, boxes in labels.items()}


def _read(
    samples: Samples, labels: Labels, ignored: Labels, model: Model
) -> Iterator[tuple[Lesson, Example | None]]:
    """Labelled frames at the network's scale, and some at the paper's as well."""
    timeline = samples.timeline
    first = Span(min(labels), min(labels) + 1)
    pixels = np.prod(detector_for(frame_shape(timeline, first), model, Options()).shape)
    chosen = evenly(np.array(sorted(labels)), min(MOST_FRAMES, int(HELD_PIXELS / pixels)))
    for_codebook = set(evenly(chosen, CODEBOOK_FRAMES).tolist())
    for block in samples.blocks:
        times = [time for time in chosen.tolist() if time in block]
        if not times:
            continue
        scale, paper_scale = (_Scale(samples, block, model, name) for name in ("extended", "paper"))
        earlier = dict(zip(times, _previous_looks(timeline, block, times, model.pace), strict=True))
        lumas = {}
        for frame in timeline.frames_at([*times, *earlier.values()]):
            time = frame.time_us
            if time in earlier.values():
                lumas[time] = resized(frame.planes()[0], *scale.shape)
            if time not in earlier:
                continue
            boxes = np.vstack([labels[time], np.reshape(ignored.get(time, []), (-1, 4))])
            if shown := scale.show(frame, boxes):
                image, background = shown.view.image, shown.view.background
                layer = Layer(image, background, lumas.get(earlier[time], image.luma))
                lesson = Lesson(layer, shown.boxes, np.arange(len(boxes)) >= len(labels[time]))
                yield (
                    lesson,
                    paper_scale.show(frame, labels[time]) if time in for_codebook else None,
                )


def _previous_looks(timeline: Timeline, block: Span, times: list[int], pace: int) -> list[int]:
    every = timeline.frame_times(block)
    look_back = np.searchsorted(
        every, np.subtract(times, SECOND_US // look_rate(timeline.fps, pace))
    )
    return list(every[np.minimum(look_back, np.searchsorted(every, times) - 1).clip(0)].tolist())


class _Scale:
    """A block's frames as one method sees them."""

    def __init__(self, samples: Samples, block: Span, model: Model, method: Method) -> None:
        survey = samples.survey(block, model, Options(method))
        self.scenes = survey.scenes
        self.shape = detector_for(survey.frame_shape, model, Options(method)).shape

    def show(self, frame: Frame, boxes: Floats) -> Example | None:
        image = Planes.from_frame(frame, *self.shape)
        status, background = background_for(image, self.scenes)
        scaled = boxes * ((self.shape[1] / frame.width, self.shape[0] / frame.height) * 2)
        view = View(frame.time_us, True, image, background)
        return None if status else Example(view, scaled.astype(np.float32))
