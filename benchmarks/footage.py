"""Rendered footage for the scaling benchmark, made on first use."""

from datetime import datetime, timedelta
from functools import cached_property

import cv2
import numpy as np

from crowdseg_dist.synthetic.street import Street
from crowdseg_dist.video.writing import write_video
from tests.support.videos import cut_video, repeat_video

SIZE = (640, 480)
FPS = 25
LOOP_S = 20
NOISE = 4  # grey levels of a camera's sensor; without it a still scene costs nothing to decode
LAYOUT = {"layout": "ffmpeg", "timezone": "UTC"}
_START = datetime(2026, 3, 14, 9)


class Footage:
    """Videos that repeat a short loop of walking figures, so that length costs no encoding."""

    def __init__(self, folder):
        self._folder = folder

    @cached_property
    def model(self):
        path = self._folder / "street.model"
        path.write_bytes(Street(seed=1, seconds=1).model().to_bytes())
        return path

    def video(self, seconds, people=4):
        """One file, in a folder laid out as LAYOUT says."""
        loop = self._loop(f"{people}-people", people, LOOP_S, FPS, SIZE)
        return self._repeated(loop, round(seconds / LOOP_S))

    def large_video(self, seconds, size):
        """At 10 frames a second, enlarged from a smaller rendering."""
        return self._repeated(self._loop(f"{size[1]}p", 4, 8, 10, (960, 540), size), seconds // 8)

    def short_files(self, video):
        """The same packets as 10-second files."""
        folder = video.parents[1].with_name(f"{video.parents[1].name}-cut")
        if not folder.exists():
            for part, start_us in cut_video(video, folder / "door"):
                part.rename(part.with_name(_name(start_us)))
        return folder

    def _loop(self, name, people, seconds, fps, size, enlarged=None):
        path = self._folder / f"{name}.mp4"
        if not path.exists():
            street = Street(seed=2, seconds=seconds, fps=fps, size=size, people=people)
            grain = np.random.default_rng(0).normal(0, NOISE, (7, size[1], size[0], 1))
            grain = grain.astype(np.int16)
            frames = (
                (frame + grain[number % len(grain)]).clip(0, 255).astype(np.uint8)
                for number, frame in enumerate(street.frames())
            )
            if enlarged:
                frames = (cv2.resize(frame, enlarged) for frame in frames)
            write_video(path, frames, fps, crf=23)
        return path

    def _repeated(self, loop, times):
        times = max(1, times)
        path = self._folder / f"{loop.stem}-x{times}" / "door" / _name(0)
        if not path.exists():
            path.parent.mkdir(parents=True)
            repeat_video(loop, path, times)
        return path


def archive_of(video):
    return video.parents[1]


def _name(start_us):
    return f"{_START + timedelta(microseconds=start_us):%Y-%m-%d-%H-%M-%S}.mp4"
