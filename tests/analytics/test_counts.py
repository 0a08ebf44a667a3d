import csv
import json
import shutil
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow.parquet as pq
import pytest

from crowdseg_dist.analytics.bins import clock_edges
from crowdseg_dist.analytics.counts import counts
from crowdseg_dist.analytics.kept import read_counts
from crowdseg_dist.analytics.report import report
from crowdseg_dist.cli.main import main
from crowdseg_dist.engine.running import run
from crowdseg_dist.intervals import Interval
from crowdseg_dist.method.frames import Span
from crowdseg_dist.regions import Regions
from crowdseg_dist.settings import Job
from tests.support.cluster import start_shared_ray
from tests.support.tables import at, crowd, frames, person, write_frames

PLACES = {
    "door": Regions(
        zones={"lobby": [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]},
        lines={"entrance": [[0, 0.5], [1, 0.5]]},
    )
}


def columns(table, *names):
    return list(zip(*(table[name].to_pylist() for name in names), strict=True))


def test_occupancy_is_weighted_by_time_and_leads_to_its_peak(tmp_path):
    quick = frames([crowd(1)] * 7 + [crowd(6)] + [crowd(1)] * 2)
    slow = frames([crowd(3)] * 3, "2026-03-14T09:00:01Z", fps=1, video="door/b.mp4")
    write_frames(tmp_path, quick, slow)
    [row] = counts(tmp_path).to_pylist()
    assert row["start"] == datetime(2026, 3, 14, 9, tzinfo=UTC)
    assert (row["length_s"], row["observed_s"]) == (900, pytest.approx(4))
    assert (row["mean_count"], row["peak_count"]) == (pytest.approx((1.5 + 9) / 4), 6)
    assert (row["video"], row["video_offset_s"]) == ("door/a.mp4", 0.7)


def test_a_long_frame_is_shared_between_its_bins(tmp_path):
    write_frames(tmp_path, frames([crowd(2), crowd(4)], fps=0.2))
    assert columns(counts(tmp_path, "2s"), "observed_s", "mean_count", "peak_count") == [
        *[(2, 2, 2)] * 2,
        (2, 3, 4),
        *[(2, 4, 4)] * 2,
    ]


def test_unknown_is_null_with_its_reason_and_empty_is_zero(tmp_path):
    minutes = frames([[]] * 3 + ["black", "frozen", "frozen", "black", "black", crowd(2)], fps=0.05)
    write_frames(
        tmp_path,
        minutes,
        frames([[person(0.5, 0.8, track=9)]], "2026-03-14T09:05:00Z"),
        failed=[("2026-03-14T09:04:00Z", "door/bad.mp4", "the file is empty")],
    )
    table = counts(tmp_path, "1min", regions=PLACES)
    assert columns(table[:6], "status", "observed_s", "mean_count", "peak_count") == [
        ("ok", 60, 0, 0),
        ("frozen", 0, None, None),
        ("ok", 20, 2, 2),
        ("no footage", 0, None, None),
        ("failed", 0, None, None),
        ("ok", 0.1, 1, 1),
    ]
    assert table["visits"].to_pylist()[6:12] == [0, None, 0, None, None, 0]
    assert table["crossings_in"].to_pylist()[12:] == [0, None, 0, None, None, 0]


def test_a_camera_that_stopped_has_null_bins_to_the_end(tmp_path):
    write_frames(tmp_path, frames([crowd(1)], camera="007"))
    write_frames(tmp_path, frames([crowd(2)], "2026-03-14T11:30:00Z", camera="7"))
    assert columns(counts(tmp_path, "1h"), "camera", "peak_count") == [
        *[("007", 1), ("007", None), ("007", None)],
        *[("7", None), ("7", None), ("7", 2)],
    ]
    day = counts(tmp_path, "1h", cameras="7", since="2026-03-20", until="2026-03-21")
    assert day["status"].to_pylist() == ["no footage"] * 24


