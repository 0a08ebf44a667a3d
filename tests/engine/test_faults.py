"""Bad videos fail alone and are remembered. Outages are retried, and are not."""

import random

import pytest

from crowdseg_dist.engine import examination, guard, probing, workers
from crowdseg_dist.engine.hours import HourJob
from crowdseg_dist.results.runs import read_summaries
from crowdseg_dist.results.status import status
from crowdseg_dist.storage import UnavailableError
from tests.support.archives import (
    Archive,
    assert_sound,
    cut_short_video,
    frames_by_video,
    street_video,
)
from tests.support.sabotage import sabotage


def causes(summary):
    return {failure.video: failure.cause for failure in summary.failures}


def test_bad_videos_are_reported_by_key_and_cause_and_the_rest_finish(archive, caplog):
    good = archive.put(0)
    bad = {
        archive.put(10, b""): "empty",
        archive.put(20, b"<html>Not found</html>"): "not a video",
        archive.put(30, f"ffconcat version 1.0\nfile {good[5:]}\n".encode()): "playlist",
        archive.put(7200, street_video()[:200]): "cut short",
    }
    short = archive.put(40, cut_short_video())
    summary = archive.run()
    assert summary.exit_status == 3
    assert causes(summary).keys() == {*bad, short}
    for key, cause in (bad | {short: "cut short"}).items():
        assert cause in causes(summary)[key]
        assert key in caplog.text
    frames = frames_by_video(archive.rows())
    assert frames.keys() == {good, short}
    assert 20 <= frames[short] < frames[good] == 40
    assert {failure.video for failure in status(archive.output.uri).failures} == {*bad, short}

    files = archive.files()
    assert archive.run().tasks == 0
    assert causes(archive.run(retry_failed=True)).keys() == bad.keys()
    assert archive.files() == files
    archive.put(10)
    assert archive.run().exit_status == 0
    assert len(status(archive.output.uri).failures) == 4


def test_videos_that_kill_or_hang_the_decoder_fail_alone_and_are_remembered(archive, monkeypatch):
    good = [archive.put(0), archive.put(8), archive.put(7208)]
    crash, fatal = archive.put(4, tag="crash"), archive.put(12, tag="fatal")
    hang = archive.put(7200, tag="hang")
    with monkeypatch.context() as patch:
        sabotage(patch, archive.source)
        patch.setattr(workers, "TASK_RETRIES", 0)
        patch.setattr(examination, "PATIENCE_S", 1)
        patch.setattr(guard, "PATIENCE_S", 6)
        summary = archive.run()
        assert causes(summary) == {
            crash: "it crashed the decoder (SIGSEGV)",
            fatal: "it crashed the decoder (SIGSEGV)",
            hang: "it hung the decoder",
        }
        assert summary.complete
        assert frames_by_video(archive.rows()) == dict.fromkeys(good, 40)
        assert archive.run().tasks == 0


def test_a_video_that_meets_a_bug_fails_alone_and_is_tried_again(archive, monkeypatch):
    good, odd = archive.put(0), archive.put(4, tag="odd")
    sabotage(monkeypatch, archive.source)
    summary = archive.run()
    assert "ZeroDivisionError: nobody foresaw this" in causes(summary)[odd]
    assert not summary.complete
    assert frames_by_video(archive.rows()) == {good: 40}


def test_a_video_past_the_limit_of_length_is_refused(archive, monkeypatch):
    monkeypatch.setattr("crowdseg_dist.archive.planning.MAX_VIDEO_DAYS", 0)
    key = archive.put(0)
    assert "the limit is 0" in causes(archive.run())[key]


def test_a_remembered_video_is_counted_on_request_once_it_can_be(archive, monkeypatch):
    key = archive.put(-2)
    with monkeypatch.context() as patch:

        async def condemn(self, videos):
            return [probing.BadVideoError("an old decoder")] * len(videos)

        patch.setattr(probing.Prober, "_probe", condemn)
        assert causes(archive.run()) == {key: "an old decoder"}
    assert archive.run().tasks == 0
    assert archive.run(retry_failed=True).exit_status == 0
    assert archive.rows() == archive.rows_of_one_run()
    assert status(archive.output.uri).failures == ()


