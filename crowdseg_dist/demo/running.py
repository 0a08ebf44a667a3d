"""The demo, from rendering its archive to writing its report."""

import itertools
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowdseg_dist.analytics.counts import counts
from crowdseg_dist.analytics.labels import People
from crowdseg_dist.analytics.report import report
from crowdseg_dist.analytics.scoring import count_crossings
from crowdseg_dist.demo.archive import CAMERAS, HEIGHT, JOB, WIDTH, film, key
from crowdseg_dist.engine.running import run
from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.settings import CameraSettings, load_job

logger = logging.getLogger(__name__)

FOLDER_NAME = "crowdseg-demo"


@dataclass(frozen=True)
class Comparison:
    camera: str
    measure: str
    counted: float | None  # None if no frame could be counted
    true: float


@dataclass(frozen=True)
class Demo:
    job: Path
    results: Path
    report: Path
    video: Path  # one of the archive's, to try commands on
    comparisons: tuple[Comparison, ...]


def demo(parent: str | os.PathLike[str] = ".") -> Demo:
    """Render an archive in a new folder inside `parent`, and count it with no model given."""
    folder = _new_folder(Path(parent).expanduser())
    job_file, archive, page = folder / "job.toml", folder / "archive", folder / "report.html"
    job_file.write_text(JOB)
    logger.info("Rendering %d cameras into %s", len(CAMERAS), archive)
    truth = {camera.name: film(camera, archive) for camera in CAMERAS}

    logger.info("Counting, as `crowdseg run --job %s` would", job_file)
    job = load_job(job_file)
    if run(job).exit_status:
        raise CrowdsegError(f"part of the demo's run failed: see `crowdseg status {job.output}`")
    table = counts(job.output, "1d", regions=job.cameras)
    comparisons = tuple(
        comparison
        for name, people in truth.items()
        for comparison in _compare(name, job.camera(name), table, people)
    )
    report(job.output, page, regions=job.cameras, every="5s")
    return Demo(job_file, folder / "results", page, archive / key(CAMERAS[0], 0), comparisons)


def _new_folder(parent: Path) -> Path:
    names = itertools.chain([FOLDER_NAME], (f"{FOLDER_NAME}-{n}" for n in itertools.count(2)))
    folder = next(parent / name for name in names if not os.path.lexists(parent / name))
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise CrowdsegError(f"cannot make {folder}: {error.strerror}") from None
    return folder


def _compare(
    camera: str, regions: CameraSettings, table: pa.Table, truth: list[People]
) -> list[Comparison]:
    rows = {row["kind"]: row for row in table.filter(pc.field("camera") == camera).to_pylist()}
    present = np.array([len(people.ids) for people in truth])
    ((outward, inward),) = count_crossings(truth, WIDTH, HEIGHT, regions.lines.values()).tolist()
    return [
        Comparison(camera, "people, on average", rows["view"]["mean_count"], float(present.mean())),
        Comparison(camera, "people, at most", rows["view"]["peak_count"], int(present.max())),
        Comparison(camera, "crossings in", rows["line"]["crossings_in"], inward),
        Comparison(camera, "crossings out", rows["line"]["crossings_out"], outward),
    ]
