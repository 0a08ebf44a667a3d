"""The testing stage (section 3.2), from a stream of views to the people in each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from crowdseg_dist.method.frames import CONTEXT_FRAMES, Floats, Pixels, Span
from crowdseg_dist.method.options import Method
from crowdseg_dist.method.paper.candidates import initial_candidates
from crowdseg_dist.method.paper.codebook import Codebook
from crowdseg_dist.method.paper.coherent_motion import remove_by_coherent_motion
from crowdseg_dist.method.paper.configuration import Configuration
from crowdseg_dist.method.paper.evidence import location_tables
from crowdseg_dist.method.paper.foreground import foreground_mask
from crowdseg_dist.method.paper.patches import hog, klt_points
from crowdseg_dist.method.paper.rigid_motion import rigid_from_height
from crowdseg_dist.method.paper.shape import first_pass, settle
from crowdseg_dist.method.paper.trajectories import Shot, follow
from crowdseg_dist.method.paper.upper_body import remove_by_upper_body
from crowdseg_dist.method.size import PersonSize
from crowdseg_dist.method.views import View

PERSON_HEIGHT_PX = 80  # the scale of analysis, at which a patch is a little wider than a head
SCALE_TOLERANCE = 0.15  # a frame this near to the right scale is not worth resizing
MAX_ENLARGEMENT = 2
MIN_ROWS, MAX_ROWS = 32, 720
SEED_STRIDE = 2  # every second point is followed: the motion cues are averages


@dataclass(frozen=True)
class Stages:
    """One frame's way through the method: the rows of the paper's figure 4."""

    foreground: Pixels
    points: Floats
    tables: Floats
    candidates: Floats
    crowds: tuple[Configuration, ...]  # after shape, coherent motion and upper-body motion


def analysis_rows(size: PersonSize, frame_rows: int) -> int:
    """The even number of rows to scale a frame to, so that its people suit the patches."""
    rows = PERSON_HEIGHT_PX / float(np.sqrt(size.smallest * size.largest))
    if abs(rows / frame_rows - 1) <= SCALE_TOLERANCE:
        rows = frame_rows
    return 2 * round(max(MIN_ROWS, min(rows, MAX_ENLARGEMENT * frame_rows, MAX_ROWS)) / 2)


def segment(
    views: Iterable[View], span: Span, codebook: Codebook, size: PersonSize, method: Method
) -> Iterator[tuple[Floats, Floats]]:
    """The boxes (left, top, width, height in the view) and scores of each view inside `span`.

    The views around the span are context for the motion cues. Given 15 on each side, a span that
    starts on a whole second gives the same boxes as any longer one.
    """
    for found in stages(views, span, codebook, size, method):
        yield found.crowds[-1].boxes, found.crowds[-1].scores


def stages(
    views: Iterable[View], span: Span, codebook: Codebook, size: PersonSize, method: Method
) -> Iterator[Stages]:
    """What `segment` finds in each view inside `span`, with the steps that led there."""
    if method == "shape":
        yield from (_by_shape(view, codebook, size) for view in views if view.time_us in span)
        return
    shots = (
        _shot(view, _by_shape(view, codebook, size) if view.time_us in span else None)
        for view in views
    )
    for trajectories, slot in follow(shots):
        paths, rigid_from = trajectories.paths, rigid_from_height(trajectories)
        for column, found in enumerate(slot, CONTEXT_FRAMES):
            (by_shape,), positions = found.crowds, paths[:, column]
            coherent = remove_by_coherent_motion(by_shape, positions, paths, rigid_from)
            if len(coherent.boxes) < len(by_shape.boxes):
                coherent = settle(found.points, found.tables, found.foreground, coherent)
            crowds = [by_shape, coherent]
            if method != "coherent":
                crowds.append(remove_by_upper_body(coherent, positions, paths))
            yield replace(found, crowds=tuple(crowds))


def _by_shape(view: View, codebook: Codebook, size: PersonSize) -> Stages:
    foreground = foreground_mask(view)
    points = klt_points(view.image.luma, foreground)
    tables = location_tables(hog(view.image.luma, points), codebook)
    candidates = initial_candidates(points, tables, foreground, size)
    crowd = settle(points, tables, foreground, first_pass(points, tables, candidates))
    return Stages(foreground, points, tables, candidates, (crowd,))


def _shot(view: View, found: Stages | None) -> Shot[Stages]:
    half = cv2.resize(view.image.luma, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    seeds = found.points[::SEED_STRIDE] if found else np.zeros((0, 2), np.float32)
    return Shot(view.time_us, view.after_gap, np.asarray(half, np.uint8), seeds, found)
