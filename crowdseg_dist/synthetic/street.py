"""A video of figures walking across a square, with the truth of every frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources import files

import cv2
import numpy as np

from crowdseg_dist.method.frames import Floats, Integers, Pixels
from crowdseg_dist.method.model import Model
from crowdseg_dist.method.size import PersonSize
from crowdseg_dist.synthetic.figures import Look, Pose, draw_figure, random_look
from crowdseg_dist.synthetic.paint import Box, Image, Sprite, muted_colour, place, smooth_noise

SIZE = PersonSize(slope=0.22, intercept=0.1, spread=0.07, aspect=0.37, smallest=0.18, largest=0.34)
_POSES = 12  # in a pair of steps
_STEPS_PER_HEIGHT = 2.4


@dataclass(frozen=True)
class Walk:
    """One figure's way. Places are of the feet, as shares of the frame."""

    look: Look
    times_s: tuple[float, ...]
    xs: tuple[float, ...]
    ys: tuple[float, ...]
    stature: float = 1.0


class Street:
    """About `people` figures are in view at a time. `walks` may be replaced, to stage a scene."""

    def __init__(
        self,
        seed: int,
        seconds: float,
        fps: float = 10,
        size: tuple[int, int] = (320, 240),
        people: int = 4,
    ) -> None:
        self.seed, self.fps, self.size = seed, fps, size
        self.frame_count = round(seconds * fps)
        rng = np.random.default_rng(seed)
        self.walks = [walk for _ in range(people) for walk in self._one_after_another(rng, seconds)]
        self._sprites: dict[tuple[int, int, int], Sprite] = {}

    def _one_after_another(self, rng: np.random.Generator, seconds: float) -> Iterator[Walk]:
        time_s = -rng.uniform(0, 6)
        while time_s < seconds:
            ys = rng.uniform(0.45, 0.97, 2)
            height = SIZE.slope * ys.mean() + SIZE.intercept
            stop_s = time_s + 1.1 * self.size[0] / self.size[1] / height / rng.uniform(0.6, 0.9)
            xs = (-0.05, 1.05) if rng.random() < 0.5 else (1.05, -0.05)
            yield Walk(random_look(rng), (time_s, stop_s), xs, tuple(ys), rng.normal(1, 0.04))
            time_s = stop_s + rng.uniform(0, 1.5)

    @cached_property
    def scenery(self) -> Image:
        """A paved square before a row of houses, as float BGR."""
        rng = np.random.default_rng([self.seed, 1])
        columns, rows = self.size
        picture = np.empty((rows, columns, 3), np.uint8)
        picture[:] = muted_colour(rng, rng.uniform(135, 175), vivid=0)
        joint, wall = (picture[0, 0] * 0.85).tolist(), int(rows * 0.3)
        for x in np.arange(-1, 2, rng.uniform(0.12, 0.2)):
            ends = (int((0.25 + x / 2) * columns), wall), (int(x * columns), rows)
            cv2.line(picture, *ends, joint, 1 + rows // 480, cv2.LINE_AA)
        for y in np.geomspace(wall, rows, rng.integers(6, 10)).astype(int).tolist():
            cv2.line(picture, (0, y), (columns, y), joint, 1 + rows // 480, cv2.LINE_AA)
        left = 0
        while left < columns:
            width, top = int(rng.uniform(0.12, 0.3) * columns), int(rng.uniform(0.1, 0.4) * wall)
            picture[:wall, left : left + width] = muted_colour(rng, rng.uniform(90, 220), vivid=0.3)
            for x in range(left + width // 7, left + width * 6 // 7, max(1, width // 4)):
                picture[top : top + wall // 3, x : x + width // 8] = rng.uniform(30, 90)
            left += width
        texture = (
            smooth_noise(rng, picture.shape, rows / 5) + smooth_noise(rng, picture.shape, 3) / 2
        )
        return np.asarray(picture * np.exp(0.04 * texture)[..., None], np.float32)

    def figures(self, frame: int) -> list[tuple[int, Sprite, Box]]:
        """The id, picture and box of each figure, far ones first."""
        time_s, (columns, rows) = frame / self.fps, self.size
        found = []
        for name, walk in enumerate(self.walks):
            if walk.times_s[0] <= time_s < walk.times_s[-1]:
                x, y = (float(np.interp(time_s, walk.times_s, path)) for path in (walk.xs, walk.ys))
                height = (SIZE.slope * y + SIZE.intercept) * rows * walk.stature
                sprite = self._sprite(name, time_s)
                found.append((name, sprite, sprite.box_at(x * columns, y * rows, height)))
        return sorted(found, key=lambda figure: figure[2][1] + figure[2][3])

    def _sprite(self, name: int, time_s: float) -> Sprite:
        walk = self.walks[name]
        leg = int(np.searchsorted(walk.times_s, time_s, "right")) - 1
        dx, dy = np.diff(walk.xs)[leg] * self.size[0] / self.size[1], 2 * np.diff(walk.ys)[leg]
        heights = np.hypot(dx, dy) / (SIZE.slope * walk.ys[leg] + SIZE.intercept)
        share = (time_s - walk.times_s[leg]) / np.diff(walk.times_s)[leg]
        step = int(heights * share * _STEPS_PER_HEIGHT / 2 * _POSES) % _POSES
        if (name, leg, step) not in self._sprites:
            if len(self._sprites) > 2000:
                self._sprites.clear()
            heading, stride = (np.arctan2(dy, dx), 0.35) if heights else (1.2, 0.0)
            pose = Pose(heading, 0.25, 2 * np.pi * step / _POSES, stride)
            self._sprites[name, leg, step] = draw_figure(walk.look, pose)
        return self._sprites[name, leg, step]

    def frame(self, frame: int) -> Pixels:
        picture = self.empty.copy()
        for _, sprite, box in self.figures(frame):
            if patch := place(sprite, box, picture.shape):
                area = picture[patch.window]
                area[:] = (area * (1 - patch.opacity) + patch.colour).clip(0, 255)
        return picture

    @cached_property
    def empty(self) -> Pixels:
        return np.asarray(self.scenery.clip(0, 255), np.uint8)

    def frames(self) -> Iterator[Pixels]:
        return map(self.frame, range(self.frame_count))

    def truth(self, frame: int) -> tuple[Integers, Floats]:
        """The ids and boxes (left, top, width, height) of those at least half in the frame."""
        figures = self.figures(frame)
        boxes = np.array([box for _, _, box in figures], np.float32).reshape(-1, 4)
        corner, far = (
            boxes[:, :2].clip(0, self.size),
            (boxes[:, :2] + boxes[:, 2:]).clip(0, self.size),
        )
        shown = (far - corner).prod(axis=1) >= boxes[:, 2:].prod(axis=1) / 2
        ids = np.array([name for name, _, _ in figures], np.int64)
        return ids[shown], np.hstack([corner, far - corner])[shown].astype(np.float32)

    def model(self) -> Model:
        """The built-in network with these figures' true size, to count without calibrating."""
        data = files("crowdseg_dist").joinpath("calibration/builtin.npz").read_bytes()
        return replace(Model.from_bytes(data, "the built-in model"), source="labels", size=SIZE)
