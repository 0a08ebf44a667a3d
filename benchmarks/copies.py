"""The labelled sets, and altered copies of them with their truth altered to match."""

import json
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from crowdseg_dist.analytics.labels import FrameLabels, read_labels
from crowdseg_dist.video.single import open_video
from crowdseg_dist.video.writing import write_video

SETS = ("pets-s2l1", "pets-s1l1", "caviar-corridor", "tud-stadtmitte", "mot17-09")
COPIES = ("mirrored", "grey", "half-size", "third-rate", "crf-32", "trembling")


@dataclass(frozen=True)
class Footage:
    video: Path
    width: int
    height: int
    truth: list[FrameLabels]  # for every frame
    first_test_frame: int


def original(folder):
    info = json.loads((folder / "info.json").read_text())
    size = info["width"], info["height"]
    labels = read_labels(folder / "gt.txt").by_frame(*size)
    truth = [labels.get(frame, FrameLabels()) for frame in range(info["frames"])]
    return Footage(next(folder.glob("video.*")), *size, truth, info["first_test_frame"])


def copy_of(folder, kind, cache):
    """Encoded like the originals, and kept in `cache`."""
    source = original(folder)
    step, shrink = (3 if kind == "third-rate" else 1), (2 if kind == "half-size" else 1)

    def picture(bgr, seconds):
        if kind == "trembling":
            move = np.eye(2, 3)
            move[:, 2] = 0.005 * source.height * np.sin(np.multiply((7.1, 5.3), seconds))
            return cv2.warpAffine(bgr, move, bgr.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        if kind == "mirrored":
            return cv2.flip(bgr, 1)
        if kind == "grey":
            return cv2.cvtColor(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        return cv2.resize(bgr, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)

    def moved(boxes):
        boxes = np.array(boxes) / shrink
        if kind == "mirrored":
            boxes[:, 0] = source.width - boxes[:, 0] - boxes[:, 2]
        return boxes

    path = cache / kind / f"{folder.name}.mp4"
    if not path.exists():
        video = open_video(source.video)
        frames = islice(video.read(video.span), 0, None, step)
        pictures = (picture(frame.bgr(), frame.time_us / 1e6) for frame in frames)
        fps = json.loads((folder / "info.json").read_text())["fps"] / step
        write_video(path, pictures, fps, keyframe_s=4, crf=32 if kind == "crf-32" else 21)
    truth = [FrameLabels(moved(t.boxes), t.ids, moved(t.ignored)) for t in source.truth[::step]]
    size = source.width // shrink, source.height // shrink
    return Footage(path, *size, truth, -(-source.first_test_frame // step))
