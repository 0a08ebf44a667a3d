"""What a repeated run does, and leaves alone."""

import pytest

from crowdseg_dist.engine import workers
from crowdseg_dist.results.runs import read_summaries
from tests.support.archives import (
    assert_sound,
    at,
    cut_short_video,
    frames_by_video,
    street_video,
    video_with_a_hole,
)

HOUR, DAY = 3600, 86400


def test_rows_say_where_and_when_each_frame_is(archive):
    key = archive.put(-1)
    summary = archive.run()
    rows = archive.rows()
    assert [row["frame"] for row in rows] == list(range(40))
    assert [row["time"] for row in rows] == [at(-1 + n / 10) for n in range(40)]
    assert [row["offset_s"] for row in rows] == [n / 10 for n in range(40)]
    assert {(r["camera"], r["video"], r["duration_s"], r["frame_width"]) for r in rows} == {
        ("door", key, 0.1, 160)
    }
    assert (summary.hours_written, summary.frames, summary.footage_s) == (2, 40, 4)
    assert next(read_summaries(archive.output)).frames == 40
    early, late = (
        {p["track_id"] for r in part for p in r["people"]} for part in (rows[:10], rows[10:])
    )
    assert early & late <= {None}


def test_a_run_with_nothing_new_needs_no_workers(archive, monkeypatch):
    archive.put(-2)
    archive.put(-2, tag="-copy")
    archive.put(14 * HOUR - 2)  # across midnight
    archive.put(14 * HOUR + 2)
    archive.put(600, b"not a video")
    archive.run()
    files = archive.files()
    monkeypatch.setattr(workers.RayWorkers, "start", lambda _: pytest.fail("Ray was needed"))
    summary = archive.run()
    assert archive.files() == files
    assert (summary.hours_written, summary.hours_up_to_date) == (0, 4)
    assert (summary.videos_failed_before, summary.exit_status) == (1, 0)


def test_overlaps_and_copies_count_once(archive):
    first, _, longer = archive.put(0), archive.put(0, tag="_2"), archive.put(1, street_video(8))
    archive.run()
    assert frames_by_video(archive.rows()) == {first: 40, longer: 50}
    assert_sound(archive.rows())


@pytest.mark.parametrize(
    ("there", "late", "redone"),
    [
        ((-12, -4, 0), -8, [9]),  # beyond the next hour's 15 frames of context
        ((-12, 0), -4, [9, 10]),
        ((-12, 0), -7, [9]),  # a gap parts it from the next hour
        ((-4, 8), 0, [9, 10]),
        ((-4, 0), 4, [10]),
        ((-600, 600), -2, [9, 10]),
        ((14 * HOUR - 4,), 14 * HOUR, [0, 23]),
        ((14 * HOUR,), 14 * HOUR - 4, [0, 23]),
    ],
)
def test_a_late_video_redoes_its_hours_and_those_whose_context_it_is(archive, there, late, redone):
    for start in there:
        archive.put(start)
    archive.run()
    files = archive.files()
    archive.put(late, street_video(seed=2))
    archive.run()
    assert archive.rewritten(files) == redone
    assert archive.rows() == archive.rows_of_one_run()


def test_a_shorter_replacement_leaves_no_rows_where_it_used_to_reach(archive):
    key = archive.put(14 * HOUR - 5, street_video(8))
    archive.run()
    archive.put(14 * HOUR - 5, street_video(4))
    archive.run()
    assert frames_by_video(archive.rows()) == {key: 40}
    assert archive.run().tasks == 0


def test_rows_outlive_their_video(archive):
    gone, _, kept = archive.put(0), archive.put(0, tag="_2"), archive.put(3)
    archive.run()
    before = archive.rows()
    archive.source.delete(gone)
    assert archive.run().tasks == 0

    late = archive.put(60)
    archive.run()
    rows = archive.rows()
    assert rows[:80] == before
    assert frames_by_video(rows) == {gone: 40, kept: 40, late: 40}
    old, new = (
        {p["track_id"] for r in part for p in r["people"]} for part in (rows[:80], rows[80:])
    )
    assert new - {None}
    assert old & new <= {None}
    assert archive.run().tasks == 0


@pytest.mark.parametrize("length", [0, 300, None], ids=["empty", "undecodable", "cut short"])
def test_a_bad_replacement_removes_no_rows(archive, length):
    key = archive.put(-2)
    archive.run()
    before = archive.rows()
    archive.put(-2, cut_short_video()[:length])
    assert [failure.video for failure in archive.run().failures] == [key]
    assert archive.rows() == before
    archive.put(30)
    archive.run()
    assert archive.rows()[:40] == before

    archive.put(-2, street_video(seed=2))
    assert archive.run().exit_status == 0
    assert archive.rows() == archive.rows_of_one_run()


