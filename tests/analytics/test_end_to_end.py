"""From video to kept counts, through a real run."""

from dataclasses import replace
from itertools import islice

import pytest

from crowdseg_dist.analytics.kept import read_counts
from crowdseg_dist.archive.purging import purge
from crowdseg_dist.engine.running import run
from crowdseg_dist.settings import Job
from crowdseg_dist.synthetic.street import Street
from crowdseg_dist.video.writing import write_video
from tests.support.cluster import start_shared_ray


def test_someone_on_the_line_as_clip_file_and_hour_end_crosses_once(tmp_path):
    start_shared_ray()
    street = Street(seed=1, seconds=12)
    street.walks = [replace(street.walks[0], times_s=(1, 11), xs=(-0.05, 1.05), ys=(0.8, 0.8))]
    pictures = street.frames()
    for start in ("09-59-54", "10-00-00"):
        write_video(tmp_path / f"in/door/2026-03-14-{start}.mp4", islice(pictures, 60), 10)
    (tmp_path / "model").write_bytes(street.model().to_bytes())
    job = Job(
        source=tmp_path / "in",
        output=tmp_path / "out",
        model=tmp_path / "model",
        layout="ffmpeg",
        timezone="UTC",
        clip_seconds=3,
        counts={"every": "1h"},
        cameras={"door": {"lines": {"middle": [[0.5, 1], [0.5, 0]]}}},
    )

    def kept():
        rows = [row for row in read_counts(job.output).to_pylist() if row["kind"] == "line"]
        return [(row["crossings_in"], row["crossings_out"], row["observed_s"]) for row in rows]

    run(job)
    assert kept() == [(0, 0, pytest.approx(6)), (1, 0, pytest.approx(6))]
    before = kept()
    purge(job.output, cameras="door")
    run(job)
    assert kept() == before
    purge(job.output, since="2026-03-14 10:00", counts=True)
    assert kept() == before[:1]
