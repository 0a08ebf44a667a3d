"""From a sample of frames that a person counted to the true mean occupancy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Numbers = NDArray[np.float64]

CONFIDENCE = 0.95
# By the rule of three, n frames with no error leave room for an error rate of 3 / n. This is the
# sum of squared errors that gives an interval of that width.
_FEWEST_SQUARED_ERRORS = (3 / 1.96) ** 2


@dataclass(frozen=True)
class Estimate:
    frames: int
    counted_mean: float  # crowdseg's, over all the footage that was sampled from
    bias: float  # crowdseg's count less the person's
    mean_error: float  # absolute, in people for each frame
    corrected_mean: float
    low: float
    high: float


def priorities(duration_s: Numbers, random: np.random.Generator) -> Numbers:
    """Priority sampling: the frames with the highest are a sample by time, with none twice.

    Duffield, Lund and Thorup, 2007. It takes one pass, and frames of any durations.
    """
    return duration_s / (1 - random.random(len(duration_s)))


def chances(duration_s: Numbers, cutoff: float) -> Numbers:
    """Each frame's chance of being drawn, given the highest priority that was left out."""
    return duration_s / np.maximum(duration_s, cutoff)


def estimate(
    counted_mean: float, errors: Numbers, duration_s: Numbers, chance: Numbers
) -> Estimate:
    """The difference estimator. It needs few frames, since errors vary far less than counts."""
    frames = len(errors)
    weights = duration_s / chance
    weights /= weights.sum()
    bias = float(weights @ errors)
    unsampled = 1 - chance
    variance = frames / (frames - 1) * float(unsampled @ (weights * (errors - bias)) ** 2)
    # Errors are rare and lopsided, so a sample with few of them understates their spread too.
    # One more error of one person makes up for it, as in Agresti and Coull's interval.
    one_error = float(unsampled @ weights**2) / frames
    variance = max(variance + one_error, _FEWEST_SQUARED_ERRORS * one_error)
    margin = float(stdtrit(frames - 1, (1 + CONFIDENCE) / 2)) * variance**0.5
    corrected = counted_mean - bias
    return Estimate(
        frames=frames,
        counted_mean=counted_mean,
        bias=bias,
        mean_error=float(weights @ np.abs(errors)),
        corrected_mean=max(corrected, 0.0),
        low=max(corrected - margin, 0.0),
        high=max(corrected + margin, 0.0),
    )
