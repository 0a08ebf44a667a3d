"""Training pictures: a crowd on a background, with the faults of real footage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from crowdseg_dist.method.cells import Layer
from crowdseg_dist.method.learning import Lesson
from crowdseg_dist.method.views import Planes
from crowdseg_dist.synthetic.figures import Pose, draw_figure, random_look
from crowdseg_dist.synthetic.paint import Box, Image, Patch, Sprite, pick, place, smooth_noise
from crowdseg_dist.synthetic.scenery import draw_car, draw_object, random_scenery, write_digits

ROWS, COLUMNS = 128, 192
LEAST_VISIBLE = 0.16  # of a body; nobody is asked to find someone more hidden than this


@dataclass(frozen=True)
class Walker:
    now: Sprite
    before: Sprite
    direction: tuple[float, float]  # on the picture, in body heights for each step


@dataclass(frozen=True)
class Cast:
    walkers: Sequence[Walker]
    askew: Sequence[Walker]  # seen from overhead, or leaning over as in a fisheye lens
    cars: Sequence[Sprite]
    objects: Sequence[Sprite]


def random_cast(rng: np.random.Generator, people: int) -> Cast:
    things = range(people // 8 + 1)
    return Cast(
        [_random_walker(rng) for _ in range(people)],
        [_askew_walker(rng) for _ in things],
        [draw_car(rng) for _ in things],
        [draw_object(rng) for _ in things],
    )


def _random_walker(rng: np.random.Generator, elevation: float | None = None) -> Walker:
    stride = rng.uniform(0.2, 0.45) if rng.random() < 0.8 else rng.uniform(0, 0.08)
    elevation = rng.random() ** 1.5 * 0.9 if elevation is None else elevation
    pose = Pose(rng.uniform(0, 2 * np.pi), elevation, rng.uniform(0, 7), stride)
    look = random_look(rng)
    earlier = replace(pose, phase=pose.phase - rng.uniform(0.6, 1.6))
    direction = (np.cos(pose.heading), np.sin(pose.heading) * np.sin(pose.elevation))
    step = (stride * direction[0], stride * direction[1])
    return Walker(draw_figure(look, pose), draw_figure(look, earlier), step)


def _askew_walker(rng: np.random.Generator) -> Walker:
    overhead = rng.random() < 0.5
    walker = _random_walker(rng, rng.uniform(1.3, 1.57) if overhead else None)
    degrees = rng.uniform(0, 360) if overhead else rng.choice([-1, 1]) * rng.uniform(50, 180)
    return Walker(walker.now.turned(degrees), walker.before.turned(degrees), walker.direction)


class _Stage:
    """The three pictures that the network compares, painted together."""

    def __init__(self, rng: np.random.Generator, scenery: Image) -> None:
        self.rng, self.scenery = rng, scenery
        self.now, self.before, self.background = scenery.copy(), scenery.copy(), scenery.copy()
        self.owner = np.full(scenery.shape[:2], -1, np.int16)
        self.shadow = rng.uniform(0.1, 0.65) if rng.random() < 0.5 else 0.0
        self.shadow_tip = rng.normal(0, 0.55), rng.normal(-0.03, 0.18)
        self.gloss = rng.uniform(0.1, 0.5) if rng.random() < 0.25 else 0.0
        self.pace = rng.uniform(0.2, 0.55) if rng.random() < 0.8 else rng.uniform(0.5, 1.6)
        self.tone = rng.uniform(0.35, 1) if rng.random() < 0.3 else 1.0  # against the light
        self.haze = rng.uniform(0, 0.3) * rng.random()

    def patch(self, sprite: Sprite, box: Box, shear: float = 0.0) -> Patch | None:
        return place(sprite, box, self.now.shape, shear)

    def ground_marks(self, picture: Image, sprite: Sprite, box: Box) -> None:
        left, top, width, height = box
        if self.shadow:
            length = self.shadow_tip[1] * height
            length += np.copysign(0.07 * height, length)
            flat = (left, top + height * 0.98 - length, width, length)
            if patch := self.patch(sprite, flat, self.shadow_tip[0] * height):
                patch.darken(picture, self.shadow)
        if self.gloss and (patch := self.patch(sprite, (left, top + 2 * height, width, -height))):
            soft = cv2.blur(np.dstack([patch.colour, patch.opacity]), (3, 5))
            fade = np.linspace(1, 0.2, len(soft), dtype=np.float32)[:, None, None]
            Patch(patch.window, soft[..., :3], soft[..., 3:]).paste(picture, self.gloss * fade)

    def add(self, sprite: Sprite, box: Box, owner: int, shear: float = 0.0) -> float:
        """Paint into the present picture, and return the area covered."""
        patch = self.patch(sprite, box, shear)
        if patch is None:
            return 0.0
        self._hazy(patch).paste(self.now)
        covered = patch.opacity[..., 0] > 0.5
        self.owner[patch.window][covered] = owner
        return float(covered.sum())

    def add_to(self, picture: Image, sprite: Sprite, box: Box, shear: float = 0.0) -> None:
        if patch := self.patch(sprite, box, shear):
            self._hazy(patch).paste(picture)

    def _hazy(self, patch: Patch) -> Patch:
        colour = patch.colour * (self.tone * (1 - self.haze)) + patch.opacity * (130 * self.haze)
        return replace(patch, colour=colour)

    def add_ghost(self, sprite: Sprite, box: Box) -> None:
        """What a median leaves of someone who lingered."""
        if patch := self.patch(sprite, box):
            grain = smooth_noise(self.rng, patch.colour.shape, self.rng.uniform(2, 9))
            strength = (grain * self.rng.uniform(0, 0.5) + self.rng.uniform(0.2, 1.3)).clip(0, 1)
            self._hazy(patch).paste(self.background, strength[..., None])


def _shifted(box: Box, dx: float, dy: float) -> Box:
    return box[0] + dx, box[1] + dy, box[2], box[3]


def _standing_places(rng: np.random.Generator, shape: tuple[int, ...]) -> Image:
    """Foot column, foot row and height of each person, far ones first."""
    rows, columns = shape[:2]
    count = int(rng.integers(*pick(rng, [(0, 5), (4, 11), (10, 30)])))
    usual = np.exp(rng.uniform(np.log(32), np.log(78)))
    count = int(count * min(1.0, 52 / usual))
    feet = rng.random((count, 2)) * (columns + 16, rows + 10) + (-8, usual * 0.35)
    clannish = rng.uniform(0.3, 0.9)
    for index in range(1, count):
        if rng.random() < clannish:
            apart = rng.choice([-1, 1]) * rng.uniform(0.05, 0.42), rng.normal(0, 0.17)
            feet[index] = feet[rng.integers(index)] + np.multiply(apart, usual)
    heights = usual + rng.uniform(0.05, 0.35) * (feet[:, 1] - rows * 0.7)
    if rng.random() < 0.3:  # street level: heads near the horizon, sizes far apart
        heights = usual * np.exp(rng.normal(0, 0.42, count))
        heights[rng.random(count) < 0.9 / (count + 1)] *= rng.uniform(2, 5)
        feet[:, 1] = rng.uniform(0.15, 0.5) * rows + heights * rng.uniform(0.6, 1.05)
    order = np.argsort(feet[:, 1])
    return np.column_stack([feet, (heights * rng.normal(1, 0.06, count)).clip(14)])[order]


def _add_people(stage: _Stage, walkers: Sequence[Walker], askew: bool) -> tuple[Image, Image]:
    rng = stage.rng
    placed = []
    for x, y, height in _standing_places(rng, stage.now.shape)[:: 3 if askew else 1]:
        walker = pick(rng, walkers)
        if askew:
            height *= walker.now.pixels.shape[0] / max(*walker.now.pixels.shape, 80)
        stretch = rng.uniform(0.82, 1.22)
        box = walker.now.box_at(x, y, height, stretch)
        dx, dy = np.multiply(walker.direction, -stage.pace * height)
        earlier = walker.before.box_at(x + dx, y + dy, height, stretch)
        stage.ground_marks(stage.now, walker.now, box)
        stage.ground_marks(stage.before, walker.before, earlier)
        placed.append((walker, box, earlier))
    lingering = rng.uniform(0, 0.6) if rng.random() < 0.4 else 0.0
    areas = []
    for index, (walker, box, earlier) in enumerate(placed):
        shear = rng.normal(0, 0.025) * box[3]
        areas.append(stage.add(walker.now, box, index, shear))
        stage.add_to(stage.before, walker.before, earlier, shear)
        if rng.random() < lingering:
            offset = rng.normal(0, (0.12, 0.06)) * box[3] * rng.random()
            stage.add_ghost(walker.before, _shifted(box, *offset))
    for _ in range(rng.poisson(lingering * 8 + 0.2)):
        sprite = pick(rng, walkers).now
        ghost = sprite.box_at(*_anywhere(stage), rng.uniform(30, 90))
        for _ in range(rng.integers(1, 4)):
            stage.add_ghost(sprite, _shifted(ghost, *rng.normal(0, (5, 2))))
    return np.array([box for _, box, _ in placed]).reshape(-1, 4), np.array(areas)


def _anywhere(stage: _Stage) -> tuple[float, float]:
    rows, columns = stage.now.shape[:2]
    return stage.rng.uniform(0, columns), stage.rng.uniform(20, rows + 20)


def _add_traffic(stage: _Stage, cast: Cast, amount: float) -> None:
    rng = stage.rng
    for _ in range(rng.poisson(amount)):
        car = rng.random() < 0.3
        choices = cast.cars if car else cast.objects
        sprite = pick(rng, choices)
        box = sprite.box_at(*_anywhere(stage), np.exp(rng.uniform(3 if car else 2, 4.4)))
        stage.ground_marks(stage.now, sprite, box)
        stage.add(sprite, box, -1)
        stage.add_to(stage.before, sprite, _shifted(box, *rng.normal(0, (12, 3)) * rng.random()))


def _add_fixtures(stage: _Stage) -> None:
    """Poles, signs and counters that stand in front of people."""
    rng = stage.rng
    for _ in range(rng.poisson(0.6)):
        x, y = (int(value) for value in _anywhere(stage))
        width, height = rng.integers(2, 8), rng.integers(40, 120)
        if rng.random() < 0.6:
            width, height = rng.integers(10, 50), rng.integers(10, 35)
        window = np.s_[max(0, y - height) : y, x : x + width]
        fixture = stage.scenery[window] * 0.4 + rng.uniform(0, 150)
        stage.now[window] = stage.before[window] = stage.background[window] = fixture
        stage.owner[window] = -1


def _disturb_scenery(stage: _Stage) -> None:
    """Changes that leave the scene empty: light, leaves, screens and clocks."""
    rng, shape = stage.rng, stage.now.shape
    if rng.random() < 0.4:
        light = smooth_noise(rng, shape, rng.uniform(25, 120))
        if rng.random() < 0.4:
            light = ((light - 0.8) * rng.uniform(2, 12)).clip(0, 1) * rng.choice([-3, 3])
        gain = np.exp(light * rng.uniform(0, 0.16))[..., None]
        stage.now *= gain
        stage.before *= gain if rng.random() < 0.8 else 1
    for _ in range(rng.poisson(0.6)):
        x, y = (int(value) for value in _anywhere(stage))
        window = np.s_[max(0, y - rng.integers(21, 80)) : y, x : x + rng.integers(10, 70)]
        screen = rng.random() < 0.3
        for picture in (stage.now, stage.before):
            area = picture[window]
            if area.size and screen:
                area[:] = random_scenery(rng, *area.shape[:2])
            elif area.size:
                area[:] = np.roll(area, rng.integers(-1, 2, 2), (0, 1))
                area += smooth_noise(rng, area.shape, 3)[..., None] * rng.uniform(0, 14)
    if rng.random() < 0.1:
        x, y = (int(value) for value in _anywhere(stage))
        for picture in (stage.now, stage.before, stage.background):
            ink = np.zeros(shape, np.uint8)
            write_digits(rng, ink, x, y)
            np.maximum(picture, ink, out=picture)


def add_rain(rng: np.random.Generator, picture: Image) -> None:
    streaks = np.zeros(picture.shape[:2], np.uint8)
    starts = rng.random((streaks.size // 500, 1, 2)) * streaks.shape[::-1]
    lines = starts + np.array([[0, 0], [rng.normal(0, 2), rng.uniform(4, 18)]])
    cv2.polylines(streaks, list(lines.astype(np.int32)), False, (int(rng.uniform(20, 70)),))
    picture += streaks[..., None]


def _film(stage: _Stage) -> Layer:
    """Pass the three pictures through one lens, sensor and encoder."""
    rng = stage.rng
    if rng.random() < 0.04:
        add_rain(rng, stage.now)
        add_rain(rng, stage.before)
    if rng.random() < 0.3:
        shake = np.column_stack([np.eye(2), rng.normal(0, 0.35, 2)])
        size = stage.owner.shape[::-1]
        stage.background = cv2.warpAffine(
            stage.background, shake, size, borderMode=cv2.BORDER_REPLICATE
        )
    blur, sharpening = rng.uniform(0.3, 0.6) + rng.random() ** 4, rng.uniform(-0.6, 0.9)
    gain = rng.uniform(0.6, 1.3) * np.exp(rng.normal(0, 0.07, 3))
    colours = np.diag(gain) if rng.random() < 0.8 else np.tile(gain / 3, (3, 1))
    grain, chroma_blur = 0.4 + 5 * rng.random() ** 3, rng.uniform(0.3, 1.2)
    quality = int(rng.uniform(18, 90)) if rng.random() < 0.4 else None

    def shoot(picture: Image, noise: float) -> Planes:
        picture = cv2.transform(cv2.GaussianBlur(picture, (5, 5), blur), colours)
        if sharpening > 0:
            soft = cv2.blur(picture, (3, 3))
            picture = cv2.addWeighted(picture, 1 + sharpening, soft, -sharpening, 0)
        planes = Planes.from_bgr(picture.clip(0, 255).astype(np.uint8))
        speckle = smooth_noise(rng, planes.luma.shape, 1.5) * noise
        luma: Image = (planes.luma + speckle + 0.5).clip(0, 255).astype(np.uint8)
        if quality and noise == grain:
            packed = cv2.imencode(".jpg", luma, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
            luma = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
        return Planes(luma, np.asarray(cv2.GaussianBlur(planes.chroma, (3, 3), chroma_blur)))

    image = shoot(stage.now, grain)
    before = image if rng.random() < 0.08 else shoot(stage.before, grain)
    return Layer(image, shoot(stage.background, grain / 3), before.luma)


def random_lesson(rng: np.random.Generator, cast: Cast, scenery: Image | None = None) -> Lesson:
    """A crowd with its boxes, on the given scenery (float BGR) or on a random one."""
    stage = _Stage(rng, random_scenery(rng, ROWS, COLUMNS) if scenery is None else scenery)
    _disturb_scenery(stage)
    _add_traffic(stage, cast, 0.8)
    askew = rng.random() < 0.06
    boxes, areas = _add_people(stage, cast.askew if askew else cast.walkers, askew)
    _add_traffic(stage, cast, 0.15)
    _add_fixtures(stage)
    seen = np.bincount(stage.owner.ravel() + 1, minlength=len(boxes) + 1)[1:]
    whole = np.maximum(areas, 0.17 * boxes[:, 3] ** 2)  # a body covers about that much
    return Lesson(_film(stage), boxes.astype(np.float32), seen < LEAST_VISIBLE * whole, askew)
