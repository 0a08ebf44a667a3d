import os
import random
from datetime import datetime, timedelta
from urllib.parse import unquote

import pytest

from crowdseg_dist.archive import spool, walking
from crowdseg_dist.archive.listing import list_archive
from crowdseg_dist.errors import UsageError
from crowdseg_dist.moments import DAY_US, HOUR_US, Window, to_us
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import open_store
from tests.support.keys import listed, touch


def times(job, window):
    with list_archive(job, window) as listing:
        return listing.margin_us, [
            (video.entry.key, video.named_us)
            for camera, day in listing.camera_days()
            for video in listing.videos(camera, day)
        ]


@pytest.mark.parametrize(
    ("layout", "pattern"),
    [
        ("frigate", "%Y-%m-%d/%H/{camera}/%M.%S.mp4"),
        ("shinobi", "{camera}/%Y-%m-%dT%H-%M-%S.mp4"),
        ("dahua", "%Y-%m-%d/{camera}/dav/%H/%H.%M.%S-x.dav"),
        (None, "{camera}/%Y/%m/%d/%H%M%S.mp4"),
        (None, "{camera}/rec_%Y%d%m_%H%M%S.mp4"),
        (None, "%Y%m%d%H%M%S_{camera}.mp4"),
        (None, "%m/%y/{camera}/%j-%H%M%S+0930.mp4"),
    ],
)
def test_a_narrowed_listing_misses_nothing(tmp_path, monkeypatch, layout, pattern):
    monkeypatch.setattr(spool, "_MOST_IN_MEMORY", 7)
    monkeypatch.setattr(walking, "_PAGE", 5)
    generator = random.Random(2)
    start = datetime.fromisoformat("2025-12-27 00:00Z")
    for _ in range(150):
        moment = start + timedelta(seconds=generator.randrange(10 * 86400))
        touch(tmp_path, moment.strftime(pattern).format(camera=generator.choice("abc")))
    job = Job(
        source=tmp_path,
        output="unused",
        layout=layout or pattern.replace("+0930", "%z"),
        timezone="America/Los_Angeles",
        cameras={"a": {"timezone": "Pacific/Auckland"}, "b": {"clock_offset_s": -200_000}},
    )
    margin_us, everything = times(job, Window())
    assert len(everything) == 150
    for _ in range(6):
        since_us = to_us(start) + generator.randrange(240) * HOUR_US
        until_us = generator.choice([since_us + HOUR_US, since_us + 2 * DAY_US, None])
        wide = Window(since_us - margin_us, until_us and until_us + margin_us)
        assert times(job, Window(since_us, until_us))[1] == [
            video for video in everything if video[1] in wide
        ]


def test_since_asks_the_store_for_recent_prefixes_only(bucket, proxy):
    store = open_store(bucket)
    for day in ("01", "02", "14"):
        store.write(f"f/2026-03-{day}/09/door/05.20.mp4", b"")
        store.write(f"s/door/2026-03-{day}T09-05-20.mp4", b"")
    proxy.requests.clear()
    for source, layout in (("f", "frigate"), ("s", "shinobi")):
        places, _ = listed(f"{bucket}/{source}", layout=layout, timezone="UTC", since="2026-03-14")
        assert list(places.values()) == [("door", "2026-03-14 09:05:20")]
    asked = " ".join(unquote(path) for _, path in proxy.requests)
    assert "2026-03-01" not in asked and "2026-03-02" not in asked
    assert "start-after=s/door/2026-03-12T23" in asked


def test_without_a_layout_each_video_is_a_camera(tmp_path):
    touch(tmp_path, "a.mp4", "a.MKV", "x/a.mp4", "notes.txt", "out/render.mp4", "clip.bin")
    touch(tmp_path, os.fsdecode(b"caf\xe9.mp4"), "x/.snapshot/a.mp4")
    places, skipped = listed(tmp_path, output=tmp_path / "out")
    assert [camera for camera, _ in places.values()] == ["a.MKV", "a.mp4", "x/a.mp4"]
    assert skipped.examples == {"with a name that is not UTF-8": ["caf\\udce9.mp4"]}
    assert skipped.other_files == {".txt": 1, ".bin": 1}  # the hidden folder was never opened
    assert listed(tmp_path / "clip.bin", camera_name="door")[0]["clip.bin"][0] == "door"


def test_a_misspelt_camera_suggests_the_right_one(tmp_path):
    touch(tmp_path, "2026-03-14/09/front_door/05.20.mp4")
    job = Job(source=tmp_path, output="o", layout="frigate", cameras={"frontdoor": {}})
    with list_archive(job) as listing:
        listing.check_cameras(["frontdoor"])  # counted before, and since expired
        with pytest.raises(UsageError, match="did you mean 'front_door'"):
            listing.check_cameras()


def test_a_time_zone_decides_keys_only_where_names_are_local(tmp_path):
    def zone(layout):
        job = Job(source=tmp_path, output="o", layout=layout, timezone="Europe/Paris")
        with list_archive(job) as listing:
            return listing.placement("door")["timezone"]

    assert [zone("frigate"), zone("none"), zone("shinobi")] == [None, None, "Europe/Paris"]
