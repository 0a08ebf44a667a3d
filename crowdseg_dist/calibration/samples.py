"""Pictures of a camera's blocks at a bounded cost, for backgrounds at several scales."""

from dataclasses import replace

import numpy as np

from crowdseg_dist.counting.blocks import blocks
from crowdseg_dist.counting.survey import (
    Survey,
    detector_for,
    frame_shape,
    has_keyframes,
    sample_block,
)
from crowdseg_dist.method.background import find_scenes
from crowdseg_dist.method.frames import Span
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.options import Options
from crowdseg_dist.method.pyramid import pyramid
from crowdseg_dist.method.size import ANY_SIZE
from crowdseg_dist.method.views import Planes
from crowdseg_dist.video.timeline import Timeline

SEARCH_SIZE = replace(ANY_SIZE, smallest=0.04)
BLOCK_PIXELS = 1.2e9  # decoded at most for one block: about four seconds of work


class Samples:
    def __init__(self, timeline: Timeline, span: Span) -> None:
        self.timeline = timeline
        self.blocks = blocks(timeline, span)
        self.decoded_pixels = 0.0
        self._held: dict[Span, list[tuple[int, Planes]]] = {}

    def pictures(self, block: Span) -> list[tuple[int, Planes]]:
        """With their times, at the finest scale of `SEARCH_SIZE`. The last block's are kept."""
        if block not in self._held:
            self._held.clear()
            shape, window = frame_shape(self.timeline, block), block
            if not has_keyframes(self.timeline, block):
                times = self.timeline.frame_times(block)[: int(BLOCK_PIXELS / np.prod(shape))]
                window = Span(block.start_us, int(times.max(initial=block.start_us)) + 1)
                self.decoded_pixels += len(times) * shape[0] * shape[1]
            finest = pyramid(SEARCH_SIZE, *shape)[0]
            self._held[block] = sample_block(self.timeline, window, (finest.rows, finest.columns))
        return self._held[block]

    def survey(self, block: Span, model: Model, options: Options) -> Survey:
        shape = frame_shape(self.timeline, block)
        detector = detector_for(shape, model, options)
        pictures = [picture.resized(*detector.shape) for _, picture in self.pictures(block)]
        return Survey(shape, find_scenes(pictures, detector))
