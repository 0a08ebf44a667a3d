"""A container's timestamps, whatever their state, as one time for each packet."""

from fractions import Fraction
from itertools import pairwise

import numpy as np

from crowdseg_dist.method.frames import HOUR_US, SECOND_US, Integers
from crowdseg_dist.video.index import HIDDEN, longest_step_us

MISSING = np.iinfo(np.int64).min
_LONGEST_PERIOD_US = 60 * SECOND_US  # no frame stands for longer
REORDER_LIMIT = 16  # no codec holds more pictures back


def packet_stamps(
    pts: Integers, dts: Integers, nominal_step: int, tick_s: Fraction, *, free_running: bool
) -> Integers:
    """Timestamps in ticks with none missing and no restart.

    `free_running` containers carry an encoder's clock, so a shorter leap counts as a restart.
    """
    if (pts != MISSING).all():
        stamps = pts
    else:
        stamps = dts = _filled(dts, nominal_step)
    clock = dts if (dts != MISSING).all() else stamps
    step = _usual_step(np.sort(clock)) or nominal_step
    slack = int(1 / (2 * tick_s)) + (0 if clock is dts else REORDER_LIMIT * step)
    steps = np.diff(clock)
    longest_pause_us = HOUR_US if free_running else 7 * 24 * HOUR_US
    restarts = (steps < -slack) | (steps > float(longest_pause_us / (SECOND_US * tick_s)))
    # A few stray timestamps look like a gap and then a restart, or the other way round.
    leaps = np.flatnonzero(np.abs(steps) > 4 * slack + step)
    for out, back in pairwise(leaps):
        if back - out <= REORDER_LIMIT and abs(steps[out] + steps[back]) <= slack + 2 * step:
            restarts[[out, back]] = True

    runs = np.split(stamps.copy(), np.flatnonzero(restarts) + 1)
    for before, run in pairwise(runs):
        run += before.max() + step - run.min()
    return np.concatenate(runs)


def order_by_time(
    stamps: Integers, shown: np.typing.NDArray[np.bool_], tick_s: Fraction
) -> tuple[Integers, Integers]:
    """Each packet's ordinal, and each ordinal's offset in microseconds."""
    packets = np.flatnonzero(shown)
    packets = packets[np.argsort(stamps[packets], kind="stable")]
    counting = np.arange(len(packets))
    ordinals = np.full(len(stamps), HIDDEN, np.int64)
    ordinals[packets] = counting
    ticks = stamps[packets] - stamps[packets[0]]
    offsets = np.rint(ticks * float(tick_s * SECOND_US)).astype(np.int64)
    # Equal timestamps move apart by 2 us, which stays distinct at double speed.
    return ordinals, np.maximum.accumulate(offsets - 2 * counting) + 2 * counting


def usual_period_us(offsets_us: Integers) -> int | None:
    """The mean of the steps near the median, which undoes a coarse clock's rounding."""
    steps = np.diff(offsets_us)
    steps = steps[steps > 2]
    if not len(steps):
        return None
    median = np.quantile(steps, 0.5, method="lower")
    return min(round(float(steps[np.abs(steps - median) <= 1000].mean())), _LONGEST_PERIOD_US)


def stretches(offsets_us: Integers, period_us: int) -> tuple[tuple[int, int], ...]:
    gaps = np.flatnonzero(np.diff(offsets_us) > longest_step_us(period_us)) + 1
    return tuple((int(run[0]), int(run[-1])) for run in np.split(offsets_us, gaps))


def _usual_step(stamps: Integers, apart: Integers | int = 1) -> int:
    steps = np.diff(stamps) / apart
    return round(float(np.median(steps[steps > 0]))) if (steps > 0).any() else 0


def _filled(stamps: Integers, nominal_step: int) -> Integers:
    """Count on from the last known timestamp, or back from the first."""
    packets = np.arange(len(stamps))
    known = np.flatnonzero(stamps != MISSING)
    if not len(known):
        return packets * nominal_step
    step = _usual_step(stamps[known], np.diff(known)) or nominal_step
    drift = stamps[known] - known * step
    if (
        2 < len(known) < len(stamps) // 2
    ):  # a sparse timestamp may land on the packet beside its own
        drift[1:-1] = np.sort([drift[:-2], drift[1:-1], drift[2:]], axis=0)[1]
    return drift[np.maximum(np.searchsorted(known, packets, "right") - 1, 0)] + packets * step
