"""Adapting the built-in network to one camera."""

from collections.abc import Sequence

import cv2
import numpy as np

from crowdseg_dist.method.cells import Layer
from crowdseg_dist.method.learning import Lesson, learn
from crowdseg_dist.method.network import Weights
from crowdseg_dist.method.views import Planes, resized
from crowdseg_dist.synthetic.crowds import COLUMNS, ROWS, random_cast, random_lesson
from crowdseg_dist.synthetic.paint import pick

STEPS = 400
RATE = 0.002
REAL, RENDERED = 5, 3  # lessons in a batch; the rendered ones keep it from forgetting


def tune(weights: Weights, frames: Sequence[Lesson], effort: float) -> Weights:
    """Learn from whole frames with boxes, and from figures rendered on their backgrounds."""
    rng = np.random.default_rng(0)
    steps = int(effort * min(STEPS, 4 * sum(len(frame.boxes) for frame in frames)))
    cast = random_cast(rng, steps // 2 + 1)

    def real() -> Lesson:
        return _crop(rng, pick(rng, frames))

    def rendered() -> Lesson:
        scenery = real().layer.background.to_bgr().astype(np.float32)
        return random_lesson(rng, cast, scenery if rng.random() < 0.7 else None)

    pool = [rendered() for _ in range(steps + 1)]

    def next_batch() -> list[Lesson]:
        lessons = [real() for _ in range(REAL)]
        lessons += [pool[index] for index in rng.integers(len(pool), size=RENDERED)]
        return [lesson.mirrored() if rng.random() < 0.5 else lesson for lesson in lessons]

    return learn(weights, next_batch, steps, RATE)


def _crop(rng: np.random.Generator, frame: Lesson) -> Lesson:
    """A part of a frame at a random scale, most often round someone."""
    rows, columns = frame.layer.before.shape
    centre, height = rng.random(2) * (columns, rows), 50 * 2 ** rng.random()
    if len(frame.boxes):
        box = frame.boxes[rng.integers(len(frame.boxes))]
        height = float(box[3])
        if rng.random() < 0.85:
            centre = box[:2] + box[2:] / 2 + rng.uniform(-0.8, 0.8, 2) * (1.5 * height, height / 2)
    scale = np.exp(rng.uniform(np.log(33), np.log(78))) / height
    wanted = np.array([COLUMNS * rng.uniform(0.9, 1.1), ROWS]) / scale
    sides = np.minimum(wanted // 2 * 2, (columns, rows)).clip(2).astype(int)
    left, top = ((centre - sides / 2).clip(0, (columns, rows) - sides) // 2 * 2).astype(int)
    out_columns, out_rows = ((sides / wanted * (COLUMNS, ROWS) / 8).round().clip(2) * 8).astype(int)
    window = np.s_[top : top + sides[1], left : left + sides[0]]
    half = np.s_[top // 2 : (top + sides[1]) // 2, left // 2 : (left + sides[0]) // 2]
    tone = (255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.15))).astype(np.uint8)
    turn = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else 0.0
    hue = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    tint = np.column_stack([hue, 128 - 128 * hue.sum(axis=1)])

    def cut_luma(luma: np.ndarray) -> np.ndarray:
        return cv2.LUT(resized(luma[window], out_rows, out_columns), tone)

    def cut(planes: Planes) -> Planes:
        chroma = resized(planes.chroma[half], out_rows // 2, out_columns // 2)
        return Planes(cut_luma(planes.luma), np.asarray(cv2.transform(chroma, tint)))

    layer = frame.layer
    boxes = (frame.boxes - (left, top, 0, 0)) * np.tile((out_columns, out_rows) / sides, 2)
    inside = (boxes[:, :2] + boxes[:, 2:]).clip(0, (out_columns, out_rows))
    inside -= boxes[:, :2].clip(0, (out_columns, out_rows))
    shown = inside.prod(axis=1) / boxes[:, 2:].prod(axis=1)
    return Lesson(
        Layer(cut(layer.image), cut(layer.background), cut_luma(layer.before)),
        boxes[shown > 0].astype(np.float32),
        (frame.unsure | (shown < 0.35))[shown > 0],
    )