@pytest.mark.parametrize("fault", ["down", "denied"])
def test_an_outage_is_not_remembered_and_removes_no_rows(archive, monkeypatch, fault):
    archive.put(0, tag=fault)
    archive.run()
    before = archive.rows()
    archive.put(4)
    unread = archive.put(8, tag=fault)
    with monkeypatch.context() as patch:
        sabotage(patch, archive.source)
        summary = archive.run()
    assert (summary.exit_status, summary.complete) == (3, False)
    assert [failure.remembered for failure in summary.failures] == [False, False]
    assert unread in {failure.video for failure in status(archive.output.uri).failures}
    assert archive.rows()[:40] == before
    assert len(archive.rows()) == 80

    assert archive.run().exit_status == 0
    assert archive.rows() == archive.rows_of_one_run()
    assert status(archive.output.uri).failures == ()


def test_a_source_that_is_down_stops_the_run(archive, monkeypatch):
    for start in range(0, 100, 4):
        archive.put(start, tag="down")
    sabotage(monkeypatch, archive.source)
    with pytest.raises(UnavailableError, match=r"the source is down.*503"):
        archive.run()
    assert archive.files() == {}
    assert next(read_summaries(archive.output)).state == "failed"


def test_a_video_that_changes_while_it_is_read_is_counted_as_it_ends_up(
    archive, monkeypatch, tmp_path
):
    key = archive.put(0, tag="swap")
    (tmp_path / key.removeprefix("door/")).write_bytes(street_video(3, seed=2))
    sabotage(monkeypatch, archive.source).spares = tmp_path
    assert archive.run().exit_status == 0
    assert frames_by_video(archive.rows()) == {key: 30}
    assert archive.run().tasks == 0


def test_a_video_still_being_recorded_does_not_hold_up_its_hour(archive, monkeypatch):
    done, growing = archive.put(0), archive.put(4)
    finish = HourJob.finish

    async def after_more_was_recorded(self, hour_before):
        archive.put(4)
        await finish(self, hour_before)

    monkeypatch.setattr(HourJob, "finish", after_more_was_recorded)
    assert "still being recorded" in causes(archive.run())[growing]
    assert frames_by_video(archive.rows()) == {done: 40}


def test_a_run_that_loses_a_commit_to_another_plans_again(archive, monkeypatch):
    first = archive.put(0)
    finish = HourJob.finish

    async def overtaken(self, hour_before):
        monkeypatch.undo()
        archive.put(4)
        archive.source.delete(later)
        archive.run()
        archive.put(8)
        await finish(self, hour_before)

    later = archive.put(8)
    monkeypatch.setattr(HourJob, "finish", overtaken)
    assert archive.run().exit_status == 0
    assert len(frames_by_video(archive.rows())) == 3
    assert first in frames_by_video(archive.rows())
    assert archive.rows() == archive.rows_of_one_run()


def test_throttling_errors_and_cut_reads_change_nothing(archive, bucket, proxy):
    on_s3 = Archive(f"{bucket}/videos", f"{bucket}/out", archive.model_file)
    for start in (-2, 2):
        on_s3.put(start)
        archive.put(start)
    archive.run()
    rng = random.Random(1)
    proxy.fault = lambda method, path: rng.choice([None] * 20 + [500, 503, "cut", "lost"])
    assert on_s3.run().exit_status == 0
    proxy.fault = lambda method, path: None
    assert on_s3.rows() == archive.rows()


@pytest.mark.parametrize("bucket", ["moto"], indirect=True)  # MinIO checks the signed headers
def test_a_store_that_ignores_conditions_is_said_to_need_a_single_writer(archive, bucket, proxy):
    on_s3 = Archive(archive.source.uri, bucket, archive.model_file)
    archive.put(0)
    proxy.fault = lambda method, path: "unconditional"
    assert "only writer" in on_s3.run().warnings[0]
    assert len(on_s3.rows()) == 40
    assert_sound(on_s3.rows())
