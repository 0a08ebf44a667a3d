"""COCO JSON: a data set with images and annotations, or a detector's list of results."""

import json
import re
from pathlib import PurePosixPath
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from crowdseg_dist.analytics.labels.boxes import NO_ID, Mark, box_fault
from crowdseg_dist.errors import UsageError


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class _Image(_Part):
    id: str
    file_name: str = ""
    frame: int | None = Field(
        default=None, ge=0, validation_alias=AliasChoices("frame_id", "frame")
    )
    width: float | None = None
    height: float | None = None


class _Attributes(_Part):
    track_id: int | None = Field(default=None, lt=2**63)
    ignored: bool = False


class _Annotation(_Part):
    image_id: str
    bbox: tuple[float, float, float, float]
    category_id: str = ""
    score: float | None = None
    iscrowd: bool | None = None
    ignore: bool | None = None
    track_id: int | None = Field(
        default=None, lt=2**63, validation_alias=AliasChoices("track_id", "instance_id")
    )
    attributes: _Attributes = _Attributes()


class _Category(_Part):
    id: str
    name: str


class _Dataset(_Part):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def read_coco(data: bytes, file: str, first_frame: int | None) -> tuple[list[Mark], int]:
    """The boxes, and the number of the video's first frame."""
    dataset = _parse(data, file)
    frames = _frames(dataset.images, file)
    sizes = {
        each.id: (each.width, each.height) for each in dataset.images if each.width and each.height
    }
    names = {category.id: category.name for category in dataset.categories}
    marks = []
    for number, each in enumerate(dataset.annotations):
        fault = box_fault(each.bbox) if each.image_id in frames else "no image has its image_id"
        if fault:
            raise UsageError(f"{file}, annotations[{number}]: {fault}")
        track = each.attributes.track_id if each.track_id is None else each.track_id
        marks.append(
            Mark(
                frame=frames[each.image_id],
                id=NO_ID if track is None else max(track, NO_ID),
                box=each.bbox,
                category=names.get(each.category_id, each.category_id),
                score=each.score,
                ignored=bool(each.iscrowd or each.ignore or each.attributes.ignored),
                picture=sizes.get(each.image_id),
            )
        )

    lowest = min(frames.values(), default=0)
    if first_frame is None and lowest > 1:
        raise UsageError(
            f"{file} does not show whether it counts frames from 0 or 1: "
            "give --first-frame 0 (as OpenCV and CVAT count) or --first-frame 1 (as FFmpeg does)"
        )
    if first_frame is not None and lowest < first_frame:
        raise UsageError(f"{file} has a frame {lowest}, so its first is not {first_frame}")
    return marks, lowest if first_frame is None else first_frame


def _parse(data: bytes, file: str) -> _Dataset:
    try:
        document: Any = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not valid JSON: {error}") from None
    if isinstance(document, list):  # results name their frame by image_id alone
        ids = {str(each.get("image_id")) for each in document if isinstance(each, dict)}
        images = [{"id": name, "file_name": name} for name in sorted(ids - {"None"})]
        document = {"images": images, "annotations": document}
    try:
        return _Dataset.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in problem["loc"])
        raise UsageError(f"{file} is not COCO JSON: {where[1:]}: {problem['msg']}") from None


def _frames(images: list[_Image], file: str) -> dict[str, int]:
    """Each image's frame: its `frame_id`, or else the last number in its name."""
    frames: dict[str, int] = {}
    names: dict[int, str] = {}
    for image in images:
        frame, name = image.frame, image.file_name or image.id
        if frame is None:
            stem = PurePosixPath(image.file_name.replace("\\", "/")).stem
            numbers = re.findall(r"[0-9]+", stem)
            # Roboflow numbers its own samples, not the video's frames, and appends a hash.
            if not numbers or len(numbers[-1]) > 9 or ".rf." in stem:
                raise UsageError(
                    f"{file}: cannot tell which frame image {name!r:.80} is: "
                    "name it like frame_000123.jpg, or give it a frame_id"
                )
            frame = int(numbers[-1])
        if image.id in frames:
            raise UsageError(f"{file}: two images have the id {image.id:.80}")
        if frame in names:
            raise UsageError(
                f"{file}: images {names[frame]!r:.80} and {name!r:.80} are both frame {frame}: "
                "a label file is for one video"
            )
        frames[image.id], names[frame] = frame, name
    return frames
