import os

import av
import numpy as np
import pytest

from crowdseg_dist.errors import BadVideoError
from crowdseg_dist.method.frames import Span
from crowdseg_dist.storage import ChangedError, MissingError, UnavailableError
from crowdseg_dist.video.containers import DECODER_OPTIONS
from crowdseg_dist.video.log import check_seams, join_logs
from crowdseg_dist.video.probing import probe
from crowdseg_dist.video.single import open_video
from tests.support.videos import (
    MeteredStore,
    drawn_number,
    repeat_video,
    timeline_of,
    write_dhav,
    write_numbered,
)
from tests.video.clips import assert_clips_match_the_whole, read, read_clips, with_context


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"<html>Access denied</html>", "not a video"),
        (bytes(5000), "not a video"),
        (np.random.default_rng(0).bytes(50_000), "not a video"),
        (b"ffconcat version 1.0\nfile real.mp4\n", "playlist"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.mp4\n#EXT-X-ENDLIST\n", "playlist"),
    ],
    ids=["empty", "text", "zeros", "noise", "concat", "hls"],
)
def test_what_is_no_video_is_refused_with_the_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.chdir(tmp_path)
    write_numbered(tmp_path / "real.mp4", 5)
    (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(BadVideoError, match=f"bad.mp4: .*{cause}"):
        open_video(tmp_path / "bad.mp4")


def test_sound_alone_is_refused(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        samples.sample_rate = 8000
        container.mux(stream.encode(samples) + stream.encode(None))
    with pytest.raises(BadVideoError, match="no video stream"):
        open_video(tmp_path / "a.mp4")


def test_unfinished_mp4_is_refused(tmp_path):
    path = write_numbered(tmp_path / "a.mp4")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(BadVideoError, match="cut short or never finished"):
        open_video(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.h264"])
def test_frames_past_the_limit_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr("crowdseg_dist.video.damage.MAX_FRAME_PIXELS", 20_000)
    monkeypatch.setitem(DECODER_OPTIONS, "max_pixels", "20000")
    with pytest.raises(BadVideoError, match="320x192, and the limit is 20,000 pixels"):
        open_video(write_numbered(tmp_path / name, 3, size=(320, 192)))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"movflags": "faststart"}),
        ("b.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("a.mkv", {}),
        ("a.ts", {}),
        ("a.avi", {}),
        ("a.flv", {}),
        ("a.dav", None),
    ],
)
def test_cut_short_video_is_reported_and_its_frames_kept(tmp_path, name, options):
    path = tmp_path / name
    write_dhav(path) if options is None else write_numbered(path, noise=30, **options)
    os.truncate(path, path.stat().st_size * 2 // 3 | 1)
    video = open_video(path)
    log = assert_clips_match_the_whole(video, 1_000_000)
    assert "cut short" in log.faults[name]
    assert 45 < len(log) < 80
    numbers = [drawn_number(frame.planes()[0]) for frame in video.read(video.span)]
    assert numbers[:45] == list(range(45))


def spoil(path, packets, keep=0):
    """Overwrite packets, but for their first bytes."""
    table = open_video(path).pieces[0].recording.index.table
    with path.open("r+b") as file:
        for packet in packets:
            file.seek(table.positions[packet] + keep)
            file.write(b"\xff" * (table.sizes[packet] - keep))
    return path


def test_numbers_skip_packets_that_give_no_frame_even_across_hours(tmp_path):
    path = write_numbered(tmp_path / "a.avi", 200, codec="mjpeg", pix_fmt="yuvj420p")
    video = open_video(spoil(path, [20, 21, 22, *range(70, 140)]))
    log = assert_clips_match_the_whole(video, 600_000)
    assert log.frame.tolist() == list(range(127))
    assert log.lost == {"a.avi": 73}
    assert "cannot be decoded" in log.faults["a.avi"]
    assert log.duration_us.max() == 160_000  # three frames are bridged, but 2.8 s are a gap

    early, late = (read(video, Span(s, s + 4_000_000))[1] for s in (0, 4_000_000))
    assert join_logs([late], join_logs([early]).lost).frame.tolist() == list(range(67, 127))


def test_a_damaged_opening_is_reported(tmp_path):
    video = open_video(spoil(write_numbered(tmp_path / "a.mp4", 36), [0]))
    _, log = read(video)
    assert (log.frame.tolist(), log.offset_us[0]) == (list(range(24)), 0)
    assert "cannot be decoded" in log.faults["a.mp4"]
    with pytest.raises(BadVideoError, match="no frame can be decoded"):
        open_video(spoil(write_numbered(tmp_path / "b.mp4", 36), range(36)))


def test_seams_catch_pictures_that_depend_on_where_decoding_began(tmp_path):
    path = write_numbered(tmp_path / "a.mp4", x264="bframes=0", noise=30)
    video = open_video(spoil(path, [36, 48], keep=300))  # the rest is patched from earlier frames
    assert not check_seams([log for *_, log in read_clips(video, 1_000_000)])
    frames, _ = read(video)
    clips = read_clips(video.sequential(video.span), 1_000_000)
    assert check_seams([log for *_, log in clips])
    assert all(seen == with_context(frames, span) for span, seen, _ in clips)


@pytest.fixture(scope="module", params=["a.mp4", "a.ts", "a.mkv"])
def large_video(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    short = write_numbered(folder / "short.mp4", 24, noise=50, x264="qp=4")
    return repeat_video(short, folder / request.param, 8)


@pytest.mark.parametrize("failure", [UnavailableError("503"), KeyboardInterrupt()])
def test_store_failure_is_never_taken_for_a_bad_video(large_video, monkeypatch, failure):
    monkeypatch.setattr("crowdseg_dist.video.fetching.BLOCK_BYTES", 400_000)
    monkeypatch.setattr("crowdseg_dist.video.packets.BLOCK_BYTES", 400_000)
    video = timeline_of(large_video)
    store, size = video.store, large_video.stat().st_size
    store.failure = failure
    assert size > 2**20  # or it would be fetched whole
    for store.bad_byte in (0, size - 100):
        with pytest.raises(type(failure)):
            probe(store, store.stat(large_video.name))
    for store.bad_byte in (size // 4, size // 2, size * 9 // 10):
        with pytest.raises(type(failure)):
            read(video, Span(2_000_000, 8_000_000))


def test_a_source_that_changes_or_goes_is_noticed(tmp_path):
    path = write_numbered(tmp_path / "a.mp4", 30)
    video = timeline_of(path)
    write_numbered(path, 31)
    with pytest.raises(ChangedError):
        read(video)
    with pytest.raises(ChangedError):
        list(video.keyframes([0]))
    path.unlink()
    with pytest.raises(MissingError):
        probe(MeteredStore(tmp_path), video.pieces[0].recording.entry)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_random_damage_gives_frames_or_a_cause(tmp_path, name):
    clean = write_numbered(tmp_path / name, 40).read_bytes()
    random = np.random.default_rng(1)
    outcomes = []
    for _ in range(25):
        data = np.frombuffer(clean, np.uint8).copy()
        data[random.integers(len(data), size=12)] = random.integers(256, size=12)
        (tmp_path / name).write_bytes(data)
        try:
            video = open_video(tmp_path / name)
        except BadVideoError:
            continue
        _, log = read(video)
        assert log.frame.tolist() == list(range(len(log)))
        assert (np.diff(log.time_us) > 0).all() and (log.duration_us > 0).all()
        outcomes.append(len(log))
    assert np.median(outcomes) > 30
