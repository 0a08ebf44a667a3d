"""A jointed, clothed figure, drawn from any side and from above."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdseg_dist.synthetic.paint import Colour, Image, Sprite, cloth_colour, smooth_noise

DRAWN_HEIGHT_PX = 128
_CANVAS = (200, 144)
_FEET = np.array([72.0, 156.0])
_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)

Point = NDArray[np.float64]  # forward, up and sideways, in body heights


@dataclass(frozen=True)
class Look:
    """What stays the same about a person from frame to frame. Lengths are in body heights."""

    top: Colour
    legs: Colour
    shoes: Colour
    skin: Colour
    hair: Colour
    trim: Colour  # of a bag, a scarf or the shirt under an open jacket
    girth: float
    leg_girth: float
    hem: float
    head: float
    hair_drop: float
    bare_arms: bool
    bare_shins: bool
    open_jacket: bool
    backpack: bool
    bag_height: float | None
    arm_swing: float
    elbows: tuple[float, float]
    lean: float
    stance: float
    rim: float  # how much lighter the outline is
    sheen: float
    weave: Image


@dataclass(frozen=True)
class Pose:
    heading: float  # radians; 0 walks to the right and a quarter turn towards the camera
    elevation: float  # radians that the camera looks down
    phase: float  # radians through a pair of steps
    stride: float  # radians that a thigh swings; 0 stands still


def random_look(rng: np.random.Generator) -> Look:
    tone = rng.uniform(60, 230)
    hair = rng.uniform(8, 55) if rng.random() < 0.7 else rng.uniform(55, 200)
    top = cloth_colour(rng)
    jeans = np.array([1.0, 0.75, 0.55]) * rng.uniform(40, 170)
    weave = smooth_noise(rng, _CANVAS, 22) * rng.uniform(0.03, 0.22)
    weave += smooth_noise(rng, _CANVAS, 6) * rng.uniform(0, 0.2) * rng.random()
    weave += np.linspace(-1, 1, _CANVAS[1], dtype=np.float32) * rng.normal(0, 0.7)
    if rng.random() < 0.12:
        weave[50:90] += np.sin(np.arange(40) * rng.uniform(0.3, 1.2))[:, None] * 0.3
    for _ in range(rng.poisson(1.2)):  # prints, straps, folds and things carried
        y, x, rows, columns = rng.integers((45, 55, 3, 3), (110, 80, 25, 20))
        weave[y : y + rows, x : x + columns] += rng.normal(0.1, 0.5)
    return Look(
        top=top,
        legs=(jeans, cloth_colour(rng, dark=0.65), top)[rng.choice(3, p=(0.25, 0.67, 0.08))],
        shoes=cloth_colour(rng, dark=0.65),
        skin=np.array([0.62, 0.74, 1.0]) * tone,
        hair=np.array([0.75, 0.87, 1.0]) * hair if rng.random() < 0.85 else cloth_colour(rng),
        trim=cloth_colour(rng, dark=0.35),
        girth=rng.uniform(0.85, 1.55),
        leg_girth=rng.uniform(0.85, 1.4),
        hem=rng.uniform(0.43, 0.54) if rng.random() < 0.8 else rng.uniform(0.15, 0.43),
        head=rng.uniform(0.058, 0.08),
        hair_drop=rng.uniform(0.03, 0.15) if rng.random() < 0.35 else 0.0,
        bare_arms=rng.random() < 0.22,
        bare_shins=rng.random() < 0.15,
        open_jacket=rng.random() < 0.25,
        backpack=rng.random() < 0.18,
        bag_height=rng.uniform(0.28, 0.58) if rng.random() < 0.25 else None,
        arm_swing=rng.uniform(0, 1.1),
        elbows=(_elbow(rng), _elbow(rng)),
        lean=rng.normal(0.015, 0.02),
        stance=rng.uniform(0.03, 0.075),
        rim=rng.normal(-0.1, 0.5),
        sheen=rng.uniform(0, 0.25) ** 2,
        weave=np.exp(weave),
    )


def _elbow(rng: np.random.Generator) -> float:
    return rng.uniform(0.1, 0.6) if rng.random() < 0.75 else rng.uniform(0.6, 2.6)


@dataclass(frozen=True)
class _Part:
    """The hull of two rounded ends, each with a radius forwards and one sideways."""

    start: Point
    end: Point
    start_radii: tuple[float, float]
    end_radii: tuple[float, float]
    colour: Colour
    layer: float = 0.0  # how much nearer than its own depth it is drawn


def _limb(start: Point, end: Point, thick: float, thin: float, colour: Colour) -> _Part:
    return _Part(start, end, (thick, thick), (thin, thin), colour)


def _hang(joint: Point, length: float, angle: float, outwards: float = 0.0) -> Point:
    return np.asarray(joint + np.array([length * np.sin(angle), -length * np.cos(angle), outwards]))


def _leg(look: Look, phase: float, stride: float, side: int) -> list[_Part]:
    swing = stride * (np.sin(phase) + 0.2)
    bend = stride * (0.3 + 2.0 * max(0.0, np.cos(phase + 0.6)) ** 2)
    hip = np.array([0.0, 0.51, side * 0.045])
    spread = side * (look.stance - 0.045) / 2
    knee = _hang(hip, 0.235, swing, spread)
    ankle = _hang(knee, 0.235, swing - bend, spread)
    toe = _hang(ankle, 0.08, swing - bend + 1.3, side * 0.015)
    shade, girth = 1 + 0.08 * side, look.leg_girth
    shin = (look.skin if look.bare_shins else look.legs) * shade
    parts = [
        _limb(hip, knee, 0.052 * girth, 0.037 * girth, look.legs * shade),
        _limb(knee, ankle, 0.036 * girth, 0.025 * girth, shin),
        _limb(ankle, toe, 0.026, 0.02, look.shoes),
    ]
    return [_Part(**{**vars(part), "layer": -0.5}) for part in parts]


def _arm(look: Look, phase: float, stride: float, side: int) -> list[_Part]:
    swing = -stride * look.arm_swing * np.sin(phase) - 0.1
    shoulder = np.array([look.lean, 0.785, side * 0.095 * look.girth**0.7])
    elbow = _hang(shoulder, 0.17, swing, side * 0.028)
    bend = look.elbows[side > 0]
    wrist = _hang(elbow, 0.145, swing + bend, -side * 0.025 * bend)
    hand = _hang(wrist, 0.035, swing + bend)
    sleeve, girth = look.top * (1 + 0.12 * side), look.girth**0.8
    return [
        _limb(shoulder, elbow, 0.033 * girth, 0.028 * girth, sleeve),
        _limb(elbow, wrist, 0.026 * girth, 0.02 * girth, look.skin if look.bare_arms else sleeve),
        _limb(wrist, hand, 0.016, 0.016, look.skin),
    ]


def _trunk(look: Look) -> list[_Part]:
    def at(forward: float, up: float, sideways: float = 0.0) -> Point:
        return np.array([forward + look.lean * (up - 0.5) / 0.3, up, sideways])

    girth, head = look.girth, look.head
    chest, waist = (0.06 * girth, 0.105 * girth**0.7), (0.068 * girth, 0.088 * girth)
    flare = 1 + max(0.0, 0.45 - look.hem)
    hem = (waist[0] * flare * flare, waist[1] * flare)
    crown, face = at(0.0, 1 - head * 0.95), at(0.02, 1 - head * 1.35)
    skull = (head * 0.9, head * 0.78)
    parts = [
        _Part(at(0, 0.63), at(0, look.hem + 0.04), waist, hem, look.top * 0.95, -0.01),
        _Part(at(0, 0.78), at(0, 0.63), chest, waist, look.top),
        _Part(at(0, 0.83), at(0.01, 0.88), (0.04, 0.05), (0.03, 0.03), look.top * 0.8, 0.01),
        _Part(face, face - (0, 0.012, 0), (head * 0.7,) * 2, (head * 0.6,) * 2, look.skin, 0.1),
        _Part(crown, crown - (0.012, look.hair_drop, 0), skull, skull, look.hair, 0.108),
    ]
    if look.open_jacket:
        front = 0.05 * girth
        parts.append(_limb(at(front, 0.8), at(front, 0.56), 0.025, 0.03, look.trim))
    if look.backpack:
        back, bulk = -0.06 * girth - 0.03, (0.05, 0.075)
        parts.append(_Part(at(back, 0.75), at(back - 0.01, 0.62), bulk, bulk, look.trim))
    if look.bag_height is not None:
        bag, bulk = at(0, look.bag_height, 0.14 * girth), (0.075, 0.035)
        parts.append(_Part(bag, bag - (0, 0.08, 0), bulk, bulk, look.trim))
    return parts


def draw_figure(look: Look, pose: Pose) -> Sprite:
    """The figure with a tight box round it, about `DRAWN_HEIGHT_PX` high."""
    parts = _trunk(look)
    for side, phase in ((1, pose.phase), (-1, pose.phase + np.pi)):
        parts += _leg(look, phase, pose.stride, side) + _arm(look, phase, pose.stride, side)
    cos, sin = np.cos(pose.heading), np.sin(pose.heading)
    right, nearer = np.array([cos, 0, sin]), np.array([sin, 0, -cos])
    down = nearer * np.sin(pose.elevation) - np.array([0, np.cos(pose.elevation), 0])
    depth = nearer * np.cos(pose.elevation) + np.array([0, np.sin(pose.elevation) ** 4, 0])
    projection = np.stack([right, down], axis=1) * DRAWN_HEIGHT_PX

    def outline(centre: Point, radii: tuple[float, float]) -> NDArray[Any]:
        across = np.hypot(radii[0] * cos, radii[1] * sin)
        tall = min(radii) + (max(radii) - min(radii)) * np.sin(pose.elevation) ** 2
        ends: NDArray[Any] = _CIRCLE * (across * DRAWN_HEIGHT_PX, tall * DRAWN_HEIGHT_PX)
        return np.asarray(ends + centre @ projection + _FEET)

    canvas = np.zeros((*_CANVAS, 4), np.uint8)
    for part in sorted(parts, key=lambda part: (part.start + part.end) @ depth / 2 + part.layer):
        ends = np.vstack([outline(part.start, part.start_radii), outline(part.end, part.end_radii)])
        hull = cv2.convexHull((ends * 16).astype(np.int32))
        cv2.fillConvexPoly(canvas, hull, (*part.colour.tolist(), 255), shift=4)
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(canvas[..., 3]))
    window = np.s_[top : top + height, left : left + width]
    pixels = canvas[window].astype(np.float32)
    inner = cv2.blur(pixels[..., 3], (9, 9), borderType=cv2.BORDER_CONSTANT) / 255
    pixels[..., :3] *= (look.weave[window] * (1 + look.rim * (1 - inner)))[..., None]
    pixels[..., :3] += (pixels[..., 3] * look.sheen * look.weave[window][::-1] ** 3)[..., None]
    return Sprite(pixels.clip(0, 255).astype(np.uint8), centre=(_FEET[0] - left) / width)
