"""One frame at each stage of the paper's method, as in its figure 4."""

import cv2
import numpy as np

from crowdseg_dist.drawing.marks import CYAN, GREEN, RED, YELLOW, draw_box, draw_text
from crowdseg_dist.method.frames import Pixels
from crowdseg_dist.method.paper.segmentation import Stages

PANEL_COLUMNS = 640
_GUTTER_PX = 2
_CUES = ("(d) shape", "(e) + coherent motion", "(f) + upper-body motion")


def stages_figure(frame: Pixels, found: Stages) -> Pixels:
    """Two rows of three panels. A box that a motion cue removed is red in that cue's panel."""
    scale = PANEL_COLUMNS / (2 * found.foreground.shape[1])
    size = PANEL_COLUMNS, round(2 * len(found.foreground) * scale)
    plain = np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA), np.uint8)
    panels = [plain.copy() for _ in range(6)]

    panels[0][cv2.resize(found.foreground, size, interpolation=cv2.INTER_NEAREST) == 0] //= 5
    dots = np.zeros(plain.shape[:2], np.uint8)
    x, y = (found.points * scale).astype(int).T
    dots[y.clip(0, size[1] - 1), x] = 1
    panels[1][cv2.dilate(dots, np.ones((2, 2), np.uint8)) > 0] = RED
    for box in found.candidates:
        draw_box(panels[2], box * scale, YELLOW, thickness=1)
    titles = [
        "(a) foreground",
        f"(b) KLT points: {len(found.points)}",
        f"(c) initial candidates: {len(found.candidates)}",
    ]

    before = found.crowds[0].boxes
    for panel, cue, crowd in zip(panels[3:], _CUES, found.crowds, strict=True):
        heights = {tuple(box[:3]): box[3] for box in crowd.boxes}
        for box in before:
            height = heights.get(tuple(box[:3]))
            if height is None:
                draw_box(panel, box * scale, RED)
            else:
                draw_box(panel, np.r_[box[:3], height] * scale, GREEN if height == box[3] else CYAN)
        titles.append(f"{cue}: {len(crowd.boxes)}")
        before = crowd.boxes

    for panel, title in zip(panels, titles, strict=True):
        draw_text(panel, title, 0, 0)
    gutters = (_GUTTER_PX, _GUTTER_PX), (_GUTTER_PX, _GUTTER_PX), (0, 0)
    framed = [np.pad(panel, gutters, constant_values=255) for panel in panels]
    return np.vstack([np.hstack(framed[:3]), np.hstack(framed[3:])])
