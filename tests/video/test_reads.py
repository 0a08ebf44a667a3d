"""How many bytes and requests decoding takes."""

import pickle
import tracemalloc

import pytest

from crowdseg_dist.method.frames import SECOND_US, Span
from tests.support.videos import cut_video, repeat_video, timeline_of, write_numbered


@pytest.fixture(scope="module")
def seed_video(tmp_path_factory):
    """Twenty seconds at 5 fps, with a keyframe every four."""
    return write_numbered(tmp_path_factory.mktemp("seed") / "a.mp4", 100, 5, gop=20, noise=20)


def count_frames(timeline, span):
    return sum(frame.time_us in span for frame in timeline.within(span).read(span))


@pytest.mark.parametrize(
    ("name", "options", "passes"),
    [("a.mp4", {}, 1.15), ("a.mp4", {"movflags": "faststart"}, 1.15), ("a.ts", {}, 2.5)],
)
def test_a_long_video_is_not_read_over_and_over(seed_video, tmp_path, name, options, passes):
    path = repeat_video(seed_video, tmp_path / name, 45, **options)
    timeline = timeline_of(path)
    keys = timeline.keyframe_times(timeline.span)[::5]
    assert len(list(timeline.keyframes(keys))) == 45
    clips = [Span(start * SECOND_US, (start + 300) * SECOND_US) for start in (0, 300, 600)]
    assert sum(count_frames(timeline, clip) for clip in clips) == 4500
    assert sum(timeline.store.reads) < passes * path.stat().st_size
    assert len(pickle.dumps(timeline.pieces)) < 4 * 4500


@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_a_small_file_takes_one_request_to_probe_and_one_to_decode(seed_video, tmp_path, suffix):
    timeline = timeline_of(cut_video(seed_video, tmp_path, 4, suffix))
    assert len(timeline.store.reads) == 5
    assert count_frames(timeline, timeline.span) == 100
    assert len(timeline.store.reads) == 10


def test_memory_does_not_grow_with_the_bytes_read(seed_video, tmp_path, monkeypatch):
    monkeypatch.setattr("crowdseg_dist.video.packets.BLOCK_BYTES", 100_000)
    path = repeat_video(seed_video, tmp_path / "a.mp4", 30)
    timeline = timeline_of(path)
    count_frames(timeline, Span(0, 1))  # imports
    tracemalloc.start()
    try:
        assert count_frames(timeline, timeline.span) == 3000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1_500_000 < path.stat().st_size / 2
