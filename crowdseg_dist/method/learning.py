"""Teaching the network from pictures with boxes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from crowdseg_dist.method.cells import CELL_PX, Cells, Layer, changed_cells, exposure, gather_cells
from crowdseg_dist.method.compiled import kernel
from crowdseg_dist.method.frames import Floats
from crowdseg_dist.method.network import OUTPUTS, Weights, answers, backward, forward
from crowdseg_dist.method.views import Planes

# The network finds people of these heights, and is taught that those far outside are not its job.
TAUGHT_PX = (28.0, 90.0)
UNSURE_PX = (21.0, 115.0)
UNIT_PX = (20.0, 52.0)  # the width and height that the network's sizes are relative to
OFFSET_UNIT_PX = 10.0
_CHEST = 0.3  # of a body's height, from the top: the part that a crowd hides last
_BOX_WEIGHTS = np.array([0, 1.0, 0.5, 0.6, 1.5, 0], np.float32)
_MISS_WEIGHTS = np.array([2.5, 2.5, 0.7, 1.2], np.float32)


@dataclass(frozen=True)
class Lesson:
    layer: Layer
    boxes: Floats  # left, top, width, height
    unsure: NDArray[np.bool_]  # boxes that count neither for nor against
    askew: bool = False  # whether its people are seen from overhead or lie across the picture

    def mirrored(self) -> "Lesson":
        def flip(planes: Planes) -> Planes:
            return Planes(planes.luma[:, ::-1], planes.chroma[:, ::-1])

        layer, boxes = self.layer, self.boxes.copy()
        boxes[:, 0] = layer.before.shape[1] - boxes[:, 0] - boxes[:, 2]
        flipped = Layer(flip(layer.image), flip(layer.background), layer.before[:, ::-1])
        return Lesson(flipped, boxes, self.unsure, self.askew)


def output_points(cells: Cells) -> Floats:
    """Where each of the network's outputs lies in its layer: x and y in pixels."""
    quarters = np.array([[1, 1], [3, 1], [1, 3], [3, 3]], np.float32) * (CELL_PX / 4)
    corners = cells.places[:, None, :0:-1].astype(np.float32) * CELL_PX
    return (corners + quarters).reshape(-1, 2)


def learn(
    weights: Weights, next_batch: Callable[[], Sequence[Lesson]], steps: int, rate: float
) -> Weights:
    """Descend with orthogonalised momentum (Muon), which needs far fewer steps than Adam here."""
    weights = tuple(matrix.copy() for matrix in weights)
    momenta = [np.zeros_like(matrix) for matrix in weights]
    squares = [np.zeros_like(matrix) for matrix in weights]
    for step in range(steps):
        pace = rate * min((step + 1) / (0.03 * steps + 1), 1.0, 1.5 * (1 - step / steps))
        gradients = loss_gradients(weights, next_batch())
        for matrix, gradient, momentum, square in zip(
            weights, gradients, momenta, squares, strict=True
        ):
            momentum += 0.08 * (gradient - momentum)
            square += max(0.02, 1 / (step + 1)) * (gradient**2 - square)
            change = 0.2 * momentum / (np.sqrt(square) + 1e-9)
            if matrix is not weights[-1]:
                change[:-1] = _orthogonalised(0.92 * momentum[:-1] + 0.08 * gradient[:-1])
            matrix -= pace * (change + 0.015 * matrix)
    return weights


def _orthogonalised(matrix: Floats) -> Floats:
    """Newton-Schulz steps that push every singular value towards one."""
    matrix = matrix / (np.linalg.norm(matrix) + np.float32(1e-12))
    for _ in range(5):
        gram = matrix.T @ matrix
        matrix = 3.4445 * matrix + matrix @ (2.0315 * gram @ gram - 4.775 * gram)
    return matrix


def loss_gradients(weights: Weights, lessons: Sequence[Lesson]) -> Weights:
    """Cross-entropy on the score, plus a smooth absolute error on the box where it is high."""
    layers = [lesson.layer for lesson in lessons]
    exposures = [exposure(layer.background.luma) for layer in layers]
    active = [
        changed_cells(layer, gain) for layer, (_, gain) in zip(layers, exposures, strict=True)
    ]
    cells = gather_cells(layers, active, exposures)
    points = output_points(cells)
    wanted, counted = np.zeros((len(points), OUTPUTS), np.float32), np.ones(len(points), np.float32)
    bounds = 4 * np.searchsorted(cells.places[:, 0], np.arange(len(lessons) + 1))
    for lesson, start, stop in zip(lessons, bounds[:-1], bounds[1:], strict=True):
        own, rows = slice(start, stop), len(lesson.layer.before)
        boxes = _upright_stand_ins(lesson.boxes) if lesson.askew else lesson.boxes
        _assign(points[own], boxes, lesson.unsure, rows, wanted[own], counted[own])
        if lesson.askew:
            wanted[own, 5], wanted[own, 0] = wanted[own, 0], 0

    values = forward(weights, cells)
    found = answers(values, cells).reshape(-1, OUTPUTS)
    error = ((found - wanted) * 12).clip(-1, 1) * wanted[:, :1] * _BOX_WEIGHTS
    # A box that misses its person should score low, or it would pass for a second one.
    miss = np.abs(found - wanted)[:, 1:5]
    miss[:, :2] *= OFFSET_UNIT_PX / (np.exp(wanted[:, 3:5]) * UNIT_PX)
    wanted[:, 0] *= (1.6 - miss @ _MISS_WEIGHTS).clip(0.2, 1)
    error[:, ::5] = (expit(found[:, ::5]) - wanted[:, ::5]) * counted[:, None]
    error /= wanted[:, 0].sum() + 30
    return backward(weights, cells, values, error.reshape(-1, 4, OUTPUTS))


def _upright_stand_ins(boxes: Floats) -> Floats:
    """Boxes of the usual size, with their chests at the middle of the given ones."""
    corners = boxes[:, :2] + boxes[:, 2:] / 2 - np.multiply(UNIT_PX, (0.5, _CHEST))
    return np.hstack([corners, np.tile(UNIT_PX, (len(boxes), 1))]).astype(np.float32)


@kernel
def _assign(
    points: Floats,
    boxes: Floats,
    unsure: NDArray[np.bool_],
    rows: int,
    wanted: Floats,
    counted: Floats,
) -> None:
    """Each output answers for the person whose chest is nearest, and more surely the nearer."""
    for person in range(len(boxes)):
        left, top, width, height = boxes[person]
        if not UNSURE_PX[0] <= height <= UNSURE_PX[1]:
            continue
        doubtful = unsure[person] or not TAUGHT_PX[0] <= height <= TAUGHT_PX[1]
        x, y = left + width / 2, min(max(top + _CHEST * height, 3), rows - 3)
        reach_x, reach_y = max(0.085 * height, 3.5), 0.16 * height
        for index in range(len(points)):
            dx, dy = x - points[index, 0], y - points[index, 1]
            distance = (dx / reach_x) ** 2 + (dy / reach_y) ** 2
            if distance > 3:
                continue
            nearness = min(1.0, 1.35 * np.exp(-distance))
            if doubtful:
                counted[index] = wanted[index, 0] > 0
            elif nearness > wanted[index, 0]:
                counted[index], wanted[index, 0] = 1, nearness
                wanted[index, 1] = dx / OFFSET_UNIT_PX
                wanted[index, 2] = (top + height / 2 - points[index, 1]) / OFFSET_UNIT_PX
                wanted[index, 3] = np.log(width / UNIT_PX[0])
                wanted[index, 4] = np.log(height / UNIT_PX[1])
