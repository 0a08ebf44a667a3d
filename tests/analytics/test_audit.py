import csv
import json

import cv2
import numpy as np
import pyarrow as pa
import pytest

from crowdseg_dist.analytics.audit import draw_audit, score_audit
from crowdseg_dist.analytics.estimate import estimate
from crowdseg_dist.analytics.sampling import sample_frames
from crowdseg_dist.cli.main import main
from crowdseg_dist.errors import CrowdsegError, UsageError
from tests.support.tables import crowd, frames, write_frames
from tests.support.videos import drawn_number, write_numbered


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    """Frame n shows its number, and is counted as n % 4 + 1, or is black from 80 on."""
    root = tmp_path_factory.mktemp("audit")
    write_numbered(root / "videos/=door.mp4", frames=100, fps=25)
    people = [crowd(n % 4 + 1) if n < 80 else "black" for n in range(100)]
    write_frames(root / "out", frames(people, fps=25, video="=door.mp4"), source=root / "videos")
    return root / "out"


@pytest.fixture
def sheet(output, tmp_path):
    draw_audit(output, tmp_path, frames=20, seed=1)
    return tmp_path / "sheet.csv"


def rows_of(sheet):
    return list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))


def fill(sheet, change=lambda lines: lines):
    """As if there was always one person fewer than counted."""
    lines = [f"{row['picture']},{int(row['frame']) % 4}" for row in rows_of(sheet)]
    sheet.write_text("\n".join(change(["picture,people", *lines])), "utf-8")
    return sheet


def test_the_pictures_are_the_frames_and_the_sheet_gives_nothing_away(sheet):
    rows = rows_of(sheet)
    numbers = [int(row["frame"]) for row in rows]
    pictures = [cv2.imread(str(sheet.parent / row["picture"]), 0) for row in rows]
    assert list(map(drawn_number, pictures)) == numbers != sorted(numbers)
    assert len(set(numbers)) == 20 and max(numbers) < 80
    assert {(row["video"], row["people"]) for row in rows} == {("'=door.mp4", "")}
    assert list(rows[0]) == ["picture", "video", "frame", "time", "people"]


def test_the_commands_draw_and_score(output, tmp_path, capsys):
    (tmp_path / "job.toml").write_text(
        "[cameras.door]\nmask = [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]"
    )
    flags = ["--out", str(tmp_path), "--frames", "20", "--job", str(tmp_path / "job.toml")]
    assert main(["audit", str(output), *flags]) == 0
    assert np.ptp(cv2.imread(str(next(tmp_path.glob("*.jpg"))))[60:]) <= 2
    capsys.readouterr()
    assert main(["audit", "--sheet", str(fill(tmp_path / "sheet.csv")), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    figures = [found[name] for name in ("counted_mean", "bias", "mean_error", "corrected_mean")]
    assert figures == pytest.approx([2.5, 1, 1, 1.5])
    assert 1.3 < found["low"] < 1.45 and 1.55 < found["high"] < 1.7
    assert main(["audit", "--sheet", str(tmp_path / "sheet.csv")]) == 0
    assert "corrected mean    1.50  (95% interval 1.3" in capsys.readouterr().out


def test_a_sheet_as_a_spreadsheet_saves_it_gives_the_same_result(sheet):
    clean = score_audit(fill(sheet))
    lines = sheet.read_text().upper().replace(",", ";").splitlines()
    saved = ["\ufeffDoor, March", "", lines[0], *lines[:0:-1], ";", ""]
    sheet.write_bytes("\r\n".join(saved).encode())
    assert score_audit(sheet) == clean


def with_people(line, text):
    return f"{line.split(',')[0]},{text}"


def test_stopping_early_or_skipping_widens_the_interval(sheet):
    def stop_early(lines):
        blanks = [with_people(line, "") for line in lines[13:]]
        return [lines[0], with_people(lines[1], "Skip"), *lines[2:13], *blanks]

    found = score_audit(fill(sheet, stop_early)).estimate
    assert (found.frames, found.corrected_mean) == (11, pytest.approx(1.5))
    assert found.high > 1.75


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda line: with_people(line, ""), "line 3: people is empty: write 0 for nobody"),
        (lambda line: with_people(line, "3-4"), "line 3: people should be a plain number"),
        (lambda line: with_people(line, "-1"), "line 3: people should be 0 to"),
        (lambda line: f"{line}\n{line}", "line 4: .* is already on line 3"),
        (lambda line: "abcdef-0002.jpg,1", "line 3: .* is not one of this audit's pictures"),
    ],
)
def test_an_unclear_row_is_named(sheet, change, message):
    fill(sheet, lambda lines: [*lines[:2], change(lines[2]), *lines[3:]])
    with pytest.raises(UsageError, match=message):
        score_audit(sheet)


def test_an_audit_is_not_overwritten_scored_empty_or_drawn_from_missing_video(output, sheet):
    with pytest.raises(UsageError, match="already holds an audit"):
        draw_audit(output, sheet.parent)
    with pytest.raises(UsageError, match="has 0 rows filled in"):
        score_audit(sheet)
    with pytest.raises(CrowdsegError, match="is gone: audit a period after 2026-03-14 09:00"):
        draw_audit(output, sheet.parent / "again", source=sheet.parent)
    assert not (sheet.parent / "again").exists()


def simulate(errors, duration_s, size, rounds):
    """How often the interval holds the true mean."""
    counts = np.arange(len(errors)) % 7 + 5
    truth = np.average(counts - errors, weights=duration_s)
    table = pa.table({"duration_s": duration_s, "count": counts, "error": errors})
    random, held = np.random.default_rng(0), 0
    for _ in range(rounds):
        sample = sample_frames([table[:500], table[500:]], size, random)
        columns = (sample.frames[name].to_numpy() for name in ("error", "duration_s", "chance"))
        found = estimate(sample.mean_count, *columns)
        held += found.low - 1e-9 <= truth <= found.high + 1e-9
    return held / rounds


def test_the_interval_holds_when_the_slow_frames_are_the_wrong_ones():
    is_slow = np.arange(2000) < 100
    errors = np.random.default_rng(0).integers(-1, 2, 2000) - 2.0 * is_slow
    assert 0.93 <= simulate(errors, np.where(is_slow, 1, 0.04), 100, rounds=1000) <= 0.97


def test_a_sample_without_errors_claims_no_certainty_but_a_census_does():
    errors = (np.arange(2000) % 100 == 0).astype(float)
    assert simulate(errors, np.full(2000, 0.1), 100, rounds=200) >= 0.95
    census = estimate(2, np.array([0.0, 1]), np.array([3.0, 1]), chance=np.ones(2))
    assert census.low == census.high == 1.75
