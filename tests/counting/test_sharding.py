from dataclasses import astuple, replace

import numpy as np
import pytest

from crowdseg_dist.counting.blocks import blocks
from crowdseg_dist.method.frames import SECOND_US, Span
from crowdseg_dist.method.options import Options
from crowdseg_dist.synthetic.street import Street
from crowdseg_dist.video.single import open_video
from tests.support.scenes import HOUR, count, counts, film


@pytest.mark.parametrize(
    ("method", "fps", "keyframe_s"),
    [("extended", 7, 0.3), ("extended", 29.97, 4), ("extended", 100, 4), ("paper", 12, 4)],
)
def test_the_length_of_clips_does_not_show(tmp_path, method, fps, keyframe_s):
    street = Street(1, 6, fps)
    video = film(tmp_path / "video.mp4", street, keyframe_s=keyframe_s)
    whole = count(video, street.model(), Options(method))
    assert len(whole.boxes) > street.frame_count
    for clip_s in (1, 4):
        cut = count(video, street.model(), Options(method), clip_s)
        np.testing.assert_equal(astuple(cut), astuple(whole))


@pytest.mark.parametrize("pace", [1, 3])
def test_clips_do_not_show_when_frames_are_limited(tmp_path, pace):
    street = Street(1, 9, 25)
    film(tmp_path / "video.mp4", street)
    video, model = open_video(tmp_path / "video.mp4", fps=5), replace(street.model(), pace=pace)
    whole = count(video, model)
    assert len(whole.status) == 45 and counts(whole).min() > 0
    np.testing.assert_equal(astuple(count(video, model, clip_s=1)), astuple(whole))


class Covered:
    def __init__(self, stretches):
        self.stretches = stretches

    def coverage(self, span):
        return self.stretches


def test_blocks_share_the_footage_evenly_on_whole_seconds():
    rng = np.random.default_rng(0)
    for _ in range(200):
        edges = np.sort(rng.integers(HOUR.stop_us, size=2 * rng.integers(1, 6))).reshape(-1, 2)
        found = blocks(Covered([Span(*pair) for pair in edges.tolist()]), HOUR)
        cuts = np.array([(block.start_us, block.stop_us) for block in found])
        held = np.array([np.diff(edges.clip(*cut)).sum() for cut in cuts])
        assert not (cuts % SECOND_US).any() and (cuts[1:, 0] == cuts[:-1, 1]).all()
        assert held.sum() == np.diff(edges).sum()
        assert np.ptp(held) <= 2 * SECOND_US and held.max() <= 901 * SECOND_US
