"""Lines and zones, on paths whose answer follows from geometry."""

import runpy
from collections import Counter

import numpy as np
import pytest

from crowdseg_dist.analytics import hours
from crowdseg_dist.analytics.counts import counts
from crowdseg_dist.regions import Regions
from tests.support.tables import NINE, frames, person, truth_frames, write_frames

# People are 0.2 high, so the dead band is y = 0.48 to 0.52. Down the picture is in.
DOOR = {"door": Regions(lines={"entrance": [[0.3, 0.5], [0.7, 0.5]]})}
LOBBY = {"door": Regions(zones={"lobby": [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]})}
WALK_IN = np.linspace(0.3, 0.7, 20).tolist()


def walking(rows, x=0.5, track=0):
    return [[person(x, y, track)] for y in rows]


def rows_of(output, kind, regions, every="1h", **options):
    table = counts(output, every, regions=regions, **options)
    return [row for row in table.to_pylist() if row["kind"] == kind]


def crossed(output, regions=DOOR, **options):
    rows = rows_of(output, "line", regions, **options)
    return tuple(sum(row[f"crossings_{way}"] or 0 for row in rows) for way in ("in", "out"))


@pytest.mark.parametrize(
    ("people", "expected"),
    [
        pytest.param(walking(WALK_IN), (1, 0), id="walks in"),
        pytest.param(walking(WALK_IN + WALK_IN[::-1]), (1, 1), id="walks in and out"),
        pytest.param(walking([0.45] * 5 + [0.6] + [0.45] * 5), (0, 0), id="box flickers across"),
        pytest.param(walking([0.6] + [0.45] * 5 + [0.6]), (0, 0), id="flickers first and last"),
        pytest.param(walking([0.45, 0.45, 0.6] * 4 + [0.45]), (0, 0), id="box flickers often"),
        pytest.param(walking([0.4, 0.4, 0.5, 0.6, 0.5, 0.4, 0.4]), (0, 0), id="flicker from on it"),
        pytest.param(
            walking(WALK_IN[:9] + [0.49, 0.51, 0.515, 0.485] * 20 + WALK_IN[11:]),
            (1, 0),
            id="sways on the line and walks on",
        ),
        pytest.param(
            walking(WALK_IN[:9] + [0.49, 0.51] * 20 + WALK_IN[8::-1]),
            (0, 0),
            id="sways on the line and turns back",
        ),
        pytest.param(walking(WALK_IN, x=0.72), (0, 0), id="passes beyond one end"),
        pytest.param(walking(WALK_IN, x=0.28), (0, 0), id="passes beyond the other"),
        pytest.param(
            walking(WALK_IN, x=0.8) + walking(WALK_IN[::-1]),
            (0, 1),
            id="round the end, back through",
        ),
        pytest.param(
            [[person(0.2, 0.3)], *[[]] * 9, [person(0.8, 0.7)]], (1, 0), id="seen on each side only"
        ),
        pytest.param(
            walking([0.3, 0.3]) + walking([0.7, 0.7], track=1), (0, 0), id="two people, one a side"
        ),
        pytest.param(
            walking(WALK_IN[:8]) + [[]] * 4 + walking(WALK_IN[12:]), (1, 0), id="hidden on the line"
        ),
    ],
)
def test_line_cases(tmp_path, people, expected):
    write_frames(tmp_path, frames(people))
    assert crossed(tmp_path) == expected


def test_detections_without_a_track_are_present_but_never_cross(tmp_path):
    write_frames(tmp_path, frames(walking(WALK_IN, track=None)))
    assert crossed(tmp_path) == (0, 0)
    assert rows_of(tmp_path, "view", DOOR)[0]["mean_count"] == pytest.approx(1)
    [lobby] = rows_of(tmp_path, "zone", LOBBY)
    assert (lobby["mean_count"], lobby["visits"]) == (pytest.approx(0.5), 0)


def test_swapping_the_ends_swaps_the_directions(tmp_path):
    write_frames(tmp_path, frames(walking(WALK_IN)))
    assert crossed(tmp_path, {"door": Regions(lines={"a": [[0.7, 0.5], [0.3, 0.5]]})}) == (0, 1)


def test_feet_below_the_picture_cross_a_line_that_reaches_its_edge(tmp_path):
    write_frames(tmp_path, frames([[person(x, 1.05)] for x in WALK_IN]))
    assert crossed(tmp_path, {"door": Regions(lines={"a": [[0.5, 1], [0.5, 0.2]]})}) == (1, 0)
    assert rows_of(tmp_path, "zone", LOBBY)[0]["mean_count"] == pytest.approx(1)


@pytest.mark.parametrize("fps", [2, 10])
@pytest.mark.parametrize("frames_before", [1, 8, 9, 10, 11, 12, 19])
def test_crossing_at_midnight_counts_once_however_it_is_asked(tmp_path, fps, frames_before):
    start = f"2026-03-14T23:59:{60 - frames_before / fps:04.1f}Z"
    people = [
        [person(0.45, down, 0), person(0.55, up, 1), person(0.5, 0.4, 2), person(0.5, 0.6, 3)]
        for down, up in zip(WALK_IN, WALK_IN[::-1], strict=True)
    ]
    write_frames(tmp_path, frames(people, start, fps=fps))
    assert crossed(tmp_path) == (1, 1)
    days = crossed(tmp_path, until="2026-03-15"), crossed(tmp_path, since="2026-03-15")
    assert sorted(days) == [(0, 0), (1, 1)]


