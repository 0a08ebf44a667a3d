"""A camera's model from its own footage, with no labels.

The built-in network looks for people of any size in pictures spread over the footage. Around the
busiest ones it follows people for a few seconds, and the tracks that hold up stand in for labels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from crowdseg_dist.calibration.builtin import builtin_model
from crowdseg_dist.calibration.sizing import fit_size
from crowdseg_dist.calibration.training import Labels, adapt
from crowdseg_dist.counting.blocks import blocks
from crowdseg_dist.counting.clips import count_clip, survey_block
from crowdseg_dist.counting.survey import detector_for, frame_shape, sample_block
from crowdseg_dist.method.background import background_for, find_scenes
from crowdseg_dist.method.cells import Layer
from crowdseg_dist.method.detection import Found
from crowdseg_dist.method.frames import SECOND_US, Floats, Span
from crowdseg_dist.method.health import Status
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.options import Options
from crowdseg_dist.method.size import ANY_SIZE
from crowdseg_dist.method.stitch import stitch
from crowdseg_dist.video.timeline import Timeline

SEARCH_SIZE = replace(ANY_SIZE, smallest=0.04)
SURE_SCORE = 0.6  # in a single picture
FIRM_SCORE = 0.4  # on a track
LEAST_ASKEW_VOTES = 50
MOST_BLOCKS = 10
ENOUGH_BLOCKS, ENOUGH_SIGHTINGS = 3, 150  # the search ends once it has both
BURST_S, MOST_BURSTS = 8, 12
BURST_PIXELS = 2e9  # decoded in all bursts: about six seconds of work
LEAST_TRACKS, LEAST_SIGHTINGS = 3, 30  # to calibrate at all
LASTING_TRACKS, LASTING_S = 10, 60  # to calibrate for good


@dataclass(frozen=True)
class _Sample:
    block: Span
    time_us: int
    sure: Floats  # boxes, in frame heights
    found: Found


@dataclass(frozen=True)
class Evidence:
    """What the footage shows of its people, short of the costly learning."""

    model: Model  # the built-in one, marked with what it may become
    sure: Labels = field(default_factory=dict)
    doubtful: Labels = field(default_factory=dict)

    def learn(self, timeline: Timeline) -> Model:
        return adapt(self.model, timeline, self.sure, self.doubtful) if self.sure else self.model


def gather_evidence(timeline: Timeline, span: Span, options: Options) -> Evidence:
    builtin, options = builtin_model(), replace(options, method="extended")
    samples = list(_search(timeline, span, replace(builtin, size=SEARCH_SIZE), options))
    upright = sum(sample.found.upright_votes for sample in samples)
    askew = [sample.found.askew_votes for sample in samples]
    if sum(askew) > max(0.5 * upright, LEAST_ASKEW_VOTES) and np.count_nonzero(askew) >= 5:
        note = (
            "its people are not upright, as under an overhead or fisheye lens or in a picture "
            "that lies on its side, so its frames are not counted"
        )
        return Evidence(replace(builtin, source="unfit", note=note))

    seen = np.concatenate([np.zeros((0, 4), np.float32), *(sample.sure for sample in samples)])
    rough = replace(builtin, size=fit_size(seen)) if len(seen) >= 15 else builtin
    sure, doubtful, tracks = _follow_people(timeline, samples, rough, options)
    sightings = sum(map(len, sure.values()))
    if tracks < LEAST_TRACKS or sightings < LEAST_SIGHTINGS:
        note = f"too few upright people ({tracks}) were seen to calibrate on"
        return Evidence(replace(builtin, note=note))
    filmed_s = sum(stretch.duration_s for stretch in timeline.coverage(span))
    note = f"calibrated for now on {tracks} people in {filmed_s:.0f} s of footage"
    lasting = tracks >= LASTING_TRACKS and filmed_s >= LASTING_S
    model = replace(builtin, source="footage", note="" if lasting else note, evidence=sightings)
    return Evidence(model, sure, doubtful)


def _search(timeline: Timeline, span: Span, model: Model, options: Options) -> Iterator[_Sample]:
    every = blocks(timeline, span)
    # Steps of the golden ratio spread any number of picks evenly.
    order = np.argsort(np.argsort((np.arange(len(every)) * 0.618034 + 0.5) % 1))
    sightings = 0
    for done, block in enumerate(every[index] for index in order[:MOST_BLOCKS]):
        if done >= ENOUGH_BLOCKS and sightings >= ENOUGH_SIGHTINGS:
            return
        detect = detector_for(frame_shape(timeline, block), model, options)
        pictures = sample_block(timeline, block, detect.shape)
        scenes = find_scenes([image for _, image in pictures], detect)
        for time_us, image in pictures:
            status, background = background_for(image, scenes)
            if not status:
                found = detect(Layer(image, background, image.luma))
                sure = found.boxes[found.scores > SURE_SCORE] / detect.shape[0]
                sightings += len(sure)
                yield _Sample(block, time_us, sure, found)


def _burst_spans(timeline: Timeline, samples: Sequence[_Sample]) -> list[tuple[Span, Span]]:
    """Blocks, and a few seconds in each around the samples with the most people."""
    chosen: set[tuple[Span, Span]] = set()
    pixels = 0.0
    for sample in sorted(samples, key=lambda sample: -len(sample.sure)):
        if not len(sample.sure) or len(chosen) >= MOST_BURSTS or pixels > BURST_PIXELS:
            break
        block, length_us = sample.block, BURST_S * SECOND_US
        start_us = sample.time_us - (sample.time_us - block.start_us) % length_us
        burst = Span(start_us, min(start_us + length_us, block.stop_us))
        if (block, burst) not in chosen:
            chosen.add((block, burst))
            pixels += 1.3 * len(timeline.frame_times(burst)) * np.prod(frame_shape(timeline, block))
    return sorted(chosen)


def _follow_people(
    timeline: Timeline, samples: Sequence[_Sample], model: Model, options: Options
) -> tuple[dict[int, Floats], dict[int, Floats], int]:
    """The sure and the doubtful boxes by time, in source pixels, and the number of tracks."""
    sure, doubtful, tracks = {}, {}, 0
    for block, bursts in groupby(_burst_spans(timeline, samples), key=lambda pair: pair[0]):
        survey = survey_block(timeline, block, model, options)
        for _, burst in bursts:
            seen = count_clip(timeline, burst, model, options, survey).observations
            people = stitch([seen], options)
            firm = people.scores > FIRM_SCORE
            for frame in np.flatnonzero(seen.status == Status.OK):
                rows, time_us = slice(*people.offsets[frame : frame + 2]), int(seen.time_us[frame])
                sure[time_us] = people.boxes[rows][firm[rows]]
                doubtful[time_us] = people.boxes[rows][~firm[rows]]
            tracks += len(np.unique(people.tracks[firm & (people.tracks >= 0)]))
    return sure, doubtful, tracks
