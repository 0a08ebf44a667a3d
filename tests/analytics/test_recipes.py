"""Every recipe in the docs, run as it is written."""

import re
import shlex
import tomllib
from datetime import date, datetime
from pathlib import Path

import duckdb
import pytest

from crowdseg_dist.analytics.kept import refresh_counts
from crowdseg_dist.cli.main import main
from crowdseg_dist.settings import Settings
from tests.support.tables import frames, person, write_frames

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    """In the last UTC hour of 14 March, one person walks in and another is glimpsed."""
    monkeypatch.chdir(tmp_path)
    people = [[person(0.5, 0.4)], [person(0.5, 0.8), person(0.1, 0.9, None)], [], "black"]
    write_frames("results", frames(people, "2026-03-14T23:00Z", fps=1 / 900))
    job = Settings(**tomllib.loads("\n".join(blocks("counts.md", "toml"))))
    refresh_counts("results", job.counts, job.cameras)


def test_python_recipes():
    found = {}
    for recipe in blocks("queries.md", "python"):
        names = {}
        exec(recipe, names)
        found |= names
    assert found["footfall"] == [1]
    assert found["boxes"]["height"].to_pylist() == [120] * 3
    assert found["peaks"].to_pylist() == [{"camera": "door", "count_max": 2}]
    assert found["busiest"] == [("door/a.mp4", 900, 2)]
    assert found["tracks"]["seen_s"].to_list() == [1800]


def test_sql_recipes():
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    hourly, footfall = (database.sql(sql).fetchall() for sql in blocks("queries.md", "sql"))
    assert hourly == [("door", datetime(2026, 3, 14, 23), 1, 2700)]
    assert footfall[0] == ("door", "entrance", date(2026, 3, 15), 1, 0.75)


def test_export_commands():
    [commands] = blocks("queries.md", "sh")
    assert [main(shlex.split(line)[1:]) for line in commands.splitlines()] == [0, 0]
    assert Path("tracks.txt").read_text() == Path("tracks/door/a.mp4.txt").read_text() != ""
