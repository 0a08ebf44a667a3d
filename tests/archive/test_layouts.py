import random
import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from crowdseg_dist.archive.layouts import Layout
from crowdseg_dist.archive.listing import list_archive
from crowdseg_dist.archive.placing import KeyPlacer
from crowdseg_dist.errors import UsageError
from crowdseg_dist.moments import to_us
from crowdseg_dist.settings import Job, Settings
from tests.support.keys import listed, touch

PARIS = {"timezone": "Europe/Paris"}
PRESETS = [
    ("frigate", "2026-03-14/09/door/05.20.mp4", "door", "2026-03-14 09:05:20"),
    ("mediamtx", "door/2026-02-11_01-48-20-232416.ts", "door", "2026-02-11 00:48:20.232416"),
    ("shinobi", "door/2026-03-14T09-15-00.webm", "door", "2026-03-14 08:15:00"),
    ("ffmpeg", "007/2026-03-14-09-10-00.MP4", "007", "2026-03-14 08:10:00"),
    ("unifi", "Door/2026-03-14/2026-03-14T09-05-40 motion.mp4", "Door", "2026-03-14 08:05:40"),
    (
        "dahua",
        "2026-08-24/001/dav/00/00.00.00-01.00.00[M][0@0][0].dav",
        "001",
        "2026-08-23 22:00:00",
    ),
    (
        "reolink",
        "Mp4Record/2026-09-10/RecM02_DST20260910_000740_000804_6732828_983366.mp4",
        "yard",
        "2026-09-09 22:07:40",
    ),
]


@pytest.mark.parametrize(("preset", "key", "camera", "time"), PRESETS)
def test_presets(tmp_path, preset, key, camera, time):
    stem = key.rpartition(".")[0]
    touch(tmp_path, key, f"{stem}.jpg", f"{key}.part", "stray.mp4", "._stray.mp4")
    name = camera if preset == "reolink" else None
    places, skipped = listed(tmp_path, layout=preset, camera_name=name, **PARIS)
    assert places == {key: (camera, time)}
    assert skipped.lines()[0] == "Skipped 1 video not matching the layout: 'stray.mp4'"
    assert skipped.other_files == {".jpg": 1, ".part": 1, "hidden": 1}

    one_file, _ = listed(tmp_path / key, layout=preset, camera_name=name, **PARIS)
    assert list(one_file.values()) == [(camera, time)]

    with pytest.raises(UsageError, match=rf"use --layout {preset}\b.*--layout none"):
        listed(tmp_path)
    assert listed(tmp_path, layout="none")[0][key] == (key, "1970-01-01 00:00:00")


@pytest.mark.parametrize(
    ("template", "key", "camera"),
    [
        ("{camera}/%Y-%m-%d_%H-%M-%S.mp4", "a=b é/2026-03-14_14-05-20.mp4", "a=b é"),
        ("{camera}/{camera}/%y%m%d/%H%M%S", "site/7/260314/140520.mkv", "site/7"),
        ("{camera}_%F %T*", "front_door_2026-03-14 14:05:20 (1).avi", "front_door"),
        ("%Y/%j/[{camera}] %I.%M.%S %p.*", "2026/073/[x] 2.05.20 PM.mov", "x"),
        ("{camera}/%d%b%Y-%H%M%S%z.rec", "x/14Mar2026-080520-0500.rec", "x"),
        ("{camera}/%s%f.mp4", "x/1773493520000.mp4", "x"),
    ],
)
def test_templates(tmp_path, template, key, camera):
    touch(tmp_path, key, f"{key[:-4]}.jpg")
    assert listed(tmp_path, layout=template, **PARIS)[0] == {key: (camera, "2026-03-14 13:05:20")}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layout": "frigat"}, "did you mean 'frigate'?"),
        ({"layout": "shinobi"}, "--timezone Europe/Paris"),
        ({"layout": "reolink", **PARIS}, "add --camera-name"),
        ({"layout": "{cam}/%F_%T"}, "did you mean '{camera}'?"),
        ({"layout": "{camera}/%F/*.mp4"}, "has no hour (%H)"),
        ({"layout": "{camera}/%F/%H/*.mp4"}, "has no minute (%M)"),
        ({"layout": "ffmpeg", **PARIS}, "use --layout shinobi --timezone ZONE with SOURCE "),
        ({"layout": "none", "since": "3d"}, "need the videos' times"),
    ],
)
def test_wrong_layouts(tmp_path, settings, message):
    touch(tmp_path, "videos/door/2026-03-14T09-15-00.mp4")
    with pytest.raises(UsageError, match=re.escape(message)):
        listed(tmp_path, **settings)


