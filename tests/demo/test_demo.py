import re
import shlex

import duckdb
import pytest

from crowdseg_dist.cli.main import main
from tests.support.cluster import start_shared_ray


def test_the_demo_counts_near_the_truth_and_what_it_suggests_works(tmp_path, capsys):
    start_shared_ray()
    parent = tmp_path / "Ann's files"
    (parent / "crowdseg-demo").mkdir(parents=True)
    (parent / "crowdseg-demo" / "job.toml").write_text("mine")

    assert main(["demo", str(parent)]) == 0

    printed = capsys.readouterr().out
    assert [path.read_text() for path in (parent / "crowdseg-demo").iterdir()] == ["mine"]
    figures = re.findall(r"^(?:door|square) .* ([\d.]+) +([\d.]+)$", printed, re.MULTILINE)
    assert len(figures) == 8
    for counted, true in figures:
        assert float(counted) == pytest.approx(float(true), rel=0.2, abs=1)
    assert "square" in (parent / "crowdseg-demo-2" / "report.html").read_text()

    (query,) = re.findall(r"SELECT .*", printed)
    assert sorted(row[0] for row in duckdb.sql(query).fetchall()) == ["door", "square"]
    commands = re.findall(r"^  .*? ((?:counts|render) .*)", printed, re.MULTILINE)
    assert [main(shlex.split(command)) for command in commands] == [0, 0]
    assert (parent / "crowdseg-demo-2" / "boxes.mp4").exists()


def test_a_place_that_cannot_be_written_is_refused(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["demo", str(tmp_path / "file")]) == 1
    assert "cannot make" in capsys.readouterr().err
