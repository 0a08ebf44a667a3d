"""The people in one frame, by the network, with the paper's size and overlap rules."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import expit, logit

from crowdseg_dist.method.cells import Layer, changed_cells, exposure, gather_cells
from crowdseg_dist.method.compiled import kernel
from crowdseg_dist.method.frames import Floats, Pixels
from crowdseg_dist.method.learning import OFFSET_UNIT_PX, UNIT_PX, output_points
from crowdseg_dist.method.network import OUTPUTS, Weights, answers, forward
from crowdseg_dist.method.pyramid import Level
from crowdseg_dist.method.size import PersonSize
from crowdseg_dist.method.views import resized

LEAST_SCORE = 0.18  # weak boxes are kept for the tracker, which may confirm them
SAME_PERSON_IOU = 0.4
SURE_IOU = 0.26  # added for a box with a full score, as people in a crowd do overlap that much
USUAL_ASPECT = 0.36  # width over height
USUAL_SPREADS, ODDNESS_COST = 2.0, 0.2
FULL_SUPPORT = 5.0  # the summed scores of the quarters behind a box, below which it is doubted
EXPLAINED_COST = 0.55  # of the score of a box that lies wholly in better ones
PART_COST = 0.6  # the same again, for one inside a much taller box


@dataclass(frozen=True)
class Found:
    boxes: Floats  # left, top, width, height; they may reach beyond the picture
    scores: Floats
    upright_votes: int = 0  # quarters of a cell that saw someone standing
    askew_votes: int = 0  # and someone from overhead, or lying across the picture


NOBODY = Found(np.zeros((0, 4), np.float32), np.zeros(0, np.float32))


class Detector:
    """Finds people in pictures of one shape. It is quickest if that is the finest level's."""

    def __init__(
        self,
        weights: Weights,
        size: PersonSize,
        levels: list[Level],
        shape: tuple[int, int],
        allowed: Pixels | None,
    ) -> None:
        self.weights, self.size, self.levels = weights, size, levels
        self.shape, self.allowed = shape, allowed
        self._scales = np.array(
            [(shape[1] / level.columns, shape[0] / level.rows) * 2 for level in self.levels],
            np.float32,
        )
        self._heights = np.array([level.heights_px for level in self.levels])

    def layers(self, finest: Layer, gain: float) -> list[tuple[Layer, Pixels]]:
        """Each level of a picture with its active cells; none if nothing has changed."""
        layers: list[tuple[Layer, Pixels]] = []
        layer = finest
        for level in self.levels:
            if layer.before.shape != (level.rows, level.columns):
                layer = _shrunk(layer, level)
            active = changed_cells(layer, gain)
            if self.allowed is not None:
                active[resized(self.allowed, *active.shape) == 0] = 0
            if not layers and not cv2.countNonZero(active):
                break
            active[: level.band.start] = active[level.band.stop :] = 0
            layers.append((layer, active))
        return layers

    def __call__(self, picture: Layer) -> Found:
        return self.select(self.candidates(picture))

    def candidates(self, picture: Layer) -> Found:
        """Every box that a quarter of a cell proposes: several for each person."""
        light = exposure(picture.background.luma)
        layers = self.layers(picture, light[1])
        if not layers:
            return NOBODY
        pictures, active = zip(*layers, strict=True)
        cells = gather_cells(pictures, active, [light] * len(layers))
        outputs = answers(forward(self.weights, cells), cells).reshape(-1, OUTPUTS)
        upright, askew = np.count_nonzero(outputs[:, ::5] > 0, axis=0).tolist()
        likely = np.flatnonzero(outputs[:, 0] > logit(LEAST_SCORE))
        outputs, level = outputs[likely], cells.places[likely // 4, 0]

        sides = np.exp(outputs[:, 3:5].clip(-2, 2)) * UNIT_PX
        centres = output_points(cells)[likely] + outputs[:, 1:3] * OFFSET_UNIT_PX
        boxes = (np.hstack([centres - sides / 2, sides]) * self._scales[level]).astype(np.float32)
        low, high = self._heights[level].T
        kept = (low <= sides[:, 1]) & (sides[:, 1] <= high) & self._in_view(boxes)
        return Found(boxes[kept], expit(outputs[kept, 0]), upright, askew)

    def select(self, candidates: Found) -> Found:
        """One box for each person, scored down if its size is odd or others explain it."""
        if not len(candidates.boxes):
            return candidates
        surprise = self.size.surprise(candidates.boxes, self.shape[0])
        oddness = (np.abs(surprise) - USUAL_SPREADS).clip(0, 3)
        scores = (candidates.scores * np.exp(-ODDNESS_COST * oddness**2)).astype(np.float32)
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > LEAST_SCORE)]
        # Overlap must not depend on how generously this camera's labels were drawn.
        slimming = USUAL_ASPECT / self.size.aspect
        boxes, scores = _merge(_widened(candidates.boxes[order], slimming), scores[order])
        boxes, scores = _widened(boxes, 1 / slimming), _explain_away(boxes, scores)
        kept = scores > LEAST_SCORE
        return replace(candidates, boxes=boxes[kept], scores=scores[kept])

    def _in_view(self, boxes: Floats) -> np.ndarray | bool:
        if self.allowed is None:
            return True
        limit = np.array(self.allowed.shape[::-1]) - 1
        x, y = (boxes[:, :2] + boxes[:, 2:] / 2).astype(int).clip(0, limit).T
        return np.asarray(self.allowed[y, x] > 0)


