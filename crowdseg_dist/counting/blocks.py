"""The stretches of footage that share a background."""

from itertools import pairwise

import numpy as np

from crowdseg_dist.method.frames import SECOND_US, Span
from crowdseg_dist.video.timeline import Timeline

BLOCK_S = 600  # long enough that most people move on, and short enough to follow the daylight


def blocks(timeline: Timeline, span: Span) -> list[Span]:
    """Whole seconds that hold the span's footage, cut so that each part has as much of it."""
    stretches = timeline.coverage(span)
    if not stretches:
        return []
    starts = np.array([stretch.start_us for stretch in stretches])
    filmed = np.cumsum([0] + [stretch.stop_us - stretch.start_us for stretch in stretches])
    count = max(1, round(filmed[-1] / SECOND_US / BLOCK_S))
    shares = filmed[-1] * np.arange(count) // count
    within = np.searchsorted(filmed, shares, "right") - 1
    cuts = (starts[within] + shares - filmed[within]) // SECOND_US * SECOND_US
    edges = [*cuts.tolist(), -(-stretches[-1].stop_us // SECOND_US) * SECOND_US]
    return [Span(max(a, span.start_us), min(b, span.stop_us)) for a, b in pairwise(edges)]
