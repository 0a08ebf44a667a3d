from datetime import UTC, datetime

import pytest

from crowdseg_dist.analytics.kept import read_counts
from crowdseg_dist.archive.purging import purge
from crowdseg_dist.cli.main import main
from crowdseg_dist.engine.hours import HourJob
from crowdseg_dist.errors import UsageError
from tests.support.archives import at, street_video

HOUR = 3600


def hours(archive):
    return sorted({(row["camera"], row["time"].hour) for row in archive.rows()})


def test_purge_shows_first_and_runs_do_not_bring_the_hours_back(archive, capsys):
    for start in (-2, 600, HOUR - 2):
        archive.put(start)
    archive.put(0, camera="gate")
    archive.run()
    rows = archive.rows()
    command = ["purge", archive.output.uri, "--camera", "door"]
    command += ["--since", "2026-03-14 11:00", "--until", "2026-03-14 12:00", "--timezone", "CET"]
    assert main(command) == 0
    assert "door    2026-03-14 10:00:00  2026-03-14 11:00:00  1 " in capsys.readouterr().out
    assert archive.rows() == rows

    assert main([*command, "--yes"]) == 0
    left = [row for row in rows if (row["camera"], row["time"].hour) != ("door", 10)]
    assert archive.rows() == left
    assert archive.run().tasks == 0
    archive.put(1200)
    archive.put(600, street_video(seed=2))
    archive.run(redo=True, retry_failed=True)
    assert archive.rows() == left

    purge(archive.output.uri, since=at(0), until=at(HOUR), forget=True)
    archive.run()
    assert archive.rows() == archive.rows_of_one_run()


def test_footage_recorded_after_a_camera_was_purged_is_counted(archive):
    archive.put(0)
    archive.run()
    purge(archive.output.uri, cameras="door")
    archive.put(-HOUR)
    archive.put(HOUR)
    archive.run()
    assert hours(archive) == [("door", 11)]


def test_a_video_without_a_clock_stays_purged(archive):
    key = archive.put(0)
    archive.run(layout="none")
    purge(archive.output.uri, cameras=key)
    assert archive.run(layout="none").tasks == 0
    assert archive.files() == {}


def test_a_run_in_progress_leaves_nothing_in_a_purged_hour(archive, monkeypatch):
    archive.put(0)
    finish = HourJob.finish

    async def purged_meanwhile(self, hour_before):
        purge(archive.output.uri, until=at(HOUR))
        await finish(self, hour_before)

    monkeypatch.setattr(HourJob, "finish", purged_meanwhile)
    archive.run()
    assert archive.files() == {}


def test_kept_counts_go_only_on_request(archive):
    archive.put(0)
    archive.run(counts={"every": "1h"})
    kept = read_counts(archive.output.uri).to_pylist()
    purge(archive.output.uri)
    archive.run(counts={"every": "1h"})
    assert read_counts(archive.output.uri).to_pylist() == kept != []
    assert purge(archive.output.uri, counts=True)[0].counts_rows == len(kept)
    assert not any(archive.output.list("counts/"))


def test_purge_never_removes_more_than_was_asked_for(archive):
    archive.put(0)
    archive.run()
    assert main(["purge", archive.output.uri, "--yes"]) == 2
    with pytest.raises(UsageError, match="use 2026-03-14T10:00Z or 2026-03-14T11:00Z"):
        purge(archive.output.uri, until=at(60))
    with pytest.raises(UsageError, match="did you mean 'door'"):
        purge(archive.output.uri, cameras=["door", "dor"])
    purge(archive.output.uri, until=datetime.now(UTC) - at(1800))  # an age that ends mid-hour
    assert hours(archive) == [("door", 10)]