def _widened(boxes: Floats, factor: float) -> Floats:
    widened = boxes.copy()
    widened[:, 2] *= factor
    widened[:, 0] -= (widened[:, 2] - boxes[:, 2]) / 2
    return widened


def _shrunk(layer: Layer, level: Level) -> Layer:
    shape = level.rows, level.columns
    return Layer(
        layer.image.resized(*shape), layer.background.resized(*shape), resized(layer.before, *shape)
    )


@kernel
def overlap(first: Floats, second: Floats) -> float:
    """Intersection over union."""
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    shared = max(width, 0) * max(height, 0)
    return float(shared / (first[2] * first[3] + second[2] * second[3] - shared))


@kernel
def _merge(boxes: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """One box for each person, from boxes in falling order of score: the mean of those alike."""
    merged, best = np.zeros_like(boxes), np.zeros_like(scores)
    taken = np.zeros(len(boxes), np.bool_)
    count = 0
    for leader in range(len(boxes)):
        if taken[leader]:
            continue
        total = support = 0.0
        for other in range(leader, len(boxes)):
            likeness = 0.0 if taken[other] else overlap(boxes[leader], boxes[other])
            if likeness > SAME_PERSON_IOU + SURE_IOU * scores[other] ** 2:
                taken[other] = True
                weight = (scores[other] * likeness) ** 2
                total, support = total + weight, support + scores[other]
                for side in range(4):
                    merged[count, side] += weight * boxes[other, side]
        for side in range(4):
            merged[count, side] /= total
        best[count] = scores[leader] * min(1.0, support / FULL_SUPPORT) ** 0.5
        count += 1
    return merged[:count], best[:count]


@kernel
def _explain_away(boxes: Floats, scores: Floats) -> Floats:
    """The paper's supporting points, as area: a box needs some that no better one claims."""
    left = scores.copy()
    for box in range(len(boxes)):
        x, y, width, height = boxes[box]
        claimed = np.zeros((8, 4))
        part = 0.0
        for other in range(len(boxes)):
            if scores[other] <= scores[box] or overlap(boxes[box], boxes[other]) == 0:
                continue
            other_x, other_y, other_width, other_height = boxes[other]
            inside = 0
            for down in range(8):
                for across in range(4):
                    if (
                        0 <= x + width * (across + 0.5) / 4 - other_x <= other_width
                        and 0 <= y + height * (down + 0.5) / 8 - other_y <= other_height
                    ):
                        claimed[down, across] = max(claimed[down, across], scores[other])
                        inside += 1
            if other_height > 1.5 * height:
                part = max(part, scores[other] * inside / 32)
        left[box] *= (1 - EXPLAINED_COST * claimed.mean() ** 2) * (1 - PART_COST * part**2)
    return left
