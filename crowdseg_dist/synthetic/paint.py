"""Colours, noise and cut-outs, and pasting them into a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

Choice = TypeVar("Choice")
Image = NDArray[Any]
Colour = NDArray[np.float64]  # blue, green, red
Box = tuple[float, float, float, float]  # left, top, width, height


@dataclass(frozen=True)
class Sprite:
    pixels: Image  # blue, green, red and opacity, with the colours already multiplied by it
    centre: float = 0.5  # the body's axis, as a share of the width

    def box_at(self, foot_x: float, foot_y: float, height: float, stretch: float = 1.0) -> Box:
        width = height * stretch * self.pixels.shape[1] / self.pixels.shape[0]
        return foot_x - self.centre * width, foot_y - height, width, height

    def turned(self, degrees: float) -> "Sprite":
        rows, columns = self.pixels.shape[:2]
        side = rows + columns
        transform = cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, 1)
        transform[:, 2] += (rows / 2, columns / 2)
        pixels = cv2.warpAffine(self.pixels, transform, (side, side))
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(pixels[..., 3]))
        return Sprite(pixels[top : top + height, left : left + width].copy())


@dataclass(frozen=True)
class Patch:
    """A sprite resampled to its place in a picture."""

    window: tuple[slice, slice]
    colour: Image
    opacity: Image  # rows x columns x 1, from 0 to 1

    def paste(self, picture: Image, strength: float | Image = 1.0) -> None:
        area = picture[self.window]
        area += (self.colour - area * self.opacity) * strength

    def darken(self, picture: Image, strength: float) -> None:
        picture[self.window] *= 1 - strength * self.opacity


def place(sprite: Sprite, box: Box, shape: tuple[int, ...], shear: float = 0.0) -> Patch | None:
    """Fit a sprite to a box. A negative height flips it; `shear` moves its top sideways."""
    left, top, width, height = box
    x0, x1 = max(0, int(left + min(shear, 0)) - 1), int(left + width + max(shear, 0)) + 2
    y0, y1 = max(0, int(top + min(height, 0)) - 1), int(top + max(height, 0)) + 2
    x1, y1 = min(x1, shape[1]), min(y1, shape[0])
    if x1 <= x0 or y1 <= y0:
        return None
    pixels = sprite.pixels
    if pixels.shape[0] > 1.6 * abs(height):
        pixels = cv2.blur(pixels, (2, 2) if pixels.shape[0] < 3 * abs(height) else (3, 3))
    rows, columns = pixels.shape[:2]
    transform = np.array(
        [[width / columns, -shear / rows, left + shear - x0], [0, height / rows, top - y0]]
    )
    transform[:, 2] -= 0.5 - 0.5 * transform.diagonal()  # OpenCV counts from pixel centres
    warped = cv2.warpAffine(pixels, transform, (x1 - x0, y1 - y0)).astype(np.float32)
    return Patch(np.s_[y0:y1, x0:x1], warped[..., :3], warped[..., 3:] / 255)


def pick(rng: np.random.Generator, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.integers(len(choices)))]


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], grain_px: float) -> Image:
    coarse = rng.standard_normal([int(side / grain_px) + 2 for side in shape[:2]], np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def cloth_colour(rng: np.random.Generator, dark: float = 0.45) -> Colour:
    if rng.random() < dark:
        return rng.uniform(8, 55) * rng.uniform(0.8, 1.2, 3)
    return muted_colour(rng, rng.uniform(45, 245), vivid=0.4)


def muted_colour(rng: np.random.Generator, level: float, vivid: float = 0.15) -> Colour:
    tint = rng.normal(0, 0.5 if rng.random() < vivid else 0.09, 3)
    return np.asarray(level * np.exp(tint - tint.max() * 0.6)).clip(0, 255)
