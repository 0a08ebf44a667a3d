"""How far back a repeated job looks."""

from datetime import UTC, datetime, timedelta

import pytest

from crowdseg_dist.archive.windows import choose_window, run_scope, window_moments
from crowdseg_dist.results.runs import RunSummary, write_summary
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import open_store
from tests.support.archives import frames_by_video, street_video

NOW = datetime(2026, 3, 30, 2, tzinfo=UTC)
NIGHTLY = {"since": "3d", "catch_up": True}


def earlier_run(job, days_ago, now=NOW, **fields):
    started = now - timedelta(days=days_ago)
    usual = {"state": "done", "videos": 1, "catches_up": True, "since": started - timedelta(days=3)}
    names = dict.fromkeys(["version", "source", "output"], "")
    identity = {"id": f"{started:%Y%m%dT%H%M%S}", "scope": run_scope(job), "started": started}
    write_summary(open_store(job.output), RunSummary(**names | identity | usual | fields))


@pytest.mark.parametrize(
    ("settings", "runs", "days_back"),
    [
        (NIGHTLY, {}, 3),
        (NIGHTLY, {2: {}, 1: {}}, 4),
        (NIGHTLY, {10: {}}, 13),
        (
            NIGHTLY,
            {10: {}, 5: {"state": "running"}, 2: {"unsettled": 1}, 1: {"state": "failed"}},
            13,
        ),
        (NIGHTLY, {10: {"state": "interrupted"}, 9: {"state": "failed"}}, 13),
        (NIGHTLY, {10: {}, 1: {"catches_up": False}}, 13),  # a look at a few hours hides no hole
        (NIGHTLY, {10: {"catches_up": False, "since": None}}, 13),  # the backfill
        (NIGHTLY, {10: {}, 1: {"scope": "another"}}, 13),
        (NIGHTLY, {10: {}, 1: {"videos": 0}}, 13),
        ({"since": "3d"}, {10: {}}, 3),
        ({"since": "3d", "full_listing_every": "7d"}, {6: {}}, 3),
        ({"since": "3d", "full_listing_every": "7d"}, {7: {"since": None}, 1: {}}, None),
        ({"since": "3d", "full_listing_every": "7d"}, {9: {}, 2: {"since": None}}, 3),
        (
            {"since": "3d", "full_listing_every": "7d"},
            {9: {}, 2: {"since": None, "state": "failed"}},
            None,
        ),
    ],
)
def test_the_window_follows_from_earlier_runs(tmp_path, settings, runs, days_back):
    job = Job(source=tmp_path, output=tmp_path / "out", layout="frigate", **settings)
    for days_ago, fields in runs.items():
        earlier_run(job, days_ago, **fields)
    since, _ = window_moments(choose_window(job, open_store(job.output), NOW))
    assert since == (None if days_back is None else NOW - timedelta(days=days_back))


def test_an_outage_leaves_no_hole_and_a_full_listing_finds_the_rest(archive):
    now = datetime.now(UTC).replace(minute=10, second=0, microsecond=0)
    late, missed, fresh = (
        archive.put(now - timedelta(days), street_video(1)) for days in (40, 8, 1)
    )
    earlier_run(archive.job(), 9, now)
    archive.run(since="3d")
    assert frames_by_video(archive.rows()).keys() == {fresh}
    archive.run(**NIGHTLY, full_listing_every="30d")
    assert frames_by_video(archive.rows()).keys() == {fresh, missed}
    assert archive.run(**NIGHTLY, full_listing_every="7d").since is None
    assert frames_by_video(archive.rows()).keys() == {fresh, missed, late}
    assert archive.run(**NIGHTLY, full_listing_every="7d").since is not None
