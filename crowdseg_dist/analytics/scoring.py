"""How well found people agree with labelled ones. Arrays in, figures out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from crowdseg_dist.analytics.feet import Feet
from crowdseg_dist.analytics.labels.boxes import NO_ID, Boxes, FrameLabels, People
from crowdseg_dist.analytics.stretches import Tracks, crossings
from crowdseg_dist.method.frames import Integers
from crowdseg_dist.regions import Line

MATCH_IOU = 0.5
STANDARD_LINES = (
    *(Line(start=(x, 0), end=(x, 1)) for x in (0.3, 0.5, 0.7)),
    *(Line(start=(0, y), end=(1, y)) for y in (0.5, 0.7)),
)


@dataclass(frozen=True)
class Scores:
    frames: int
    precision: float
    recall: float
    f1: float
    count_mae: float  # the mean absolute error of a frame's count
    count_bias: float  # the mean error: negative if too few are counted
    true_mean_count: float
    # These are None unless the labels have ids.
    idf1: float | None = None
    crossings_wrong: int | None = None  # summed over the lines and their two directions
    true_crossings: int | None = None


def score(
    found: Sequence[People],
    truth: Sequence[FrameLabels],
    width: int,
    height: int,
    lines: Sequence[Line] = STANDARD_LINES,
) -> Scores:
    """Compare the same frames of a video of that size, in order.

    Boxes match one to one where their intersection is half their union or more. A found box that
    matches only an ignored one is left out. Give no `lines` if the frames are far apart.
    """
    kept, hits = [], 0
    together: Counter[tuple[int, int]] = Counter()
    for people, true in zip(found, truth, strict=True):
        boxes = _inside(people.boxes, width, height)
        overlap = _iou(boxes, true.boxes)
        right = _matched(overlap)
        others = np.setdiff1d(np.arange(len(boxes)), right)
        excused = others[_matched(_iou(boxes[others], true.ignored))]
        counted = np.setdiff1d(np.arange(len(boxes)), excused)
        kept.append(People(boxes[counted], people.ids[counted]))
        hits += len(right)
        rows, columns = np.nonzero(overlap[counted] >= MATCH_IOU)
        together.update(zip(kept[-1].ids[rows].tolist(), true.ids[columns].tolist(), strict=True))

    counts, true_counts = (np.array([len(each.ids) for each in side]) for side in (kept, truth))
    total = max(int(counts.sum() + true_counts.sum()), 1)
    idf1 = wrong = truly = None
    if true_counts.any() and all((true.ids != NO_ID).all() for true in truth):
        idf1 = 2 * _same_person(together) / total
        if lines:
            crossed, true_crossed = (
                count_crossings(side, width, height, lines) for side in (kept, truth)
            )
            wrong, truly = int(np.abs(crossed - true_crossed).sum()), int(true_crossed.sum())
    return Scores(
        frames=len(truth),
        precision=hits / max(int(counts.sum()), 1),
        recall=hits / max(int(true_counts.sum()), 1),
        f1=2 * hits / total,
        count_mae=float(np.abs(counts - true_counts).mean()),
        count_bias=float((counts - true_counts).mean()),
        true_mean_count=float(true_counts.mean()),
        idf1=idf1,
        crossings_wrong=wrong,
        true_crossings=truly,
    )


def _corners(boxes: Boxes) -> Boxes:
    return np.concatenate([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], axis=1, dtype=np.float64)


def _inside(boxes: Boxes, width: int, height: int) -> Boxes:
    corners = _corners(boxes).clip(0, (width, height) * 2)
    return np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], axis=1)


def _iou(first: Boxes, second: Boxes) -> NDArray[np.floating]:
    a, b = _corners(first)[:, None], _corners(second)[None]
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(sides, 0).prod(axis=2)
    union = first[:, 2:].prod(axis=1)[:, None] + second[:, 2:].prod(axis=1) - shared
    return np.asarray(shared / (union + 1e-9))


def _matched(overlap: NDArray[np.floating]) -> Integers:
    """The rows of a largest one-to-one match; of several, the one that overlaps most."""
    worth = np.where(overlap >= MATCH_IOU, 1000 + overlap, 0)
    rows, columns = linear_sum_assignment(worth, maximize=True)
    return np.asarray(rows[worth[rows, columns] > 0], np.int64)


def _same_person(together: Counter[tuple[int, int]]) -> int:
    """The matches that remain when each track may stand for one person only."""
    pairs = [(*pair, frames) for pair, frames in together.items() if pair[0] != NO_ID]
    tracks, people, frames = np.array(pairs, np.int64).reshape(-1, 3).T
    rows, columns = (np.unique(ids, return_inverse=True)[1] for ids in (tracks, people))
    table = np.zeros((rows.max(initial=0) + 1, columns.max(initial=0) + 1))
    table[rows, columns] = frames
    return int(table[linear_sum_assignment(table, maximize=True)].sum())


def count_crossings(
    frames: Sequence[People], width: int, height: int, lines: Iterable[Line]
) -> Integers:
    """Lines x 2: the crossings of each line outwards, then inwards."""
    left, top, across, down = np.concatenate([each.boxes for each in frames], dtype=np.float32).T
    order = np.arange(len(frames))
    feet = Feet(
        row=np.repeat(order, [len(each.ids) for each in frames]),
        track=np.concatenate([each.ids for each in frames]),
        x=(left + across / 2) / width,
        y=(top + down) / height,
        height=down / height,
        aspect=np.full(len(left), width / height, np.float32),
    )
    tracks = Tracks(feet, order, order + 1)
    counts = []
    for line in lines:
        stretches = tracks.about_line(line)
        stretches["frames"] += 1  # `counts` forgives a one-frame flicker, but a score must not
        counts.append(np.bincount(crossings(stretches, line).inward, minlength=2))
    return np.array(counts)
