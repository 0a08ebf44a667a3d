"""From a label file to the people in each frame."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from crowdseg_dist.analytics.labels.boxes import NO_ID, FrameLabels, LabelOptions, Mark
from crowdseg_dist.analytics.labels.coco import read_coco
from crowdseg_dist.analytics.labels.mot import read_mot
from crowdseg_dist.errors import UsageError
from crowdseg_dist.spelling import suggestion
from crowdseg_dist.storage import Location, MissingError, read_file

MAX_LABELS_BYTES = 100_000_000
_PERSON_NAMES = {"person", "persons", "people", "pedestrian", "pedestrians", "human"}
_MOST_OUTSIDE = 0.2  # the share of boxes that may lie wholly outside the picture


@dataclass(frozen=True)
class Labels:
    file: str
    marks: Mapping[int, list[Mark]]  # by frame, counted from 0

    def by_frame(self, width: int, height: int) -> dict[int, FrameLabels]:
        """The labelled frames in order, in pixels of a video of that size."""
        frames = {
            number: _frame_labels(self.marks[number], width, height)
            for number in sorted(self.marks)
        }
        boxes = np.concatenate([frame.boxes for frame in frames.values()])
        if boxes[:, 3].max() <= 2:
            raise UsageError(f"{self.file}: boxes must be in pixels, not shares of the picture")
        outside = (boxes[:, :2] >= (width, height)).any(axis=1).mean()
        if outside > _MOST_OUTSIDE:
            raise UsageError(
                f"{self.file}: {outside:.0%} of the boxes lie outside the {width}x{height} "
                "picture: were they drawn on another video, or at another size?"
            )
        return frames


def read_labels(file: Location, options: LabelOptions | None = None) -> Labels:
    """Read MOTChallenge text or COCO JSON, told apart by content. Raises UsageError."""
    options, name = options or LabelOptions(), os.fspath(file)
    try:
        data = read_file(file, max_bytes=MAX_LABELS_BYTES, what="label file")
    except MissingError as error:
        raise UsageError(str(error)) from None
    if data.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[") or name.endswith(".json"):
        marks, first_frame = read_coco(data, name, options.first_frame)
    else:
        first_frame = 1 if options.first_frame is None else options.first_frame
        marks = list(read_mot(data, name, first_frame))

    people = _categories_of_people(marks, name, options.category)
    frames: dict[int, list[Mark]] = defaultdict(list)
    for mark in dict.fromkeys(marks):  # a row that was pasted twice is one person
        sure = mark.score is None or mark.score >= options.min_score
        if (mark.ignored or (sure and mark.category in people)) and min(mark.box[2:]) > 0:
            frames[mark.frame - first_frame].append(mark)
    if all(mark.ignored for frame in frames.values() for mark in frame):
        scored = any(mark.score is not None and mark.score < options.min_score for mark in marks)
        which = f" with a score of {options.min_score} or more (see --min-score)" if scored else ""
        raise UsageError(f"{name} has no boxes of people{which}")
    return Labels(name, dict(frames))


def _categories_of_people(marks: list[Mark], file: str, wanted: str | None) -> set[str]:
    used = {mark.category for mark in marks if not mark.ignored}
    names = _PERSON_NAMES if wanted is None else {wanted.casefold()}
    people = {category for category in used if category.strip().casefold() in names}
    if people or not used:
        return people
    if wanted is not None:
        raise UsageError(f"{file} has no category {wanted!r}: {suggestion(wanted, used - {''})}")
    if len(used) > 1:
        raise UsageError(
            f"{file} has several categories, so name that of people with --category: "
            f"{suggestion('', used - {''})}"
        )
    return used


def _frame_labels(marks: list[Mark], width: int, height: int) -> FrameLabels:
    boxes = np.array([mark.box for mark in marks])
    if picture := marks[0].picture:
        boxes *= (width / picture[0], height / picture[1]) * 2
    ignored = np.array([mark.ignored for mark in marks])
    ids = np.array([mark.id for mark in marks], np.int64)[~ignored]
    if len(np.unique(ids)) < len(ids):  # some detectors write one id for everybody
        ids[:] = NO_ID
    return FrameLabels(boxes[~ignored], ids, boxes[ignored])
