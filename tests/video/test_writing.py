import numpy as np
import pytest

from crowdseg_dist.errors import CrowdsegError, UsageError
from crowdseg_dist.video.single import open_video
from crowdseg_dist.video.writing import write_video

ORANGE = np.full((51, 65, 3), (20, 120, 240), np.uint8)


def test_written_video_reads_back(tmp_path):
    assert write_video(tmp_path / "new" / "a.mp4", [ORANGE] * 30, 29.97) == 30
    video = open_video(tmp_path / "new" / "a.mp4")
    pictures = [frame.bgr() for frame in video.read(video.span)]
    assert len(pictures) == 30
    assert video.span.duration_s == pytest.approx(1.001, abs=1e-4)
    assert np.abs(pictures[-1].astype(int) - ORANGE[:50, :64]).max() < 6


def test_a_failure_leaves_no_file(tmp_path):
    def failing():
        yield from [ORANGE] * 60
        raise CrowdsegError("the source went away")

    with pytest.raises(CrowdsegError, match="went away"):
        write_video(tmp_path / "a.mp4", failing(), 10)
    with pytest.raises(CrowdsegError, match="no frames"):
        write_video(tmp_path / "a.mp4", [], 10)
    with pytest.raises(UsageError, match=r"must end in one of \.mp4"):
        write_video(tmp_path / "a.doc", [ORANGE], 10)
    assert not list(tmp_path.iterdir())
