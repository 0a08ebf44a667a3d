import pickle
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from crowdseg_dist.method.frames import SECOND_US, Span
from crowdseg_dist.video.timeline import Timeline
from tests.support.videos import cut_video, drawn_number, timeline_of, write_numbered
from tests.video.clips import assert_clips_match_the_whole, read

NOON_US = 1_773_489_600 * SECOND_US


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Recordings a to d of 6 s at 10 fps, numbered on from each other, and some odd ones."""
    folder = tmp_path_factory.mktemp("library")
    paths = [
        write_numbered(folder / f"{name}.mp4", 60, 10, first=60 * place)
        for place, name in enumerate("abcd")
    ]
    paths += [
        write_numbered(folder / "paused.mp4", fps=10, ticks=[*range(20), *range(80, 100)]),
        write_numbered(folder / "uneven.mkv", ticks=np.cumsum([1, 2, 30, 1, 7] * 6).tolist()),
        write_numbered(folder / "slow.ts", 12, 2, gop=4),
        write_numbered(folder / "brief.mp4", 8, Fraction(30000, 1001)),
        write_numbered(folder / "still.mp4", 1),
    ]
    found = [timeline_of(path) for path in paths]
    return found[0].store, {
        p.stem: t.pieces[0].recording for p, t in zip(paths, found, strict=True)
    }


def arrange(library, fps=None, **starts_s):
    store, recordings = library
    placed = [
        replace(recordings[name], start_us=round(start_s * SECOND_US))
        for name, start_s in starts_s.items()
    ]
    return Timeline(store, placed, fps)


def numbers(timeline, span=None):
    return [drawn_number(frame.planes()[0]) for frame in timeline.read(span or timeline.span)]


def keys(recordings):
    return [recording.entry.key for recording in recordings]


def test_context_runs_across_adjoining_files_and_stops_at_a_gap(library):
    timeline = arrange(library, a=0, b=6, c=15)
    assert timeline.coverage() == [Span(0, 12_000_000), Span(15_000_000, 21_000_000)]
    assert numbers(timeline, Span(6_000_000, 12_000_000)) == list(range(45, 120))
    assert numbers(timeline, Span(13_000_000, 16_000_000)) == list(range(120, 145))
    frames, log = read(timeline)
    assert [frame.time_us for frame in frames if frame.after_gap] == [0, 15_000_000]
    assert set(log.duration_us) == {100_000}


@pytest.mark.parametrize("start_s", [4, 5, 5.9, 6, 7, 8])
def test_files_within_two_seconds_of_adjoining_lose_no_frame(library, start_s):
    timeline = arrange(library, a=0, b=start_s, c=start_s + 6)
    frames, log = read(timeline)
    assert numbers(timeline) == list(range(180))
    assert log.frame.tolist() == list(range(60)) * 3
    assert log.offset_us.tolist() == list(range(0, 6_000_000, 100_000)) * 3
    assert (np.diff(log.time_us) > 0).all()
    assert sum(frame.after_gap for frame in frames) == len(timeline.coverage()) == 1
    assert log.duration_us.sum() == timeline.span.stop_us == round((start_s + 12) * SECOND_US)


def test_in_a_larger_overlap_the_earlier_start_wins_then_the_key(library):
    timeline = arrange(library, b=0, a=3)
    _, log = read(timeline)
    assert numbers(timeline) == [*range(60, 120), *range(30, 60)]
    assert log.frame.tolist() == [*range(60), *range(30, 60)]
    assert log.time_us.tolist() == list(range(0, 9_000_000, 100_000))
    assert numbers(arrange(library, c=0, b=0)) == list(range(60, 120))


@pytest.mark.parametrize("name", ["a", "brief"])
def test_a_second_upload_counts_once(library, name):
    store, recordings = library
    first = recordings[name]
    late_us = SECOND_US if name == "a" else 0
    second = replace(first, entry=first.entry._replace(key="z.mp4"), start_us=late_us)
    assert keys(piece.recording for piece in Timeline(store, [second, first]).pieces) == [
        first.entry.key
    ]


def test_a_backup_stream_is_used_only_where_there_is_no_other(library):
    store, recordings = library
    main = replace(recordings["a"], start_us=4 * SECOND_US)
    early = replace(recordings["b"], start_us=0, backup=True)
    beside = replace(recordings["c"], start_us=5 * SECOND_US, backup=True)
    alone = replace(recordings["d"], start_us=20 * SECOND_US, backup=True)
    timeline = Timeline(store, [early, beside, alone, main])
    assert numbers(timeline) == [*range(60, 100), *range(60), *range(180, 240)]
    assert timeline.coverage() == [Span(0, 10_000_000), Span(20_000_000, 26_000_000)]


def test_a_pause_inside_a_file_is_a_gap_that_another_file_may_fill(library):
    _, log = read(paused := arrange(library, paused=0))
    assert paused.coverage() == [Span(0, 2_000_000), Span(8_000_000, 10_000_000)]
    assert set(log.duration_us) == {100_000}
    assert arrange(library, paused=0, a=2).coverage() == [Span(0, 10_000_000)]


def test_a_files_times_depend_on_its_neighbour_alone(library):
    last = Span(16_000_000, 30_000_000)
    chain = read(arrange(library, a=0, b=5, c=10, d=15), last, context=0)[0]
    assert chain == read(arrange(library, c=10, d=15), last, context=0)[0]
    assert chain[-1].time_us == 20_900_000


def test_sources_name_a_neighbour_only_if_it_gives_context(library):
    timeline = arrange(library, a=0, b=6, c=12, d=21)
    assert keys(timeline.sources(Span(6_000_000, 12_000_000))) == ["b.mp4"]
    assert keys(timeline.sources(Span(7_500_000, 10_500_000), 15)) == ["b.mp4"]
    assert keys(timeline.sources(Span(7_400_000, 10_600_000), 15)) == ["a.mp4", "b.mp4", "c.mp4"]
    assert keys(timeline.sources(Span(15_000_000, 19_000_000), 15)) == ["c.mp4"]


def test_fps_takes_the_first_frame_of_each_slot_of_camera_time(library):
    timeline = arrange(library, fps=2, a=0.2, b=6.2, c=20)
    _, log = read(timeline)
    assert numbers(timeline)[:4] == log.frame[:4].tolist() == [0, 3, 8, 13]
    assert log.time_us.tolist() == timeline.frame_times(timeline.span).tolist()
    assert log.duration_us.sum() == 18_000_000  # the footage, and none of the gap
    assert len(read(arrange(library, fps=30, a=0))[0]) == 60


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_fps_equal_to_the_rate_keeps_every_frame(tmp_path, suffix):
    path = write_numbered(tmp_path / f"a{suffix}", 50, 7)
    assert len(read(timeline_of([(path, NOON_US)], fps=7))[0]) == 50


@pytest.mark.parametrize("fps", [7, 25, Fraction(30000, 1001)], ids=str)
@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_cutting_a_video_into_files_changes_nothing(tmp_path, fps, suffix):
    path = write_numbered(tmp_path / "whole.mp4", round(fps) * 22, fps, gop=round(fps) * 2)
    parts = cut_video(path, tmp_path / "cut", 10, suffix)
    whole = timeline_of([(path, NOON_US)])
    cut = timeline_of([(part, NOON_US + start_us) for part, start_us in parts])
    (frames, log), (cut_frames, cut_log) = read(whole), read(cut)
    assert len(parts) == 3
    assert [frame[1:] for frame in cut_frames] == [frame[1:] for frame in frames]
    tick_us = 12 if (fps, suffix) == (7, ".ts") else 0  # a 90 kHz clock cannot count sevenths
    assert np.abs(cut_log.time_us - log.time_us).max() <= tick_us
    assert np.abs(cut_log.duration_us - log.duration_us).max() <= tick_us
    times = whole.keyframe_times(whole.span)
    assert cut.keyframe_times(whole.span).tolist() == times.tolist()
    expected = [frame.checksum for frame in frames if frame.time_us in times]
    assert [frame.checksum() for frame in cut.keyframes(times)] == expected
    assert [frame.checksum() for frame in whole.keyframes(times)] == expected


@pytest.mark.parametrize("seed", range(30))
def test_any_clips_of_any_timeline_give_each_frame_once_with_its_context(library, seed):
    choose = random.Random(seed)
    starts_s, end_s = {}, NOON_US / SECOND_US + choose.random()
    for name in choose.sample(sorted(library[1]), 5):
        starts_s[name] = end_s + choose.choice([0, 0, 0.5, 2, 2.1, 40, -0.02, -1, -2, -2.5, -7])
        end_s = starts_s[name] + library[1][name].index.duration_s
    timeline = arrange(library, choose.choice([None, None, 0.3, 1, 2.5, 7]), **starts_s)
    timeline = pickle.loads(pickle.dumps(timeline))
    log = assert_clips_match_the_whole(timeline, choose.randrange(900_000, 5_000_000))
    assert log.time_us.tolist() == timeline.frame_times(timeline.span).tolist()
    assert (log.duration_us > 0).all()
    assert log.duration_us.sum() == sum(s.stop_us - s.start_us for s in timeline.coverage())
