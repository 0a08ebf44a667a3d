"""Staged footage, and counting it in this process."""

import numpy as np

from crowdseg_dist.analytics.labels import FrameLabels, People
from crowdseg_dist.analytics.scoring import score
from crowdseg_dist.counting.blocks import blocks
from crowdseg_dist.counting.clips import count_clip, survey_block
from crowdseg_dist.method.compiled import use_one_thread
from crowdseg_dist.method.frames import HOUR_US, SECOND_US, Span
from crowdseg_dist.method.options import Options
from crowdseg_dist.method.stitch import stitch
from crowdseg_dist.synthetic.figures import random_look
from crowdseg_dist.synthetic.street import Street, Walk
from crowdseg_dist.video.single import open_video
from crowdseg_dist.video.writing import write_video

HOUR = Span(0, HOUR_US)
DEFAULTS = Options()
use_one_thread()


def staged(seconds, *paths, fps=10, seed=1):
    """A street with one figure for each path of (time, x, y) points."""
    street = Street(seed, seconds, fps, people=0)
    rng = np.random.default_rng(seed)
    street.walks = [Walk(random_look(rng), *zip(*path, strict=True)) for path in paths]
    return street


def film(path, street, effect=None, **encoding):
    """Write a street as a video. `effect(picture, number)` gets float BGR, and returns it."""

    def frames():
        for number, picture in enumerate(street.frames()):
            if effect:
                picture = effect(picture.astype(np.float32), number).clip(0, 255).astype(np.uint8)
            yield picture

    write_video(path, frames(), street.fps, **encoding)
    return open_video(path)


def count(video, model, options=DEFAULTS, clip_s=None):
    seen = []
    for block in blocks(video, HOUR):
        if clip_s is None:
            seen.append(count_clip(video, block, model, options, None).observations)
            continue
        survey, step = survey_block(video, block, model, options), clip_s * SECOND_US
        for start in range(block.start_us, block.stop_us, step):
            clip = Span(start, min(start + step, block.stop_us))
            seen.append(count_clip(video, clip, model, options, survey).observations)
    return stitch(seen, options)


def counts(people):
    return np.diff(people.offsets)


def scores(people, street):
    cuts = people.offsets[1:-1]
    found = list(map(People, np.split(people.boxes, cuts), np.split(people.tracks, cuts)))
    truth = [FrameLabels(*street.truth(frame)[::-1]) for frame in range(street.frame_count)]
    return score(found, truth, *street.size)
