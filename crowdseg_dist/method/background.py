"""What a camera sees when nobody is there, from a few pictures spread over some minutes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import cv2
import numpy as np

from crowdseg_dist.method.cells import Layer, changed_cells
from crowdseg_dist.method.compiled import kernel, read_only
from crowdseg_dist.method.detection import Detector
from crowdseg_dist.method.frames import Floats, Pixels
from crowdseg_dist.method.health import Status, exposure_status, thumbnail, view_status
from crowdseg_dist.method.shake import aligned
from crowdseg_dist.method.views import Planes, resized

LEAST_SAMPLES = 3  # a median of fewer would keep the people in it
SAME_LIGHT = 5.0  # grey levels left over most of the picture once exposure is matched
SURE_SCORE = 0.4
GHOST_TRIALS = 3
REPEAT_LEVELS = 0.6  # the mean difference between two encodings of one picture
PLAIN_SCORE = 0.88  # that it takes to believe in someone without a background


@dataclass(frozen=True)
class Scene:
    """The background under one lighting, in one view."""

    background: Planes
    small: Pixels
    frozen: bool  # it is one picture, repeated throughout, and there are people in it


def find_scenes(samples: Sequence[Planes], detector: Detector) -> list[Scene]:
    """One background for each lighting and view that enough of the samples show."""
    smalls = [thumbnail(sample.luma) for sample in samples]
    left = [index for index, small in enumerate(smalls) if exposure_status(small) == Status.OK]
    groups = []
    while left:
        alike = [
            [i for i in left if i == seed or _same_scene(smalls[i], smalls[seed])]
            for seed in left[::4]
        ]
        groups.append(max(alike, key=len))
        left = [index for index in left if index not in groups[-1]]
    kept = [group for group in groups if len(group) >= LEAST_SAMPLES]
    if groups and not kept:
        kept = [[index for group in groups for index in group]]
    usuals = [_median([smalls[index] for index in group]) for group in kept]
    scenes = []
    for group, usual in zip(kept, usuals, strict=True):
        if any(view_status(usual, other) == Status.BLINDED for other in usuals):
            continue  # a smeared or covered lens is steady too, but is no background
        matched = [
            _fitted(samples[i], smalls[i], usual, _match_light(smalls[i], usual)) for i in group
        ]
        background = _without_people(matched, detector)
        frozen = _all_alike(matched) and _shows_people(background, detector)
        scenes.append(Scene(background, thumbnail(background.luma), frozen))
    return scenes


def background_for(image: Planes, scenes: Sequence[Scene]) -> tuple[Status, Planes]:
    """The background that fits a picture best, at its exposure, and whether it can be counted."""
    small = thumbnail(image.luma)
    if (status := exposure_status(small)) != Status.OK or not scenes:
        return status or Status.BLINDED, image
    for scene in scenes:
        if cv2.norm(small, scene.small, cv2.NORM_INF) < SAME_LIGHT:
            return Status.FROZEN if scene.frozen else Status.OK, scene.background
    lights = [_match_light(scene.small, small) for scene in scenes]
    fits = [
        (Status.OK if light.plainly_fits else view_status(small, scene.small), light, scene)
        for light, scene in zip(lights, scenes, strict=True)
    ]
    status, light, scene = min(fits, key=lambda fit: (fit[0] != Status.OK, fit[1].error))
    return status, _fitted(scene.background, scene.small, small, light)


@dataclass(frozen=True)
class _Light:
    gain: float
    offset: float
    error: float

    @property
    def plainly_fits(self) -> bool:
        return self.error < 1 and self.gain > 0.8


def _match_light(source: Pixels, target: Pixels) -> _Light:
    return _Light(*_fit_line(read_only(source), read_only(target)))


def _same_scene(small: Pixels, other: Pixels) -> bool:
    light = _match_light(small, other)
    alike = light.error < SAME_LIGHT and 0.6 < light.gain < 1.6
    return alike and view_status(small, other) == Status.OK


def _fitted(picture: Planes, small: Pixels, target: Pixels, light: _Light) -> Planes:
    """A picture in the light and the place of another, given both their thumbnails."""
    return _relit(aligned(picture, small, target, light.gain, light.offset), light)


def _relit(picture: Planes, light: _Light) -> Planes:
    if all(abs(level * (light.gain - 1) + light.offset) < 3 for level in (30, 220)):
        return picture
    levels = np.arange(256)
    table = levels * light.gain + light.offset
    tint = (levels - 128) * light.gain + 128
    luma, chroma = (np.rint(line).clip(0, 255).astype(np.uint8) for line in (table, tint))
    return Planes(
        np.asarray(cv2.LUT(picture.luma, luma)), np.asarray(cv2.LUT(picture.chroma, chroma))
    )


@kernel
def _fit_line(source: Pixels, target: Pixels) -> tuple[float, float, float]:
    """Gain and offset from one picture to another, heedless of people, and the usual error."""
    gain, offset, error = 1.0, 0.0, 0.0
    for tolerance in (40.0, 20.0, 8.0, 4.0, 4.0):
        total = sum_x = sum_y = sum_xx = sum_xy = spread = 0.0
        for row in range(0, source.shape[0], 3):
            for column in range(0, source.shape[1], 3):
                x, y = float(source[row, column]), float(target[row, column])
                miss = abs(y - gain * x - offset)
                weight = 1 / (1 + (miss / tolerance) ** 2) ** 2
                total, sum_x, sum_y = total + weight, sum_x + weight * x, sum_y + weight * y
                sum_xx, sum_xy = sum_xx + weight * x * x, sum_xy + weight * x * y
                spread += min(miss, 10.0)
        mean_x, mean_y = sum_x / total, sum_y / total
        # The added constant holds the gain near one where a flat picture says nothing about it.
        gain = (sum_xy / total - mean_x * mean_y + 1) / (sum_xx / total - mean_x**2 + 1)
        offset, error = mean_y - gain * mean_x, spread * 9 / source.size
    return gain, offset, error


def _all_alike(samples: Sequence[Planes]) -> bool:
    """An encoder may draw one picture anew now and then, so only most steps must be nil."""
    if len(samples) < LEAST_SAMPLES:
        return False
    steps = [cv2.norm(a.luma, b.luma, cv2.NORM_L1) / a.luma.size for a, b in pairwise(samples)]
    return median(steps) < REPEAT_LEVELS and not any(
        changed_cells(Layer(other, samples[0], other.luma), gain=1).any() for other in samples[1:]
    )


def _shows_people(picture: Planes, detector: Detector) -> bool:
    """A wide median wipes out things as narrow as a person, and stands in for a background."""
    reach = min(len(picture.luma) // 16, 100)
    luma = np.asarray(cv2.medianBlur(picture.luma, 2 * reach + 1), np.uint8)
    chroma = [cv2.medianBlur(plane, reach | 1) for plane in cv2.split(picture.chroma)]
    found = detector(Layer(picture, Planes(luma, np.dstack(chroma)), picture.luma))
    return bool((found.scores > PLAIN_SCORE).any())


def _without_people(samples: Sequence[Planes], detector: Detector) -> Planes:
    """The median, taken again without the pixels where people were found."""
    rough = _median_planes(samples)
    hidden = [np.zeros_like(sample.luma) for sample in samples]
    unexplained = []
    for sample, mask in zip(samples, hidden, strict=True):
        found = detector(Layer(sample, rough, sample.luma))
        for box in found.boxes[found.scores > SURE_SCORE]:
            mask[_window(box)] = 255
        change = cv2.subtract(cv2.absdiff(sample.luma, rough.luma), mask)
        unexplained.append(thumbnail(np.asarray(change)).astype(np.float32) - 6)

    # Whoever stood there most of the time is in the median. With the roles swapped, the network
    # finds them in it, against a sample from when they were away.
    left = np.array(unexplained).clip(0)
    for _ in range(GHOST_TRIALS):
        away = int(left.sum(axis=(1, 2)).argmax())
        if not left[away].any():
            break
        left = (left - left[away]).clip(0)
        found = detector(Layer(rough, samples[away], rough.luma))
        for box in found.boxes[found.scores > SURE_SCORE]:
            window = _window(box)
            gaps = [cv2.norm(s.luma[window], rough.luma[window], cv2.NORM_L1) for s in samples]
            for mask, gap in zip(hidden, gaps, strict=True):
                if gap < 0.6 * gaps[away]:
                    mask[window] = 255
    return _median_planes(samples, hidden)


def _window(box: Floats) -> tuple[slice, slice]:
    margin = 0.04 * box[3]
    left, top = np.maximum(box[:2] - margin, 0).astype(int)
    right, bottom = np.maximum(box[:2] + box[2:] + margin + 1, 1).astype(int)
    return slice(top, bottom), slice(left, right)


def _median_planes(samples: Sequence[Planes], hidden: Sequence[Pixels] = ()) -> Planes:
    halves = [resized(mask, *samples[0].chroma.shape[:2]) > 127 for mask in hidden]
    return Planes(
        _median([sample.luma for sample in samples], hidden),
        _median([s.chroma for s in samples], [np.dstack([h, h]) * np.uint8(255) for h in halves]),
    )


def _median(pictures: Sequence[Pixels], hidden: Sequence[Pixels] = ()) -> Pixels:
    """Each pixel's median over the pictures that do not hide it, or over all if all do."""
    stack = [picture.copy() for picture in pictures]
    if hidden:
        # Hidden values become black and white by turns, which leaves the rest in the middle.
        sometimes_seen = ~np.bitwise_and.reduce(hidden)
        filler = np.zeros_like(stack[0])
        for picture, mask in zip(stack, hidden, strict=True):
            mask = mask & sometimes_seen
            picture[:] = picture & ~mask | filler & mask
            filler ^= mask
    # Sorting whole pictures against each other is many times quicker than sorting each pixel.
    spare = np.empty_like(stack[0])
    for done in range(len(stack) // 2 + 1):
        for index in range(done + 1, len(stack)):
            np.minimum(stack[done], stack[index], out=spare)
            np.maximum(stack[done], stack[index], out=stack[index])
            stack[done], spare = spare, stack[done]
    return stack[len(stack) // 2]
