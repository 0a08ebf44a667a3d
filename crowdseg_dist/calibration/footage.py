"""A camera's model from its own footage, with no labels.

The built-in network looks for people of any size in pictures spread over the footage. Around the
busiest ones it follows people for a few seconds, and the tracks that hold up stand in for labels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from crowdseg_dist.calibration.builtin import builtin_model
from crowdseg_dist.calibration.pace import measure_pace
from crowdseg_dist.calibration.samples import BLOCK_PIXELS, SEARCH_SIZE, Samples
from crowdseg_dist.calibration.sizing import fit_size
from crowdseg_dist.calibration.training import Labels, adapt
from crowdseg_dist.counting.clips import count_clip
from crowdseg_dist.counting.survey import detector_for, frame_shape
from crowdseg_dist.method.background import background_for
from crowdseg_dist.method.cells import Layer
from crowdseg_dist.method.detection import Found
from crowdseg_dist.method.frames import SECOND_US, Floats, Span
from crowdseg_dist.method.health import Status
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.options import Options
from crowdseg_dist.method.stitch import stitch
from crowdseg_dist.video.timeline import Timeline

SURE_SCORE = 0.6  # in a single picture
FIRM_SCORE = 0.4  # on a track
LEAST_ASKEW_VOTES = 50
MOST_BLOCKS = 10
ENOUGH_BLOCKS, ENOUGH_SIGHTINGS = 3, 150  # the search ends once it has both
BURST_S, MOST_BURSTS, MOST_BURST_BLOCKS = 8, 12, 4
BURST_PIXELS = 1.5e9  # decoded in all bursts: about five seconds of work
LEAST_TRACKS, LEAST_SIGHTINGS = 3, 30  # to calibrate at all
LASTING_TRACKS, LASTING_S = 10, 60  # to calibrate for good


@dataclass(frozen=True)
class _Search:
    """What was found in one picture, with people of any size allowed."""

    block: Span
    time_us: int
    sure: Floats  # boxes, in frame heights
    found: Found


@dataclass(frozen=True)
class Evidence:
    """What the footage shows of its people, short of the costly learning."""

    model: Model  # the built-in one, marked with what it may become
    samples: Samples
    sure: Labels = field(default_factory=dict)
    doubtful: Labels = field(default_factory=dict)

    def learn(self) -> Model:
        if not self.sure:
            return self.model
        return adapt(self.model, self.samples, self.sure, self.doubtful)


def gather_evidence(timeline: Timeline, span: Span, options: Options) -> Evidence:
    builtin, options = builtin_model(), replace(options, method="extended")
    samples = Samples(timeline, span)
    searches = list(_search(samples, replace(builtin, size=SEARCH_SIZE), options))
    upright = sum(search.found.upright_votes for search in searches)
    askew = [search.found.askew_votes for search in searches]
    if sum(askew) > max(0.5 * upright, LEAST_ASKEW_VOTES) and np.count_nonzero(askew) >= 5:
        note = (
            "its people are not upright, as under an overhead or fisheye lens or in a picture "
            "that lies on its side, so its frames are not counted"
        )
        return Evidence(replace(builtin, source="unfit", note=note), samples)

    seen = np.concatenate([np.zeros((0, 4), np.float32), *(search.sure for search in searches)])
    pace = measure_pace(timeline, {search.time_us: search.sure for search in searches})
    rough = replace(builtin, size=fit_size(seen) if len(seen) >= 15 else builtin.size, pace=pace)
    sure, doubtful, tracks = _follow_people(samples, searches, rough, options)
    sightings = sum(map(len, sure.values()))
    if tracks < LEAST_TRACKS or sightings < LEAST_SIGHTINGS:
        note = f"too few upright people ({tracks}) were seen to calibrate on"
        return Evidence(replace(builtin, note=note), samples)
    filmed_s = sum(stretch.duration_s for stretch in timeline.coverage(span))
    note = f"calibrated for now on {tracks} people in {filmed_s:.0f} s of footage"
    lasting = tracks >= LASTING_TRACKS and filmed_s >= LASTING_S
    model = replace(rough, source="footage", note="" if lasting else note, evidence=sightings)
    return Evidence(model, samples, sure, doubtful)


def _search(samples: Samples, model: Model, options: Options) -> Iterator[_Search]:
    # Steps of the golden ratio spread any number of picks evenly.
    order = np.argsort(np.argsort((np.arange(len(samples.blocks)) * 0.618034 + 0.5) % 1))
    sightings = 0
    for done, block in enumerate(samples.blocks[index] for index in order[:MOST_BLOCKS]):
        enough = done >= ENOUGH_BLOCKS and sightings >= ENOUGH_SIGHTINGS
        if enough or samples.decoded_pixels > BLOCK_PIXELS:
            return
        survey = samples.survey(block, model, options)
        detect = detector_for(survey.frame_shape, model, options)
        for time_us, image in samples.pictures(block):
            status, background = background_for(image, survey.scenes)
            if not status:
                found = detect(Layer(image, background, image.luma))
                sure = found.boxes[found.scores > SURE_SCORE] / detect.shape[0]
                sightings += len(sure)
                yield _Search(block, time_us, sure.astype(np.float32), found)


def _bursts(timeline: Timeline, searches: Sequence[_Search]) -> dict[Span, set[Span]]:
    """By block: a few seconds around each of the pictures with the most people."""
    chosen: dict[Span, set[Span]] = {}
    pixels = 0.0
    for search in sorted(searches, key=lambda search: -len(search.sure)):
        block, length_us = search.block, BURST_S * SECOND_US
        full = sum(map(len, chosen.values())) >= MOST_BURSTS or pixels > BURST_PIXELS
        if full or not len(search.sure):
            break
        if block not in chosen and len(chosen) >= MOST_BURST_BLOCKS:
            continue
        start_us = search.time_us - (search.time_us - block.start_us) % length_us
        burst = Span(start_us, min(start_us + length_us, block.stop_us))
        if burst not in chosen.setdefault(block, set()):
            chosen[block].add(burst)
            pixels += 1.3 * len(timeline.frame_times(burst)) * np.prod(frame_shape(timeline, block))
    return chosen


def _follow_people(
    samples: Samples, searches: Sequence[_Search], model: Model, options: Options
) -> tuple[dict[int, Floats], dict[int, Floats], int]:
    """The sure and the doubtful boxes by time, in source pixels, and the number of tracks."""
    sure, doubtful, tracks = {}, {}, 0
    for block, bursts in _bursts(samples.timeline, searches).items():
        survey = samples.survey(block, model, options)
        for burst in sorted(bursts):
            seen = count_clip(samples.timeline, burst, model, options, survey).observations
            people = stitch([seen], options)
            firm = people.scores > FIRM_SCORE
            for frame in np.flatnonzero(seen.status == Status.OK):
                rows, time_us = slice(*people.offsets[frame : frame + 2]), int(seen.time_us[frame])
                sure[time_us] = people.boxes[rows][firm[rows]]
                doubtful[time_us] = people.boxes[rows][~firm[rows]]
            tracks += len(np.unique(people.tracks[firm & (people.tracks >= 0)]))
    return sure, doubtful, tracks
