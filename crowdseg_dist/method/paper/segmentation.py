"""The testing stage (section 3.2), from a stream of views to the people in each."""

from collections.abc import Iterable, Iterator

import numpy as np

from crowdseg_dist.method.frames import Floats, Span
from crowdseg_dist.method.options import Method
from crowdseg_dist.method.paper.candidates import initial_candidates
from crowdseg_dist.method.paper.codebook import Codebook
from crowdseg_dist.method.paper.evidence import location_tables
from crowdseg_dist.method.paper.foreground import foreground_mask
from crowdseg_dist.method.paper.patches import hog, klt_points
from crowdseg_dist.method.paper.shape import remove_by_shape
from crowdseg_dist.method.size import PersonSize
from crowdseg_dist.method.views import View

PERSON_HEIGHT_PX = 80  # the scale of analysis, at which a patch is about as wide as a head
MAX_ENLARGEMENT = 2
MIN_ROWS, MAX_ROWS = 32, 720


def analysis_rows(size: PersonSize, frame_rows: int) -> int:
    """The even number of rows to scale a frame to, so that its people suit the patches."""
    rows = PERSON_HEIGHT_PX / np.sqrt(size.smallest * size.largest)
    return 2 * round(max(MIN_ROWS, min(rows, MAX_ENLARGEMENT * frame_rows, MAX_ROWS)) / 2)


def segment(
    views: Iterable[View], span: Span, codebook: Codebook, size: PersonSize, method: Method
) -> Iterator[tuple[Floats, Floats]]:
    """The boxes (left, top, width, height in the view) and scores of each view inside `span`."""
    for view in views:
        if view.time_us in span:
            foreground = foreground_mask(view)
            points = klt_points(view.image.luma, foreground)
            tables = location_tables(hog(view.image.luma, points), codebook)
            boxes = initial_candidates(points, tables, foreground, size)
            boxes = remove_by_shape(points, tables, boxes, 8.0)
            yield boxes, np.ones(len(boxes), np.float32)
