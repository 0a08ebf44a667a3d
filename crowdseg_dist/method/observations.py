"""What a clip saw, in columns and without pixels: the input of the stitch."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdseg_dist.method.background import Scene, background_for
from crowdseg_dist.method.cells import Layer
from crowdseg_dist.method.compiled import kernel, read_only
from crowdseg_dist.method.detection import NOBODY, Detector, Found
from crowdseg_dist.method.frames import Floats, Integers, Pixels
from crowdseg_dist.method.glimpses import Glimpse
from crowdseg_dist.method.views import Planes

NOT_LOOKED_AT = -1


@dataclass(frozen=True)
class Observations:
    # One row for each frame.
    time_us: Integers
    pace: Integers  # how many times faster than life it runs
    after_gap: NDArray[np.bool_]
    frame_size: Integers  # width and height
    status: Integers  # a Status, or NOT_LOOKED_AT
    changed: Floats  # the share of pixels that differ at all from the previous look
    found: Integers  # how many of the rows below are this frame's
    # One row for each box.
    boxes: Floats  # left, top, width and height, as shares of the frame
    scores: Floats
    colours: Floats  # Y, U and V of the trunk, then of the legs
    motion: Floats  # the trunk's mean change of grey level since the previous look

    @staticmethod
    def joined(parts: Sequence["Observations"]) -> "Observations":
        parts = parts or [Recorder().result()]
        names = [field.name for field in fields(Observations)]
        return Observations(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))


class Recorder:
    def __init__(self, pace: int = 1) -> None:
        self._pace = pace
        self._frames: list[tuple[int, ...]] = []
        self._changed: list[float] = []
        self._people = [np.zeros((0, 12), np.float32)]

    def add(self, glimpse: Glimpse, status: int = NOT_LOOKED_AT, found: Found = NOBODY) -> None:
        image, before, changed = glimpse.image, glimpse.before, 1.0
        if image is not None and before is not None and before is not image.luma:
            differing = cv2.countNonZero(cv2.absdiff(image.luma[::4], before[::4]))
            changed = differing / before[::4].size
        if image is not None and len(found.boxes):
            arrays = (image.luma, image.chroma, image.luma if before is None else before)
            luma, chroma, earlier = (read_only(array) for array in arrays)
            looks = _appearance(luma, chroma, earlier, read_only(found.boxes.astype(np.float32)))
            shares = found.boxes / np.array(image.luma.shape[::-1] * 2)
            self._people.append(np.column_stack([shares, found.scores, looks]).astype(np.float32))
        size = glimpse.width, glimpse.height
        row = (glimpse.time_us, glimpse.after_gap, *size, status, len(found.boxes))
        self._changed.append(changed)
        self._frames.append(row)

    def result(self) -> Observations:
        frames = np.array(self._frames, np.int64).reshape(-1, 6)
        people = np.concatenate(self._people)
        return Observations(
            time_us=frames[:, 0],
            pace=np.full(len(frames), self._pace),
            after_gap=frames[:, 1] > 0,
            frame_size=frames[:, 2:4],
            status=frames[:, 4],
            changed=np.array(self._changed, np.float32),
            found=frames[:, 5],
            boxes=people[:, :4],
            scores=people[:, 4],
            colours=people[:, 5:11],
            motion=people[:, 11],
        )


def layers(
    glimpses: Iterable[Glimpse], scenes: Sequence[Scene]
) -> Iterator[tuple[Glimpse, int, Layer | None]]:
    """Each glimpse with its status and, if it can be counted, its background."""
    for glimpse in glimpses:
        image: Planes | None = glimpse.image
        if image is None or glimpse.before is None:
            yield glimpse, NOT_LOOKED_AT, None
            continue
        status, background = background_for(image, scenes)
        yield glimpse, status, None if status else Layer(image, background, glimpse.before)


def observe(
    glimpses: Iterable[Glimpse], scenes: Sequence[Scene], detect: Detector, pace: int
) -> Observations:
    recorder = Recorder(pace)
    for glimpse, status, layer in layers(glimpses, scenes):
        recorder.add(glimpse, status, detect(layer) if layer else NOBODY)
    return recorder.result()


@kernel
def _appearance(luma: Pixels, chroma: Pixels, before: Pixels, boxes: Floats) -> Floats:
    looks = np.zeros((len(boxes), 7), np.float32)
    for person in range(len(boxes)):
        left, top, width, height = boxes[person]
        for down in range(16):
            part = 3 * (down // 8)
            y = top + height * (0.18 + 0.03 * down + 0.04 * part)
            row = min(max(int(y), 0), luma.shape[0] - 1)
            for across in range(5):
                column = min(max(int(left + width * (0.3 + 0.1 * across)), 0), luma.shape[1] - 1)
                looks[person, part] += luma[row, column] / 40
                looks[person, part + 1] += chroma[row // 2, column // 2, 0] / 40
                looks[person, part + 2] += chroma[row // 2, column // 2, 1] / 40
                looks[person, 6] += abs(float(luma[row, column]) - before[row, column]) / 80
    return looks