def test_a_video_without_a_clock_is_binned_by_offset(tmp_path):
    write_frames(tmp_path, frames([crowd(1)] * 60 + [crowd(3)] * 15, None, fps=1 / 60))
    table = counts(tmp_path, "45min", timezone="Asia/Kolkata")
    assert columns(table, "start", "offset_s", "observed_s", "mean_count") == [
        (None, 0, 2700, 1),
        (None, 2700, 1800, 2),
    ]


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Paris", "2026-03-29", 23),
        ("Europe/Paris", "2026-10-25", 25),
        ("America/Santiago", "2026-09-06", 23),  # midnight is skipped
        ("America/Havana", "2026-11-01", 25),  # midnight comes twice
        ("Australia/Lord_Howe", "2026-10-04", 23.5),
        ("Asia/Kathmandu", "2026-03-14", 24),
    ],
)
def test_bins_add_up_across_intervals_on_days_of_any_length(tmp_path, zone, day, hours):
    first = datetime.fromisoformat(day)
    start = (first.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) - timedelta(hours=1)).isoformat()
    rows = np.random.default_rng(0).choice([0.3, 0.7], 27 * 6).repeat(2)
    people = [
        [person(0.5, y, n // 8), *[person(0.2, 0.8, None)] * (n % 3)] for n, y in enumerate(rows)
    ]
    write_frames(tmp_path, frames(people, start, fps=1 / 300))

    def totals(every):
        period = {"since": first, "until": first + timedelta(days=1), "timezone": zone}
        table = counts(tmp_path, every, regions=PLACES, **period).to_pydict()
        table["person_s"] = np.array(table["mean_count"], float) * table["observed_s"]
        table["dwell_s"] = np.array([table["mean_dwell_s"], table["visits"]], float).prod(axis=0)
        names = "length_s observed_s person_s crossings_in crossings_out visits dwell_s"
        return [np.nansum(np.array(table[name], float)) for name in names.split()]

    whole = totals("1d")
    assert whole[:2] == [3 * hours * 3600] * 2 and min(whole) > 10
    for every in ("7min", "1h"):
        assert totals(every) == pytest.approx(whole)


@pytest.mark.parametrize(
    ("every", "start", "stop", "lengths_h"),
    [
        ("1h", "2026-10-25T01:00+02:00", "2026-10-25T04:00+01:00", [1] * 4),
        ("2h", "2026-10-25T00:00+02:00", "2026-10-25T06:00+01:00", [2, 3, 2]),
        ("6h", "2026-03-29T00:00+01:00", "2026-03-29T12:00+02:00", [5, 6]),
        ("2h", "2026-03-29T00:00+01:00", "2026-03-29T06:00+02:00", [2, 1, 2]),
        ("5h", "2026-01-01T15:00+01:00", "2026-01-02T05:00+01:00", [5, 4, 5]),
        ("1w", "2026-03-23T00:00+01:00", "2026-04-06T00:00+02:00", [167, 168]),
        ("1month", "2026-02-01T00:00+01:00", "2026-04-01T00:00+02:00", [672, 743]),
    ],
)
def test_bins_follow_the_wall_clock(every, start, stop, lengths_h):
    span = Span(at(start) + 1, at(stop) - 1)
    edges = clock_edges(span, Interval.parse(every), ZoneInfo("Europe/Paris"))
    assert edges[0] == at(start)
    assert (np.diff(edges) / 3.6e9).tolist() == lengths_h


@pytest.mark.parametrize("regions", [None, PLACES])
def test_one_camera_day_reads_only_its_own_files(tmp_path, regions):
    for camera in ("door", "hall"):
        people = [[], crowd(1), crowd(1), crowd(1), [], [], [], []] * 3
        write_frames(tmp_path, frames(people, "2026-03-13T00:00Z", fps=1 / 10800, camera=camera))
    for file in tmp_path.glob("frames/*/*/*"):
        if "cam=door" not in str(file) or "2026-03-14" not in str(file):
            file.write_bytes(b"not to be read")
    period = {"since": "2026-03-14", "until": "2026-03-15"}
    assert (
        counts(tmp_path, "1d", cameras="door", regions=regions, **period)["peak_count"][0].as_py()
        == 1
    )


def test_a_camera_with_nothing_but_a_failed_video_is_null(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/empty.mp4").touch()
    start_shared_ray()
    job = Job(source=tmp_path / "in", output=tmp_path / "out", counts={})
    assert run(job).exit_status == 3
    for table in (
        counts(job.output, regions={"empty.mp4": PLACES["door"]}),
        read_counts(job.output),
    ):
        assert set(columns(table, "status", "mean_count", "crossings_in")) == {
            ("failed", None, None)
        }
    report(job.output, tmp_path / "report.html")
    assert "<td>empty.mp4</td><td>empty.mp4</td>" in (tmp_path / "report.html").read_text()


def test_frames_alone_are_enough(tmp_path):
    write_frames(tmp_path, frames([crowd(2)], camera="Café = 1/2"))
    shutil.rmtree(tmp_path / "cameras")
    assert columns(counts(tmp_path), "camera", "peak_count") == [("Café = 1/2", 2)]


def test_the_command_prints_a_table_with_the_jobs_places(tmp_path, capsys):
    write_frames(tmp_path / "out", frames([[person(0.5, y)] for y in (0.3, 0.3, 0.7, 0.7)], fps=1))
    (tmp_path / "job.toml").write_text(
        'output = "out"\ntimezone = "Europe/Paris"\nsince = "1h"\n'
        "[cameras.door.lines]\nentrance = [[0, 0.5], [1, 0.5]]\n"
    )
    assert main(["counts", "--job", str(tmp_path / "job.toml")]) == 0
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == [
        "camera kind name start status observed_s mean peak in out",
        "door view - 2026-03-14 10:00:00+01:00 ok 4.0 1.00 1 - -",
        "door line entrance 2026-03-14 10:00:00+01:00 ok 4.0 - - 1 0",
    ]


def test_files_keep_nulls_and_names_stay_text(tmp_path):
    name = '=HYPERLINK("x"),\'é'
    write_frames(tmp_path, frames([crowd(2), "black"], fps=1 / 900, camera=name, video="@a.mp4"))
    for ending in ("parquet", "csv", "json"):
        assert main(["counts", str(tmp_path), "--out", str(tmp_path / f"c.{ending}")]) == 0
    assert pq.read_table(tmp_path / "c.parquet").equals(counts(tmp_path))
    rows = json.loads((tmp_path / "c.json").read_text())
    assert [(row["camera"], row["start"], row["mean_count"]) for row in rows] == [
        (name, "2026-03-14T09:00:00+00:00", 2),
        (name, "2026-03-14T09:15:00+00:00", None),
    ]
    rows = csv.DictReader((tmp_path / "c.csv").read_text().splitlines())
    assert [(row["camera"], row["video"], row["mean_count"]) for row in rows] == [
        (f"'{name}", "'@a.mp4", "2"),
        (f"'{name}", "'@a.mp4", ""),
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--camera", "Dor"], "there is no camera 'Dor': did you mean 'door'?"),
        (["--every", "15"], "'15' is not an interval"),
        (["--every", "0min"], "'0min' is not an interval"),
        (["--every", "1M"], "ambiguous"),
        (["--timezone", "Paris"], "did you mean 'Europe/Paris'?"),
        (["--out", "counts.xlsx"], "must end in one of .parquet, .csv, .json"),
        (["--since", "2026-03-14", "--until", "2026-03-14"], "must be before until"),
        (["--every", "1s", "--since", "2020-01-01"], "over the limit of 20,000,000"),
        (["--job", "job.toml"], "zones or lines for 'dor'.*did you mean 'door'?"),
        (["--camera", "clip", "--since", "3d"], "'clip' has no clock"),
    ],
)
def test_wrong_usage_is_one_clear_line(tmp_path, monkeypatch, capsys, flags, message):
    write_frames(tmp_path, frames([[]]))
    write_frames(tmp_path, frames([[]], None, camera="clip"))
    (tmp_path / "job.toml").write_text("[cameras.dor.lines]\na = [[0, 0], [1, 1]]")
    monkeypatch.chdir(tmp_path)
    assert main(["counts", ".", *flags]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert all(part in line for part in message.split(".*"))


def test_no_results_and_a_damaged_file_are_named(tmp_path, capsys):
    assert main(["counts", str(tmp_path)]) == 1
    assert "holds no results" in capsys.readouterr().err
    write_frames(tmp_path, frames([[]]))
    [file] = tmp_path.glob("frames/*/*/*")
    file.write_bytes(file.read_bytes()[:100])
    assert main(["counts", str(tmp_path)]) == 1
    assert f"cannot read {file}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("places", "message"),
    [
        ({"zones": {"a": [[0, 0], [1, 1], [1, 0], [0, 1]]}}, "edges cross"),
        ({"zones": {"a": [[0, 0], [0.5, 0.5], [1, 1]]}}, "no area"),
        ({"lines": {"a": [[0.5, 0.5], [0.5, 0.5]]}}, "same point"),
        ({"lines": {"a": [[0, 0], [0.5, 0.5], [1, 0]]}}, "two ends"),
        ({"lines": {"a": [[100, 200], [300, 200]]}}, "from 0 to 1, not pixels"),
    ],
)
def test_impossible_places_are_refused(places, message):
    with pytest.raises(ValueError, match=message):
        Regions(**places)