def test_a_name_that_gives_the_end(tmp_path):
    touch(tmp_path, "Door/2026-03-14/2026-03-14T09-05-40 motion.mp4")
    with list_archive(Job(source=tmp_path, output="o", layout="unifi", timezone="UTC")) as listing:
        (video,) = listing.videos(*next(listing.camera_days()))
    assert video.start_us(40_000_000) == to_us(datetime(2026, 3, 14, 9, 5, tzinfo=UTC))


def test_each_camera_has_its_own_clock(tmp_path):
    touch(tmp_path, *(f"{camera}/2026-03-14T09-00-00.mp4" for camera in "abc"))
    cameras = {"a": {"clock_offset_s": -90.5}, "b": {"timezone": "Asia/Kathmandu"}}
    assert sorted(listed(tmp_path, layout="shinobi", cameras=cameras, **PARIS)[0].values()) == [
        ("a", "2026-03-14 07:58:29.500000"),
        ("b", "2026-03-14 03:15:00"),
        ("c", "2026-03-14 08:00:00"),
    ]


def test_unclear_times_are_reported_and_not_guessed(tmp_path):
    names = [
        "10-25T01-59-59",
        "10-25T02-30-00",
        "10-25T03-00-00",
        "03-29T02-30-00",
        "02-30T00-00-00",
    ]
    touch(tmp_path, *(f"a/2026-{name}.mp4" for name in names))
    places, skipped = listed(tmp_path, layout="shinobi", **PARIS)
    assert [time for _, time in places.values()] == ["2026-10-24 23:59:59", "2026-10-25 02:00:00"]
    assert skipped.examples == {
        "named in the hour that repeats when the clocks go back": ["a/2026-10-25T02-30-00.mp4"],
        "named in the hour that is skipped when the clocks go forward": [
            "a/2026-03-29T02-30-00.mp4"
        ],
        "named with a date or time that does not exist": ["a/2026-02-30T00-00-00.mp4"],
    }


def test_a_summer_mark_keeps_the_repeated_hours_apart(tmp_path):
    winter = "Mp4Record/2026-10-25/RecM02_20261025_023000_023100_0_1.mp4"
    summer = "Mp4Record/2026-10-25/RecS02_DST20261025_023000_023100_0_1.mp4"
    settings = {"layout": "reolink", "camera_name": "yard", **PARIS}
    touch(tmp_path, winter)
    assert listed(tmp_path, **settings)[1].unmatched == 1  # this camera may never write the mark
    touch(tmp_path, summer)
    assert listed(tmp_path, **settings)[0] == {
        summer: ("yard", "2026-10-25 00:30:00"),
        winter: ("yard", "2026-10-25 01:30:00"),
    }
    with list_archive(Job(source=tmp_path, output="o", **settings)) as listing:
        assert [v.backup for v in listing.videos(*next(listing.camera_days()))] == [True, False]


@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Europe/Dublin", "2026-10-25 01:00Z"),
        ("America/New_York", "2026-03-08 07:00Z"),
        ("America/Santiago", "2026-04-05 03:00Z"),
        ("Australia/Lord_Howe", "2026-04-04 15:00Z"),
        ("Pacific/Chatham", "2026-09-26 14:00Z"),
    ],
)
def test_names_written_round_a_change_of_clocks_read_back_exactly(zone, change):
    generator = random.Random(1)
    layout = Layout("{camera}/{dst}%F_%T.%f")
    placer = KeyPlacer(layout, Settings(timezone=zone), "")
    for seconds in sorted(generator.uniform(-15 * 3600, 15 * 3600) for _ in range(1000)):
        moment = datetime.fromisoformat(change) + timedelta(seconds=seconds)
        shown = moment.astimezone(ZoneInfo(zone))
        mark = "" if shown.fold else "DST"
        place = placer.place(f"a/{mark}{shown:%Y-%m-%d_%H:%M:%S.%f}.mp4", all_seen=True)
        assert place.named_us == to_us(moment)
