"""Tiny archives of rendered footage, and a plain reader's view of their results."""

import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from crowdseg_dist.engine.running import run
from crowdseg_dist.results.schema import FRAMES
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import open_store
from crowdseg_dist.synthetic.street import Street
from crowdseg_dist.video.writing import write_video
from tests.support.videos import repeat_video

LAYOUT = "{camera}/%Y-%m-%d_%H-%M-%S*.mp4"
FPS = 10
SIZE = (160, 120)
TEN = datetime(2026, 3, 14, 10, tzinfo=UTC)


@cache
def street_video(seconds=4, seed=1, fps=FPS):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "street.mp4"
        write_video(path, Street(seed, seconds, fps, SIZE, people=2).frames(), fps, keyframe_s=1)
        return path.read_bytes()


@cache
def cut_short_video():
    """Three quarters of an MP4 whose index comes first, so that its start can be decoded."""
    with tempfile.TemporaryDirectory() as folder:
        (whole := Path(folder) / "whole.mp4").write_bytes(street_video())
        data = repeat_video(whole, Path(folder) / "a.mp4", 1, movflags="faststart").read_bytes()
        return data[: len(data) * 3 // 4]


def video_with_a_hole(seconds=8):
    """Its index is whole, but some early frames cannot be decoded."""
    data = bytearray(street_video(seconds))
    length = len(data) // 8
    first = data.index(b"mdat") + 2 * length
    data[first : first + length] = bytes(length)
    return bytes(data)


@cache
def street_model():
    return Street(1, 1, FPS, SIZE).model().to_bytes()


def at(seconds):
    """So long after ten o'clock."""
    return TEN + timedelta(seconds=seconds)


class Archive:
    def __init__(self, source, output, model_file):
        self.source, self.output = open_store(source), open_store(output)
        self.model_file = model_file

    def put(self, start, data=None, camera="door", tag=""):
        """Upload a video that starts at a time, or so many seconds after ten. Returns its key."""
        start = start if isinstance(start, datetime) else at(start)
        key = f"{camera}/{start:%Y-%m-%d_%H-%M-%S}{tag}.mp4"
        self.source.write(key, street_video() if data is None else data)
        return key

    def job(self, **changes):
        settings = {"source": self.source.uri, "output": self.output.uri, "model": self.model_file}
        return Job(**settings | {"layout": LAYOUT, "timezone": "UTC"} | changes)

    def command(self, *flags):
        """The arguments of Python that run the same job."""
        settings = ["--layout", LAYOUT, "--timezone", "UTC", "--model", str(self.model_file)]
        return ["-m", "crowdseg_dist", "run", self.source.uri, self.output.uri, *settings, *flags]

    def run(self, **changes):
        return run(self.job(**changes))

    def rows(self):
        return read_rows(self.output)

    def files(self):
        """The ETag of each file of the table."""
        return {entry.key: entry.etag for entry in self.output.list("frames/")}

    def rewritten(self, before):
        """The hours of the day whose files are not as they were."""
        return sorted(int(key[-10:-8]) for key, _ in self.files().items() - before.items())

    def rows_of_one_run(self, **changes):
        """What a first run over the archive as it now is would give."""
        with tempfile.TemporaryDirectory() as output:
            self.run(**changes, output=output)
            return read_rows(open_store(output))


def read_rows(store):
    """All rows of an output. Fails on a file in frames/ that is not whole, or has other columns."""
    tables = [
        pq.ParquetFile(pa.BufferReader(store.read(entry.key))).read()
        for entry in sorted(store.list("frames/"))
    ]
    assert all(table.schema.equals(FRAMES) for table in tables)
    return [row for table in tables for row in table.to_pylist()]


def frames_by_video(rows):
    return Counter(row["video"] for row in rows)


def assert_sound(rows):
    """Every frame and every moment once, and a count exactly where the status is ok."""
    assert len({(row["camera"], row["video"], row["frame"]) for row in rows}) == len(rows)
    assert len({(row["camera"], row["time"] or row["offset_s"]) for row in rows}) == len(rows)
    for row in rows:
        assert row["count"] == (len(row["people"]) if row["status"] == "ok" else None)
        tracks = [person["track_id"] for person in row["people"] if person["track_id"] is not None]
        assert len(set(tracks)) == len(tracks)
