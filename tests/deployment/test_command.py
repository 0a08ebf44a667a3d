"""What holds for every command, and for the package as a whole."""

import subprocess
import sys

import pytest

import crowdseg_dist
from crowdseg_dist.cli.commands import run
from crowdseg_dist.cli.main import build_parsers, main, parse

HEAVY = {"av", "boto3", "cv2", "numba", "numpy", "pyarrow", "pydantic", "ray", "scipy"}


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "crowdseg_dist", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Exit status" in done.stdout
    assert not HEAVY & {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("words", [["--version"], *([name, "-h"] for name in build_parsers()[1])])
def test_version_and_each_help(words, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(words)
    expected = crowdseg_dist.__version__ if len(words) == 1 else words[0]
    assert f"crowdseg {expected}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["rn"], "did you mean 'run'?"),
        (["run", "a", "b", "--time-zone", "UTC"], "did you mean --timezone?"),
        (["run", "a", "b", "c"], "'c' was not expected"),
        (["run", "a", "b", "--fps"], "expected one argument"),
        (["run", "a"], "no output was given"),
    ],
)
def test_wrong_usage_is_one_line(words, message, capsys):
    assert main(words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_flags_may_come_between_source_and_output():
    arguments = parse(["run", "in", "--fps", "5", "out"])
    assert (arguments.source, arguments.output) == ("in", "out")


def test_an_unforeseen_error_has_no_traceback_unless_asked(monkeypatch, capsys):
    monkeypatch.setattr(run, "execute", lambda arguments: 1 / 0)
    monkeypatch.delenv("CROWDSEG_DEBUG", raising=False)
    assert main(["run"]) == 1
    assert capsys.readouterr().err.startswith("crowdseg: ZeroDivisionError: division by zero")
    monkeypatch.setenv("CROWDSEG_DEBUG", "1")
    with pytest.raises(ZeroDivisionError):
        main(["run"])


def test_every_public_name_is_there():
    assert all(callable(getattr(crowdseg_dist, name)) for name in crowdseg_dist.__all__)
    lazy = [name for names in crowdseg_dist._NAMES_BY_MODULE.values() for name in names]
    assert sorted(lazy) == sorted(crowdseg_dist.__all__)
