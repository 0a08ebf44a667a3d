"""The counts/ table that runs keep up to date."""

import subprocess
import sys

import pyarrow.dataset as ds
import pytest

from crowdseg_dist.analytics.counts import counts
from crowdseg_dist.analytics.kept import purge_counts, read_counts, refresh_counts
from crowdseg_dist.errors import CrowdsegError, UsageError
from crowdseg_dist.intervals import CountsSettings
from crowdseg_dist.method.frames import HOUR_US
from crowdseg_dist.regions import Regions
from crowdseg_dist.results.keys import hour_key
from crowdseg_dist.results.records import Purge, read_camera, update_camera
from crowdseg_dist.storage import open_store
from tests.support.tables import NINE, at, crowd, frames, person, write_frames

HOURLY = CountsSettings(every="1h")
DOOR = {"door": Regions(lines={"entrance": [[0, 0.5], [1, 0.5]]})}
HOUR = at(NINE) // HOUR_US


def write_hour(output, hour, people, **options):
    write_frames(output, frames([crowd(people)], f"2026-03-14T{hour:02d}:00Z", **options))


def peaks(output, **options):
    table = read_counts(output, **options).to_pylist()
    return [row["peak_count"] for row in table if row["kind"] == "view"]


def purge_frames(output, hour):
    store = open_store(output)
    purged = {"purges": (Purge(hour, hour + 1),)}
    update_camera(store, read_camera(store, "door"), lambda old: old.model_copy(update=purged))
    store.delete(hour_key("door", hour))


def test_refreshes_add_up_to_one_question(location):
    write_hour(location, 9, 1)
    write_hour(location, 12, 4)
    assert refresh_counts(location, HOURLY, DOOR) == 1
    assert peaks(location) == [1, None, None, 4]
    write_hour(location, 10, 2)
    write_frames(location, frames([crowd(5)], "2026-03-15T01:00Z"))
    assert refresh_counts(location, HOURLY, DOOR) == 2
    assert refresh_counts(location, HOURLY, DOOR) == 0
    assert read_counts(location).equals(counts(location, "1h", regions=DOOR))
    period = {"since": "2026-03-14 11:00", "until": "2026-03-14 13:00", "timezone": "Europe/Paris"}
    assert peaks(location, cameras="door", **period) == [2, None]


def test_a_late_hour_completes_its_neighbours_crossing(tmp_path):
    write_frames(tmp_path, frames([[person(0.5, 0.53)]] * 5, "2026-03-14T10:00Z"))
    refresh_counts(tmp_path, HOURLY, DOOR)
    write_frames(tmp_path, frames([[person(0.5, 0.47)]] * 5, "2026-03-14T09:59:59.5Z"))
    refresh_counts(tmp_path, HOURLY, DOOR)
    assert read_counts(tmp_path)["crossings_in"].to_pylist()[2:] == [0, 1]


@pytest.mark.parametrize("afterwards", ["late upload", "moved line", "lost index"])
def test_bins_survive_a_purge_and_later_refreshes(tmp_path, afterwards):
    for hour, people in ((9, 1), (10, 2), (11, 3)):
        write_hour(tmp_path, hour, people)
    refresh_counts(tmp_path, HOURLY, DOOR)
    purge_frames(tmp_path, HOUR + 1)
    write_hour(tmp_path, 11, 7)
    regions = DOOR
    if afterwards == "moved line":
        regions = {"door": Regions(lines={"entrance": [[0, 0.6], [1, 0.6]]})}
    elif afterwards == "lost index":
        next(tmp_path.glob("counts-index/*")).write_text("damaged")
    refresh_counts(tmp_path, HOURLY, regions)
    assert peaks(tmp_path) == [1, 2, 7]
    assert counts(tmp_path, "1h")["status"].to_pylist() == ["ok", "purged", "ok"]


def test_bins_go_when_the_user_says_so(tmp_path):
    for hour in (9, 10, 11):
        write_hour(tmp_path, hour, 1)
        write_hour(tmp_path, hour, 2, camera="hall")
    refresh_counts(tmp_path, HOURLY, {})
    purge_frames(tmp_path, HOUR + 1)
    store, hours = open_store(tmp_path), range(HOUR + 1, HOUR + 2)
    assert purge_counts(store, ["door"], hours, dry_run=True) == 1
    assert peaks(tmp_path) == [1, 1, 1, 2, 2, 2]
    assert purge_counts(store, ["door"], hours) == 1
    refresh_counts(tmp_path, HOURLY, {})
    assert peaks(tmp_path) == [1, 1, 2, 2, 2]
    assert purge_counts(store, None, range(10**7)) == 5
    assert not list(tmp_path.glob("counts/**/*.parquet"))


def test_plain_pyarrow_reads_cameras_with_and_without_a_clock(tmp_path):
    write_hour(tmp_path, 9, 1, camera="007")
    write_frames(tmp_path, frames([crowd(2)] * 5, None, fps=1 / 900, camera="clip.mp4"))
    refresh_counts(tmp_path, CountsSettings(), {})
    table = ds.dataset(tmp_path / "counts", partitioning="hive").to_table()
    assert table["camera"].to_pylist() == ["007"] * 4 + ["clip.mp4"] * 5
    assert table["offset_s"].to_pylist()[4:] == [0, 900, 1800, 2700, 3600]


def test_another_jobs_cameras_are_left_alone(tmp_path):
    write_frames(tmp_path, frames([crowd(1)]), source="/north")
    write_frames(tmp_path, frames([crowd(2)], camera="hall"), source="/south")
    refresh_counts(tmp_path, HOURLY, {}, source="/south")
    assert peaks(tmp_path) == [2]


def test_with_nothing_new_arrow_is_not_even_loaded(tmp_path):
    write_hour(tmp_path, 9, 1)
    refresh_counts(tmp_path, CountsSettings(), {})
    script = (
        "import sys; from crowdseg_dist.analytics.kept import *;"
        "print(refresh_counts(sys.argv[1], CountsSettings(), {}), 'pyarrow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]).split() == [
        b"0",
        b"False",
    ]


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ValueError, match="must divide an hour"):
        CountsSettings(every="1d")
    write_hour(tmp_path, 9, 1)
    with pytest.raises(CrowdsegError, match=r"add \[counts\]"):
        read_counts(tmp_path)
    refresh_counts(tmp_path, HOURLY, {})
    with pytest.raises(UsageError, match="did you mean 'door'"):
        read_counts(tmp_path, cameras="doors")