@pytest.mark.parametrize("flicker", [4, 5])
def test_flicker_at_the_turn_of_the_hour_is_no_crossing(tmp_path, flicker):
    rows = [0.53 if frame == flicker else 0.47 for frame in range(10)]
    write_frames(tmp_path, frames(walking(rows), "2026-03-14T09:59:59.5Z"))
    assert crossed(tmp_path) == crossed(tmp_path, until="2026-03-14 10:00") == (0, 0)


def test_crossing_between_two_videos_counts_once(tmp_path):
    first = frames(walking(WALK_IN[:10]))
    second = frames(walking(WALK_IN[10:]), "2026-03-14T09:00:01Z", video="door/b.mp4")
    write_frames(tmp_path, first, second)
    assert crossed(tmp_path) == (1, 0)


@pytest.mark.parametrize(
    ("later", "x"), [("2026-03-14T10:00:00Z", 0.68), ("2026-03-14T10:00:05Z", 0.32)]
)
def test_someone_else_or_a_gap_at_the_hour_is_no_crossing(tmp_path, later, x):
    before = frames(walking([0.46] * 10, x=0.32), "2026-03-14T09:59:59Z")
    write_frames(tmp_path, before, frames(walking([0.54] * 10, x=x), later))
    assert crossed(tmp_path) == (0, 0)


def test_a_visit_has_its_dwell_in_the_bin_where_it_ends(tmp_path):
    stay = [0.4] * 5 + [0.6] * 100 + [0.49] * 10 + [0.6] * 90 + [0.4] * 30 + [0.6] + [0.4] * 30
    write_frames(tmp_path, frames(walking(stay), "2026-03-14T09:59:50Z"))
    earlier, later = rows_of(tmp_path, "zone", LOBBY)
    assert (earlier["visits"], earlier["mean_dwell_s"]) == (0, None)
    assert (later["visits"], later["mean_dwell_s"]) == (1, pytest.approx(20))
    assert rows_of(tmp_path, "zone", LOBBY, since="2026-03-14 10:00") == [later]
    assert rows_of(tmp_path, "zone", LOBBY, until="2026-03-14 10:00") == [earlier]


def test_a_visit_of_hours_is_followed_back_past_the_question(tmp_path):
    write_frames(tmp_path, frames([*walking([0.8] * 900), []], fps=0.1))
    [last] = rows_of(tmp_path, "zone", LOBBY, since="2026-03-14 11:00")
    assert (last["visits"], last["mean_dwell_s"]) == (1, 9000)


def test_zones_that_tile_the_picture_add_up_to_the_view(tmp_path):
    grid = np.linspace(0, 1, 5)
    write_frames(tmp_path, frames([[person(x, y, None) for x in grid for y in grid]]))
    notched = [[0, 0], [1, 0], [0.5, 0.5], [1, 1], [0, 1]]
    zones = {"door": Regions(zones={"notched": notched, "notch": [[1, 0], [1, 1], [0.5, 0.5]]})}
    peaks = [row["peak_count"] for row in rows_of(tmp_path, "zone", zones)]
    assert sum(peaks) == 25 and 4 <= peaks[1] <= 9


def test_batches_do_not_show(tmp_path, monkeypatch):
    random = np.random.default_rng(1)
    paths = 0.5 + random.normal(0, 0.012, (300, 4, 2)).cumsum(axis=0)
    people = [[person(x + 0.05 * n, y, n) for n, (x, y) in enumerate(row)] for row in paths]
    write_frames(tmp_path, frames(people, "2026-03-14T09:59:45Z"))
    both = {"door": Regions(zones=LOBBY["door"].zones, lines=DOOR["door"].lines)}
    whole = counts(tmp_path, "7s", regions=both).to_pylist()
    assert sum(crossed(tmp_path)) > 3
    monkeypatch.setattr(hours, "_BATCH_VALUES", 30)
    for row, other in zip(whole, counts(tmp_path, "7s", regions=both).to_pylist(), strict=True):
        assert row.pop("start") == other.pop("start")
        assert row == pytest.approx(other)


@pytest.mark.parametrize("start", [NINE, "2026-03-14T09:59:55Z"])
@pytest.mark.parametrize(
    "name", ["pets-s2l1", "pets-s1l1", "caviar-corridor", "tud-stadtmitte", "mot17-09"]
)
def test_true_tracks_cross_as_often_as_the_scoring_script_says(tmp_path, datasets, name, start):
    script = runpy.run_path(str(datasets.parent / "score.py"))
    table = truth_frames(datasets / name, start)
    boxes = [
        np.array(
            [
                [p["left"], p["top"], p["left"] + p["width"], p["top"] + p["height"], p["track_id"]]
                for p in people
            ]
        ).reshape(-1, 5)
        for people in table["people"].to_pylist()
    ]
    size = table["frame_width"][0].as_py(), table["frame_height"][0].as_py()
    lines = {
        str((axis, share)): [[0, share], [1, share]] if axis else [[share, 1], [share, 0]]
        for axis, share in script["LINES"]
    }
    write_frames(tmp_path, table)
    ours = Counter()
    for row in rows_of(tmp_path, "line", {"door": Regions(lines=lines)}):
        ours[row["name"], 1] += row["crossings_in"]
        ours[row["name"], -1] += row["crossings_out"]
    theirs = script["crossings"](boxes, size)
    assert theirs.total() > 0
    assert +ours == {(str(line), side): number for (line, side), number in (+theirs).items()}
