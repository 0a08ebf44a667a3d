"""`plan` and `status`, as text and as JSON."""

import json

import pytest

from crowdseg_dist.archive import estimates
from crowdseg_dist.archive.forecast import plan
from crowdseg_dist.cli.main import main
from tests.support.archives import LAYOUT, at


@pytest.fixture
def command(archive, capsys):
    def call(name, *flags):
        job = [archive.source.uri, archive.output.uri, "--layout", LAYOUT, "--timezone", "UTC"]
        job += ["--model", str(archive.model_file)]
        status = main([name, *(job[1:2] if name == "status" else job), *flags])
        return status, capsys.readouterr().out

    for start in (-8, -4, 0, 4, 100, 104, 7200):
        archive.put(start)
    archive.put(200, b"")
    archive.source.write("door/stray.mp4", b"")
    return call


def test_plan_shows_the_work_and_writes_nothing(archive, command):
    found = json.loads(command("plan", "--json")[1])
    (camera,) = found["cameras"]
    assert (found["exact"], found["unmatched"]) == (True, 1)
    wanted = {"videos": 8, "bad_videos": 1, "hours": 3, "hours_to_count": 3, "gaps": 2}
    assert (wanted | {"footage_to_count_s": 28, "gap_s": 7184}).items() <= camera.items()
    assert camera["longest_gaps"][1] == {
        "start": "2026-03-14T10:00:08Z",
        "stop": "2026-03-14T10:01:40Z",
    }
    assert camera["core_hours"] > 0
    text = command("plan")[1]
    assert "To count: 3 camera-hours, 28 s of footage" in text
    assert "door/stray.mp4" in text
    assert not archive.output.root.exists()

    command("run")
    assert "Nothing is left to count" in command("plan")[1]
    archive.put(7300)
    assert plan(archive.job()).total.hours_to_count == 1


def test_a_large_archive_is_planned_from_names_and_one_video(archive, command, monkeypatch):
    monkeypatch.setattr(estimates, "_MOST_OPENED", 1)
    archive.source.delete("door/2026-03-14_10-03-20.mp4")
    found = plan(archive.job())
    assert not found.exact
    assert (found.total.footage_to_count_s, found.total.gaps) == (28, 2)


def test_status_shows_runs_coverage_and_failures(archive, command):
    status, text = command("run")
    assert (status, "Counted 280 frames" in text, "1 video failed" in text) == (3, True, True)
    assert command("run") == (0, "Nothing new; 3 camera-hours up to date.\n")
    found = json.loads(command("status", "--json")[1])
    assert [run["hours_written"] for run in found["runs"]] == [0, 3]
    wanted = {"camera": "door", "hours": 3, "empty_hours": 1, "frames": 280, "observed_s": 28}
    assert wanted.items() <= found["cameras"][0].items()
    assert [(each["video"], each["cause"]) for each in found["failures"]] == [
        ("door/2026-03-14_10-03-20.mp4", "the file is empty")
    ]
    assert "door/2026-03-14_10-03-20.mp4  on request  the file is empty" in command("status")[1]
    assert "No video has failed" in command("status", "--since", str(at(3600)))[1]


def test_status_of_a_folder_that_no_run_wrote(tmp_path, capsys):
    assert main(["status", str(tmp_path)]) == 1
    assert "holds no results" in capsys.readouterr().err
