"""The demo's recordings, as a recorder would save them, and its job file."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from crowdseg_dist.analytics.labels import People
from crowdseg_dist.synthetic.street import Street
from crowdseg_dist.video.writing import write_video

START = datetime(2026, 3, 14, 9)
FILE_S, FPS = 30, 10
WIDTH, HEIGHT = 320, 240

JOB = """\
source = "archive"
output = "results"
layout = "ffmpeg"  # keys such as door/2026-03-14-09-00-00.mp4
timezone = "UTC"

# Places run from (0, 0) at the top left to (1, 1), and are judged at people's feet.
[cameras.door]
lines.entrance = [[0.5, 1.0], [0.5, 0.3]]

[cameras.square]
lines.middle = [[0.5, 1.0], [0.5, 0.3]]
zones.kiosk = [[0.1, 0.6], [0.4, 0.6], [0.4, 1.0], [0.1, 1.0]]
"""


@dataclass(frozen=True)
class Camera:
    name: str
    seed: int
    people: int
    starts_s: tuple[int, ...]  # of its files


CAMERAS = (
    Camera("door", seed=1, people=3, starts_s=(0, 30, 60, 90)),
    Camera("square", seed=2, people=5, starts_s=(0, 30, 90)),  # one file is missing
)


def film(camera: Camera, archive: Path) -> list[People]:
    """Write the camera's files, and return who is truly in each of their frames."""
    street = Street(camera.seed, camera.starts_s[-1] + FILE_S, FPS, (WIDTH, HEIGHT), camera.people)
    truth = []
    for start_s in camera.starts_s:
        numbers = range(start_s * FPS, (start_s + FILE_S) * FPS)
        write_video(archive / key(camera, start_s), map(street.frame, numbers), FPS)
        truth += [People(boxes, ids) for ids, boxes in map(street.truth, numbers)]
    return truth


def key(camera: Camera, start_s: int) -> str:
    return f"{camera.name}/{START + timedelta(seconds=start_s):%Y-%m-%d-%H-%M-%S}.mp4"
