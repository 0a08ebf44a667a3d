"""Random uploads, replacements and expiries between runs, against promises 2 to 5."""

import os
import random

import pytest

from tests.support.archives import Archive, assert_sound, street_video

SEEDS = int(os.environ.get("CROWDSEG_HISTORIES", 6))
EDGES_S = (0, 14 * 3600)  # ten o'clock, and midnight


def by_hour(rows):
    hours = {}
    for row in rows:
        hours.setdefault(row["time"].replace(minute=0, second=0, microsecond=0), []).append(row)
    return hours


@pytest.mark.parametrize("seed", range(SEEDS))
def test_runs_add_up_whatever_happens_between_them(archive, tmp_path, seed):
    rng = random.Random(seed)
    everything = Archive(tmp_path / "everything", tmp_path / "unused", archive.model_file)
    edges = rng.sample(EDGES_S, rng.randint(1, 2))
    starts = {}  # of the videos that are there
    lost = set()  # videos that expired, or were replaced by rubbish
    tainted = set()  # the edges that were redone after losing a video
    rows = []

    def edge_of(start):
        return min(EDGES_S, key=lambda edge: abs(edge - start))

    def upload(start, tag):
        data = street_video(rng.choice([1, 3, 4, 8]), rng.randint(1, 2))
        key = archive.put(start, data, tag=tag)
        everything.put(start, data, tag=tag)
        starts[key] = start
        lost.difference_update({(key, edge_of(start))})
        return edge_of(start)

    for _ in range(6):
        changed, spoilt = set(), False
        counted = dict(starts)
        for action in rng.choices(
            ["upload", "replace", "expire", "spoil"], [6, 2, 2, 1], k=rng.randint(1, 3)
        ):
            if action == "upload" or not counted:
                start, tag = rng.choice(edges) + rng.randint(-14, 10), rng.choice(["", "", "_2"])
                changed.add(upload(start, tag))
                counted = {key: each for key, each in counted.items() if each != start}
                continue
            key = rng.choice(sorted(counted))
            start, tag = counted.pop(key), "_2" * key.endswith("_2.mp4")
            if action == "replace":
                changed.add(upload(start, tag))
                continue
            lost.add((key, edge_of(start)))
            del starts[key]
            if action == "expire":
                archive.source.delete(key)
            else:
                archive.put(start, b"rubbish", tag=tag)
                spoilt = True
        tainted |= changed & {edge for _, edge in lost}

        before, files = rows, archive.files()
        summary = archive.run(clip_seconds=rng.choice([3, None]))
        rows = archive.rows()
        assert summary.complete
        assert_sound(rows)
        gone = {key for key, _ in lost}
        assert [r for r in rows if r["video"] in gone] == [r for r in before if r["video"] in gone]
        if not changed:
            assert rows == before
            assert spoilt or (archive.files(), summary.tasks) == (files, 0)
        assert archive.run().tasks == 0

    found, expected = by_hour(rows), by_hour(everything.rows_of_one_run())
    for hour in found.keys() | expected.keys():
        if (EDGES_S[0] if hour.hour in (9, 10) else EDGES_S[1]) not in tainted:
            assert found.get(hour) == expected.get(hour), hour
