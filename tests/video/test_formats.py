import json
import os
from pathlib import Path

import av
import numpy as np
import pytest

from crowdseg_dist.errors import BadVideoError
from crowdseg_dist.method.frames import Span
from crowdseg_dist.video.single import numbered_frames, open_video
from tests.support.videos import drawn_number, numbered_picture, write_dhav, write_numbered
from tests.video.clips import assert_clips_match_the_whole, read

CONTAINERS = Path(os.environ.get("CROWDSEG_DATASETS", "/nowhere/datasets")).parent / "containers"
LISTED = CONTAINERS / "frames.json"
FRAME_COUNTS = json.loads(LISTED.read_text()) if LISTED.exists() else {}

FORMATS = {
    "plain.mp4": {},
    "sound.mp4": {"audio": True},
    "fragments.mp4": {"movflags": "frag_keyframe+delay_moov", "audio": True},
    "indexed-fragments.mp4": {"movflags": "dash+global_sidx+frag_keyframe"},
    "open-groups.mp4": {"x264": "open-gop=1"},
    "refresh.mp4": {"x264": "intra-refresh=1:bframes=0"},
    "hevc.mp4": {"codec": "libx265"},
    "vp9.mp4": {"codec": "libvpx-vp9"},
    "mpeg4.mp4": {"codec": "mpeg4"},
    "mpeg2.mov": {"codec": "mpeg2video"},
    "ten-bit.mp4": {"pix_fmt": "yuv420p10le"},
    "program-stream.mp4": {"format": "vob", "noise": 40},
    "sound.mkv": {"audio": True},
    "live.mkv": {"live": "1"},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "sound.ts": {"audio": True},
    "blu-ray.m2ts": {},
    "wrapping.ts": {"output_ts_offset": str(2**33 // 90_000 - 1)},
    "reordered.avi": {},
    "motion-jpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj422p"},
    "flash.flv": {},
    "windows.asf": {"codec": "mpeg4"},
    "raw.h264": {"x264": "open-gop=1"},
    "raw.hevc": {"codec": "libx265"},
    "raw.m2v": {"codec": "mpeg2video"},
}


def numbers_in(video):
    return [drawn_number(frame.planes()[0]) for frame in video.read(video.span)]


@pytest.mark.parametrize("name", [*FORMATS, "dahua.dav"])
def test_every_format_gives_each_frame_at_its_time_in_any_clip(tmp_path, name):
    if name in FORMATS:
        video = open_video(write_numbered(tmp_path / name, 60, 20, **FORMATS[name]))
    else:
        video = open_video(write_dhav(tmp_path / name, 60, 20))
    log = assert_clips_match_the_whole(video, 700_000)
    assert numbers_in(video) == log.frame.tolist() == list(range(60))
    np.testing.assert_allclose(log.offset_us, np.arange(60) * 50_000, atol=1000)
    assert not log.faults
    assert video.coverage() == [Span(0, 3_000_000)]
    picked = video.frames_at(log.time_us[picks := [0, 12, 13, 17, 31, 33, 59]])
    assert [drawn_number(frame.planes()[0]) for frame in picked] == picks
    assert len(list(video.keyframes(video.keyframe_times(video.span)))) >= 4


@pytest.mark.parametrize("name", FRAME_COUNTS)
def test_collected_containers_decode_as_in_sequence(name):
    if not FRAME_COUNTS[name]:
        with pytest.raises(BadVideoError, match="cut short or never finished"):
            open_video(CONTAINERS / name)
        return
    expected = []
    with av.open(CONTAINERS / name) as container:
        container.streams.video[0].thread_count = 1
        for packet in container.demux(video=0):
            if packet.is_corrupt and name.endswith(".mp4"):
                continue
            expected += [drawn_number(f.to_ndarray(format="gray")) for f in packet.decode()]
    video = open_video(CONTAINERS / name)
    log = assert_clips_match_the_whole(video, 2_000_000)
    assert_clips_match_the_whole(video, 740_000)
    assert log.frame.tolist() == list(range(FRAME_COUNTS[name]))
    assert bool(log.faults) == name.startswith("trunc")
    turns = -video.pieces[0].recording.index.quarter_turns
    lumas = (np.rot90(frame.planes()[0], turns) for frame in video.read(video.span))
    assert [drawn_number(luma) for luma in lumas] == expected


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotated_video_stands_upright(tmp_path, degrees):
    video = open_video(write_numbered(tmp_path / "a.mp4", 3, rotation=degrees))
    frame = next(iter(video.read(video.span)))
    upright = np.rot90(numbered_picture(0), degrees // 90)
    assert (frame.height, frame.width) == upright.shape == frame.planes()[0].shape
    assert np.abs(frame.bgr()[..., 1].astype(int) - upright).mean() < 5


def test_frame_size_may_change(tmp_path):
    small = write_numbered(tmp_path / "a.ts", 30).read_bytes()
    large = write_numbered(tmp_path / "b.ts", 30, first=30, size=(320, 192)).read_bytes()
    (tmp_path / "both.ts").write_bytes(small + large)
    video = open_video(tmp_path / "both.ts")
    log = assert_clips_match_the_whole(video, 500_000)
    assert log.width.tolist() == [160] * 30 + [320] * 30
    assert log.offset_us.tolist() == list(range(0, 2_400_000, 40_000))  # the clock restarted too
    assert numbers_in(video) == list(range(60))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_times_follow_timestamps_not_the_stated_rate(tmp_path, suffix):
    ticks = np.cumsum([0] + [5, 5, 2, 9] * 10).tolist()
    video = open_video(write_numbered(tmp_path / f"a{suffix}", fps=25, ticks=ticks))
    log = assert_clips_match_the_whole(video, 1_000_000)
    assert log.offset_us.tolist() == [40_000 * tick for tick in ticks]
    assert log.duration_us[:-1].tolist() == np.diff(log.offset_us).tolist()


def test_mp4_whose_timestamps_ignore_reordering_keeps_its_frames_in_order(tmp_path):
    raw = write_numbered(tmp_path / "a.h264", 60)
    with av.open(raw) as source, av.open(tmp_path / "a.mp4", "w") as output:
        copy = output.add_stream_from_template(source.streams[0])
        for number, packet in enumerate(p for p in source.demux() if p.size):
            packet.pts = packet.dts = number * packet.duration
            packet.stream = copy
            output.mux(packet)
    video = open_video(tmp_path / "a.mp4")
    log = assert_clips_match_the_whole(video, 500_000)
    assert numbers_in(video) == list(range(60))
    assert log.offset_us.tolist() == list(range(0, 2_400_000, 40_000))


def test_planes_are_the_decoders_own_memory(tmp_path):
    video = open_video(write_numbered(tmp_path / "a.mp4", 3))
    frame = next(iter(video.read(video.span)))
    assert [plane.shape for plane in frame.planes()] == [(96, 160), (48, 80), (48, 80)]
    assert all(map(np.shares_memory, frame.planes(), frame.planes()))


def test_frames_by_number_ignore_fps_and_stop_at_the_end(tmp_path):
    video = open_video(write_numbered(tmp_path / "a.mp4", 40), fps=5)
    found = numbered_frames(video, [33, 2, 400])
    assert [(n, drawn_number(frame.planes()[0])) for n, frame in found] == [(2, 2), (33, 33)]
    assert len(read(video)[0]) == 8
