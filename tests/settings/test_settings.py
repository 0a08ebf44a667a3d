import argparse
import re
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from crowdseg_dist.cli.job_flags import add_job_arguments, job_from
from crowdseg_dist.errors import UsageError
from crowdseg_dist.moments import from_us, parse_datetime, parse_moment
from crowdseg_dist.settings import Job, load_job, load_settings

JOBS = Path(__file__).parents[2] / "jobs"
NOW = datetime(2026, 3, 14, 9, 30, tzinfo=UTC)


@pytest.fixture
def job_file(tmp_path):
    def write(text):
        (tmp_path / "job.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "job.toml"

    return write


def from_flags(*flags):
    parser = argparse.ArgumentParser()
    add_job_arguments(parser)
    return job_from(parser.parse_args([str(flag) for flag in flags]))


def test_flags_file_and_python_agree(job_file):
    file = job_file('source = "/a"\noutput = "s3://b"\nfps = 2.5\nsince = 2026-03-01\nredo = true')
    job = Job(source=Path("/a"), output="s3://b", fps=2.5, since=date(2026, 3, 1), redo=True)
    assert load_job(file) == job == Job.model_validate_json(job.model_dump_json())
    assert from_flags("/a", "s3://b", "--fps", 2.5, "--since", "2026-03-01", "--redo") == job
    assert from_flags("--job", file, "--fps", 5, "--no-redo") == job.replace(fps=5, redo=False)


def test_every_plain_setting_has_a_flag():
    parser = argparse.ArgumentParser()
    add_job_arguments(parser)
    flags = vars(parser.parse_args([])).keys()
    assert flags ^ Job.model_fields.keys() == {"job", "version", "counts", "cameras"}


def test_paths_start_from_the_job_file(job_file, tmp_path):
    file = job_file('source = "in"\noutput = "../out"\ncameras.door.model = "m/door.model"')
    job = load_job(file, model="flag.model")
    assert (job.source, job.output) == (str(tmp_path / "in"), str(tmp_path.parent / "out"))
    assert job.model_for("door") == str(tmp_path / "m/door.model")
    assert job.model_for("yard") == "flag.model"


def test_a_job_file_as_windows_saves_it(job_file):
    text = 'Method = "Paper"\r\nclip-seconds = 5\r\nTIMEZONE = "europe/paris"\r\n'
    text += "[Cameras.Door]\r\nMask = [[0, 0], [1, 0], [1, 1]]\r\nLines.In = [[0, 0], [1, 1]]\r\n"
    settings = load_settings(job_file(text.encode("utf-8-sig")))
    assert (settings.clip_seconds, settings.timezone) == (5, "Europe/Paris")
    assert settings.options_for("Door").method == "paper"
    assert settings.options_for("Door").mask == (((0, 0), (1, 0), (1, 1)),)
    assert list(settings.camera("Door").lines) == ["In"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('sorce = "a"', "sorce is not a setting: did you mean 'source'?"),
        ("[cameras.a]\nclock_ofset = 1", "did you mean 'clock_offset_s'?"),
        ("[cameras.a]\nfps = 1", "cameras.a.fps is a setting of the whole job"),
        ("mask = []", "put it under [cameras.NAME]"),
        ('[counts]\nevry = "1h"', "did you mean 'every'?"),
        ('method = "papr"', "did you mean 'paper'?"),
        ('timezone = "Paris"', "did you mean 'Europe/Paris'?"),
        ('timezone = "UTC+2"', "'UTC+2' is not a time zone"),
        ("fps = 0", "fps should be greater than or equal to 0.001 (got 0)"),
        ("fps = nan", "fps should be a finite number"),
        ("workers = 1.5", "workers should be a valid integer"),
        ('since = "01/02/2026"', "could have the day or the month first"),
        ("since = 2026-03-02\nuntil = 2026-03-02", "must be before until"),
        ('layout = "frigate"\nmanifest = "m.csv"', "not both"),
        ("version = 2\nnovelty = 1", "up to version 1, not 2"),
        ("cameras.a.zones.z = [[0, 0], [640, 0], [1, 1]]", "cameras.a.zones.z[2][1]: 640"),
        ("fps = 1\nFPS = 2", "fps is set twice"),
        ("\nfps 1", "line 2"),
        (b'source = "caf\xe9"', "save it as UTF-8"),
    ],
)
def test_a_wrong_setting_is_explained_in_one_line(job_file, text, message):
    with pytest.raises(UsageError, match=rf"^\S+job\.toml.*{re.escape(message)}.*\Z"):
        load_settings(job_file(text))


def test_a_job_needs_its_source():
    with pytest.raises(UsageError, match="no source was given"):
        from_flags()


def test_the_window_widens_to_whole_hours():
    window = load_settings(since="3d", until="90min").window(NOW.replace(minute=45))
    assert from_us(window.since_us) == datetime(2026, 3, 11, 9, tzinfo=UTC)
    assert from_us(window.until_us) == datetime(2026, 3, 14, 9, tzinfo=UTC)
    window = load_settings(since="2026-03-14", timezone="Asia/Kolkata").window()
    assert from_us(window.since_us) == datetime(2026, 3, 13, 18, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T09:30Z",
        "2026-03-14 10:30",
        "2026-03-14 11:30:00+0200",
        "2026/3/14 10:30:00",
        "14.03.2026 10:30",
        "14-Mar-2026 10:30",
        "March 14, 2026 10:30 am",
        "3/14/2026 10:30:00 AM",
        "14/03/2026 4:30 UTC-5",
        "2026-03-14 09:30:00,0 UTC",
    ],
)
def test_spellings_of_one_moment(text):
    assert parse_moment(text, "Europe/Paris") == NOW


@pytest.mark.parametrize("text", ["2026-03-14_09-10", "2026-03-14 09.30", "46095.4", "3/4/26"])
def test_unclear_dates_are_not_guessed(text):
    with pytest.raises(ValueError, match="is not a date"):
        parse_datetime(text)


@pytest.mark.parametrize("name", ["backfill", "nightly"])
def test_the_example_jobs_load_also_with_their_commented_settings(name, job_file):
    assert load_job(JOBS / f"{name}.toml").layout == "mediamtx"
    text = re.sub(r"(?m)^# (?=[\w.]+ = |\[cameras)", "", (JOBS / f"{name}.toml").read_text())
    assert list(load_job(job_file(text)).camera("door").lines) == ["entrance"]
