"""Frames to sums for each bin that they touch."""

import numpy as np
from numpy.typing import NDArray

from crowdseg_dist.method.frames import HOUR_US, SECOND_US, Integers

ROUNDING_US = 1000  # a frame that overhangs an edge by less only does so by its clock's rounding


class Pieces:
    """A batch of frames in time order, with each frame cut wherever it straddles a bin's edge.

    Nothing is cut at or past the hour's end, so that a bin never depends on an earlier file.
    """

    def __init__(
        self, start_us: Integers, stop_us: Integers, edges_us: Integers, hour: int
    ) -> None:
        low, high = np.searchsorted(
            edges_us, [start_us[0] + 1, min(stop_us[-1], (hour + 1) * HOUR_US)]
        )
        cuts = edges_us[low:high]
        after = np.searchsorted(start_us, cuts)
        straddles = stop_us[after - 1] > cuts + ROUNDING_US
        cuts, after = cuts[straddles], after[straddles]
        rows = np.insert(np.arange(len(start_us)), after, after - 1)
        start_us, stop_us = np.insert(start_us, after, cuts), stop_us[rows]
        stop_us[after - 1 + np.arange(len(cuts))] = cuts

        near = slice(max(low - 1, 0), high + 1)
        firsts = np.searchsorted(start_us, edges_us[near])
        is_used = firsts[:-1] < firsts[1:]
        within = slice(firsts[0], firsts[-1])
        self.bins: Integers = np.flatnonzero(is_used) + near.start
        self.rows: Integers = rows[within]
        self._seconds = (stop_us[within] - start_us[within]) / SECOND_US
        self._firsts = firsts[:-1][is_used] - firsts[0]

    def integral(self, values: NDArray[np.integer] | NDArray[np.bool_]) -> NDArray[np.float64]:
        """For each of `bins`, the sum over its frames of the value times the seconds."""
        return np.add.reduceat(values[self.rows] * self._seconds, self._firsts)

    def peak(self, values: NDArray[np.integer]) -> tuple[Integers, Integers]:
        """For each of `bins`, the largest value, and the first frame that has it."""
        frames = len(values)
        ranked = values[self.rows].astype(np.int64) * frames + (frames - 1 - self.rows)
        largest, rest = np.divmod(np.maximum.reduceat(ranked, self._firsts), frames)
        return largest, frames - 1 - rest