def test_a_replacement_that_decodes_to_fewer_frames_removes_no_rows(archive):
    key = archive.put(0, street_video(8))
    archive.run()
    before = archive.rows()
    archive.put(0, video_with_a_hole())
    for settings in ({}, {"retry_failed": True}):
        (failure,) = archive.run(**settings).failures
        assert (failure.video, "holds less" in failure.cause) == (key, True)
        assert archive.rows() == before
    assert archive.run().tasks == 0


def test_a_narrower_manifest_removes_no_rows(archive, tmp_path):
    first, second = archive.put(0), archive.put(4)
    for key, start in ((first, 0), (second, 4)):
        (tmp_path / "list.csv").write_text(f"key,camera,start\n{key},door,{at(start)}\n")
        archive.run(layout=None, manifest=tmp_path / "list.csv")
    assert archive.rows() == archive.rows_of_one_run()


def test_other_settings_are_reported_and_redone_only_on_request(archive):
    old = archive.put(0)
    archive.run()
    new = archive.put(HOUR)
    summary = archive.run(fps=5)
    assert (summary.hours_written, summary.hours_with_other_settings) == (1, 1)
    assert "--redo" in summary.warnings[0]
    assert frames_by_video(archive.rows()) == {old: 40, new: 20}

    unrelated = {
        "workers": 1,
        "clip_seconds": 3,
        "cameras": {"door": {"lines": {"a": [[0, 0], [1, 1]]}}},
    }
    assert archive.run(fps=5, redo=True, **unrelated).hours_written == 1
    assert archive.rows() == archive.rows_of_one_run(fps=5)


def test_dates_choose_whole_hours_and_later_runs_add_up(archive):
    for start in (-DAY, -10, -6, -2, 2, 1800, HOUR - 2, HOUR + 2, HOUR + 600):
        archive.put(start)
    dates = {"since": at(600), "until": at(1200)}
    archive.run(**dates)
    assert {row["time"].hour for row in archive.rows()} == {10}
    assert archive.run(**dates).tasks == 0
    files = archive.files()
    archive.run()
    assert archive.rewritten(files) == [9, 10, 11]  # this 10 o'clock is the day before's
    assert files.items() <= archive.files().items()
    assert archive.rows() == archive.rows_of_one_run()


def test_names_that_give_the_end_reach_back_over_midnight(archive):
    for name in ("2026-03-15T00-00-02", "2026-03-15T00-00-06"):
        archive.source.write(f"Door/2026-03-15/{name} motion.mp4", street_video())
    archive.run(layout="unifi")
    assert [row["time"] for row in archive.rows()] == [
        at(14 * HOUR - 2 + n / 10) for n in range(80)
    ]
    assert archive.run(layout="unifi").tasks == 0


def test_a_second_stream_counts_only_where_the_main_one_is_missing(archive):
    def put(stream, start):
        key = f"Mp4Record/2026-03-14/Rec{stream}02_20260314_{start}_235959_6732828_983366.mp4"
        archive.source.write(key, street_video(seed=ord(stream)))
        return key

    _, alone = put("S", "100000"), put("S", "100100")
    archive.run(layout="reolink", camera_name="yard")
    main = put("M", "100000")
    archive.run(layout="reolink", camera_name="yard")
    assert frames_by_video(archive.rows()) == {main: 40, alone: 40}


def test_the_repeated_hour_of_a_25_hour_day_stays_apart(archive):
    for offset in ("+0200", "+0100"):
        archive.source.write(f"door/2026-10-25_02-30-00{offset}.mp4", street_video(1))
    archive.run(layout="{camera}/%Y-%m-%d_%H-%M-%S%z.mp4")
    assert [row["time"].hour for row in archive.rows()] == [0] * 10 + [1] * 10


def test_unmatched_videos_are_counted_and_shown(archive, caplog):
    archive.put(0)
    archive.source.write("door/holiday.mp4", street_video())
    summary = archive.run()
    assert (summary.unmatched, summary.unmatched_examples) == (1, ("door/holiday.mp4",))
    assert "door/holiday.mp4" in caplog.text


def test_the_source_is_only_read_and_no_picture_is_stored(archive):
    archive.put(0)
    before = list(archive.source.list())
    archive.run(counts={"every": "15min"})
    assert list(archive.source.list()) == before
    stored = {(e.key.split("/")[0], e.key.rpartition(".")[2]) for e in archive.output.list()}
    assert {("frames", "parquet"), ("counts", "parquet"), ("runs", "json")} <= stored
    assert {kind for _, kind in stored} == {"parquet", "json"}
