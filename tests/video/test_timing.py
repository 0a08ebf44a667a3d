from fractions import Fraction

import numpy as np
import pytest

from crowdseg_dist.video.timing import MISSING, order_by_time, packet_stamps

MILLISECOND = Fraction(1, 1000)
STEADY = np.arange(100) * 40


def shifted(first, stop, by_ms):
    stamps = STEADY.copy()
    stamps[first:stop] += by_ms
    return stamps


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        (shifted(50, None, -2000), STEADY),
        (shifted(50, None, 5 * 3600_000), STEADY),
        (shifted(50, 52, 600_000), STEADY),
        (shifted(50, 51, -600_000), STEADY),
        (shifted(50, None, 60_000), shifted(50, None, 60_000)),
        (np.where(np.arange(100) % 9 == 4, STEADY, MISSING), STEADY),
        (np.full(100, MISSING), STEADY),
    ],
    ids=["restart", "leap", "stray", "stray-back", "outage", "sparse", "none"],
)
def test_stamps_are_mended_but_an_outage_stays(stamps, expected):
    mended = packet_stamps(stamps, stamps, 40, MILLISECOND, free_running=True)
    assert mended.tolist() == expected.tolist()


def test_equal_stamps_get_rising_times():
    ordinals, offsets = order_by_time(np.array([0, 80, 40, 40]), np.ones(4, bool), MILLISECOND)
    assert ordinals.tolist() == [0, 3, 1, 2]
    assert offsets.tolist() == [0, 40_000, 40_002, 80_000]
