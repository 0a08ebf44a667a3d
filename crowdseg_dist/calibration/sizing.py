"""A person's size by position, from boxes."""

import numpy as np

from crowdseg_dist.method.frames import Floats
from crowdseg_dist.method.size import PersonSize

LEAST_SPREAD = 0.1  # people differ about this much, however few were seen
_TRIALS = 300
_EDGE = 0.005


def whole(boxes: Floats) -> np.ndarray:
    """Which boxes, in frame heights, are clear of the top and bottom edges."""
    return (boxes[:, 1] > _EDGE) & (boxes[:, 1] + boxes[:, 3] < 1 - _EDGE)


def fit_size(boxes: Floats) -> PersonSize:
    """The line that most boxes agree on. They are left, top, width and height in frame heights."""
    clear = whole(boxes)
    fitted = boxes[clear] if clear.sum() >= len(boxes) / 3 else boxes
    feet, heights = fitted[:, 1] + fitted[:, 3], fitted[:, 3]

    def misses(slope: np.ndarray, intercept: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(heights / np.maximum(slope * feet + intercept, 1e-3)))

    first, second = np.random.default_rng(0).integers(len(feet), size=(2, _TRIALS, 1))
    run = feet[first] - feet[second]
    slopes = ((heights[first] - heights[second]) * run / (run**2 + 1e-5)).clip(0, 4)
    intercepts = heights[first] - slopes * feet[first]
    best = np.minimum(misses(slopes, intercepts) ** 2, 0.04).sum(axis=1).argmin()
    slope, intercept = slopes[best, 0], intercepts[best, 0]
    for _ in range(5):
        weights = 1 / (1 + (misses(slope, intercept) / 0.15) ** 2) ** 2 / heights**2
        foot, height = (np.average(values, weights=weights) for values in (feet, heights))
        rise = np.average((feet - foot) * (heights - height), weights=weights)
        slope = max(rise / (np.average((feet - foot) ** 2, weights=weights) + 1e-6), 0)
        intercept = height - slope * foot

    miss = np.abs(misses(slope, intercept))
    spread = max(float(np.quantile(miss, 0.68)), LEAST_SPREAD)
    usual = heights[miss < 3 * spread]
    smallest = float(np.quantile(usual, 0.03))
    # Someone may always come nearer than anyone yet seen, and the coarse levels cost little.
    largest = max(float(np.quantile(boxes[:, 3], 0.99)), min(slope + intercept, 2 * usual.max()))
    aspect = float(np.median(fitted[:, 2] / heights))
    return PersonSize(
        float(slope), float(intercept), spread, aspect, smallest, max(float(largest), smallest)
    )
