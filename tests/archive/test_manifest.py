from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crowdseg_dist.errors import UsageError
from tests.support.keys import listed, touch

EXPECTED = {
    "1/cafe\u0301.mp4": ("007", "2026-03-14 08:15:00"),
    "2/event": ("site/7", "2026-03-14 08:15:00.250000"),
}


@pytest.fixture
def with_manifest(tmp_path):
    touch(tmp_path / "in", *EXPECTED)

    def run(text, **settings):
        if text is not None:
            (tmp_path / "manifest").write_text(text, encoding="utf-8", newline="")
        return listed(tmp_path / "in", manifest=tmp_path / "manifest", **settings)

    return run


@pytest.mark.parametrize(
    "text",
    [
        "key,camera,start\n1/café.mp4,007,2026-03-14T08:15:00Z\n2/event,site/7,1773476100250",
        "\ufeffExport\r\n\r\nStart Time;Camera;Key\r\n14.03.2026 09:15;007;1\\café.mp4\r\n"
        "2026-03-14 09:15:00,25;site/7;./2/event\r\n14.03.2026 09:15;007;1/café.mp4\r\n;;\r\n",
    ],
)
def test_csv(with_manifest, text):
    assert with_manifest(text, timezone="Europe/Paris")[0] == EXPECTED


def test_parquet(with_manifest, tmp_path):
    starts = [datetime(2026, 3, 14, 8, 15, 0, us, UTC) for us in (0, 250_000)]
    start = pa.array(starts, pa.timestamp("ns", "Asia/Tokyo"))
    table = pa.table({"Key": list(EXPECTED), "camera": ["007", "site/7"], "start": start})
    pq.write_table(table, tmp_path / "manifest")
    assert with_manifest(None)[0] == EXPECTED


def test_keys_on_one_side_only_are_shown(with_manifest):
    text = "key,start\n2/event,2026-03-14 08:15Z\ngone.mp4,2026-03-14 08:16Z"
    places, skipped = with_manifest(text, camera_name="a", cameras={"a": {"clock_offset_s": 2}})
    assert places == {"2/event": ("a", "2026-03-14 08:15:02")}
    assert skipped.examples == {
        "not in the manifest": ["1/cafe\u0301.mp4"],
        "in the manifest but not in SOURCE": ["gone.mp4"],
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2/event,a,2026-03-14 09:15", "line 2: .* give their time zone"),
        ("2/event,a,03/04/2026 09:15 UTC", "line 2: .* the day or the month first"),
        ("2/event,a,2026-03-14", "line 2: .* has no time of day"),
        ("", "lists no videos"),
        ("2/event,a\0,1773476100", "line 2: .* control character"),
        ("2/event,,1773476100", "line 2: camera is empty"),
        ("2/event,a,1773476100\n2/event,b,1773476100", "line 3: .* on line 2"),
        ("videos/2/event,a,1773476100", "Keys are relative to SOURCE"),
    ],
)
def test_mistakes_name_the_line(with_manifest, rows, message):
    with pytest.raises(UsageError, match=message):
        with_manifest(f"key,camera,start\n{rows}")
